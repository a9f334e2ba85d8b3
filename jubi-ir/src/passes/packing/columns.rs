//! Packs a table whose every access names its column by a constant. Later passes then make one
//! load and one store do for all the columns of a word.
//!
//! ```text
//! t[i][0] + t[i][1]    becomes    (t[i][0] & 255) + (t[i][0] >> 8)
//! ```

use std::mem;

use cranelift_entity::SecondaryMap;

use super::{Field, Fields, Packable, Packing, index_tables, with_column};
use crate::passes::Out;
use crate::{Body, BufferId, Kernel, KernelOp, Operand, Scalar, StmtKind};

/// `is_near` says whether an iteration can reach a row as cheaply as its own.
pub(crate) fn pack_columns(
    kernel: &mut Kernel,
    packable: &Packable,
    is_near: impl Fn(Operand) -> bool,
) -> Packing {
    let packing = choose(kernel, packable, is_near);
    let Kernel { body: Body { root, types, .. }, buffers, .. } = kernel;
    root.walk_blocks_mut(&mut |block| {
        let mut out = Out::new(types);
        for stmt in mem::take(&mut block.stmts) {
            out.span = stmt.span;
            if let StmtKind::Op(result, op) = &stmt.kind
                && let Some(element) = op.element()
                && let Some(fields) = packing[element.buffer]
            {
                let column = element.indices[1].as_const().expect("it was chosen so").bits() as u32;
                let word = with_column(element, Operand::int((column / fields.count) as i32));
                let is_flag = buffers[element.buffer].element == Scalar::Boolean;
                let field = Field { word, fields, position: column % fields.count, is_flag };
                if let KernelOp::Store(_, value) = *op {
                    field.write(&mut out, value);
                } else if let Some(result) = *result {
                    let word = out.load(&field.word);
                    field.read(&mut out, result, word, 0);
                }
            } else {
                out.stmts.push(stmt);
            }
        }
        block.stmts = out.stmts;
    });
    for (id, buffer) in buffers {
        packing[id].into_iter().for_each(|fields| fields.apply(buffer));
    }
    packing
}

/// The tightest packing of each table in which some word has two columns that are used.
fn choose(kernel: &Kernel, packable: &Packable, is_near: impl Fn(Operand) -> bool) -> Packing {
    let mut barred = index_tables(&kernel.body.root);
    let mut columns: SecondaryMap<BufferId, Vec<u32>> = SecondaryMap::new();
    kernel.body.root.walk_ops(&mut |op| {
        let Some(element) = op.element() else { return };
        // A word that is stored must be one iteration's alone.
        let may_reach = |row| match op {
            KernelOp::Load(_) => row == kernel.iteration.into() || is_near(row),
            _ => row == kernel.iteration.into() && matches!(op, KernelOp::Store(..)),
        };
        match element.indices[..] {
            [row, Operand::Const(column)] if may_reach(row) && column.bits() >= 0 => {
                columns[element.buffer].push(column.bits() as u32)
            }
            _ => _ = barred.insert(element.buffer),
        }
    });
    let mut packing = Packing::new();
    for (id, columns) in columns.iter_mut().filter(|(id, _)| !barred.contains(*id)) {
        columns.sort_unstable();
        let share = |it: &Fields, a: u32, b: u32| a != b && a / it.count == b / it.count;
        let tightest = Fields::options(&kernel.buffers[id], packable[id]).last();
        packing[id] = tightest.filter(|it| columns.windows(2).any(|at| share(it, at[0], at[1])));
    }
    packing
}
