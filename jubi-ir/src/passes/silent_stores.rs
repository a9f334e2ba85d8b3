//! Guards a store in a loop that may write back what was loaded, so that it can be skipped.
//!
//! ```text
//! x = a[k]; y = c ? x + 1 : x; a[k] = y    becomes    …; if y != x { a[k] = y }
//! ```

use std::mem;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::{reached, stored_by};
use crate::{Arith, Block, Body, Compare, Element, Exit, Joins, Kernel, KernelOp, Nest, Operand};
use crate::{Binary, Stmt, StmtKind, Type, Unary, Value};

/// How many statements before a store its element may have been loaded.
const REACH: usize = 32;

const ZERO: Operand = Operand::int(0);

/// Returns whether there were any.
pub(crate) fn guard_silent_stores(kernel: &mut Kernel) -> bool {
    let (sources, repeated) = (sources(&kernel.body.root), kernel.body.root.defined_in_loops());
    let Body { types, labels, root, .. } = &mut kernel.body;
    let labels_before = labels.len();
    root.walk_blocks_mut(&mut |block| {
        for stmt in mem::take(&mut block.stmts) {
            if let StmtKind::Op(_, KernelOp::Store(element, new)) = &stmt.kind
                && let Some(old) = last_load(&block.stmts, element)
                && repeated.contains(old)
                && !types[old].is_float()
                && reached(vec![*new], &sources).contains(old)
            {
                let (span, differs, label) = (stmt.span, types.push(Type::Bool), labels.push(()));
                let kind = StmtKind::Arith(differs, Arith::Compare(Compare::Ne, *new, old.into()));
                let arm = |stmts| Block { stmts, exit: Exit::Break(label, Vec::new()) };
                let (then, otherwise) = (arm(vec![stmt]), arm(Vec::new()));
                let nest = Nest::If { test: differs.into(), then, otherwise };
                let guard = StmtKind::Nest { label, results: Vec::new(), nest };
                block.stmts.extend([kind, guard].map(|kind| Stmt { kind, span }));
            } else {
                block.stmts.push(stmt);
            }
        }
    });
    labels.len() > labels_before
}

/// For each value, those that it may be a copy of.
fn sources(root: &Block<KernelOp>) -> SecondaryMap<Value, Vec<Operand>> {
    let joins = Joins::of(root);
    let mut sources: SecondaryMap<Value, Vec<Operand>> = SecondaryMap::new();
    root.walk_blocks(&mut |block| {
        for (&value, &operand) in joins.fed_by(&block.exit).iter().zip(block.exit.operands()) {
            sources[value].push(operand);
        }
    });
    // A term that has been masked is often zero.
    let mut masked = FxHashSet::default();
    root.walk(&mut |stmt| {
        let StmtKind::Arith(value, arith) = stmt.kind else { return };
        match arith {
            Arith::Unary(Unary::Convert(_), from) => sources[value].push(from),
            Arith::Select(_, _, ZERO) => _ = masked.insert(Operand::Value(value)),
            Arith::Binary(Binary::And, _, from) | Arith::Binary(_, from, Operand::Const(_))
                if masked.contains(&from) =>
            {
                masked.insert(value.into());
            }
            Arith::Binary(Binary::Add | Binary::Sub, from, term) if masked.contains(&term) => {
                sources[value].push(from)
            }
            _ => {}
        }
    });
    sources
}

/// The value that the element still holds after the statements, if one of them loads it.
fn last_load(stmts: &[Stmt<KernelOp>], element: &Element) -> Option<Value> {
    let recent = stmts.iter().rev().take(REACH);
    let mut intact = recent.take_while(|stmt| !stored_by(stmt).contains(element.buffer));
    intact.find_map(|stmt| match &stmt.kind {
        StmtKind::Op(value, KernelOp::Load(loaded)) if loaded == element => *value,
        _ => None,
    })
}
