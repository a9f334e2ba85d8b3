//! Statements (JLS 14), and whether control can reach them (JLS 14.22).

use jubi_ir::Span;

use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, ForKind, StmtKind as Statement};
use crate::typed::{Stmt, StmtKind};

impl<'a> Checker<'a> {
    /// What they declare stays in scope.
    pub(super) fn statements(&mut self, stmts: &'a [ast::Stmt], out: &mut Vec<Stmt>) {
        stmts.iter().for_each(|stmt| self.statement(stmt, out));
    }

    pub(super) fn block(&mut self, block: &'a ast::Block) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        self.scoped(|this| this.statements(&block.stmts, &mut stmts));
        stmts
    }

    /// The body of an `if`, a loop or a label.
    pub(super) fn branch(&mut self, stmt: &'a ast::Stmt) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        self.scoped(|this| this.statement(stmt, &mut stmts));
        stmts
    }

    pub(super) fn statement(&mut self, stmt: &'a ast::Stmt, out: &mut Vec<Stmt>) {
        let is_dead = !std::mem::replace(&mut self.frame.is_reachable, true);
        if is_dead {
            self.report(stmt.span, Problem::Unreachable {});
        }
        let (start, outer) = (out.len(), std::mem::take(&mut self.frame.hoisted));
        self.statement_form(stmt, out);
        out.splice(start..start, std::mem::replace(&mut self.frame.hoisted, outer));
    }

    fn statement_form(&mut self, stmt: &'a ast::Stmt, out: &mut Vec<Stmt>) {
        let span = stmt.span;
        match &stmt.kind {
            Statement::Empty => {}
            Statement::Block(block) => {
                out.push(emit::stmt(StmtKind::Block(None, self.block(block)), span))
            }
            Statement::Variables(variables) => self.local_variables(variables, out),
            Statement::Class(class) => self.local_class(class),
            Statement::Expr(expr) => self.effect(expr, out),
            Statement::ConstructorCall { .. } => {
                let remedy = "make it the first statement of a constructor";
                self.report(span, Problem::Misplaced { what: "a constructor call", remedy });
            }
            Statement::If { condition, then, otherwise } => {
                out.push(self.if_statement(condition, then, otherwise.as_deref(), span));
            }
            Statement::While { condition, body } => {
                out.push(self.repeat(Some(condition), body, &[], span))
            }
            Statement::DoWhile { body, condition } => {
                out.push(self.do_while(body, condition, span))
            }
            Statement::For(repeat) if repeat.kind == ForKind::Sequential || self.in_kernel() => {
                out.push(self.for_loop(repeat, span));
            }
            Statement::For(repeat) => {
                out.extend(self.scoped(|this| this.parallel_for(repeat, span)))
            }
            Statement::ForEach(each) => out.push(self.for_each(each, span)),
            Statement::JubiBlock(block) => out.extend(self.jubi_block(block, span)),
            Statement::Switch(switch) => out.push(self.switch_statement(switch, span)),
            Statement::Labeled { label, body } => out.push(self.labelled(label, body, span)),
            Statement::Break(label) => self.break_statement(label.as_ref(), span, out),
            Statement::Continue(label) => self.continue_statement(label.as_ref(), span, out),
            Statement::Return(value) => self.return_statement(value.as_ref(), span, out),
            Statement::Yield(value) => self.yield_value(value, out),
            Statement::Throw(value) => out.push(self.throw(value, span)),
            Statement::Try { resources, body, catches, finally } => {
                out.push(self.try_statement(resources, body, catches, finally.as_ref(), span));
            }
            // A JVM runs without assertions unless it is told otherwise.
            Statement::Assert { condition, message } => {
                self.condition(condition);
                message.as_ref().map(|message| self.value(message));
            }
            // No two threads share an object, so there is nothing to lock.
            Statement::Synchronized { lock, body } => {
                let lock = self.value(lock);
                if !lock.ty.is_reference() || lock.ty == Ty::Null {
                    self.mismatch(&lock, &self.object_type());
                }
                out.push(emit::null_check(lock.expr));
                out.push(emit::stmt(StmtKind::Block(None, self.block(body)), span));
            }
        }
    }

    fn if_statement(
        &mut self,
        condition: &'a ast::Expr,
        then: &'a ast::Stmt,
        otherwise: Option<&'a ast::Stmt>,
        span: Span,
    ) -> Stmt {
        let test = self.condition(condition);
        let then = self.assuming(condition, true, |this| this.branch(then));
        let then_completes = std::mem::replace(&mut self.frame.is_reachable, true);
        let otherwise = otherwise.map(|it| self.assuming(condition, false, |this| this.branch(it)));
        if then_completes != self.frame.is_reachable {
            self.assume(condition, then_completes);
        }
        self.frame.is_reachable |= then_completes;
        emit::stmt(StmtKind::If { test, then, otherwise: otherwise.unwrap_or_default() }, span)
    }
}
