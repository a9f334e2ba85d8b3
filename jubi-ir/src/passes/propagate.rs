//! Carries constants and copies forward, and removes the control flow that they decide.
//!
//! ```text
//! x = if true { break y + 0 } else { … }; use x    becomes    use y
//! ```

use std::mem;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};

use super::{drop_unchanging_params, fold, retain_marked};
use crate::{
    Arith, Block, Body, Exit, Label, Nest, Op, Operand, Scalar, Stmt, StmtKind, Type, Unary, Value,
};

/// Returns whether anything changed.
pub(super) fn propagate<O: Op>(body: &mut Body<O>) -> bool {
    let mut pass = Propagate {
        types: &body.types,
        replacements: SecondaryMap::new(),
        negated: SecondaryMap::new(),
        widened: SecondaryMap::new(),
        visible: EntitySet::new(),
        breaks: SecondaryMap::new(),
        changed: false,
    };
    pass.block(&mut body.root, &body.params);
    pass.changed
}

struct Propagate<'a> {
    types: &'a PrimaryMap<Value, Type>,
    replacements: SecondaryMap<Value, Option<Operand>>,
    /// For `!x`, `x`.
    negated: SecondaryMap<Value, Option<Operand>>,
    /// For `(double) x` of a `float`, `x`.
    widened: SecondaryMap<Value, Option<Operand>>,
    visible: EntitySet<Value>,
    /// How many of the blocks that have been passed break to each label.
    breaks: SecondaryMap<Label, usize>,
    changed: bool,
}

impl Propagate<'_> {
    fn block<O: Op>(&mut self, block: &mut Block<O>, params: &[Value]) {
        self.visible.extend(params.iter().copied());
        let mut pending: Vec<Stmt<O>> = mem::take(&mut block.stmts);
        pending.reverse();
        while let Some(mut stmt) = pending.pop() {
            stmt.visit_operands_mut(&mut |operand| self.resolve(operand));
            match &mut stmt.kind {
                StmtKind::Arith(result, arith) => {
                    if !self.arith(*result, *arith) {
                        continue;
                    }
                }
                StmtKind::Op(..) => {}
                StmtKind::Nest { label, results, nest } => {
                    self.reduce_to_scope(*label, nest);
                    if let Nest::Scope(inner) = nest
                        && !inner.has_inner_exit(&|exit| exit.breaks_to(*label))
                    {
                        self.changed = true;
                        if inner.exit.breaks_to(*label) {
                            self.replace_all(results, inner.exit.operands());
                        } else {
                            pending.clear();
                            block.exit = inner.exit.clone();
                        }
                        pending.extend(inner.stmts.drain(..).rev());
                        continue;
                    }
                    if !self.nest(*label, results, nest) {
                        self.changed |= !pending.is_empty() || block.exit != Exit::Unreachable;
                        pending.clear();
                        block.exit = Exit::Unreachable;
                    }
                }
            }
            self.visible.extend(stmt.results().iter().copied());
            block.stmts.push(stmt);
        }
        block.exit.operands_mut().iter_mut().for_each(|operand| self.resolve(operand));
        if let Exit::Break(label, _) = block.exit {
            self.breaks[label] += 1;
        }
        for &value in block.stmts.iter().flat_map(Stmt::results).chain(params) {
            self.visible.remove(value);
        }
    }

    /// Returns whether the statement stays.
    fn arith(&mut self, result: Value, arith: Arith) -> bool {
        let mut folded = fold(arith, self.types);
        match arith {
            Arith::Unary(Unary::Not, operand) => {
                folded = folded.or(operand.as_value().and_then(|value| self.negated[value]));
                self.negated[result] = Some(operand);
            }
            Arith::Unary(Unary::Convert(Scalar::Double), Operand::Value(value))
                if self.types[value] == Type::F32 =>
            {
                self.widened[result] = Some(value.into())
            }
            Arith::Unary(Unary::Convert(Scalar::Float), Operand::Value(value)) => {
                folded = folded.or(self.widened[value])
            }
            _ => {}
        }
        self.replacements[result] = folded;
        self.changed |= folded.is_some();
        folded.is_none()
    }

    /// An `if` whose test is known, or a loop that never repeats, runs one block once.
    fn reduce_to_scope<O: Op>(&mut self, label: Label, nest: &mut Nest<O>) {
        let repeats = |exit: &Exit| exit.repeats(label);
        let only = match nest {
            Nest::If { test: Operand::TRUE, then: only, .. }
            | Nest::If { test: Operand::FALSE, otherwise: only, .. } => only,
            Nest::If { test: test @ Operand::Value(_), then, otherwise } => {
                if let Some(opposite) = test.as_value().and_then(|value| self.negated[value]) {
                    *test = opposite;
                    mem::swap(then, otherwise);
                    self.changed = true;
                }
                return;
            }
            Nest::Loop { params, initial, body } if !body.has_exit(&repeats) => {
                self.replace_all(params, initial);
                body
            }
            Nest::If { .. } | Nest::Loop { .. } | Nest::Scope(_) | Nest::Try { .. } => return,
        };
        *nest = Nest::Scope(Block { stmts: mem::take(&mut only.stmts), exit: only.exit.clone() });
        self.changed = true;
    }

    /// Returns whether anything breaks to the construct.
    fn nest<O: Op>(&mut self, label: Label, results: &mut Vec<Value>, nest: &mut Nest<O>) -> bool {
        match nest {
            Nest::Loop { params, body, .. } => self.block(body, params),
            Nest::Try { body, caught, handler } => {
                self.block(body, &[]);
                self.block(handler, &[*caught]);
            }
            Nest::Scope(_) | Nest::If { .. } => {
                nest.blocks_mut().for_each(|block| self.block(block, &[]));
            }
        }
        self.changed |= drop_unchanging_params(label, nest);
        let mut breaks = nest.counted_breaks_to(label, self.breaks[label]);
        let Some(first) = breaks.first() else { return false };
        let mut kept = Vec::new();
        for (position, (&result, &operand)) in results.iter().zip(first.iter()).enumerate() {
            let settled = operand.as_value().is_none_or(|value| self.visible.contains(value))
                && breaks.iter().all(|other| other[position] == operand);
            if settled {
                self.replacements[result] = Some(operand);
                self.changed = true;
            }
            kept.push(!settled);
        }
        breaks.iter_mut().for_each(|operands| retain_marked(operands, &kept));
        retain_marked(results, &kept);
        true
    }

    fn replace_all(&mut self, values: &[Value], operands: &[Operand]) {
        for (&value, &operand) in values.iter().zip(operands) {
            self.replacements[value] = Some(operand);
        }
    }

    fn resolve(&self, operand: &mut Operand) {
        while let Some(replacement) = operand.as_value().and_then(|value| self.replacements[value])
        {
            *operand = replacement;
        }
    }
}
