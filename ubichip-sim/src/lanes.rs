//! One block of PEs during one instruction: the operations that instructions are written in.
//!
//! All of it is inlined into the interpreter's loop, which is compiled once for each vector unit.

use fearless_simd::prelude::*;
use fearless_simd::{mask16x32, u16x32};

use crate::array::{ACTIVE, Block, LANES, OFF, Row};
use crate::executable::Step;

pub(crate) type Words<S> = u16x32<S>;
pub(crate) type Mask<S> = mask16x32<S>;

/// How a result sets Z.
#[derive(Clone, Copy)]
pub(crate) enum Chain {
    /// The instruction starts afresh.
    First,
    /// It continues one on a neighbouring word: it takes C in, and can only clear Z.
    Next,
}

/// How much of an instruction's work has to be done.
#[derive(Clone, Copy)]
pub(crate) struct Writes {
    pub carry: bool,
    pub zero: bool,
    /// Whether any PE must keep what it has.
    pub masked: bool,
}

impl Writes {
    pub const ALL: Writes = Writes { carry: true, zero: true, masked: true };
}

pub(crate) struct Lanes<'a, S: Simd> {
    simd: S,
    block: &'a mut Block,
    step: Step,
    writes: Writes,
    /// The number of the block's first PE.
    pub first: usize,
    pub active: Mask<S>,
    /// The instruction's last operand.
    pub word: Words<S>,
}

impl<'a, S: Simd> Lanes<'a, S> {
    #[inline(always)]
    pub fn new(
        simd: S,
        block: &'a mut Block,
        number: usize,
        step: Step,
        broadcast: u32,
        writes: Writes,
    ) -> Self {
        let active = Words::load_array_ref(simd, &block[Row::LEVEL]).simd_eq(ACTIVE);
        let word = Words::load_array_ref(simd, &block[step.row]) | broadcast as u16;
        Lanes { simd, block, step, writes, first: number * LANES, active, word }
    }

    #[inline(always)]
    pub fn splat(&self, value: u16) -> Words<S> {
        Words::splat(self.simd, value)
    }

    #[inline(always)]
    pub fn get(&self, row: Row) -> Words<S> {
        Words::load_array_ref(self.simd, &self.block[row])
    }

    #[inline(always)]
    pub fn source(&self) -> Words<S> {
        self.get(self.step.source)
    }

    #[inline(always)]
    pub fn c(&self) -> Mask<S> {
        self.get(Row::CARRY).cast_signed().simd_lt(0)
    }

    #[inline(always)]
    pub fn z(&self) -> Mask<S> {
        self.get(Row::RESULT).simd_eq(0)
    }

    #[inline(always)]
    pub fn in_use(&self) -> Mask<S> {
        !self.get(Row::LEVEL).simd_eq(OFF)
    }

    #[inline(always)]
    pub fn bit(&self, condition: Mask<S>) -> Words<S> {
        condition.select(self.splat(1), self.splat(0))
    }

    #[inline(always)]
    pub fn set_where(&mut self, condition: Mask<S>, row: Row, value: Words<S>) {
        condition.select(value, self.get(row)).store_array(&mut self.block[row]);
    }

    #[inline(always)]
    pub fn set(&mut self, row: Row, value: Words<S>) {
        if self.writes.masked {
            self.set_where(self.active, row, value);
        } else {
            value.store_array(&mut self.block[row]);
        }
    }

    #[inline(always)]
    pub fn swap(&mut self, one: Row, other: Row) {
        let kept = self.get(one);
        self.set(one, self.get(other));
        self.set(other, kept);
    }

    #[inline(always)]
    pub fn load(&mut self, row: Row, memory: &[u16; LANES]) {
        self.set(row, Words::load_array_ref(self.simd, memory));
    }

    #[inline(always)]
    pub fn store(&self, row: Row, memory: &mut [u16; LANES]) {
        let kept = Words::load_array_ref(self.simd, memory);
        self.active.select(self.get(row), kept).store_array(memory);
    }

