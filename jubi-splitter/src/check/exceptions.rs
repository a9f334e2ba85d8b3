//! `throw` and `try`, and the rule that checked exceptions are caught or declared (JLS 11.2).

use jubi_ir::Span;

use super::problem::Problem;
use super::scope::Scope;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast;
use crate::typed::{Catch, ClassId, Expr, ExprKind, Place, Stmt, StmtKind};

pub const THROWABLE: &str = "java.lang.Throwable";

impl<'a> Checker<'a> {
    pub(super) fn is_checked(&self, class: ClassId) -> bool {
        let is = |name| self.descends_from(class, name);
        is(THROWABLE) && !is("java.lang.RuntimeException") && !is("java.lang.Error")
    }

    pub(super) fn may_throw(&mut self, ty: &Ty, span: Span) {
        if let Some(class) = self.raw(ty).class().filter(|&class| self.is_checked(class)) {
            self.frame.thrown.push((class, span));
        }
    }

    pub(super) fn is_declared(&self, class: ClassId, throws: &[Ty]) -> bool {
        let covers = |ty: &Ty| self.as_super(&Ty::plain(class), self.raw(ty).class()?);
        throws.iter().any(|ty| *ty == Ty::Error || covers(ty).is_some())
    }

    /// Reports what the finished body may throw and `throws` does not list.
    pub(super) fn check_uncaught(&mut self, throws: &[Ty]) {
        for (class, span) in std::mem::take(&mut self.frame.thrown) {
            if !self.is_declared(class, throws) {
                self.diagnostics.push(Problem::Uncaught { class: self.class_name(class) }.at(span));
            }
        }
    }

    pub(super) fn exception_class(
        &mut self,
        written: &ast::Type,
        scope: &Scope<'a>,
    ) -> Option<ClassId> {
        let ty = self.reference_type(written, scope);
        self.throwable(&ty, written.span)
    }

    fn throwable(&mut self, ty: &Ty, span: Span) -> Option<ClassId> {
        let class = self.raw(ty).class().filter(|&class| self.descends_from(class, THROWABLE));
        if class.is_none()
            && !matches!(ty, Ty::Error | Ty::Null)
            && !ty.class().is_some_and(|it| self.is_incomplete(it))
        {
            self.report(span, Problem::NotThrowable { found: self.show(ty) });
        }
        class
    }

    pub(super) fn throw(&mut self, operand: &'a ast::Expr, span: Span) -> Stmt {
        let value = self.value(operand);
        self.throwable(&value.ty, operand.span);
        match self.rethrown(&value.expr) {
            Some(classes) => {
                self.frame.thrown.extend(classes.into_iter().map(|class| (class, span)))
            }
            None => self.may_throw(&value.ty, span),
        }
        self.frame.is_reachable = false;
        emit::stmt(StmtKind::Throw(self.erased(value)), span)
    }

    fn rethrown(&self, expr: &Expr) -> Option<Vec<ClassId>> {
        let ExprKind::Get(Place::Local(local)) = expr.kind else { return None };
        let mut variables = self.frame.variables.iter().rev().map(|&id| &self.variables[id]);
        variables.find(|variable| variable.local == local)?.rethrows.clone()
    }

    pub(super) fn try_statement(
        &mut self,
        resources: &'a [ast::Stmt],
        body: &'a ast::Block,
        catches: &'a [ast::Catch],
        finally: Option<&'a ast::Block>,
        span: Span,
    ) -> Stmt {
        let outer = self.frame.thrown.len();
        let jumps: Vec<_> =
            self.frame.targets.iter().map(|it| (it.is_broken, it.is_continued)).collect();
        let body = self.scoped(|this| this.with_resources(resources, body));
        let (mut thrown, mut completes) =
            (self.frame.thrown.split_off(outer), self.frame.is_reachable);
        let (raised, mut handled) = (thrown.iter().map(|it| it.0).collect::<Vec<_>>(), Vec::new());
        let catch = |catch| {
            self.frame.is_reachable = true;
            let catch = self.scoped(|this| this.catch(catch, &raised, &mut handled));
            completes |= self.frame.is_reachable;
            catch
        };
        let catches = catches.iter().map(catch).collect();
        thrown.retain(|it| !handled.iter().any(|&class| self.program.is_subclass(it.0, class)));
        thrown.extend(self.frame.thrown.drain(outer..));
        // A `finally` that never completes swallows the jumps and exceptions that pass through it.
        let passing = self.swap_jumps(&jumps);
        self.frame.is_reachable = true;
        let finally = finally.map(|block| self.block(block));
        if self.frame.is_reachable {
            self.frame.thrown.extend(thrown);
            for (target, (is_broken, is_continued)) in self.frame.targets.iter_mut().zip(passing) {
                target.is_broken |= is_broken;
                target.is_continued |= is_continued;
            }
        }
        self.frame.is_reachable &= completes;
        emit::stmt(StmtKind::Try { body, catches, finally }, span)
    }

    fn swap_jumps(&mut self, jumps: &[(bool, bool)]) -> Vec<(bool, bool)> {
        let swap = |(target, new): (&mut super::jumps::Target, &(bool, bool))| {
            (
                std::mem::replace(&mut target.is_broken, new.0),
                std::mem::replace(&mut target.is_continued, new.1),
            )
        };
        self.frame.targets.iter_mut().zip(jumps).map(swap).collect()
    }

    fn catch(
        &mut self,
        syntax: &'a ast::Catch,
        raised: &[ClassId],
        handled: &mut Vec<ClassId>,
    ) -> Catch {
        let (mut classes, mut rethrows, mut ty) = (Vec::new(), Vec::new(), Ty::Null);
        for written in &syntax.types {
            let Some(class) = self.exception_class(written, &self.frame.scope.clone()) else {
                ty = Ty::Error;
                continue;
            };
            let is_below = |a, b| self.program.is_subclass(a, b);
            let is_handled = |class| handled.iter().any(|&earlier| is_below(class, earlier));
            let related = raised.iter().filter(|&&it| is_below(it, class) || is_below(class, it));
            let is_raised = related.clone().next().is_some() || self.frame.is_flawed;
            rethrows.extend(
                related
                    .filter(|&&it| !is_handled(it))
                    .map(|&it| if is_below(it, class) { it } else { class }),
            );
            // `Exception` and `Throwable` take unchecked exceptions too.
            let is_broad = matches!(
                self.program.classes[class].name.as_str(),
                THROWABLE | "java.lang.Exception"
            );
            if is_handled(class) || classes.iter().any(|&sibling| is_below(sibling, class)) {
                self.report(written.span, Problem::AlreadyCaught { class: self.class_name(class) });
            } else if self.is_checked(class) && !is_broad && !is_raised {
                self.report(written.span, Problem::NeverThrown { class: self.class_name(class) });
            }
            ty = self.least_upper_bound(&Ty::plain(class), &ty);
            classes.push(class);
            handled.push(class);
        }
        let id = self.declare_variable(&syntax.name, ty, &syntax.modifiers);
        self.variables[id].rethrows = Some(rethrows);
        self.variables[id].is_final |= classes.len() > 1;
        Catch { classes, caught: self.variables[id].local, body: self.block(&syntax.body) }
    }
}
