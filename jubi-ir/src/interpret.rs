//! The reference interpreter: one iteration after another, as plainly as possible.
//!
//! It is what the targets are compared with, and is not meant to be fast.

use cranelift_entity::SecondaryMap;

use crate::{
    Block, Check, Const, Data, Element, Exit, Fault, FaultKind, Kernel, KernelOp, Label, Nest,
    Operand, Stmt, StmtKind, Value,
};

/// Runs the kernel on `data`, up to its first fault.
pub fn interpret(kernel: &Kernel, data: &mut Data) -> Result<(), Fault> {
    interpret_observing(kernel, data, &mut |_, _| {})
}

/// Tells `touch` of each load, store and update, with its element's position in the buffer.
pub fn interpret_touching(
    kernel: &Kernel,
    data: &mut Data,
    touch: &mut dyn FnMut(&KernelOp, usize),
) -> Result<(), Fault> {
    run(kernel, data, &mut |_, _| {}, touch)
}

/// Shows the observer each value as it is computed, and lets it change the value.
pub(crate) fn interpret_observing(
    kernel: &Kernel,
    data: &mut Data,
    observer: &mut dyn FnMut(Value, &mut Const),
) -> Result<(), Fault> {
    run(kernel, data, observer, &mut |_, _| {})
}

fn run(
    kernel: &Kernel,
    data: &mut Data,
    observer: &mut dyn FnMut(Value, &mut Const),
    touch: &mut dyn FnMut(&KernelOp, usize),
) -> Result<(), Fault> {
    let count = kernel.size(kernel.count, &data.uniforms) as u32;
    let mut values = SecondaryMap::with_default(Const::Null);
    for (uniform, &value) in kernel.uniforms.iter().zip(&data.uniforms) {
        values[uniform.value] = value;
    }
    let mut machine = Machine { kernel, data, values, iteration: 0, observer, touch };
    for iteration in 0..count {
        machine.iteration = iteration;
        machine.define(&[kernel.iteration], vec![Const::I32(iteration as i32)]);
        machine.block(&kernel.body.root)?;
    }
    Ok(())
}

struct Machine<'a> {
    kernel: &'a Kernel,
    data: &'a mut Data,
    values: SecondaryMap<Value, Const>,
    iteration: u32,
    observer: &'a mut dyn FnMut(Value, &mut Const),
    touch: &'a mut dyn FnMut(&KernelOp, usize),
}

/// An exit on its way to its construct.
struct Jump<'a> {
    exit: &'a Exit,
    operands: Vec<Const>,
}

impl<'a> Machine<'a> {
    fn block(&mut self, block: &'a Block<KernelOp>) -> Result<Jump<'a>, Fault> {
        for stmt in &block.stmts {
            if let Some(jump) = self.stmt(stmt)? {
                return Ok(jump);
            }
        }
        Ok(Jump { exit: &block.exit, operands: self.get_all(block.exit.operands()) })
    }

    fn stmt(&mut self, stmt: &'a Stmt<KernelOp>) -> Result<Option<Jump<'a>>, Fault> {
        let outcome = match &stmt.kind {
            StmtKind::Arith(_, arith) => {
                arith.eval(|operand| self.get(operand)).map(Some).ok_or(FaultKind::DivisionByZero)
            }
            StmtKind::Op(_, op) => self.op(op),
            StmtKind::Nest { label, results, nest } => {
                let jump = self.nest(*label, nest)?;
                if !jump.exit.breaks_to(*label) {
                    return Ok(Some(jump));
                }
                self.define(results, jump.operands);
                return Ok(None);
            }
        };
        let result =
            outcome.map_err(|kind| Fault { iteration: self.iteration, span: stmt.span, kind })?;
        self.define(stmt.results(), result);
        Ok(None)
    }

    fn nest(&mut self, label: Label, nest: &'a Nest<KernelOp>) -> Result<Jump<'a>, Fault> {
        match nest {
            Nest::Scope(body) | Nest::Try { body, .. } => self.block(body),
            Nest::If { test, then, otherwise } => {
                self.block(if self.get(*test) == Const::Bool(true) { then } else { otherwise })
            }
            Nest::Loop { params, initial, body } => {
                let mut next = self.get_all(initial);
                loop {
                    self.define(params, next);
                    let jump = self.block(body)?;
                    if !jump.exit.repeats(label) {
                        return Ok(jump);
                    }
                    next = jump.operands;
                }
            }
        }
    }

    fn op(&mut self, op: &KernelOp) -> Result<Option<Const>, FaultKind> {
        let kernel = self.kernel;
        let scalar_of = |element: &Element| kernel.buffers[element.buffer].element;
        match op {
            KernelOp::Load(element) => {
                return Ok(Some(Const::from_element(scalar_of(element), *self.cell(op, element)?)));
            }
            KernelOp::Store(element, value) => {
                *self.cell(op, element)? =
                    Const::from_element(scalar_of(element), self.get(*value).bits()).bits();
            }
            KernelOp::Update(element, reduce, value) => {
                let (scalar, value) = (scalar_of(element), self.get(*value));
                let cell = self.cell(op, element)?;
                *cell = reduce.combine(scalar, Const::from_element(scalar, *cell), value).bits();
            }
            KernelOp::Accumulate(id, value) => {
                let total = &kernel.totals[*id];
                self.data.totals[*id] =
                    total.reduce.combine(total.scalar, self.data.totals[*id], self.get(*value));
            }
            KernelOp::Check(check) => self.check(*check)?,
        }
        Ok(None)
    }

    fn check(&self, check: Check) -> Result<(), FaultKind> {
        let get = |operand| self.get(operand).bits();
        match check {
            Check::InBounds { index, extent } if !(0..get(extent)).contains(&get(index)) => {
                Err(FaultKind::OutOfBounds { index: get(index) as i32, extent: get(extent) as i32 })
            }
            Check::NonZero(divisor) if get(divisor) == 0 => Err(FaultKind::DivisionByZero),
            Check::NonNull(present) if get(present) == 0 => Err(FaultKind::Null),
            Check::InBounds { .. } | Check::NonZero(_) | Check::NonNull(_) => Ok(()),
        }
    }

    fn cell(&mut self, op: &KernelOp, element: &Element) -> Result<&mut i64, FaultKind> {
        let mut position = 0;
        for (&index, &extent) in
            element.indices.iter().zip(&self.kernel.buffers[element.buffer].extents)
        {
            self.check(Check::InBounds { index, extent })?;
            position = position * self.get(extent).bits() + self.get(index).bits();
        }
        (self.touch)(op, position as usize);
        Ok(&mut self.data.buffers[element.buffer][position as usize])
    }

    fn get(&self, operand: Operand) -> Const {
        match operand {
            Operand::Value(value) => self.values[value],
            Operand::Const(constant) => constant,
        }
    }

    fn get_all(&self, operands: &[Operand]) -> Vec<Const> {
        operands.iter().map(|&operand| self.get(operand)).collect()
    }

    fn define(&mut self, values: &[Value], constants: impl IntoIterator<Item = Const>) {
        for (&value, mut constant) in values.iter().zip(constants) {
            (self.observer)(value, &mut constant);
            self.values[value] = constant;
        }
    }
}
