//! Objects that a kernel chooses as it runs, as in `sum = sum.plus(v)` or `if (…) best = other`.
//!
//! Such an object crosses a construct's exits as a copy of its primitive fields. Nothing can tell,
//! since the kernel may then change neither it nor the original, nor ask which object it is.
//!
//! The variables for a copy are declared before its construct, and the need for one shows only at an
//! exit. So a walk that finds a new need notes it in [`Copies`], and is made again.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::World;
use super::inline::Inliner;
use super::locals::State;
use super::problem::Problem;
use super::references::Reference;
use crate::host::{ClassId, ClassKind, FieldId, HostOp};
use crate::{Operand, Scalar, Stmt, Storage, Type, Var};

/// The statement that each open call has reached.
pub(super) type Path = Vec<*const Stmt<HostOp>>;

/// A way out of a construct for one reference, in one inlined call of its function.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Crossing {
    pub path: Path,
    pub slot: Slot,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    Result(usize),
    Param(usize),
    /// Of the object that the statement makes.
    Field(FieldId),
}

pub(super) type Copies = FxHashMap<Crossing, ClassId>;

/// Where a copy is kept on its way across.
#[derive(Clone)]
pub(super) struct Hold {
    class: ClassId,
    pub is_present: Var,
    fields: Vec<(FieldId, Scalar, Var)>,
}

/// What was in a [`Hold`].
pub(super) struct Contents {
    class: ClassId,
    is_present: Operand,
    fields: Vec<(FieldId, Operand)>,
}

impl<W: World> Inliner<'_, W> {
    /// The class, if the kernel made this object, or if it is one of primitives alone.
    pub fn class_to_copy(&mut self, reference: &Reference) -> Option<ClassId> {
        match reference {
            Reference::Local { id, .. } => Some(self.locals[*id].class)
                .filter(|&class| self.program.classes[class].kind == ClassKind::Object),
            Reference::Outer(outer) => {
                let class = self.world.sure_class(self.objects[outer.id.index()])?;
                let fields = self.fields_of(class);
                let is_primitive = |&id: &FieldId| self.program.fields[id].storage != Storage::Ref;
                (!fields.is_empty() && fields.iter().all(is_primitive)).then_some(class)
            }
            _ => None,
        }
    }

    pub fn hold(&mut self, class: ClassId) -> Hold {
        let is_present = self.code.declare(Type::Bool);
        let fields = self.fields_of(class).into_iter().filter_map(|field| {
            let Storage::Scalar(scalar) = self.program.fields[field].storage else { return None };
            Some((field, scalar, self.code.declare(scalar.value_type())))
        });
        Hold { class, is_present, fields: fields.collect() }
    }

    /// Copies an object that is leaving for where `depth` constructs are open.
    pub fn pack(&mut self, hold: &Hold, object: &Reference, depth: usize) {
        if let Reference::OneOf(one) = object {
            self.fork_on(one, &[], |this, option| {
                this.pack(hold, option, depth);
                Vec::new()
            });
            return;
        }
        let Some(is_present) = self.is_present(object) else { return };
        self.code.set(hold.is_present, is_present);
        if self.class_of(object).is_some_and(|class| class != hold.class) {
            return self.report(Problem::ChoosesReference);
        }
        match object {
            Reference::Local { id, depth: made_at } => {
                let local = &mut self.locals[*id];
                for &(field, _, variable) in &hold.fields {
                    self.code.set(variable, self.code.get(local.variables[&field]));
                }
                match local.state {
                    State::Changing if *made_at <= depth => self.report(Problem::UsesCopy),
                    State::Settled | State::Changing => local.state = State::Copied,
                    State::Copied | State::Copy { .. } => {}
                }
            }
            Reference::Outer(outer) => {
                for &(field, scalar, variable) in &hold.fields {
                    let value = self.read_scalar(outer.id, field, scalar);
                    self.code.set(variable, value);
                }
            }
            _ => {}
        }
    }

    pub fn contents(&self, hold: &Hold) -> Contents {
        let fields = hold.fields.iter().map(|&(field, _, held)| (field, self.code.get(held)));
        let is_present = self.code.get(hold.is_present);
        Contents { class: hold.class, is_present, fields: fields.collect() }
    }

    pub fn unpack(&mut self, Contents { class, is_present, fields }: Contents) -> Reference {
        let copy = self.new_local(class);
        let local = self.locals.last_mut().expect("it has just been made");
        local.state = State::Copy { is_present };
        for (field, value) in fields {
            self.code.set(local.variables[&field], value);
        }
        copy
    }

    /// Whether the object is not null, if it is a copy.
    pub fn presence_of_copy(&self, reference: &Reference) -> Option<Operand> {
        let Reference::Local { id, .. } = reference else { return None };
        let State::Copy { is_present } = self.locals[*id].state else { return None };
        Some(is_present)
    }
}
