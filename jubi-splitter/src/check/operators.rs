//! Unary and binary operators, with numeric promotion (JLS 5.6, 15.15 to 15.24).

use jubi_ir::{Binary, Compare, Scalar, Span, Unary};

use super::expr::Value;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, BinaryOp, ExprKind as Form, UnaryOp};
use crate::typed::Expr;

enum Operation {
    Arithmetic(Binary),
    Shift(Binary),
    Bitwise(Binary),
    Equality(Compare),
    Order(Compare),
    /// `&&` or `||`, with the left value that decides it.
    ShortCircuit(bool),
}

fn operation(op: BinaryOp) -> Operation {
    match op {
        BinaryOp::Add => Operation::Arithmetic(Binary::Add),
        BinaryOp::Sub => Operation::Arithmetic(Binary::Sub),
        BinaryOp::Mul => Operation::Arithmetic(Binary::Mul),
        BinaryOp::Div => Operation::Arithmetic(Binary::Div),
        BinaryOp::Rem => Operation::Arithmetic(Binary::Rem),
        BinaryOp::Shl => Operation::Shift(Binary::Shl),
        BinaryOp::Shr => Operation::Shift(Binary::Shr),
        BinaryOp::Ushr => Operation::Shift(Binary::Ushr),
        BinaryOp::BitAnd => Operation::Bitwise(Binary::And),
        BinaryOp::BitOr => Operation::Bitwise(Binary::Or),
        BinaryOp::BitXor => Operation::Bitwise(Binary::Xor),
        BinaryOp::And => Operation::ShortCircuit(false),
        BinaryOp::Or => Operation::ShortCircuit(true),
        BinaryOp::Eq => Operation::Equality(Compare::Eq),
        BinaryOp::Ne => Operation::Equality(Compare::Ne),
        BinaryOp::Lt => Operation::Order(Compare::Lt),
        BinaryOp::Le => Operation::Order(Compare::Le),
        BinaryOp::Gt => Operation::Order(Compare::Gt),
        BinaryOp::Ge => Operation::Order(Compare::Ge),
    }
}

/// The type in which two primitives meet: both are booleans, or both are numbers.
pub fn promote(a: Scalar, b: Scalar) -> Option<Scalar> {
    match (a, b) {
        (Scalar::Boolean, Scalar::Boolean) => Some(Scalar::Boolean),
        (Scalar::Boolean, _) | (_, Scalar::Boolean) => None,
        _ => Some(a.max(b).max(Scalar::Int)),
    }
}

fn is_number(scalar: &Scalar) -> bool {
    *scalar != Scalar::Boolean
}

fn is_integer(scalar: &Scalar) -> bool {
    scalar.value_type().is_integer()
}

