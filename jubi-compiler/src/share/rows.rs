//! Finds the rows of each buffer that a range of iterations owns.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use jubi_ir::{Arith, Binary, BufferId, Facts, Operand, Prepared, Range, StmtKind, Type, Value};

use super::Window;

/// An `int` that is `step` times the iteration, plus something within `rest`.
#[derive(Clone, Copy)]
pub struct Stride {
    pub step: i32,
    rest: Range,
}

impl Stride {
    /// How far it is from the iteration, if that is always the same.
    pub fn offset(self) -> Option<i32> {
        self.rest.as_single().filter(|_| self.step == 1).map(|offset| offset as i32)
    }

    /// `self + other * factor`, unless a part of that may wrap.
    fn plus(self, other: Stride, factor: i32) -> Option<Stride> {
        let [a, b] = [other.rest.min, other.rest.max].map(|end| end * i64::from(factor));
        let rest = Range { min: self.rest.min + a.min(b), max: self.rest.max + a.max(b) };
        let step = self.step.checked_add(other.step.checked_mul(factor)?)?;
        rest.is_within(Range::of_type(Type::I32)).then_some(Stride { step, rest })
    }
}

/// Which rows of each buffer the iterations own.
pub struct Rows<'k> {
    facts: &'k Facts,
    share: u32,
    /// The values that move with the iteration.
    strides: SecondaryMap<Value, Option<Stride>>,
    /// A buffer that is written has one window for all its accesses, or none.
    written: SecondaryMap<BufferId, Option<Option<Window>>>,
}

impl<'k> Rows<'k> {
    pub fn of(
        Prepared { kernel, facts }: &'k Prepared,
        share: u32,
        lengths: &PrimaryMap<BufferId, u32>,
    ) -> Rows<'k> {
        let mut rows =
            Rows { facts, share, strides: SecondaryMap::new(), written: SecondaryMap::new() };
        rows.strides[kernel.iteration] = Some(Stride { step: 1, rest: Range::exactly(0) });
        let mut accesses: SecondaryMap<BufferId, Vec<Stride>> = SecondaryMap::new();
        kernel.body.root.walk(&mut |stmt| match &stmt.kind {
            StmtKind::Arith(value, Arith::Binary(op, a, b))
                if kernel.body.types[*value] == Type::I32 =>
            {
                rows.strides[*value] = rows.combine(*op, *a, *b).filter(|stride| stride.step != 0);
            }
            StmtKind::Op(_, op) if let Some(element) = op.element() => {
                accesses[element.buffer].push(rows.stride(element.indices[0]));
            }
            StmtKind::Arith(..) | StmtKind::Op(..) | StmtKind::Nest { .. } => {}
        });
        let iterations = kernel.size(kernel.count, &[]) as i64;
        for (buffer, _) in kernel.usage().iter().filter(|(_, usage)| usage.writes()) {
            rows.written[buffer] = Some(rows.tile(&accesses[buffer], iterations, lengths[buffer]));
        }
        rows
    }

    /// The window in which all the accesses fall, if no two chips' would overlap.
    fn tile(&self, accesses: &[Stride], iterations: i64, length: u32) -> Option<Window> {
        let rest = accesses.iter().map(|access| access.rest).reduce(Range::union)?;
        let step = i64::from(accesses[0].step);
        let rows = step * i64::from(self.share);
        let is_tiled = accesses.iter().all(|access| access.step == accesses[0].step)
            && rest.max - rest.min < step
            && step * iterations + rest.max <= i32::MAX.into()
            && rows <= length.into();
        is_tiled.then_some(Window { start: rest.min as i32, rows: rows as u32 })
    }

    pub fn window(&self, buffer: BufferId, row: Stride) -> Option<Window> {
        self.written[buffer]
            .unwrap_or_else(|| row.offset().map(|start| Window { start, rows: self.share }))
    }

    pub fn stride(&self, operand: Operand) -> Stride {
        let moving = operand.as_value().and_then(|value| self.strides[value]);
        moving.unwrap_or_else(|| Stride { step: 0, rest: self.facts.range(operand) })
    }

    fn combine(&self, op: Binary, a: Operand, b: Operand) -> Option<Stride> {
        let zero = Stride { step: 0, rest: Range::exactly(0) };
        let constant = |operand: Operand| operand.as_const().map(|value| value.bits() as i32);
        match (op, constant(a), constant(b)) {
            (Binary::Add, ..) => self.stride(a).plus(self.stride(b), 1),
            (Binary::Sub, ..) => self.stride(a).plus(self.stride(b), -1),
            (Binary::Mul, Some(factor), _) => zero.plus(self.stride(b), factor),
            (Binary::Mul, _, Some(factor)) => zero.plus(self.stride(a), factor),
            (Binary::Shl, _, Some(count)) => {
                zero.plus(self.stride(a), 1i32.wrapping_shl(count as u32))
            }
            _ => None,
        }
    }
}
