//! Turns an early exit into an `else`, where the rest of the block goes the same way.
//!
//! ```text
//! if c { break L(x) }; y = …; break L(y)    becomes    r = if c { x } else { y = …; y }; break L(r)
//! ```

use std::mem;

use cranelift_entity::PrimaryMap;

use crate::{Block, Body, Exit, Nest, Op, Operand, StmtKind, Type, Value, type_of};

/// Returns whether anything changed.
pub(super) fn nest_early_exits<O: Op>(body: &mut Body<O>) -> bool {
    let mut changed = false;
    body.root.walk_blocks_mut(&mut |block| {
        for position in (0..block.stmts.len()).rev() {
            sink_rest(block, position);
            changed |= hoist_exit(block, &mut body.types);
        }
    });
    changed
}

/// Moves what follows the `if` at `position` into its one arm that reaches there.
fn sink_rest<O: Op>(block: &mut Block<O>, position: usize) {
    let (head, rest) = block.stmts.split_at_mut(position + 1);
    let StmtKind::Nest { label, results, nest: Nest::If { then, otherwise, .. } } =
        &mut head[position].kind
    else {
        return;
    };
    let (leaving, staying) =
        if same_target(&then.exit, &block.exit) { (then, otherwise) } else { (otherwise, then) };
    let rejoins = |exit: &Exit| exit.breaks_to(*label);
    if !same_target(&leaving.exit, &block.exit)
        || !rejoins(&staying.exit)
        || leaving.has_inner_exit(&rejoins)
        || staying.has_inner_exit(&rejoins)
    {
        return;
    }
    let mut rest =
        Block { stmts: rest.to_vec(), exit: mem::replace(&mut block.exit, Exit::Unreachable) };
    rest.substitute(&results.drain(..).zip(staying.exit.operands().iter().copied()).collect());
    staying.stmts.extend(rest.stmts);
    staying.exit = rest.exit;
    block.stmts.truncate(position + 1);
}

/// Where both arms of a block's last `if` go the same way, lets the block go there instead.
fn hoist_exit<O>(block: &mut Block<O>, types: &mut PrimaryMap<Value, Type>) -> bool {
    let Some(StmtKind::Nest { label, results, nest: Nest::If { then, otherwise, .. } }) =
        block.stmts.last_mut().map(|stmt| &mut stmt.kind)
    else {
        return false;
    };
    let rejoins = |exit: &Exit| exit.breaks_to(*label);
    if !same_target(&then.exit, &otherwise.exit)
        || then.has_exit(&rejoins)
        || otherwise.has_exit(&rejoins)
    {
        return false;
    }
    block.exit = then.exit.clone();
    results.clear();
    for operand in block.exit.operands_mut() {
        let result = types.push(type_of(types, *operand));
        results.push(result);
        *operand = Operand::Value(result);
    }
    for arm in [then, otherwise] {
        arm.exit = Exit::Break(*label, arm.exit.operands().to_vec());
    }
    true
}

fn same_target(a: &Exit, b: &Exit) -> bool {
    a.label().is_some() && a.label() == b.label() && mem::discriminant(a) == mem::discriminant(b)
}
