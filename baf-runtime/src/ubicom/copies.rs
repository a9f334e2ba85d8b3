//! One array's copies in the SRAMs, and how they are made and read back.

use std::ops;
use std::sync::Arc;

use jubi_compiler::Window;
use jubi_ir::{Fields, Range, Reduce, Usage};
use ubi_asm::Shape;
use ubichip_sim::Board;

use super::space::Block;
use crate::array::Array;

/// The most elements that are worth writing into the code.
const SHORT: u64 = 300;

pub struct Copies {
    host: Array,
    _extents: Vec<u32>,
    /// One for each layout. There is exactly one while the host's data is stale.
    pub all: Vec<Resident>,
    is_stale: bool,
    range: Option<Range>,
    elements: Option<Arc<[i64]>>,
}

// SAFETY: the data stays in place until the array is forgotten, and is touched only within calls
// that the runtime makes.
unsafe impl Send for Copies {}

/// A copy, which is at the same place on every chip.
pub struct Resident {
    pub shape: Shape,
    /// `None` if every chip has all the rows.
    pub window: Option<Window>,
    pub packing: Option<Fields>,
    pub block: Block,
    /// What the chips have done to it since they were all sent the same, if they have written it.
    diverged: Option<Usage>,
}

impl Copies {
    pub fn new(array: &Array) -> Copies {
        let extents = array.extents().to_vec();
        // SAFETY: the extents are kept with the view, which goes when the array is forgotten.
        let host = unsafe { Array::new(array.element(), extents.as_slice(), array.data()) };
        Copies {
            host,
            _extents: extents,
            all: Vec::new(),
            is_stale: false,
            range: None,
            elements: None,
        }
    }

    /// Bounds on the elements, unless it would take the link to find them.
    pub fn range(&mut self) -> Option<Range> {
        if self.range.is_none() && !self.is_stale {
            self.range = self.host.read().into_iter().map(Range::exactly).reduce(Range::union);
        }
        self.range
    }

    /// The elements of a short array, unless it would take the link to find them.
    pub fn elements(&mut self) -> Option<Arc<[i64]>> {
        let length: u64 = self.host.extents().iter().map(|&extent| u64::from(extent)).product();
        if self.elements.is_none() && !self.is_stale && length <= SHORT {
            self.elements = Some(self.host.read().into());
        }
        self.elements.clone()
    }

    /// Readies a copy for a launch that uses it like this.
    pub fn reuse(&mut self, board: &mut Board, at: usize, usage: Usage) {
        // Each chip may go on updating its own, since the order does not matter.
        let goes_on = |before| self.is_stale && before == usage && usage.updates.is_some();
        if self.all[at].diverged.is_some_and(|before| !goes_on(before)) {
            self.fetch(board);
            self.all[at].send(board, &self.host);
        }
    }

    /// Makes a copy, whose contents need not be sent if they are about to be replaced.
    pub fn add(&mut self, board: &mut Board, mut copy: Resident, is_replaced: bool) {
        self.fetch(board);
        for machine in board.chips_mut() {
            // Rows that the array lacks must send no spikes.
            machine.memory_mut()[copy.block.start as usize..][..copy.block.words as usize].fill(0);
        }
        if !is_replaced {
            copy.send(board, &self.host);
        }
        self.all.push(copy);
    }

    /// Says that a launch writes the one copy that is left, with values within `stored`.
    pub fn note_written(&mut self, usage: Usage, stored: Option<Range>) {
        let range = stored.and_then(|stored| Some(stored.union(self.range()?)));
        (self.is_stale, self.range, self.elements) = (true, range, None);
        let copy = &mut self.all[0];
        copy.diverged = copy.window.is_none().then_some(usage);
    }

    pub fn fetch(&mut self, board: &mut Board) {
        if std::mem::take(&mut self.is_stale) {
            self.all[0].fetch(board, &self.host);
        }
    }
}

