//! Methods whose code a kernel could not run, but whose results the specialiser knows.

use cranelift_entity::EntityRef;

use super::World;
use super::enums::Chosen;
use super::inline::{Inliner, Item};
use super::problem::Problem;
use super::references::Reference;
use crate::host::{ClassId, Function};
use crate::{Check, Const, KernelOp};

impl<W: World> Inliner<'_, W> {
    pub fn intrinsic(&mut self, function: &Function, arguments: &[Item]) -> Option<Item> {
        use Item::{Reference as Object, Scalar};
        match (function.signature.name.as_str(), arguments) {
            ("jubi.Row.constant", [Object(Reference::Values(among, _)), Scalar(ordinal)]) => {
                Some(Object(Reference::Chosen(Chosen { among: among.clone(), ordinal: *ordinal })))
            }
            ("jubi.Row.number", [Object(constant)]) => self.ordinal_of(constant).map(Scalar),
            ("jubi.Individual.differsInClass", [Object(a), Object(b)]) => {
                let classes = self.sure_class(a).zip(self.sure_class(b));
                Some(Scalar(Const::Bool(classes.is_some_and(|(a, b)| a != b)).into()))
            }
            ("java.lang.Math.random", []) => self.refuse_draw(function),
            ("java.util.Random.next", [Object(Reference::Outer(_)), _]) => {
                self.refuse_draw(function)
            }
            ("java.util.Objects.checkIndex", &[Scalar(index), Scalar(extent)]) => {
                self.code.effect(KernelOp::Check(Check::InBounds { index, extent }));
                Some(Scalar(index))
            }
            ("java.util.Arrays.sort", &[Object(Reference::Local { id, .. })]) => {
                self.sort_elements(id);
                Some(Object(Reference::Null))
            }
            // No kernel changes a list's size, and `get` checks the index.
            ("java.util.AbstractList$Cursor.checked", [_, index]) => Some(index.clone()),
            (name, []) => self.values(name.strip_suffix(".values")?, function).map(Object),
            _ => None,
        }
    }

    /// It would be a race on the generator's state, whose remedy is of no use.
    fn refuse_draw(&mut self, function: &Function) -> Option<Item> {
        self.report(Problem::SharedRandom);
        function.signature.result.map(Item::unknown)
    }

    fn sure_class(&mut self, reference: &Reference) -> Option<ClassId> {
        if let Reference::Outer(outer) = reference {
            self.world.sure_class(self.objects[outer.id.index()])?;
        }
        self.class_of(reference)
    }
}
