//! Bounds a running total by its loop's number of rounds, which a sweep of ranges cannot do.
//!
//! ```text
//! for (k = 0; k < 6; k++) if (c) sum += x    with x in -1..=4, keeps sum in -6..=24
//! ```

use rustc_hash::FxHashMap;

use super::Ranges;
use crate::{Arith, Binary, Block, Counted, Exit, Joins, Kernel, KernelOp, Nest, Operand, Range};
use crate::{StmtKind, Type, Value};

/// A longer loop's total would not fit a word anyway.
const MOST_ROUNDS: usize = 1 << 16;

/// Bounds on the loop parameters that are totals, where they are better than `ranges` has.
pub(super) fn bound_totals(kernel: &Kernel, ranges: &Ranges) -> FxHashMap<Value, Range> {
    let joins = Joins::of(&kernel.body.root);
    let mut bounds = FxHashMap::default();
    kernel.body.root.walk(&mut |stmt| {
        let StmtKind::Nest { label, nest, .. } = &stmt.kind else { return };
        let Nest::Loop { params, initial, body } = nest else { return };
        let Some(counted) = Counted::of(*label, nest) else { return };
        let Some(rounds) = counted.rounds(MOST_ROUNDS) else { return };
        for ((&param, &start), &next) in params.iter().zip(initial).zip(body.exit.operands()) {
            let ty = kernel.body.types[param];
            if !ty.is_integer() || param == counted.counter {
                continue;
            }
            let mut gains = Gains::since(param, ty, ranges, &joins);
            gains.block(body);
            let Some(gain) = gains.of(next) else { continue };
            let gained = gain.binary(Binary::Mul, Range { min: 0, max: rounds as i64 }, ty);
            let bound = ranges.of(start).binary(Binary::Add, gained, ty);
            if !ranges.of(param.into()).is_within(bound) {
                bounds.insert(param, bound);
            }
        }
    });
    bounds
}

/// By how much values exceed one parameter, within a round of its loop.
struct Gains<'a> {
    ty: Type,
    ranges: &'a Ranges,
    joins: &'a Joins,
    /// `None` for a result to which some exit gives an unrelated value.
    gains: FxHashMap<Value, Option<Range>>,
}

impl<'a> Gains<'a> {
    fn since(param: Value, ty: Type, ranges: &'a Ranges, joins: &'a Joins) -> Gains<'a> {
        Gains { ty, ranges, joins, gains: FxHashMap::from_iter([(param, Some(Range::exactly(0)))]) }
    }

    fn of(&self, operand: Operand) -> Option<Range> {
        *self.gains.get(&operand.as_value()?)?
    }

    fn block(&mut self, block: &Block<KernelOp>) {
        for stmt in &block.stmts {
            stmt.blocks().for_each(|inner| self.block(inner));
            if let StmtKind::Arith(result, Arith::Binary(op @ (Binary::Add | Binary::Sub), a, b)) =
                stmt.kind
            {
                let step =
                    |total, by| Some(self.of(total)?.binary(op, self.ranges.of(by), self.ty));
                let gain = step(a, b).or(step(b, a).filter(|_| op == Binary::Add));
                self.gains.insert(result, gain);
            }
        }
        if let Exit::Break(_, operands) = &block.exit {
            for (&result, &operand) in self.joins.fed_by(&block.exit).iter().zip(operands) {
                let gain = self.of(operand);
                let joined = self.gains.entry(result).or_insert(gain);
                *joined = joined.zip(gain).map(|(a, b)| a.union(b));
            }
        }
    }
}
