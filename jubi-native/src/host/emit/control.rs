//! Structured control flow as blocks and branches.

use cranelift_codegen::ir::condcodes::CondCode;
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, TrapCode};
use jubi_ir::host::HostOp;
use jubi_ir::{Block, Exit, Label, Nest, Operand, Value};

use super::Emitter;
use crate::host::loops::Counted;
use crate::host::passes::{is_rare, statements};
use crate::host::requests::Request;
use crate::scalar;

const UNREACHABLE: TrapCode = TrapCode::unwrap_user(1);

/// Where the exits that name one label go.
pub(super) struct Target {
    after: ir::Block,
    again: Option<ir::Block>,
    mark: usize,
    /// The references that every break so far has found not to be null.
    not_null: Option<Vec<Value>>,
}

impl<'a> Emitter<'a, '_> {
    pub(super) fn block(&mut self, block: &'a Block<HostOp>) {
        block.stmts.iter().for_each(|stmt| self.stmt(stmt));
        match &block.exit {
            Exit::Break(..) | Exit::Continue(..) => {
                let (target, arguments) = self.leave(&block.exit);
                self.code.ins().jump(target, &arguments);
            }
            Exit::Return(result) => {
                let results = self.operands(result.as_slice());
                self.code.ins().return_(&results);
            }
            Exit::Unreachable => _ = self.code.ins().trap(UNREACHABLE),
        }
    }

    /// The block and arguments for a break or a continue.
    fn leave(&mut self, exit: &Exit) -> (ir::Block, Vec<BlockArg>) {
        let arguments = self.block_arguments(exit.operands());
        let target = exit.label().and_then(|label| self.targets.get_mut(&label));
        let target = target.expect("the label is open");
        if let Exit::Continue(..) = exit {
            return (target.again.expect("only a loop is continued"), arguments);
        }
        match &mut target.not_null {
            Some(common) => common.retain(|&value| self.facts.is_not_null(value.into())),
            None => target.not_null = Some(self.facts.since(target.mark).to_vec()),
        }
        (target.after, arguments)
    }

    pub(super) fn nest(&mut self, label: Label, results: &[Value], nest: &'a Nest<HostOp>) {
        let (after, mark) = (self.block_with(results), self.facts.mark());
        let again = match nest {
            Nest::Loop { params, .. } => Some(self.block_with(params)),
            Nest::Scope(_) | Nest::If { .. } | Nest::Try { .. } => None,
        };
        self.targets.insert(label, Target { after, again, mark, not_null: None });
        match nest {
            Nest::Scope(body) if is_rare(body) => {
                let start = self.new_block();
                self.code.ins().jump(start, []);
                self.arm(start, body);
            }
            Nest::Scope(body) => self.block(body),
            Nest::If { test, then, otherwise } => match self.outcome(*test) {
                Some(outcome) => self.only(outcome, [then, otherwise]),
                None => self.branch(label, *test, [then, otherwise]),
            },
            Nest::Loop { params, initial, body } => self.repeat(label, params, initial, body),
            Nest::Try { body, caught, handler } => {
                let landing = self.block_with(&[*caught]);
                self.code.set_cold_block(landing);
                self.handlers.push(landing);
                self.block(body);
                self.handlers.pop();
                self.facts.forget_since(mark);
                self.enter(landing, &[*caught]);
                self.facts.not_null((*caught).into());
                self.block(handler);
            }
        }
        self.facts.forget_since(mark);
        let not_null = self.targets.remove(&label).and_then(|target| target.not_null);
        not_null.into_iter().flatten().for_each(|value| self.facts.not_null(value.into()));
        self.enter(after, results);
    }

    fn repeat(
        &mut self,
        label: Label,
        params: &'a [Value],
        initial: &[Operand],
        body: &'a Block<HostOp>,
    ) {
        let counted = Counted::of(&self.function.body, label, params, body);
        let arguments = match counted.filter(|_| self.copies_left > 0) {
            Some(counted) => {
                let checked = self.block_with(params);
                self.unchecked_rounds(counted, initial, checked);
                self.code.switch_to_block(checked);
                params.iter().for_each(|&param| self.values[param] = None);
                self.code.block_params(checked).iter().map(|&value| value.into()).collect()
            }
            None => self.block_arguments(initial),
        };
        self.read_lengths(body);
        let header = self.targets[&label].again.expect("it is a loop");
        self.code.ins().jump(header, &arguments);
        self.enter(header, params);
        self.block(body);
        self.lengths.clear();
    }

    pub(super) fn outcome(&self, test: Operand) -> Option<bool> {
        let assumed = self.unchecked.as_ref().and_then(|copy| copy.counted.outcomes.get(&test));
        assumed.copied().or_else(|| self.facts.outcome(test))
    }

    /// Emits the arm for a known outcome. The other's statements keep their numbers.
    fn only(&mut self, outcome: bool, arms: [&'a Block<HostOp>; 2]) {
        for (arm, is_taken) in arms.into_iter().zip([outcome, !outcome]) {
            if is_taken {
                self.block(arm);
            } else {
                self.next_statement += statements(arm) as u32;
            }
        }
    }

    /// An arm that only leaves needs no block of its own.
    fn branch(&mut self, label: Label, test: Operand, arms: [&'a Block<HostOp>; 2]) {
        let mark = self.facts.mark();
        let only_leaves = |arm: &Block<HostOp>| arm.stmts.is_empty() && arm.exit.label().is_some();
        let arms = [(arms[0], true), (arms[1], false)];
        let [(then, then_arguments), (otherwise, other_arguments)] = arms.map(|(arm, outcome)| {
            if !only_leaves(arm) {
                return (self.new_block(), Vec::new());
            }
            self.facts.assume(test, outcome);
            let destination = self.leave(&arm.exit);
            self.facts.forget_since(mark);
            destination
        });
        let condition = self.operand(test);
        // Cranelift lays a branch's second target out next. That suits a first arm that leaves.
        let stays = arms.map(|(arm, _)| arm.exit.label() == Some(label));
        match (stays[0] || !stays[1]).then(|| self.negation(condition)).flatten() {
            Some(not) => {
                self.code.ins().brif(not, otherwise, &other_arguments, then, &then_arguments)
            }
            None => {
                self.code.ins().brif(condition, then, &then_arguments, otherwise, &other_arguments)
            }
        };
        for ((arm, outcome), start) in arms.into_iter().zip([then, otherwise]) {
            if !only_leaves(arm) {
                self.facts.assume(test, outcome);
                self.arm(start, arm);
                self.facts.forget_since(mark);
            }
        }
    }

    fn arm(&mut self, start: ir::Block, arm: &'a Block<HostOp>) {
        let cold = self.cold;
        self.cold |= is_rare(arm);
        if self.cold {
            self.code.set_cold_block(start);
        }
        self.enter(start, &[]);
        self.block(arm);
        self.cold = cold;
    }

    /// The opposite of a comparison of integers, which costs nothing.
    fn negation(&mut self, condition: ir::Value) -> Option<ir::Value> {
        let graph = &self.code.func.dfg;
        let ir::InstructionData::IntCompare { cond, args: [a, b], .. } =
            graph.insts[graph.value_def(condition).inst()?]
        else {
            return None;
        };
        Some(self.code.ins().icmp(cond.complement(), a, b))
    }

    /// Goes on if the value is not zero, and otherwise makes a request that does not return.
    pub(super) fn require(&mut self, holds: ir::Value, request: Request, words: &[ir::Value]) {
        let next = self.unless(holds);
        self.request(request, words);
        self.code.ins().trap(UNREACHABLE);
        self.code.switch_to_block(next);
    }

    /// Makes a request if the value is zero, and goes on either way.
    pub(super) fn ensure(&mut self, holds: ir::Value, request: Request, words: &[ir::Value]) {
        let next = self.unless(holds);
        self.request(request, words);
        self.code.ins().jump(next, []);
        self.code.switch_to_block(next);
    }

    /// Starts the rare path for a value of zero, and returns the block for the usual one.
    pub(super) fn unless(&mut self, holds: ir::Value) -> ir::Block {
        let [usual, rare] = [(); 2].map(|()| self.new_block());
        self.code.set_cold_block(rare);
        self.code.ins().brif(holds, usual, [], rare, []);
        self.code.switch_to_block(rare);
        usual
    }

    pub(super) fn new_block(&mut self) -> ir::Block {
        let block = self.code.create_block();
        if self.cold {
            self.code.set_cold_block(block);
        }
        block
    }

    fn block_with(&mut self, params: &[Value]) -> ir::Block {
        let block = self.new_block();
        for &param in params {
            self.code
                .append_block_param(block, scalar::value_type(self.function.body.types[param]));
        }
        block
    }

    fn enter(&mut self, block: ir::Block, params: &[Value]) {
        self.code.switch_to_block(block);
        self.facts.unwatched = None;
        let values = self.code.block_params(block).to_vec();
        self.define_all(params, &values);
    }

    fn block_arguments(&mut self, operands: &[Operand]) -> Vec<BlockArg> {
        operands.iter().map(|&operand| self.operand(operand).into()).collect()
    }
}
