//! A guess at the heap, for commands that look at kernels without running the program.
//!
//! Each variable, field and array gets the allocations that may reach it, and the first constant
//! that does. The classes that follow from it are sure; sizes and contents are only likely.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::host::{
    ClassId, FieldId, FuncId, HostOp, Place, Program, Selector, SiteId, Slot, StaticId,
};
use crate::{Block, Const, Exit, Joins, Nest, Operand, StmtKind, Storage, Value};

/// More allocations than this reaching one place are not told apart.
const MAX_ALLOCATIONS: usize = 8;
/// After so many sweeps every other one goes backwards, as results do up a long chain of calls.
/// A virtual call then takes no sweep of its own either.
const FORWARD_SWEEPS: usize = 16;

/// The statement that makes an object.
pub(super) type Allocation = (FuncId, Value);

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Guess {
    pub constant: Option<Const>,
    pub allocations: Vec<Allocation>,
    /// Something else may reach here too.
    pub incomplete: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    Value(FuncId, Value),
    Slot(FuncId, Slot),
    Result(FuncId),
    /// Every call of a virtual method meets every body of it here, rather than pair by pair.
    Argument(Selector, usize),
    Answer(Selector),
    Static(StaticId),
    Field(FieldId),
    /// The elements of all arrays of references.
    Elements,
    Extent(Allocation, u8),
    Count(SiteId),
}

#[derive(Default)]
pub(super) struct Guesses {
    held: FxHashMap<Holder, Guess>,
    pub classes: FxHashMap<Allocation, ClassId>,
    /// The constant elements that an array's declaration gives it, by their indices.
    pub contents: FxHashMap<Allocation, FxHashMap<Vec<i64>, Const>>,
    changed: bool,
}

impl Guess {
    fn constant(constant: Const) -> Guess {
        Guess { constant: Some(constant), ..Guess::default() }
    }

    fn anything() -> Guess {
        Guess { incomplete: true, ..Guess::default() }
    }
}

impl Guesses {
    pub fn of(program: &Program) -> Guesses {
        let mut guesses = Guesses { changed: true, ..Guesses::default() };
        for (id, variable) in &program.statics {
            if variable.fixed || variable.initial.bits() != 0 {
                guesses.add(Holder::Static(id), Guess::constant(variable.initial));
            }
        }
        let joins: Vec<Joins> =
            program.functions.values().map(|function| Joins::of(&function.body.root)).collect();
        let mut selectors = SecondaryMap::<FuncId, BTreeSet<Selector>>::new();
        for (&selector, &function) in program.classes.values().flat_map(|class| &class.methods) {
            selectors[function].insert(selector);
        }
        let meet_callers = |guesses: &mut Guesses, function: FuncId| {
            for &selector in &selectors[function] {
                for (position, &param) in program.functions[function].body.params.iter().enumerate()
                {
                    let argument = guesses.get(Holder::Argument(selector, position));
                    guesses.add(Holder::Value(function, param), argument);
                }
                guesses.add(Holder::Answer(selector), guesses.get(Holder::Result(function)));
            }
        };
        let (mut order, mut sweeps) = (Vec::from_iter(program.functions.iter().zip(&joins)), 0);
        while std::mem::take(&mut guesses.changed) {
            sweeps += 1;
            let is_long = sweeps > FORWARD_SWEEPS;
            if is_long {
                order.reverse();
            }
            program.functions.keys().for_each(|function| meet_callers(&mut guesses, function));
            for &((function, declared), joins) in &order {
                if is_long {
                    meet_callers(&mut guesses, function);
                }
                Flow { program, function, joins, guesses: &mut guesses }.block(&declared.body.root);
                if is_long {
                    meet_callers(&mut guesses, function);
                }
            }
        }
        guesses
    }

    pub fn get(&self, holder: Holder) -> Guess {
        self.held.get(&holder).cloned().unwrap_or_default()
    }

    fn add(&mut self, holder: Holder, guess: Guess) {
        if guess == Guess::default() {
            return;
        }
        let held = self.held.entry(holder).or_default();
        let before = (held.constant, held.allocations.len(), held.incomplete);
        held.constant = held.constant.or(guess.constant);
        held.incomplete |= guess.incomplete;
        for allocation in guess.allocations {
            if !held.allocations.contains(&allocation) {
                held.incomplete |= held.allocations.len() == MAX_ALLOCATIONS;
                held.allocations.push(allocation);
                held.allocations.truncate(MAX_ALLOCATIONS);
            }
        }
        self.changed |= before != (held.constant, held.allocations.len(), held.incomplete);
    }
}

struct Flow<'a> {
    program: &'a Program,
    function: FuncId,
    joins: &'a Joins,
    guesses: &'a mut Guesses,
}

