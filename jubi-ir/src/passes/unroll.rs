//! Writes out the rounds of a short loop, so that its counter is a constant in each.
//!
//! ```text
//! for (k = 0; k < 2; k++) s += a[k]    becomes    s += a[0]; s += a[1]
//! ```

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::{Checks, simplify_kernel};
use crate::{Arith, Binary, Type, Value};
use crate::{Block, Body, Counted, Exit, Kernel, KernelOp, Label, Nest, Operand, Stmt, StmtKind};

const MOST_ROUNDS: usize = 16;
/// The most statements that one loop may become, and that all of a kernel's may add.
const LOOP_BUDGET: usize = 320;
const KERNEL_BUDGET: usize = 1600;

/// An outer loop's counter may be an inner one's bound, so this goes on while it finds any.
pub(crate) fn unroll_short_loops(kernel: &mut Kernel) {
    let mut budget = KERNEL_BUDGET;
    loop {
        let Body { types, labels, root, .. } = &mut kernel.body;
        let before = budget;
        root.walk_blocks_mut(&mut |block| {
            block.stmts.iter_mut().for_each(|stmt| unroll(stmt, types, labels, &mut budget));
        });
        if budget == before {
            return;
        }
        simplify_kernel(&mut kernel.body, Checks::Explicit);
    }
}

fn unroll(
    stmt: &mut Stmt<KernelOp>,
    types: &mut PrimaryMap<Value, Type>,
    labels: &mut PrimaryMap<Label, ()>,
    budget: &mut usize,
) {
    let StmtKind::Nest { label, nest, .. } = &mut stmt.kind else { return };
    let Some(counted) = Counted::of(*label, nest) else { return };
    let (Some(rounds), Nest::Loop { params, initial, body }) =
        (counted.rounds(MOST_ROUNDS), &*nest)
    else {
        return;
    };
    let mut size = 0;
    body.walk(&mut |stmt| size += rounds * weight(stmt));
    if size > LOOP_BUDGET.min(*budget) {
        return;
    }
    *budget -= size;

    let given = |operands: &[Operand]| params.iter().copied().zip(operands.to_vec()).collect();
    let (mut stmts, mut current) = (Vec::new(), initial.clone());
    for _ in 0..rounds {
        let work = body.stmts[Counted::HEADER..].to_vec();
        let mut round = Block { stmts: work, exit: body.exit.clone() };
        rename(&mut round, given(&current), types, labels);
        current = round.exit.operands().to_vec();
        stmts.extend(round.stmts);
    }
    let mut last = Block { stmts: Vec::new(), exit: Exit::Break(*label, counted.results) };
    last.substitute(&given(&current));
    *nest = Nest::Scope(Block { stmts, ..last });
}

/// A target without a multiplier makes long code of these.
fn weight(stmt: &Stmt<KernelOp>) -> usize {
    match stmt.kind {
        StmtKind::Arith(_, Arith::Binary(Binary::Mul | Binary::Div | Binary::Rem, ..)) => 16,
        _ => 1,
    }
}

/// Gives a copied block values and labels of its own, and makes the given replacements.
fn rename(
    block: &mut Block<KernelOp>,
    mut values: FxHashMap<Value, Operand>,
    types: &mut PrimaryMap<Value, Type>,
    labels: &mut PrimaryMap<Label, ()>,
) {
    let mut renew = |value: &mut Value| {
        let new = types.push(types[*value]);
        values.insert(std::mem::replace(value, new), new.into());
    };
    let mut new_labels = FxHashMap::default();
    block.walk_blocks_mut(&mut |block| {
        for stmt in &mut block.stmts {
            match &mut stmt.kind {
                StmtKind::Arith(result, _) => renew(result),
                StmtKind::Op(result, _) => result.iter_mut().for_each(&mut renew),
                StmtKind::Nest { label, results, nest } => {
                    let new = labels.push(());
                    new_labels.insert(std::mem::replace(label, new), new);
                    results.iter_mut().for_each(&mut renew);
                    if let Nest::Loop { params, .. } = nest {
                        params.iter_mut().for_each(&mut renew);
                    }
                }
            }
        }
    });
    block.substitute(&values);
    block.walk_blocks_mut(&mut |block| {
        if let Exit::Break(label, _) | Exit::Continue(label, _) = &mut block.exit {
            *label = new_labels.get(label).copied().unwrap_or(*label);
        }
    });
}
