//! What a reference stands for in a kernel, and the questions that can be asked of one.

use cranelift_entity::EntityRef;

use super::enums::{Chosen, Enum, NULL_ORDINAL};
use super::forks::OneOf;
use super::inline::Inliner;
use super::problem::Problem;
use super::{Column, Members, ObjectId, World};
use crate::host::{ClassId, FieldId, Role};
use crate::{Check, Compare, Const, KernelOp, Operand, Scalar, Span, Unary};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reference {
    Null,
    Outer(Outer),
    Member(Member),
    /// An object that the iteration made, at this depth of constructs.
    Local {
        id: usize,
        depth: usize,
    },
    Chosen(Chosen),
    OneOf(OneOf),
    /// What an enum's `values()` returns, and its length.
    Values(Enum, usize),
    /// Follows from a reported problem, or from what a guess could not tell.
    Unknown,
}

/// An object that is the same for every iteration.
#[derive(Clone, Debug)]
pub(super) struct Outer {
    pub id: ObjectId,
    /// The field or variable that it was read from.
    pub name: String,
    /// Where that was declared, if it was declared `in`.
    pub declared_in: Option<Span>,
    pub role: Option<Role>,
}

/// An element of an array of references, or what its fields lead to.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Member {
    pub array: Outer,
    pub fields: Vec<FieldId>,
    pub index: Operand,
    /// How many constructs were open when it was read, since `index` may not be visible outside.
    pub depth: usize,
}

impl PartialEq for Outer {
    fn eq(&self, other: &Outer) -> bool {
        self.id == other.id
    }
}

impl Reference {
    /// The reference cannot be used once fewer constructs than this are open.
    pub fn depth(&self) -> usize {
        match self {
            Reference::Member(Member { depth, .. }) | Reference::Local { depth, .. } => *depth,
            Reference::Chosen(_) | Reference::OneOf(_) => usize::MAX,
            Reference::Null | Reference::Outer(_) | Reference::Values(..) | Reference::Unknown => 0,
        }
    }
}

impl Member {
    pub fn members(&self) -> Members {
        Members { array: self.array.id, fields: self.fields.clone() }
    }
}

impl<W: World> Inliner<'_, W> {
    /// Faults where the reference is null, and returns it if it can be used.
    pub fn present(&mut self, reference: Reference) -> Option<Reference> {
        let present = self.is_present(&reference)?;
        if present != Operand::TRUE {
            self.code.effect(KernelOp::Check(Check::NonNull(present)));
        }
        (present != Operand::FALSE).then_some(reference)
    }

    pub fn is_present(&mut self, reference: &Reference) -> Option<Operand> {
        match reference {
            Reference::Null => Some(Operand::FALSE),
            Reference::Outer(_) | Reference::Local { .. } | Reference::Values(..) => {
                Some(self.presence_of_copy(reference).unwrap_or(Operand::TRUE))
            }
            Reference::Chosen(chosen) => {
                Some(self.code.compare(Compare::Ne, chosen.ordinal, NULL_ORDINAL))
            }
            Reference::Member(member) => {
                Some(self.load_column(member, Column::Present, Scalar::Boolean))
            }
            Reference::OneOf(one) => self.test_options(one, Self::is_present),
            Reference::Unknown => None,
        }
    }

    pub fn same_object(&mut self, a: &Reference, b: &Reference) -> Option<Operand> {
        match (a, b) {
            (Reference::Unknown, _) | (_, Reference::Unknown) => None,
            (Reference::Null, other) | (other, Reference::Null) => {
                let present = self.is_present(other)?;
                Some(self.code.unary(Unary::Not, present))
            }
            (Reference::OneOf(one), other) | (other, Reference::OneOf(one)) => {
                self.test_options(one, |this, option| this.same_object(option, other))
            }
            _ if self.presence_of_copy(a).or(self.presence_of_copy(b)).is_some() => {
                self.refuse(Problem::UsesCopy)
            }
            (Reference::Member(a), Reference::Member(b)) if self.may_be_alike(a, b) => {
                let [a, b] = [a, b].map(|it| self.load_column(it, Column::Identity, Scalar::Int));
                Some(self.code.compare(Compare::Eq, a, b))
            }
            (Reference::Member(_), _) | (_, Reference::Member(_)) => {
                self.refuse(Problem::MemberClass)
            }
            (Reference::Chosen(chosen), other) | (other, Reference::Chosen(chosen)) => {
                Some(self.is_same_constant(chosen, other))
            }
            (Reference::Outer(a), Reference::Outer(b)) => {
                let [a, b] = [a, b].map(|outer| self.objects[outer.id.index()]);
                Some(Const::Bool(self.world.are_same(a, b)?).into())
            }
            (Reference::Local { id: a, .. }, Reference::Local { id: b, .. })
                if a != b
                    && !self.is_in_library()
                    && [a, b].iter().any(|&&id| !self.locals[id].marks.is_empty()) =>
            {
                self.refuse(Problem::ComparesMessage)
            }
            _ => Some(Const::Bool(a == b).into()),
        }
    }

    /// Whether they are found in one way from one array, as far as a guess can tell.
    fn may_be_alike(&mut self, a: &Member, b: &Member) -> bool {
        let [first, second] = [a, b].map(|member| self.objects[member.array.id.index()]);
        a.fields == b.fields && self.world.are_same(first, second) != Some(false)
    }

    pub fn class_of(&mut self, reference: &Reference) -> Option<ClassId> {
        match reference {
            Reference::Outer(outer) => {
                let class = self.world.class_of(self.objects[outer.id.index()])?;
                if !self.resources.binding.classes.contains(&(outer.id, class)) {
                    self.resources.binding.classes.push((outer.id, class));
                }
                Some(class)
            }
            Reference::Local { id, .. } => Some(self.locals[*id].class),
            Reference::Member(_) | Reference::Chosen(_) | Reference::Values(..) => {
                self.refuse(Problem::MemberClass)
            }
            Reference::OneOf(_) => self.refuse(Problem::ChoosesReference),
            Reference::Null | Reference::Unknown => None,
        }
    }

    /// The inner `None` is for null.
    pub fn is_instance(&mut self, object: Operand, of: ClassId) -> Option<Option<bool>> {
        match self.reference(object) {
            Reference::Null => Some(None),
            other => self.class_of(&other).map(|class| Some(self.program.is_instance(class, of))),
        }
    }
}
