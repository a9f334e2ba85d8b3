//! The header of a `parallelfor`: its form, and the trip count that follows from it.

use jubi_ir::{Binary, Compare, Const, Scalar, Span, Unary};

use super::expr::without_parens;
use super::frame::VariableId;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, BinaryOp, ExprKind as Form, Ident, Modifiers, TypeKind};
use crate::typed::{Expr, Stmt, StmtKind};

/// `int counter = first; counter test bound; counter += step`, with each part an `int`.
pub struct Header {
    pub counter: VariableId,
    pub first: Expr,
    test: BinaryOp,
    pub bound: Expr,
    pub step: Expr,
}

fn names(expr: &ast::Expr, counter: &Ident) -> bool {
    matches!(&without_parens(expr).kind, Form::Name(name) if name.text == counter.text)
}

/// `int i = first`
fn declaration(init: &[ast::Stmt]) -> Option<(&Modifiers, &Ident, &ast::Expr)> {
    let [ast::Stmt { kind: ast::StmtKind::Variables(variables), .. }] = init else { return None };
    let [counter] = &variables.declarators[..] else { return None };
    let is_int =
        matches!(variables.ty.kind, TypeKind::Primitive(Scalar::Int)) && counter.dims.is_empty();
    is_int.then_some((&variables.modifiers, &counter.name, counter.init.as_ref()?))
}

/// `i < bound`
fn comparison<'a>(test: &'a ast::Expr, counter: &Ident) -> Option<(BinaryOp, &'a ast::Expr)> {
    use BinaryOp::{Ge, Gt, Le, Lt, Ne};
    let Form::Binary { op, left, right } = &without_parens(test).kind else { return None };
    (matches!(op, Lt | Le | Gt | Ge | Ne) && names(left, counter)).then_some((*op, right))
}

/// `i++` or `i += amount`
fn stepping<'a>(
    update: &'a [ast::Expr],
    counter: &Ident,
) -> Option<(BinaryOp, Option<&'a ast::Expr>)> {
    let (op, target, amount) = match update {
        [ast::Expr { kind: Form::Step { op, target, .. }, .. }] => (*op, target, None),
        [ast::Expr { kind: Form::Assign { op, target, value }, .. }] => {
            ((*op)?, target, Some(&**value))
        }
        _ => return None,
    };
    (matches!(op, BinaryOp::Add | BinaryOp::Sub) && names(target, counter)).then_some((op, amount))
}

/// Leaves out what changes nothing, so that a plain header gives plain code.
pub fn arithmetic(op: Binary, left: Expr, right: Expr) -> Expr {
    let (span, constant) = (left.span, |expr| emit::scalar_of(expr).map(Const::bits));
    match (op, constant(&left), constant(&right)) {
        (Binary::Add | Binary::Sub, _, Some(0)) | (Binary::Mul | Binary::Div, _, Some(1)) => left,
        (Binary::Add, Some(0), _) => right,
        _ => emit::binary(op, left, right, span),
    }
}

impl Header {
    fn counts_up(&self) -> bool {
        match self.test {
            BinaryOp::Ne => emit::int_of(&self.step) == Some(1),
            test => matches!(test, BinaryOp::Lt | BinaryOp::Le),
        }
    }

    /// How far the counter is from the first value that fails the test, and how far each step
    /// takes it there. Both are `long`, so that nothing overflows.
    fn distance_and_stride(&self) -> (Expr, Expr) {
        let span = self.bound.span;
        let long = |expr: &Expr| emit::convert(expr.clone(), Scalar::Long);
        let (high, low, stride) = match self.counts_up() {
            true => (&self.bound, &self.first, long(&self.step)),
            false => (&self.first, &self.bound, emit::unary(Unary::Neg, long(&self.step), span)),
        };
        let inclusive = emit::int(matches!(self.test, BinaryOp::Le | BinaryOp::Ge).into(), span);
        (
            arithmetic(
                Binary::Add,
                arithmetic(Binary::Sub, long(high), long(low)),
                long(&inclusive),
            ),
            stride,
        )
    }

