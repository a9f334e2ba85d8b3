//! Comparisons, and the ways between the flags and booleans.

use jubi_ir::Compare;
use ubi_asm::Op;

use super::{Number, Writer, as_words, words_for};
use crate::code::{Flag, Inst, Word};

impl Writer<'_> {
    /// Sets the carry where `a < b`, and the zero flag where they are equal.
    pub fn compare_words(&mut self, a: &[Word], b: &[Word], signed: bool) {
        for (position, (&a_word, &b_word)) in a.iter().zip(b).enumerate() {
            let op = match (position == 0, signed && position + 1 == a.len()) {
                (true, false) => Op::Cmp,
                (true, true) => Op::CmpS,
                (false, false) => Op::CmpC,
                (false, true) => Op::CmpSC,
            };
            self.push(Inst::Alu { op, to: None, a: a_word, b: b_word });
        }
    }

    pub fn compare(&mut self, op: Compare, a: &Number, b: &Number) -> Flag {
        // A constant goes second, so that the other operand can stay in the accumulator.
        let next = b.range.as_single().and_then(|b| b.checked_add(1)).filter(|_| self.optimising);
        let flag = match op {
            Compare::Gt | Compare::Le if let Some(next) = next => {
                let op = if op == Compare::Gt { Compare::Ge } else { Compare::Lt };
                return self.compare(op, a, &Number::constant(next));
            }
            Compare::Gt | Compare::Le => return self.compare(op.swapped(), b, a),
            Compare::Eq => Flag::Zero,
            Compare::Ne => Flag::NonZero,
            Compare::Lt => Flag::Carry,
            Compare::Ge => Flag::NoCarry,
        };
        let on_equality = matches!(op, Compare::Eq | Compare::Ne);
        if b.range.as_single() == Some(0) && on_equality {
            self.test_zero(&a.words);
        } else if b.range.as_single() == Some(0) && a.is_signed() {
            self.push(Inst::Test(a.top()));
        } else {
            let both = a.range.union(b.range);
            let (a, b) = (self.words(a, words_for(both)), self.words(b, words_for(both)));
            self.compare_words(&a, &b, both.min < 0 && !on_equality);
        }
        flag
    }

    /// Sets the zero flag where all the words are zero.
    pub fn test_zero(&mut self, words: &[Word]) {
        let any = words.iter().copied().reduce(|a, b| self.alu(Op::Or, a, b)).unwrap_or(Word::ZERO);
        let has_set_it = matches!(
            self.code.insts().next_back(),
            Some(&Inst::Alu { op: Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor, to, .. })
                if to.map(Word::Reg) == Some(any)
        );
        if !has_set_it {
            self.push(Inst::Test(any));
        }
    }

    /// A boolean that is true where the condition holds.
    pub fn boolean(&mut self, flag: Flag) -> Word {
        let to = self.code.reg();
        self.push(Inst::Get { to, flag });
        Word::Reg(to)
    }

    /// The condition under which a boolean is true.
    pub fn truth(&mut self, boolean: Word) -> Flag {
        self.lasting_flag(boolean).unwrap_or_else(|| {
            self.test_zero(&[boolean]);
            Flag::NonZero
        })
    }

    /// The condition that a boolean came from, if the flags still say it.
    pub fn lasting_flag(&self, boolean: Word) -> Option<Flag> {
        let recent = self.code.insts().rev().take(16);
        let origin = recent
            .take_while(|inst| matches!(inst, Inst::Move { .. } | Inst::Get { .. }))
            .find(|inst| inst.written().map(Word::Reg) == Some(boolean));
        if let Some(&Inst::Get { flag, .. }) = origin { Some(flag) } else { None }
    }

    /// Gets a word's bit into the carry, if it is the sign or a copy has just shifted it out.
    pub fn bit_in_carry(&mut self, word: Word, bit: u32) -> Option<Flag> {
        let recent = self.code.insts().rev().take(16);
        let mut recent = recent.skip_while(|inst| matches!(inst, Inst::Move { .. }));
        let is_there = recent.next().is_some_and(|last| {
            let &Inst::Shift { op, reg } = last else { return false };
            let leaving = if matches!(op, Op::Shl | Op::ShlC) { 15 } else { 0 };
            let mut run =
                recent.take_while(|it| matches!(it, Inst::Move { .. } | Inst::Shift { .. }));
            let source = run.find(|inst| inst.written() == Some(reg));
            bit == leaving && source == Some(&Inst::Move { to: reg, from: word })
        });
        if !is_there && bit == 15 {
            self.push(Inst::Test(word));
        }
        (is_there || bit == 15).then_some(Flag::Carry)
    }

    /// `a` where a boolean is true and `b` elsewhere, by arithmetic on its 1 or 0.
    pub fn select_constants(&mut self, boolean: Word, a: u16, b: u16) -> Word {
        let gain = a.wrapping_sub(b);
        let (part, base) = if let 1 | 2 | 4 = gain {
            (self.shift_left(&[boolean], gain.ilog2())[0], b)
        } else if a == u16::MAX && b == 0 {
            (self.negate(&[boolean])[0], 0)
        } else {
            let unless = self.alu(Op::Sub, boolean, Word::Const(1));
            (self.logic(Op::And, unless, Word::Const(gain.wrapping_neg())), a)
        };
        self.add(&[part], &[Word::Const(base)])[0]
    }

    /// `a` where the condition holds, and `b` elsewhere.
    pub fn select(&mut self, flag: Flag, a: &[Word], b: &[Word]) -> Vec<Word> {
        let result = self.copies(b);
        self.only_where(flag, |writer| writer.assign(&result, a));
        as_words(&result)
    }
}
