//! Java's integer arithmetic as operations on 16-bit words. Lists of words start with the lowest.

mod divide;
mod flags;
mod multiply;
mod number;
mod reciprocal;
mod scale;
mod sequencer;
mod shift;

use jubi_ir::{Span, signed_digits};
use ubi_asm::{Chip, Op};

use crate::code::{Branch, Code, Flag, Inst, Level, Line, Reg, Target, Word};
use crate::warnings::{Costly, Slow};
pub use divide::Division;
pub use number::{Number, words_for};

/// Appends instructions to the code.
pub struct Writer<'c> {
    pub chip: &'c Chip,
    pub code: Code,
    /// Given to each instruction that is added.
    pub span: Span,
    /// Whether to look for the quickest code, rather than follow the paper's scheme.
    pub optimising: bool,
    pub costly: Vec<Costly>,
}

/// One way to write some code, which may turn out not to apply.
type Way<'a, 'c, T> = &'a dyn Fn(&mut Writer<'c>) -> Option<T>;

impl<'c> Writer<'c> {
    pub fn push(&mut self, inst: Inst) {
        self.code.lines.push(Line { inst, span: self.span });
    }

    pub fn jump(&mut self, when: Branch, to: Target) {
        self.push(Inst::Jump { when, to });
    }

    /// A label here, for a jump back.
    pub fn label(&mut self) -> Target {
        let target = self.code.target();
        self.push(Inst::Label(target));
        target
    }

    pub fn open(&mut self, keep: Option<Flag>) -> Level {
        let level = self.code.level();
        self.push(Inst::Open { level, keep });
        level
    }

    pub fn leave(&mut self, level: Level, when: Option<Flag>) {
        self.push(Inst::Leave { level, when });
    }

    /// Runs `body` in the PEs for which the condition holds.
    pub fn only_where(&mut self, flag: Flag, body: impl FnOnce(&mut Self)) {
        let level = self.open(Some(flag));
        body(self);
        self.push(Inst::Close(level));
    }

    /// Whether [`Inst::Where`] and [`Inst::Order`] may be used. They keep a level of the stack.
    pub fn has_where(&self) -> bool {
        self.optimising && self.chip.freeze_depth > 1
    }

    fn apply_where(&mut self, flag: Flag, op: Op, reg: Reg, b: Word) {
        self.push(Inst::Where { flag, op, reg, b });
    }

    /// Tries each way, none of which has a loop, and keeps the quickest. One must apply.
    fn cheapest<T>(&mut self, ways: &[Way<'_, 'c, T>]) -> T {
        let start = self.code.lines.len();
        let tried = ways.iter().filter_map(|way| {
            let (outcome, cycles) = (way(self), self.cycles_since(start));
            let lines = self.code.lines.split_off(start);
            Some((cycles, outcome?, lines))
        });
        let (_, outcome, lines) = tried.min_by_key(|tried| tried.0).expect("a way applies");
        self.code.lines.extend(lines);
        outcome
    }

    /// Moves are left out, since most vanish.
    fn cycles_since(&self, start: usize) -> u32 {
        let insts = self.code.lines[start..].iter().map(|line| &line.inst);
        let lasting = insts.filter(|inst| !matches!(inst, Inst::Move { .. }));
        lasting.map(|inst| inst.cycles(self.chip, self.chip.pes)).sum()
    }

    /// Notes that the lines from `start` on run up to `rounds` times.
    pub fn note_costly(&mut self, slow: Slow, start: usize, rounds: u32) {
        let cycles =
            self.code.lines[start..].iter().map(|line| line.inst.cycles(self.chip, self.chip.pes));
        self.costly.push(Costly { slow, span: self.span, cycles: cycles.sum(), rounds });
    }

    pub fn registers(&mut self, count: usize) -> Vec<Reg> {
        (0..count).map(|_| self.code.reg()).collect()
    }

    /// Moves all the words at once, so a register may be both read and assigned.
    pub fn assign(&mut self, registers: &[Reg], words: &[Word]) {
        let mut words = words.to_vec();
        for (position, word) in words.iter_mut().enumerate() {
            if word.reg().is_some_and(|reg| registers[..position].contains(&reg)) {
                *word = Word::Reg(self.copy(*word));
            }
        }
        for (&to, from) in registers.iter().zip(words) {
            if from != Word::Reg(to) {
                self.push(Inst::Move { to, from });
            }
        }
    }

    pub fn copy(&mut self, from: Word) -> Reg {
        let to = self.code.reg();
        self.push(Inst::Move { to, from });
        to
    }

