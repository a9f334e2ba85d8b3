//! `while`, `do`, `for` and for-each (JLS 14.12 to 14.14).

use jubi_ir::{Binary, Compare, Const, Span};

use super::arrays::element_type;
use super::expr::Value;
use super::jumps::TargetKind;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, TypeKind};
use crate::typed::{Expr, LabelId, Loop, Place, Stmt, StmtKind};

fn is_always(test: &Expr, outcome: bool) -> bool {
    emit::scalar_of(test) == Some(Const::Bool(outcome))
}

fn while_loop(label: LabelId, test: Expr, body: Vec<Stmt>, update: Vec<Stmt>, span: Span) -> Stmt {
    emit::stmt(StmtKind::Loop(Loop { label, tests_first: true, test, body, update }.into()), span)
}

impl<'a> Checker<'a> {
    pub(super) fn for_loop(&mut self, repeat: &'a ast::For, span: Span) -> Stmt {
        self.scoped(|this| {
            let mut stmts = Vec::new();
            this.statements(&repeat.init, &mut stmts);
            stmts.push(this.repeat(repeat.condition.as_ref(), &repeat.body, &repeat.update, span));
            emit::stmt(StmtKind::Block(None, stmts), span)
        })
    }

    pub(super) fn repeat(
        &mut self,
        condition: Option<&'a ast::Expr>,
        body: &'a ast::Stmt,
        update: &'a [ast::Expr],
        span: Span,
    ) -> Stmt {
        let test =
            condition.map_or(emit::boolean(true, span), |condition| self.condition(condition));
        let (label, mut steps) = (self.frame.labels.push(()), Vec::new());
        self.frame.is_reachable = !is_always(&test, false);
        let (body, target) = self.scoped(|this| {
            condition.inspect(|condition| this.assume(condition, true));
            let checked = this.within(TargetKind::Loop, label, |this| this.branch(body));
            update.iter().for_each(|step| this.effect(step, &mut steps));
            checked
        });
        self.frame.is_reachable = target.is_broken || !is_always(&test, true);
        if let Some(condition) = condition.filter(|_| !target.is_broken) {
            self.assume(condition, false);
        }
        while_loop(label, test, body, steps, span)
    }

    pub(super) fn do_while(
        &mut self,
        body: &'a ast::Stmt,
        condition: &'a ast::Expr,
        span: Span,
    ) -> Stmt {
        let label = self.frame.labels.push(());
        let (body, target) = self.within(TargetKind::Loop, label, |this| this.branch(body));
        let is_tested = self.frame.is_reachable || target.is_continued;
        let test = self.condition(condition);
        self.frame.is_reachable = target.is_broken || (is_tested && !is_always(&test, true));
        let repeat = Loop { label, tests_first: false, test, body, update: Vec::new() };
        emit::stmt(StmtKind::Loop(repeat.into()), span)
    }

    pub(super) fn for_each(
        &mut self,
        variable: &'a ast::Param,
        iterable: &'a ast::Expr,
        body: &'a ast::Stmt,
        span: Span,
    ) -> Stmt {
        let (source, label, mut stmts) =
            (self.value(iterable), self.frame.labels.push(()), Vec::new());
        let visit = |this: &mut Self, element| {
            this.scoped(|this| this.visit(variable, element, label, body))
        };
        if let Ty::Array(element) = self.upper_bound(&source.ty) {
            let array = self.frame.keep(self.erased(source), &mut stmts);
            self.each_element(array, label, &mut stmts, |this, _, expr| {
                visit(this, Value { expr, ty: (*element).clone() })
            });
        } else if let Some(element) = self.iterated_type(&source.ty, iterable.span) {
            let iterator = self.library_call(
                "java.lang.Iterable",
                "iterator",
                vec![source.expr],
                iterable.span,
            );
            let iterator = self.frame.keep(iterator, &mut stmts);
            let [test, expr] = ["hasNext", "next"].map(|name| {
                self.library_call("java.util.Iterator", name, vec![iterator.clone()], iterable.span)
            });
            let body = visit(self, Value { expr, ty: element });
            stmts.push(while_loop(label, test, body, Vec::new(), span));
        } else {
            let element = self.invalid(iterable.span);
            visit(self, element);
        }
        self.frame.is_reachable = true;
        emit::stmt(StmtKind::Block(None, stmts), span)
    }

    fn iterated_type(&mut self, ty: &Ty, span: Span) -> Option<Ty> {
        let iterable =
            self.library_class("java.lang.Iterable", span).filter(|_| *ty != Ty::Error)?;
        let Some(iterable) = self.as_super(ty, iterable) else {
            self.report(span, Problem::NotIterable { found: self.show(ty) });
            return None;
        };
        let iterable = self.capture(iterable);
        Some(iterable.arguments().first().cloned().unwrap_or_else(|| self.object_type()))
    }

    fn visit(
        &mut self,
        variable: &'a ast::Param,
        element: Value,
        label: LabelId,
        body: &'a ast::Stmt,
    ) -> Vec<Stmt> {
        let ty = match variable.ty.kind {
            TypeKind::Var => self.without_captures(&element.ty),
            _ => self.local_type(&variable.ty),
        };
        let element = self.coerce(element, &ty);
        let id = self.declare_variable(&variable.name, ty, &variable.modifiers);
        let mut stmts = vec![emit::stmt(
            StmtKind::Declare(self.variables[id].local, Some(element)),
            variable.span,
        )];
        stmts.extend(self.within(TargetKind::Loop, label, |this| this.branch(body)).0);
        stmts
    }

    /// Loops over an array that has been kept; `body` is given the index and the element.
    pub(super) fn each_element(
        &mut self,
        array: Expr,
        label: LabelId,
        out: &mut Vec<Stmt>,
        body: impl FnOnce(&mut Self, Expr, Expr) -> Vec<Stmt>,
    ) {
        let span = array.span;
        let length = self.frame.keep(emit::extent(array.clone(), 0), out);
        let counter = self.frame.add_local("", emit::INT, span);
        out.push(emit::stmt(StmtKind::Declare(counter, Some(emit::int(0, span))), span));
        let (index, stored) = (self.frame.get(counter, span), element_type(&array.ty));
        let element = emit::get(Place::Element(array.into(), vec![index.clone()]), stored, span);
        let test = emit::compare(Compare::Lt, index.clone(), length, span);
        let next = emit::binary(Binary::Add, index.clone(), emit::int(1, span), span);
        let update = vec![emit::assign(Place::Local(counter), next)];
        out.push(while_loop(label, test, body(self, index, element), update, span));
    }
}
