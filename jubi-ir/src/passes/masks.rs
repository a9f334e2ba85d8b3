//! Adds a cheap term under a loop's fixed flag by masking it, which takes no test in each round.
//!
//! ```text
//! if flag { x += m >> 3 }    becomes    x += (m & (flag ? -1 : 0)) >> 3
//! ```
//!
//! The mask goes on the term's input where zero gives zero, and else on the term itself.

use std::mem;

use super::{OneArmed, loaded_values};
use crate::analysis::Ranges;
use crate::{
    Arith, Binary, Body, Const, Kernel, KernelOp, Operand, Range, Scalar, Stmt, StmtKind, Type,
};
use crate::{Unary, Value};

/// A term of more steps on a word is better jumped over when no flag is set.
const MOST_STEPS: i64 = 4;

pub(crate) fn mask_cheap_terms(kernel: &mut Kernel) {
    let root = &kernel.body.root;
    let (loaded, repeated) = (loaded_values(root), root.defined_in_loops());
    let is_under_flag = |stmt: &Stmt<KernelOp>| {
        let is_fixed = |flag| loaded.contains(flag) && !repeated.contains(flag);
        matches!(*stmt.results(), [result] if repeated.contains(result))
            && OneArmed::of(stmt).is_some_and(|it| it.rejoins && is_fixed(it.test))
    };
    let mut is_wanted = false;
    root.walk(&mut |stmt| is_wanted |= is_under_flag(stmt));
    if !is_wanted {
        return;
    }
    let ranges = Ranges::closely(kernel, &mut |_, _| {});
    let Body { types, root, .. } = &mut kernel.body;
    root.walk_blocks_mut(&mut |block| {
        for stmt in mem::take(&mut block.stmts) {
            let found = OneArmed::of(&stmt)
                .filter(|_| is_under_flag(&stmt) && types[stmt.results()[0]] == Type::I32)
                .and_then(|guard| Some((Update::of(&guard, &ranges)?, guard.test)));
            let Some((Update { steps, op, x, term, cast }, flag)) = found else {
                block.stmts.push(stmt);
                continue;
            };
            let [mask, masked, sum] = [(); 3].map(|()| types.push(Type::I32));
            let (input, mut kinds) = (vanishing_input(steps, term), Vec::new());
            let choice = Arith::Select(flag.into(), Operand::int(-1), Operand::int(0));
            kinds.push(StmtKind::Arith(mask, choice));
            kinds.extend(steps.iter().map(|step| step.kind.clone()));
            let masking = Arith::Binary(Binary::And, input.unwrap_or(term.into()), mask.into());
            let (place, term) = match &mut kinds[1] {
                StmtKind::Arith(_, Arith::Binary(_, first, _)) if input.is_some() => {
                    *first = masked.into();
                    (1, term)
                }
                _ => (kinds.len(), masked),
            };
            kinds.insert(place, StmtKind::Arith(masked, masking));
            kinds.extend([
                StmtKind::Arith(sum, Arith::Binary(op, x, term.into())),
                StmtKind::Arith(stmt.results()[0], Arith::Unary(Unary::Convert(cast), sum.into())),
            ]);
            block.stmts.extend(kinds.into_iter().map(|kind| Stmt { kind, span: stmt.span }));
        }
    });
}

/// What the steps take to the term, one after another by constants, if they take zero to zero.
fn vanishing_input(steps: &[Stmt<KernelOp>], term: Value) -> Option<Operand> {
    let StmtKind::Arith(_, Arith::Binary(_, input, _)) = steps.first()?.kind else { return None };
    let zero = Const::I32(0);
    let end = steps.iter().try_fold((input, zero), |(last, value), step| match step.kind {
        StmtKind::Arith(next, Arith::Binary(op, from, Operand::Const(by))) if from == last => {
            Some((next.into(), op.eval(value, by)?))
        }
        _ => None,
    });
    (end == Some((term.into(), zero))).then_some(input)
}

/// An arm that gives `(cast) (x op term)`, where the other gives `x`.
struct Update<'a> {
    /// What computes the term.
    steps: &'a [Stmt<KernelOp>],
    op: Binary,
    x: Operand,
    term: Value,
    cast: Scalar,
}

impl<'a> Update<'a> {
    fn of(guard: &OneArmed<'a>, ranges: &Ranges) -> Option<Update<'a>> {
        let (x, given) = (guard.skipped[0], guard.then.exit.operands()[0]);
        let (last, before) = guard.then.stmts.split_last()?;
        let (cast, sum, (adding, steps)) = match last.kind {
            StmtKind::Arith(_, Arith::Unary(Unary::Convert(cast), sum)) => {
                (cast, sum, before.split_last()?)
            }
            _ => (Scalar::Int, given, (last, before)),
        };
        let StmtKind::Arith(added, Arith::Binary(op @ (Binary::Add | Binary::Sub), a, term)) =
            adding.kind
        else {
            return None;
        };
        let is_update = given == last.results()[0].into() && sum == added.into() && a == x;
        let keeps_x = ranges.of(x).is_within(Range::of_scalar(cast));
        let cost: i64 = steps.iter().map(|step| cost(step, ranges)).sum::<Option<_>>()?;
        // A term that is ready beforehand is added under a freeze just as quickly.
        let term = term.as_value().filter(|_| (1..=MOST_STEPS).contains(&cost))?;
        (is_update && keeps_x).then_some(Update { steps, op, x, term, cast })
    }
}

/// The steps that a statement takes, if it is a simple one on a word without a sign.
fn cost(stmt: &Stmt<KernelOp>, ranges: &Ranges) -> Option<i64> {
    let StmtKind::Arith(result, Arith::Binary(op, a, b)) = stmt.kind else { return None };
    let is_word = |operand| ranges.of(operand).is_within(Range::of_scalar(Scalar::Char));
    let steps = match op {
        Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor => 1,
        Binary::Shl | Binary::Shr => b.as_const()?.bits(),
        _ => return None,
    };
    [result.into(), a, b].into_iter().all(is_word).then_some(steps)
}
