//! Runs both arms of a short `if` and selects its results, so that there is no branch to mispredict.

use cranelift_codegen::ir::{self, InstBuilder};
use jubi_ir::host::HostOp;
use jubi_ir::{Arith, Binary, Block, Nest, Operand, Stmt, StmtKind};

use super::Emitter;

/// The most instructions to spend, counting one for each result.
const BUDGET: usize = 6;

impl<'a> Emitter<'a, '_> {
    /// Returns whether the statement is such an `if`, and has been emitted.
    pub(super) fn select(&mut self, stmt: &'a Stmt<HostOp>) -> bool {
        let StmtKind::Nest { results, nest: Nest::If { test, then, otherwise }, .. } = &stmt.kind
        else {
            return false;
        };
        if self.outcome(*test).is_some() || self.spend(stmt, BUDGET).is_none() {
            return false;
        }
        let [then, otherwise] = [then, otherwise].map(|arm| self.speculate(arm));
        let test = self.operand(*test);
        for ((&result, a), b) in results.iter().zip(then).zip(otherwise) {
            let chosen = self.code.ins().select(test, a, b);
            self.define(result, chosen);
        }
        true
    }

    fn speculate(&mut self, arm: &'a Block<HostOp>) -> Vec<ir::Value> {
        arm.stmts.iter().for_each(|stmt| self.stmt(stmt));
        self.operands(arm.exit.operands())
    }

    /// What is left of the budget, if the statement is harmless whether or not it is reached.
    fn spend(&self, stmt: &Stmt<HostOp>, budget: usize) -> Option<usize> {
        let is_float = |operand: Operand| self.function.body.type_of(operand).is_float();
        // Cranelift selects a float by branching.
        if stmt.results().iter().any(|&result| is_float(result.into())) {
            return None;
        }
        let budget = budget.checked_sub(stmt.results().len().max(1))?;
        match &stmt.kind {
            StmtKind::Arith(_, Arith::Binary(Binary::Div | Binary::Rem, ..)) => None,
            StmtKind::Arith(_, Arith::Unary(_, a)) if is_float(*a) => None,
            StmtKind::Arith(..) => Some(budget),
            StmtKind::Op(_, HostOp::Load(place)) if self.is_unchecked(place) => Some(budget),
            StmtKind::Nest { label, nest: nest @ Nest::If { .. }, .. } => {
                nest.blocks().try_fold(budget, |budget, arm| {
                    let budget = arm.exit.breaks_to(*label).then_some(budget)?;
                    arm.stmts.iter().try_fold(budget, |budget, stmt| self.spend(stmt, budget))
                })
            }
            StmtKind::Op(..) | StmtKind::Nest { .. } => None,
        }
    }
}
