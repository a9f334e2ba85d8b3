//! Which values have a say in where each buffer is touched, and so are worth bounding.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::arith::is_followed;
use crate::analysis::reached;
use crate::{
    Arith, Block, BufferId, Compare, Element, Joins, Kernel, KernelOp, Nest, Op, Operand, Stmt,
    StmtKind, Value,
};

#[derive(Default)]
pub(super) struct Causes {
    /// What each value's bounds follow from: its operands, and what it is compared with.
    of_value: SecondaryMap<Value, Vec<Value>>,
    of_buffer: SecondaryMap<BufferId, Vec<Value>>,
    /// For a result or a loop's parameter, the others that it may be a copy of.
    copied: SecondaryMap<Value, Vec<Value>>,
    joined: EntitySet<Value>,
    /// The loads that can only see what their buffers held before the launch, in the order written.
    pub loads: Vec<(Value, Element)>,
    /// Values that are arithmetic on the iteration and the uniforms alone.
    plain: EntitySet<Value>,
    stored: EntitySet<BufferId>,
}

struct Context<'a> {
    kernel: &'a Kernel,
    joins: &'a Joins,
    /// The innermost plain test on the way here. Its causes include the next one out.
    guard: Option<Value>,
}

impl Causes {
    pub fn of(kernel: &Kernel, joins: &Joins) -> Causes {
        let mut causes = Causes::default();
        kernel.body.params.iter().for_each(|&param| _ = causes.plain.insert(param));
        causes.block(&Context { kernel, joins, guard: None }, &kernel.body.root);
        causes
    }

    pub fn of_buffers(&self, buffers: impl Iterator<Item = BufferId>) -> EntitySet<Value> {
        reached(buffers.flat_map(|id| self.of_buffer[id].iter().copied()).collect(), &self.of_value)
    }

    pub fn of_load(&self, load: Value) -> EntitySet<Value> {
        reached(self.of_value[load].clone(), &self.of_value)
    }

    /// The results and parameters that a value may have passed through unchanged, and itself.
    pub fn copied_by(&self, value: Value) -> Vec<Value> {
        reached(vec![value], &self.copied).iter().collect()
    }

    pub fn is_joined(&self, value: Value) -> bool {
        self.joined.contains(value)
    }

    fn block(&mut self, context: &Context, block: &Block<KernelOp>) {
        block.stmts.iter().for_each(|stmt| self.stmt(context, stmt));
        self.feed(context, context.joins.fed_by(&block.exit), block.exit.operands());
    }

    fn stmt(&mut self, context: &Context, stmt: &Stmt<KernelOp>) {
        match &stmt.kind {
            StmtKind::Arith(result, arith) => self.arith(context.kernel, *result, *arith),
            StmtKind::Op(result, op) => self.op(context, *result, op),
            StmtKind::Nest { results, nest, .. } => {
                results.iter().chain(nest.params()).for_each(|&it| _ = self.joined.insert(it));
                let mut guard = context.guard;
                match nest {
                    Nest::If { test, .. } => {
                        if let Some(test) = test.as_value().filter(|&it| self.plain.contains(it)) {
                            self.of_value[test].extend(guard.replace(test));
                        }
                    }
                    Nest::Loop { params, initial, body } => {
                        self.feed(context, params, initial);
                        body.walk_ops(&mut |op| self.note_store(op));
                    }
                    Nest::Scope(_) | Nest::Try { .. } => {}
                }
                nest.blocks().for_each(|block| self.block(&Context { guard, ..*context }, block));
            }
        }
    }

    fn arith(&mut self, kernel: &Kernel, result: Value, arith: Arith) {
        let operands: Vec<Value> = arith.operands().iter().filter_map(|it| it.as_value()).collect();
        let is_plain = |value: &Value| self.plain.contains(*value);
        // A choice that rests on data is taken both ways, which spares looking at that data.
        let is_heeded = |value: &&Value| match arith {
            Arith::Select(test, ..) if test == (**value).into() => is_plain(value),
            _ => is_followed(arith),
        };
        self.of_value[result].extend(operands.iter().filter(is_heeded));
        if let Arith::Compare(op, Operand::Value(a), Operand::Value(b)) = arith {
            for (value, bound) in [(a, b), (b, a)] {
                let is_uniform = value != kernel.iteration && kernel.body.params.contains(&value);
                let is_limit = !matches!(op, Compare::Eq | Compare::Ne) && !is_plain(&value);
                if kernel.body.types[value].is_integer()
                    && !is_uniform
                    && (is_plain(&bound) || is_limit)
                {
                    self.of_value[value].push(bound);
                }
            }
        }
        if operands.iter().all(is_plain) {
            self.plain.insert(result);
        }
    }

    fn op(&mut self, context: &Context, result: Option<Value>, op: &KernelOp) {
        let Some(element) = op.element() else { return };
        let row = element.indices[0].as_value();
        self.of_buffer[element.buffer].extend(row.into_iter().chain(context.guard));
        if let Some(loaded) = result.filter(|_| !self.stored.contains(element.buffer)) {
            self.of_value[loaded].extend(row);
            self.loads.push((loaded, element.clone()));
        }
        self.note_store(op);
    }

    fn note_store(&mut self, op: &KernelOp) {
        if let KernelOp::Store(element, _) = op {
            self.stored.insert(element.buffer);
        }
    }

    fn feed(&mut self, context: &Context, receivers: &[Value], operands: &[Operand]) {
        for (&receiver, operand) in receivers.iter().zip(operands) {
            self.of_value[receiver].extend(operand.as_value().into_iter().chain(context.guard));
            self.copied[receiver].extend(operand.as_value().filter(|&it| self.joined.contains(it)));
        }
    }
}
