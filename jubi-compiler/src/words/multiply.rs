//! The low words of a product: by the multiplier if there is one, else by shifts and additions.

use jubi_ir::{Range, Scalar};
use ubi_asm::Op;

use super::{Number, Writer, as_words, signed_digits, words_for};
use crate::code::{Branch, Flag, Inst, Word};
use crate::warnings::Slow;

impl Writer<'_> {
    pub fn multiply(&mut self, a: &Number, b: &Number, size: usize) -> Vec<Word> {
        let bits = |number: &Number| {
            number.range.as_single().map_or(number.range.signed_bits(), |_constant| 0)
        };
        let (long, short) = if bits(a) < bits(b) { (b, a) } else { (a, b) };
        match short.range.as_single() {
            Some(factor) if !self.chip.multiplier || factor.count_ones() <= 1 => {
                self.multiply_by_constant(long, factor, size)
            }
            _ if self.chip.multiplier => self.multiply_in_hardware(long, short, size),
            _ if self.has_where() && size == 1 => vec![self.multiply_low(long, short)],
            _ if self.has_where() && words_for(long.range).max(words_for(short.range)) == 1 => {
                self.multiply_words(long, short, size)
            }
            _ => self.multiply_bit_by_bit(long, short, size),
        }
    }

    /// Horner's rule over the factor's signed digits.
    fn multiply_by_constant(&mut self, a: &Number, factor: i64, size: usize) -> Vec<Word> {
        let a = self.words(a, size);
        let mut product = vec![Word::ZERO; size];
        let mut weight = 16 * size as u32;
        for (position, subtracted) in signed_digits(factor, weight).into_iter().rev() {
            // What will be shifted out of the top later need not be computed.
            let kept = size - position as usize / 16;
            product = self.shift_left(&product[..kept], weight - position);
            let a = &a[..kept];
            product = if subtracted { self.subtract(&product, a) } else { self.add(&product, a) };
            product.resize(size, Word::ZERO);
            weight = position;
        }
        self.shift_left(&product, weight)
    }

    fn multiply_in_hardware(&mut self, a: &Number, b: &Number, size: usize) -> Vec<Word> {
        let range = a.range.union(b.range);
        if range.is_within(Range::of_scalar(Scalar::Short)) {
            let words = [Op::Mul, Op::MulHS].map(|op| self.alu(op, a.words[0], b.words[0]));
            let signed = Range { min: range.min.min(0), max: i64::MAX };
            return self.words(&Number { words: words.to_vec(), range: signed }, size);
        }
        let (a, b) = (self.words(a, size), self.words(b, size));
        let mut product = vec![Word::ZERO; size];
        for (position, &digit) in b.iter().enumerate().filter(|&(_, &word)| word != Word::ZERO) {
            for (op, start) in [(Op::Mul, position), (Op::MulH, position + 1)] {
                let mut partial = vec![Word::ZERO; size];
                for (slot, &word) in partial[start..].iter_mut().zip(&a) {
                    *slot = if word == Word::ZERO { word } else { self.alu(op, word, digit) };
                }
                product = self.add(&product, &partial);
            }
        }
        product
    }

    /// The product's low word, in a step for each bit that `b` may have.
    fn multiply_low(&mut self, a: &Number, b: &Number) -> Word {
        let [product, addend, bits] = [Word::ZERO, a.words[0], b.words[0]].map(|it| self.copy(it));
        for op in steps(b) {
            self.step_right(Op::Shr, &[bits]);
            self.apply_where(Flag::Carry, op, product, Word::Reg(addend));
            self.step_left(Op::Shl, &[addend]);
        }
        Word::Reg(product)
    }

    /// The whole product of two single words. Its low bits take the place of `b`'s as those leave.
    fn multiply_words(&mut self, a: &Number, b: &Number, size: usize) -> Vec<Word> {
        let product = self.copies(&[b.words[0], Word::ZERO]);
        self.step_right(Op::Shr, &product[..1]);
        for op in steps(b) {
            self.apply_where(Flag::Carry, op, product[1], a.words[0]);
            self.step_right(Op::ShrC, &product);
        }
        let range = |signed: bool| Range { min: -i64::from(signed), max: i64::MAX };
        let high = Number { words: as_words(&product), range: range(b.is_signed()) };
        let mut words = self.shift_right(&high, 16 - steps(b).count() as u32, 2);
        // So far a negative `a` has counted as 65536 more.
        if a.is_signed() {
            let top = self.copy(words[1]);
            self.push(Inst::Test(a.words[0]));
            self.apply_where(Flag::Carry, Op::Sub, top, b.words[0]);
            words[1] = Word::Reg(top);
        }
        self.words(&Number { words, range: range(a.is_signed() || b.is_signed()) }, size)
    }

    /// Goes on while any PE's multiplier has bits left, so both operands take that one's sign.
    fn multiply_bit_by_bit(&mut self, a: &Number, b: &Number, size: usize) -> Vec<Word> {
        let bits = b.range.signed_bits().min(16 * size as u32);
        let (a, sign) = (self.words(a, size), self.sign(b));
        let a = self.negate_where(sign, &a);
        let addend = self.copies(&a);
        let b = self.negate_where(sign, &b.words[..size.min(b.words.len())]);
        let multiplier = self.copies(&b);
        let product = self.copies(&vec![Word::ZERO; size]);

        let done = self.open(None);
        let (start, top) = (self.code.lines.len(), self.label());
        self.step_right(Op::Shr, &multiplier);
        self.only_where(Flag::Carry, |writer| {
            let sum = writer.add(&as_words(&product), &as_words(&addend));
            writer.assign(&product, &sum);
        });
        self.step_left(Op::Shl, &addend);
        self.test_zero(&as_words(&multiplier));
        self.leave(done, Some(Flag::Zero));
        self.jump(Branch::AnyActive, top);
        self.note_costly(Slow::Product, start, bits);
        self.push(Inst::Close(done));
        as_words(&product)
    }
}

/// What each bit of a multiplier's low word does with the other operand. A sign bit subtracts it.
fn steps(b: &Number) -> impl Iterator<Item = Op> + use<> {
    let bits = b.range.bits().min(16);
    let sign = b.is_signed().then_some(bits);
    (1..=bits).map(move |bit| if Some(bit) == sign { Op::Sub } else { Op::Add })
}
