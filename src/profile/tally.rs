//! What some instructions have cost.

use std::iter::Sum;
use std::ops::AddAssign;

use ubi_asm::Unit;
use ubichip_sim::Executed;

use crate::statistics::Cycles;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub cycles: Cycles,
    pub instructions: u64,
    /// The active PEs, summed over the cycles.
    pub active: u64,
}

impl Tally {
    pub fn count(&mut self, executed: &Executed) {
        let part = if executed.op.info().unit == Some(Unit::SpikeBus) {
            &mut self.cycles.spike_bus
        } else {
            &mut self.cycles.alu
        };
        *part += executed.cycles - executed.memory_cycles;
        self.cycles.memory += executed.memory_cycles;
        self.instructions += 1;
        self.active += executed.cycles * u64::from(executed.active);
    }

    /// Of this many PEs, over the cycles that the chips ran.
    pub fn active_share(&self, pes: u32) -> Option<f64> {
        let cycles = self.cycles.on_chip();
        (cycles > 0).then(|| self.active as f64 / (cycles as f64 * f64::from(pes)))
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.cycles.alu += other.cycles.alu;
        self.cycles.memory += other.cycles.memory;
        self.cycles.spike_bus += other.cycles.spike_bus;
        self.cycles.link += other.cycles.link;
        self.instructions += other.instructions;
        self.active += other.active;
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Tally>>(tallies: I) -> Tally {
        let mut sum = Tally::default();
        tallies.for_each(|tally| sum += tally);
        sum
    }
}
