//! Quotients, which Java rounds toward zero, and remainders, which take the dividend's sign.

use ubi_asm::Op;

use super::{Number, Writer, as_words};
use crate::code::{Branch, Flag, Seq, Word};

impl Writer<'_> {
    pub fn quotient(&mut self, a: &Number, b: &Number, size: usize) -> Vec<Word> {
        let (a_sign, b_sign) = (self.sign(a), self.sign(b));
        let (quotient, _) = self.divide_magnitudes((a, a_sign), (b, b_sign));
        let sign = self.logic(Op::Xor, a_sign, b_sign);
        self.with_sign(sign, quotient, size)
    }

    pub fn remainder(&mut self, a: &Number, b: &Number, size: usize) -> Vec<Word> {
        let (a_sign, b_sign) = (self.sign(a), self.sign(b));
        let (_, remainder) = self.divide_magnitudes((a, a_sign), (b, b_sign));
        self.with_sign(a_sign, remainder, size)
    }

    fn with_sign(&mut self, sign: Word, mut magnitude: Vec<Word>, size: usize) -> Vec<Word> {
        magnitude.resize(size, Word::ZERO);
        self.negate_where(sign, &magnitude)
    }

    fn divide_magnitudes(
        &mut self,
        (a, a_sign): (&Number, Word),
        (b, b_sign): (&Number, Word),
    ) -> (Vec<Word>, Vec<Word>) {
        let dividend = self.negate_where(a_sign, &a.words);
        let constant = b.range.as_single().map(i64::unsigned_abs);
        if let Some(divisor) = constant.filter(|divisor| divisor.is_power_of_two()) {
            return self.split_at_bit(dividend, divisor.ilog2());
        }
        let mut divisor = match constant {
            Some(divisor) => Number::constant(divisor as i64).words,
            None => self.negate_where(b_sign, &b.words),
        };
        // A remainder is below the divisor, and must have room to be doubled.
        let room = u64::BITS - largest(b).saturating_sub(1).leading_zeros() + 1;
        divisor.resize(room.div_ceil(16) as usize, Word::ZERO);
        self.divide_bit_by_bit(&dividend, largest(a).max(1).ilog2() + 1, &divisor)
    }

    fn split_at_bit(&mut self, words: Vec<Word>, bit: u32) -> (Vec<Word>, Vec<Word>) {
        let mask = Number::constant(((1u64 << bit) - 1) as i64).words;
        let low = words.iter().zip(mask).map(|(&word, mask)| self.logic(Op::And, word, mask));
        let (low, size) = (low.collect(), words.len());
        (self.shift_right(&Number::unsigned(words), bit, size), low)
    }

    /// Restoring division. The dividend's `bits` bits leave at the top as the quotient's enter.
    fn divide_bit_by_bit(
        &mut self,
        dividend: &[Word],
        bits: u32,
        divisor: &[Word],
    ) -> (Vec<Word>, Vec<Word>) {
        let size = bits.div_ceil(16);
        let aligned = self.shift_left(&dividend[..size as usize], 16 * size - bits);
        let quotient = self.copies(&aligned);
        let remainder = self.copies(&vec![Word::ZERO; divisor.len()]);

        self.sequencer_constant(Op::SMov, Seq::TEMP, bits as i32);
        let top = self.label();
        self.step_left(Op::Shl, &quotient);
        self.step_left(Op::ShlC, &remainder);
        let less = self.chain([Op::Sub, Op::SubC], &as_words(&remainder), divisor);
        self.only_where(Flag::NoCarry, |writer| {
            writer.assign(&remainder, &less);
            let odd = writer.alu(Op::Or, Word::Reg(quotient[0]), Word::Const(1));
            writer.assign(&quotient[..1], &[odd]);
        });
        self.jump(Branch::Countdown(Seq::TEMP), top);
        (as_words(&quotient), as_words(&remainder))
    }
}

fn largest(number: &Number) -> u64 {
    number.range.min.unsigned_abs().max(number.range.max.unsigned_abs())
}
