//! `try` with resources (JLS 14.20.3), as plain `try` statements.

use jubi_ir::{Compare, Span};

use super::calls::Receiver;
use super::exceptions::THROWABLE;
use super::expr::Value;
use super::names::Meaning;
use super::problem::Problem;
use super::{Checker, emit};
use crate::syntax::ast::{self, ExprKind as Form, Ident, StmtKind as Statement};
use crate::typed::{Catch, ClassId, Expr, LocalId, Place, Stmt, StmtKind, Type};

impl<'a> Checker<'a> {
    pub(super) fn with_resources(
        &mut self,
        resources: &'a [ast::Stmt],
        body: &'a ast::Block,
    ) -> Vec<Stmt> {
        let Some((first, rest)) = resources.split_first() else { return self.block(body) };
        let (span, mut stmts) = (first.span, Vec::new());
        let resource = self.resource(first, &mut stmts);
        let body = self.with_resources(rest, body);
        let Some(throwable) = self.library_class(THROWABLE, span) else { return body };
        let failure = self.frame.add_local("", Type::Class(throwable), span);
        stmts.push(emit::stmt(StmtKind::Declare(failure, Some(self.null(span))), span));
        let remember = self.catch_all(throwable, span, |_, caught| {
            let rethrow = emit::stmt(StmtKind::Throw(caught.clone()), span);
            vec![emit::assign(Place::Local(failure), caught), rethrow]
        });
        let finally = Some(vec![self.close(resource, failure, throwable)]);
        stmts.push(emit::stmt(StmtKind::Try { body, catches: vec![remember], finally }, span));
        stmts
    }

    fn resource(&mut self, syntax: &'a ast::Stmt, out: &mut Vec<Stmt>) -> Value {
        let span = syntax.span;
        let value = match &syntax.kind {
            Statement::Variables(variables)
                if matches!(variables.declarators[..], [ast::Declarator { init: Some(_), .. }]) =>
            {
                self.local_variables(variables, out);
                let name = &variables.declarators[0].name;
                let variable = self.frame.scope.in_method().find_map(|it| it.variable(&name.text));
                let variable = variable.expect("it has just been declared");
                self.variables[variable].is_final = true;
                self.read(Meaning::Variable(variable), span)
            }
            Statement::Expr(expr)
                if matches!(expr.kind, Form::Name(_) | Form::Field { .. } | Form::This(_)) =>
            {
                let value = self.value(expr);
                Value { expr: self.frame.keep(value.expr, out), ..value }
            }
            _ => {
                let remedy = "declare one variable with a value, or name a variable";
                self.fail(span, Problem::Misplaced { what: "this resource", remedy })
            }
        };
        let closeable = self.library_type("java.lang.AutoCloseable", span);
        if self.is_subtype(&value.ty, &closeable) {
            value
        } else {
            self.mismatch(&value, &closeable)
        }
    }

    /// If the body has failed, a failure to close is added to that one.
    fn close(&mut self, resource: Value, failure: LocalId, throwable: ClassId) -> Stmt {
        let span = resource.expr.span;
        let failure = self.frame.get(failure, span);
        let [is_open, has_failed] = [&resource.expr, &failure]
            .map(|it| emit::compare(Compare::Ne, it.clone(), self.null(span), span));
        let name = Ident { text: "close".to_owned(), span };
        let call = self.invoke(Receiver::Object(resource), &name, &[], Vec::new(), span);
        let close = vec![emit::evaluate(self.conclude(call, None).expr)];
        let suppress = self.catch_all(throwable, span, |this, caught| {
            vec![emit::evaluate(this.library_call(
                THROWABLE,
                "addSuppressed",
                vec![failure, caught],
                span,
            ))]
        });
        let guarded = StmtKind::Try { body: close.clone(), catches: vec![suppress], finally: None };
        let either = StmtKind::If {
            test: has_failed,
            then: vec![emit::stmt(guarded, span)],
            otherwise: close,
        };
        emit::when(is_open, vec![emit::stmt(either, span)])
    }

    fn catch_all(
        &mut self,
        throwable: ClassId,
        span: Span,
        body: impl FnOnce(&mut Self, Expr) -> Vec<Stmt>,
    ) -> Catch {
        let caught = self.frame.add_local("", Type::Class(throwable), span);
        let exception = self.frame.get(caught, span);
        Catch { classes: vec![throwable], caught, body: body(self, exception) }
    }
}
