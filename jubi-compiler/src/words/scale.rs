//! Multiplies by a constant fraction without the product's low bits ever needing a word.
//!
//! From the factor's lowest bit up, the sum gains the operand where the bit is set and is then
//! halved, with the carry as its top bit. That is exact, and takes a cycle or two for each bit.

use jubi_ir::Range;
use ubi_asm::Op;

use super::{Number, Writer, as_words, signed_digits, words_for};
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
        let by_carry =
            |this: &mut Self| Some(this.scale_by_carry(a, [factor, addend], shift, size));
        let by_digits = |this: &mut Self| {
            (size == 1).then(|| Some(vec![this.scale_by_digits(a, [factor, addend], shift)?]))?
        };
        self.cheapest(&[&by_carry, &by_digits])
    }

    fn scale_by_carry(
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

    /// The low word of such a product, by the factor's signed digits, which are fewer. That takes room in
    /// the word for the sum's sign, which `a` may not leave.
    pub fn scale_by_digits(
        &mut self,
        a: &Number,
        [factor, addend]: [i64; 2],
        shift: u32,
    ) -> Option<Word> {
        let start = addend & ((1 << shift) - 1);
        let digits = signed_digits(factor, shift + 2);
        // The range of the sum that each digit leaves. The last has no more shifts to go through.
        let sums = digits.iter().scan(0, |so_far, &(bit, subtracted)| {
            *so_far += if subtracted { -1 << bit } else { 1 << bit };
            let [x, y] = [a.range.min, a.range.max].map(|end| (end * *so_far + start) >> bit);
            Some(Range { min: x.min(y), max: x.max(y) })
        });
        let sums: Vec<Range> = sums.collect();
        if digits.iter().zip(&sums).any(|(&(bit, _), &sum)| bit < shift && words_for(sum) > 1) {
            return None;
        }
        let mut done = digits.first()?.0;
        let mut sum = Number::constant(start >> done);
        for ((bit, subtracted), range) in digits.into_iter().zip(sums) {
            let shifted = self.shift_right(&sum, bit - done, 1);
            let combine = if subtracted { Self::subtract } else { Self::add };
            (sum, done) = (Number { words: combine(self, &shifted, &a.words[..1]), range }, bit);
        }
        let scaled = self.shift_right(&sum, shift - done, 1);
        Some(self.add(&scaled, &[Word::Const((addend >> shift) as u16)])[0])
    }

    /// One word shifted right and rounded, by the last bit that leaves it.
    pub fn round_word(&mut self, a: &Number, shift: u32) -> Word {
        let shifted = self.copies(&a.words[..1]);
        let op = if a.is_signed() { Op::Sar } else { Op::Shr };
        (0..shift).for_each(|_| self.step_right(op, &shifted));
        self.alu(Op::AddC, Word::Reg(shifted[0]), Word::ZERO)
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
