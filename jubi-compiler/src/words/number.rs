//! An integer or a boolean, held in as few words as it needs.

use jubi_ir::Range;
use ubi_asm::Op;

use super::Writer;
use crate::code::{Inst, Word};

/// The words that hold every member, with a sign only if one of them is negative.
pub fn words_for(range: Range) -> usize {
    range.bits().div_ceil(16).max(1) as usize
}

/// The low words of a value. Higher ones are copies of its sign, or else nothing demands them.
/// Bits that nothing demands may be wrong.
#[derive(Clone, Debug)]
pub struct Number {
    pub words: Vec<Word>,
    pub range: Range,
}

impl Number {
    pub fn constant(value: i64) -> Number {
        let range = Range::exactly(value);
        let words = (0..words_for(range)).map(|word| Word::Const((value >> (16 * word)) as u16));
        Number { words: words.collect(), range }
    }

    pub fn unsigned(words: Vec<Word>) -> Number {
        Number { words, range: Range { min: 0, max: i64::MAX } }
    }

    pub fn is_signed(&self) -> bool {
        self.range.min < 0
    }

    pub fn top(&self) -> Word {
        self.words[self.words.len() - 1]
    }
}

impl Writer<'_> {
    /// Exactly `count` words of a number. This may change the flags.
    pub fn words(&mut self, number: &Number, count: usize) -> Vec<Word> {
        let mut words = number.words.clone();
        let fill = if count > words.len() { self.sign(number) } else { Word::ZERO };
        words.resize(count, fill);
        words
    }

    /// All ones where the number is negative, and zero elsewhere.
    pub fn sign(&mut self, number: &Number) -> Word {
        if !number.is_signed() {
            return Word::ZERO;
        }
        if number.range.max < 0 {
            return Word::ONES;
        }
        self.push(Inst::Test(number.top()));
        self.alu(Op::SubC, Word::ZERO, Word::ZERO)
    }
}
