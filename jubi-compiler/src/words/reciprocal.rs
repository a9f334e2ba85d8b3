//! Quotients and remainders of magnitudes by a constant, in whichever way takes the fewest cycles.

use jubi_ir::Range;
use ubi_asm::Op;

use super::divide::Parts;
use super::{Number, Writer, as_words};
use crate::code::{Flag, Word};

/// A dividend without a sign, with the most that it may be, and its divisor.
#[derive(Clone, Copy)]
struct Task<'a> {
    words: &'a [Word],
    most: u64,
    divisor: u64,
}

impl Writer<'_> {
    /// The divisor is no power of two.
    pub(super) fn divide_by_constant(&mut self, words: &[Word], most: u64, divisor: u64) -> Parts {
        let words = &words[..words.len().min(words_in(most.into()))];
        let (task, constant) = (Task { words, most, divisor }, Number::constant(divisor as i64));
        self.cheapest(&[
            &|this| Some(this.divide_by_reciprocal(task)),
            &|this| this.divide_by_subtracting(task),
            &|this| this.divide_by_period(task),
            &|this| this.divide_by_word(words, most, constant.words[0], constant.range),
        ])
    }

    /// Multiplies by the reciprocal, rounded up to as few bits as make every quotient exact.
    fn divide_by_reciprocal(&mut self, task: Task) -> Parts {
        let (divisor, size) = (u128::from(task.divisor), task.words.len());
        let factor_for = |shift: u32| (1u128 << shift).div_ceil(divisor);
        let is_exact = |&shift: &u32| {
            (factor_for(shift) * divisor - (1 << shift)) * u128::from(task.most) < 1 << shift
        };
        let shift = (1..128).find(is_exact).expect("the bits of both together are enough");
        let factor = factor_for(shift);
        let quotient = if self.chip.multiplier {
            let digits = (0..words_in(factor)).map(|at| Word::Const((factor >> (16 * at)) as u16));
            let [a, b] = [task.words.to_vec(), digits.collect()].map(Number::unsigned);
            let product = self.multiply(&a, &b, size + b.words.len());
            self.shift_right(&Number::unsigned(product), shift, size)
        } else {
            self.scale_down(task.words, factor, 0, shift)
        };
        let remainder = self.left_over(task, &quotient, words_in(divisor).min(size));
        (quotient, remainder)
    }

    /// For a quotient of at most three.
    fn divide_by_subtracting(&mut self, task: Task) -> Option<Parts> {
        let times = Some(task.most / task.divisor).filter(|&times| times <= 3)?;
        let (quotient, remainder) = (self.copies(&[Word::ZERO]), self.copies(task.words));
        for time in 0..times {
            let size = words_in((task.most - time * task.divisor).into());
            let divisor = self.words(&Number::constant(task.divisor as i64), size);
            let left = as_words(&remainder[..size]);
            self.compare_words(&left, &divisor, false);
            self.only_where(Flag::NoCarry, |this| {
                let less = this.subtract(&left, &divisor);
                this.assign(&remainder[..size], &less);
                this.assign(&quotient, &[Word::Const(time as u16 + 1)]);
            });
        }
        Some((as_words(&quotient), as_words(&remainder)))
    }

    /// Where the reciprocal's bits soon repeat, each shift and add doubles those that an estimate
    /// has. It falls short by a few units, which a division of one word then finds.
    fn divide_by_period(&mut self, task: Task) -> Option<Parts> {
        let (twos, size) = (task.divisor.trailing_zeros(), task.words.len());
        let odd = task.divisor >> twos;
        let period = (2..=20).find(|period| ((1 << period) - 1) % odd == 0)?;
        let known = std::iter::successors(Some(period), |bits| Some(2 * bits));
        let shifts: Vec<u32> = known.take_while(|&bits| bits <= task.most.max(1).ilog2()).collect();
        // Each rounding loses under one unit, which the later steps less than double.
        let left = task.divisor.checked_mul(2 * shifts.len() as u64 + 5)?;
        if size == 1 || left > u16::MAX.into() {
            return None;
        }
        let mut estimate =
            self.scale_down(task.words, (((1 << period) - 1) / odd).into(), 0, period);
        for bits in shifts {
            let tail = self.shift_right(&Number::unsigned(estimate.clone()), bits, size);
            estimate = self.add(&tail, &estimate);
        }
        let estimate = self.shift_right(&Number::unsigned(estimate), twos, size);
        let rest = self.left_over(task, &estimate, 1);
        let (mut missing, remainder) = self.divide_by_constant(&rest, left, task.divisor);
        missing.resize(size, Word::ZERO);
        Some((self.add(&missing, &estimate), remainder))
    }

    /// The low words of the dividend less the quotient times the divisor.
    fn left_over(&mut self, task: Task, quotient: &[Word], size: usize) -> Vec<Word> {
        let divisor = Number::constant(task.divisor as i64);
        let product = self.multiply(&Number::unsigned(quotient.to_vec()), &divisor, size);
        self.subtract(&task.words[..size], &product)
    }

    /// Long division with the remainder in one word, for any divisors of up to 32768. The carry
    /// that is left by a comparison, or by the subtraction after it, is the quotient's bit inverted.
    pub(super) fn divide_by_word(
        &mut self,
        words: &[Word],
        most: u64,
        divisor: Word,
        divisors: Range,
    ) -> Option<Parts> {
        if divisors.max > 0x8000 || !self.has_where() {
            return None;
        }
        // The top bits are below any divisor, so they start in the remainder.
        let bits = (u64::BITS - most.leading_zeros()).saturating_sub(divisors.min.max(1).ilog2());
        let top = self.shift_right(&Number::unsigned(words.to_vec()), bits, 1);
        let remainder = self.copies(&top);
        let mut quotient = vec![Word::ZERO; bits.div_ceil(16) as usize];
        for (position, digit) in quotient.iter_mut().enumerate().rev() {
            let bits = (bits - 16 * position as u32).min(16);
            let aligned = self.shift_left(&words[position..=position], 16 - bits);
            let shifting = self.copies(&aligned);
            self.step_left(Op::Shl, &shifting);
            for _ in 0..bits {
                self.step_left(Op::ShlC, &remainder);
                self.compare_words(&as_words(&remainder), &[divisor], false);
                self.apply_where(Flag::NoCarry, Op::Sub, remainder[0], divisor);
                self.step_left(Op::ShlC, &shifting);
            }
            *digit = self.alu(Op::Xor, Word::Reg(shifting[0]), Word::Const(!0 >> (16 - bits)));
        }
        Some((quotient, as_words(&remainder)))
    }
}

fn words_in(number: u128) -> usize {
    (u128::BITS - number.leading_zeros()).div_ceil(16).max(1) as usize
}
