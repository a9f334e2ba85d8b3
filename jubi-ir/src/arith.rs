//! Arithmetic and its meaning, written once for the constant folders and the interpreter.

use std::cmp::Ordering;

use crate::{Const, Operand, Scalar, Type};

/// An operation on primitive values. It has no effect, except that integer division by zero faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arith {
    Unary(Unary, Operand),
    /// Both operands have the result's type, except that a shift's count is always an `int`.
    Binary(Binary, Operand, Operand),
    /// Booleans and references compare only with `Eq` and `Ne`.
    Compare(Compare, Operand, Operand),
    /// The second operand if the first is true, else the third.
    Select(Operand, Operand, Operand),
    /// `a * b + c` on floats, rounded once.
    Fma(Operand, Operand, Operand),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    /// `!` on a boolean, `~` on an integer.
    Not,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    /// The nearest whole number, with ties to even.
    Rint,
    /// `Float.floatToIntBits` or `Double.doubleToLongBits`.
    ToBits,
    /// The `float` with an `int`'s bits, or the `double` with a `long`'s.
    FromBits,
    /// Java's cast from any numeric type to another. Never from or to a boolean.
    Convert(Scalar),
}

/// `And`, `Or` and `Xor` also take booleans; the others take numbers, and shifts integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    /// Like the other shifts, it uses the low 5 or 6 bits of the count.
    Shl,
    Shr,
    Ushr,
    /// `Math.min`: NaN wins, and -0.0 is below 0.0.
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Arith {
    /// The result for the operands' values, or `None` for an integer division by zero.
    pub fn eval(self, value_of: impl Fn(Operand) -> Const) -> Option<Const> {
        Some(match self {
            Arith::Unary(op, a) => op.eval(value_of(a)),
            Arith::Binary(op, a, b) => op.eval(value_of(a), value_of(b))?,
            Arith::Compare(op, a, b) => Const::Bool(op.eval(value_of(a), value_of(b))),
            Arith::Select(test, a, b) => {
                value_of(if value_of(test) == Const::Bool(true) { a } else { b })
            }
            Arith::Fma(a, b, c) => {
                match (Float::of(value_of(a)), Float::of(value_of(b)), Float::of(value_of(c))) {
                    (Float::F32(a), Float::F32(b), Float::F32(c)) => Const::float(a.mul_add(b, c)),
                    (a, b, c) => Const::double(a.widen().mul_add(b.widen(), c.widen())),
                }
            }
        })
    }

    /// The same, but also `None` if an operand's value is not known.
    pub fn eval_known(mut self, known: impl Fn(Operand) -> Option<Const>) -> Option<Const> {
        let mut are_known = true;
        self.visit_operands_mut(&mut |operand| are_known &= known(*operand).is_some());
        are_known.then(|| self.eval(|operand| known(operand).expect("all are known")))?
    }

    pub fn result_type(self, type_of: impl Fn(Operand) -> Type) -> Type {
        match self {
            Arith::Unary(op, a) => op.result_type(type_of(a)),
            Arith::Binary(_, a, _) | Arith::Select(_, a, _) | Arith::Fma(a, _, _) => type_of(a),
            Arith::Compare(..) => Type::Bool,
        }
    }

    /// The divisor, if this operation faults when that is zero and it is not a non-zero constant.
    pub fn risky_divisor(self, result: Type) -> Option<Operand> {
        let Arith::Binary(Binary::Div | Binary::Rem, _, divisor) = self else { return None };
        let safe = divisor.as_const().is_some_and(|constant| constant.bits() != 0);
        (result.is_integer() && !safe).then_some(divisor)
    }

    pub fn visit_operands_mut(&mut self, visit: &mut dyn FnMut(&mut Operand)) {
        match self {
            Arith::Unary(_, a) => visit(a),
            Arith::Binary(_, a, b) | Arith::Compare(_, a, b) => [a, b].into_iter().for_each(visit),
            Arith::Select(a, b, c) | Arith::Fma(a, b, c) => [a, b, c].into_iter().for_each(visit),
        }
    }
}

impl Unary {
    pub fn result_type(self, operand: Type) -> Type {
        match self {
            Unary::Neg | Unary::Not | Unary::Abs => operand,
            Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Rint => operand,
            Unary::ToBits if operand == Type::F32 => Type::I32,
            Unary::ToBits => Type::I64,
            Unary::FromBits if operand == Type::I32 => Type::F32,
            Unary::FromBits => Type::F64,
            Unary::Convert(to) => to.value_type(),
        }
    }

    pub fn eval(self, a: Const) -> Const {
        let ty = self.result_type(a.ty());
        // Each of these is exact in `double`, or for a root rounds twice to the same `float`.
        let float = |op: fn(f64) -> f64| round_to(ty, op(Float::of(a).widen()));
        match self {
            Unary::Neg if ty.is_float() => float(|a| -a),
            Unary::Neg => Const::from_bits(ty, a.bits().wrapping_neg()),
            Unary::Not => Const::from_bits(ty, !a.bits()),
            Unary::Abs if ty.is_float() => float(f64::abs),
            Unary::Abs => Const::from_bits(ty, a.bits().wrapping_abs()),
            Unary::Sqrt => float(f64::sqrt),
            Unary::Floor => float(f64::floor),
            Unary::Ceil => float(f64::ceil),
            Unary::Rint => float(f64::round_ties_even),
            Unary::ToBits | Unary::FromBits => Const::from_bits(ty, a.bits()),
            Unary::Convert(to) => convert(a, to),
        }
    }
}

