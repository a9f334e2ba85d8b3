//! Arithmetic whose result is a constant or one of its own operands.

use cranelift_entity::PrimaryMap;

use crate::{Arith, Binary, Const, Operand, Type, Unary, Value, type_of};

pub(crate) fn fold(arith: Arith, types: &PrimaryMap<Value, Type>) -> Option<Operand> {
    if let Some(constant) = arith.eval_known(Operand::as_const) {
        return Some(constant.into());
    }
    match arith {
        Arith::Unary(Unary::Convert(to), a) => {
            (type_of(types, a).scalar() == Some(to)).then_some(a)
        }
        Arith::Binary(op, a, b) if !type_of(types, a).is_float() => with_constant(op, a, b)
            .or_else(|| with_constant(op, b, a).filter(|_| op.is_commutative())),
        Arith::Select(Operand::TRUE, a, _) | Arith::Select(Operand::FALSE, _, a) => Some(a),
        Arith::Select(test, Operand::TRUE, Operand::FALSE) => Some(test),
        Arith::Select(_, a, b) => (a == b).then_some(a),
        Arith::Unary(..) | Arith::Binary(..) | Arith::Compare(..) | Arith::Fma(..) => None,
    }
}

/// `a op b` for integers or booleans, where `b` may be a constant that decides it.
/// `a | true` and `a & 0` are left to the range analysis: folded here, `found |= true` would no
/// longer be seen as a reduction.
fn with_constant(op: Binary, a: Operand, b: Operand) -> Option<Operand> {
    use Binary::*;
    let constant = b.as_const()?;
    let all_ones = constant == Const::from_bits(constant.ty(), -1);
    match (op, constant.bits()) {
        (Add | Sub | Or | Xor | Shl | Shr | Ushr, 0) | (Mul | Div, 1) => Some(a),
        (Mul, 0) => Some(b),
        (And, _) if all_ones => Some(a),
        _ => None,
    }
}
