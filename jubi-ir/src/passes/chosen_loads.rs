//! Chooses between two places rather than between what they hold, which saves a thread one load.
//!
//! ```text
//! x = a[i]; y = a[j]; z = t ? x : y    becomes    k = t ? i : j; z = a[k]
//! ```

use std::mem;

use rustc_hash::FxHashMap;

use crate::{Arith, Element, Kernel, KernelOp, Operand, Stmt, StmtKind, Type};

pub(crate) fn choose_before_loading(kernel: &mut Kernel) {
    let (usage, uses) = (kernel.usage(), kernel.body.root.count_uses());
    let mut loads = FxHashMap::default();
    kernel.body.root.walk(&mut |stmt| {
        if let StmtKind::Op(Some(value), KernelOp::Load(Element { buffer, indices })) = &stmt.kind
            && let ([index], 1) = (&indices[..], uses[*value])
            && !usage[*buffer].stores
        {
            loads.insert(Operand::Value(*value), (*buffer, *index));
        }
    });
    let types = &mut kernel.body.types;
    kernel.body.root.walk_blocks_mut(&mut |block| {
        for mut stmt in mem::take(&mut block.stmts) {
            if let StmtKind::Arith(result, Arith::Select(test, a, b)) = stmt.kind
                && let (Some(&(buffer, i)), Some(&(other, j))) = (loads.get(&a), loads.get(&b))
                && buffer == other
            {
                let index = types.push(Type::I32);
                let kind = StmtKind::Arith(index, Arith::Select(test, i, j));
                block.stmts.push(Stmt { kind, span: stmt.span });
                let element = Element { buffer, indices: vec![index.into()] };
                stmt.kind = StmtKind::Op(Some(result), KernelOp::Load(element));
            }
            block.stmts.push(stmt);
        }
    });
}
