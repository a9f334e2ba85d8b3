//! Sends each way of working out a condition straight to the arm that it chooses.
//!
//! ```text
//! c = if a { b } else { false }; if c { X } else { Y }
//! becomes        E: { T: { if a { if b { break T } else { break E } } else { break E } }; X }; Y
//! ```
//!
//! `&&`, `||` and inlined predicates then cost branches only, and make no boolean.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use jubi_ir::host::HostOp;
use jubi_ir::{Block, Body, Exit, Label, Nest, Operand, Span, Stmt, StmtKind, Value};

use super::{empty_block, statements};

/// The most statements in a condition. Each step deepens it, so a long chain is cut into parts.
const MAX_CONDITION: usize = 200;

pub(super) fn thread_conditions(body: &mut Body<HostOp>) {
    let mut uses: SecondaryMap<Value, u32> = SecondaryMap::new();
    body.root.visit_operands_mut(&mut |operand| {
        operand.as_value().into_iter().for_each(|value| uses[value] += 1);
    });
    let mut threader = Threader { uses, labels: &mut body.labels };
    body.root.walk_blocks_mut(&mut |block| {
        for stmt in std::mem::take(&mut block.stmts) {
            threader.append(&mut block.stmts, stmt);
        }
    });
}

struct Threader<'a> {
    uses: SecondaryMap<Value, u32>,
    labels: &'a mut PrimaryMap<Label, ()>,
}

impl Threader<'_> {
    fn append(&mut self, stmts: &mut Vec<Stmt<HostOp>>, mut stmt: Stmt<HostOp>) {
        if let StmtKind::Nest { nest, .. } = &mut stmt.kind
            && let Nest::If { test: Operand::Value(test), then, otherwise } = nest
            && self.uses[*test] == 1
            && let Some(condition) = stmts.pop_if(|last| is_condition(last, *test))
        {
            let arms =
                [then, otherwise].map(|arm| std::mem::replace(arm, empty_block(Exit::Unreachable)));
            *nest = Nest::Scope(self.join(condition, arms));
        }
        stmts.push(stmt);
    }

    /// An arm that only leaves is copied to each place that chooses it. Any other follows a scope.
    fn join(&mut self, mut condition: Stmt<HostOp>, arms: [Block<HostOp>; 2]) -> Block<HostOp> {
        let span = condition.span;
        let exits = arms.each_ref().map(|arm| match arm.stmts.is_empty() {
            true => arm.exit.clone(),
            false => Exit::Break(self.labels.push(()), Vec::new()),
        });
        self.redirect(&mut condition, &exits);
        let mut joined = Block { stmts: vec![condition], exit: Exit::Unreachable };
        for (arm, exit) in arms.into_iter().zip(exits).filter(|(arm, _)| !arm.stmts.is_empty()) {
            let before = nest(exit.label().expect("it is a break"), Nest::Scope(joined), span);
            let arm = nest(self.labels.push(()), Nest::Scope(arm), span);
            joined = Block { stmts: vec![before, arm], exit: Exit::Unreachable };
        }
        joined
    }

    /// Replaces each break out of the condition by the exit for its outcome.
    fn redirect(&mut self, condition: &mut Stmt<HostOp>, exits: &[Exit; 2]) {
        let StmtKind::Nest { label, results, nest: inside } = &mut condition.kind else { return };
        results.clear();
        let mut redirect = |block: &mut Block<HostOp>| {
            if !block.exit.breaks_to(*label) {
                return;
            }
            let [then, otherwise] = exits.clone().map(empty_block);
            block.exit = match block.exit.operands()[0] {
                Operand::TRUE => then.exit,
                Operand::FALSE => otherwise.exit,
                test => {
                    let choice = Nest::If { test, then, otherwise };
                    let choice = nest(self.labels.push(()), choice, condition.span);
                    self.append(&mut block.stmts, choice);
                    Exit::Unreachable
                }
            };
        };
        inside.blocks_mut().for_each(|block| block.walk_blocks_mut(&mut redirect));
    }
}

fn is_condition(stmt: &Stmt<HostOp>, test: Value) -> bool {
    matches!(&stmt.kind, StmtKind::Nest { results, .. } if *results == [test])
        && stmt.blocks().map(statements).sum::<usize>() <= MAX_CONDITION
}

fn nest(label: Label, nest: Nest<HostOp>, span: Span) -> Stmt<HostOp> {
    Stmt { kind: StmtKind::Nest { label, results: Vec::new(), nest }, span }
}
