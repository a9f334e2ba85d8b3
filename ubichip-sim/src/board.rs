//! Chips that run one program side by side, with one clock, one host link and one spike bus.

use std::sync::Arc;

use ubi_asm::Chip;

use crate::spikes::Port;
use crate::{Counters, Executable, Fault, Machine};

/// Each chip runs by itself, on any thread, until it ends or comes to a `sync`. They affect each
/// other only in [`Board::synchronise`].
pub struct Board {
    chips: Vec<Machine>,
}

impl Board {
    pub const MAX_CHIPS: u32 = 1024;

    pub fn new(chip: &Chip, count: u32) -> Board {
        assert!((1..=Board::MAX_CHIPS).contains(&count), "a board cannot have {count} chips");
        let chips = (0..count).map(|number| {
            let mut machine = Machine::new(chip);
            machine.spikes.port = Port::new(number, count);
            machine
        });
        Board { chips: chips.collect() }
    }

    pub fn chips(&self) -> &[Machine] {
        &self.chips
    }

    pub fn chips_mut(&mut self) -> &mut [Machine] {
        &mut self.chips
    }

    /// The slowest chip's cycles, with the instructions and the link cycles of them all.
    pub fn counters(&self) -> Counters {
        let all = || self.chips.iter().map(Machine::counters);
        let slowest = all().rev().max_by_key(|counters| counters.cycles).unwrap_or_default();
        Counters {
            instructions: all().map(|counters| counters.instructions).sum(),
            link_cycles: all().map(|counters| counters.link_cycles).sum(),
            ..slowest
        }
    }

    /// Counts words that the link brings to all the chips at once.
    pub fn count_broadcast(&mut self, words: u64) {
        self.chips[0].count_transfer(words);
    }

    /// Begins a launch on every chip, for the link cycles of one.
    pub fn start(&mut self, executable: &Executable) -> Result<(), Fault> {
        self.chips[0].start(executable)?;
        self.chips[1..].iter_mut().try_for_each(|machine| machine.begin(executable))
    }

    /// Once all chips have stopped, lets the others catch up with the slowest, and passes round the
    /// events that they have sent. Returns whether any was at a `sync`, and so goes on.
    pub fn synchronise(&mut self) -> bool {
        if self.chips.len() == 1 {
            return false;
        }
        let Counters { cycles, memory_cycles, .. } = self.counters();
        let sent = self.chips.iter_mut().flat_map(|machine| machine.spikes.port.sent.drain(..));
        let events: Arc<[u32]> = sent.collect();
        let mut goes_on = false;
        for machine in &mut self.chips {
            (machine.counters.cycles, machine.counters.memory_cycles) = (cycles, memory_cycles);
            machine.spikes.port.arrived = Arc::clone(&events);
            if let Some(position) = machine.sequencer.waiting_at.take() {
                (machine.sequencer.next, goes_on) = (position, true);
            }
        }
        goes_on
    }
}
