//! Recognises the usual way to write a minimum or a maximum.
//!
//! ```text
//! if (x > best) best = x    becomes    best = max(best, x)
//! ```

use cranelift_entity::PrimaryMap;

use crate::{
    Arith, Binary, BufferId, Compare, Kernel, KernelOp, Nest, Operand, Stmt, StmtKind, Type, Value,
    type_of,
};

/// Returns whether there were any. Equal indices and operands must be the same value.
pub(super) fn make_unconditional(kernel: &mut Kernel, buffer: BufferId) -> bool {
    let mut found = false;
    let types = &mut kernel.body.types;
    kernel.body.root.walk_blocks_mut(&mut |block| {
        for position in (0..block.stmts.len()).rev() {
            if let Some(replacement) = unconditional(&block.stmts[..=position], buffer, types) {
                block.stmts.splice(position..=position, replacement);
                found = true;
            }
        }
    });
    found
}

/// What the last statement can be replaced by. The reduction's own check sees to it that no other
/// store comes between the load and here.
fn unconditional(
    stmts: &[Stmt<KernelOp>],
    buffer: BufferId,
    types: &mut PrimaryMap<Value, Type>,
) -> Option<[Stmt<KernelOp>; 2]> {
    let StmtKind::Nest { label, results, nest: Nest::If { test, then, otherwise } } =
        &stmts.last()?.kind
    else {
        return None;
    };
    let [Stmt { kind: StmtKind::Op(_, KernelOp::Store(element, stored)), span }] = &then.stmts[..]
    else {
        return None;
    };
    let only_stores = results.is_empty()
        && otherwise.stmts.is_empty()
        && then.exit.breaks_to(*label)
        && otherwise.exit.breaks_to(*label);
    let definition = |operand: Operand| {
        let value = operand.as_value()?;
        stmts.iter().rev().find(|stmt| stmt.results().contains(&value)).map(|stmt| &stmt.kind)
    };
    let &StmtKind::Arith(_, Arith::Compare(op, a, b)) = definition(*test)? else { return None };
    let (op, current) = [(op, a, b), (op.swapped(), b, a)]
        .into_iter()
        .find_map(|(op, new, current)| (new == *stored).then_some((op, current)))?;
    let extreme = match op {
        Compare::Gt | Compare::Ge => Binary::Max,
        Compare::Lt | Compare::Le => Binary::Min,
        Compare::Eq | Compare::Ne => return None,
    };
    let loaded =
        matches!(definition(current)?, StmtKind::Op(_, KernelOp::Load(from)) if from == element);
    (only_stores && loaded && element.buffer == buffer).then(|| {
        let result = types.push(type_of(types, current));
        let store = KernelOp::Store(element.clone(), result.into());
        [
            StmtKind::Arith(result, Arith::Binary(extreme, current, *stored)),
            StmtKind::Op(None, store),
        ]
        .map(|kind| Stmt { kind, span: *span })
    })
}
