//! Folds a flag that a loop tests in every round into the limit of the comparison that it guards.
//! One mask then does for two, and the limit is an invariant.
//!
//! ```text
//! if flag { if x > 0 { … } }    becomes    if x > (flag ? 0 : the greatest x) { … }
//! ```

use std::mem;

use rustc_hash::FxHashMap;

use super::{OneArmed, defined_by, loaded_values};
use crate::analysis::Ranges;
use crate::{Arith, Body, Compare, Const, Kernel, KernelOp, Nest, Operand, Range};
use crate::{Stmt, StmtKind, Type, Value};

/// `if flag { holds = x op limit; if holds { … } }`, which does nothing where either test fails.
struct Guards {
    flag: Value,
    holds: Value,
    x: Value,
    op: Compare,
    limit: i32,
}

pub(crate) fn fold_flags_into_limits(kernel: &mut Kernel) {
    let ranges = Ranges::of_kernel(kernel);
    // A computed flag may say something of other values, and a counter is tested without a mask.
    let loaded = loaded_values(&kernel.body.root);
    let Body { types, root, .. } = &mut kernel.body;
    root.walk_blocks_mut(&mut |block| {
        for stmt in block.stmts.iter_mut().filter(|stmt| stmt.is_loop()) {
            let varying = defined_by(stmt);
            let body = stmt.blocks_mut().next().expect("a loop has a body");
            for mut stmt in mem::take(&mut body.stmts) {
                if let Some(guards) = Guards::of(&stmt)
                    && loaded.contains(guards.flag)
                    && loaded.contains(guards.x)
                    && !varying.contains(&guards.flag.into())
                    && let Some((op, limits)) = guards.limits(ranges.of(guards.x.into()))
                    && let StmtKind::Nest { nest: Nest::If { test, then, .. }, .. } = &mut stmt.kind
                {
                    let [usual, unreachable] = limits.map(|at| Operand::int(at as i32));
                    let (limit, both) = (types.push(Type::I32), types.push(Type::Bool));
                    let kinds = [
                        StmtKind::Arith(limit, Arith::Select(*test, usual, unreachable)),
                        StmtKind::Arith(both, Arith::Compare(op, guards.x.into(), limit.into())),
                    ];
                    let span = then.stmts.remove(0).span;
                    body.stmts.extend(kinds.map(|kind| Stmt { kind, span }));
                    then.substitute(&FxHashMap::from_iter([(guards.holds, Operand::TRUE)]));
                    *test = both.into();
                }
                body.stmts.push(stmt);
            }
        }
    });
}

impl Guards {
    fn of(stmt: &Stmt<KernelOp>) -> Option<Guards> {
        let outer = OneArmed::of(stmt)?;
        let [comparison, inner] = &outer.then.stmts[..] else { return None };
        let StmtKind::Arith(holds, Arith::Compare(op, x, Operand::Const(Const::I32(limit)))) =
            comparison.kind
        else {
            return None;
        };
        let (results, inner) = (inner.results(), OneArmed::of(inner)?);
        let when_skipped = |&operand: &Operand| {
            let position = results.iter().position(|&result| operand == result.into());
            position.map_or(operand, |position| inner.skipped[position])
        };
        let given = outer.then.exit.operands().iter().map(when_skipped);
        let agree = outer.rejoins && given.eq(outer.skipped.iter().copied());
        let x = x.as_value()?;
        (agree && inner.test == holds).then_some(Guards { flag: outer.test, holds, x, op, limit })
    }

    /// A strict comparison, the limit that keeps its meaning, and one that no `x` passes.
    fn limits(&self, x: Range) -> Option<(Compare, [i64; 2])> {
        let limit = i64::from(self.limit);
        let (op, limits) = match self.op {
            Compare::Gt => (Compare::Gt, [limit, x.max]),
            Compare::Ge => (Compare::Gt, [limit - 1, x.max]),
            Compare::Lt => (Compare::Lt, [limit, x.min]),
            Compare::Le => (Compare::Lt, [limit + 1, x.min]),
            Compare::Eq | Compare::Ne => return None,
        };
        x.contains(limits[0]).then_some((op, limits))
    }
}
