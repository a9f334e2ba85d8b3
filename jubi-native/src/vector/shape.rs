//! How lanes move through each construct, and what running it costs.

use std::ops::Index;

use cranelift_entity::SecondaryMap;
use jubi_ir::{
    Arith, Binary, Block, Exit, KernelOp, Label, Nest, Operand, Stmt, StmtKind, Type, Unary, Value,
};

use super::emitter::{Lane, TargetKind};
use super::plan::{Plan, ROUNDS};

/// How many instructions are worth a branch that will sometimes be mispredicted.
pub const WORTH_SKIPPING: u64 = 16;
/// The same for a branch that goes one way for all the rounds of a loop.
const WORTH_SKIPPING_STEADILY: u64 = 6;

#[derive(Clone, Default)]
pub struct Shape {
    /// Lanes that enter together may part, so its exits are masks rather than jumps.
    pub splits: bool,
    /// It splits, and some lanes may leave for an outer construct.
    pub leaks: bool,
    /// How many exits break to it.
    pub breaks: usize,
    pub continues: usize,
    /// For a loop that splits: the positions of each varying result that is the same parameter at
    /// every break, and of that parameter.
    pub kept: Vec<(usize, usize)>,
    /// How many checks it has, at any depth.
    pub checks: usize,
    /// Whether it has an operation that [`Plan::is_irreversible`].
    pub is_irreversible: bool,
    /// About how many instructions a group takes in each of its blocks, from each statement on.
    pub costs: Vec<Vec<u64>>,
    /// Which arm is hardly ever taken. Its cost is no part of the construct's.
    pub rare: Option<usize>,
    /// About how many it takes to blend its results.
    pub blends: u64,
    /// The least cost of an arm that is worth skipping when no lane takes it.
    pub worth_skipping: u64,
}

impl Shape {
    pub fn kind_of(&self, arm: usize) -> TargetKind {
        if self.rare == Some(arm) { TargetKind::Cold } else { TargetKind::Forward }
    }
}

#[derive(Default)]
pub struct Shapes {
    of_label: SecondaryMap<Label, Shape>,
    /// As [`Shape::costs`], for the whole kernel.
    pub root_costs: Vec<u64>,
    pub checks: usize,
}

impl Index<Label> for Shapes {
    type Output = Shape;

    fn index(&self, label: Label) -> &Shape {
        &self.of_label[label]
    }
}

impl Shapes {
    pub fn of(plan: &Plan) -> Shapes {
        let mut survey = Survey {
            plan,
            shapes: SecondaryMap::new(),
            checks: 0,
            irreversible: 0,
            depths: SecondaryMap::new(),
            depth: 0,
        };
        let root_costs = survey.block(&plan.kernel.body.root, &mut Vec::new());
        Shapes { of_label: survey.shapes, root_costs, checks: survey.checks }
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
    shapes: SecondaryMap<Label, Shape>,
    checks: usize,
    irreversible: usize,
    /// How many loops are around each value's definition, and around the present statement.
    depths: SecondaryMap<Value, usize>,
    depth: usize,
}

impl Survey<'_> {
    fn block(&mut self, block: &Block<KernelOp>, escapes: &mut Vec<Escape>) -> Vec<u64> {
        let mut costs: Vec<u64> = block.stmts.iter().map(|stmt| self.stmt(stmt, escapes)).collect();
        costs.push(0);
        for k in (1..costs.len()).rev() {
            costs[k - 1] = costs[k - 1].saturating_add(costs[k]);
        }
        match block.exit {
            Exit::Break(label, _) => self.shapes[label].breaks += 1,
            Exit::Continue(label, _) => self.shapes[label].continues += 1,
            Exit::Return(_) | Exit::Unreachable => {}
        }
        escapes.extend(block.exit.label().map(|label| Escape { label, partial: false }));
        costs
    }