impl<'a> Checker<'a> {
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &'a ast::Expr, span: Span) -> Value {
        let value = self.value(operand);
        let scalar = self.promoted(&value.ty).filter(|scalar| match op {
            UnaryOp::Plus | UnaryOp::Neg => is_number(scalar),
            UnaryOp::Not => !is_number(scalar),
            UnaryOp::Complement => is_integer(scalar),
        });
        let Some(scalar) = scalar else { return self.bad_operands(op.symbol(), &[value.ty], span) };
        let operand = self.convert_scalar(value, scalar);
        Value::from(match op {
            UnaryOp::Plus => operand,
            UnaryOp::Neg => emit::unary(Unary::Neg, operand, span),
            UnaryOp::Not | UnaryOp::Complement => emit::unary(Unary::Not, operand, span),
        })
    }

    fn promoted(&self, ty: &Ty) -> Option<Scalar> {
        self.unboxed(ty).and_then(|scalar| promote(scalar, scalar))
    }

    /// Checks `a + b + c…` in a loop, and gathers the parts of a string to join them at once.
    pub(super) fn binary_chain(&mut self, expr: &'a ast::Expr) -> Value {
        let mut links = Vec::new();
        let mut first = expr;
        while let Form::Binary { op, left, right } = &first.kind {
            links.push((*op, &**left, &**right, first.span));
            first = left;
        }
        let mut parts = vec![self.value(first)];
        for (op, left, right, span) in links.into_iter().rev() {
            let right = match operation(op) {
                Operation::ShortCircuit(stop) => {
                    self.assuming(left, !stop, |this| this.value(right))
                }
                _ => self.value(right),
            };
            if parts.len() > 1 && op == BinaryOp::Add || self.joins(op, &parts[0].ty, &right.ty) {
                parts.push(right);
            } else {
                let left = self.join(parts, left.span);
                parts = vec![self.binary(op, left, right, span)];
            }
        }
        self.join(parts, expr.span)
    }

    fn joins(&self, op: BinaryOp, left: &Ty, right: &Ty) -> bool {
        op == BinaryOp::Add
            && [left, right].iter().any(|ty| self.upper_bound(ty) == self.string_type())
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: Value, right: Value, span: Span) -> Value {
        if self.joins(op, &left.ty, &right.ty) {
            return self.join(vec![left, right], span);
        }
        let types = [left.ty.clone(), right.ty.clone()];
        match self.operate(operation(op), left, right, span) {
            Some(expr) => expr.into(),
            None => self.bad_operands(op.symbol(), &types, span),
        }
    }

    fn operate(&mut self, op: Operation, left: Value, right: Value, span: Span) -> Option<Expr> {
        let scalars = self.promoted(&left.ty).zip(self.promoted(&right.ty));
        let common = scalars.and_then(|(a, b)| promote(a, b));
        let (a, b) = match op {
            Operation::Equality(op)
                if scalars.is_none() || left.ty.is_reference() && right.ty.is_reference() =>
            {
                return self.compare_references(op, left, right, span);
            }
            Operation::Shift(_) => {
                let (shifted, _) = scalars.filter(|(a, b)| is_integer(a) && is_integer(b))?;
                (shifted, Scalar::Int)
            }
            Operation::Arithmetic(_) | Operation::Order(_) => {
                common.filter(is_number).zip(common)?
            }
            Operation::Bitwise(_) => common.filter(|it| !it.value_type().is_float()).zip(common)?,
            Operation::ShortCircuit(_) => common.filter(|it| !is_number(it)).zip(common)?,
            Operation::Equality(_) => common.zip(common)?,
        };
        let (left, right) = (self.convert_scalar(left, a), self.convert_scalar(right, b));
        Some(match op {
            Operation::Arithmetic(op) | Operation::Shift(op) | Operation::Bitwise(op) => {
                emit::binary(op, left, right, span)
            }
            Operation::Equality(op) | Operation::Order(op) => emit::compare(op, left, right, span),
            Operation::ShortCircuit(true) => {
                emit::conditional(left, emit::boolean(true, span), right, emit::BOOLEAN, span)
            }
            Operation::ShortCircuit(false) => {
                emit::conditional(left, right, emit::boolean(false, span), emit::BOOLEAN, span)
            }
        })
    }

    fn compare_references(&mut self, op: Compare, a: Value, b: Value, span: Span) -> Option<Expr> {
        if a.ty == Ty::Error || b.ty == Ty::Error {
            return Some(emit::compare(op, self.invalid(span).expr, self.null(span), span));
        }
        let comparable =
            a.ty.is_reference() && b.ty.is_reference() && self.may_overlap(&a.ty, &b.ty);
        comparable.then(|| emit::compare(op, a.expr, b.expr, span))
    }

    pub(super) fn bad_operands(&mut self, op: &'static str, types: &[Ty], span: Span) -> Value {
        if types.iter().any(Ty::has_error) {
            return self.invalid(span);
        }
        let needs = match op {
            "!" | "&&" | "||" => "booleans",
            "~" | "<<" | ">>" | ">>>" => "integers",
            "&" | "|" | "^" => "two integers or two booleans",
            "==" | "!=" => "two numbers, two booleans, or references that could be the same",
            "+" => "numbers, or a string",
            _ => "numbers",
        };
        self.fail(span, Problem::BadOperands { op, found: self.show_all(types, "` and `"), needs })
    }
}
