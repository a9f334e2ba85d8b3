//! Expressions (JLS 15): the ways to ask for one, and the forms that need no file of their own.

use std::cell::Cell;

use jubi_ir::{Const, Scalar, Span};

use super::poly::Poly;
use super::problem::Problem;

use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, BinaryOp, ExprKind as Form, Literal, UnaryOp};
use crate::typed::{Constant, Expr, ExprKind, Place, StmtKind, Type};

/// Each generic call could otherwise double the size of a type.
const MAX_TYPE_PARTS: usize = 1000;

/// Checked code with its type in the source. The code's own type may be wider than the erasure of
/// that, where it yields a value that was kept under a type variable.
#[derive(Clone)]
pub struct Value {
    pub expr: Expr,
    pub ty: Ty,
}

impl From<Expr> for Value {
    fn from(expr: Expr) -> Value {
        Value { ty: Ty::from(&expr.ty), expr }
    }
}

pub fn without_parens(expr: &ast::Expr) -> &ast::Expr {
    if let Form::Paren(inner) = &expr.kind { without_parens(inner) } else { expr }
}

/// Whether it is a lambda, a method reference or a `new` with `<>`.
fn needs_context(expr: &ast::Expr) -> bool {
    let Form::New(new) = &expr.kind else { return super::lambda::is_function(expr) };
    matches!(&new.ty.kind, ast::TypeKind::Named(path) if path.iter().any(|it| it.args.as_ref().is_some_and(Vec::is_empty)))
}

impl<'a> Checker<'a> {
    /// Checks an expression whose context wants nothing in particular of it.
    pub(super) fn value(&mut self, expr: &'a ast::Expr) -> Value {
        let poly = self.poly(expr);
        let value = self.conclude(poly, None);
        self.non_void(value)
    }

    pub(super) fn non_void(&mut self, value: Value) -> Value {
        if value.ty != Ty::Void {
            return value;
        }
        self.report(value.expr.span, Problem::NoValue {});
        self.invalid(value.expr.span)
    }

    /// Checks an expression that is assigned to a variable of type `ty`.
    pub(super) fn expect(&mut self, expr: &'a ast::Expr, ty: &Ty) -> Expr {
        let value = self.value_for(expr, ty);
        self.coerce(value, ty)
    }

    fn value_for(&mut self, expr: &'a ast::Expr, ty: &Ty) -> Value {
        match &without_parens(expr).kind {
            Form::ArrayInit(elements) => self.array_of(elements, ty, expr.span),
            Form::Switch(switch) => self.switch_value(switch, Some(ty), expr.span),
            _ => {
                let poly = self.poly(expr);
                self.conclude(poly, Some(ty))
            }
        }
    }

    pub(super) fn condition(&mut self, expr: &'a ast::Expr) -> Expr {
        self.expect(expr, &Ty::BOOLEAN)
    }

