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
    let size = rounds * size_of(body);
    if size > LOOP_BUDGET.min(*budget) {
        return;
    }
    *budget -= size;

    let (mut stmts, mut current) = (Vec::new(), initial.clone());
    for _ in 0..rounds {
        let round = copy_round(body, params, &current, types, labels);
        current = round.exit.operands().to_vec();
        stmts.extend(round.stmts);
    }
    let mut last = Block { stmts: Vec::new(), exit: Exit::Break(*label, counted.results) };
    last.substitute(&params.iter().copied().zip(current).collect());
    *nest = Nest::Scope(Block { stmts, ..last });
}

/// Counts statements. A target without a multiplier makes long code of a product or a quotient.
pub(super) fn size_of(block: &Block<KernelOp>) -> usize {
    let mut size = 0;
    block.walk(&mut |stmt| {
        size += match stmt.kind {
            StmtKind::Arith(_, Arith::Binary(Binary::Mul | Binary::Div | Binary::Rem, ..)) => 16,
            _ => 1,
        }
    });
    size
}

/// The work of a counted loop for the given parameters, with values and labels of its own.
pub(super) fn copy_round(
    body: &Block<KernelOp>,
    params: &[Value],
    given: &[Operand],
    types: &mut PrimaryMap<Value, Type>,
    labels: &mut PrimaryMap<Label, ()>,
) -> Block<KernelOp> {
    let work = Block { stmts: body.stmts[Counted::HEADER..].to_vec(), exit: body.exit.clone() };
    renamed(work, params, given, types, labels)
}

/// The block for the given parameters, with values and labels of its own.
pub(super) fn renamed(
    mut block: Block<KernelOp>,
    params: &[Value],
    given: &[Operand],
    types: &mut PrimaryMap<Value, Type>,
    labels: &mut PrimaryMap<Label, ()>,
) -> Block<KernelOp> {
    let mut values: FxHashMap<Value, Operand> =
        params.iter().copied().zip(given.to_vec()).collect();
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
    // A parameter may be given as itself or as another, so each use is replaced just once.
    block.visit_operands_mut(&mut |operand| {
        *operand =
            operand.as_value().and_then(|value| values.get(&value).copied()).unwrap_or(*operand)
    });
    block.walk_blocks_mut(&mut |block| {
        if let Exit::Break(label, _) | Exit::Continue(label, _) = &mut block.exit {
            *label = new_labels.get(label).copied().unwrap_or(*label);
        }
    });
    block
}
