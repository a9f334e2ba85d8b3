//! Turns constructs into levels of the freeze stack.
//!
//! Every construct gets a level for each place that its exits lead to, and every exit is a `leave`.
//! Most of that is idle, and [`crate::passes`] removes it or turns it into jumps.

use jubi_ir::{Arith, Block, Compare, Counted, Exit, KernelOp, Label, Nest, Operand, Stmt, Value};
use ubi_asm::Op;

use super::Lowering;
use crate::code::{Branch, Inst, Level, Reg, Seq, Word};
use crate::survey::Origin;
use crate::words::as_words;

/// Where the exits to one place put their operands, and the level at whose end they meet.
#[derive(Clone)]
pub(super) struct Join {
    pub level: Level,
    pub registers: Vec<Vec<Reg>>,
}

impl Lowering<'_> {
    pub(super) fn block(&mut self, block: &Block<KernelOp>) {
        self.statements(&block.stmts, &block.exit);
    }

    pub(super) fn statements(&mut self, stmts: &[Stmt<KernelOp>], exit: &Exit) {
        let divisions = self.divisions.len();
        stmts.iter().for_each(|stmt| self.stmt(stmt));
        self.divisions.truncate(divisions);
        let join = match exit {
            Exit::Break(label, _) => self.breaks[label].clone(),
            Exit::Continue(label, _) => self.continues[label].clone(),
            Exit::Return(_) | Exit::Unreachable => return,
        };
        self.pass(&join.registers, exit.operands());
        self.out.leave(join.level, None);
    }

    pub(super) fn nest(&mut self, label: Label, results: &[Value], nest: &Nest<KernelOp>) {
        if self.out.optimising
            && let [result] = *results
            && nest.blocks().all(|arm| arm.stmts.is_empty())
            && let Some(word) = self.between_constants(result)
        {
            return self.numbers[result] = vec![word];
        }
        if self.out.optimising && self.exchange(label, results, nest).is_some() {
            return;
        }
        let (span, level) = (self.out.span, self.out.code.level());
        let registers = self.declare(results);
        self.breaks.insert(label, Join { level, registers });
        let open = Inst::Open { level, keep: None };
        match nest {
            Nest::If { test, then, otherwise } => self.choose(label, *test, then, otherwise),
            Nest::Scope(body) => {
                self.out.push(open);
                self.block(body);
            }
            Nest::Loop { params, initial, body } => {
                self.out.push(open);
                let countdown =
                    Counted::of(label, nest).and_then(|counted| self.countdown(counted));
                self.repeat(label, params, initial, body, countdown);
            }
            Nest::Try { .. } => unreachable!("a kernel has no `try`"),
        }
        self.out.span = span;
        self.out.push(Inst::Close(level));
    }

    /// Registers for values that exits assign. One that is not in the PEs gets none.
    pub(super) fn declare(&mut self, values: &[Value]) -> Vec<Vec<Reg>> {
        let declare = |&value: &Value| {
            let in_pes = self.is_computed(value) && self.counter(value).is_none();
            let registers = self.out.registers(if in_pes { self.size(value) } else { 0 });
            self.numbers[value] = as_words(&registers);
            registers
        };
        values.iter().map(declare).collect()
    }

    pub(super) fn pass(&mut self, registers: &[Vec<Reg>], operands: &[Operand]) {
        let words = self.words_for_join(registers, operands);
        self.out.assign(&registers.concat(), &words);
    }

    fn words_for_join(&mut self, registers: &[Vec<Reg>], operands: &[Operand]) -> Vec<Word> {
        let wanted = registers.iter().zip(operands).filter(|(registers, _)| !registers.is_empty());
        wanted.flat_map(|(to, &from)| self.words(from, to.len())).collect()
    }

    fn choose(
        &mut self,
        label: Label,
        test: Operand,
        then: &Block<KernelOp>,
        other: &Block<KernelOp>,
    ) {
        let open = Inst::Open { level: self.breaks[&label].level, keep: None };
        // An arm that only leaves goes first, so that the other needs no level of its own.
        let only_leaves = |arm: &Block<KernelOp>| {
            arm.stmts.is_empty() && !arm.exit.breaks_to(label) && arm.exit != Exit::Unreachable
        };
        let swapped = only_leaves(other)
            || !only_leaves(then) && self.follows_on(test, other) && !self.follows_on(test, then);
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
        // An arm that only gives results does so in all PEs beforehand, which saves an `else`.
        let only_gives = |arm: &Block<KernelOp>| {
            self.out.optimising && !is_guard && arm.stmts.is_empty() && arm.exit.breaks_to(label)
        };
        let giver =
            [(other, then, true), (then, other, false)].into_iter().find(|it| only_gives(it.0));
        if let Some((giver, worker, holds)) = giver {
            let registers = self.breaks[&label].registers.clone();
            let words = self.words_for_join(&registers, giver.exit.operands());
            let flag = self.truth(test);
            self.out.assign(&registers.concat(), &words);
            self.out.push(open);
            let level = self.out.open(Some(if holds { flag } else { !flag }));
            self.block(worker);
            return self.out.push(Inst::Close(level));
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

    /// Whether an arm starts with what the test has compared, which the accumulator then holds.
    fn follows_on(&self, test: Operand, arm: &Block<KernelOp>) -> bool {
        let reads = |compared, first: &Stmt<KernelOp>| first.operands().contains(&compared);
        let compared = self.comparison(test).filter(|_| self.out.optimising);
        compared.zip(arm.stmts.first()).is_some_and(|((_, a, _), first)| reads(a, first))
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

    pub(super) fn counter(&self, value: Value) -> Option<(Seq, i32)> {
        let Origin::Counter { register, step } = self.survey.origin(value)? else { return None };
        Some((register, step))
    }
}