impl Resident {
    pub fn new(
        shape: Shape,
        window: Option<Window>,
        packing: Option<Fields>,
        block: Block,
    ) -> Resident {
        Resident { shape, window, packing, block, diverged: None }
    }

    fn send(&mut self, board: &mut Board, host: &Array) {
        self.diverged = None;
        let (start, length) = (self.block.start as usize, self.length(host));
        let Some(window) = self.window else {
            let elements = self.pack(host.read());
            for machine in board.chips_mut() {
                self.shape.write(&mut machine.memory_mut()[start..], elements.iter().copied());
            }
            return board.count_broadcast(self.payload(length));
        };
        for (chip, machine) in board.chips_mut().iter_mut().enumerate() {
            let (rows, offset) = window.on(chip, length);
            machine.count_transfer(self.payload(rows.len()));
            self.shape.write(
                &mut machine.memory_mut()[start + offset..],
                self.pack(host.read_rows(self.in_host(host, rows))),
            );
        }
    }

    fn fetch(&self, board: &mut Board, host: &Array) {
        let length = self.length(host);
        let parts = board.chips_mut().iter_mut().enumerate().map(|(chip, machine)| {
            let (rows, offset) =
                self.window.map_or((0..length, 0), |window| window.on(chip, length));
            machine.count_transfer(self.payload(rows.len()));
            let mut elements = self.shape.read(&machine.memory()[self.block.start as usize..]);
            elements.drain(..offset * self.shape.columns() as usize);
            (rows, self.unpack(elements))
        });
        match self.diverged {
            Some(usage) => {
                host.write(&merge(usage.updates, &host.read(), parts.map(|(_, all)| all)))
            }
            None => parts
                .for_each(|(rows, elements)| host.write_rows(self.in_host(host, rows), &elements)),
        }
    }

    fn pack(&self, elements: Vec<i64>) -> Vec<i64> {
        let Some(fields) = self.packing else { return elements };
        elements.chunks(fields.count as usize).map(|word| fields.join(word)).collect()
    }

    fn unpack(&self, words: Vec<i64>) -> Vec<i64> {
        let Some(fields) = self.packing else { return words };
        words.into_iter().flat_map(|word| fields.split(word)).collect()
    }

    /// How many of the host's rows make one here, where a flat array may be a table.
    fn fold(&self, host: &Array) -> usize {
        let row = self.shape.columns() as usize * self.packing.map_or(1, |it| it.count as usize);
        if host.extents().len() == 1 { row } else { 1 }
    }

    fn length(&self, host: &Array) -> usize {
        (host.extents()[0] as usize).div_ceil(self.fold(host))
    }

    fn in_host(&self, host: &Array, rows: ops::Range<usize>) -> ops::Range<usize> {
        let first = |row: usize| (row * self.fold(host)).min(host.extents()[0] as usize);
        first(rows.start)..first(rows.end)
    }

    /// The words that cross the link.
    fn payload(&self, rows: usize) -> u64 {
        rows as u64 * self.shape.columns() * u64::from(self.shape.element.words())
    }
}

/// Joins what each chip has made of the same values, by updates or else by stores. No two chips
/// store to one element. Only the low bits of a sum count.
pub fn merge(
    updates: Option<Reduce>,
    before: &[i64],
    parts: impl Iterator<Item = Vec<i64>>,
) -> Vec<i64> {
    let mut merged = before.to_vec();
    for part in parts {
        for ((so_far, &before), after) in merged.iter_mut().zip(before).zip(part) {
            *so_far = match updates {
                None | Some(Reduce::Xor) => *so_far ^ before ^ after,
                Some(Reduce::Add) => so_far.wrapping_add(after.wrapping_sub(before)),
                Some(Reduce::And) => *so_far & after,
                Some(Reduce::Or) => *so_far | after,
                Some(Reduce::Min) => after.min(*so_far),
                Some(Reduce::Max) => after.max(*so_far),
            };
        }
    }
    merged
}