    pub fn counter_at(&self, iteration: Expr) -> Expr {
        let offset = arithmetic(Binary::Mul, iteration, self.step.clone());
        arithmetic(Binary::Add, self.first.clone(), offset)
    }

    /// Whether it counts from 0 by ones up to the bound, which it then evaluates only once.
    pub fn is_plain(&self) -> bool {
        let parts = (emit::int_of(&self.first), self.test, emit::int_of(&self.step));
        matches!(parts, (Some(0), BinaryOp::Lt, Some(1)))
    }

    pub fn count(&self) -> Expr {
        let span = self.bound.span;
        if self.is_plain() {
            return arithmetic(Binary::Max, self.bound.clone(), emit::int(0, span));
        }
        let long = |value: i32| emit::convert(emit::int(value, span), Scalar::Long);
        let (distance, stride) = self.distance_and_stride();
        let stride = arithmetic(Binary::Max, stride, long(1));
        let rounded =
            arithmetic(Binary::Add, distance, arithmetic(Binary::Sub, stride.clone(), long(1)));
        let count = arithmetic(Binary::Max, arithmetic(Binary::Div, rounded, stride), long(0));
        emit::convert(arithmetic(Binary::Min, count, long(i32::MAX)), Scalar::Int)
    }
}

impl<'a> Checker<'a> {
    /// Declares the counter, unless the header has the wrong form.
    pub(super) fn header(&mut self, repeat: &'a ast::For) -> Option<Header> {
        let at = repeat.init.first().map_or(repeat.keyword, |init| init.span);
        let (modifiers, name, first) =
            self.required(declaration(&repeat.init), at, "declare one `int` counter")?;
        let at = repeat.condition.as_ref().map_or(repeat.keyword, |test| test.span);
        let test = repeat.condition.as_ref().and_then(|test| comparison(test, name));
        let (test, bound) = self.required(test, at, "compare its counter with a bound")?;
        let at = repeat.update.last().map_or(repeat.keyword, |update| update.span);
        let (op, amount) =
            self.required(stepping(&repeat.update, name), at, "add a fixed step to its counter")?;
        let first = self.expect(first, &Ty::INT);
        let counter = self.declare_variable(name, Ty::INT, modifiers);
        let bound = self.expect(bound, &Ty::INT);
        let amount = amount.map_or(emit::int(1, at), |amount| self.expect(amount, &Ty::INT));
        let step = if op == BinaryOp::Add { amount } else { emit::unary(Unary::Neg, amount, at) };
        Some(Header { counter, first, test, bound, step })
    }

    fn required<T>(&mut self, part: Option<T>, at: Span, must: &'static str) -> Option<T> {
        if part.is_none() {
            self.report(at, Problem::Header { must });
        }
        part
    }

    /// A step that leads away from the bound is refused: now if it is constant, else at the launch.
    pub(super) fn check_progress(&mut self, header: &Header, out: &mut Vec<Stmt>) {
        let (span, (distance, stride)) = (header.step.span, header.distance_and_stride());
        let must = match (header.test, emit::scalar_of(&stride).map(Const::bits)) {
            _ if self.frame.is_flawed => return,
            (_, Some(1)) => return,
            (BinaryOp::Ne, _) => "step by one when it tests with `!=`",
            (_, Some(2..)) => return,
            (_, Some(_)) => "step towards its bound",
            (_, None) => return out.push(self.progress_guard(distance, stride, span)),
        };
        self.report(span, Problem::Header { must });
    }

    fn progress_guard(&mut self, distance: Expr, stride: Expr, span: Span) -> Stmt {
        let zero = emit::convert(emit::int(0, span), Scalar::Long);
        let message = self.text("a parallelfor must step towards its bound".encode_utf16(), span);
        let error = self.library_object("java.lang.IllegalArgumentException", vec![message], span);
        let throw = emit::stmt(StmtKind::Throw(error), span);
        let if_it_runs =
            emit::when(emit::compare(Compare::Gt, distance, zero.clone(), span), vec![throw]);
        emit::when(emit::compare(Compare::Le, stride, zero, span), vec![if_it_runs])
    }
}
