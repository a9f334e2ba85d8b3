//! Expressions as text, with no more parentheses than a reader wants.

use jubi_ir::{Arith, Binary, Compare, Const, Scalar, Type, Unary};

use super::variables::Variable;
use crate::syntax::ast::BinaryOp;

const CONDITIONAL: u8 = 0;
const PREFIX: u8 = 11;
const PRIMARY: u8 = 12;

#[derive(Clone)]
pub struct Expr {
    pub text: String,
    /// Its type in Java, which may be narrower than its value's.
    pub scalar: Scalar,
    pub reads: Vec<Variable>,
    precedence: u8,
    /// For `a + b` and the like, the text of `a`, the operator, and the text of `b`.
    parts: Option<(String, BinaryOp, String)>,
    is_constant: bool,
}

/// A constant as Java spells it.
pub fn literal(constant: Const) -> String {
    let (class, value) = match constant {
        Const::F32(bits) => ("Float", f64::from(f32::from_bits(bits))),
        Const::F64(bits) => ("Double", f64::from_bits(bits)),
        Const::Bool(_) | Const::I32(_) | Const::I64(_) | Const::Null => {
            return constant.to_string();
        }
    };
    match value {
        f64::INFINITY => format!("{class}.POSITIVE_INFINITY"),
        f64::NEG_INFINITY => format!("{class}.NEGATIVE_INFINITY"),
        _ if value.is_nan() => format!("{class}.NaN"),
        _ => constant.to_string(),
    }
}

pub fn widest(ty: Type) -> Scalar {
    ty.scalar().expect("a kernel has no references")
}

impl Expr {
    fn new(text: String, scalar: Scalar, precedence: u8, operands: &[Expr]) -> Expr {
        let reads = operands.iter().flat_map(|operand| operand.reads.iter().copied()).collect();
        Expr { text, scalar, reads, precedence, parts: None, is_constant: false }
    }

    pub fn name(name: &str, scalar: Scalar) -> Expr {
        Expr::new(name.to_owned(), scalar, PRIMARY, &[])
    }

    pub fn constant(constant: Const) -> Expr {
        Expr {
            is_constant: true,
            ..Expr::new(literal(constant), widest(constant.ty()), PREFIX, &[])
        }
    }

    pub fn element(array: &str, element: Scalar, indices: &[Expr]) -> Expr {
        let subscripts: String = indices.iter().map(|index| format!("[{}]", index.text)).collect();
        Expr::new(format!("{array}{subscripts}"), element, PRIMARY, indices)
    }

    pub fn call(method: &str, result: Scalar, args: &[Expr]) -> Expr {
        let texts: Vec<&str> = args.iter().map(|arg| arg.text.as_str()).collect();
        Expr::new(format!("{method}({})", texts.join(", ")), result, PRIMARY, args)
    }

    /// `operands` are the operation's, and `result` is the type that it should have.
    pub fn arith(arith: Arith, result: Scalar, operands: Vec<Expr>) -> Expr {
        match arith {
            Arith::Unary(op, _) => Expr::unary(op, result, operands),
            Arith::Binary(op, ..) => Expr::binary(op, result, &operands),
            Arith::Compare(op, ..) => Expr::infix(comparison(op), result, &operands),
            Arith::Fma(..) => Expr::call("Math.fma", result, &operands),
            Arith::Select(..) => {
                let arm = |arm: &Expr| match arm.is_constant && result.bytes() < arm.scalar.bytes()
                {
                    true => arm.clone().cast(result).text,
                    false => arm.text.clone(),
                };
                let test = operands[0].within(CONDITIONAL + 1);
                let text = format!("{test} ? {} : {}", arm(&operands[1]), arm(&operands[2]));
                Expr::new(text, result, CONDITIONAL, &operands)
            }
        }
    }

    fn unary(op: Unary, result: Scalar, mut operands: Vec<Expr>) -> Expr {
        let is_single = [result, operands[0].scalar].contains(&Scalar::Float);
        let method = |single, double| if is_single { single } else { double };
        let method = match op {
            Unary::Neg => return operands.remove(0).prefixed("-", result),
            Unary::Not if result == Scalar::Boolean => return operands.remove(0).negated(),
            Unary::Not => return operands.remove(0).prefixed("~", result),
            Unary::Convert(to) => return operands.remove(0).converted(to),
            Unary::Abs => "Math.abs",
            Unary::Sqrt => method("Math.sqrtf", "Math.sqrt"),
            Unary::Floor => method("Math.floorf", "Math.floor"),
            Unary::Ceil => method("Math.ceilf", "Math.ceil"),
            Unary::Rint => method("Math.rintf", "Math.rint"),
            Unary::ToBits => method("Float.floatToIntBits", "Double.doubleToLongBits"),
            Unary::FromBits => method("Float.intBitsToFloat", "Double.longBitsToDouble"),
        };
        Expr::call(method, result, &operands)
    }

