//! Shifts. Whole words move for nothing; the bits that are left move one at a time, in whichever
//! direction is shorter, or through the barrel shifter.

use jubi_ir::Range;
use ubi_asm::Op;

use super::{Number, Writer, as_words};
use crate::code::{Flag, Inst, Reg, Word};

/// What the barrel shifter takes to make one word out of parts of two.
const FUNNEL_CYCLES: usize = 7;

impl Writer<'_> {
    /// Shifts registers left by one bit as a whole. `first` is `Shl`, or `ShlC` to take the carry.
    pub(super) fn step_left(&mut self, first: Op, registers: &[Reg]) {
        self.step([first, Op::ShlC], registers.iter());
    }

    /// Shifts registers right by one bit as a whole. `first` is `Shr` or `Sar`.
    pub(super) fn step_right(&mut self, first: Op, registers: &[Reg]) {
        self.step([first, Op::ShrC], registers.iter().rev());
    }

    fn step<'r>(&mut self, [first, rest]: [Op; 2], registers: impl Iterator<Item = &'r Reg>) {
        for (position, &reg) in registers.enumerate() {
            self.push(Inst::Shift { op: if position == 0 { first } else { rest }, reg });
        }
    }

    /// As many words of `a << count` as `a` has.
    pub fn shift_left(&mut self, a: &[Word], count: u32) -> Vec<Word> {
        let (moved, bits) = ((count as usize / 16).min(a.len()), count as usize % 16);
        let kept = &a[..a.len() - moved];
        let zeros = kept.iter().take_while(|&&word| word == Word::ZERO).count();
        let live = &kept[zeros..];
        let (forward, backward) = (live.len() * bits, (live.len() + 1) * (16 - bits));
        let shifted = if forward == 0 {
            live.to_vec()
        } else if self.barrel_beats(forward.min(backward), live.len()) {
            self.barrel_left(live, Word::Const(bits as u16))
        } else if forward <= backward {
            let registers = self.copies(live);
            (0..bits).for_each(|_| self.step_left(Op::Shl, &registers));
            as_words(&registers)
        } else {
            let registers = self.copies(&[&[Word::ZERO], live].concat());
            (bits..16).for_each(|_| self.step_right(Op::Shr, &registers));
            as_words(&registers[..live.len()])
        };
        [vec![Word::ZERO; moved + zeros], shifted].concat()
    }

    /// `size` words of `a >> count`.
    pub fn shift_right(&mut self, a: &Number, count: u32, size: usize) -> Vec<Word> {
        let (moved, bits) = (count as usize / 16, count as usize % 16);
        if moved >= a.words.len() {
            return vec![self.sign(a); size];
        }
        let live = &a.words[moved..a.words.len().min(moved + size + 1)];
        let mut shifted = Number { words: live.to_vec(), range: a.range };
        let (forward, backward) = (live.len() * bits, (size + 1) * (16 - bits));
        if self.barrel_beats(forward.min(backward), live.len()) {
            shifted.words = self.barrel_right(&shifted, Word::Const(bits as u16));
        } else if forward > backward {
            let words = self.words(&shifted, size + 1);
            let registers = self.copies(&words);
            (bits..16).for_each(|_| self.step_left(Op::Shl, &registers));
            return as_words(&registers[1..]);
        } else if bits > 0 {
            let registers = self.copies(live);
            let first = if a.is_signed() { Op::Sar } else { Op::Shr };
            (0..bits).for_each(|_| self.step_right(first, &registers));
            shifted.words = as_words(&registers);
        }
        self.words(&shifted, size)
    }

    /// `a << count`, where the bits of `count` that matter give a member of `counts`.
    pub fn shift_left_by(&mut self, a: &[Word], count: Word, counts: Range) -> Vec<Word> {
        let words = self.shift_in_stages(a, count, counts, Self::shift_left);
        if self.chip.barrel_shifter { self.barrel_left(&words, count) } else { words }
    }

    /// `size` words of `a >> count`, with `count` as in [`Writer::shift_left_by`].
    pub fn shift_right_by(
        &mut self,
        a: &Number,
        count: Word,
        counts: Range,
        size: usize,
    ) -> Vec<Word> {
        let like_a = |words: Vec<Word>| Number { words, range: a.range };
        let mut shifted =
            like_a(self.shift_in_stages(&a.words, count, counts, |writer, a, bits| {
                writer.shift_right(&like_a(a.to_vec()), bits, a.len())
            }));
        if self.chip.barrel_shifter {
            shifted.words = self.barrel_right(&shifted, count);
        }
        self.words(&shifted, size)
    }

    /// Shifts by each power of two in `count`, apart from those that a barrel shifter can take.
    fn shift_in_stages(
        &mut self,
        a: &[Word],
        count: Word,
        counts: Range,
        shift: impl Fn(&mut Self, &[Word], u32) -> Vec<Word>,
    ) -> Vec<Word> {
        let registers = self.copies(a);
        let first = if self.chip.barrel_shifter { 4 } else { 0 };
        for bits in (first..6).map(|power| 1 << power).filter(|&bits| bits <= counts.max) {
            self.alu(Op::And, count, Word::Const(bits as u16));
            self.only_where(Flag::NonZero, |writer| {
                let shifted = shift(writer, &as_words(&registers), bits as u32);
                writer.assign(&registers, &shifted);
            });
        }
        as_words(&registers)
    }

    fn barrel_beats(&self, cycles: usize, words: usize) -> bool {
        self.chip.barrel_shifter && cycles > (words - 1) * FUNNEL_CYCLES + 1
    }

    fn barrel_left(&mut self, a: &[Word], count: Word) -> Vec<Word> {
        let mut shifted = vec![self.alu(Op::ShlN, a[0], count)];
        for pair in a.windows(2) {
            shifted.push(self.funnel((Op::ShlN, pair[1]), (Op::ShrN, pair[0]), count));
        }
        shifted
    }

    fn barrel_right(&mut self, a: &Number, count: Word) -> Vec<Word> {
        let funnel = |pair: &[Word]| self.funnel((Op::ShrN, pair[0]), (Op::ShlN, pair[1]), count);
        let mut shifted: Vec<Word> = a.words.windows(2).map(funnel).collect();
        shifted.push(self.alu(if a.is_signed() { Op::SarN } else { Op::ShrN }, a.top(), count));
        shifted
    }

    /// One word shifted by `count`, filled from its neighbour shifted back by `16 - count`.
    fn funnel(&mut self, (op, word): (Op, Word), (back, next): (Op, Word), count: Word) -> Word {
        let fill = if let Word::Const(bits @ 1..16) = count {
            self.alu(back, next, Word::Const(16 - bits))
        } else {
            // The shifter cannot go by 16, which a count of zero needs, so it goes twice.
            let rest = self.alu(Op::Xor, count, Word::Const(15));
            let once = self.alu(back, next, Word::Const(1));
            self.alu(back, once, rest)
        };
        let shifted = self.alu(op, word, count);
        self.alu(Op::Or, shifted, fill)
    }
}
