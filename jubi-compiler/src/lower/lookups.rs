//! Loads whose index is not the iteration's own, but which need not be served one by one.

use cranelift_entity::EntityRef;
use jubi_ir::{BufferId, Compare, Element, Range, Spread, Value};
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
    pub(super) fn look_up(&mut self, result: Value, element: &Element, to: &[Reg]) -> Option<()> {
        let index = element.indices[0];
        if let Some(&(buffer, range)) = self.layout.scanned.get(&result) {
            let key = self.number(index).words[0];
            self.scan(buffer, range, key, to);
            return Some(());
        }
        let &(_, start) = self.layout.local.iter().find(|local| local.0 == element.buffer)?;
        if self.survey.facts.spread(index) == Spread::Uniform {
            return None;
        }
        let (length, key) = (self.shape(element.buffer.index()).extents[0], self.number(index));
        for (word, &to) in (0..).zip(to) {
            let b = Word::Const((start + word * length) as u16);
            self.out.push(Inst::Alu { op: Op::LoadX, to: Some(to), a: key.words[0], b });
        }
        Some(())
    }

    /// Shows the PEs each element in turn. Each leaves when it has seen its own, and one comparison
    /// tells that for two elements.
    fn scan(&mut self, buffer: BufferId, range: Range, key: Word, registers: &[Reg]) {
        let key = self.out.subtract(&[key], &[Word::Const(range.min as u16)]);
        let served = self.out.open(None);
        for (passed, index) in (0..).zip(range.min..=range.max) {
            match self.layout.elements(buffer).and_then(|elements| elements.get(index as usize)) {
                Some(&bits) => {
                    let words = self.out.words(&Number::constant(bits), registers.len());
                    self.out.assign(registers, &words);
                }
                None => {
                    let spot =
                        Spot { variable: buffer.index(), offset: index as i32, pointer: None };
                    self.read_cell(&spot, registers);
                }
            }
            if index < range.max {
                self.out.compare_words(&key, &[Word::Const(passed | 1)], false);
                self.out
                    .leave(served, Some(if passed % 2 == 0 { Flag::Carry } else { Flag::Zero }));
            }
        }
        self.out.push(Inst::Close(served));
    }
}
