//! Arithmetic on the sequencer's 32-bit registers.

use ubi_asm::{Cost, Instruction, Op, Operand, Value};

use super::{Writer, signed_digits};
use crate::code::{Inst, Seq, Word};

impl Writer<'_> {
    pub fn plain(&mut self, op: Op, operands: impl Into<Vec<Operand<Value>>>) {
        self.push(Inst::Plain(Instruction::new(op, operands)));
    }

    pub fn sequencer(&mut self, op: Op, register: Seq, operand: Operand<Value>) {
        self.plain(op, [Operand::Seq(register.0), operand]);
    }

    pub fn sequencer_constant(&mut self, op: Op, register: Seq, constant: i32) {
        self.sequencer(op, register, Operand::Value(i64::from(constant).into()));
    }

    pub fn sequencer_pair(&mut self, op: Op, register: Seq, other: Seq) {
        self.sequencer(op, register, Operand::Seq(other.0));
    }

    pub fn reduce(&mut self, op: Op, to: Seq, from: Word) {
        self.push(Inst::Reduce { op, to, from });
    }

    /// Sets `sum`, which is none of the terms, to their sum. This uses [`Seq::SPARE`].
    pub fn sum_terms(&mut self, sum: Seq, terms: &[(Seq, i32)], constant: i32) {
        let Some((&(first, factor), rest)) = terms.split_first() else {
            return self.sequencer_constant(Op::SMov, sum, constant);
        };
        self.scale(sum, first, factor);
        rest.iter().for_each(|&(register, factor)| self.add_term(sum, register, factor));
        if constant != 0 {
            self.sequencer_constant(Op::SAdd, sum, constant);
        }
    }

    /// `sum += register * factor`. This uses [`Seq::SPARE`].
    pub fn add_term(&mut self, sum: Seq, register: Seq, factor: i32) {
        match factor {
            1 => self.sequencer_pair(Op::SAdd, sum, register),
            -1 => self.sequencer_pair(Op::SSub, sum, register),
            _ => {
                self.scale(Seq::SPARE, register, factor);
                self.sequencer_pair(Op::SAdd, sum, Seq::SPARE);
            }
        }
    }

    /// `product = register * factor`, by shifts and additions where they are quicker.
    fn scale(&mut self, product: Seq, register: Seq, factor: i32) {
        self.sequencer_pair(Op::SMov, product, register);
        let mut digits = signed_digits(factor.into(), 32);
        let slow = Cost::cycles(Op::SMul.info().cost, self.chip, 0) as usize;
        let Some((mut weight, false)) = digits.pop().filter(|_| 2 * digits.len() < slow) else {
            return self.sequencer_constant(Op::SMul, product, factor);
        };
        for (position, subtracted) in digits.into_iter().rev() {
            self.sequencer_constant(Op::SShl, product, (weight - position) as i32);
            self.sequencer_pair(if subtracted { Op::SSub } else { Op::SAdd }, product, register);
            weight = position;
        }
        if weight > 0 {
            self.sequencer_constant(Op::SShl, product, weight as i32);
        }
    }
}
