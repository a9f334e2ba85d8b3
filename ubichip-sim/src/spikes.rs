//! The address-event bus: a table of listeners, and the marks that they set.

use std::sync::Arc;

use ubi_asm::{Chip, Listener};

use crate::array::LANES;

/// Listeners in order of source. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct ListenerTable(Arc<[Listener]>);

impl ListenerTable {
    /// `None` unless the chip [holds](Chip::holds) them.
    pub fn new(chip: &Chip, listeners: &[Listener]) -> Option<ListenerTable> {
        chip.holds(listeners).then(|| {
            let mut sorted = listeners.to_vec();
            sorted.sort_unstable();
            ListenerTable(sorted.into())
        })
    }

    pub fn as_slice(&self) -> &[Listener] {
        &self.0
    }

    /// What the host link moves to load it: a source, and a PE with a row, are 32 bits each.
    pub(crate) fn words(&self) -> u64 {
        4 * self.0.len() as u64
    }

    /// Whether one is a clone of the other.
    pub fn is(&self, other: &ListenerTable) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// A chip's place on the bus that joins a board's chips.
pub(crate) struct Port {
    number: u32,
    chips: u32,
    /// Its own events since the chips last met.
    pub sent: Vec<u32>,
    /// All the chips' events before that, until it listens.
    pub arrived: Arc<[u32]>,
}

impl Port {
    pub fn new(number: u32, chips: u32) -> Port {
        Port { number, chips, sent: Vec::new(), arrived: Arc::default() }
    }

    pub fn is_alone(&self) -> bool {
        self.chips == 1
    }
}

pub(crate) struct SpikeBus {
    pub port: Port,
    pub table: ListenerTable,
    /// Row by row, with a bit for each PE of each block.
    marks: Vec<u32>,
    width: usize,
}

impl SpikeBus {
    pub fn new(chip: &Chip) -> SpikeBus {
        let width = (chip.pes as usize).div_ceil(LANES);
        let marks = vec![0; width * chip.mark_rows() as usize];
        SpikeBus { port: Port::new(0, 1), table: ListenerTable::default(), marks, width }
    }

    /// Sends an event, and returns the cycles that it takes.
    pub fn send(&mut self, event: u32) -> u64 {
        let source = Listener::source_on(self.port.number, self.port.chips, event);
        if !self.port.is_alone() {
            self.port.sent.push(source);
        }
        self.deliver(source)
    }

    /// Takes in the other chips' events, and returns the cycles that they take.
    pub fn listen(&mut self) -> u64 {
        let Port { number, chips, .. } = self.port;
        let events = std::mem::take(&mut self.port.arrived);
        let others = events.iter().filter(|&&source| source % chips != number);
        others.map(|&source| self.deliver(source)).sum()
    }

    fn deliver(&mut self, source: u32) -> u64 {
        let table = &self.table.0;
        let from_source = &table[table.partition_point(|listener| listener.source < source)..];
        let mut cycles = 1;
        for listener in from_source.iter().take_while(|listener| listener.source == source) {
            let (row, pe) = (listener.row as usize, listener.pe as usize);
            self.marks[row * self.width + pe / LANES] |= 1 << (pe % LANES);
            cycles += 1;
        }
        cycles
    }

    /// Sends `first` plus the number of each set bit.
    pub fn send_each(&mut self, first: u32, mut bits: u64) -> u64 {
        let mut cycles = 0;
        while bits != 0 {
            cycles += self.send(first.wrapping_add(bits.trailing_zeros()));
            bits &= bits - 1;
        }
        cycles
    }

    pub fn is_marked(&self, pe: u32, row: u32) -> bool {
        self.marks[row as usize * self.width + pe as usize / LANES] >> (pe as usize % LANES) & 1
            == 1
    }

    pub fn row(&mut self, row: u32) -> Option<&mut [u32]> {
        self.marks.get_mut(row as usize * self.width..)?.get_mut(..self.width)
    }

    pub fn first_rows(&mut self, count: u32) -> Option<&mut [u32]> {
        self.marks.get_mut(..count as usize * self.width)
    }
}
