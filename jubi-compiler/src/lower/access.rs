//! Loads and stores, by the ways that [`crate::layout`] lists.

use cranelift_entity::EntityRef;
use jubi_ir::{Element, Operand, Range, Scalar, Spread, Value};
use ubi_asm::{Op, Shape};

use super::Lowering;
use crate::code::{Address, Branch, Flag, Inst, Level, Reg, Seq, Word};
use crate::envelope::{Gather, Route, VariableId};
use crate::survey::Linear;
use crate::warnings::Slow;
use crate::words::{as_words, words_for};

/// Where the lowest word of an element is, or of a row of them.
pub(super) struct Spot {
    pub variable: VariableId,
    pub offset: i32,
    pub pointer: Option<Seq>,
}

/// An index that only the PEs know.
struct Key {
    words: Vec<Word>,
    stride: i32,
    is_uniform: bool,
    /// The most values that it may have among the PEs.
    choices: u32,
}

impl Lowering<'_> {
    pub(super) fn shape(&self, variable: VariableId) -> &Shape {
        &self.layout.variables[variable].shape
    }

    pub(super) fn scalar(&self, variable: VariableId) -> Spot {
        Spot { variable, offset: 0, pointer: None }
    }

    pub(super) fn address(&self, spot: &Spot, word: usize) -> Address {
        let plane = self.shape(spot.variable).plane(0, word as u32) as i32;
        let name = &self.layout.variables[spot.variable].name;
        let offset = spot.offset.wrapping_add(plane);
        indexed(ubi_asm::Value::named(name, offset.into()), spot.pointer)
    }

    pub(super) fn load(&mut self, result: Value, element: &Element) -> Vec<Word> {
        let is_own = element.indices == [self.survey.kernel.iteration.into()];
        if let Some(sent) = self.sent.iter().find(|sent| is_own && sent.buffer == element.buffer) {
            return vec![Word::Reg(sent.flag)];
        }
        let stored = self.shape(element.buffer.index()).element.words() as usize;
        let size = self.size(result).min(stored);
        let registers = self.out.registers(size);
        if let Some(&gather) = self.layout.gathered.get(&result) {
            self.read_gathered(&self.layout.envelope.gathers[gather], &registers);
        } else if let Some(row) = self.layout.own_row(self.survey, element) {
            self.reach(element, Some(row), |this, spot| this.read_row(spot, &registers));
        } else if let Some(runs) = self.layout.runs.get(&result) {
            self.read_runs(element, runs, &registers);
        } else if self.look_up(result, element, &registers).is_none() {
            self.reach(element, None, |this, spot| this.read_cell(spot, &registers));
        }
        as_words(&registers)
    }

    pub(super) fn store(&mut self, element: &Element, value: Operand) {
        let size = self.shape(element.buffer.index()).element.words() as usize;
        let mut words = self.words(value, size);
        // When optimising, a store demands the whole word, which so has its sign already.
        if !self.out.optimising
            && self.survey.kernel.buffers[element.buffer].element == Scalar::Byte
        {
            words[0] = self.out.extend_byte(words[0]);
        }
        match self.layout.own_row(self.survey, element) {
            Some(row) => self.reach(element, Some(row), |this, spot| this.write_row(spot, &words)),
            None => self.reach(element, None, |this, spot| this.write_cell(spot, &words)),
        }
    }

    pub(super) fn read_row(&mut self, spot: &Spot, registers: &[Reg]) {
        for (word, &to) in registers.iter().enumerate() {
            self.out.push(Inst::Load { to, address: self.address(spot, word) });
        }
    }

    fn write_row(&mut self, spot: &Spot, words: &[Word]) {
        for (word, &from) in words.iter().enumerate() {
            // Anything else would pass through the accumulator, where something may live.
            let is_ready = from.reg().is_some() || !self.out.optimising;
            let from = if is_ready { from } else { Word::Reg(self.out.copy(from)) };
            self.out.push(Inst::Store { from, address: self.address(spot, word) });
        }
    }

    /// Gives all the active PEs one element.
    pub(super) fn read_cell(&mut self, spot: &Spot, registers: &[Reg]) {
        for (word, &to) in registers.iter().enumerate() {
            self.out.sequencer(Op::SLoad, Seq::TEMP, self.address(spot, word));
            self.out.push(Inst::Move { to, from: Word::Low(Seq::TEMP) });
        }
    }

    /// Writes the lowest active PE's words to one element.
    fn write_cell(&mut self, spot: &Spot, words: &[Word]) {
        for (word, &from) in words.iter().enumerate() {
            self.out.reduce(Op::RFirst, Seq::TEMP, from);
            self.out.sequencer(Op::SStore, Seq::TEMP, self.address(spot, word));
        }
    }

    pub(super) fn read_gathered(&mut self, gather: &Gather, registers: &[Reg]) {
        let column = gather.slice.axes.iter().fold(Linear::default(), |column, axis| {
            let start = Linear::constant(axis.range.min as i32);
            column
                .times(axis.len() as i32)
                .plus(&Linear::register(axis.register), 1)
                .plus(&start, -1)
        });
        match gather.route {
            Route::Link(variable) => {
                let offset =
                    self.per_pass(Seq::BASE).plus(&column, self.shape(variable).stride() as i32);
                let pointer = self.pointer(&offset.terms);
                self.read_row(&Spot { variable, offset: offset.constant, pointer }, registers);
            }
            Route::Spikes { first_row, .. } => {
                let row = column.plus(&self.per_pass(Seq::PASS), gather.slice.columns() as i32);
                let pointer = self.pointer(&row.terms);
                let first = row.constant.wrapping_add_unsigned(first_row);
                self.out.push(Inst::Mark(indexed(i64::from(first).into(), pointer)));
                self.out.push(Inst::Get { to: registers[0], flag: Flag::Carry });
            }
        }
    }

    /// A register that is zero in the first pass.
    fn per_pass(&self, register: Seq) -> Linear {
        if self.layout.envelope.has_passes() {
            Linear::register(register)
        } else {
            Linear::default()
        }
    }

    /// Runs `access` once for each distinct element that active PEs name, with just those PEs
    /// active; or for each distinct row, if the first index is an own `row`.
    pub(super) fn reach(
        &mut self,
        element: &Element,
        row: Option<Linear>,
        access: impl FnOnce(&mut Self, &Spot),
    ) {
        let is_row = row.is_some();
        let (offset, keys) = self.split_indices(element, row);
        let spot =
            |pointer| Spot { variable: element.buffer.index(), offset: offset.constant, pointer };
        if is_row && keys.is_empty() {
            let pointer = self.pointer(&offset.terms);
            return access(self, &spot(pointer));
        }
        self.unless_idle(|this| {
            if keys.iter().all(|key| key.is_uniform) {
                let pointer = this.point_at_first(&offset, &keys, None);
                return access(this, &spot(pointer));
            }
            let served = this.out.open(None);
            let (start, top) = (this.out.code.lines.len(), this.out.label());
            let waiting = this.out.open(None);
            let pointer = this.point_at_first(&offset, &keys, Some(waiting));
            access(this, &spot(pointer));
            this.out.leave(served, None);
            this.out.push(Inst::Close(waiting));
            this.out.jump(Branch::AnyActive, top);
            let distinct = keys.iter().fold(1, |all, key| key.choices.saturating_mul(all));
            this.out.note_costly(Slow::Access, start, distinct.min(this.layout.envelope.pes));
            this.out.push(Inst::Close(served));
        });
    }

    /// The sequencer goes on when no PE is active, and then its indices and values mean nothing.
    pub(super) fn unless_idle(&mut self, body: impl FnOnce(&mut Self)) {
        let end = self.out.code.target();
        self.out.jump(Branch::NoneActive, end);
        body(self);
        self.out.push(Inst::Label(end));
    }

    /// The part of an element's offset that the sequencer knows, and the indices that it does not.
    fn split_indices(&mut self, element: &Element, row: Option<Linear>) -> (Linear, Vec<Key>) {
        let shape = self.shape(element.buffer.index()).clone();
        let mut offset = Linear::default();
        let mut keys = Vec::new();
        for (position, &index) in element.indices.iter().enumerate() {
            let later = shape.extents[position + 1..].iter();
            let stride = match position {
                0 => 1,
                _ => later.fold(shape.stride() as i32, |stride, &n| stride.wrapping_mul(n as i32)),
            };
            if let Some(row) = row.as_ref().filter(|_| position == 0) {
                offset = self.per_pass(Seq::BASE).plus(row, 1);
            } else if let Some(known) = self.survey.on_sequencer(index) {
                offset = offset.plus(&known, stride);
            } else {
                // The index has been checked, so it has no sign and is below the extent.
                let size = words_for(Range { min: 0, max: shape.extents[position].into() });
                let mut words = self.number(index).words;
                words.truncate(size);
                let is_uniform = self.survey.facts.spread(index) == Spread::Uniform;
                let range = self.survey.facts.range(index);
                let spread = if is_uniform { 0 } else { range.max - range.min };
                let choices = (spread + 1).min(shape.extents[position].into()) as u32;
                keys.push(Key { words, stride, is_uniform, choices });
            }
        }
        (offset, keys)
    }

    /// Points at what the lowest active PE names. PEs that name something else leave `others`.
    fn point_at_first(
        &mut self,
        known: &Linear,
        keys: &[Key],
        others: Option<Level>,
    ) -> Option<Seq> {
        match keys {
            [] => return self.pointer(&known.terms),
            [key] if key.stride == 1 && known.terms.is_empty() => {
                self.fetch_key(Seq::POINTER, key, others)
            }
            _ => {
                self.out.sum_terms(Seq::POINTER, &known.terms, 0);
                for key in keys {
                    self.fetch_key(Seq::TEMP, key, others);
                    self.out.add_term(Seq::POINTER, Seq::TEMP, key.stride);
                }
            }
        }
        Some(Seq::POINTER)
    }

    fn fetch_key(&mut self, to: Seq, key: &Key, others: Option<Level>) {
        let registers = &[to, Seq::SPARE][..key.words.len()];
        for (&register, &word) in registers.iter().zip(&key.words) {
            self.out.reduce(Op::RFirst, register, word);
        }
        if let Some(others) = others.filter(|_| !key.is_uniform) {
            let first: Vec<Word> = registers.iter().copied().map(Word::Low).collect();
            self.out.compare_words(&key.words, &first, false);
            self.out.leave(others, Some(Flag::NonZero));
        }
        if let [_, high] = *registers {
            self.out.sequencer_constant(Op::SShl, high, 16);
            self.out.sequencer_pair(Op::SOr, to, high);
        }
    }
}

pub(super) fn indexed(start: ubi_asm::Value, pointer: Option<Seq>) -> Address {
    match pointer {
        Some(pointer) => Address::Indexed(start, pointer.0),
        None => Address::Value(start),
    }
}
