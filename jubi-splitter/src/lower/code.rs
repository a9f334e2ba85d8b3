//! The state of one function while it is lowered, and where its local variables live.

use cranelift_entity::PrimaryMap;
use jubi_ir::host::{self, HostOp, Place, Slot};
use jubi_ir::{Builder, Const, Operand, Span, Type, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use super::stmt::Frame;
use super::{Lowering, value_type};
use crate::typed::{ClassId, LabelId, Local, LocalId, Stmt, Uses};

pub(super) struct Code<'l, 'a> {
    pub lowering: &'l mut Lowering<'a>,
    pub builder: Builder<HostOp>,
    /// Has no body until [`Code::finish`].
    pub function: host::Function,
    pub locals: &'l PrimaryMap<LocalId, Local>,
    pub this: Option<LocalId>,
    pub homes: FxHashMap<LocalId, Home>,
    /// The locals that an enclosing `try` assigns. Each assignment is copied to the slot.
    pub mirrors: FxHashMap<LocalId, Slot>,
    /// The enclosing statements that a jump may leave, outermost first.
    pub frames: Vec<Frame>,
    /// The loops that some `continue` names.
    pub continued: FxHashSet<LabelId>,
    /// Classes whose initialisation has begun on every path to here.
    pub initialised: Vec<ClassId>,
    /// References that are known not to be null, since this function made their objects.
    pub fresh: FxHashSet<Operand>,
}

#[derive(Clone)]
pub(super) enum Home {
    Var(Var),
    /// In a `parallelfor`, a variable of the code around it: a field of the envelope.
    Captured(Place),
}

impl<'l, 'a> Code<'l, 'a> {
    /// Also returns the function's parameters.
    pub fn begin(
        lowering: &'l mut Lowering<'a>,
        function: host::Function,
        locals: &'l PrimaryMap<LocalId, Local>,
    ) -> (Self, Vec<Operand>) {
        let mut builder = Builder::new(function.span);
        let params = function.signature.params.iter().map(|&ty| builder.param(ty).into()).collect();
        let code = Code {
            lowering,
            builder,
            function,
            locals,
            this: None,
            homes: FxHashMap::default(),
            mirrors: FxHashMap::default(),
            frames: Vec::new(),
            continued: FxHashSet::default(),
            initialised: Vec::new(),
            fresh: FxHashSet::default(),
        };
        (code, params)
    }

    pub fn body(&mut self, stmts: &[Stmt]) {
        self.continued = Uses::of(stmts).continued;
        self.block(stmts);
    }

    pub fn finish(mut self) -> host::Function {
        if self.function.signature.result.is_some() {
            self.builder.unreachable();
        }
        host::Function { body: self.builder.finish(), ..self.function }
    }

    /// Lowers code whose operations have the span.
    pub fn at<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.builder.span, span);
        let result = lower(self);
        self.builder.span = outer;
        result
    }

    /// Lowers code, and then forgets the variables that it declared and the classes that it
    /// initialised. Any code that may be skipped goes through here.
    pub fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (first_var, initialised) = (self.builder.declare(Type::Bool), self.initialised.len());
        let result = lower(self);
        self.builder.take(first_var);
        self.initialised.truncate(initialised);
        result
    }

    /// An `if`. With a constant test only one arm is lowered, so the other makes nothing reachable.
    pub fn branch(
        &mut self,
        test: Operand,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        match test {
            Operand::TRUE => self.scoped(then),
            Operand::FALSE => self.scoped(otherwise),
            _ => {
                self.builder.begin_if(test);
                self.scoped(then);
                self.builder.begin_else();
                self.scoped(otherwise);
                self.builder.end();
            }
        }
    }

    pub fn when(&mut self, test: Operand, then: impl FnOnce(&mut Self)) {
        self.branch(test, then, |_| {});
    }

    pub fn local_type(&self, local: LocalId) -> Type {
        value_type(&self.locals[local].ty)
    }

    pub fn declare(&mut self, local: LocalId, value: Option<Operand>) {
        let value = value.unwrap_or(Const::zero(self.local_type(local)).into());
        self.homes.insert(local, Home::Var(self.builder.declare_as(value)));
    }

    /// `None` for a local that lives in an envelope.
    pub fn variable(&self, local: LocalId) -> Option<Var> {
        match self.homes.get(&local)? {
            Home::Var(var) => Some(*var),
            Home::Captured(_) => None,
        }
    }

    pub fn read(&mut self, local: LocalId) -> Operand {
        match self.homes[&local].clone() {
            Home::Var(var) => self.builder.get(var),
            Home::Captured(place) => {
                self.builder.value(HostOp::Load(place), self.local_type(local))
            }
        }
    }

    pub fn write(&mut self, local: LocalId, value: Operand) {
        match self.homes[&local].clone() {
            Home::Var(var) => self.builder.set(var, value),
            Home::Captured(place) => self.builder.effect(HostOp::Store(place, value)),
        }
        if let Some(&slot) = self.mirrors.get(&local) {
            self.builder.effect(HostOp::Store(Place::Slot(slot), value));
        }
    }

    /// Adds an operation that makes an object.
    pub fn make(&mut self, op: HostOp) -> Operand {
        let object = self.builder.value(op, Type::Ref);
        self.fresh.insert(object);
        object
    }
}
