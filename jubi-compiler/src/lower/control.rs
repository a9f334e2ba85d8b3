//! Turns constructs into levels of the freeze stack.
//!
//! Every construct gets a level for each place that its exits lead to, and every exit is a `leave`.
//! Most of that is idle, and [`crate::passes`] removes it or turns it into jumps.

use jubi_ir::{Arith, Block, Compare, Exit, KernelOp, Label, Nest, Operand, Value};
use ubi_asm::{Op, SEQUENCER_REGISTERS};

use super::Lowering;
use crate::code::{Branch, Inst, Level, Reg, Seq};
use crate::survey::{Linear, Origin};
use crate::words::as_words;

/// Where the exits to one place put their operands, and the level at whose end they meet.
#[derive(Clone)]
pub(super) struct Join {
    level: Level,
    registers: Vec<Vec<Reg>>,
}

/// Sequencer registers that go up by a constant in each round.
#[derive(Default)]
pub(super) struct OpenLoop {
    counters: Vec<(Seq, i32)>,
    pointers: Vec<Pointer>,
}

struct Pointer {
    register: Seq,
    terms: Vec<(Seq, i32)>,
    step: i32,
}

impl Lowering<'_> {
    pub(super) fn block(&mut self, block: &Block<KernelOp>) {
        let preloaded = self.preloaded.len();
        block.stmts.iter().for_each(|stmt| self.stmt(stmt));
        self.preloaded.truncate(preloaded);
        let join = match &block.exit {
            Exit::Break(label, _) => self.breaks[label].clone(),
            Exit::Continue(label, _) => self.continues[label].clone(),
            Exit::Return(_) | Exit::Unreachable => return,
        };
        self.pass(&join.registers, block.exit.operands());
        self.out.leave(join.level, None);
    }

    pub(super) fn nest(&mut self, label: Label, results: &[Value], nest: &Nest<KernelOp>) {
        let (span, level) = (self.out.span, self.out.code.level());
        let registers = self.declare(results);
        self.breaks.insert(label, Join { level, registers });
        let open = Inst::Open { level, keep: None };
        match nest {
            Nest::If { test, then, otherwise } => self.choose(level, *test, then, otherwise),
            Nest::Scope(body) => {
                self.out.push(open);
                self.block(body);
            }
            Nest::Loop { params, initial, body } => {
                self.preload(body);
                self.out.push(open);
                self.repeat(label, params, initial, body);
            }
            Nest::Try { .. } => unreachable!("a kernel has no `try`"),
        }
        self.out.span = span;
        self.out.push(Inst::Close(level));
    }

    /// Registers for values that exits assign. One that is not in the PEs gets none.
    fn declare(&mut self, values: &[Value]) -> Vec<Vec<Reg>> {
        let declare = |&value: &Value| {
            let in_pes = self.is_computed(value) && self.counter(value).is_none();
            let registers = self.out.registers(if in_pes { self.size(value) } else { 0 });
            self.numbers[value] = as_words(&registers);
            registers
        };
        values.iter().map(declare).collect()
    }

    fn pass(&mut self, registers: &[Vec<Reg>], operands: &[Operand]) {
        let wanted = registers.iter().zip(operands).filter(|(registers, _)| !registers.is_empty());
        let words: Vec<_> = wanted.flat_map(|(to, &from)| self.words(from, to.len())).collect();
        self.out.assign(&registers.concat(), &words);
    }

    fn choose(
        &mut self,
        own: Level,
        test: Operand,
        then: &Block<KernelOp>,
        other: &Block<KernelOp>,
    ) {
        let open = Inst::Open { level: own, keep: None };
        // An arm that only leaves goes first, so that the other needs no level of its own.
        let only_leaves = |arm: &Block<KernelOp>| {
            let stays = matches!(&arm.exit, Exit::Break(to, _) if self.breaks[to].level == own);
            arm.stmts.is_empty() && !stays && arm.exit != Exit::Unreachable
        };
        let swapped = only_leaves(other);
        let (first, second) = if swapped { (other, then) } else { (then, other) };
        let is_guard = only_leaves(first);

        if let Some((register, holds)) = self.sequencer_test(test) {
            let skip = self.out.code.target();
            let branch = if holds == swapped { Branch::NonZero } else { Branch::Zero };
            self.out.push(open);
            self.out.jump(branch(register), skip);
            self.block(first);
            self.out.push(Inst::Label(skip));
            return self.block(second);
        }
        let flag = self.truth(test);
        self.out.push(open);
        let level = self.out.open(Some(if swapped { !flag } else { flag }));
        self.block(first);
        self.out.push(if is_guard { Inst::Close(level) } else { Inst::Else(level) });
        self.block(second);
        if !is_guard {
            self.out.push(Inst::Close(level));
        }
    }

    /// Makes the test on the sequencer if it can. Returns a register, and what the test comes to
    /// when that is not zero.
    fn sequencer_test(&mut self, test: Operand) -> Option<(Seq, bool)> {
        if let Some(register) = self.survey.on_sequencer(test).and_then(|flag| flag.as_register()) {
            return Some((register, true));
        }
        let Origin::Arith(Arith::Compare(op, a, b)) = self.survey.origin(test.as_value()?)? else {
            return None;
        };
        let (a, b) = (self.survey.on_sequencer(a)?, self.survey.on_sequencer(b)?);
        let (op, a, b, holds) = match op {
            Compare::Eq | Compare::Ne => (Op::SXor, a, b, op == Compare::Ne),
            Compare::Lt | Compare::Ge => (Op::SLess, a, b, op == Compare::Lt),
            Compare::Gt | Compare::Le => (Op::SLess, b, a, op == Compare::Gt),
        };
        self.out.sum_terms(Seq::TEMP, &a.terms, a.constant);
        match (b.as_constant(), b.as_register()) {
            (Some(constant), _) => self.out.sequencer_constant(op, Seq::TEMP, constant),
            (_, Some(register)) => self.out.sequencer_pair(op, Seq::TEMP, register),
            (None, None) => {
                self.out.sum_terms(Seq::POINTER, &b.terms, b.constant);
                self.out.sequencer_pair(op, Seq::TEMP, Seq::POINTER);
            }
        }
        Some((Seq::TEMP, holds))
    }

    fn counter(&self, value: Value) -> Option<(Seq, i32)> {
        let Origin::Counter { register, step } = self.survey.origin(value)? else { return None };
        Some((register, step))
    }

    fn repeat(
        &mut self,
        label: Label,
        params: &[Value],
        initial: &[Operand],
        body: &Block<KernelOp>,
    ) {
        let span = self.out.span;
        let registers = self.declare(params);
        self.pass(&registers, initial);
        let mut counters = Vec::new();
        for (&param, &start) in params.iter().zip(initial) {
            if let Some((register, step)) = self.counter(param) {
                let start = self.survey.on_sequencer(start).expect("a counter starts there");
                self.out.sum_terms(register, &start.terms, start.constant);
                counters.push((register, step));
            }
        }
        self.loops.push(OpenLoop { counters, pointers: Vec::new() });

        let entry = self.out.code.lines.len();
        let top = self.out.label();
        let level = self.out.open(None);
        self.continues.insert(label, Join { level, registers });
        self.block(body);
        self.out.span = span;
        self.out.push(Inst::Close(level));

        let OpenLoop { counters, pointers } = self.loops.pop().expect("this loop is open");
        let steps = pointers.iter().map(|pointer| (pointer.register, pointer.step));
        for (register, step) in counters.into_iter().chain(steps) {
            self.out.sequencer_constant(Op::SAdd, register, step);
        }
        self.out.jump(Branch::AnyActive, top);
        self.start_pointers(entry, &pointers);
    }

    /// Puts their first values at a loop's entry, now that its body has shown which it needs.
    fn start_pointers(&mut self, entry: usize, pointers: &[Pointer]) {
        let rest = self.out.code.lines.split_off(entry);
        pointers.iter().for_each(|pointer| self.out.sum_terms(pointer.register, &pointer.terms, 0));
        self.out.code.lines.extend(rest);
        if self.loops.is_empty() {
            self.next_pointer = self.survey.first_unused;
        }
    }

    /// A sequencer register that holds the sum of the terms, if there are any.
    pub(super) fn pointer(&mut self, terms: &[(Seq, i32)]) -> Option<Seq> {
        if let [] | [(_, 1)] = terms {
            return terms.first().map(|&(register, _)| register);
        }
        self.running_pointer(terms).or_else(|| {
            self.out.sum_terms(Seq::POINTER, terms, 0);
            Some(Seq::POINTER)
        })
    }

    /// A register that keeps up with the innermost counter among the terms by one addition a round.
    fn running_pointer(&mut self, terms: &[(Seq, i32)]) -> Option<Seq> {
        let sum = Linear { terms: terms.to_vec(), ..Linear::default() };
        let step_in = |open: &OpenLoop| {
            let steps =
                open.counters.iter().map(|&(counter, by)| sum.factor(counter).wrapping_mul(by));
            steps.fold(0, i32::wrapping_add)
        };
        let counts = |open: &OpenLoop| open.counters.iter().any(|&(seq, _)| sum.factor(seq) != 0);
        let open = self.loops.iter_mut().rfind(|open| counts(open))?;
        if let Some(known) = open.pointers.iter().find(|pointer| pointer.terms == terms) {
            return Some(known.register);
        }
        if u32::from(self.next_pointer) == SEQUENCER_REGISTERS {
            return None;
        }
        let register = Seq(self.next_pointer);
        self.next_pointer += 1;
        let step = step_in(open);
        open.pointers.push(Pointer { register, terms: sum.terms, step });
        Some(register)
    }
}
