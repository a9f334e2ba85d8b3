//! Which statements each variable must outlast: what the collector must see and a frame must save.
//!
//! Statements are numbered in the order written. Since control flow is structured, one range of
//! numbers covers all of a variable's life, and the variable has a value throughout that range.

use std::collections::BTreeMap;
use std::ops::Range;

use jubi_ir::host::{HostOp, Place, Slot};
use jubi_ir::{Block, Body, Nest, Operand, Stmt, StmtKind, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Variable {
    Value(Value),
    /// Its life starts at the first statement that names it.
    Slot(Slot),
}

#[derive(Default)]
pub(super) struct Liveness {
    lives: BTreeMap<Variable, Life>,
    /// The statements during which the collector may run, in order.
    safepoints: Vec<u32>,
    /// For each open loop, the variables from outside it that it uses.
    loops: Vec<Vec<Variable>>,
    next: u32,
}

struct Life {
    range: Range<u32>,
    loop_depth: usize,
}

impl Liveness {
    /// Looks only at the variables that are `wanted`.
    pub fn of(body: &Body<HostOp>, wanted: &dyn Fn(Variable) -> bool) -> Liveness {
        let mut liveness = Liveness::default();
        liveness.define(&body.params, wanted);
        liveness.block(&body.root, wanted);
        liveness
    }

    pub fn ranges(&self) -> impl Iterator<Item = (Variable, Range<u32>)> {
        self.lives.iter().map(|(&variable, life)| (variable, life.range.clone()))
    }

    pub fn has_safepoint(&self, range: &Range<u32>) -> bool {
        let first = self.safepoints.partition_point(|&point| point < range.start);
        self.safepoints.get(first).is_some_and(|point| range.contains(point))
    }

    fn block(&mut self, block: &Block<HostOp>, wanted: &dyn Fn(Variable) -> bool) {
        block.stmts.iter().for_each(|stmt| self.stmt(stmt, wanted));
        self.read(block.exit.operands());
    }

    fn stmt(&mut self, stmt: &Stmt<HostOp>, wanted: &dyn Fn(Variable) -> bool) {
        self.read(&stmt.operands());
        let number = self.next;
        self.next += 1;
        match &stmt.kind {
            StmtKind::Arith(..) => {}
            StmtKind::Op(_, op) => {
                if may_collect(op) {
                    self.safepoints.push(number);
                }
                match op {
                    HostOp::Load(Place::Slot(slot)) | HostOp::Store(Place::Slot(slot), _) => {
                        self.begin(Variable::Slot(*slot), wanted);
                        self.extend(Variable::Slot(*slot));
                    }
                    // A function looks after its own arguments, but a native has no frame.
                    HostOp::CallNative(_, arguments) => self.read(arguments),
                    _ => {}
                }
            }
            StmtKind::Nest { nest, .. } => self.nest(nest, wanted),
        }
        self.define(stmt.results(), wanted);
    }

    fn nest(&mut self, nest: &Nest<HostOp>, wanted: &dyn Fn(Variable) -> bool) {
        match nest {
            Nest::Scope(_) | Nest::If { .. } => {
                nest.blocks().for_each(|block| self.block(block, wanted));
            }
            Nest::Loop { params, body, .. } => {
                self.loops.push(Vec::new());
                self.define(params, wanted);
                self.block(body, wanted);
                let from_outside = self.loops.pop().expect("this loop is open");
                from_outside.into_iter().for_each(|variable| self.extend(variable));
            }
            Nest::Try { body, caught, handler } => {
                self.block(body, wanted);
                // Any check in the body may allocate its exception, and the handler then goes on.
                self.safepoints.push(self.next - 1);
                self.define(&[*caught], wanted);
                self.block(handler, wanted);
            }
        }
    }

    fn define(&mut self, values: &[Value], wanted: &dyn Fn(Variable) -> bool) {
        values.iter().for_each(|&value| self.begin(Variable::Value(value), wanted));
    }

    fn begin(&mut self, variable: Variable, wanted: &dyn Fn(Variable) -> bool) {
        if wanted(variable) {
            let life = Life { range: self.next..self.next, loop_depth: self.loops.len() };
            self.lives.entry(variable).or_insert(life);
        }
    }

    fn read(&mut self, operands: &[Operand]) {
        let values = operands.iter().filter_map(|operand| operand.as_value());
        values.for_each(|value| self.extend(Variable::Value(value)));
    }

    fn extend(&mut self, variable: Variable) {
        let Some(life) = self.lives.get_mut(&variable) else { return };
        life.range.end = self.next;
        if let Some(outermost) = self.loops.get_mut(life.loop_depth) {
            outermost.push(variable);
        }
    }
}

pub(super) fn may_collect(op: &HostOp) -> bool {
    match op {
        HostOp::New(_) | HostOp::NewArray(..) | HostOp::ArrayLiteral(..) => true,
        HostOp::Call(..) | HostOp::CallVirtual(..) | HostOp::CallNative(..) => true,
        HostOp::Initialise(_) => true,
        HostOp::Load(_) | HostOp::Store(..) | HostOp::Extent { .. } | HostOp::Text(_) => false,
        HostOp::NullCheck(_) | HostOp::InstanceOf(..) | HostOp::CheckCast(..) => false,
        HostOp::CheckIndex { .. } | HostOp::Throw(_) | HostOp::Launch { .. } => false,
    }
}
