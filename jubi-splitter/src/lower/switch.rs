//! `switch`, as a search over runs of cases.
//!
//! A run is cases that fall into each other, up to one that jumps away. Runs are independent, so
//! they can be sorted and halved by value. Nesting stays shallow, which SIMD targets need.

use jubi_ir::{Binary, Compare, Operand, Unary};

use super::code::Code;
use super::stmt::Jump;
use crate::typed::{Case, Stmt, StmtKind, Switch};

/// Up to this many runs are tested in turn.
const LINEAR_RUNS: usize = 4;

type Run<'c> = &'c [Case];

#[derive(Clone, Copy)]
struct Search {
    selector: Operand,
    leave: Jump,
}

impl Code<'_, '_> {
    pub(super) fn switch(&mut self, switch: &Switch) {
        let selector = self.value(&switch.selector);
        let search = Search { selector, leave: Jump::Break(switch.label) };
        let (default, mut runs): (Vec<Run>, Vec<Run>) = (switch.cases)
            .split_inclusive(|case| ends_in_jump(&case.body))
            .partition(|run| run.iter().any(|case| case.is_default));
        runs.sort_by_key(|run| values(run).min());
        self.left_by(search.leave, |code| {
            for stmt in switch.cases.iter().flat_map(|case| &case.body) {
                if let StmtKind::Declare(local, _) = stmt.kind {
                    code.declare(local, None);
                }
            }
            code.search(search, &runs);
            code.search(search, &default);
        });
    }

    /// Leaves the `switch` after the run that has the selector, and goes on if none has.
    fn search(&mut self, search: Search, runs: &[Run]) {
        let (low, high) = runs.split_at(runs.len() / 2);
        let pivot = high.first().and_then(|run| values(run).min());
        let below =
            |pivot: &i32| low.iter().flat_map(|run| values(run)).all(|value| value < *pivot);
        match pivot.filter(|pivot| runs.len() > LINEAR_RUNS && below(pivot)) {
            Some(pivot) => {
                let test = self.builder.compare(Compare::Lt, search.selector, Operand::int(pivot));
                self.branch(
                    test,
                    |code| code.search(search, low),
                    |code| code.search(search, high),
                );
            }
            None => runs.iter().for_each(|run| self.try_run(search, run)),
        }
    }

    fn try_run(&mut self, search: Search, run: Run) {
        let mut entered = Operand::FALSE;
        for (position, case) in run.iter().enumerate() {
            let (this, later) = run[position..].split_at(1);
            entered = if case.is_default {
                let starts_later = self.is_listed(search, later, Operand::FALSE);
                self.builder.unary(Unary::Not, starts_later)
            } else {
                self.is_listed(search, this, entered)
            };
            if case.body.is_empty() && !later.is_empty() {
                continue;
            }
            self.when(entered, |code| {
                case.body.iter().for_each(|stmt| code.case_stmt(stmt));
                if later.is_empty() {
                    code.jump(search.leave, None);
                }
            });
        }
    }

    /// Whether `already` holds, or one of the cases has the selector.
    fn is_listed(&mut self, search: Search, cases: &[Case], already: Operand) -> Operand {
        values(cases).fold(already, |listed, value| {
            let equal = self.builder.compare(Compare::Eq, search.selector, Operand::int(value));
            self.builder.binary(Binary::Or, listed, equal)
        })
    }

    /// A case's variables belong to the whole `switch`, which has declared them.
    fn case_stmt(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Declare(local, value) => self.initialise_local(*local, value.as_ref()),
            _ => self.stmt(stmt),
        }
    }
}

fn values(cases: &[Case]) -> impl Iterator<Item = i32> {
    cases.iter().flat_map(|case| case.values.iter().copied())
}

fn ends_in_jump(stmts: &[Stmt]) -> bool {
    stmts.last().is_some_and(|last| match &last.kind {
        StmtKind::Break(_) | StmtKind::Continue(_) | StmtKind::Return(_) | StmtKind::Throw(_) => {
            true
        }
        StmtKind::Block(None, stmts) => ends_in_jump(stmts),
        _ => false,
    })
}