    pub(super) fn argument(&mut self, expr: &'a ast::Expr) -> Poly<'a> {
        match &without_parens(expr).kind {
            Form::Switch(switch) if !switch.arrow_results().any(needs_context) => {
                Poly::Switch(self.open_switch(switch, expr.span).into())
            }
            _ => match self.poly(expr) {
                Poly::Value(value) => Poly::Value(self.non_void(value)),
                poly => poly,
            },
        }
    }

    /// Checks as much of an expression as does not depend on its context.
    pub(super) fn poly(&mut self, expr: &'a ast::Expr) -> Poly<'a> {
        let span = expr.span;
        let value = match &expr.kind {
            Form::Paren(inner) => return self.poly(inner),
            Form::Call(call) => return self.call(call, span),
            Form::New(new) => return self.creation(new, span),
            Form::Lambda { .. } | Form::MethodRef { .. } => return Poly::Function(expr),
            Form::Conditional { condition, then, otherwise } => {
                return self.choice(condition, [then, otherwise], span);
            }
            Form::Literal(literal) => self.literal(literal, span),
            Form::Name(_) | Form::Field { .. } | Form::Index { .. } | Form::Super(_) => {
                let meaning = self.meaning(expr);
                self.read(meaning, span)
            }
            Form::This(qualifier) => self.this_value(qualifier.as_deref(), span),
            Form::NewArray { ty, sizes, init } => self.new_array(ty, sizes, init.as_deref(), span),
            Form::ArrayInit(_) => {
                let remedy = "name the type: `new int[] {…}`";
                self.fail(span, Problem::Misplaced { what: "an array initialiser", remedy })
            }
            Form::Unary { op, operand } => self.unary(*op, operand, span),
            Form::Binary { .. } => self.binary_chain(expr),
            Form::Step { .. } | Form::Assign { .. } => self.assignment_value(expr),
            Form::Cast { ty, operand } => self.written_cast(ty, operand, span),
            Form::InstanceOf { operand, ty, binding } => {
                self.instance_test(operand, ty, binding.as_ref(), span)
            }
            Form::Switch(switch) if switch.arrow_results().any(needs_context) => {
                return Poly::Function(expr);
            }
            Form::Switch(switch) => self.switch_value(switch, None, span),
            Form::ClassLiteral(written) => self.class_literal(written, span),
        };
        Poly::Value(Value { ty: self.capture(value.ty), expr: Expr { span, ..value.expr } })
    }

    /// The type that a variable or a call has as an expression (JLS 6.5.6.1, 15.12.3).
    pub(super) fn expression_type(&mut self, ty: Ty, span: Span) -> Ty {
        let parts = Cell::new(0);
        if ty.any(&|_| parts.replace(parts.get() + 1) > MAX_TYPE_PARTS) {
            return self.fail(span, Problem::TypeTooLarge { limit: MAX_TYPE_PARTS }).ty;
        }
        self.capture(ty)
    }

    /// Stands in for an expression whose fault has been reported.
    pub(super) fn invalid(&mut self, span: Span) -> Value {
        self.frame.is_flawed = true;
        Value { expr: self.null(span), ty: Ty::Error }
    }

    pub(super) fn fail(&mut self, span: Span, problem: Problem) -> Value {
        self.report(span, problem);
        self.invalid(span)
    }

    pub(super) fn null(&self, span: Span) -> Expr {
        emit::literal(Const::Null, Type::Class(self.object), span)
    }

    pub(super) fn text(&self, text: impl IntoIterator<Item = u16>, span: Span) -> Expr {
        emit::constant(Constant::Text(text.into_iter().collect()), Type::Class(self.string), span)
    }

    fn literal(&self, literal: &Literal, span: Span) -> Value {
        let (value, scalar) = match *literal {
            Literal::Null => return Value { expr: self.null(span), ty: Ty::Null },
            Literal::String(ref text) => return self.text(text.iter().copied(), span).into(),
            Literal::Boolean(value) => (Const::Bool(value), Scalar::Boolean),
            Literal::Int(value) => (Const::I32(value), Scalar::Int),
            Literal::Long(value) => (Const::I64(value), Scalar::Long),
            Literal::Float(value) => (Const::float(value), Scalar::Float),
            Literal::Double(value) => (Const::double(value), Scalar::Double),
            Literal::Char(value) => (Const::I32(value.into()), Scalar::Char),
        };
        emit::literal(value, Type::Scalar(scalar), span).into()
    }

    /// `this` or `Outer.this`.
    pub(super) fn this_value(&mut self, qualifier: Option<&ast::Type>, span: Span) -> Value {
        let named = qualifier.map(|written| self.local_type(written));
        let wanted = named.as_ref().map_or(Some(self.lexical_class()), Ty::class);
        let Some(around) = self.frame.scope.classes().find(|it| Some(it.0) == wanted) else {
            return match named.filter(|ty| *ty != Ty::Error) {
                Some(ty) => self.fail(span, Problem::NoOuterInstance { class: self.show(&ty) }),
                None => self.invalid(span),
            };
        };
        match self.instance_for(around, "this", span) {
            Some(expr) => Value { expr, ty: self.this_type(around.0) },
            None => self.invalid(span),
        }
    }

    fn class_literal(&mut self, written: &ast::Type, span: Span) -> Value {
        let class = match self.local_type(written) {
            Ty::Class(class, _) => class,
            Ty::Error => return self.invalid(span),
            _ => {
                let (form, remedy) = ("`.class` on anything but a class", "use `instanceof`");
                return self.fail(span, Problem::Unsupported { form, remedy });
            }
        };
        let name = self.text(self.program.classes[class].name.encode_utf16(), span);
        let mut args = vec![name];
        if self.classes[class].is_enum() {
            args.push(self.all_constants(class, span));
        }
        let expr = self.library_call("java.lang.Class", "named", args, span);
        let ty = Ty::from(&expr.ty).class().map(|it| Ty::Class(it, [Ty::plain(class)].into()));
        Value { expr, ty: ty.unwrap_or(Ty::Error) }
    }

    fn written_cast(&mut self, written: &ast::Type, operand: &'a ast::Expr, span: Span) -> Value {
        let ty = self.local_type(written);
        let poly = self.poly(operand);
        let target = matches!(poly, Poly::Function(_)).then_some(&ty);
        let value = self.conclude(poly, target);
        let value = self.non_void(value);
        if !self.is_castable(&value.ty, &ty) {
            let (from, to) = (self.show(&value.ty), self.show(&ty));
            return self.fail(span, Problem::BadCast { from, to });
        }
        let mut expr = self.convert(value, &ty);
        if emit::constant_of(&expr).is_some() && !self.can_be_constant(&ty) {
            expr = Expr { kind: ExprKind::Cast(expr.into()), ty: self.erase(&ty), span };
        }
        Value { expr, ty }
    }

    fn instance_test(
        &mut self,
        operand: &'a ast::Expr,
        written: &ast::Type,
        binding: Option<&'a ast::Ident>,
        span: Span,
    ) -> Value {
        let value = self.value(operand);
        let ty = self.reference_type(written, &self.frame.scope.clone());
        let is_erased = |ty: &Ty| match ty {
            Ty::Class(_, args) => args.iter().any(|arg| !matches!(arg, Ty::Wildcard(..))),
            _ => matches!(ty, Ty::Var(_)),
        };
        if !value.ty.is_reference() || !self.may_overlap(&value.ty, &ty) {
            self.report(span, Problem::BadCast { from: self.show(&value.ty), to: self.show(&ty) });
        } else if is_erased(&ty) && value.ty == self.object_type() {
            self.report(written.span, Problem::Erased { ty: self.show(&ty) });
        }
        let erased = self.erase(&ty);
        let test = |operand: Expr| {
            let kind = ExprKind::InstanceOf(operand.into(), erased.clone());
            Expr { kind, ty: emit::BOOLEAN, span }
        };
        let Some(name) = binding else { return test(value.expr).into() };
        let variable = self.scoped(|this| this.declare_variable(name, ty, &Default::default()));
        let local = self.variables[variable].local;
        let null = self.cast(self.null(span), erased.clone());
        self.frame.hoisted.push(emit::stmt(StmtKind::Declare(local, None), span));
        self.frame.patterns.insert(name.span, variable);
        let mut stmts = Vec::new();
        let operand = self.frame.keep(value.expr, &mut stmts);
        let matches = self.frame.keep(test(operand.clone()), &mut stmts);
        let matched = self.cast(operand, erased.clone());
        let bound = emit::conditional(matches.clone(), matched, null, erased, span);
        stmts.push(emit::assign(Place::Local(local), bound));
        emit::sequence(stmts, matches).into()
    }

    /// JLS 6.3.1: brings into scope the pattern variables that are set when `test` is `outcome`.
    pub(super) fn assume(&mut self, test: &'a ast::Expr, outcome: bool) {
        if self.frame.patterns.is_empty() {
            return;
        }
        match (&without_parens(test).kind, outcome) {
            (Form::InstanceOf { binding: Some(name), .. }, true) => {
                if let Some(&variable) = self.frame.patterns.get(&name.span) {
                    self.frame.scope.declare(&name.text, variable);
                }
            }
            (Form::Unary { op: UnaryOp::Not, operand }, _) => self.assume(operand, !outcome),
            (Form::Binary { op: BinaryOp::And, left, right }, true)
            | (Form::Binary { op: BinaryOp::Or, left, right }, false) => {
                self.assume(left, outcome);
                self.assume(right, outcome);
            }
            _ => {}
        }
    }

    /// Checks code that runs only when `test` is `outcome`.
    pub(super) fn assuming<T>(
        &mut self,
        test: &'a ast::Expr,
        outcome: bool,
        check: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.scoped(|this| {
            this.assume(test, outcome);
            check(this)
        })
    }
}
