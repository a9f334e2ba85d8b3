//! Recognises the loop that a `for` statement makes.
//!
//! ```text
//! L: loop (k = start, …) { t = k < bound; if t {} else { break L(…) }; work; continue L(k + 1, …) }
//! ```

use crate::{Arith, Binary, Block, Compare, Const, Exit, KernelOp, Label, Nest, Operand};
use crate::{Stmt, StmtKind, Value};

pub struct Counted {
    pub counter: Value,
    pub start: Operand,
    /// The loop goes on while `counter test bound` holds.
    pub test: Compare,
    /// From outside the loop.
    pub bound: Operand,
    /// The loop's results when the test fails.
    pub results: Vec<Operand>,
    /// The counter's next value is itself combined with this constant.
    update: (Binary, Const),
}

impl Counted {
    /// How many statements make the test, before the work.
    pub const HEADER: usize = 2;

    pub fn of(label: Label, nest: &Nest<KernelOp>) -> Option<Counted> {
        let Nest::Loop { params, initial, body } = nest else { return None };
        let [Stmt { kind: StmtKind::Arith(holds, Arith::Compare(test, a, bound)), .. }, guard, ..] =
            &body.stmts[..]
        else {
            return None;
        };
        let repeats = |exit: &Exit| exit.repeats(label);
        if !repeats(&body.exit) || body.has_inner_exit(&repeats) {
            return None;
        }
        let position = params.iter().position(|&param| *a == param.into())?;
        let next = body.exit.operands()[position];
        let update = body.stmts.iter().find_map(|stmt| match stmt.kind {
            StmtKind::Arith(value, Arith::Binary(op, from, Operand::Const(by))) => {
                (next == value.into() && from == *a).then_some((op, by))
            }
            _ => None,
        })?;
        let results = leaving(guard, *holds, label)?.to_vec();
        let mut uses = 0;
        body.walk_uses(&mut |value| uses += usize::from(value == *holds));
        let is_fixed = params.iter().all(|&param| *bound != param.into());
        let (counter, start) = (params[position], initial[position]);
        (is_fixed && uses == 1).then_some(Counted {
            counter,
            start,
            test: *test,
            bound: *bound,
            results,
            update,
        })
    }

    /// What each round adds to an `int` counter.
    pub fn step(&self) -> Option<i32> {
        match self.update {
            (Binary::Add, Const::I32(step)) => Some(step),
            (Binary::Sub, Const::I32(step)) => step.checked_neg(),
            _ => None,
        }
    }

    /// The number of rounds, if constants decide it and it is at most `limit`.
    pub fn rounds(&self, limit: usize) -> Option<usize> {
        let (mut counter, bound) = (self.start.as_const()?, self.bound.as_const()?);
        for rounds in 0..=limit {
            if !self.test.eval(counter, bound) {
                return Some(rounds);
            }
            counter = self.update.0.eval(counter, self.update.1)?;
        }
        None
    }
}

/// The operands with which `guard` leaves the loop unless `holds`, if that is all that it does.
fn leaving(guard: &Stmt<KernelOp>, holds: Value, label: Label) -> Option<&[Operand]> {
    let StmtKind::Nest { label: own, results, nest: Nest::If { test, then, otherwise } } =
        &guard.kind
    else {
        return None;
    };
    let only = |arm: &Block<KernelOp>, to| arm.stmts.is_empty() && arm.exit.breaks_to(to);
    (*test == holds.into() && results.is_empty() && only(then, *own) && only(otherwise, label))
        .then(|| otherwise.exit.operands())
}
