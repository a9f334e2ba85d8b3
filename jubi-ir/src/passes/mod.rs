//! Transformations that keep a body's meaning, one to a file.

mod arms;
mod blocks;
mod checks;
mod chosen_loads;
mod collapse;
mod dead_code;
mod early_exits;
mod factoring;
mod fold;
mod invariants;
mod known;
mod loop_params;
mod masks;
mod numbering;
mod out;
mod own_elements;
mod packing;
mod propagate;
mod queries;
mod silent_stores;
mod sums;
mod tables;
mod thresholds;
mod unroll;
mod windows;

pub(crate) use arms::share_between_arms;
pub(crate) use blocks::block_iterations;
pub(crate) use checks::{drop_proved_checks, insert_checks};
pub(crate) use chosen_loads::choose_before_loading;
pub(crate) use factoring::factor_totals;
pub(crate) use fold::fold;
pub(crate) use invariants::hoist_invariants;
pub(crate) use known::fold_known_elements;
pub(crate) use loop_params::drop_unchanging_params;
pub(crate) use masks::mask_cheap_terms;
pub(crate) use numbering::{number_loads, number_pure_values, number_values};
use out::Out;
pub(crate) use own_elements::promote_own_elements;
pub use packing::{Fields, Packable, Packing};
pub(crate) use packing::{pack_columns, pack_walks};
pub use queries::is_left;
use queries::{OneArmed, defined_by, is_in_bounds, loaded_values, stored_by};
pub(crate) use silent_stores::guard_silent_stores;
pub(crate) use sums::share_shifts;
pub use sums::signed_digits;
pub(crate) use tables::make_tables;
pub(crate) use thresholds::fold_flags_into_limits;
pub(crate) use unroll::unroll_short_loops;
pub(crate) use windows::slide_windows;

use crate::analysis::reached;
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
