//! Enums in kernels. A constant that is chosen as the kernel runs is its ordinal, with -1 for null.

use cranelift_entity::EntityRef;

use super::inline::Inliner;
use super::references::{Outer, Reference};
use super::{Cell, World};
use crate::host::{Class, ClassId, FieldId, Function, HostOp, Place};
use crate::{Compare, Const, Operand, Scalar};

pub(super) const NULL_ORDINAL: Operand = Operand::int(-1);

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Enum {
    pub class: ClassId,
    /// Any one of its constants, from which the others are found.
    sample: Outer,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Chosen {
    pub among: Enum,
    pub ordinal: Operand,
}

impl<W: World> Inliner<'_, W> {
    /// What this function returns, if it is the `values()` of the enum `owner`.
    pub fn values(&mut self, owner: &str, function: &Function) -> Option<Reference> {
        let mut constants = Vec::new();
        function.body.root.walk_ops(&mut |op| {
            if let HostOp::Load(Place::Static(id)) = op {
                constants.push(*id);
            }
        });
        let first = &self.program.statics[*constants.first()?].field;
        let is_enum =
            |(id, class): (ClassId, &Class)| class.name == owner && self.enum_class(id) == Some(id);
        self.program.classes.iter().any(is_enum).then_some(())?;
        let first = self.read(Cell::Static(constants[0]), first);
        Some(Reference::Values(self.as_chosen(&first)?.among, constants.len()))
    }

    /// The enum that a constant of this class belongs to.
    fn enum_class(&self, class: ClassId) -> Option<ClassId> {
        let classes = &self.program.classes;
        std::iter::successors(Some(class), |&class| classes[class].parent).find(|&class| {
            classes[class].parent.is_some_and(|parent| classes[parent].name == "java.lang.Enum")
        })
    }

    /// A field that the library's `Enum` declares.
    fn enum_field(&self, among: &Enum, name: &str) -> FieldId {
        let base = self.program.classes[among.class].parent.expect("an enum extends `Enum`");
        let mut fields = self.program.classes[base].fields.iter().copied();
        fields.find(|&field| self.program.fields[field].name == name).expect("`Enum` has it")
    }

    /// `None` for null, and for an object that is no enum's constant.
    pub fn as_chosen(&mut self, reference: &Reference) -> Option<Chosen> {
        match reference {
            Reference::Chosen(chosen) => Some(chosen.clone()),
            Reference::Outer(sample) => {
                let class = self.world.sure_class(self.objects[sample.id.index()])?;
                let among = Enum { class: self.enum_class(class)?, sample: sample.clone() };
                self.class_of(reference);
                let ordinal =
                    self.read_scalar(sample.id, self.enum_field(&among, "ordinal"), Scalar::Int);
                Some(Chosen { among, ordinal })
            }
            _ => None,
        }
    }

    pub fn ordinal_of(&mut self, reference: &Reference) -> Option<Operand> {
        match reference {
            Reference::Null => Some(NULL_ORDINAL),
            _ => Some(self.as_chosen(reference)?.ordinal),
        }
    }

    /// The ordinal of what a variable that holds one of these constants is given, if that is one too.
    pub fn ordinal_among(&mut self, among: &Enum, reference: &Reference) -> Option<Operand> {
        match reference {
            Reference::Null | Reference::Unknown => Some(NULL_ORDINAL),
            _ => self
                .as_chosen(reference)
                .filter(|it| it.among.class == among.class)
                .map(|it| it.ordinal),
        }
    }

    pub fn is_same_constant(&mut self, chosen: &Chosen, other: &Reference) -> Operand {
        match self.ordinal_among(&chosen.among, other) {
            Some(ordinal) => self.code.compare(Compare::Eq, chosen.ordinal, ordinal),
            None => Const::Bool(false).into(),
        }
    }

    /// The ordinal, if that is what the place holds.
    pub fn chosen_ordinal(&mut self, place: &Place) -> Option<Operand> {
        let Place::Field(object, field) = *place else { return None };
        let Reference::Chosen(chosen) = self.reference(object) else { return None };
        (field == self.enum_field(&chosen.among, "ordinal")).then(|| {
            self.present(Reference::Chosen(chosen.clone()));
            chosen.ordinal
        })
    }

    /// The array of all the constants, whose fields are read like those of any array's elements.
    pub fn family_of(&mut self, among: &Enum) -> Reference {
        let field = self.enum_field(among, "family");
        self.read(Cell::Field(among.sample.id, field), &self.program.fields[field])
    }
}
