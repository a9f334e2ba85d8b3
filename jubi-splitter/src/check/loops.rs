//! `while`, `do` and `for` (JLS 14.12 to 14.14).

use jubi_ir::{Binary, Compare, Const, Span};

use super::arrays::element_type;
use super::jumps::TargetKind;
use super::{Checker, emit};
use crate::syntax::ast;
use crate::typed::{Expr, LabelId, Loop, Place, Stmt, StmtKind};

fn is_always(test: &Expr, outcome: bool) -> bool {
    emit::scalar_of(test) == Some(Const::Bool(outcome))
}

pub fn while_loop(
    label: LabelId,
    test: Expr,
    body: Vec<Stmt>,
    update: Vec<Stmt>,
    span: Span,
) -> Stmt {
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
