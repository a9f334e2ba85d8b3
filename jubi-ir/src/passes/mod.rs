//! Transformations that keep a body's meaning, one to a file.

mod checks;
mod dead_code;
mod early_exits;
mod fold;
mod loop_params;
mod numbering;
mod own_elements;
mod propagate;

pub(crate) use checks::{drop_proved_checks, insert_checks};
pub(crate) use fold::fold;
pub(crate) use loop_params::drop_unchanging_params;
pub(crate) use numbering::{number_pure_values, number_values};
pub(crate) use own_elements::promote_own_elements;

use crate::{Body, KernelOp, Op};

/// Whether loads and divisions can still fault by themselves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Checks {
    Implicit,
    Explicit,
}

/// Folds constants and removes what is not needed, until nothing changes.
pub(crate) fn simplify<O: Op>(body: &mut Body<O>, checks: Checks) {
    while propagate::propagate(body) | dead_code::remove_dead_code(body, checks) {}
}

/// Also turns early exits into `if` and `else`, which are cheaper under a mask.
pub(crate) fn simplify_kernel(body: &mut Body<KernelOp>, checks: Checks) {
    simplify(body, checks);
    while early_exits::nest_early_exits(body) {
        simplify(body, checks);
    }
}

/// Keeps the items whose place in `kept` is true.
pub(crate) fn retain_marked<T>(items: &mut Vec<T>, kept: &[bool]) {
    let mut marks = kept.iter();
    items.retain(|_| marks.next() == Some(&true));
}
