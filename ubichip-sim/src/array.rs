//! The PEs' state, in blocks of 32 so that one register of one block fills a host vector.
//!
//! The freeze stack is one number in each PE, the level at whose close it wakes, and a depth.

use std::ops::{Index, IndexMut};

use ubi_asm::Chip;

use crate::FaultKind;

pub(crate) const LANES: usize = 32;
/// The interpreter has a form without loops for 97 to 128 PEs, as on the default chip.
const UNROLLED_BLOCKS: usize = 4;

/// What [`Row::LEVEL`] holds for a PE that is not frozen.
pub(crate) const ACTIVE: u16 = 0;
/// The level outside all freezes, which only `use` closes.
pub(crate) const OUTERMOST: u16 = 1;
/// The level of a PE that is not in use.
pub(crate) const OFF: u16 = u16::MAX;

/// One word of every PE's state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Row(u8);

impl Row {
    pub const ZERO: Row = Row(0);
    pub const NUMBER: Row = Row(1);
    pub const LEVEL: Row = Row(2);
    /// C is its top bit, which bitwise operations give more cheaply than comparisons do.
    pub const CARRY: Row = Row(3);
    /// Z says that it is zero, so setting Z is a copy and chaining Z is an or.
    pub const RESULT: Row = Row(4);
    pub const R0: Row = Row(5);

    pub fn register(number: u8) -> Row {
        Row(Row::R0.0 + number)
    }

    pub fn shadow(number: u8) -> Row {
        Row::register(Chip::MAX_REGISTERS as u8 + number)
    }
}

/// Any byte indexes a row, which spares the bounds checks. The odd row keeps the same register of
/// neighbouring blocks out of one cache set.
#[derive(Clone)]
#[repr(align(64))]
pub(crate) struct Block([[u16; LANES]; 256 + 17]);

impl Index<Row> for Block {
    type Output = [u16; LANES];

    #[inline(always)]
    fn index(&self, row: Row) -> &Self::Output {
        &self.0[usize::from(row.0)]
    }
}

impl IndexMut<Row> for Block {
    #[inline(always)]
    fn index_mut(&mut self, row: Row) -> &mut Self::Output {
        &mut self.0[usize::from(row.0)]
    }
}

pub(crate) struct Array {
    blocks: Vec<Block>,
    in_use: u32,
    /// The PEs from here up are missing, or switched off after a fault.
    available: u32,
    innermost: u16,
    deepest: u16,
    /// The outermost level if that leaves no PE out, else one that is never open.
    all_active_at: u16,
    pes: u32,
}

impl Array {
    pub fn new(chip: &Chip) -> Array {
        let mut blocks = vec![Block([[0; LANES]; _]); (chip.pes as usize).div_ceil(LANES)];
        for (position, block) in blocks.iter_mut().enumerate() {
            block[Row::NUMBER] = std::array::from_fn(|lane| (position * LANES + lane) as u16);
            block[Row::RESULT] = [1; LANES];
        }
        let deepest = OUTERMOST + chip.freeze_depth as u16;
        Array {
            blocks,
            in_use: 0,
            available: chip.pes,
            innermost: OUTERMOST,
            deepest,
            all_active_at: OFF,
            pes: chip.pes,
        }
    }

    pub fn in_use(&self) -> u32 {
        self.in_use
    }

    pub fn fills_unrolled_loop(&self) -> bool {
        (self.in_use as usize).div_ceil(LANES) == UNROLLED_BLOCKS
    }

    #[inline(always)]
    pub fn blocks_in_use<const UNROLLED: bool>(&mut self) -> &mut [Block] {
        let count = if UNROLLED { UNROLLED_BLOCKS } else { (self.in_use as usize).div_ceil(LANES) };
        &mut self.blocks[..count]
    }

    /// Whether every PE of the blocks in use is known to be active.
    #[inline(always)]
    pub fn is_all_active(&self) -> bool {
        self.innermost == self.all_active_at
    }

    pub fn get(&self, pe: u32, row: Row) -> u16 {
        self.blocks[pe as usize / LANES][row][pe as usize % LANES]
    }

    pub fn set(&mut self, pe: u32, row: Row, value: u16) {
        self.blocks[pe as usize / LANES][row][pe as usize % LANES] = value;
    }

    pub fn is_active(&self, pe: u32) -> bool {
        self.get(pe, Row::LEVEL) == ACTIVE
    }

    pub fn count_active(&self) -> u32 {
        let blocks = &self.blocks[..(self.in_use as usize).div_ceil(LANES)];
        let active = |block: &Block| block[Row::LEVEL].iter().filter(|&&at| at == ACTIVE).count();
        blocks.iter().map(active).sum::<usize>() as u32
    }

    /// Starts a launch, with every PE switched on.
    pub fn switch_on(&mut self) {
        self.available = self.pes;
    }

    pub fn switch_off_from(&mut self, first: u32) {
        (self.available, self.all_active_at) = (self.available.min(first), OFF);
        (first..self.in_use).for_each(|pe| self.set(pe, Row::LEVEL, OFF));
    }

    #[inline(always)]
    pub fn use_first(&mut self, count: u32) {
        (self.in_use, self.innermost) = (count, OUTERMOST);
        let end = count.min(self.available) as u16;
        let present = count.next_multiple_of(LANES as u32).min(self.pes);
        self.all_active_at = if u32::from(end) == present { OUTERMOST } else { OFF };
        for block in self.blocks_in_use::<false>() {
            let numbers = block[Row::NUMBER];
            for (level, number) in block[Row::LEVEL].iter_mut().zip(numbers) {
                *level = if number < end { ACTIVE } else { OFF };
            }
        }
    }

    /// The level that is open, if only the outermost.
    pub fn innermost(&self) -> u16 {
        self.innermost
    }

    /// The innermost level, for an instruction that may freeze PEs even at the outermost.
    pub fn level_for_any_mask(&mut self) -> u16 {
        self.all_active_at = OFF;
        self.innermost
    }

    /// The outer of the innermost `count` levels.
    pub fn level(&self, count: u32) -> Result<u16, FaultKind> {
        let outside = self.innermost.saturating_sub(count as u16);
        if outside < OUTERMOST { Err(FaultKind::FreezeUnderflow) } else { Ok(outside + 1) }
    }

    pub fn open_level(&mut self) -> Result<u16, FaultKind> {
        if self.innermost == self.deepest {
            return Err(FaultKind::FreezeOverflow);
        }
        self.innermost += 1;
        Ok(self.innermost)
    }

    pub fn close_level(&mut self) -> Result<u16, FaultKind> {
        self.level(1).inspect(|_| self.innermost -= 1)
    }
}
