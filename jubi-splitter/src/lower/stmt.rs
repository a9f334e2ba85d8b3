//! Statements, and the jumps between them.

use jubi_ir::host::HostOp;
use jubi_ir::{Const, Label, Operand};

use super::code::Code;
use super::exceptions::Finally;
use crate::typed::{Expr, ExprKind, LabelId, LocalId, Loop, Place, Stmt, StmtKind, Uses};

/// A longer chain of `else if`s or of `?:` is lowered flat, since passes pay for depth.
pub(super) const MAX_NESTED_CHAIN: usize = 64;

/// A statement that a jump may end or pass through.
pub(super) enum Frame {
    /// The jump breaks to the label.
    Leave(Jump, Label),
    /// The jump starts the loop's next round.
    Repeat(Jump, Label),
    Finally(Finally),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Jump {
    Break(LabelId),
    Continue(LabelId),
    Return,
    Throw,
}

impl Code<'_, '_> {
    pub(super) fn block(&mut self, stmts: &[Stmt]) {
        self.scoped(|code| code.stmts(stmts));
    }

    pub(super) fn stmts(&mut self, stmts: &[Stmt]) {
        stmts.iter().for_each(|stmt| self.stmt(stmt));
    }

    pub(super) fn stmt(&mut self, stmt: &Stmt) {
        if self.builder.is_reachable() {
            self.at(stmt.span, |code| code.stmt_kind(&stmt.kind));
        } else if let StmtKind::Declare(local, _) = stmt.kind {
            // The expression that ends a sequence is lowered even where it is never reached.
            self.declare(local, None);
        }
    }

    fn stmt_kind(&mut self, stmt: &StmtKind) {
        match stmt {
            StmtKind::Expr(expr) => _ = self.expr(expr),
            StmtKind::Declare(local, value) => {
                self.declare(*local, None);
                self.initialise_local(*local, value.as_ref());
            }
            StmtKind::Assign(place, value) => self.assign(place, value),
            StmtKind::NullCheck(reference) => {
                let value = self.value(reference);
                self.null_check(reference, value);
            }
            StmtKind::Block(None, stmts) => self.block(stmts),
            StmtKind::Block(Some(label), stmts) => {
                self.left_by(Jump::Break(*label), |code| code.stmts(stmts));
            }
            StmtKind::If { test, then, otherwise } if otherwise.is_empty() => {
                self.guarded(&conjuncts(test), then);
            }
            StmtKind::If { .. } if else_ifs(stmt).nth(MAX_NESTED_CHAIN).is_some() => {
                self.chain(stmt)
            }
            StmtKind::If { test, then, otherwise } => {
                let test = self.value(test);
                self.branch(test, |code| code.stmts(then), |code| code.stmts(otherwise));
            }
            StmtKind::Loop(repeated) => self.repeat(repeated),
            StmtKind::Switch(switch) => self.switch(switch),
            StmtKind::Parallel(parallel) => self.parallel(parallel),
            StmtKind::Break(label) => self.jump(Jump::Break(*label), None),
            StmtKind::Continue(label) => self.jump(Jump::Continue(*label), None),
            StmtKind::Return(result) => {
                let result = result.as_ref().and_then(|result| self.expr(result));
                self.jump(Jump::Return, result);
            }
            StmtKind::Throw(exception) => {
                let value = self.value(exception);
                self.null_check(exception, value);
                self.throw(value);
            }
            StmtKind::Try { body, catches, finally } => match finally {
                Some(finally) => self.try_finally(body, catches, finally),
                None => self.try_catch(body, catches),
            },
        }
    }

    pub(super) fn initialise_local(&mut self, local: LocalId, value: Option<&Expr>) {
        value.into_iter().for_each(|value| self.assign(&Place::Local(local), value));
    }

    fn assign(&mut self, place: &Place, value: &Expr) {
        if let Place::Local(local) = *place {
            let value = self.value(value);
            return self.write(local, value);
        }
        let target = self.heap_place(place);
        let value = self.value(value);
        self.initialise_owner(place);
        self.builder.effect(HostOp::Store(target, value));
    }

