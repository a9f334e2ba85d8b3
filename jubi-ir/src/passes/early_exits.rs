//! Turns an early exit into an `else`, where the rest of the block goes the same way.
//!
//! ```text
//! if c { break L(x) }; y = …; break L(y)    becomes    r = if c { x } else { y = …; y }; break L(r)
//! ```

use std::mem;

use cranelift_entity::PrimaryMap;

use crate::{Block, Body, Exit, Nest, Op, Operand, Stmt, StmtKind, Type, Value, type_of};

/// No block is nested further than this. A long run of early exits would otherwise become as deep
/// as it is long, and every later pass would pay for that.
const MAX_DEPTH: usize = 64;

/// Returns whether anything changed.
pub(super) fn nest_early_exits<O: Op>(body: &mut Body<O>) -> bool {
    let mut changed = false;
    nest(&mut body.root, &mut body.types, &mut changed);
    changed
}

/// Returns how deeply the block then nests.
fn nest<O: Op>(
    block: &mut Block<O>,
    types: &mut PrimaryMap<Value, Type>,
    changed: &mut bool,
) -> usize {
    let depth_of = |stmt: &mut Stmt<O>| {
        stmt.blocks_mut().map(|inner| nest(inner, types, changed) + 1).max().unwrap_or(0)
    };
    let depths: Vec<usize> = block.stmts.iter_mut().map(depth_of).collect();
    let mut depth = 0;
    for (position, own) in depths.into_iter().enumerate().rev() {
        let has_sunk = depth < MAX_DEPTH && sink_rest(block, position);
        depth = own.max(depth + usize::from(has_sunk));
        *changed |= hoist_exit(block, types);
    }
    depth
}

/// Moves what follows the `if` at `position` into its one arm that reaches there, if it can.
fn sink_rest<O: Op>(block: &mut Block<O>, position: usize) -> bool {
    let StmtKind::Nest { label, results, nest: Nest::If { then, otherwise, .. } } =
        &mut block.stmts[position].kind
    else {
        return false;
    };
    let then_leaves = same_target(&then.exit, &block.exit);
    let (leaving, staying) = if then_leaves { (then, otherwise) } else { (otherwise, then) };
    let rejoins = |exit: &Exit| exit.breaks_to(*label);
    if !same_target(&leaving.exit, &block.exit)
        || !rejoins(&staying.exit)
        || leaving.has_inner_exit(&rejoins)
        || staying.has_inner_exit(&rejoins)
    {
        return false;
    }
    let given = results.drain(..).zip(staying.exit.operands().iter().copied()).collect();
    let stmts = block.stmts.split_off(position + 1);
    let mut rest = Block { stmts, exit: mem::replace(&mut block.exit, Exit::Unreachable) };
    rest.substitute(&given);
    let staying = block.stmts[position].blocks_mut().nth(then_leaves.into());
    let staying = staying.expect("an `if` has two arms");
    staying.stmts.extend(rest.stmts);
    staying.exit = rest.exit;
    true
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
