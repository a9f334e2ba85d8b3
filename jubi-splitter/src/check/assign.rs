//! Assignments, compound assignments and steps (JLS 15.14, 15.26).

use jubi_ir::{Scalar, Span};

use super::expr::{Value, without_parens};
use super::frame::Role;
use super::names::{FieldUse, Meaning};
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, BinaryOp, ExprKind as Form};
use crate::typed::{Expr, Place, Stmt, StmtKind, Type};

/// What is being assigned to.
struct Destination {
    place: Place,
    ty: Ty,
    /// The erasure of its declared type.
    stored: Type,
}

/// Which value of the variable an assignment yields.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Yield {
    Nothing,
    Old,
    New,
}

impl<'a> Checker<'a> {
    pub(super) fn assignment_value(&mut self, expr: &'a ast::Expr) -> Value {
        let is_postfix = matches!(expr.kind, Form::Step { is_prefix: false, .. });
        let mut stmts = Vec::new();
        match self.assignment(expr, if is_postfix { Yield::Old } else { Yield::New }, &mut stmts) {
            Some(value) => Value { expr: emit::sequence(stmts, value.expr), ..value },
            None => self.invalid(expr.span),
        }
    }

    /// Checks an expression whose value is not used.
    pub(super) fn effect(&mut self, expr: &'a ast::Expr, out: &mut Vec<Stmt>) {
        if let Form::Step { .. } | Form::Assign { .. } = expr.kind {
            self.assignment(expr, Yield::Nothing, out);
        } else {
            let poly = self.poly(expr);
            out.push(emit::evaluate(self.conclude(poly, None).expr));
        }
    }

    fn assignment(
        &mut self,
        expr: &'a ast::Expr,
        wanted: Yield,
        out: &mut Vec<Stmt>,
    ) -> Option<Value> {
        let (op, target, operand) = match &expr.kind {
            Form::Step { op, target, .. } => (Some(*op), target, None),
            Form::Assign { op, target, value } => (*op, target, Some(&**value)),
            _ => return None,
        };
        let Some(mut destination) = self.destination(target, op.is_some(), out) else {
            self.frame.is_flawed = true;
            operand.map(|operand| self.expect(operand, &Ty::Error));
            return None;
        };
        if op.is_some() || wanted != Yield::Nothing {
            destination.place = self.keep_operands(destination.place, out);
        }
        let Destination { place, ty, stored } = destination;
        let mut yielded = emit::get(place.clone(), stored.clone(), target.span);
        if wanted == Yield::Old {
            yielded = self.frame.keep(yielded, out);
        }
        let new = match op {
            Some(op) => self.combine(
                op,
                Value { expr: yielded.clone(), ty: ty.clone() },
                operand,
                expr.span,
            ),
            None => self.expect(operand?, &ty),
        };
        let mut new = self.cast(new, stored);
        if wanted == Yield::New {
            new = self.frame.keep(new, out);
            yielded = new.clone();
        }
        out.push(emit::stmt(StmtKind::Assign(place, new), target.span));
        Some(Value { expr: yielded, ty })
    }

    /// `(T) (old op operand)`; a step has no operand.
    fn combine(
        &mut self,
        op: BinaryOp,
        old: Value,
        operand: Option<&'a ast::Expr>,
        span: Span,
    ) -> Expr {
        let (ty, scalar) = (old.ty.clone(), self.unboxed(&old.ty));
        if operand.is_none() && scalar.is_none_or(|scalar| scalar == Scalar::Boolean) {
            let symbol = if op == BinaryOp::Add { "++" } else { "--" };
            return self.bad_operands(symbol, &[ty], span).expr;
        }
        let right = operand.map_or(emit::int(1, span).into(), |operand| self.value(operand));
        let result = self.binary(op, old, right, span);
        if operand.is_some() && !self.is_castable(&result.ty, &ty) {
            return self.mismatch(&result, &ty).expr;
        }
        self.convert(result, &ty)
    }

    fn keep_operands(&mut self, place: Place, out: &mut Vec<Stmt>) -> Place {
        match place {
            Place::Local(_) | Place::Static(_) => place,
            Place::Field(object, field) => {
                Place::Field(self.frame.keep(*object, out).into(), field)
            }
            Place::Element(array, indices) => {
                let array = self.frame.keep(*array, out).into();
                Place::Element(
                    array,
                    indices.into_iter().map(|it| self.frame.keep(it, out)).collect(),
                )
            }
        }
    }

    fn destination(
        &mut self,
        target: &'a ast::Expr,
        is_read: bool,
        out: &mut Vec<Stmt>,
    ) -> Option<Destination> {
        let span = target.span;
        let destination = match self.meaning(without_parens(target)) {
            Meaning::Variable(variable) => {
                let variable = &self.variables[variable];
                if variable.class != self.frame.class {
                    self.report(span, Problem::Captured { name: variable.name.to_owned() });
                    return None;
                }
                self.frame.assignments.push((variable.local, span));
                let stored = self.frame.locals[variable.local].ty.clone();
                Destination { place: Place::Local(variable.local), ty: variable.ty.clone(), stored }
            }
            Meaning::Field(used) => {
                if is_read {
                    self.check_declared_before(&used, span);
                }
                self.check_assignable(&used, span);
                let (ty, stored) = (used.ty.clone(), self.program.fields[used.field].ty.clone());
                let (effects, place) = self.field_place(used);
                out.extend(effects);
                Destination { place: self.guard_column(place, span, out), ty, stored }
            }
            Meaning::Element(array, indices, ty) => {
                let stored = super::arrays::element_type(&array.ty);
                Destination { place: Place::Element(array.into(), indices), ty, stored }
            }
            other => {
                if self.read(other, span).ty != Ty::Error {
                    self.report(span, Problem::NotAVariable {});
                }
                return None;
            }
        };
        Some(destination)
    }

    /// A blank `final` field may be assigned while its own object or class is being initialised.
    /// That it is assigned only once is checked with the flow of data.
    fn check_assignable(&mut self, used: &FieldUse, span: Span) {
        let field = &self.program.fields[used.field];
        let is_own = match &used.object {
            Some(object) => !field.is_static && self.frame.is_this(object),
            None => used.is_simple && self.frame.is_static,
        };
        let initialising = self.frame.role != Role::Method && field.owner == self.frame.class;
        if self.fields[used.field].is_final
            && !(self.is_blank_final(used.field) && initialising && is_own)
        {
            let problem = Problem::Final { name: field.name.clone() };
            self.report_with(span, problem, field.span, "declared here");
        }
    }
}
