//! The operations that still cost a great deal once optimised, and their cheaper forms.

use jubi_ir::{Diagnostic, Span, error};
use rustc_hash::FxHashSet;
use ubi_asm::{Chip, Cost};

use crate::code::Code;

/// A narrow chip or a wide bus does not make ordinary arithmetic worth a warning.
const QUICKEST_ROW: u32 = 25;

#[derive(Clone, Copy)]
pub enum Slow {
    /// The sequencer serves one index at a time.
    Access,
    Division,
    Product,
}

pub struct Costly {
    pub slow: Slow,
    pub span: Span,
    /// For each distinct index, or each bit.
    pub cycles: u32,
    /// The most of those.
    pub rounds: u32,
}

/// Only what has left instructions in `code` counts.
pub fn warnings(costly: &[Costly], code: &Code, chip: &Chip) -> Vec<Diagnostic> {
    let row = Cost::Row.cycles(chip, chip.pes).max(QUICKEST_ROW);
    let mut unreported: FxHashSet<Span> = code.lines.iter().map(|line| line.span).collect();
    let worst =
        costly.iter().filter(|costly| costly.cycles * costly.rounds >= costly.slow.rows() * row);
    worst.filter(|costly| unreported.remove(&costly.span)).map(Costly::to_diagnostic).collect()
}

impl Slow {
    /// From how many loads of a row it is worth a warning. An access seldom meets its worst case.
    fn rows(self) -> u32 {
        match self {
            Slow::Access => 20,
            Slow::Division | Slow::Product => 10,
        }
    }
}

impl Costly {
    fn to_diagnostic(&self) -> Diagnostic {
        let (code, what, unit, remedy) = match self.slow {
            Slow::Access => (
                "J0410",
                "access",
                "distinct indices",
                "give each iteration its own element or row, as in `a[i]` and `w[i][s]`, or narrow \
                 the index with a mask",
            ),
            Slow::Division => (
                "J0411",
                "division",
                "bits",
                "divide by a constant, shift, or cast the operands to `short` if they fit",
            ),
            Slow::Product => (
                "J0412",
                "multiplication",
                "bits",
                "cast the operands to `short` if they fit, or set `multiplier = true` in the chip",
            ),
        };
        let Costly { cycles, rounds, .. } = *self;
        let message = format!(
            "this {what} takes the chip up to {} cycles: about {cycles} for each of {rounds} {unit}",
            cycles * rounds
        );
        let severity = Diagnostic::warning().severity;
        Diagnostic { severity, ..error(code, message, self.span, remedy) }
    }
}
