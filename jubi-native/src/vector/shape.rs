//! How lanes move through each construct, and what running it costs.

use std::ops::Index;

use cranelift_entity::SecondaryMap;
use jubi_ir::{Arith, Binary, Block, Exit, KernelOp, Label, Nest, Stmt, StmtKind};

use super::plan::{Plan, ROUNDS};

#[derive(Clone, Default)]
pub struct Shape {
    /// Lanes that enter together may part, so its exits are masks rather than jumps.
    pub splits: bool,
    /// It splits, and some lanes may leave for an outer construct.
    pub leaks: bool,
    /// How many exits break to it.
    pub breaks: usize,
    pub has_checks: bool,
    /// Running the group again from its start is harmless at any time until the construct ends.
    pub repeatable: bool,
    /// About how many instructions a group takes in each of its blocks, from each statement on.
    pub costs: Vec<Vec<u64>>,
}

#[derive(Default)]
pub struct Shapes {
    of_label: SecondaryMap<Label, Shape>,
    /// As [`Shape::costs`], for the whole kernel.
    pub root_costs: Vec<u64>,
    pub has_checks: bool,
}

impl Index<Label> for Shapes {
    type Output = Shape;

    fn index(&self, label: Label) -> &Shape {
        &self.of_label[label]
    }
}

impl Shapes {
    pub fn of(plan: &Plan, register_bytes: usize) -> Shapes {
        let mut survey =
            Survey { plan, register_bytes, shapes: SecondaryMap::new(), checks: 0, changes: false };
        let root_costs = survey.block(&plan.kernel.body.root, &mut Vec::new());
        Shapes { of_label: survey.shapes, root_costs, has_checks: survey.checks > 0 }
    }
}

/// An exit, on its way out to its construct.
struct Escape {
    label: Label,
    /// It may take some lanes and leave others.
    partial: bool,
}

struct Survey<'a> {
    plan: &'a Plan,
    register_bytes: usize,
    shapes: SecondaryMap<Label, Shape>,
    checks: usize,
    /// Whether anything so far would have another effect a second time.
    changes: bool,
}

impl Survey<'_> {
    fn block(&mut self, block: &Block<KernelOp>, escapes: &mut Vec<Escape>) -> Vec<u64> {
        let mut costs: Vec<u64> = block.stmts.iter().map(|stmt| self.stmt(stmt, escapes)).collect();
        costs.push(0);
        for k in (1..costs.len()).rev() {
            costs[k - 1] = costs[k - 1].saturating_add(costs[k]);
        }
        if let Exit::Break(label, _) = block.exit {
            self.shapes[label].breaks += 1;
        }
        escapes.extend(block.exit.label().map(|label| Escape { label, partial: false }));
        costs
    }

    fn stmt(&mut self, stmt: &Stmt<KernelOp>, escapes: &mut Vec<Escape>) -> u64 {
        let lanes = self.plan.lanes as u64;
        let bytes = self.plan.working_lane(stmt).map_or(0, |lane| lane.bytes());
        let registers = (self.plan.lanes * bytes).div_ceil(self.register_bytes).max(1) as u64;
        match &stmt.kind {
            StmtKind::Nest { label, results, nest } => {
                self.nest(*label, nest, escapes).saturating_add(2 * results.len() as u64)
            }
            StmtKind::Arith(_, Arith::Binary(Binary::Div | Binary::Rem, ..)) => 8 * registers,
            StmtKind::Arith(_, Arith::Unary(jubi_ir::Unary::Sqrt, _)) => 8 * registers,
            StmtKind::Arith(..) => registers,
            StmtKind::Op(_, op) => {
                self.note(op);
                let is_scattered = op.element().is_some_and(|element| {
                    let mut varying = element.indices.iter().filter(|&&i| self.plan.is_varying(i));
                    varying.any(|&index| self.plan.offset(index).is_none())
                });
                match op {
                    _ if is_scattered => 3 * lanes,
                    KernelOp::Load(_) => registers,
                    KernelOp::Update(..) => 3 * lanes,
                    KernelOp::Store(..) | KernelOp::Accumulate(..) | KernelOp::Check(_) => {
                        3 * registers
                    }
                }
            }
        }
    }

    fn note(&mut self, op: &KernelOp) {
        match op {
            KernelOp::Load(_) => {}
            KernelOp::Store(element, _) => self.changes |= self.plan.usage[element.buffer].loads,
            KernelOp::Update(..) | KernelOp::Accumulate(..) => self.changes = true,
            KernelOp::Check(_) => self.checks += 1,
        }
    }

    fn nest(&mut self, label: Label, nest: &Nest<KernelOp>, escapes: &mut Vec<Escape>) -> u64 {
        let (checks, mut inner) = (self.checks, Vec::new());
        let costs: Vec<_> = nest.blocks().map(|block| self.block(block, &mut inner)).collect();
        let cost = costs.iter().fold(0, |sum: u64, costs| sum.saturating_add(costs[0]));

        let branches = matches!(nest, Nest::If { test, .. } if self.plan.is_varying(*test));
        let splits = branches || inner.iter().any(|escape| escape.partial);
        inner.retain(|escape| escape.label != label);
        self.shapes[label] = Shape {
            splits,
            leaks: splits && !inner.is_empty(),
            breaks: self.shapes[label].breaks,
            has_checks: self.checks > checks,
            repeatable: !self.changes,
            costs,
        };
        escapes.extend(inner.into_iter().map(|escape| Escape { partial: splits, ..escape }));
        if matches!(nest, Nest::Loop { .. }) { cost.saturating_mul(ROUNDS) } else { cost }
    }
}
