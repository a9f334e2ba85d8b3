//! For-each loops (JLS 14.14.2), in turn or as a `parallelfor`.

use jubi_ir::{Binary, Span};

use super::expr::Value;
use super::header::arithmetic;
use super::individuals::{INBOX, SELECTION};
use super::jumps::TargetKind;
use super::loops::while_loop;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, arrays, emit};
use crate::syntax::ast::{ForEach, ForKind, TypeKind};
use crate::typed::{Expr, LabelId, LocalId, Parallel, Place, Stmt, StmtKind};

/// The variable that holds the array of a `parallelfor`. Java's hardware form has it too.
pub const ARRAY: &str = "$array";

impl<'a> Checker<'a> {
    pub(super) fn for_each(&mut self, each: &'a ForEach, span: Span) -> Stmt {
        let (source, mut stmts) = (self.value(&each.iterable), Vec::new());
        let is_parallel = each.kind != ForKind::Sequential && !self.in_kernel();
        match self.upper_bound(&source.ty) {
            Ty::Array(element) if is_parallel => {
                self.each_element_at_once(each, source, &element, span, &mut stmts)
            }
            Ty::Array(element) => {
                let array = self.frame.keep(self.erased(source), &mut stmts);
                let label = self.frame.labels.push(());
                self.each_element(array, label, &mut stmts, |this, _, expr| {
                    this.visit(each, Value { expr, ty: (*element).clone() }, label, None)
                });
            }
            _ => match self.iterated_type(&source.ty, each.iterable.span) {
                Some(ty) => self.each_object(each, source, ty, is_parallel, span, &mut stmts),
                None => {
                    let (element, label) = (self.invalid(span), self.frame.labels.push(()));
                    self.visit(each, element, label, None);
                }
            },
        }
        self.frame.is_reachable = true;
        emit::stmt(StmtKind::Block(None, stmts), span)
    }

    fn each_object(
        &mut self,
        each: &'a ForEach,
        source: Value,
        element: Ty,
        is_parallel: bool,
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        let is_population = self.is_a(&source, SELECTION);
        if is_population && is_parallel {
            return self.sweep(each, source, element, span, out);
        } else if is_parallel {
            self.report(each.iterable.span, Problem::NotParallel { found: self.show(&source.ty) });
        } else if is_population && self.in_kernel() {
            self.report(each.iterable.span, Problem::PopulationInKernel {});
        } else if self.is_a(&source, INBOX) {
            return self.each_message(each, source, element, span, out);
        }
        let (at, label) = (each.iterable.span, self.frame.labels.push(()));
        let iterator = self.library_call("java.lang.Iterable", "iterator", vec![source.expr], at);
        let iterator = self.frame.keep(iterator, out);
        let [test, expr] = ["hasNext", "next"]
            .map(|name| self.library_call("java.util.Iterator", name, vec![iterator.clone()], at));
        let remedy = is_population.then_some("use `parallelfor`, or the population's `inTurn`");
        let body = self.visit(each, Value { expr, ty: element }, label, remedy);
        out.push(while_loop(label, test, body, Vec::new(), span));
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

    /// One round of a plain loop. `read_only` is the remedy for assigning to the element's fields.
    pub(super) fn visit(
        &mut self,
        each: &'a ForEach,
        element: Value,
        label: LabelId,
        read_only: Option<&'static str>,
    ) -> Vec<Stmt> {
        self.scoped(|this| {
            let mut stmts = Vec::new();
            let local = this.declare_element(each, element, &mut stmts);
            this.frame.copies.extend(read_only.map(|remedy| (local, remedy)));
            stmts.extend(this.within(TargetKind::Loop, label, |this| this.branch(&each.body)).0);
            stmts
        })
    }

    /// One iteration of a kernel.
    pub(super) fn visit_at_once(&mut self, each: &'a ForEach, element: Value) -> Vec<Stmt> {
        self.scoped(|this| {
            let mut stmts = Vec::new();
            this.declare_element(each, element, &mut stmts);
            stmts.push(this.iteration(each.body.span, |this| this.branch(&each.body)));
            stmts
        })
    }

    fn declare_element(
        &mut self,
        ForEach { variable, .. }: &'a ForEach,
        element: Value,
        out: &mut Vec<Stmt>,
    ) -> LocalId {
        let ty = match variable.ty.kind {
            TypeKind::Var => self.without_captures(&element.ty),
            _ => self.local_type(&variable.ty),
        };
        let element = self.coerce(element, &ty);
        let id = self.declare_variable(&variable.name, ty, &variable.modifiers);
        let local = self.variables[id].local;
        out.push(emit::stmt(StmtKind::Declare(local, Some(element)), variable.span));
        local
    }

    fn each_element_at_once(
        &mut self,
        each: &'a ForEach,
        source: Value,
        element: &Ty,
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        let array = self.frame.keep_as(ARRAY, self.erased(source), out);
        let length = emit::extent(array.clone(), 0);
        out.push(self.kernel(each, length, span, |this, index| {
            let stored = arrays::element_type(&array.ty);
            let expr = emit::get(Place::Element(array.into(), vec![index]), stored, each.keyword);
            this.visit_at_once(each, Value { expr, ty: element.clone() })
        }));
    }

    /// A kernel that counts up to `bound`, which its body does not change.
    pub(super) fn kernel(
        &mut self,
        each: &ForEach,
        bound: Expr,
        span: Span,
        body: impl FnOnce(&mut Self, Expr) -> Vec<Stmt>,
    ) -> Stmt {
        let iteration = self.frame.add_local("", emit::INT, span);
        let body = body(self, self.frame.get(iteration, each.keyword));
        let count = arithmetic(Binary::Max, bound, emit::int(0, span));
        let accelerated = each.kind == ForKind::Accelerated;
        let parallel = Parallel { accelerated, count, header: Vec::new(), iteration, body };
        emit::stmt(StmtKind::Parallel(parallel.into()), span)
    }
}
