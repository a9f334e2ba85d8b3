//! Makes each way to fault a statement of its own, and removes those that cannot happen.

use std::mem;

use rustc_hash::FxHashMap;

use crate::analysis::Ranges;
use crate::{Block, Check, Const, Kernel, KernelOp, Operand, Stmt, StmtKind};

pub(crate) fn insert_checks(kernel: &mut Kernel) {
    let Kernel { body, buffers, .. } = kernel;
    body.root.walk_blocks_mut(&mut |block| {
        for stmt in mem::take(&mut block.stmts) {
            let checks: Vec<Check> = match &stmt.kind {
                StmtKind::Arith(result, arith) => arith
                    .risky_divisor(body.types[*result])
                    .map(Check::NonZero)
                    .into_iter()
                    .collect(),
                StmtKind::Op(_, op) => (op.element().into_iter())
                    .flat_map(|element| {
                        element.indices.iter().zip(&buffers[element.buffer].extents)
                    })
                    .map(|(&index, &extent)| Check::InBounds { index, extent })
                    .collect(),
                StmtKind::Nest { .. } => Vec::new(),
            };
            let span = stmt.span;
            let kinds = checks.into_iter().map(|check| StmtKind::Op(None, KernelOp::Check(check)));
            block.stmts.extend(kinds.map(|kind| Stmt { kind, span }));
            block.stmts.push(stmt);
        }
    });
}

/// Also replaces each value that can only be one number by that number.
pub(crate) fn drop_proved_checks(kernel: &mut Kernel) {
    let mut proved = Vec::new();
    let ranges = Ranges::observing(kernel, &mut |stmt, known| {
        if let StmtKind::Op(_, KernelOp::Check(check)) = stmt.kind {
            proved.push(known.proves(check));
        }
    });
    let mut proved = proved.into_iter();
    drop_marked(&mut kernel.body.root, &mut proved);

    let constants: FxHashMap<_, _> = (kernel.body.types.iter())
        .filter_map(|(value, &ty)| {
            let bits = ranges.of(value.into()).as_single()?;
            Some((value, Operand::Const(Const::from_bits(ty, bits))))
        })
        .collect();
    kernel.body.root.substitute(&constants);
}

fn drop_marked(block: &mut Block<KernelOp>, proved: &mut impl Iterator<Item = bool>) {
    block.stmts.retain_mut(|stmt| {
        stmt.blocks_mut().for_each(|inner| drop_marked(inner, proved));
        !(matches!(stmt.kind, StmtKind::Op(_, KernelOp::Check(_))) && proved.next() == Some(true))
    });
}
