//! The objects that an iteration makes, whose fields become variables.

use rustc_hash::FxHashMap;

use super::World;
use super::copies::{Crossing, Hold, Path, Slot};
use super::enums::{Chosen, NULL_ORDINAL};
use super::inline::Inliner;
use super::problem::Problem;
use super::references::Reference;
use crate::host::{ClassId, FieldId};
use crate::{Operand, Storage, Var};

pub(super) struct Local {
    pub class: ClassId,
    /// A field's value or, for a reference, the ordinal of the constant that it may hold.
    pub variables: FxHashMap<FieldId, Var>,
    /// If it is an [array](super::small_arrays).
    pub elements: Vec<Var>,
    /// The reference fields that have been stored or read.
    references: FxHashMap<FieldId, Reference>,
    /// The reference fields that hold [copies](super::copies), since a branch or a loop stores to them.
    holds: FxHashMap<FieldId, Hold>,
    /// Where it was made.
    path: Path,
    /// The sticky flags that the code so far may have set.
    pub marks: Vec<FieldId>,
    pub state: State,
}

/// How an object stands towards [copies](super::copies).
#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    /// Every store so far is in the block that made it.
    Settled,
    /// A store is in a deeper block, so a loop might repeat it after a copy is taken.
    Changing,
    Copied,
    Copy {
        is_present: Operand,
    },
}

impl<W: World> Inliner<'_, W> {
    /// Inherited ones too.
    pub fn fields_of(&self, class: ClassId) -> Vec<FieldId> {
        let classes = &self.program.classes;
        let ancestry = std::iter::successors(Some(class), |&class| classes[class].parent);
        ancestry.flat_map(|class| classes[class].fields.iter().copied()).collect()
    }

    pub fn new_local(&mut self, class: ClassId) -> Reference {
        let (program, fields) = (self.program, self.fields_of(class).into_iter());
        let declare = |field: FieldId| match program.fields[field].storage {
            Storage::Scalar(scalar) => (field, self.code.declare(scalar.value_type())),
            Storage::Ref => (field, self.code.declare_as(NULL_ORDINAL)),
        };
        let (variables, references) = (fields.map(declare).collect(), FxHashMap::default());
        let (path, mut holds) = (self.path(), FxHashMap::default());
        for field in self.fields_of(class) {
            if let Some(&held) = self.copies.get(&crossing(&path, field)) {
                holds.insert(field, self.hold(held));
            }
        }
        self.locals.push(Local {
            holds,
            path,
            class,
            variables,
            elements: Vec::new(),
            references,
            marks: Vec::new(),
            state: State::Settled,
        });
        Reference::Local { id: self.locals.len() - 1, depth: self.depth }
    }

    /// Precedes a store to a field of an object that was made at this depth.
    pub fn change_local(&mut self, id: usize, depth: usize) {
        match self.locals[id].state {
            State::Copied | State::Copy { .. } => self.report(Problem::UsesCopy),
            State::Settled if depth < self.depth => self.locals[id].state = State::Changing,
            State::Settled | State::Changing => {}
        }
    }

    pub fn load_from_local(&mut self, id: usize, field: FieldId) -> Reference {
        if let Some(hold) = self.locals[id].holds.get(&field) {
            return self.unpack(self.contents(hold));
        }
        let Local { references, variables, .. } = &mut self.locals[id];
        match references.entry(field).or_insert(Reference::Null).clone() {
            Reference::Chosen(chosen) => {
                Reference::Chosen(Chosen { ordinal: self.code.get(variables[&field]), ..chosen })
            }
            other => other,
        }
    }

    /// Deeper than the object was made, the store might not happen, and the field would be a choice.
    pub fn store_in_local(&mut self, id: usize, depth: usize, field: FieldId, value: Reference) {
        if let Some(hold) = self.locals[id].holds.get(&field).cloned() {
            return self.pack(&hold, &value, depth);
        }
        let (is_certain, held) =
            (depth == self.depth, self.locals[id].references.get(&field).cloned());
        let Some(&variable) = self.locals[id].variables.get(&field) else { return };
        if let Some(Reference::Chosen(chosen)) = &held
            && let Some(ordinal) = self.ordinal_among(&chosen.among, &value)
        {
            self.code.set(variable, ordinal);
        } else if let Some(chosen) = self.as_chosen(&value).filter(|_| is_certain || held.is_none())
        {
            self.code.set(variable, chosen.ordinal);
            self.locals[id].references.insert(field, Reference::Chosen(chosen));
        } else if is_certain {
            self.locals[id].references.insert(field, value);
        } else {
            let class = value.alternatives().iter().find_map(|it| self.class_to_copy(it));
            self.copies.extend(class.map(|class| (crossing(&self.locals[id].path, field), class)));
            self.report(Problem::StoresReference);
        }
    }
}

fn crossing(path: &Path, field: FieldId) -> Crossing {
    Crossing { path: path.clone(), slot: Slot::Field(field) }
}
