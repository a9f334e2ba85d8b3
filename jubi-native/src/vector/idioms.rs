//! Finds the several statements that Java needs for what is one or two vector instructions.

use cranelift_entity::{EntitySet, SecondaryMap};
use jubi_ir::*;

use super::emitter::Lane;
use super::plan::Plan;

#[derive(Clone, Copy)]
pub enum Idiom {
    FixedPoint(FixedPoint),
    Clamp(Clamp),
}

/// `a * b >> shift` on 16-bit numbers, of which 16 bits matter. If it rounds, half of the last
/// place is added first.
#[derive(Clone, Copy)]
pub struct FixedPoint {
    pub factors: [Operand; 2],
    pub shift: u32,
    pub rounds: bool,
}

/// The nearest integer to `x` within constant bounds, by `Math.min` and `Math.max` or by `if`s.
#[derive(Clone, Copy)]
pub struct Clamp {
    pub x: Operand,
    pub bounds: Range,
}

#[derive(Default)]
pub struct Idioms {
    found: SecondaryMap<Value, Option<Idiom>>,
    /// The values that are steps on the way, and so will usually not be computed.
    steps: EntitySet<Value>,
}

impl Idioms {
    pub fn find(plan: &Plan) -> Idioms {
        let mut idioms = Idioms::default();
        idioms.search(plan, &plan.kernel.body.root);
        idioms
    }

    /// What stands for a statement, and its one result.
    pub fn of(&self, stmt: &Stmt<KernelOp>) -> Option<(Value, Idiom)> {
        let &[result] = stmt.results() else { return None };
        Some((result, self.found[result]?))
    }

    pub fn is_step(&self, value: Value) -> bool {
        self.steps.contains(value)
    }

    fn search(&mut self, plan: &Plan, block: &Block<KernelOp>) {
        for stmt in &block.stmts {
            stmt.blocks().for_each(|inner| self.search(plan, inner));
            let &[result] = stmt.results() else { continue };
            if !plan.is_varying(result.into()) || !plan.type_of(result.into()).is_integer() {
                continue;
            }
            self.found[result] = match &stmt.kind {
                StmtKind::Arith(_, Arith::Binary(Binary::Shr | Binary::Ushr, x, count)) => {
                    self.fixed_point(plan, result, *x, *count).map(Idiom::FixedPoint)
                }
                StmtKind::Arith(_, Arith::Binary(op @ (Binary::Min | Binary::Max), a, b)) => {
                    let bounded = |x, bound: Operand| self.clamp(x).limited(*op, bound.as_const()?);
                    bounded(*a, *b).or(bounded(*b, *a)).map(Idiom::Clamp)
                }
                StmtKind::Nest { label, nest: Nest::If { test, then, otherwise }, .. } => {
                    self.clamping_if(plan, *label, *test, [then, otherwise]).map(Idiom::Clamp)
                }
                StmtKind::Arith(..) | StmtKind::Op(..) | StmtKind::Nest { .. } => None,
            };
        }
    }

    fn fixed_point(
        &mut self,
        plan: &Plan,
        result: Value,
        x: Operand,
        count: Operand,
    ) -> Option<FixedPoint> {
        let shift =
            u32::try_from(count.as_const()?.bits()).ok().filter(|k| (1..=15).contains(k))?;
        let (product, rounds) = match plan.definition(x)? {
            Arith::Binary(Binary::Add, product, bias)
            | Arith::Binary(Binary::Add, bias, product)
                if bias.as_const().map(Const::bits) == Some(1 << (shift - 1)) =>
            {
                (product, true)
            }
            _ => (x, false),
        };
        let is_short = |operand| plan.facts.range(operand).signed_bits() <= 16;
        let factors = match plan.definition(product) {
            Some(Arith::Binary(Binary::Mul, a, b)) if !is_short(product) => [a, b],
            _ => [product, Operand::int(1)],
        };
        let is_narrow = |value| plan.needed_lane(value) <= Lane::I16;
        if !factors.into_iter().all(is_short) || !is_narrow(result) || is_narrow(x.as_value()?) {
            return None;
        }
        let steps = [x, product].into_iter().filter(|step| !factors.contains(step));
        self.steps.extend(steps.filter_map(Operand::as_value));
        Some(FixedPoint { factors, shift, rounds })
    }

    /// `x > bound ? bound : rest`, or the like, where `rest` is `x` or a looser clamp of it.
    fn clamping_if(
        &self,
        plan: &Plan,
        label: Label,
        test: Operand,
        [then, otherwise]: [&Block<KernelOp>; 2],
    ) -> Option<Clamp> {
        let Arith::Compare(op, x, Operand::Const(bound)) = plan.definition(test)? else {
            return None;
        };
        let op = match op {
            Compare::Gt | Compare::Ge => Binary::Min,
            Compare::Lt | Compare::Le => Binary::Max,
            Compare::Eq | Compare::Ne => return None,
        };
        let only_computes = |arm: &Block<KernelOp>| {
            let computes = |stmt: &Stmt<_>| {
                matches!(stmt.kind, StmtKind::Arith(..)) || self.of(stmt).is_some()
            };
            arm.exit.label() == Some(label) && arm.stmts.iter().all(computes)
        };
        if !only_computes(then)
            || !only_computes(otherwise)
            || then.exit.operands() != [bound.into()]
        {
            return None;
        }
        let rest = otherwise.exit.operands()[0];
        self.clamp(rest).limited(op, bound).filter(|clamp| rest == x || clamp.x == x)
    }

    fn clamp(&self, x: Operand) -> Clamp {
        match x.as_value().and_then(|value| self.found[value]) {
            Some(Idiom::Clamp(clamp)) => clamp,
            Some(Idiom::FixedPoint(_)) | None => Clamp { x, bounds: Range::ANY },
        }
    }
}

impl Clamp {
    fn limited(self, op: Binary, bound: Const) -> Option<Clamp> {
        let bounds = match op {
            Binary::Min => Range { max: bound.bits(), ..self.bounds },
            _ => Range { min: bound.bits(), ..self.bounds },
        };
        self.bounds.contains(bound.bits()).then_some(Clamp { bounds, ..self })
    }
}