    /// Registers that start as the words and may be changed.
    pub fn copies(&mut self, words: &[Word]) -> Vec<Reg> {
        words.iter().map(|&word| self.copy(word)).collect()
    }

    pub fn alu(&mut self, op: Op, a: Word, b: Word) -> Word {
        let to = self.code.reg();
        self.push(Inst::Alu { op, to: Some(to), a, b });
        Word::Reg(to)
    }

    /// `And`, `Or` or `Xor`. The flags are left undefined.
    pub fn logic(&mut self, op: Op, a: Word, b: Word) -> Word {
        let (neutral, absorbing) = match op {
            Op::And => (Word::ONES, Some(Word::ZERO)),
            Op::Or => (Word::ZERO, Some(Word::ONES)),
            _ => (Word::ZERO, None),
        };
        match (a, b) {
            (a, b) | (b, a) if b == neutral => a,
            (_, b) | (b, _) if Some(b) == absorbing => b,
            _ => self.alu(op, a, b),
        }
    }

    pub fn add(&mut self, a: &[Word], b: &[Word]) -> Vec<Word> {
        let free = a.iter().zip(b).take_while(|&(&a, &b)| a == Word::ZERO || b == Word::ZERO);
        let mut sum: Vec<Word> = free.map(|(&a, &b)| if a == Word::ZERO { b } else { a }).collect();
        sum.extend(self.chain([Op::Add, Op::AddC], &a[sum.len()..], &b[sum.len()..]));
        sum
    }

    pub fn subtract(&mut self, a: &[Word], b: &[Word]) -> Vec<Word> {
        let free = b.iter().take_while(|&&word| word == Word::ZERO).count();
        [a[..free].to_vec(), self.chain([Op::Sub, Op::SubC], &a[free..], &b[free..])].concat()
    }

    /// `a - b`, if `b` has just come from a sum, by shifts or with a constant added. As
    /// `~b + a + 1`, it can stay in the accumulator, and that constant joins the 1.
    pub fn subtract_latest(&mut self, a: Word, b: Word) -> Option<Word> {
        let last = self.code.insts().next_back()?;
        let (sum, added) = match *last {
            Inst::Alu { op: Op::Add, a: sum, b: Word::Const(added), .. } => (sum, added),
            Inst::Shift { .. } if self.is_shifted_sum(b) => (b, 0),
            _ => return None,
        };
        (self.optimising && last.written().map(Word::Reg) == Some(b)).then(|| {
            let inverted = self.alu(Op::Xor, sum, Word::ONES);
            let difference = self.alu(Op::Add, inverted, a);
            self.alu(Op::Add, difference, Word::Const(1u16.wrapping_sub(added)))
        })
    }

    /// Whether the last instructions make a sum, and then only move and shift it into `word`.
    fn is_shifted_sum(&self, mut word: Word) -> bool {
        for inst in self.code.insts().rev() {
            match *inst {
                Inst::Shift { reg, .. } if word == Word::Reg(reg) => {}
                Inst::Move { to, from } if word == Word::Reg(to) => word = from,
                Inst::Alu { op: Op::Add, to, .. } => return to.map(Word::Reg) == Some(word),
                _ => break,
            }
        }
        false
    }

    pub fn negate(&mut self, a: &[Word]) -> Vec<Word> {
        self.subtract(&vec![Word::ZERO; a.len()], a)
    }

    /// Negates the words where `mask` is all ones, and keeps them where it is zero.
    pub fn negate_where(&mut self, mask: Word, a: &[Word]) -> Vec<Word> {
        let flipped: Vec<Word> = a.iter().map(|&word| self.logic(Op::Xor, word, mask)).collect();
        self.subtract(&flipped, &vec![mask; a.len()])
    }

    /// An operation whose carry runs from each word to the next.
    fn chain(&mut self, [first, rest]: [Op; 2], a: &[Word], b: &[Word]) -> Vec<Word> {
        let ops = std::iter::once(first).chain(std::iter::repeat(rest));
        ops.zip(a.iter().zip(b)).map(|(op, (&a, &b))| self.alu(op, a, b)).collect()
    }

    /// A word with the low byte's sign in its high byte.
    pub fn extend_byte(&mut self, word: Word) -> Word {
        if let Word::Const(bits) = word {
            return Word::Const(bits as i8 as u16);
        }
        let byte = self.alu(Op::And, word, Word::Const(0xff));
        let biased = self.alu(Op::Xor, byte, Word::Const(0x80));
        self.alu(Op::Sub, biased, Word::Const(0x80))
    }
}

pub fn as_words(registers: &[Reg]) -> Vec<Word> {
    registers.iter().copied().map(Word::Reg).collect()
}
