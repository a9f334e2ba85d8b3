//! What must be known of a kernel's values to keep them in Java's variables: their types, and how
//! long each is needed.

use cranelift_entity::{SecondaryMap, entity_impl};
use jubi_ir::{
    Arith, Block, Joins, Kernel, KernelOp, Label, Nest, Operand, Range, Reduce, Scalar, StmtKind,
    Unary, Value,
};

use super::expr::{holds, widest};

/// Numbered in the order declared, which the front end makes the order of a construct's results.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable);

pub struct Values {
    pub joins: Joins,
    pub uses: SecondaryMap<Value, u32>,
    /// For a result, a loop's parameter or a selection, the operands that it may equal.
    pub sources: SecondaryMap<Value, Vec<Operand>>,
    scalars: SecondaryMap<Value, Option<Scalar>>,
    /// Positions count statements and exits in the order written.
    last_use: SecondaryMap<Value, u32>,
    home_loop: SecondaryMap<Value, Option<Label>>,
    places: SecondaryMap<Label, Place>,
    position: u32,
}

#[derive(Clone, Default)]
struct Place {
    start: u32,
    end: u32,
    within_loop: Option<Label>,
}

impl Values {
    pub fn of(kernel: &Kernel) -> Values {
        let mut values = Values {
            joins: Joins::of(&kernel.body.root),
            uses: SecondaryMap::new(),
            sources: SecondaryMap::new(),
            scalars: SecondaryMap::new(),
            last_use: SecondaryMap::new(),
            home_loop: SecondaryMap::new(),
            places: SecondaryMap::new(),
            position: 0,
        };
        kernel.body.types.iter().for_each(|(value, ty)| values.scalars[value] = Some(widest(*ty)));
        kernel
            .uniforms
            .iter()
            .for_each(|uniform| values.scalars[uniform.value] = Some(uniform.scalar));
        values.block(kernel, &kernel.body.root, None);
        kernel.body.root.walk_ops(&mut |op| match op {
            KernelOp::Store(element, value)
            | KernelOp::Update(element, Reduce::Min | Reduce::Max, value) => {
                values.narrow(*value, kernel.buffers[element.buffer].element);
            }
            KernelOp::Load(_)
            | KernelOp::Update(..)
            | KernelOp::Accumulate(..)
            | KernelOp::Check(_) => {}
        });
        values
    }

    pub fn scalar(&self, value: Value) -> Scalar {
        self.scalars[value].expect("every value has a type")
    }

    /// Whether the construct may overwrite the value as it starts.
    pub fn dies_before(&self, value: Value, label: Label) -> bool {
        self.dies_by(value, label, self.places[label].start)
    }

    /// Whether the construct may overwrite the value as it ends.
    pub fn dies_within(&self, value: Value, label: Label) -> bool {
        self.dies_by(value, label, self.places[label].end)
    }

    /// A value from outside a loop is needed again in its next round.
    fn dies_by(&self, value: Value, label: Label, position: u32) -> bool {
        self.last_use[value] <= position && self.home_loop[value] == self.places[label].within_loop
    }

    fn block(&mut self, kernel: &Kernel, block: &Block<KernelOp>, within_loop: Option<Label>) {
        for stmt in &block.stmts {
            self.note_uses(&stmt.operands());
            stmt.results().iter().for_each(|&result| self.home_loop[result] = within_loop);
            match &stmt.kind {
                StmtKind::Arith(result, Arith::Select(_, a, b)) => {
                    self.sources[*result] = vec![*a, *b]
                }
                StmtKind::Arith(result, Arith::Unary(Unary::Convert(to), _)) => {
                    self.scalars[*result] = Some(*to);
                }
                StmtKind::Op(Some(result), KernelOp::Load(element)) => {
                    self.scalars[*result] = Some(kernel.buffers[element.buffer].element);
                }
                StmtKind::Arith(..) | StmtKind::Op(..) => {}
                StmtKind::Nest { label, nest, .. } => {
                    let start = self.position;
                    let inner_loop =
                        if let Nest::Loop { .. } = nest { Some(*label) } else { within_loop };
                    for (&param, initial) in nest.params().iter().zip(stmt.operands()) {
                        self.sources[param].push(initial);
                        self.home_loop[param] = inner_loop;
                    }
                    nest.blocks().for_each(|inner| self.block(kernel, inner, inner_loop));
                    self.places[*label] = Place { start, end: self.position, within_loop };
                }
            }
        }
        self.note_uses(block.exit.operands());
        for (&value, &operand) in self.joins.fed_by(&block.exit).iter().zip(block.exit.operands()) {
            self.sources[value].push(operand);
        }
    }

    fn note_uses(&mut self, operands: &[Operand]) {
        self.position += 1;
        for value in operands.iter().filter_map(|operand| operand.as_value()) {
            self.uses[value] += 1;
            self.last_use[value] = self.position;
        }
    }

    /// Declares `short` the variables through which only `short`s reach a store of one, so that
    /// the store needs no cast.
    fn narrow(&mut self, stored: Operand, to: Scalar) {
        let (mut pending, mut joins) = (vec![stored], Vec::new());
        while let Some(operand) = pending.pop() {
            match operand {
                Operand::Const(constant)
                    if to.bytes() >= 4 || Range::of_scalar(to).contains(constant.bits()) => {}
                Operand::Value(value)
                    if holds(to, self.scalar(value)) || joins.contains(&value) => {}
                Operand::Value(value) if !self.sources[value].is_empty() => {
                    joins.push(value);
                    pending.extend(&self.sources[value]);
                }
                Operand::Const(_) | Operand::Value(_) => return,
            }
        }
        joins.into_iter().for_each(|value| self.scalars[value] = Some(to));
    }
}
