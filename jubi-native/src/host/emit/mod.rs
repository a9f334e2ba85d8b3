//! Turns an optimised function into Cranelift's IR.

mod calls;
mod control;
mod counted;
mod facts;
mod memory;
mod objects;
mod places;
mod roots;
mod select;
mod text;
mod wide;

use control::Target;
use counted::Unchecked;
use cranelift_codegen::ir::{self, InstBuilder};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use cranelift_frontend::FunctionBuilder;
use facts::Facts;
use jubi_ir::host::{FuncId, Function, HostOp, Slot};
use jubi_ir::{Arith, Label, Operand, Stmt, StmtKind, Value};
use roots::Roots;
use rustc_hash::FxHashMap;

use super::backend::Addresses;
use super::liveness::{Variable, may_collect};
use super::requests::{Failure, Request};
use super::stack::{FrameMap, Origin, Point};
use super::tables::Tables;
use super::{Machine, Runtime, stubs};
use crate::scalar;

/// What a function's code is linked to.
pub(super) struct Links<'a> {
    pub machine: &'a Machine,
    pub runtime: &'a mut dyn Runtime,
    pub tables: &'a mut Tables,
    pub compiled: &'a EntitySet<FuncId>,
    /// The address of the stub for requests.
    pub request: usize,
    pub id: FuncId,
    pub itself: ir::FuncRef,
    pub addresses: &'a mut Addresses,
}

struct Emitter<'a, 'f> {
    code: &'a mut FunctionBuilder<'f>,
    function: &'a Function,
    machine: &'a Machine,
    links: Links<'a>,
    values: SecondaryMap<Value, Option<ir::Value>>,
    slots: PrimaryMap<Slot, cranelift_frontend::Variable>,
    targets: FxHashMap<Label, Target>,
    /// The handlers of the open `try` blocks.
    handlers: Vec<ir::Block>,
    facts: Facts,
    /// The lengths that were read before the current loop, with zero for a null.
    lengths: FxHashMap<Operand, ir::Value>,
    unchecked: Option<Unchecked<'a>>,
    /// How many more loops may be given such a copy.
    copies_left: usize,
    roots: Roots,
    signatures: FxHashMap<ir::Signature, ir::SigRef>,
    points: Vec<Point>,
    /// The statement being emitted.
    here: Point,
    next_statement: u32,
    /// Whether the current block is on the way to a `throw`.
    cold: bool,
}

pub(super) fn function<'a>(
    code: &'a mut FunctionBuilder,
    function: &'a Function,
    links: Links<'a>,
) -> FrameMap {
    let params = stubs::begin(code);
    let mut emitter = Emitter {
        function,
        machine: links.machine,
        links,
        values: SecondaryMap::new(),
        slots: function
            .slots
            .values()
            .map(|&ty| code.declare_var(scalar::value_type(ty)))
            .collect(),
        targets: FxHashMap::default(),
        handlers: Vec::new(),
        facts: Facts::default(),
        lengths: FxHashMap::default(),
        unchecked: None,
        copies_left: counted::MAX_COPIES,
        roots: Roots::of(function, code),
        signatures: FxHashMap::default(),
        points: Vec::new(),
        here: Point { statement: None, origin: Origin::of(function.span), callee: None },
        next_statement: 0,
        cold: false,
        code,
    };
    emitter.check_stack();
    emitter.define_all(&function.body.params, &params);
    if emitter.machine.summary.methods.contains(emitter.links.id) {
        emitter.facts.not_null(function.body.params[0].into());
    }
    emitter.block(&function.body.root);
    emitter.roots.into_map(emitter.points)
}

