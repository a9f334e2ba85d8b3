//! Leaves a kernel only the columns of a population that it uses.
//!
//! The library loads every field of an agent, and stores every one back.
//!
//! ```text
//! x = t[i][0]; y = t[i][1]; t[i][0] = x + 1; t[i][1] = y    becomes    t[i][0] = t[i][0] + 1
//! ```

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use crate::passes::{self, Checks};
use crate::{BufferId, Kernel, KernelOp, StmtKind, Value};

pub(super) fn drop_untouched(kernel: &mut Kernel, columns: &EntitySet<BufferId>) {
    if columns.is_empty() {
        return;
    }
    let mut loads = FxHashSet::default();
    kernel.body.root.walk(&mut |stmt| {
        if let StmtKind::Op(Some(value), KernelOp::Load(element)) = &stmt.kind
            && columns.contains(element.buffer)
        {
            loads.insert(KernelOp::Store(element.clone(), (*value).into()));
        }
    });
    remove(kernel, |_, op| loads.contains(op));
    loop {
        passes::simplify_kernel(&mut kernel.body, Checks::Implicit);
        let uses = kernel.body.root.count_uses();
        let is_idle = |result: Option<Value>, op: &KernelOp| {
            op.element().is_some_and(|element| columns.contains(element.buffer))
                && result.is_some_and(|value| uses[value] == 0)
        };
        if !remove(kernel, is_idle) {
            return;
        }
    }
}

/// Returns whether there were any.
fn remove(kernel: &mut Kernel, is_unwanted: impl Fn(Option<Value>, &KernelOp) -> bool) -> bool {
    let mut removed = false;
    kernel.body.root.walk_blocks_mut(&mut |block| {
        let before = block.stmts.len();
        block.stmts.retain(
            |stmt| !matches!(&stmt.kind, StmtKind::Op(result, op) if is_unwanted(*result, op)),
        );
        removed |= block.stmts.len() < before;
    });
    removed
}