/// JLS 5.1.2 and 5.1.3. Rust's casts from floats saturate and send NaN to zero, as Java's do.
fn convert(a: Const, to: Scalar) -> Const {
    match (a.ty().is_float(), to) {
        (false, Scalar::Float) => Const::float(a.bits() as f32),
        (false, Scalar::Double) => Const::double(a.bits() as f64),
        (false, _) => Const::from_element(to, a.bits()),
        (true, Scalar::Float | Scalar::Double) => round_to(to.value_type(), Float::of(a).widen()),
        (true, Scalar::Long) => Const::I64(Float::of(a).widen() as i64),
        (true, _) => Const::from_element(to, i64::from(Float::of(a).widen() as i32)),
    }
}

impl Binary {
    pub fn is_commutative(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | And | Or | Xor | Min | Max)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Binary::Shl | Binary::Shr | Binary::Ushr)
    }

    /// `None` for an integer division by zero.
    pub fn eval(self, a: Const, b: Const) -> Option<Const> {
        let ty = a.ty();
        if ty.is_float() {
            // `double` has over twice a `float`'s digits, so rounding twice equals rounding once.
            return Some(round_to(ty, self.on_floats(Float::of(a).widen(), Float::of(b).widen())));
        }
        let (a, b) = (a.bits(), b.bits());
        let count = b & if ty == Type::I64 { 63 } else { 31 };
        let bits = match self {
            Binary::Div | Binary::Rem if b == 0 => return None,
            Binary::Add => a.wrapping_add(b),
            Binary::Sub => a.wrapping_sub(b),
            Binary::Mul => a.wrapping_mul(b),
            Binary::Div => a.wrapping_div(b),
            Binary::Rem => a.wrapping_rem(b),
            Binary::And => a & b,
            Binary::Or => a | b,
            Binary::Xor => a ^ b,
            Binary::Shl => a << count,
            Binary::Shr => a >> count,
            Binary::Ushr if ty == Type::I64 => (a as u64 >> count) as i64,
            Binary::Ushr => i64::from(a as u32 >> count),
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
        };
        Some(Const::from_bits(ty, bits))
    }

    fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::Div => a / b,
            Binary::Rem => a % b,
            Binary::Min | Binary::Max if a.is_nan() || b.is_nan() => f64::NAN,
            Binary::Min => std::cmp::min_by(a, b, f64::total_cmp),
            Binary::Max => std::cmp::max_by(a, b, f64::total_cmp),
            Binary::And | Binary::Or | Binary::Xor | Binary::Shl | Binary::Shr | Binary::Ushr => {
                unreachable!("{self:?} takes no floats")
            }
        }
    }
}

impl Compare {
    pub fn eval(self, a: Const, b: Const) -> bool {
        let order = match a.ty().is_float() {
            true => Float::of(a).widen().partial_cmp(&Float::of(b).widen()),
            false => Some(a.bits().cmp(&b.bits())),
        };
        order.map_or(self == Compare::Ne, |order| self.holds_for(order))
    }

    pub fn holds_for(self, order: Ordering) -> bool {
        match self {
            Compare::Eq => order.is_eq(),
            Compare::Ne => order.is_ne(),
            Compare::Lt => order.is_lt(),
            Compare::Le => order.is_le(),
            Compare::Gt => order.is_gt(),
            Compare::Ge => order.is_ge(),
        }
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Compare {
        match self {
            Compare::Eq | Compare::Ne => self,
            Compare::Lt => Compare::Gt,
            Compare::Le => Compare::Ge,
            Compare::Gt => Compare::Lt,
            Compare::Ge => Compare::Le,
        }
    }

    /// The opposite test, for operands that cannot be NaN.
    pub fn negated(self) -> Compare {
        match self {
            Compare::Eq => Compare::Ne,
            Compare::Ne => Compare::Eq,
            Compare::Lt => Compare::Ge,
            Compare::Le => Compare::Gt,
            Compare::Gt => Compare::Le,
            Compare::Ge => Compare::Lt,
        }
    }
}

#[derive(Clone, Copy)]
enum Float {
    F32(f32),
    F64(f64),
}

impl Float {
    fn of(constant: Const) -> Float {
        match constant.ty() {
            Type::F32 => Float::F32(f32::from_bits(constant.bits() as u32)),
            _ => Float::F64(f64::from_bits(constant.bits() as u64)),
        }
    }

    fn widen(self) -> f64 {
        match self {
            Float::F32(value) => f64::from(value),
            Float::F64(value) => value,
        }
    }
}

fn round_to(ty: Type, value: f64) -> Const {
    if ty == Type::F32 { Const::float(value as f32) } else { Const::double(value) }
}
