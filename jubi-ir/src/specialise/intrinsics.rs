//! Methods whose code a kernel could not run, but whose results the specialiser knows.

use cranelift_entity::EntityRef;

use super::World;
use super::enums::Chosen;
use super::inline::{Inliner, Item};
use super::memory::Reference;
use crate::Const;
use crate::host::{ClassId, Function};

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
            (name, []) => self.values(name.strip_suffix(".values")?, function).map(Object),
            _ => None,
        }
    }

    fn sure_class(&mut self, reference: &Reference) -> Option<ClassId> {
        if let Reference::Outer(outer) = reference {
            self.world.sure_class(self.objects[outer.id.index()])?;
        }
        self.class_of(reference)
    }
}
