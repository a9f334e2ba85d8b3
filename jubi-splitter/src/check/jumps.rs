//! `break`, `continue`, `return` and labels, and the statements that they may or may not leave.

use jubi_ir::Span;

use super::frame::Role;
use super::problem::{Problem, did_you_mean};
use super::switch::Results;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, Ident, StmtKind as Statement};
use crate::typed::{Expr, LabelId, Stmt, StmtKind};

pub struct Target<'a> {
    pub kind: TargetKind<'a>,
    pub label: LabelId,
    pub is_broken: bool,
    pub is_continued: bool,
}

pub enum TargetKind<'a> {
    Named {
        name: &'a Ident,
        is_loop: bool,
    },
    Loop,
    Switch,
    /// The label is that of one iteration's body.
    Kernel,
    SwitchExpression(Results),
}

fn is_loop(stmt: &ast::Stmt) -> bool {
    match &stmt.kind {
        Statement::Labeled { body, .. } => is_loop(body),
        Statement::While { .. } | Statement::DoWhile { .. } => true,
        Statement::For(_) | Statement::ForEach(_) => true,
        _ => false,
    }
}

impl<'a> Checker<'a> {
    /// Checks code from which jumps may go to a new target.
    pub(super) fn within<T>(
        &mut self,
        kind: TargetKind<'a>,
        label: LabelId,
        check: impl FnOnce(&mut Self) -> T,
    ) -> (T, Target<'a>) {
        self.frame.targets.push(Target { kind, label, is_broken: false, is_continued: false });
        let result = check(self);
        (result, self.frame.targets.pop().expect("targets nest"))
    }

    pub(super) fn in_kernel(&self) -> bool {
        self.frame.targets.iter().any(|target| matches!(target.kind, TargetKind::Kernel))
    }

    pub(super) fn labelled(&mut self, name: &'a Ident, body: &'a ast::Stmt, span: Span) -> Stmt {
        if let Some((_, first)) = self.labels().find(|(_, it)| it.text == name.text) {
            self.report_duplicate("label", name, first.span);
        }
        let (kind, label) =
            (TargetKind::Named { name, is_loop: is_loop(body) }, self.frame.labels.push(()));
        let (body, target) = self.within(kind, label, |this| this.branch(body));
        self.frame.is_reachable |= target.is_broken;
        emit::stmt(StmtKind::Block(Some(label), body), span)
    }

    fn labels(&self) -> std::vec::IntoIter<(usize, &'a Ident)> {
        let labels =
            self.frame.targets.iter().enumerate().filter_map(|(at, target)| match target.kind {
                TargetKind::Named { name, .. } => Some((at, name)),
                _ => None,
            });
        labels.collect::<Vec<_>>().into_iter()
    }

    fn named_target(&mut self, name: &Ident) -> Option<usize> {
        let found = self.labels().find(|(_, it)| it.text == name.text);
        if found.is_none() {
            let remedy = did_you_mean(&name.text, self.labels().map(|(_, it)| it.text.clone()));
            let remedy =
                remedy.unwrap_or_else(|| "put the label on a statement around this one".to_owned());
            self.report(
                name.span,
                Problem::UnknownName { what: "label", name: name.text.clone(), remedy },
            );
        }
        found.map(|(at, _)| at)
    }

    pub(super) fn innermost_target(
        &mut self,
        jump: &'static str,
        accepts: impl Fn(&TargetKind) -> bool,
        span: Span,
    ) -> Option<usize> {
        let found = self.frame.targets.iter().rposition(|target| accepts(&target.kind));
        if found.is_none() {
            self.report(span, Problem::NoTarget { jump });
        }
        found
    }

    /// Reports a jump that leaves the targets from `first` inwards, if one of them forbids it.
    pub(super) fn leave(&mut self, jump: &'static str, first: usize, span: Span) {
        let barrier = self.frame.targets[first..].iter().find_map(|target| match target.kind {
            TargetKind::Kernel => Some(Problem::LeavesKernel { jump }),
            TargetKind::SwitchExpression(_) => Some(Problem::LeavesSwitch { jump }),
            TargetKind::Named { .. } | TargetKind::Loop | TargetKind::Switch => None,
        });
        if let Some(problem) = barrier {
            self.report(span, problem);
        }
    }

    pub(super) fn break_statement(
        &mut self,
        name: Option<&Ident>,
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        self.frame.is_reachable = false;
        let at = match name {
            Some(name) => self.named_target(name),
            None => self.innermost_target(
                "break",
                |kind| !matches!(kind, TargetKind::Named { .. }),
                span,
            ),
        };
        let Some(at) = at else { return };
        self.leave("break", at, span);
        self.frame.targets[at].is_broken = true;
        // Leaving a labelled loop itself spares a construct around it.
        let targets = &self.frame.targets[at..];
        let is_loop_name =
            |it: &&Target| matches!(it.kind, TargetKind::Named { is_loop: true, .. });
        let left = targets.iter().find(|it| !is_loop_name(it)).unwrap_or(&targets[0]);
        out.push(emit::stmt(StmtKind::Break(left.label), span));
    }

    pub(super) fn continue_statement(
        &mut self,
        name: Option<&Ident>,
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        self.frame.is_reachable = false;
        let repeats = |kind: &TargetKind| matches!(kind, TargetKind::Loop | TargetKind::Kernel);
        let at = match name.map(|name| self.named_target(name)) {
            None => self.innermost_target("continue", repeats, span),
            Some(None) => None,
            Some(Some(at))
                if matches!(
                    self.frame.targets[at].kind,
                    TargetKind::Named { is_loop: true, .. }
                ) =>
            {
                (at..self.frame.targets.len()).find(|&at| repeats(&self.frame.targets[at].kind))
            }
            Some(Some(_)) => self.innermost_target("continue", |_| false, span),
        };
        let Some(at) = at else { return };
        self.leave("continue", at + 1, span);
        let target = &mut self.frame.targets[at];
        target.is_continued = true;
        let jump =
            if let TargetKind::Kernel = target.kind { StmtKind::Break } else { StmtKind::Continue };
        out.push(emit::stmt(jump(target.label), span));
    }

    pub(super) fn return_statement(
        &mut self,
        value: Option<&'a ast::Expr>,
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        self.leave("return", 0, span);
        match (value, &self.frame.result) {
            _ if self.frame.role == Role::Initialisers => {
                return self.report(span, Problem::NoTarget { jump: "return" });
            }
            (None, Ty::Void | Ty::Error) => out.push(emit::stmt(StmtKind::Return(None), span)),
            (None, result) => self.report(span, Problem::MissingResult { ty: self.show(result) }),
            (Some(value), Ty::Void) => self.refuse_result(value),
            (Some(value), _) => self.return_value(value, out),
        }
        self.frame.is_reachable = false;
    }

    pub(super) fn refuse_result(&mut self, value: &'a ast::Expr) {
        self.report(value.span, Problem::UnwantedResult {});
        // To an editor it is a statement that has not been finished.
        if self.probe.is_some() {
            self.value(value);
        }
    }

    pub(super) fn return_value(&mut self, value: &'a ast::Expr, out: &mut Vec<Stmt>) {
        if self.frame.returned.is_some() {
            let poly = self.poly(value);
            return self.note_returned(poly);
        }
        let value = self.expect(value, &self.frame.result.clone());
        self.emit_return(value, out);
    }

    pub(super) fn emit_return(&self, value: Expr, out: &mut Vec<Stmt>) {
        let (span, value) = (value.span, self.cast(value, self.frame.erased_result.clone()));
        out.push(emit::stmt(StmtKind::Return(Some(value)), span));
    }
}
