//! Picks the word operations for each kind of arithmetic.

use jubi_ir::{Arith, Binary, Compare, Operand, Range, Scalar, Type, Unary, Value};
use ubi_asm::Op;

use super::Lowering;
use crate::code::{Inst, Word};
use crate::words::Number;

impl Lowering<'_> {
    pub(super) fn arith(&mut self, result: Value, arith: Arith) -> Vec<Word> {
        let size = self.size(result);
        if let Some(words) = self.out.optimising.then(|| self.idiom(result)).flatten() {
            return words;
        }
        match arith {
            Arith::Binary(op @ (Binary::Div | Binary::Rem), a, b) => {
                self.divide(result, op, [a, b])
            }
            Arith::Unary(op, a) => self.unary(result, op, a),
            Arith::Binary(op, a, b) => {
                let (a, b) = (self.number_in(result, a), self.number_in(result, b));
                self.binary(op, &a, &b, self.survey.kernel.body.types[result], size)
            }
            Arith::Compare(op, a, b) => {
                let (a, b) = (self.number_in(result, a), self.number_in(result, b));
                let flag = self.out.compare(op, &a, &b);
                vec![self.out.boolean(flag)]
            }
            Arith::Select(..) if let Some(word) = self.between_constants(result) => vec![word],
            Arith::Select(test, a, b) => {
                let (a, b) = (self.words(a, size), self.words(b, size));
                let flag = self.truth(test);
                self.out.select(flag, &a, &b)
            }
            Arith::Fma(..) => unreachable!("floats have been refused"),
        }
    }

    fn unary(&mut self, result: Value, op: Unary, operand: Operand) -> Vec<Word> {
        if self.survey.kernel.body.types[result] == Type::Bool {
            let flag = self.truth(operand);
            return vec![self.out.boolean(!flag)];
        }
        let a = self.number_in(result, operand);
        let words = self.out.words(&a, self.size(result));
        match op {
            Unary::Neg => self.out.negate(&words),
            Unary::Not => words.iter().map(|&a| self.out.logic(Op::Xor, a, Word::ONES)).collect(),
            Unary::Abs => {
                let sign = self.out.sign(&a);
                self.out.negate_where(sign, &words)
            }
            Unary::Convert(to)
                if self.out.optimising
                    && self.survey.facts.range(operand).is_within(Range::of_scalar(to)) =>
            {
                words
            }
            Unary::Convert(Scalar::Byte) if self.survey.facts.demanded(result) > 8 => {
                vec![self.out.extend_byte(words[0])]
            }
            Unary::Convert(_) => words,
            Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Rint => unreachable!("no floats"),
            Unary::ToBits | Unary::FromBits => unreachable!("floats have been refused"),
        }
    }

    fn divide(&mut self, result: Value, op: Binary, operands: [Operand; 2]) -> Vec<Word> {
        let [a, b] = operands.map(|operand| self.number_in(result, operand));
        let (size, optimising) = (self.size(result), self.out.optimising);
        let power = b.range.as_single().filter(|&b| b > 0 && b.count_ones() == 1).map(i64::ilog2);
        if let Some(bit) = power.filter(|&bit| bit < 16 * a.words.len() as u32)
            && (optimising, op, a.is_signed()) == (true, Binary::Div, true)
        {
            return self.out.halve(&a, bit, size);
        }
        let known = self.divisions.iter().rfind(|known| optimising && known.0 == operands);
        let division =
            known.map(|known| known.1.clone()).unwrap_or_else(|| self.out.divide(&a, &b));
        self.divisions.push((operands, division.clone()));
        match op {
            Binary::Div => self.out.quotient(division, size),
            _ => self.out.remainder(division, size),
        }
    }

    /// `size` words of `a op b`, which is of type `ty`.
    pub(super) fn binary(
        &mut self,
        op: Binary,
        a: &Number,
        b: &Number,
        ty: Type,
        size: usize,
    ) -> Vec<Word> {
        match op {
            Binary::Mul => self.out.multiply(a, b, size),
            Binary::Div | Binary::Rem => unreachable!("a division is made from its operands"),
            Binary::Shl | Binary::Shr | Binary::Ushr => self.shift(op, a, b, ty, size),
            Binary::Min | Binary::Max => {
                let (a_words, b_words) = (self.out.words(a, size), self.out.words(b, size));
                let order = if op == Binary::Min { Compare::Ge } else { Compare::Lt };
                let flag = self.out.compare(order, a, b);
                self.out.select(flag, &b_words, &a_words)
            }
            Binary::Add | Binary::Sub if let Some(sum) = self.with_narrow(op, a, b, size) => sum,
            Binary::Sub
                if size == 1
                    && let Some(word) = self.out.subtract_latest(a.words[0], b.words[0]) =>
            {
                vec![word]
            }
            Binary::Add | Binary::Sub => {
                let (a, b) = (self.out.words(a, size), self.out.words(b, size));
                if op == Binary::Add { self.out.add(&a, &b) } else { self.out.subtract(&a, &b) }
            }
            Binary::And => self.logic(Op::And, a, b, size),
            Binary::Or => self.logic(Op::Or, a, b, size),
            Binary::Xor => self.logic(Op::Xor, a, b, size),
        }
    }

    /// Two words plus or minus one with a sign. The sign goes from the carry into the high word,
    /// and so needs no word of its own.
    fn with_narrow(
        &mut self,
        op: Binary,
        a: &Number,
        b: &Number,
        size: usize,
    ) -> Option<Vec<Word>> {
        let is_narrow = |it: &Number| it.words.len() == 1 && it.is_signed() && it.range.max >= 0;
        let (a, b) = if op == Binary::Add && !is_narrow(b) { (b, a) } else { (a, b) };
        if !self.out.optimising || size != 2 || !is_narrow(b) {
            return None;
        }
        let [first, carry, sign] = if op == Binary::Add {
            [Op::Add, Op::AddC, Op::SubC]
        } else {
            [Op::Sub, Op::SubC, Op::AddC]
        };
        let a = self.out.words(a, 2);
        let low = self.out.alu(first, a[0], b.words[0]);
        let high = self.out.alu(carry, a[1], Word::ZERO);
        self.out.push(Inst::Test(b.words[0]));
        Some(vec![low, self.out.alu(sign, high, Word::ZERO)])
    }

    fn logic(&mut self, op: Op, a: &Number, b: &Number, size: usize) -> Vec<Word> {
        let (a, b) = (self.out.words(a, size), self.out.words(b, size));
        a.into_iter().zip(b).map(|(a, b)| self.out.logic(op, a, b)).collect()
    }

    fn shift(
        &mut self,
        op: Binary,
        a: &Number,
        count: &Number,
        ty: Type,
        size: usize,
    ) -> Vec<Word> {
        let whole = if ty == Type::I64 { 4 } else { 2 };
        let counts = count.range.as_shift_count(16 * whole as u32);
        let fixed = counts.as_single().map(|count| count as u32);
        if op == Binary::Shl {
            let a = self.out.words(a, size);
            return match fixed {
                Some(count) => self.out.shift_left(&a, count),
                None => self.out.shift_left_by(&a, count.words[0], counts),
            };
        }
        let unsigned = op == Binary::Ushr && a.is_signed();
        let a = if unsigned { &Number::unsigned(self.out.words(a, whole)) } else { a };
        match fixed {
            Some(count) => self.out.shift_right(a, count, size),
            None => self.out.shift_right_by(a, count.words[0], counts, size),
        }
    }
}
