//! The passes that every target wants, in order.

use crate::passes::{self, Checks};
use crate::{BufferId, Facts, Kernel, Packing};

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

const NUMBER: Pass = optimising("number values", passes::number_values);
const DROP_CHECKS: Pass = always("drop proved checks", passes::drop_proved_checks);
const HOIST: Pass = optimising("hoist invariants", passes::hoist_invariants);
const PROMOTE: Pass = optimising("promote own elements", passes::promote_own_elements);

const OPENING: &[Pass] = &[
    always("insert checks", passes::insert_checks),
    SIMPLIFY,
    // Before the range analysis, so that a test of `i + 1` speaks for a later `a[i + 1]`.
    NUMBER,
    DROP_CHECKS,
    SIMPLIFY,
];

const FOR_ANY_TARGET: &[Pass] = &[PROMOTE, SIMPLIFY];

/// Hoisting shows which loops are counted, and which of their indices move with the counter.
const FOR_THREADS: &[Pass] = &[HOIST, PROMOTE, SIMPLIFY];

/// These spend code and registers to save loads and stores.
const FOR_SLOW_MEMORY: &[Pass] = &[
    optimising("make tables", passes::make_tables),
    SIMPLIFY,
    // A loop's bound must be outside it before the loop is seen to be counted.
    HOIST,
    optimising("unroll short loops", passes::unroll_short_loops),
    NUMBER,
    DROP_CHECKS,
    SIMPLIFY,
    optimising("fold flags into limits", passes::fold_flags_into_limits),
    optimising("mask cheap terms", passes::mask_cheap_terms),
    // Again, for those limits and masks, and for the loads whose indices have moved.
    HOIST,
    optimising("share between arms", passes::share_between_arms),
    NUMBER,
    PROMOTE,
    SIMPLIFY,
    optimising("slide windows", passes::slide_windows),
    optimising("factor totals", passes::factor_totals),
    SIMPLIFY,
];

pub fn prepare(kernel: &Kernel, level: OptLevel) -> Prepared {
    let kernel = run(kernel, FOR_ANY_TARGET, level);
    Prepared { facts: Facts::of(&kernel), kernel }
}

/// For a target that gives each iteration a thread.
pub fn prepare_for_threads(kernel: &Kernel, level: OptLevel) -> Prepared {
    let kernel = run(kernel, FOR_THREADS, level);
    Prepared { facts: Facts::of(&kernel), kernel }
}

/// For a target of 16-bit words, on which a load costs as much as many additions. A flat buffer
/// may become a table with the same elements.
pub fn prepare_for_slow_memory(kernel: &Kernel, level: OptLevel) -> Prepared {
    if level == OptLevel::O0 {
        return prepare(kernel, level);
    }
    let kernel = run(kernel, FOR_SLOW_MEMORY, level);
    Prepared { facts: Facts::for_words(&kernel), kernel }
}

impl Prepared {
    /// Packs those of the `allowed` tables that gain by it. Their data must then be packed too.
    pub fn pack(&mut self, allowed: &[BufferId]) -> Packing {
        if allowed.is_empty() {
            return Packing::new();
        }
        let packing = passes::pack_tables(&mut self.kernel, allowed);
        self.settle("packing");
        packing
    }

    /// Guards the stores that may change nothing, for a target that gains by skipping one.
    pub fn guard_silent_stores(&mut self) {
        if passes::guard_silent_stores(&mut self.kernel) {
            self.settle("guarding stores");
        }
    }

    fn settle(&mut self, change: &str) {
        (SIMPLIFY.run)(&mut self.kernel);
        debug_assert_eq!(self.kernel.verify(), Ok(()), "after {change}:\n{}", self.kernel);
        self.facts = self.facts.again(&self.kernel);
    }
}

fn run(kernel: &Kernel, rest: &[Pass], level: OptLevel) -> Kernel {
    let mut kernel = kernel.clone();
    let passes = OPENING.iter().chain(rest);
    for pass in passes.filter(|pass| level == OptLevel::O2 || !pass.only_when_optimising) {
        (pass.run)(&mut kernel);
        debug_assert_eq!(kernel.verify(), Ok(()), "after `{}`:\n{kernel}", pass.name);
    }
    kernel
}
