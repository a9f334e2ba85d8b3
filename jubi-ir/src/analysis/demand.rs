//! Demanded bits: how many low bits of each value can affect a result.
//!
//! In `(short) (a + b)` only 16 bits of the sum matter, and so only 16 of `a` and of `b`.

use cranelift_entity::SecondaryMap;

use super::Ranges;
use crate::{
    Arith, Binary, Block, Joins, Kernel, KernelOp, Nest, Op, Operand, Range, Reduce, Scalar,
    StmtKind, Type, Unary, Value,
};

const ALL: u32 = 64;

/// A store demands at least `stored` bits.
pub(super) fn demanded_bits(
    kernel: &Kernel,
    ranges: &Ranges,
    stored: u32,
) -> SecondaryMap<Value, u32> {
    let joins = Joins::of(&kernel.body.root);
    let mut demand =
        Demand { kernel, ranges, stored, joins: &joins, bits: SecondaryMap::new(), grew: true };
    while std::mem::take(&mut demand.grew) {
        demand.block(&kernel.body.root);
    }
    demand.bits
}

struct Demand<'a> {
    kernel: &'a Kernel,
    ranges: &'a Ranges,
    stored: u32,
    joins: &'a Joins,
    bits: SecondaryMap<Value, u32>,
    grew: bool,
}

impl Demand<'_> {
    fn block(&mut self, block: &Block<KernelOp>) {
        self.pass_on(self.joins.fed_by(&block.exit), block.exit.operands());
        for stmt in block.stmts.iter().rev() {
            stmt.blocks().for_each(|inner| self.block(inner));
            match &stmt.kind {
                StmtKind::Arith(result, arith) => self.arith(*arith, *result),
                StmtKind::Op(_, op) => self.op(op),
                StmtKind::Nest { nest: Nest::Loop { params, initial, .. }, .. } => {
                    self.pass_on(params, initial)
                }
                StmtKind::Nest { .. } => self.demand_all(stmt.operands()),
            }
        }
    }

    fn op(&mut self, op: &KernelOp) {
        let element_type = |buffer| self.kernel.buffers[buffer].element;
        let (value, bits) = match op {
            KernelOp::Load(_) | KernelOp::Check(_) => return self.demand_all(op.operands()),
            KernelOp::Store(element, value) => {
                (value, bits_of(element_type(element.buffer)).max(self.stored))
            }
            KernelOp::Update(element, reduce, value) => {
                (value, reduced_bits(*reduce, element_type(element.buffer)))
            }
            KernelOp::Accumulate(total, value) => {
                let total = &self.kernel.totals[*total];
                (value, reduced_bits(total.reduce, total.scalar))
            }
        };
        self.demand(*value, bits);
        self.demand_all(
            op.element().into_iter().flat_map(|element| element.indices.iter().copied()),
        );
    }

    fn arith(&mut self, arith: Arith, result: Value) {
        use Binary::*;
        let (bits, ty) = (self.bits[result], self.kernel.body.types[result]);
        let counts =
            |count| self.ranges.of(count).as_shift_count(if ty == Type::I64 { 64 } else { 32 });
        // Where one side of an `&` has only zeros, the other side does not matter.
        let masked_by =
            |mask: Operand| mask.as_const().and_then(|_| self.ranges.of(mask).unsigned_bits());
        let demands = match arith {
            _ if !ty.is_integer() => return self.demand_all(arith.operands()),
            Arith::Unary(Unary::Neg | Unary::Not, a) => vec![(a, bits)],
            // On whole words, a cast that changes nothing is then free.
            Arith::Unary(Unary::Convert(to), a)
                if self.stored > 1 && self.ranges.of(a).is_within(Range::of_scalar(to)) =>
            {
                vec![(a, bits)]
            }
            Arith::Unary(Unary::Convert(to), a) => vec![(a, bits.min(bits_of(to)))],
            Arith::Binary(Add | Sub | Mul | Or | Xor, a, b) => vec![(a, bits), (b, bits)],
            Arith::Binary(And, a, b) => {
                vec![
                    (a, bits.min(masked_by(b).unwrap_or(ALL))),
                    (b, bits.min(masked_by(a).unwrap_or(ALL))),
                ]
            }
            Arith::Binary(Shl, a, count) => {
                vec![(a, bits.saturating_sub(counts(count).min as u32)), (count, 6)]
            }
            Arith::Binary(Shr | Ushr, a, count) => {
                vec![(a, bits + counts(count).max as u32), (count, 6)]
            }
            Arith::Select(test, a, b) => vec![(test, ALL), (a, bits), (b, bits)],
            Arith::Unary(..)
            | Arith::Binary(Div | Rem | Min | Max, ..)
            | Arith::Compare(..)
            | Arith::Fma(..) => {
                return self.demand_all(arith.operands());
            }
        };
        demands.into_iter().for_each(|(operand, bits)| self.demand(operand, bits));
    }

    fn pass_on(&mut self, values: &[Value], operands: &[Operand]) {
        values
            .iter()
            .zip(operands)
            .for_each(|(&value, &operand)| self.demand(operand, self.bits[value]));
    }

    fn demand_all(&mut self, operands: impl IntoIterator<Item = Operand>) {
        operands.into_iter().for_each(|operand| self.demand(operand, ALL));
    }

    fn demand(&mut self, operand: Operand, bits: u32) {
        let Operand::Value(value) = operand else { return };
        let ty = self.kernel.body.types[value];
        let whole = ty.scalar().map_or(ALL, bits_of);
        let bits = if ty.is_integer() { bits.clamp(1, whole) } else { whole };
        if bits > self.bits[value] {
            self.bits[value] = bits;
            self.grew = true;
        }
    }
}

fn bits_of(scalar: Scalar) -> u32 {
    if scalar == Scalar::Boolean { 1 } else { 8 * scalar.bytes() as u32 }
}

fn reduced_bits(reduce: Reduce, scalar: Scalar) -> u32 {
    match reduce {
        Reduce::Add | Reduce::And | Reduce::Or | Reduce::Xor => bits_of(scalar),
        Reduce::Min | Reduce::Max => ALL,
    }
}
