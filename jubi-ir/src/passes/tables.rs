//! Makes a table of a flat array in which each iteration keeps to a row. Its elements stay in order.
//!
//! ```text
//! w[i * 30 + s], with w[3000]    becomes    w[i][s], with w[100][30]
//! ```

use std::mem;

use cranelift_entity::SecondaryMap;

use crate::analysis::{Known, Ranges};
use crate::{
    Arith, Binary, Body, BufferId, Kernel, KernelOp, Operand, Stmt, StmtKind, Type, Value,
};

/// How many operations deep an index is taken apart.
const DEPTH: u32 = 6;

/// `width * iteration + constant`, plus each term times its factor.
#[derive(Clone, Default)]
struct Index {
    width: i64,
    constant: i64,
    terms: Vec<(Operand, i64)>,
    /// How many rows from the iteration's own it lies.
    row: i64,
}

pub(crate) fn make_tables(kernel: &mut Kernel) {
    let mut definitions = SecondaryMap::new();
    let mut indices: SecondaryMap<BufferId, Vec<Option<Index>>> = SecondaryMap::new();
    Ranges::observing(kernel, &mut |stmt, known| match &stmt.kind {
        StmtKind::Arith(value, arith) => definitions[*value] = Some(*arith),
        StmtKind::Op(_, op) if let Some(element) = op.element() => {
            let parts = Parts { iteration: kernel.iteration, definitions: &definitions };
            let index = parts.of(element.indices[0], DEPTH);
            let last = known.range(kernel.iteration.into()).max;
            indices[element.buffer].push(index.and_then(|index| index.in_one_row(known, last)));
        }
        StmtKind::Op(..) | StmtKind::Nest { .. } => {}
    });
    let Kernel { buffers, body, iteration, .. } = kernel;
    for (id, buffer) in buffers {
        if let [Operand::Const(length)] = buffer.extents[..]
            && let Some(found) = indices[id].drain(..).collect::<Option<Vec<Index>>>()
            && let Some(width) = found.first().map(|index| index.width)
            && found.iter().all(|index| index.width == width)
            && length.bits() % width == 0
        {
            buffer.extents = [length.bits() / width, width].map(int).to_vec();
            let Body { root, types, .. } = body;
            let mut found = found.into_iter();
            rewrite(&mut root.stmts, id, &mut |out, span| {
                let index = found.next().expect("each access has been seen");
                index.spell(*iteration, &mut |op, a, b| {
                    let value = types.push(Type::I32);
                    out.push(Stmt { kind: StmtKind::Arith(value, Arith::Binary(op, a, b)), span });
                    value.into()
                })
            });
        }
    }
}

/// Gives each access to the buffer, in the order written, the indices that `indices` computes.
fn rewrite(
    stmts: &mut Vec<Stmt<KernelOp>>,
    buffer: BufferId,
    indices: &mut impl FnMut(&mut Vec<Stmt<KernelOp>>, crate::Span) -> Vec<Operand>,
) {
    for mut stmt in mem::take(stmts) {
        if let StmtKind::Op(_, op) = &mut stmt.kind
            && let Some(at) = op.element_mut()
            && at.buffer == buffer
        {
            at.indices = indices(stmts, stmt.span);
        }
        stmt.blocks_mut().for_each(|block| rewrite(&mut block.stmts, buffer, indices));
        stmts.push(stmt);
    }
}

struct Parts<'a> {
    iteration: Value,
    definitions: &'a SecondaryMap<Value, Option<Arith>>,
}

impl Parts<'_> {
    /// `None` if a factor is beyond an `int`.
    fn of(&self, operand: Operand, depth: u32) -> Option<Index> {
        let none = Index::default();
        let value = match operand {
            Operand::Const(constant) => return Some(Index { constant: constant.bits(), ..none }),
            Operand::Value(value) if value == self.iteration => {
                return Some(Index { width: 1, ..none });
            }
            Operand::Value(value) => value,
        };
        let whole = Index { terms: vec![(operand, 1)], ..Index::default() };
        let Some(Arith::Binary(op, a, b)) = self.definitions[value].filter(|_| depth > 0) else {
            return Some(whole);
        };
        let part = |operand| self.of(operand, depth - 1);
        let sum = match (op, a, b) {
            (Binary::Add, ..) => part(a)?.plus(part(b)?, 1)?,
            (Binary::Sub, ..) => part(a)?.plus(part(b)?, -1)?,
            (Binary::Mul, a, Operand::Const(by)) | (Binary::Mul, Operand::Const(by), a) => {
                none.plus(part(a)?, by.bits())?
            }
            (Binary::Shl, a, Operand::Const(by)) => none.plus(part(a)?, 1 << (by.bits() & 31))?,
            _ => return Some(whole),
        };
        Some(if sum.width == 0 { whole } else { sum })
    }
}

impl Index {
    fn plus(mut self, other: Index, factor: i64) -> Option<Index> {
        let scaled = |part: i64| i32::try_from(part.checked_mul(factor)?).ok().map(i64::from);
        self.width += scaled(other.width)?;
        self.constant += scaled(other.constant)?;
        for (term, by) in other.terms {
            self.terms.push((term, scaled(by)?));
        }
        Some(self)
    }

    /// Finds the row, if all that the terms may be leaves the index in the same one.
    fn in_one_row(self, known: &Known, last_iteration: i64) -> Option<Index> {
        let (mut low, mut high) = (self.constant, self.constant);
        for &(term, factor) in &self.terms {
            let range = known.range(term);
            let (a, b) = (range.min * factor, range.max * factor);
            (low, high) = (low.checked_add(a.min(b))?, high.checked_add(a.max(b))?);
        }
        let row = low.checked_div_euclid(self.width).filter(|_| self.width > 1)?;
        // An index that wraps could be in bounds although its row is not.
        let last = high.checked_add(self.width.checked_mul(last_iteration)?)?;
        let is_near = [low, last].iter().all(|&end| i32::try_from(end).is_ok());
        (is_near && high.div_euclid(self.width) == row).then_some(Index { row, ..self })
    }

    fn spell(
        &self,
        iteration: Value,
        emit: &mut impl FnMut(Binary, Operand, Operand) -> Operand,
    ) -> Vec<Operand> {
        let sum = self.terms.iter().fold(int(0), |sum, &(term, factor)| {
            let scaled = emit(Binary::Mul, term, int(factor));
            emit(Binary::Add, sum, scaled)
        });
        let column = emit(Binary::Add, sum, int(self.constant - self.row * self.width));
        vec![emit(Binary::Add, iteration.into(), int(self.row)), column]
    }
}

fn int(value: i64) -> Operand {
    Operand::int(value as i32)
}
