//! The heap that [`Guesses`] suggest, and a search among the classes that its objects may have.

use super::guess::{Guess, Guesses, Holder};
use super::{Specialised, World, specialise};
use crate::Diagnostic;
use crate::host::{ClassId, FieldId, Program, SiteId, StaticId};

const MAX_ATTEMPTS: usize = 64;

/// What to say of an object that may have one of several classes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    SayNothing,
    TakeFirst,
}

/// A heap in which each path leads to an object of its own, and none to null, except that a list
/// ends after two links, and that a likely heap has null in a field that nothing sets.
pub(super) struct GuessedWorld<'a> {
    guesses: &'a Guesses,
    doubt: Doubt,
    pub objects: Vec<Guess>,
    /// The fields on the way to each object.
    paths: Vec<Vec<FieldId>>,
    /// Which class to take at each of the first choices.
    script: Vec<usize>,
    choices: Vec<Choice>,
    /// How many choices had been made when a cast first failed.
    refuted_after: Option<usize>,
}

struct Choice {
    object: usize,
    classes: Vec<ClassId>,
    taken: usize,
}

/// Specialises a site, and goes back on the latest choice of a class for as long as a cast fails.
pub(super) fn search<'a>(
    program: &Program,
    site: SiteId,
    guesses: &'a Guesses,
    doubt: Doubt,
) -> (GuessedWorld<'a>, Result<Specialised, Vec<Diagnostic>>) {
    let attempt = |script| {
        let (objects, paths, choices) = (vec![Guess::default()], vec![Vec::new()], Vec::new());
        let mut world =
            GuessedWorld { guesses, doubt, objects, paths, script, choices, refuted_after: None };
        let outcome = specialise(program, site, &mut world, 0);
        (world, outcome)
    };
    let mut latest = attempt(Vec::new());
    for _ in 1..MAX_ATTEMPTS {
        let Some(script) = latest.0.next_script() else { break };
        latest = attempt(script);
    }
    latest
}

impl GuessedWorld<'_> {
    pub fn has_guessed_wrong(&self) -> bool {
        self.refuted_after.is_some_and(|choices| choices > 0)
    }

    fn next_script(&self) -> Option<Vec<usize>> {
        let blamed = &self.choices[..self.refuted_after?];
        let last = blamed.iter().rposition(|choice| choice.taken + 1 < choice.classes.len())?;
        let kept = blamed[..last].iter().map(|choice| choice.taken);
        Some(kept.chain([blamed[last].taken + 1]).collect())
    }

    fn object_in(&mut self, holder: Holder, path: Vec<FieldId>) -> Option<usize> {
        self.paths.push(path);
        self.objects.push(self.guesses.get(holder));
        Some(self.objects.len() - 1)
    }

    fn classes_of(&self, object: usize) -> Vec<ClassId> {
        let mut classes = Vec::new();
        for allocation in &self.objects[object].allocations {
            let class = self.guesses.classes[allocation];
            classes.extend((!classes.contains(&class)).then_some(class));
        }
        classes
    }

    fn known_class(&self, object: usize) -> Option<ClassId> {
        match self.classes_of(object)[..] {
            [only] if !self.objects[object].incomplete => Some(only),
            _ => {
                let choice = self.choices.iter().find(|choice| choice.object == object)?;
                choice.classes.get(choice.taken).copied()
            }
        }
    }
}

impl World for GuessedWorld<'_> {
    type Object = usize;

    fn field(&mut self, object: usize, field: FieldId) -> Option<usize> {
        let path = &self.paths[object];
        let is_unset =
            !path.is_empty() && self.guesses.get(Holder::Field(field)) == Guess::default();
        let has_ended = path.iter().filter(|&&step| step == field).count() == 2;
        if has_ended || is_unset && self.doubt == Doubt::TakeFirst {
            return None;
        }
        self.object_in(Holder::Field(field), [&path[..], &[field]].concat())
    }

    fn static_field(&mut self, id: StaticId) -> Option<usize> {
        self.object_in(Holder::Static(id), Vec::new())
    }

    fn class_of(&mut self, object: usize) -> Option<ClassId> {
        if self.doubt == Doubt::TakeFirst {
            self.suppose_class(object);
        }
        self.known_class(object)
    }

    fn sure_class(&mut self, object: usize) -> Option<ClassId> {
        self.known_class(object)
    }

    fn suppose_class(&mut self, object: usize) {
        let classes = self.classes_of(object);
        if self.known_class(object).is_none() && !classes.is_empty() {
            let taken = self.script.get(self.choices.len()).copied().unwrap_or(0);
            self.choices.push(Choice { object, classes, taken });
        }
    }

    fn refute(&mut self) {
        self.refuted_after.get_or_insert(self.choices.len());
    }

    fn are_same(&mut self, a: usize, b: usize) -> Option<bool> {
        let (first, second) = (&self.objects[a], &self.objects[b]);
        let overlap = first.allocations.iter().any(|made| second.allocations.contains(made));
        let is_certain = a == b || !(overlap || first.incomplete || second.incomplete);
        (is_certain || self.doubt == Doubt::TakeFirst).then_some(a == b || overlap)
    }
}