    /// `if (a && b)` as one `if` inside another, which saves merging the tests' results.
    fn guarded(&mut self, tests: &[&Expr], body: &[Stmt]) {
        let [test, rest @ ..] = tests else { return self.stmts(body) };
        let test = self.value(test);
        self.when(test, |code| code.guarded(rest, body));
    }

    /// Each arm leaves a scope around them all, so that none need be inside another.
    fn chain(&mut self, first: &StmtKind) {
        let end = self.builder.begin_scope();
        self.scoped(|code| {
            let mut rest = &[][..];
            for (test, then, otherwise) in else_ifs(first) {
                let (next, before) = rest.split_last().unzip();
                code.stmts(before.unwrap_or_default());
                if !code.builder.is_reachable() {
                    return;
                }
                code.at(next.map_or(code.builder.span, |it: &Stmt| it.span), |code| {
                    let test = code.value(test);
                    code.when(test, |code| {
                        code.stmts(then);
                        code.builder.break_to(end);
                    });
                });
                rest = otherwise;
            }
            code.stmts(rest);
        });
        self.builder.end();
    }

    fn repeat(&mut self, repeated: &Loop) {
        let (leave, next) = (Jump::Break(repeated.label), Jump::Continue(repeated.label));
        let carried =
            Uses::of_loop(repeated).assigned().filter_map(|it| self.variable(it)).collect();
        let label = self.builder.begin_loop_carrying(carried);
        let outer = self.frames.len();
        self.frames.extend([Frame::Leave(leave, label), Frame::Repeat(next, label)]);
        self.scoped(|code| {
            if repeated.tests_first {
                code.leave_unless(&repeated.test, label);
            }
            let has_tail = !repeated.tests_first || !repeated.update.is_empty();
            if has_tail && code.continued.contains(&repeated.label) {
                code.left_by(next, |code| code.stmts(&repeated.body));
            } else {
                code.block(&repeated.body);
            }
            code.stmts(&repeated.update);
            if !repeated.tests_first {
                code.leave_unless(&repeated.test, label);
            }
        });
        self.frames.truncate(outer);
        self.builder.end();
    }

    fn leave_unless(&mut self, test: &Expr, label: Label) {
        for test in conjuncts(test) {
            let test = self.value(test);
            self.branch(test, |_| {}, |code| code.builder.break_to(label));
        }
    }

    /// Lowers code that the jump ends.
    pub(super) fn left_by(&mut self, jump: Jump, lower: impl FnOnce(&mut Self)) {
        self.frames.push(Frame::Leave(jump, self.builder.begin_scope()));
        self.scoped(lower);
        self.frames.pop();
        self.builder.end();
    }

    /// Goes to the jump's target, or to the first `finally` on the way, which then goes on.
    pub(super) fn jump(&mut self, jump: Jump, result: Option<Operand>) {
        for frame in self.frames.iter_mut().rev() {
            match frame {
                Frame::Leave(target, label) if *target == jump => {
                    return self.builder.break_to(*label);
                }
                Frame::Repeat(target, label) if *target == jump => {
                    return self.builder.continue_to(*label);
                }
                Frame::Finally(finally) => return finally.defer(&mut self.builder, jump, result),
                Frame::Leave(..) | Frame::Repeat(..) => {}
            }
        }
        self.builder.ret(result);
    }
}

/// The test and arms of an `if`, of the `if` that ends its second arm, and so on.
fn else_ifs(first: &StmtKind) -> impl Iterator<Item = (&Expr, &[Stmt], &[Stmt])> {
    fn parts(stmt: &StmtKind) -> Option<(&Expr, &[Stmt], &[Stmt])> {
        let StmtKind::If { test, then, otherwise } = stmt else { return None };
        Some((test, then, otherwise))
    }
    std::iter::successors(parts(first), |(.., otherwise)| parts(&otherwise.last()?.kind))
}

/// The operands of a chain of `&&`.
fn conjuncts(mut test: &Expr) -> Vec<&Expr> {
    let mut tests = Vec::new();
    while let ExprKind::Conditional(left, right, otherwise) = &test.kind
        && matches!(otherwise.kind, ExprKind::Const(Const::Bool(false)))
    {
        tests.push(&**right);
        test = left;
    }
    tests.push(test);
    tests.reverse();
    tests
}