impl<'a> Emitter<'a, '_> {
    fn stmt(&mut self, stmt: &'a Stmt<HostOp>) {
        let statement = Some(self.next_statement);
        self.here = Point { statement, origin: Origin::of(stmt.span), callee: None };
        self.next_statement += 1;
        match &stmt.kind {
            StmtKind::Arith(result, arith) => self.arith(*result, *arith),
            StmtKind::Op(result, op) => {
                if may_collect(op) {
                    self.facts.unwatched = None;
                }
                if let (Some(result), Some(value)) = (*result, self.op(op)) {
                    self.define(result, value);
                    self.facts.learn_op(self.machine, result, op);
                }
            }
            StmtKind::Nest { .. } if self.select(stmt) => {}
            StmtKind::Nest { label, results, nest } => self.nest(*label, results, nest),
        }
    }

    fn arith(&mut self, result: Value, arith: Arith) {
        if let Some(divisor) = arith.risky_divisor(self.function.body.types[result]) {
            let divisor = self.operand(divisor);
            self.require(divisor, Request::Raise(Failure::DivisionByZero), &[]);
        }
        let values = &self.values;
        let value = scalar::arith(self.code, arith, |value| values[value].expect("it is defined"));
        self.define(result, value);
        self.facts.learn_arith(result, arith);
    }

    fn op(&mut self, op: &HostOp) -> Option<ir::Value> {
        match *op {
            HostOp::Load(ref place) => return Some(self.load_place(place)),
            HostOp::New(class) => return Some(self.new_object(class)),
            HostOp::NewArray(class, ref extents) => return Some(self.new_array(class, extents)),
            HostOp::ArrayLiteral(class, ref items) => {
                return Some(self.array_literal(class, items));
            }
            HostOp::Extent { array, dimension, .. } => return Some(self.extent(array, dimension)),
            HostOp::Text(text) => {
                let string = self.links.runtime.text(text);
                return Some(self.word(string.word()));
            }
            HostOp::InstanceOf(object, class) => return Some(self.instance_of(object, class)),
            HostOp::Call(function, ref arguments) => {
                return self.call_function(function, arguments);
            }
            HostOp::CallVirtual(selector, ref arguments) => {
                return self.call_virtual(selector, arguments);
            }
            HostOp::CallNative(native, ref arguments) => {
                return self.call_native(native, arguments);
            }
            HostOp::Store(ref place, value) => self.store_place(place, value),
            HostOp::NullCheck(object) => _ = self.not_null(object),
            HostOp::CheckCast(object, class) => self.check_cast(object, class),
            HostOp::CheckIndex { index, extent } => {
                let words = [self.operand(index), self.operand(extent)];
                let within = self.code.ins().icmp(
                    ir::condcodes::IntCC::UnsignedLessThan,
                    words[0],
                    words[1],
                );
                self.require(within, Request::Raise(Failure::OutOfBounds), &words);
            }
            HostOp::Initialise(class) => self.initialise(class),
            HostOp::Throw(exception) => {
                let exception = self.not_null(exception);
                self.request(Request::Throw, &[exception]);
            }
            HostOp::Launch { site, envelope, count, counts } => {
                let words = [self.not_null(envelope), self.operand(count), self.operand(counts)];
                self.request(Request::Launch(site), &words);
            }
        }
        None
    }

    fn operand(&mut self, operand: Operand) -> ir::Value {
        match operand {
            Operand::Value(value) => self.values[value].expect("a value is defined before its use"),
            Operand::Const(constant) => scalar::constant(self.code, constant),
        }
    }

    fn operands(&mut self, operands: &[Operand]) -> Vec<ir::Value> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    fn not_null(&mut self, operand: Operand) -> ir::Value {
        let object = self.operand(operand);
        if !self.facts.is_not_null(operand) {
            self.require(object, Request::Raise(Failure::NullPointer), &[]);
            self.facts.not_null(operand);
        }
        object
    }

    fn word(&mut self, address: u64) -> ir::Value {
        self.links.addresses.word(self.code, address)
    }

    fn define(&mut self, value: Value, defined: ir::Value) {
        self.values[value] = Some(defined);

        self.root(Variable::Value(value), defined);
    }

    fn define_all(&mut self, values: &[Value], defined: &[ir::Value]) {
        values.iter().zip(defined).for_each(|(&value, &defined)| self.define(value, defined));
    }
}
