//! What can be known of a kernel's values before it runs.

mod counted;
mod decay;
mod demand;
mod implications;
mod interval;
mod joins;
mod ranges;
mod spread;
mod totals;
mod values;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

pub use counted::Counted;
pub use decay::Decay;
pub(crate) use implications::Implications;
pub use interval::Range;
pub use joins::Joins;
pub(crate) use ranges::{Known, Ranges};
pub use spread::Spread;
pub(crate) use spread::Spreads;
pub(crate) use values::reached;

use crate::{BufferId, Kernel, Op, Operand, StmtKind, Value};

/// What the targets need to know to pick a width and a place for each value.
///
/// Each fact holds for the iterations that compute the value. Lanes that are masked off there may
/// hold anything.
pub struct Facts {
    ranges: Ranges,
    demanded: SecondaryMap<Value, u32>,
    spreads: Spreads,
    /// By the result of an operation and one of its operands. Only a target of words has these.
    narrowed: Option<FxHashMap<(Value, Operand), Range>>,
}

impl Facts {
    pub fn of(kernel: &Kernel) -> Facts {
        let ranges = Ranges::of_kernel(kernel);
        let demanded = demand::demanded_bits(kernel, &ranges, 1);
        Facts { ranges, demanded, spreads: Spreads::of(kernel), narrowed: None }
    }

    /// For a target that stores whole 16-bit words. This also finds [`Facts::range_in`].
    pub(crate) fn for_words(kernel: &Kernel) -> Facts {
        let mut narrowed = FxHashMap::default();
        let ranges = Ranges::closely(kernel, &mut |stmt, known| {
            if let StmtKind::Arith(result, arith) = &stmt.kind {
                let operands = arith.operands().into_iter();
                narrowed.extend(operands.map(|operand| ((*result, operand), known.range(operand))));
            }
        });
        let demanded = demand::demanded_bits(kernel, &ranges, 16);
        Facts { ranges, demanded, spreads: Spreads::of(kernel), narrowed: Some(narrowed) }
    }

    /// For a target that runs together only iterations with one quotient by `group`.
    /// In groups of 16, say, `i / 32` is uniform and `i % 32` linear.
    pub fn align(&mut self, kernel: &Kernel, group: u32) {
        self.spreads = Spreads::in_groups(kernel, Some(group));
    }

    /// Facts of the same kind about another kernel.
    pub fn again(&self, kernel: &Kernel) -> Facts {
        if self.narrowed.is_some() { Facts::for_words(kernel) } else { Facts::of(kernel) }
    }

    /// Bounds on an operand where `result` is computed from it, given the tests on the way there.
    pub fn range_in(&self, result: Value, operand: Operand) -> Range {
        let narrowed = self.narrowed.as_ref().and_then(|all| all.get(&(result, operand)));
        let whole = self.range(operand);
        narrowed.and_then(|range| range.intersection(whole)).unwrap_or(whole)
    }

    /// Bounds on the value as Java defines it, however few of its bits are demanded.
    pub fn range(&self, operand: Operand) -> Range {
        self.ranges.of(operand)
    }

    /// How many of an integer's low bits can affect the kernel's results.
    pub fn demanded(&self, value: Value) -> u32 {
        self.demanded[value]
    }

    pub fn spread(&self, operand: Operand) -> Spread {
        self.spreads.of_operand(operand)
    }

    /// Bounds on everything that the buffer holds before, during and after the launch.
    pub fn contents(&self, buffer: BufferId) -> Range {
        self.ranges.contents(buffer)
    }
}
