//! Quotients, which Java rounds toward zero, and remainders, which take the dividend's sign.

use jubi_ir::Range;
use ubi_asm::Op;

use super::{Number, Writer, as_words};
use crate::code::{Branch, Flag, Inst, Seq, Word};
use crate::warnings::Slow;

/// The magnitudes of a quotient and its remainder.
pub(super) type Parts = (Vec<Word>, Vec<Word>);

/// All that a quotient and a remainder of the same operands share.
#[derive(Clone)]
pub struct Division {
    parts: Parts,
    signs: [Word; 2],
}

impl Writer<'_> {
    pub fn divide(&mut self, a: &Number, b: &Number) -> Division {
        let signs = [self.sign(a), self.sign(b)];
        Division { parts: self.divide_magnitudes((a, signs[0]), (b, signs[1])), signs }
    }

    pub fn quotient(&mut self, Division { parts, signs }: Division, size: usize) -> Vec<Word> {
        let sign = self.logic(Op::Xor, signs[0], signs[1]);
        self.with_sign(sign, parts.0, size)
    }

    pub fn remainder(&mut self, Division { parts, signs }: Division, size: usize) -> Vec<Word> {
        self.with_sign(signs[0], parts.1, size)
    }

    /// `a / (1 << bit)`. A shift rounds down, so a negative number is first moved up.
    pub fn halve(&mut self, a: &Number, bit: u32, size: usize) -> Vec<Word> {
        let registers = self.copies(&a.words);
        self.push(Inst::Test(a.top()));
        self.only_where(Flag::Carry, |writer| {
            let below = writer.words(&Number::constant((1 << bit) - 1), registers.len());
            let raised = writer.add(&as_words(&registers), &below);
            writer.assign(&registers, &raised);
        });
        self.shift_right(&Number { words: as_words(&registers), range: Range::ANY }, bit, size)
    }

    fn with_sign(&mut self, sign: Word, mut magnitude: Vec<Word>, size: usize) -> Vec<Word> {
        magnitude.resize(size, Word::ZERO);
        self.negate_where(sign, &magnitude)
    }

    fn divide_magnitudes(
        &mut self,
        (a, a_sign): (&Number, Word),
        (b, b_sign): (&Number, Word),
    ) -> Parts {
        let dividend = self.negate_where(a_sign, &a.words);
        let constant = b.range.as_single().map(i64::unsigned_abs);
        if let Some(divisor) = constant.filter(|divisor| divisor.is_power_of_two()) {
            return self.split_at_bit(dividend, divisor.ilog2());
        }
        let mut divisor = match constant {
            Some(divisor) if self.optimising && divisor > 0 => {
                return self.divide_by_constant(&dividend, largest(a), divisor);
            }
            Some(divisor) => Number::constant(divisor as i64).words,
            None => self.negate_where(b_sign, &b.words),
        };
        let magnitudes = Range { min: b.range.min, max: largest(b).min(1 << 32) as i64 };
        if let Some(parts) = self.divide_by_word(&dividend, largest(a), divisor[0], magnitudes) {
            return parts;
        }
        // A remainder is below the divisor, and must have room to be doubled.
        let room = u64::BITS - largest(b).saturating_sub(1).leading_zeros() + 1;
        divisor.resize(room.div_ceil(16) as usize, Word::ZERO);
        self.divide_bit_by_bit(&dividend, largest(a).max(1).ilog2() + 1, &divisor)
    }

    fn split_at_bit(&mut self, words: Vec<Word>, bit: u32) -> Parts {
        let mask = Number::constant(((1u64 << bit) - 1) as i64).words;
        let low = words.iter().zip(mask).map(|(&word, mask)| self.logic(Op::And, word, mask));
        let (low, size) = (low.collect(), words.len());
        (self.shift_right(&Number::unsigned(words), bit, size), low)
    }

    /// Restoring division. The dividend's `bits` bits leave at the top as the quotient's enter.
    fn divide_bit_by_bit(&mut self, dividend: &[Word], bits: u32, divisor: &[Word]) -> Parts {
        let size = bits.div_ceil(16);
        let aligned = self.shift_left(&dividend[..size as usize], 16 * size - bits);
        let quotient = self.copies(&aligned);
        let remainder = self.copies(&vec![Word::ZERO; divisor.len()]);

        self.sequencer_constant(Op::SMov, Seq::TEMP, bits as i32);
        let (start, top) = (self.code.lines.len(), self.label());
        self.step_left(Op::Shl, &quotient);
        self.step_left(Op::ShlC, &remainder);
        let less = self.chain([Op::Sub, Op::SubC], &as_words(&remainder), divisor);
        self.only_where(Flag::NoCarry, |writer| {
            writer.assign(&remainder, &less);
            let odd = writer.alu(Op::Or, Word::Reg(quotient[0]), Word::Const(1));
            writer.assign(&quotient[..1], &[odd]);
        });
        self.jump(Branch::Countdown(Seq::TEMP), top);
        self.note_costly(Slow::Division, start, bits);
        (as_words(&quotient), as_words(&remainder))
    }
}

fn largest(number: &Number) -> u64 {
    number.range.min.unsigned_abs().max(number.range.max.unsigned_abs())
}
