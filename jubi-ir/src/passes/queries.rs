//! What several passes ask about a body.

use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use crate::analysis::Ranges;
use crate::{Block, BufferId, Element, Exit, Kernel, KernelOp, Nest, Operand, Range};
use crate::{Stmt, StmtKind, Value};

/// The values that a statement defines, at any depth.
pub(super) fn defined_by(stmt: &Stmt<KernelOp>) -> FxHashSet<Operand> {
    let mut defined = FxHashSet::default();
    stmt.walk(&mut |stmt| defined.extend(stmt.defined().map(Operand::Value)));
    defined
}

/// Whether an exit from somewhere inside the statements skips their end.
pub fn is_left(stmts: &[Stmt<KernelOp>]) -> bool {
    let mut labels = FxHashSet::default();
    let mut note = |stmt: &Stmt<KernelOp>| {
        if let StmtKind::Nest { label, .. } = stmt.kind {
            labels.insert(label);
        }
    };
    stmts.iter().for_each(|stmt| stmt.walk(&mut note));
    let escapes = |exit: &Exit| exit.label().is_some_and(|label| !labels.contains(&label));
    stmts.iter().flat_map(Stmt::blocks).any(|block| block.has_exit(&escapes))
}

pub(super) fn loaded_values(root: &Block<KernelOp>) -> EntitySet<Value> {
    let mut loaded = EntitySet::new();
    root.walk(&mut |stmt| {
        if let StmtKind::Op(Some(value), KernelOp::Load(_)) = stmt.kind {
            loaded.insert(value);
        }
    });
    loaded
}

pub(super) fn stored_by(stmt: &Stmt<KernelOp>) -> EntitySet<BufferId> {
    let mut stored = EntitySet::new();
    stmt.walk(&mut |stmt| {
        if let StmtKind::Op(_, KernelOp::Store(element, _)) = &stmt.kind {
            stored.insert(element.buffer);
        }
    });
    stored
}

/// Whether the element exists wherever its indices are defined.
pub(super) fn is_in_bounds(kernel: &Kernel, ranges: &Ranges, element: &Element) -> bool {
    let extents = &kernel.buffers[element.buffer].extents;
    element.indices.iter().zip(extents).all(|(&index, &extent)| {
        (index == kernel.iteration.into() && extent == kernel.count)
            || ranges.of(index).is_within(Range { min: 0, max: ranges.of(extent).min - 1 })
    })
}

/// An `if` whose `else` only gives its results.
pub(super) struct OneArmed<'a> {
    pub test: Value,
    pub then: &'a Block<KernelOp>,
    pub rejoins: bool,
    pub skipped: &'a [Operand],
}

impl OneArmed<'_> {
    pub(super) fn of(stmt: &Stmt<KernelOp>) -> Option<OneArmed<'_>> {
        let StmtKind::Nest { label, nest: Nest::If { test, then, otherwise }, .. } = &stmt.kind
        else {
            return None;
        };
        let (rejoins, skipped) = (then.exit.breaks_to(*label), otherwise.exit.operands());
        let is_idle = otherwise.stmts.is_empty() && otherwise.exit.breaks_to(*label);
        is_idle.then_some(OneArmed { test: test.as_value()?, then, rejoins, skipped })
    }
}