impl Flow<'_> {
    fn block(&mut self, block: &Block<HostOp>) {
        let mut declared = None;
        for stmt in &block.stmts {
            match &stmt.kind {
                StmtKind::Arith(result, arith) => {
                    let constant = arith.eval_known(|operand| self.get(operand).constant);
                    self.define(*result, Guess { constant, ..Guess::default() });
                }
                StmtKind::Op(Some(result), op) => {
                    declared = matches!(op, HostOp::NewArray(..)).then_some(*result);
                    let guess = self.value(*result, op);
                    self.define(*result, guess);
                }
                StmtKind::Op(None, op) => self.effect(op, declared),
                StmtKind::Nest { nest, .. } => {
                    match nest {
                        Nest::Loop { params, initial, .. } => {
                            self.pass(self.function, params, initial)
                        }
                        Nest::Try { caught, .. } => self.define(*caught, Guess::anything()),
                        Nest::Scope(_) | Nest::If { .. } => {}
                    }
                    nest.blocks().for_each(|inner| self.block(inner));
                }
            }
        }
        if let Exit::Return(Some(result)) = block.exit {
            self.guesses.add(Holder::Result(self.function), self.get(result));
        }
        self.pass(self.function, self.joins.fed_by(&block.exit), block.exit.operands());
    }

    fn value(&mut self, result: Value, op: &HostOp) -> Guess {
        let made = (self.function, result);
        let class = match op {
            HostOp::New(class) => *class,
            HostOp::NewArray(class, extents) => {
                for (dimension, &extent) in (0..).zip(extents) {
                    self.guesses.add(Holder::Extent(made, dimension), self.get(extent));
                }
                *class
            }
            HostOp::ArrayLiteral(class, contents) => {
                self.guesses.add(
                    Holder::Extent(made, 0),
                    Guess::constant(Const::I32(contents.len() as i32)),
                );
                let elements =
                    || (0..).zip(contents).map(|(index, &value)| (vec![index], value)).collect();
                self.guesses.contents.entry(made).or_insert_with(elements);
                *class
            }
            HostOp::Load(place) => {
                return self
                    .holder(place)
                    .map(|holder| self.guesses.get(holder))
                    .unwrap_or_default();
            }
            HostOp::Extent { array, dimension, .. } => {
                let first = self.get(*array).allocations.first().copied();
                return first
                    .map(|array| self.guesses.get(Holder::Extent(array, *dimension)))
                    .unwrap_or_default();
            }
            HostOp::Call(callee, _) => {
                self.effect(op, None);
                return self.guesses.get(Holder::Result(*callee));
            }
            HostOp::CallVirtual(selector, _) => {
                self.effect(op, None);
                return self.guesses.get(Holder::Answer(*selector));
            }
            _ => return Guess::anything(),
        };
        self.guesses.classes.insert(made, class);
        Guess { allocations: vec![made], ..Guess::default() }
    }

    /// `declared` is the array, if any, that the statements just before have made and are filling.
    fn effect(&mut self, op: &HostOp, declared: Option<Value>) {
        match op {
            HostOp::Store(
                Place::Element { array: Operand::Value(array), indices, .. },
                Operand::Const(value),
            ) if declared == Some(*array) => {
                let indices: Option<Vec<i64>> =
                    indices.iter().map(|index| Some(index.as_const()?.bits())).collect();
                self.guesses
                    .contents
                    .entry((self.function, *array))
                    .or_default()
                    .extend(indices.map(|indices| (indices, *value)));
            }
            HostOp::Store(place, value) => {
                if let Some(holder) = self.holder(place) {
                    self.guesses.add(holder, self.get(*value));
                }
            }
            HostOp::Launch { site, count, counts: Operand::NULL, .. } => {
                self.guesses.add(Holder::Count(*site), self.get(*count))
            }
            HostOp::Call(callee, arguments) => {
                self.pass(*callee, &self.program.functions[*callee].body.params, arguments)
            }
            HostOp::CallVirtual(selector, arguments) => {
                for (position, &argument) in arguments.iter().enumerate() {
                    self.guesses.add(Holder::Argument(*selector, position), self.get(argument));
                }
            }
            _ => {}
        }
    }

    fn holder(&self, place: &Place) -> Option<Holder> {
        match place {
            Place::Slot(slot) => Some(Holder::Slot(self.function, *slot)),
            Place::Static(id) => Some(Holder::Static(*id)),
            Place::Field(_, field) => Some(Holder::Field(*field)),
            Place::Element { storage, .. } => {
                (*storage == Storage::Ref).then_some(Holder::Elements)
            }
        }
    }

    fn pass(&mut self, to: FuncId, values: &[Value], operands: &[Operand]) {
        for (&value, &operand) in values.iter().zip(operands) {
            self.guesses.add(Holder::Value(to, value), self.get(operand));
        }
    }

    fn define(&mut self, value: Value, guess: Guess) {
        self.guesses.add(Holder::Value(self.function, value), guess);
    }

    fn get(&self, operand: Operand) -> Guess {
        match operand {
            Operand::Value(value) => self.guesses.get(Holder::Value(self.function, value)),
            Operand::Const(constant) => Guess::constant(constant),
        }
    }
}
