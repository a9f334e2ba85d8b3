//! What can be known of a kernel's values before it runs.

mod demand;
mod interval;
mod joins;
mod ranges;
mod spread;

use cranelift_entity::SecondaryMap;

pub use interval::Range;
pub use joins::Joins;
pub(crate) use ranges::{Known, Ranges};
pub use spread::Spread;
pub(crate) use spread::Spreads;

use crate::{BufferId, Kernel, Label, Operand, Value};

/// What the targets need to know to pick a width and a place for each value.
///
/// Each fact holds for the iterations that compute the value. Lanes that are masked off there may
/// hold anything.
pub struct Facts {
    ranges: Ranges,
    demanded: SecondaryMap<Value, u32>,
    spreads: Spreads,
}

impl Facts {
    pub fn of(kernel: &Kernel) -> Facts {
        let ranges = Ranges::of_kernel(kernel);
        let demanded = demand::demanded_bits(kernel, &ranges);
        Facts { ranges, demanded, spreads: Spreads::of(kernel) }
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

    /// Whether iterations that enter a construct together may leave it by different exits, or in
    /// different rounds.
    pub fn diverges(&self, label: Label) -> bool {
        self.spreads.diverges(label)
    }

    /// Bounds on everything that the buffer holds before, during and after the launch.
    pub fn contents(&self, buffer: BufferId) -> Range {
        self.ranges.contents(buffer)
    }
}