    /// C is the top bit of `carry`.
    #[inline(always)]
    pub fn set_flags(&mut self, carry: Words<S>, result: Words<S>, chain: Chain) {
        if self.writes.carry {
            self.set(Row::CARRY, carry);
        }
        self.set_zero(result, chain);
    }

    #[inline(always)]
    fn set_zero(&mut self, result: Words<S>, chain: Chain) {
        match chain {
            _ if !self.writes.zero => {}
            Chain::First => self.set(Row::RESULT, result),
            Chain::Next => self.set(Row::RESULT, result | self.get(Row::RESULT)),
        }
    }

    /// A word whose top bit is the C that comes in, and whose other bits are zero.
    #[inline(always)]
    pub fn carry_in(&self, chain: Chain) -> Words<S> {
        match chain {
            Chain::First => self.splat(0),
            Chain::Next => self.get(Row::CARRY) & 0x8000,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, chain: Chain) {
        let (a, b) = (self.source(), self.word);
        let sum = a + b + (self.carry_in(chain) >> 15);
        self.set(self.step.target, sum);
        self.set_flags(a & b | (a | b) & !sum, sum, chain);
    }

    /// Sets the flags of `r0 - word`, and returns it. A `bias` of 0x8000 makes the order signed.
    #[inline(always)]
    pub fn compare(&mut self, chain: Chain, bias: u16) -> Words<S> {
        let (a, b) = (self.source(), self.word);
        let difference = a - b - (self.carry_in(chain) >> 15);
        let borrow = difference ^ (a ^ b) & (difference ^ b ^ bias);
        self.set_flags(borrow, difference, chain);
        difference
    }

    #[inline(always)]
    pub fn subtract(&mut self, chain: Chain) {
        let difference = self.compare(chain, 0);
        self.set(self.step.target, difference);
    }

    #[inline(always)]
    pub fn logic(&mut self, result: Words<S>) {
        self.set(self.step.target, result);
        self.set_zero(result, Chain::First);
    }

    #[inline(always)]
    pub fn shift_left(&mut self, chain: Chain) {
        let old = self.source();
        let new = old << 1 | self.carry_in(chain) >> 15;
        self.set(self.step.target, new);
        self.set_flags(old, new, chain);
    }

    /// `top` has the bit that comes in, already in place.
    #[inline(always)]
    pub fn shift_right(&mut self, top: Words<S>, chain: Chain) {
        let old = self.source();
        let new = old >> 1 | top;
        self.set(self.step.target, new);
        self.set_flags(old << 15, new, chain);
    }

    /// `r0 = operation(r0, word)`, one PE at a time as written; the compiler vectorises it.
    #[inline(always)]
    pub fn combine(&mut self, operation: impl Fn(u16, u16) -> u16) {
        let mut result = self.source();
        for (a, &b) in result.iter_mut().zip(self.word.iter()) {
            *a = operation(*a, b);
        }
        self.set(self.step.target, result);
    }

    #[inline(always)]
    pub fn read_marks(&mut self, marks: u32) {
        let marked = self.bit(Mask::from_bitmask(self.simd, marks.into())) << 15;
        self.set_flags(marked, marked, Chain::First);
    }

    /// Freezes the active PEs that meet the condition, until `level` closes.
    #[inline(always)]
    pub fn freeze(&mut self, condition: Mask<S>, level: u16) {
        self.set_where(self.active & condition, Row::LEVEL, self.splat(level));
    }

    #[inline(always)]
    pub fn wake(&mut self, condition: Mask<S>) {
        self.set_where(condition, Row::LEVEL, self.splat(ACTIVE));
    }

    #[inline(always)]
    pub fn frozen_at(&self, level: u16) -> Mask<S> {
        self.get(Row::LEVEL).simd_eq(level)
    }

    /// The lowest active PE that meets the condition.
    #[inline(always)]
    pub fn lowest(&self, condition: Mask<S>) -> Option<u32> {
        let lanes = (self.active & condition).to_bitmask();
        (lanes != 0).then(|| self.first as u32 + lanes.trailing_zeros())
    }
}
