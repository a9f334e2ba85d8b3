//! Makes typed code. An operation on constants is folded, so that an expression is constant in
//! the sense of JLS 15.29 exactly when it comes out as a literal.

use jubi_ir::{Binary, Compare, Const, Scalar, Span, Unary};

use crate::typed::{Constant, Expr, ExprKind, Place, Stmt, StmtKind, Type};

pub const BOOLEAN: Type = Type::Scalar(Scalar::Boolean);
pub const INT: Type = Type::Scalar(Scalar::Int);

pub fn stmt(kind: StmtKind, span: Span) -> Stmt {
    Stmt { kind, span }
}

pub fn assign(place: Place, value: Expr) -> Stmt {
    Stmt { span: value.span, kind: StmtKind::Assign(place, value) }
}

pub fn when(test: Expr, then: Vec<Stmt>) -> Stmt {
    Stmt { span: test.span, kind: StmtKind::If { test, then, otherwise: Vec::new() } }
}

pub fn evaluate(expr: Expr) -> Stmt {
    Stmt { span: expr.span, kind: StmtKind::Expr(expr) }
}

pub fn null_check(expr: Expr) -> Stmt {
    Stmt { span: expr.span, kind: StmtKind::NullCheck(expr) }
}

pub fn get(place: Place, ty: Type, span: Span) -> Expr {
    Expr { kind: ExprKind::Get(place), ty, span }
}

pub fn literal(value: Const, ty: Type, span: Span) -> Expr {
    Expr { kind: ExprKind::Const(value), ty, span }
}

pub fn int(value: i32, span: Span) -> Expr {
    literal(Const::I32(value), INT, span)
}

pub fn boolean(value: bool, span: Span) -> Expr {
    literal(Const::Bool(value), BOOLEAN, span)
}

pub fn constant(value: Constant, ty: Type, span: Span) -> Expr {
    match value {
        Constant::Scalar(value) => literal(value, ty, span),
        Constant::Text(text) => Expr { kind: ExprKind::Text(text), ty, span },
    }
}

pub fn constant_of(expr: &Expr) -> Option<Constant> {
    match &expr.kind {
        ExprKind::Text(text) => Some(Constant::Text(text.clone())),
        _ => scalar_of(expr).map(Constant::Scalar),
    }
}

pub fn scalar_of(expr: &Expr) -> Option<Const> {
    match expr.kind {
        ExprKind::Const(value) if value != Const::Null => Some(value),
        _ => None,
    }
}

pub fn int_of(expr: &Expr) -> Option<i32> {
    if let ExprKind::Const(Const::I32(value)) = expr.kind { Some(value) } else { None }
}

pub fn sequence(stmts: Vec<Stmt>, value: Expr) -> Expr {
    if stmts.is_empty() {
        return value;
    }
    Expr { ty: value.ty.clone(), span: value.span, kind: ExprKind::Sequence(stmts, value.into()) }
}

pub fn extent(array: Expr, dimension: u8) -> Expr {
    Expr { span: array.span, kind: ExprKind::Extent(array.into(), dimension), ty: INT }
}

pub fn unary(op: Unary, operand: Expr, span: Span) -> Expr {
    let ty = if let Unary::Convert(to) = op { Type::Scalar(to) } else { operand.ty.clone() };
    match scalar_of(&operand) {
        Some(value) => literal(op.eval(value), ty, span),
        None => Expr { kind: ExprKind::Unary(op, operand.into()), ty, span },
    }
}

/// A primitive conversion.
pub fn convert(operand: Expr, to: Scalar) -> Expr {
    let span = operand.span;
    if operand.ty == Type::Scalar(to) { operand } else { unary(Unary::Convert(to), operand, span) }
}

pub fn binary(op: Binary, left: Expr, right: Expr, span: Span) -> Expr {
    let ty = left.ty.clone();
    match scalar_of(&left).zip(scalar_of(&right)).and_then(|(a, b)| op.eval(a, b)) {
        Some(value) => literal(value, ty, span),
        None => Expr { kind: ExprKind::Binary(op, left.into(), right.into()), ty, span },
    }
}

pub fn compare(op: Compare, left: Expr, right: Expr, span: Span) -> Expr {
    match constant_of(&left).zip(constant_of(&right)) {
        Some((Constant::Scalar(a), Constant::Scalar(b))) => boolean(op.eval(a, b), span),
        Some((a, b)) => boolean((a == b) == (op == Compare::Eq), span),
        None => Expr { kind: ExprKind::Compare(op, left.into(), right.into()), ty: BOOLEAN, span },
    }
}

pub fn conditional(test: Expr, then: Expr, otherwise: Expr, ty: Type, span: Span) -> Expr {
    let kind = match scalar_of(&test) {
        Some(test) if constant_of(&then).and(constant_of(&otherwise)).is_some() => {
            if test == Const::Bool(true) { then.kind } else { otherwise.kind }
        }
        _ => ExprKind::Conditional(test.into(), then.into(), otherwise.into()),
    };
    Expr { kind, ty, span }
}
