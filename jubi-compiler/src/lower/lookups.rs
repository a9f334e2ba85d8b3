//! Loads whose index is not the iteration's own, but which need not be served one by one.

use cranelift_entity::EntityRef;
use jubi_ir::{Compare, Element, Range, Spread};
use ubi_asm::Op;

use super::Lowering;
use super::access::{Spot, indexed};
use crate::code::{Branch, Flag, Inst, Reg, Seq, Word};
use crate::layout::Run;
use crate::survey::Linear;
use crate::words::Number;

impl Lowering<'_> {
    /// Loads a row for each run of iterations, in just those.
    pub(super) fn read_runs(&mut self, element: &Element, runs: &[Run], registers: &[Reg]) {
        let range = Range { min: 0, max: self.layout.envelope.iterations.into() };
        let iteration = Number { words: self.iteration(crate::words::words_for(range)), range };
        let served = self.out.open(None);
        for (position, run) in runs.iter().enumerate() {
            let end = runs.get(position + 1).map(|next| Number::constant(next.start.into()));
            let flag = end.map(|end| self.out.compare(Compare::Lt, &iteration, &end));
            let level = self.out.open(flag);
            let row = Linear { iteration: 1, ..Linear::constant(run.offset) };
            self.reach(element, Some(row), |this, spot| this.read_row(spot, registers));
            self.out.leave(served, None);
            self.out.push(Inst::Close(level));
        }
        self.out.push(Inst::Close(served));
    }

    /// Copies the arrays that the PEs look things up in to their local memories.
    pub(super) fn fill_local_memory(&mut self) {
        for &(buffer, start) in &self.layout.local {
            let (variable, pointer) = (buffer.index(), Some(Seq::POINTER));
            let length = self.shape(variable).extents[0];
            let registers = self.out.registers(self.shape(variable).element.words() as usize);
            self.out.sequencer_constant(Op::SMov, Seq::POINTER, length as i32);
            let top = self.out.label();
            self.read_cell(&Spot { variable, offset: -1, pointer }, &registers);
            for (word, &register) in (0..).zip(&registers) {
                let address = indexed((i64::from(start + word * length) - 1).into(), pointer);
                self.out.push(Inst::StoreLocal { from: Word::Reg(register), address });
            }
            self.out.jump(Branch::Countdown(Seq::POINTER), top);
        }
    }

    /// Reads an array's element from local memory or by a scan. `None` if neither is the way.
    pub(super) fn look_up(&mut self, element: &Element, registers: &[Reg]) -> Option<()> {
        let (variable, &[index]) = (element.buffer.index(), &element.indices[..]) else {
            return None;
        };
        if !self.out.optimising || self.survey.facts.spread(index) == Spread::Uniform {
            return None;
        }
        let (length, key) = (self.shape(variable).extents[0], self.number(index));
        if let Some(&(_, start)) = self.layout.local.iter().find(|local| local.0 == element.buffer)
        {
            for (word, &to) in (0..).zip(registers) {
                let b = Word::Const((start + word * length) as u16);
                self.out.push(Inst::Alu { op: Op::LoadX, to: Some(to), a: key.words[0], b });
            }
            return Some(());
        }
        let range = key.range.intersection(Range { min: 0, max: i64::from(length) - 1 })?;
        // An element of a scan costs a third of one that is served, but repeats save nothing.
        let is_short = range.max - range.min < i64::from(self.layout.envelope.pes) * 3 / 2;
        is_short.then(|| self.scan(variable, range, key.words[0], registers))
    }

    /// Shows the PEs each element from the last down. Each leaves when it has seen its own.
    fn scan(&mut self, variable: usize, range: Range, key: Word, registers: &[Reg]) {
        let offset = range.min as i32 - 1;
        let key = self.out.subtract(&[key], &[Word::Const(offset as u16)]);
        self.out.sequencer_constant(Op::SMov, Seq::POINTER, range.max as i32 - offset);
        let served = self.out.open(None);
        let top = self.out.label();
        self.read_cell(&Spot { variable, offset, pointer: Some(Seq::POINTER) }, registers);
        self.out.compare_words(&key, &[Word::Low(Seq::POINTER)], false);
        self.out.leave(served, Some(Flag::Zero));
        self.out.jump(Branch::Countdown(Seq::POINTER), top);
        self.out.push(Inst::Close(served));
    }
}
