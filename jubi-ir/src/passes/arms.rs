//! Does once what both arms of an `if` do. Under a mask both arms run, so this halves its cost.
//!
//! ```text
//! if c { a[i] = x >> 1 ^ y } else { a[i] = x >> 1 }    becomes    t = x >> 1; a[i] = c ? t ^ y : t
//! ```

use std::mem;

use rustc_hash::FxHashMap;

use super::is_left;
use crate::{Block, Body, Element, Exit, Kernel, KernelOp, Nest, Operand, Stmt, StmtKind, type_of};

/// How far into an arm to look, which keeps the search linear.
const REACH: usize = 32;

pub(crate) fn share_between_arms(kernel: &mut Kernel) {
    let Body { types, root, .. } = &mut kernel.body;
    root.walk_blocks_mut(&mut |block| {
        for mut stmt in mem::take(&mut block.stmts) {
            let (span, mut stores) = (stmt.span, Vec::new());
            if let StmtKind::Nest { label, results, nest: Nest::If { then, otherwise, .. } } =
                &mut stmt.kind
            {
                while let Some((first, second)) = common_start(then, otherwise) {
                    let (kept, twin) = (then.stmts.remove(first), otherwise.stmts.remove(second));
                    let same = (twin.results()[0], kept.results()[0].into());
                    otherwise.substitute(&FxHashMap::from_iter([same]));
                    block.stmts.push(kept);
                }
                let rejoins =
                    |arm: &Block<KernelOp>| arm.exit.breaks_to(*label) && !is_left(&arm.stmts);
                while let Some(element) = common_store(then, otherwise)
                    && rejoins(then)
                    && rejoins(otherwise)
                {
                    let [value, _] = [&mut *then, otherwise].map(|arm| yield_stored(arm, &element));
                    let result = types.push(type_of(types, value));
                    results.push(result);
                    let kind = StmtKind::Op(None, KernelOp::Store(element, result.into()));
                    stores.push(Stmt { kind, span });
                }
            }
            block.stmts.push(stmt);
            block.stmts.extend(stores.into_iter().rev());
        }
    });
}

/// The places of one computation in both arms. Equal operands come from outside both.
fn common_start(a: &Block<KernelOp>, b: &Block<KernelOp>) -> Option<(usize, usize)> {
    openings(a).find_map(|(first, ours)| {
        let twin = openings(b).find(|(_, theirs)| match (ours, theirs) {
            (StmtKind::Arith(_, ours), StmtKind::Arith(_, theirs)) => ours == theirs,
            (StmtKind::Op(_, ours), StmtKind::Op(_, theirs)) => ours == theirs,
            _ => false,
        });
        Some((first, twin?.0))
    })
}

/// What an arm computes and loads before anything that might guard or change it.
fn openings(arm: &Block<KernelOp>) -> impl Iterator<Item = (usize, &StmtKind<KernelOp>)> {
    let kinds = arm.stmts.iter().map(|stmt| &stmt.kind).take(REACH).enumerate();
    kinds.take_while(|(_, kind)| {
        matches!(kind, StmtKind::Arith(..) | StmtKind::Op(Some(_), KernelOp::Load(_)))
    })
}

fn common_store(a: &Block<KernelOp>, b: &Block<KernelOp>) -> Option<Element> {
    // Most arms store nothing, which is quickly seen.
    let is_store = |it: &Stmt<KernelOp>| matches!(it.kind, StmtKind::Op(_, KernelOp::Store(..)));
    [a, b].iter().all(|arm| arm.stmts.iter().any(is_store)).then_some(())?;
    let theirs = last_stores(b);
    last_stores(a).into_iter().find(|element| theirs.contains(element)).cloned()
}

/// The elements that an arm stores after all else that it does to their buffers.
fn last_stores(arm: &Block<KernelOp>) -> Vec<&Element> {
    let (mut stores, mut touched) = (Vec::new(), Vec::new());
    for stmt in arm.stmts.iter().rev().take(REACH) {
        if let StmtKind::Op(_, KernelOp::Store(element, _)) = &stmt.kind
            && !touched.contains(&element.buffer)
        {
            stores.push(element);
        }
        stmt.walk(&mut |stmt| {
            if let StmtKind::Op(_, op) = &stmt.kind {
                touched.extend(op.element().map(|element| element.buffer));
            }
        });
    }
    stores
}

/// Turns an arm's last store to the element into an operand of its exit.
fn yield_stored(arm: &mut Block<KernelOp>, element: &Element) -> Operand {
    let mut stmts = arm.stmts.iter().enumerate().rev();
    let found = stmts.find_map(|(at, stmt)| match &stmt.kind {
        StmtKind::Op(_, KernelOp::Store(stored, value)) if stored == element => Some((at, *value)),
        _ => None,
    });
    let (Some((at, value)), Exit::Break(_, operands)) = (found, &mut arm.exit) else {
        unreachable!("the arm stores it and then rejoins")
    };
    operands.push(value);
    arm.stmts.remove(at);
    value
}
