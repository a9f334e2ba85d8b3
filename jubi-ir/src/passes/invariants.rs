//! Moves what is the same in every round to before the loop.
//!
//! ```text
//! loop { s += a[i] * 3 }    becomes    t = a[i] * 3; loop { s += t }
//! ```

use std::mem;

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use super::{defined_by, is_in_bounds, stored_by};
use crate::analysis::Ranges;
use crate::{Block, Kernel, KernelOp, Operand, Stmt, StmtKind};

/// Each takes a register for the whole loop.
const MOST_MOVED: usize = 64;

pub(crate) fn hoist_invariants(kernel: &mut Kernel) {
    let ranges = Ranges::of_kernel(kernel);
    let mut root = mem::replace(&mut kernel.body.root, crate::Body::default().root);
    // An index that has moved may have left the test that kept it in bounds.
    let mut moved = EntitySet::new();
    root.walk_blocks_mut(&mut |block| {
        for mut stmt in mem::take(&mut block.stmts) {
            if stmt.is_loop() {
                let (mut inner, stored) = (defined_by(&stmt), stored_by(&stmt));
                let mut is_safe = |stmt: &Stmt<KernelOp>| {
                    let is_safe = match &stmt.kind {
                        StmtKind::Arith(result, arith) => {
                            arith.risky_divisor(kernel.body.types[*result]).is_none()
                        }
                        StmtKind::Op(_, KernelOp::Load(element)) => {
                            let mut indices = element.indices.iter().filter_map(|at| at.as_value());
                            !stored.contains(element.buffer)
                                && !indices.any(|index| moved.contains(index))
                                && is_in_bounds(kernel, &ranges, element)
                        }
                        StmtKind::Op(..) | StmtKind::Nest { .. } => false,
                    };
                    moved.extend(stmt.results().iter().copied().filter(|_| is_safe));
                    is_safe
                };
                let mut out = Vec::new();
                stmt.blocks_mut().for_each(|it| extract(it, &mut inner, &mut is_safe, &mut out));
                block.stmts.extend(out);
            }
            block.stmts.push(stmt);
        }
    });
    kernel.body.root = root;
}

/// Moves out the statements that are safe to run early and read nothing of `inner`.
fn extract(
    block: &mut Block<KernelOp>,
    inner: &mut FxHashSet<Operand>,
    is_safe: &mut impl FnMut(&Stmt<KernelOp>) -> bool,
    out: &mut Vec<Stmt<KernelOp>>,
) {
    for mut stmt in mem::take(&mut block.stmts) {
        let is_fixed = |stmt: &Stmt<KernelOp>| !stmt.operands().iter().any(|it| inner.contains(it));
        if out.len() < MOST_MOVED && is_fixed(&stmt) && is_safe(&stmt) {
            stmt.results().iter().for_each(|&result| _ = inner.remove(&result.into()));
            out.push(stmt);
        } else {
            stmt.blocks_mut().for_each(|nested| extract(nested, inner, is_safe, out));
            block.stmts.push(stmt);
        }
    }
}
