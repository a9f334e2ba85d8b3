//! The variables in scope, and a trail of what the open constructs have changed.
//!
//! A construct costs only as much as it assigns, however many variables are in scope around it.

use crate::Operand;

/// A variable. It lasts until the end of the block in which it is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(pub(super) usize);

#[derive(Clone, Default)]
pub(super) struct Variables {
    entries: Vec<Entry>,
    /// What each open construct's first assignment to a variable replaced.
    trail: Vec<(Var, Entry)>,
    /// How many constructs are open.
    depth: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    value: Operand,
    /// That of the construct which declared it or last assigned it.
    depth: usize,
}

/// How things stood when a construct began.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    variables: usize,
    trail: usize,
}

impl Variables {
    pub fn all(&self) -> Vec<Var> {
        (0..self.entries.len()).map(Var).collect()
    }

    pub fn declare(&mut self, value: Operand) -> Var {
        self.entries.push(Entry { value, depth: self.depth });
        Var(self.entries.len() - 1)
    }

    pub fn get(&self, var: Var) -> Operand {
        self.entries[var.0].value
    }

    pub fn set(&mut self, var: Var, value: Operand) {
        let old = std::mem::replace(&mut self.entries[var.0], Entry { value, depth: self.depth });
        if old.depth != self.depth {
            self.trail.push((var, old));
        }
    }

    /// Ends a variable and all that were declared after it.
    pub fn end_from(&mut self, var: Var) {
        self.entries.truncate(var.0);
    }

    pub fn enter(&mut self) -> Mark {
        self.depth += 1;
        Mark { variables: self.entries.len(), trail: self.trail.len() }
    }

    /// Puts everything back as it was when the innermost construct began.
    pub fn rewind(&mut self, mark: Mark) {
        for (var, old) in self.trail.drain(mark.trail..).rev() {
            self.entries[var.0] = old;
        }
        self.entries.truncate(mark.variables);
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// The variables from before the mark that have been assigned since, some of them repeated.
    pub fn assigned_since(&self, mark: Mark) -> impl Iterator<Item = Var> {
        let assigned = self.trail[mark.trail..].iter().map(|&(var, _)| var);
        assigned.filter(move |var| var.0 < mark.variables)
    }
}
