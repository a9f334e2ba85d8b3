//! What some statements take from the code around them.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Catch, Expr, ExprKind, LabelId, LocalId, Loop, Place, Stmt, StmtKind};

#[derive(Default)]
pub struct Uses {
    named: BTreeSet<LocalId>,
    written: BTreeSet<LocalId>,
    declared: BTreeSet<LocalId>,
    pub continued: FxHashSet<LabelId>,
    pub has_parallel: bool,
}

impl Uses {
    pub fn of(stmts: &[Stmt]) -> Uses {
        Uses::of_try(stmts, &[])
    }

    pub fn of_try(body: &[Stmt], catches: &[Catch]) -> Uses {
        let mut uses = Uses::default();
        uses.try_catch(body, catches);
        uses
    }

    pub fn of_loop(repeated: &Loop) -> Uses {
        let mut uses = Uses::default();
        uses.repeat(repeated);
        uses
    }

    /// The locals from outside that are read or assigned, in order of declaration.
    pub fn free(&self) -> impl Iterator<Item = LocalId> {
        self.named.difference(&self.declared).copied()
    }

    /// The locals from outside that are assigned.
    pub fn assigned(&self) -> impl Iterator<Item = LocalId> {
        self.written.difference(&self.declared).copied()
    }

    fn try_catch(&mut self, body: &[Stmt], catches: &[Catch]) {
        self.stmts(body);
        for catch in catches {
            self.declared.insert(catch.caught);
            self.stmts(&catch.body);
        }
    }

    fn repeat(&mut self, repeated: &Loop) {
        self.expr(&repeated.test);
        self.stmts(repeated.body.iter().chain(&repeated.update));
    }

    fn stmts<'s>(&mut self, stmts: impl IntoIterator<Item = &'s Stmt>) {
        stmts.into_iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Expr(expr) | StmtKind::NullCheck(expr) | StmtKind::Throw(expr) => {
                self.expr(expr)
            }
            StmtKind::Declare(local, value) => {
                self.declared.insert(*local);
                self.exprs(value);
            }
            StmtKind::Assign(place, value) => {
                if let Place::Local(local) = place {
                    self.written.insert(*local);
                }
                self.place(place);
                self.expr(value);
            }
            StmtKind::Block(_, stmts) => self.stmts(stmts),
            StmtKind::If { test, then, otherwise } => {
                self.expr(test);
                self.stmts(then.iter().chain(otherwise));
            }
            StmtKind::Loop(repeated) => self.repeat(repeated),
            StmtKind::Switch(switch) => {
                self.expr(&switch.selector);
                self.stmts(switch.cases.iter().flat_map(|case| &case.body));
            }
            StmtKind::Parallel(parallel) => {
                self.has_parallel = true;
                self.declared.insert(parallel.iteration);
                self.expr(&parallel.count);
                self.stmts(parallel.header.iter().chain(&parallel.body));
            }
            StmtKind::Break(_) => {}
            StmtKind::Continue(label) => _ = self.continued.insert(*label),
            StmtKind::Return(result) => self.exprs(result),
            StmtKind::Try { body, catches, finally } => {
                self.try_catch(body, catches);
                self.stmts(finally.iter().flatten());
            }
        }
    }

    fn place(&mut self, place: &Place) {
        match place {
            Place::Local(local) => _ = self.named.insert(*local),
            Place::Static(_) => {}
            Place::Field(object, _) => self.expr(object),
            Place::Element(array, indices) => {
                self.expr(array);
                self.exprs(indices);
            }
        }
    }

    fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Const(_) | ExprKind::Text(_) | ExprKind::Allocate(_) => {}
            ExprKind::Get(place) => self.place(place),
            ExprKind::Unary(_, a)
            | ExprKind::Extent(a, _)
            | ExprKind::InstanceOf(a, _)
            | ExprKind::Cast(a) => self.expr(a),
            ExprKind::Binary(_, a, b) | ExprKind::Compare(_, a, b) => self.exprs([&**a, b]),
            ExprKind::Conditional(a, b, c) => self.exprs([&**a, b, c]),
            ExprKind::Sequence(stmts, result) => {
                self.stmts(stmts);
                self.expr(result);
            }
            ExprKind::Call(_, _, exprs) | ExprKind::NewArray(exprs) | ExprKind::ArrayOf(exprs) => {
                self.exprs(exprs);
            }
        }
    }
}
