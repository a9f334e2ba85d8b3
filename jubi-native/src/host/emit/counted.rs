//! The rounds of a [counted loop](crate::host::loops) that need no checks.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, BlockArg, InstBuilder};
use jubi_ir::host::Place;
use jubi_ir::{Operand, Value};

use super::Emitter;
use super::memory::{Address, Region};
use crate::host::loops::{Counted, Cursor, Linear, Wide};
use crate::host::{object, storage_bytes};
use crate::scalar;

/// Fewer rounds are left to the checked loop.
const LEAST_ROUNDS: usize = 3;
/// Bounds what copies add to the time that a huge function takes to compile.
pub(super) const MAX_COPIES: usize = 64;

/// The unchecked copy of a loop, while it is emitted.
pub(super) struct Unchecked<'a> {
    pub counted: Counted<'a>,
    /// The checked loop, and the arguments that make it start from the beginning.
    checked: ir::Block,
    pub initial: Vec<ir::Value>,
    /// For each stream, the address of its first element less the size of an array's header.
    starts: Vec<ir::Value>,
    /// The number of the current round, as a `long`.
    pub round: ir::Value,
}

impl<'a> Emitter<'a, '_> {
    /// Runs as many rounds as are safe, and goes on to the checked loop at `checked`.
    pub(super) fn unchecked_rounds(
        &mut self,
        counted: Counted<'a>,
        initial: &[Operand],
        checked: ir::Block,
    ) {
        self.copies_left -= 1;
        let (mark, first_statement) = (self.facts.mark(), self.next_statement);
        let (body, initial) = (counted.body, self.operands(initial));
        for (&param, &value) in counted.params.iter().zip(&initial) {
            self.values[param] = Some(value);
        }
        let round = self.code.ins().iconst(I64, 0);
        let mut copy = Unchecked { counted, checked, initial, starts: Vec::new(), round };
        let wide = Wide::of(&self.function.body, &copy.counted);
        let least = wide.as_ref().map_or(LEAST_ROUNDS, |wide| wide.rounds_at_once);
        let rounds = self.safe_rounds(&mut copy, least);
        // Cranelift computes a value where it is first used, which would be in every round.
        self.or_checked(&copy, rounds);
        match wide {
            Some(wide) => self.wide_rounds(copy, &wide, rounds),
            None => self.single_rounds(copy, rounds),
        }
        self.facts.forget_since(mark);
        self.next_statement = first_statement;
        body.walk(&mut |stmt| stmt.results().iter().for_each(|&value| self.values[value] = None));
    }

    /// How many rounds pass every check. With fewer than `least` it goes to the checked loop.
    fn safe_rounds(&mut self, copy: &mut Unchecked, least: usize) -> ir::Value {
        let mut rounds = Vec::new();
        for bound in &copy.counted.bounds {
            let [low, high] = [&bound.low, &bound.high].map(|side| self.evaluate(side));
            let [rise, fall] = [&bound.low, &bound.high].map(|side| copy.counted.step(side));
            let margin = self.margin(low, bound.gap, high);
            rounds.extend(self.lasts(copy, margin, i64::from(rise) - i64::from(fall), least));
        }
        for &reference in &copy.counted.references {
            if !self.facts.is_not_null(reference) {
                let object = self.operand(reference);
                self.or_checked(copy, object);
                self.facts.not_null(reference);
            }
        }
        for stream in &copy.counted.streams {
            let (array, first) = (self.operand(stream.array), self.evaluate(&stream.first));
            let limit = self.limit(stream.array, stream.storage, 0, stream.access);
            let limit = self.widen(limit);
            let width = i64::from(stream.last) - i64::from(stream.first.constant) + 1;
            let step = i64::from(copy.counted.step(&stream.first));
            let room = self.margin(first, width, limit);
            rounds.extend(self.lasts(copy, first, -step, least));
            rounds.extend(self.lasts(copy, room, step, least));
            copy.starts.push(self.indexed(array, first, storage_bytes(stream.storage)));
        }
        rounds.into_iter().reduce(|a, b| self.code.ins().smin(a, b)).expect("the loop ends")
    }

    /// For how many rounds a margin is not negative, if each takes `rate` from it and it runs out.
    fn lasts(
        &mut self,
        copy: &Unchecked,
        margin: ir::Value,
        rate: i64,
        least: usize,
    ) -> Option<ir::Value> {
        let needed = rate.max(0) * (least as i64 - 1);
        let enough = self.code.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, margin, needed);
        self.or_checked(copy, enough);
        (rate > 0).then(|| {
            let after_first = self.code.ins().udiv_imm_u(margin, rate);
            self.code.ins().iadd_imm_u(after_first, 1)
        })
    }

    fn margin(&mut self, low: ir::Value, gap: i64, high: ir::Value) -> ir::Value {
        let between = self.code.ins().isub(high, low);
        self.code.ins().iadd_imm_s(between, -gap)
    }

    /// Its value in the first round, as a `long`.
    fn evaluate(&mut self, form: &Linear) -> ir::Value {
        let mut sum = self.operand(Operand::int(form.constant));
        for (&value, &factor) in &form.terms {
            let [value, factor] = [value.into(), Operand::int(factor)].map(|it| self.operand(it));
            let term = self.code.ins().imul(value, factor);
            sum = self.code.ins().iadd(sum, term);
        }
        self.code.ins().sextend(I64, sum)
    }

    /// Leaves every round to the checked loop, unless the value is true.
    pub(super) fn or_checked(&mut self, copy: &Unchecked, holds: ir::Value) {
        let next = self.new_block();
        self.code.ins().brif(holds, next, [], copy.checked, &arguments(&copy.initial));
        self.code.switch_to_block(next);
    }

    fn single_rounds(&mut self, mut copy: Unchecked<'a>, rounds: ir::Value) {
        let Counted { params, body, .. } = copy.counted;
        let carried: Vec<usize> = (0..params.len())
            .filter(|&at| !copy.counted.counters.contains_key(&params[at]))
            .collect();
        let initial: Vec<ir::Value> = carried.iter().map(|&at| copy.initial[at]).collect();
        self.read_lengths(body);
        let (header, current) = self.begin_rounds(&mut copy, &initial);
        let current = self.parameters(&copy, copy.round, &current);
        self.define_all(params, &current);

        self.unchecked = Some(copy);
        body.stmts.iter().for_each(|stmt| self.stmt(stmt));
        let copy = self.unchecked.take().expect("the loop is innermost");
        self.lengths.clear();
        let next: Vec<_> =
            carried.iter().map(|&at| self.operand(body.exit.operands()[at])).collect();
        self.end_round(&copy, header, 1, rounds, &next);
        self.resume_checked(&copy, rounds, &next);
    }

    /// Opens a loop, and returns its header and what it carries.
    pub(super) fn begin_rounds(
        &mut self,
        copy: &mut Unchecked,
        initial: &[ir::Value],
    ) -> (ir::Block, Vec<ir::Value>) {
        let (header, initial) = (self.new_block(), [&[copy.round], initial].concat());
        for &value in &initial {
            self.code.append_block_param(header, scalar::type_of(self.code, value));
        }
        self.code.ins().jump(header, &arguments(&initial));
        self.code.switch_to_block(header);
        self.facts.unwatched = None;
        let params = self.code.block_params(header);
        copy.round = params[0];
        (header, params[1..].to_vec())
    }

    /// Goes back to the header, having `done` some more rounds, until all are done.
    pub(super) fn end_round(
        &mut self,
        copy: &Unchecked,
        header: ir::Block,
        done: usize,
        rounds: ir::Value,
        carried: &[ir::Value],
    ) {
        let next = self.code.ins().iadd_imm_u(copy.round, done as i64);
        let (more, after) = (self.code.ins().icmp(IntCC::NotEqual, next, rounds), self.new_block());
        self.code.ins().brif(more, header, &arguments(&[&[next], carried].concat()), after, []);
        self.code.switch_to_block(after);
    }

    pub(super) fn resume_checked(
        &mut self,
        copy: &Unchecked,
        rounds: ir::Value,
        carried: &[ir::Value],
    ) {
        let values = self.parameters(copy, rounds, carried);
        self.code.ins().jump(copy.checked, &arguments(&values));
    }

    /// The loop's parameters in a round, given those that are not counters.
    fn parameters(
        &mut self,
        copy: &Unchecked,
        round: ir::Value,
        carried: &[ir::Value],
    ) -> Vec<ir::Value> {
        let mut carried = carried.iter().copied();
        let params = copy.counted.params.iter();
        params
            .filter_map(|&param| self.counter(copy, param, round).or_else(|| carried.next()))
            .collect()
    }

    pub(super) fn counter(
        &mut self,
        copy: &Unchecked,
        param: Value,
        round: ir::Value,
    ) -> Option<ir::Value> {
        let step = self.operand(Operand::int(*copy.counted.counters.get(&param)?));
        let round = self.code.ins().ireduce(I32, round);
        let moved = self.code.ins().imul(round, step);
        Some(self.code.ins().iadd(copy.initial_value(param), moved))
    }

    /// The way to a `throw` may call, and so may give an array to the accelerator.
    pub(super) fn is_unchecked(&self, place: &Place) -> bool {
        !self.cold && self.unchecked.iter().any(|copy| copy.counted.cursor(place).is_some())
    }

    /// Where an element is, if the current loop has already checked it.
    pub(super) fn unchecked_element(&mut self, place: &Place) -> Option<Address> {
        let is_unchecked = self.is_unchecked(place);
        let copy = self.unchecked.take_if(|_| is_unchecked)?;
        let address = copy.counted.cursor(place).map(|cursor| self.element_at(&copy, cursor));
        self.unchecked = Some(copy);
        address
    }

    pub(super) fn element_at(&mut self, copy: &Unchecked, cursor: Cursor) -> Address {
        let stream = &copy.counted.streams[cursor.stream];
        let bytes = storage_bytes(stream.storage);
        let stride = i64::from(copy.counted.step(&stream.first)) * bytes as i64;
        let moved = self.code.ins().imul_imm_s(copy.round, stride);
        let base = self.code.ins().iadd(copy.starts[cursor.stream], moved);
        Region::Elements(stream.storage).at(base, object::data_offset(1) + cursor.offset * bytes)
    }
}

impl Unchecked<'_> {
    pub fn initial_value(&self, param: Value) -> ir::Value {
        let position = self.counted.params.iter().position(|&other| other == param);
        self.initial[position.expect("it is the loop's")]
    }
}

fn arguments(values: &[ir::Value]) -> Vec<BlockArg> {
    values.iter().copied().map(BlockArg::from).collect()
}
