//! The passes that every target wants, in order.

use cranelift_entity::PrimaryMap;

use crate::analysis::Ranges;
use crate::passes::{self, Checks};
use crate::{BufferId, Facts, Kernel, KernelOp, Packable, Packing, Range, Scalar};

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

/// None of these relies on a range.
const OPENING: &[Pass] = &[
    always("insert checks", passes::insert_checks),
    SIMPLIFY,
    // Before the range analysis, so that a test of `i + 1` speaks for a later `a[i + 1]`.
    NUMBER,
];

const FOR_ANY_TARGET: &[Pass] = &[DROP_CHECKS, SIMPLIFY, PROMOTE, SIMPLIFY];

const FOR_THREADS: &[Pass] = &[
    DROP_CHECKS,
    SIMPLIFY,
    // It shows which loops are counted, and which of their indices move with the counter.
    HOIST,
    PROMOTE,
    SIMPLIFY,
    optimising("choose before loading", passes::choose_before_loading),
    SIMPLIFY,
];

/// These spend code and registers to save loads and stores.
const FOR_SLOW_MEMORY: &[Pass] = &[
    DROP_CHECKS,
    SIMPLIFY,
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

/// For a kernel in which several accesses have come to mean one word.
const SHARE_WORDS: &[Pass] =
    &[SIMPLIFY, optimising("number loads", passes::number_loads), PROMOTE, SIMPLIFY];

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

/// Bounds on all that each buffer holds during a launch and after it, given what it holds before.
pub fn contents(kernel: &Kernel) -> PrimaryMap<BufferId, Range> {
    let ranges = Ranges::closely(&run(kernel, &[], OptLevel::O2), &mut |_, _| {});
    kernel.buffers.keys().map(|buffer| ranges.contents(buffer)).collect()
}

/// How a kernel's data must lie now that iterations have been joined.
pub struct Folding {
    /// The arrays that are tables, whose last rows may be only partly there.
    pub folded: Vec<BufferId>,
    pub packing: Packing,
    /// The arrays of flags that are packed whatever their roles.
    pub alike: Vec<BufferId>,
}

impl Prepared {
    /// Takes elements for granted where that gives constants. Returns their buffers.
    pub fn assume<'e>(
        &mut self,
        elements: impl Fn(BufferId) -> Option<&'e [i64]>,
    ) -> Vec<BufferId> {
        let assumed = passes::fold_known_elements(&mut self.kernel, elements);
        if !assumed.is_empty() {
            self.settle(&[SIMPLIFY]);
        }
        assumed
    }

    /// The kernel with so many iterations made one that about `lanes` are left, if that saves loads.
    ///
    /// Arrays of one type lie alike unless they are `packable`, so the others may swap their roles.
    pub fn in_blocks(&self, lanes: u32, packable: &Packable) -> Option<(Prepared, Folding)> {
        let (mut kernel, mut packable) = (self.kernel.clone(), packable.clone());
        let is_flags = |id: BufferId| self.kernel.buffers[id].element == Scalar::Boolean;
        let is_narrow = |id| packable[id].is_some_and(|it| it.max.abs_diff(it.min) < 256);
        let gains = |id| is_flags(id) || is_narrow(id);
        let blocked = passes::block_iterations(&mut kernel, &self.facts, lanes as usize, gains)?;

        let mut are_aligned = true;
        kernel.body.root.walk_ops(&mut |op| {
            if let KernelOp::Store(element, _) = op {
                are_aligned &= element.indices[0] == kernel.iteration.into();
            }
        });
        let alike = Vec::from_iter(
            blocked.folded.iter().copied().filter(|&id| are_aligned && is_flags(id)),
        );
        alike.iter().for_each(|&id| packable[id] = Some(Range::of_scalar(Scalar::Boolean)));
        let packing =
            passes::pack_columns(&mut kernel, &packable, |row| blocked.rows.contains(&row));
        apply(&mut kernel, SHARE_WORDS, OptLevel::O2);
        let prepared = Prepared { facts: self.facts.again(&kernel), kernel };
        Some((prepared, Folding { folded: blocked.folded, packing, alike }))
    }

    /// Packs those tables that gain by it. Their data must then be packed too.
    pub fn pack(&mut self, packable: &Packable) -> Packing {
        let mut packing = passes::pack_columns(&mut self.kernel, packable, |_| false);
        if packing.values().any(Option::is_some) {
            self.settle(SHARE_WORDS);
        }
        for (id, fields) in passes::pack_walks(&mut self.kernel, packable).iter() {
            packing[id] = packing[id].or(*fields);
        }
        self.settle(&[SIMPLIFY]);
        packing
    }

    /// Lets the products in each sum share their shifts, for a target without a multiplier.
    pub fn share_shifts(&mut self) {
        if passes::share_shifts(&mut self.kernel) {
            self.settle(&[SIMPLIFY]);
        }
    }

    /// Guards the stores that may change nothing, for a target that gains by skipping one.
    pub fn guard_silent_stores(&mut self) {
        if passes::guard_silent_stores(&mut self.kernel) {
            self.settle(&[SIMPLIFY]);
        }
    }

    fn settle(&mut self, passes: &[Pass]) {
        apply(&mut self.kernel, passes, OptLevel::O2);
        self.facts = self.facts.again(&self.kernel);
    }
}

fn run(kernel: &Kernel, rest: &[Pass], level: OptLevel) -> Kernel {
    let mut kernel = kernel.clone();
    [OPENING, rest].into_iter().for_each(|passes| apply(&mut kernel, passes, level));
    kernel
}

fn apply(kernel: &mut Kernel, passes: &[Pass], level: OptLevel) {
    for pass in passes.iter().filter(|pass| level == OptLevel::O2 || !pass.only_when_optimising) {
        (pass.run)(kernel);
        debug_assert_eq!(kernel.verify(), Ok(()), "after `{}`:\n{kernel}", pass.name);
    }
}
