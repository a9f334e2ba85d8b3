//! Removes the statements, results and loop parameters that no effect depends on.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Checks, reached, retain_marked};
use crate::{Block, Body, Exit, Joins, Nest, Op, Operand, Stmt, StmtKind, Value};

/// Returns whether anything changed.
pub(super) fn remove_dead_code<O: Op>(body: &mut Body<O>, checks: Checks) -> bool {
    let types = &body.types;
    let must_run = |stmt: &Stmt<O>| match &stmt.kind {
        StmtKind::Arith(result, arith) => {
            checks == Checks::Implicit && arith.risky_divisor(types[*result]).is_some()
        }
        StmtKind::Op(_, op) => op.has_effect() && (checks == Checks::Implicit || !op.only_checks()),
        StmtKind::Nest { .. } => true,
    };
    let joins = Joins::of(&body.root);
    let live = live_values(&body.root, &joins, must_run);
    let marks =
        |values: &[Value]| values.iter().map(|&value| live.contains(value)).collect::<Vec<_>>();

    let mut changed = false;
    body.root.walk_blocks_mut(&mut |block| {
        let kept = marks(joins.fed_by(&block.exit));
        if let Exit::Break(_, operands) | Exit::Continue(_, operands) = &mut block.exit {
            changed |= kept.contains(&false);
            retain_marked(operands, &kept);
        }
        let before = block.stmts.len();
        block.stmts.retain_mut(|stmt| {
            let StmtKind::Nest { label, results, nest } = &mut stmt.kind else {
                return must_run(stmt) || stmt.results().iter().any(|&value| live.contains(value));
            };
            results.retain(|&result| live.contains(result));
            if let Nest::Loop { params, initial, .. } = nest {
                retain_marked(initial, &marks(params));
                params.retain(|&param| live.contains(param));
            }
            let idle = |inner: &Block<O>| inner.stmts.is_empty() && inner.exit.breaks_to(*label);
            !(results.is_empty() && nest.blocks().all(idle))
        });
        changed |= block.stmts.len() != before;
    });
    changed
}

fn live_values<O: Op>(
    root: &Block<O>,
    joins: &Joins,
    must_run: impl Fn(&Stmt<O>) -> bool,
) -> EntitySet<Value> {
    let mut sources: SecondaryMap<Value, Vec<Operand>> = SecondaryMap::new();
    let mut pending: Vec<Operand> = Vec::new();
    root.walk_blocks(&mut |block| {
        if let Exit::Return(result) = block.exit {
            pending.extend(result);
        }
        for (&value, &operand) in joins.fed_by(&block.exit).iter().zip(block.exit.operands()) {
            sources[value].push(operand);
        }
        for stmt in &block.stmts {
            match &stmt.kind {
                StmtKind::Nest { nest: Nest::Loop { params, initial, .. }, .. } => {
                    params
                        .iter()
                        .zip(initial)
                        .for_each(|(&param, &start)| sources[param].push(start));
                }
                _ if must_run(stmt) => pending.extend(stmt.operands()),
                _ => stmt.results().iter().for_each(|&result| sources[result] = stmt.operands()),
            }
        }
    });
    reached(pending, &sources)
}
