//! The SRAM, and the memory inside each PE.

use ubi_asm::Chip;

use crate::FaultKind;
use crate::array::{Array, LANES, Row};
use crate::fault::Stop;

#[derive(Clone, Copy)]
pub(crate) enum Transfer {
    Load,
    Store,
}

impl Transfer {
    fn apply(self, array: &mut Array, pe: u32, row: Row, word: &mut u16) {
        match self {
            Transfer::Load => array.set(pe, row, *word),
            Transfer::Store => *word = array.get(pe, row),
        }
    }
}

pub(crate) struct Sram {
    /// Has a block's worth of spare words, so that a whole vector can be moved at the very end.
    words: Vec<u16>,
}

impl Sram {
    pub fn new(chip: &Chip) -> Sram {
        Sram { words: vec![0; chip.sram_words() as usize + LANES] }
    }

    pub fn words(&self) -> &[u16] {
        &self.words[..self.words.len() - LANES]
    }

    pub fn words_mut(&mut self) -> &mut [u16] {
        let size = self.words().len();
        &mut self.words[..size]
    }

    pub fn cell(&mut self, address: u32) -> Result<&mut u16, FaultKind> {
        self.words_mut().get_mut(address as usize).ok_or(FaultKind::OutsideSram { address })
    }

    /// The words from `address` on, block by block, if those of all the PEs in use exist.
    #[inline(always)]
    pub fn row(&mut self, address: u32, pes: u32) -> Option<&mut [[u16; LANES]]> {
        let fits = u64::from(address) + u64::from(pes) <= self.words().len() as u64;
        fits.then(|| self.words[address as usize..].as_chunks_mut().0)
    }

    /// Serves a row that lies partly outside, which is a fault only for an active PE.
    #[cold]
    pub fn transfer_at_edge(
        &mut self,
        transfer: Transfer,
        array: &mut Array,
        row: Row,
        address: u32,
    ) -> Result<(), Stop> {
        serve_active(array, |array, pe| {
            self.cell(address.wrapping_add(pe)).map(|word| transfer.apply(array, pe, row, word))
        })
    }
}

pub(crate) struct LocalMemory {
    /// Address by address, with a word for each PE of each block.
    words: Vec<u16>,
    width: usize,
    size: u32,
}

impl LocalMemory {
    pub fn new(chip: &Chip) -> LocalMemory {
        let width = (chip.pes as usize).next_multiple_of(LANES);
        LocalMemory {
            words: vec![0; width * chip.local_words as usize],
            width,
            size: chip.local_words,
        }
    }

    pub fn word(&self, pe: u32, address: u32) -> u16 {
        self.words[address as usize * self.width + pe as usize]
    }

    /// Every PE's word at `address`, block by block.
    #[inline(always)]
    pub fn row(&mut self, address: u32) -> Option<&mut [[u16; LANES]]> {
        (address < self.size).then(|| self.words[address as usize * self.width..].as_chunks_mut().0)
    }

    /// Serves each active PE at `address` plus its own word of `offsets`.
    pub fn transfer_each(
        &mut self,
        transfer: Transfer,
        array: &mut Array,
        row: Row,
        address: u32,
        offsets: Row,
    ) -> Result<(), Stop> {
        serve_active(array, |array, pe| {
            let address = address.wrapping_add(array.get(pe, offsets).into());
            let words = self.row(address).ok_or(FaultKind::OutsideLocalMemory { address })?;
            transfer.apply(array, pe, row, &mut words.as_flattened_mut()[pe as usize]);
            Ok(())
        })
    }
}

/// PEs act at once, so the fault of one, of which the lowest is reported, stops none of the others.
fn serve_active(
    array: &mut Array,
    mut serve: impl FnMut(&mut Array, u32) -> Result<(), FaultKind>,
) -> Result<(), Stop> {
    let mut outcome = Ok(());
    for pe in 0..array.in_use() {
        if array.is_active(pe) {
            outcome = outcome.and(serve(array, pe).map_err(|kind| kind.on(pe)));
        }
    }
    outcome
}