    fn stmt(&mut self, stmt: &Stmt<KernelOp>, escapes: &mut Vec<Escape>) -> u64 {
        stmt.results().iter().for_each(|&result| self.depths[result] = self.depth);
        let lanes = self.plan.lanes as u64;
        let registers = self.plan.working_lane(stmt).map_or(1, |lane| self.registers(lane));
        match &stmt.kind {
            StmtKind::Nest { label, results, nest } => {
                self.nest(*label, results, nest, escapes).saturating_add(self.shapes[*label].blends)
            }
            StmtKind::Arith(_, Arith::Binary(Binary::Div | Binary::Rem, ..)) => 8 * registers,
            StmtKind::Arith(_, Arith::Unary(Unary::Sqrt, _)) => 8 * registers,
            StmtKind::Arith(value, _) if self.plan.type_of((*value).into()) == Type::Bool => {
                registers
            }
            StmtKind::Arith(..) => self.plan.working_lane(stmt).map_or(0, |_| registers),
            StmtKind::Op(_, op) => {
                self.checks += usize::from(matches!(op, KernelOp::Check(_)));
                self.irreversible += usize::from(self.plan.is_irreversible(op));
                let is_scattered = op.element().is_some_and(|element| {
                    let mut varying = element.indices.iter().filter(|&&i| self.plan.is_varying(i));
                    varying.any(|&index| self.plan.offset(index).is_none())
                });
                match op {
                    _ if is_scattered => 3 * lanes,
                    KernelOp::Load(_) => registers,
                    KernelOp::Update(..) => 3 * lanes,
                    // Under a mask it is a load and a blend too, and dirties a cache line.
                    KernelOp::Store(..) => 4 + 3 * registers,
                    KernelOp::Accumulate(..) | KernelOp::Check(_) => 3 * registers,
                }
            }
        }
    }

    fn registers(&self, lane: Lane) -> u64 {
        (self.plan.lanes * lane.bytes()).div_ceil(self.plan.width.bytes()) as u64
    }

    fn kept(&self, label: Label, results: &[Value], nest: &Nest<KernelOp>) -> Vec<(usize, usize)> {
        let Nest::Loop { params, body, .. } = nest else { return Vec::new() };
        let mut breaks = Vec::new();
        body.walk_blocks(&mut |block| match &block.exit {
            Exit::Break(target, operands) if *target == label => breaks.push(operands),
            _ => {}
        });
        let used = if breaks.is_empty() { 0 } else { results.len() };
        let varying = (0..used).filter(|&k| self.plan.is_varying(results[k].into()));
        let is_always =
            |k: usize, param: Value| breaks.iter().all(|given| given[k] == param.into());
        varying
            .filter_map(|k| Some((k, params.iter().position(|&param| is_always(k, param))?)))
            .collect()
    }

    fn nest(
        &mut self,
        label: Label,
        results: &[Value],
        nest: &Nest<KernelOp>,
        escapes: &mut Vec<Escape>,
    ) -> u64 {
        let (checks, irreversible, mut inner) = (self.checks, self.irreversible, Vec::new());
        let depth = self.depth;
        if let Nest::Loop { params, .. } = nest {
            self.depth += 1;
            params.iter().for_each(|&param| self.depths[param] = self.depth);
        }
        let costs: Vec<_> = nest.blocks().map(|block| self.block(block, &mut inner)).collect();
        self.depth = depth;
        let rare = self.plan.rare_arm(nest);
        let usual = costs.iter().enumerate().filter(|&(k, _)| Some(k) != rare);
        let cost = usual.fold(0, |sum: u64, (_, costs)| sum.saturating_add(costs[0]));

        let branches = matches!(nest, Nest::If { test, .. } if self.plan.is_varying(*test));
        let is_steady = matches!(nest, Nest::If { test: Operand::Value(test), .. } if self.depths[*test] < depth);
        let splits = branches || inner.iter().any(|escape| escape.partial);
        inner.retain(|escape| escape.label != label);
        self.shapes[label] = Shape {
            splits,
            leaks: splits && !inner.is_empty(),
            kept: if splits { self.kept(label, results, nest) } else { Vec::new() },
            checks: self.checks - checks,
            is_irreversible: self.irreversible > irreversible,
            costs,
            rare,
            blends: results
                .iter()
                .map(|&result| {
                    self.registers(self.plan.needed_lane(result).integer().max(self.plan.usual))
                })
                .sum(),
            worth_skipping: if is_steady { WORTH_SKIPPING_STEADILY } else { WORTH_SKIPPING },
            ..self.shapes[label]
        };
        escapes.extend(inner.into_iter().map(|escape| Escape { partial: splits, ..escape }));
        if matches!(nest, Nest::Loop { .. }) { cost.saturating_mul(ROUNDS) } else { cost }
    }
}