    pub fn binary(op: Binary, result: Scalar, operands: &[Expr]) -> Expr {
        let op = match op {
            Binary::Min => return Expr::call("Math.min", result, operands),
            Binary::Max => return Expr::call("Math.max", result, operands),
            Binary::Add => BinaryOp::Add,
            Binary::Sub => BinaryOp::Sub,
            Binary::Mul => BinaryOp::Mul,
            Binary::Div => BinaryOp::Div,
            Binary::Rem => BinaryOp::Rem,
            Binary::And => BinaryOp::BitAnd,
            Binary::Or => BinaryOp::BitOr,
            Binary::Xor => BinaryOp::BitXor,
            Binary::Shl => BinaryOp::Shl,
            Binary::Shr => BinaryOp::Shr,
            Binary::Ushr => BinaryOp::Ushr,
        };
        let parts = Some((operands[0].text.clone(), op, operands[1].text.clone()));
        Expr { parts, ..Expr::infix(op, result, operands) }
    }

    fn infix(op: BinaryOp, result: Scalar, operands: &[Expr]) -> Expr {
        use BinaryOp::*;
        let precedence = op.precedence();
        // Few readers know how these rank against other operators.
        let is_obscure = matches!(op, BitAnd | BitOr | BitXor | Shl | Shr | Ushr);
        let right = if is_obscure { PREFIX } else { precedence + 1 };
        let left = if operands[0].precedence == precedence { precedence } else { right };
        let text =
            format!("{} {} {}", operands[0].within(left), op.symbol(), operands[1].within(right));
        Expr::new(text, result, precedence, operands)
    }

    fn within(&self, precedence: u8) -> String {
        if self.precedence < precedence { format!("({})", self.text) } else { self.text.clone() }
    }

    fn prefixed(self, prefix: &str, result: Scalar) -> Expr {
        let would_join = prefix == "-" && self.text.starts_with('-');
        let text = format!("{prefix}{}", self.within(if would_join { PRIMARY } else { PREFIX }));
        Expr::new(text, result, PREFIX, &[self])
    }

    pub fn negated(self) -> Expr {
        self.prefixed("!", Scalar::Boolean)
    }

    fn cast(self, to: Scalar) -> Expr {
        self.prefixed(&format!("({to}) "), to)
    }

    /// A cast that the front end cannot see to be needless.
    fn converted(self, to: Scalar) -> Expr {
        if holds(to, self.scalar) && to.bytes() < 4 { self.cast(Scalar::Int) } else { self }
            .cast(to)
    }

    /// As it may be assigned to a variable of the type, which its value is known to fit.
    pub fn assignable(self, to: Scalar) -> Expr {
        if self.is_constant || holds(to, self.scalar) { self } else { self.cast(to) }
    }

    /// `target = self`, or a shorter form of it.
    pub fn assigned_to(self, target: &str, scalar: Scalar) -> String {
        match &self.parts {
            Some((left, op, right)) if left == target => match (op, right.as_str()) {
                (BinaryOp::Add, "1") => format!("{target}++"),
                (BinaryOp::Sub, "1") => format!("{target}--"),
                _ => format!("{target} {}= {right}", op.symbol()),
            },
            _ => format!("{target} = {}", self.assignable(scalar).text),
        }
    }
}

/// Whether every value of `from` is one of `to`.
pub fn holds(to: Scalar, from: Scalar) -> bool {
    to == from
        || (to, from) == (Scalar::Short, Scalar::Byte)
        || to == Scalar::Int && from.value_type() == Type::I32
}

fn comparison(op: Compare) -> BinaryOp {
    match op {
        Compare::Eq => BinaryOp::Eq,
        Compare::Ne => BinaryOp::Ne,
        Compare::Lt => BinaryOp::Lt,
        Compare::Le => BinaryOp::Le,
        Compare::Gt => BinaryOp::Gt,
        Compare::Ge => BinaryOp::Ge,
    }
}
