//! Arithmetic in CUDA: an operator where it means what Java's does, else a function of `java.cuh`.

use jubi_ir::{Arith, Binary, Compare, Operand, Range, Scalar, Type, Unary, Value};

use super::body::Writer;
use super::names::element_type;

impl Writer<'_> {
    pub(super) fn arith(&self, result: Value, arith: Arith) -> String {
        let name = |operand| self.names.operand(operand);
        match arith {
            Arith::Unary(op, a) => unary(op, self.kernel.body.type_of(a), &name(a)),
            Arith::Binary(op, a, b) => self.binary(result, op, a, b),
            Arith::Compare(op, a, b) => format!("{} {} {}", name(a), comparison(op), name(b)),
            Arith::Select(test, a, b) => format!("{} ? {} : {}", name(test), name(a), name(b)),
            Arith::Fma(a, b, c) => format!("fma({}, {}, {})", name(a), name(b), name(c)),
        }
    }

    fn binary(&self, result: Value, op: Binary, left: Operand, right: Operand) -> String {
        let ty = self.kernel.body.types[result];
        let [a, b] = [left, right].map(|operand| self.names.operand(operand));
        let ranges = [result.into(), left, right].map(|operand| self.facts.range(operand));
        let infix = |symbol| format!("{a} {symbol} {b}");
        let call = |function| format!("{function}({a}, {b})");
        let exactly = |symbol, function| {
            if ty.is_float()
                || self.guard.exact.contains(&result)
                || cannot_overflow(op, ty, ranges)
            {
                infix(symbol)
            } else {
                call(function)
            }
        };
        let dividing = |symbol, function| match ranges {
            [_, dividend, divisor] if ty.is_integer() && dividend.min >= 0 && divisor.min >= 0 => {
                format!("raw({a}) {symbol} raw({b})")
            }
            _ => exactly(symbol, function),
        };
        match op {
            Binary::Add => exactly("+", "add"),
            Binary::Sub => exactly("-", "subtract"),
            Binary::Mul => exactly("*", "multiply"),
            Binary::Div => dividing("/", "divide"),
            Binary::Rem if ty.is_float() => call("fmod"),
            Binary::Rem => dividing("%", "modulo"),
            Binary::And => infix("&"),
            Binary::Or => infix("|"),
            Binary::Xor => infix("^"),
            Binary::Shl => call("shift_left"),
            Binary::Shr => call("shift_right"),
            Binary::Ushr => call("shift_unsigned"),
            Binary::Min => call(if ty.is_float() { "least" } else { "min" }),
            Binary::Max => call(if ty.is_float() { "most" } else { "max" }),
        }
    }
}

/// An operator tells the compiler so, which then folds offsets into addresses.
fn cannot_overflow(op: Binary, ty: Type, [result, a, b]: [Range; 3]) -> bool {
    let whole = Range::of_type(ty);
    let fits = |a: Range, b: Range, op: fn(i64, i64) -> Option<i64>| {
        let corners = [(a.min, b.min), (a.min, b.max), (a.max, b.min), (a.max, b.max)];
        corners.into_iter().all(|(a, b)| op(a, b).is_some_and(|corner| whole.contains(corner)))
    };
    // A result's range knows the tests on the way to it, and if undoing it fits, so did doing it.
    match op {
        Binary::Add => fits(a, b, i64::checked_add) || fits(result, b, i64::checked_sub),
        Binary::Sub => fits(a, b, i64::checked_sub) || fits(result, b, i64::checked_add),
        Binary::Mul => fits(a, b, i64::checked_mul),
        _ => !b.contains(-1),
    }
}

fn unary(op: Unary, ty: Type, a: &str) -> String {
    let function = match op {
        Unary::Neg if ty.is_float() => "-",
        Unary::Neg => "negate",
        Unary::Not if ty == Type::Bool => return format!("!{a}"),
        Unary::Not => return format!("~{a}"),
        Unary::Abs if ty.is_float() => "fabs",
        Unary::Abs => "absolute",
        Unary::Sqrt => "sqrt",
        Unary::Floor => "floor",
        Unary::Ceil => "ceil",
        Unary::Rint => "rint",
        Unary::ToBits => "to_bits",
        Unary::FromBits => "from_bits",
        Unary::Convert(Scalar::Long) if ty.is_float() => "to_long",
        Unary::Convert(Scalar::Int) if ty.is_float() => "to_int",
        Unary::Convert(to) if ty.is_float() && to.value_type() == Type::I32 => {
            return format!("({})to_int({a})", element_type(to));
        }
        Unary::Convert(to) => return format!("({}){a}", element_type(to)),
    };
    format!("{function}({a})")
}

fn comparison(op: Compare) -> &'static str {
    match op {
        Compare::Eq => "==",
        Compare::Ne => "!=",
        Compare::Lt => "<",
        Compare::Le => "<=",
        Compare::Gt => ">",
        Compare::Ge => ">=",
    }
}
