//! How a value differs between the iterations that run together, and where they part ways.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};

use crate::{
    Arith, Binary, Block, BufferId, Exit, Joins, Kernel, KernelOp, Label, Nest, Op, Operand,
    StmtKind, Type, Unary, Usage, Value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// The same in every active iteration.
    Uniform,
    /// An `int` that is a uniform value plus the iteration times this stride, wrapping. Never 0.
    Linear(i32),
    Varying,
}

impl Spread {
    fn stride(self) -> Option<i32> {
        match self {
            Spread::Uniform => Some(0),
            Spread::Linear(stride) => Some(stride),
            Spread::Varying => None,
        }
    }
}

pub(crate) struct Spreads {
    /// `None` until the first source of a result or loop parameter has been seen.
    values: SecondaryMap<Value, Option<Spread>>,
    divergent: EntitySet<Label>,
}

impl Spreads {
    pub fn of(kernel: &Kernel) -> Spreads {
        Spreads::in_groups(kernel, None)
    }

    /// `group` is given if only iterations with one quotient by it run together.
    pub fn in_groups(kernel: &Kernel, group: Option<u32>) -> Spreads {
        let mut spreads = Spreads { values: SecondaryMap::new(), divergent: EntitySet::new() };
        spreads.values[kernel.iteration] = Some(Spread::Linear(1));
        let mut continues = SecondaryMap::new();
        kernel.body.root.walk_blocks(&mut |block| {
            if let Exit::Continue(label, _) = block.exit {
                continues[label] += 1;
            }
        });
        let joins = Joins::of(&kernel.body.root);
        let mut pass = Pass {
            kernel,
            group,
            usage: kernel.usage(),
            joins: &joins,
            continues,
            spreads,
            changed: true,
        };
        while std::mem::take(&mut pass.changed) {
            pass.block(&kernel.body.root);
        }
        pass.spreads
    }

    pub fn of_operand(&self, operand: Operand) -> Spread {
        operand.as_value().and_then(|value| self.values[value]).unwrap_or(Spread::Uniform)
    }

    /// Whether iterations that enter a construct together may leave it by different exits, or in
    /// different rounds.
    fn diverges(&self, label: Label) -> bool {
        self.divergent.contains(label)
    }
}

struct Pass<'a> {
    kernel: &'a Kernel,
    group: Option<u32>,
    usage: PrimaryMap<BufferId, Usage>,
    joins: &'a Joins,
    continues: SecondaryMap<Label, u32>,
    spreads: Spreads,
    changed: bool,
}

impl Pass<'_> {
    /// Returns the labels outside the block that it has exits to.
    fn block(&mut self, block: &Block<KernelOp>) -> Vec<Label> {
        let mut escapes: Vec<Label> = block.exit.label().into_iter().collect();
        for stmt in &block.stmts {
            match &stmt.kind {
                StmtKind::Arith(result, arith) => {
                    self.include(*result, self.arith(*arith, *result))
                }
                StmtKind::Op(Some(result), op) => {
                    let stored =
                        op.element().is_some_and(|element| self.usage[element.buffer].stores);
                    self.include(*result, if stored { Spread::Varying } else { self.opaque(op) });
                }
                StmtKind::Op(None, _) => {}
                StmtKind::Nest { label, results, nest } => {
                    escapes.extend(self.nest(*label, results, nest))
                }
            }
        }
        self.include_all(self.joins.fed_by(&block.exit), block.exit.operands());
        escapes.sort();
        escapes.dedup();
        escapes
    }

    fn nest(&mut self, label: Label, results: &[Value], nest: &Nest<KernelOp>) -> Vec<Label> {
        match nest {
            Nest::If { test, .. } if self.spreads.of_operand(*test) != Spread::Uniform => {
                self.diverge(label)
            }
            Nest::Loop { params, initial, .. } => {
                self.include_all(params, initial);
                // With one way round, the iterations that are still in the loop all came that way.
                if self.spreads.diverges(label) && self.continues[label] > 1 {
                    params.iter().for_each(|&param| self.include(param, Spread::Varying));
                }
            }
            Nest::If { .. } | Nest::Scope(_) | Nest::Try { .. } => {}
        }
        let mut escapes: Vec<Label> = nest.blocks().flat_map(|block| self.block(block)).collect();
        escapes.retain(|&target| target != label);
        if self.spreads.diverges(label) {
            results.iter().for_each(|&result| self.include(result, Spread::Varying));
            escapes.iter().for_each(|&target| self.diverge(target));
        }
        escapes
    }

    /// The quotient and the remainder of the iteration by a multiple of the group's size.
    fn part_of_iteration(&self, arith: Arith) -> Option<Spread> {
        let Arith::Binary(op, a, Operand::Const(b)) = arith else { return None };
        let (b, group) =
            (b.bits() as u32, self.group.filter(|_| a == self.kernel.iteration.into())?);
        let (divisor, spread) = match op {
            Binary::Div => (b, Spread::Uniform),
            Binary::Shr | Binary::Ushr => (1_u32.wrapping_shl(b), Spread::Uniform),
            Binary::Rem => (b, Spread::Linear(1)),
            Binary::And if group.is_power_of_two() => (b.wrapping_add(1), Spread::Linear(1)),
            _ => return None,
        };
        (divisor != 0 && divisor.is_multiple_of(group)).then_some(spread)
    }

    fn arith(&self, arith: Arith, result: Value) -> Spread {
        if let Some(spread) = self.part_of_iteration(arith) {
            return spread;
        }
        let stride = |operand| self.spreads.of_operand(operand).stride();
        let constant = |operand: Operand| operand.as_const().map(|constant| constant.bits() as i32);
        let scaled = |a, factor| Some(stride(a)?.wrapping_mul(constant(factor)?));
        let linear = || match arith {
            Arith::Unary(Unary::Neg | Unary::Not, a) => Some(stride(a)?.wrapping_neg()),
            Arith::Binary(Binary::Add, a, b) => Some(stride(a)?.wrapping_add(stride(b)?)),
            Arith::Binary(Binary::Sub, a, b) => Some(stride(a)?.wrapping_sub(stride(b)?)),
            Arith::Binary(Binary::Mul, a, b) => scaled(a, b).or(scaled(b, a)),
            Arith::Binary(Binary::Shl, a, count) => {
                Some(stride(a)?.wrapping_shl(constant(count)? as u32))
            }
            _ => None,
        };
        // A stride of 0, as in `i - i`, is not called uniform: targets compute a uniform value
        // from its operands without a lane.
        let stride = (self.kernel.body.types[result] == Type::I32).then(linear).flatten();
        stride.filter(|&stride| stride != 0).map_or_else(|| self.opaque(&arith), Spread::Linear)
    }

    fn opaque(&self, op: &impl Op) -> Spread {
        let uniform = op
            .operands()
            .into_iter()
            .all(|operand| self.spreads.of_operand(operand) == Spread::Uniform);
        if uniform { Spread::Uniform } else { Spread::Varying }
    }

    fn include_all(&mut self, values: &[Value], operands: &[Operand]) {
        for (&value, &operand) in values.iter().zip(operands) {
            self.include(value, self.spreads.of_operand(operand));
        }
    }

    fn include(&mut self, value: Value, spread: Spread) {
        let old = self.spreads.values[value];
        let new = Some(if old.is_none_or(|old| old == spread) { spread } else { Spread::Varying });
        self.changed |= old != new;
        self.spreads.values[value] = new;
    }

    fn diverge(&mut self, label: Label) {
        self.changed |= self.spreads.divergent.insert(label);
    }
}
