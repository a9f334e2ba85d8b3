//! The objects that an iteration makes, whose fields become variables.

use rustc_hash::FxHashMap;

use super::World;
use super::enums::{Chosen, NULL_ORDINAL};
use super::inline::Inliner;
use super::memory::Reference;
use super::problem::Problem;
use crate::host::{ClassId, FieldId};
use crate::{Storage, Var};

pub(super) struct Local {
    pub class: ClassId,
    /// A field's value or, for a reference, the ordinal of the constant that it may hold.
    pub variables: FxHashMap<FieldId, Var>,
    /// The reference fields that have been stored or read.
    references: FxHashMap<FieldId, Reference>,
    /// The sticky flags that the code so far may have set.
    pub marks: Vec<FieldId>,
}

impl<W: World> Inliner<'_, W> {
    pub fn new_local(&mut self, class: ClassId) -> Reference {
        let program = self.program;
        let ancestry = std::iter::successors(Some(class), |&class| program.classes[class].parent);
        let fields = ancestry.flat_map(|class| &program.classes[class].fields);
        let declare = |&field: &FieldId| match program.fields[field].storage {
            Storage::Scalar(scalar) => (field, self.code.declare(scalar.value_type())),
            Storage::Ref => (field, self.code.declare_as(NULL_ORDINAL)),
        };
        let (variables, references) = (fields.map(declare).collect(), FxHashMap::default());
        self.locals.push(Local { class, variables, references, marks: Vec::new() });
        Reference::Local { id: self.locals.len() - 1, depth: self.depth }
    }

    pub fn load_from_local(&mut self, id: usize, field: FieldId) -> Reference {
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
            self.report(Problem::StoresReference);
        }
    }
}
