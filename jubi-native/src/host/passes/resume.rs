//! The rest of a function, from a call at which it [was suspended](super::suspend).
//!
//! It loads what the frame saved, resumes the callee in place of the call, and goes on. Inside a
//! loop that means finishing the round and then running the whole loop:
//!
//! ```text
//! a; loop { b; f(); c }; d        becomes        { f.resume(); c; loop { b; f(); c } }; d
//! ```
//!
//! The copy of the round repeats the loop's names, which the inliner then makes distinct.

use cranelift_entity::PrimaryMap;
use jubi_ir::host::{Function, HostOp, Place, Program};
use jubi_ir::{Block, Exit, Label, Nest, Operand, Stmt, StmtKind, Type, Value};

use super::op;
use super::suspend::Suspension;
use crate::host::liveness::Variable;

/// How far the call is before its check: a load and a comparison lie between.
const CALL_BEFORE_CHECK: usize = 3;

impl Suspension {
    pub(super) fn resumption(&self, program: &Program) -> Function {
        let source = &program.functions[self.frame.function];
        let mut function = source.clone();
        let Function { signature, span, slots, body, .. } = &mut function;
        let [frame, callee] = [Type::Ref; 2].map(|ty| body.types.push(ty));
        let load =
            |value, field| op(Some(value), HostOp::Load(Place::Field(frame.into(), field)), *span);
        let mut stmts = vec![load(callee, self.frame.callee)];
        for &(variable, field) in &self.frame.saved {
            match variable {
                Variable::Value(value) => stmts.push(load(value, field)),
                Variable::Slot(slot) => {
                    let value = body.types.push(slots[slot]);
                    let store = HostOp::Store(Place::Slot(slot), value.into());
                    stmts.extend([load(value, field), op(None, store, *span)]);
                }
            }
        }
        let mut rest = Rest { suspension: self, callee, labels: &mut body.labels };
        let rest = rest.of_block(&source.body.root).expect("the check is in its function");
        stmts.extend(rest.stmts);
        body.root = Block { stmts, exit: rest.exit };
        body.params = vec![frame];
        signature.params = vec![Type::Ref];
        function
    }
}

struct Rest<'a> {
    suspension: &'a Suspension,
    callee: Value,
    labels: &'a mut PrimaryMap<Label, ()>,
}

impl Rest<'_> {
    /// `None` if the call is not in this block.
    fn of_block(&mut self, block: &Block<HostOp>) -> Option<Block<HostOp>> {
        let (first, next) = block.stmts.iter().enumerate().find_map(|(at, stmt)| {
            let StmtKind::Nest { label, results, nest } = &stmt.kind else { return None };
            if *label == self.suspension.check {
                let call = at - CALL_BEFORE_CHECK;
                return Some((self.resume_callee(&block.stmts[call]), call + 1));
            }
            let (label, nest) = self.of_nest(stmt, *label, nest)?;
            let kind = StmtKind::Nest { label, results: results.clone(), nest };
            Some((Stmt { kind, span: stmt.span }, at + 1))
        })?;
        let stmts = std::iter::once(first).chain(block.stmts[next..].iter().cloned()).collect();
        Some(Block { stmts, exit: block.exit.clone() })
    }

    fn resume_callee(&self, call: &Stmt<HostOp>) -> Stmt<HostOp> {
        let resume = HostOp::CallVirtual(self.suspension.resume_callee, vec![self.callee.into()]);
        op(call.results().first().copied(), resume, call.span)
    }

    fn of_nest(
        &mut self,
        stmt: &Stmt<HostOp>,
        label: Label,
        nest: &Nest<HostOp>,
    ) -> Option<(Label, Nest<HostOp>)> {
        let mut blocks = nest.blocks().enumerate();
        let (arm, rest) = blocks.find_map(|(arm, block)| Some((arm, self.of_block(block)?)))?;
        Some(match nest {
            Nest::Try { caught, handler, .. } if arm == 0 => {
                (label, Nest::Try { body: rest, caught: *caught, handler: handler.clone() })
            }
            Nest::Scope(_) | Nest::If { .. } | Nest::Try { .. } => (label, Nest::Scope(rest)),
            Nest::Loop { params, body, .. } => self.of_loop(stmt, label, params, body, rest),
        })
    }

    fn of_loop(
        &mut self,
        stmt: &Stmt<HostOp>,
        label: Label,
        params: &[Value],
        body: &Block<HostOp>,
        mut round: Block<HostOp>,
    ) -> (Label, Nest<HostOp>) {
        let [after_loop, after_round] = [(); 2].map(|()| self.labels.push(()));
        round.walk_blocks_mut(&mut |block| match &block.exit {
            Exit::Break(to, values) if *to == label => {
                block.exit = Exit::Break(after_loop, values.clone())
            }
            Exit::Continue(to, values) if *to == label => {
                block.exit = Exit::Break(after_round, values.clone());
            }
            _ => {}
        });
        let operands = |values: &[Value]| values.iter().copied().map(Operand::Value).collect();
        let again =
            Nest::Loop { params: params.to_vec(), initial: operands(params), body: body.clone() };
        let kinds = [
            StmtKind::Nest {
                label: after_round,
                results: params.to_vec(),
                nest: Nest::Scope(round),
            },
            StmtKind::Nest { label, results: stmt.results().to_vec(), nest: again },
        ];
        let stmts = kinds.map(|kind| Stmt { kind, span: stmt.span }).into();
        let exit = Exit::Break(after_loop, operands(stmt.results()));
        (after_loop, Nest::Scope(Block { stmts, exit }))
    }
}
