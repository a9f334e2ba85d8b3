//! Multiplies by a constant fraction without the product's low bits ever needing a word.
//!
//! From the factor's lowest bit up, the sum gains the operand where the bit is set and is then
//! halved, with the carry as its top bit. That is exact, and takes a cycle or two for each bit.

use ubi_asm::Op;

use super::{Number, Writer, as_words};
use crate::code::Word;

impl Writer<'_> {
    /// `size` words of `a * factor + addend >> shift`, for an `a` of one word and a positive
    /// factor below `1 << shift`, where `shift` is at most 16.
    pub fn scale_word(
        &mut self,
        a: &Number,
        [factor, addend]: [i64; 2],
        shift: u32,
        size: usize,
    ) -> Vec<Word> {
        // Without a sign, the carry is the sum's seventeenth bit.
        let bias = if a.is_signed() { 0x8000 } else { 0 };
        let biased = self.logic(Op::Xor, a.words[0], Word::Const(bias));
        let addend = addend - i64::from(bias) * factor;
        let start = (addend & ((1 << shift) - 1)) as u16;
        let mut scaled = self.scale_down(&[biased], factor as u128, start, shift);
        scaled.resize(size, Word::ZERO);
        let whole = self.words(&Number::constant(addend >> shift), size);
        self.add(&scaled, &whole)
    }

    /// `a * factor + start >> shift`, without signs, for a factor from 1 to below `1 << shift`.
    pub(super) fn scale_down(
        &mut self,
        a: &[Word],
        factor: u128,
        start: u16,
        shift: u32,
    ) -> Vec<Word> {
        let mut done = factor.trailing_zeros();
        let mut sum = vec![Word::ZERO; a.len()];
        sum[0] = Word::Const(start.checked_shr(done).unwrap_or(0));
        for bit in (done..shift).filter(|bit| factor >> bit & 1 == 1) {
            if sum.iter().all(|&word| word == Word::ZERO) {
                sum = a.to_vec();
                continue;
            }
            sum = self.shift_right(&Number::unsigned(sum), bit - done, a.len());
            sum = self.chain([Op::Add, Op::AddC], &sum, a);
            let registers = self.copies(&sum);
            self.step_right(Op::ShrC, &registers);
            (sum, done) = (as_words(&registers), bit + 1);
        }
        self.shift_right(&Number::unsigned(sum), shift - done, a.len())
    }
}
