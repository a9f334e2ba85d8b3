//! The passes that every target wants, in order.

use crate::passes::{self, Checks};
use crate::{Facts, Kernel};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum OptLevel {
    /// Loads and stores stay as the source has them.
    O0,
    #[default]
    O2,
}

/// A kernel in which only a [`crate::KernelOp::Check`] can fault: each load, store and division
/// that an active iteration reaches is safe.
pub struct Prepared {
    pub kernel: Kernel,
    pub facts: Facts,
}

struct Pass {
    name: &'static str,
    run: fn(&mut Kernel),
    only_when_optimising: bool,
}

const fn always(name: &'static str, run: fn(&mut Kernel)) -> Pass {
    Pass { name, run, only_when_optimising: false }
}

const fn optimising(name: &'static str, run: fn(&mut Kernel)) -> Pass {
    Pass { name, run, only_when_optimising: true }
}

const SIMPLIFY: Pass =
    always("simplify", |kernel| passes::simplify_kernel(&mut kernel.body, Checks::Explicit));

const PIPELINE: &[Pass] = &[
    always("insert checks", passes::insert_checks),
    SIMPLIFY,
    // Before the range analysis, so that a test of `i + 1` speaks for a later `a[i + 1]`.
    optimising("number values", passes::number_values),
    always("drop proved checks", passes::drop_proved_checks),
    SIMPLIFY,
    optimising("promote own elements", passes::promote_own_elements),
    SIMPLIFY,
];

pub fn prepare(kernel: &Kernel, level: OptLevel) -> Prepared {
    let mut kernel = kernel.clone();
    for pass in PIPELINE.iter().filter(|pass| level == OptLevel::O2 || !pass.only_when_optimising) {
        (pass.run)(&mut kernel);
        debug_assert_eq!(kernel.verify(), Ok(()), "after `{}`:\n{kernel}", pass.name);
    }
    Prepared { facts: Facts::of(&kernel), kernel }
}
