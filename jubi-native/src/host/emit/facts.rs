//! What is known of references at the statement being emitted, so that checks can be left out.

use cranelift_entity::EntitySet;
use jubi_ir::host::{HostOp, Place};
use jubi_ir::{Arith, Compare, Const, Operand, Unary, Value};
use rustc_hash::FxHashMap;

use crate::host::{Machine, Object, Settled};

#[derive(Default)]
pub(super) struct Facts {
    not_null: EntitySet<Value>,
    /// The same values in the order learnt, so that leaving a block can forget its own.
    learnt: Vec<Value>,
    /// For a boolean: a reference, and the outcome that shows it is not null.
    tests: FxHashMap<Value, (Operand, bool)>,
    /// The tests that have that outcome whenever the reference is not null.
    exact: EntitySet<Value>,
    objects: FxHashMap<Value, Object>,
    /// An object that is new, or has passed its barrier, since the last call or join.
    pub unwatched: Option<Operand>,
}

impl Facts {
    pub fn learn_arith(&mut self, result: Value, arith: Arith) {
        let test = match arith {
            Arith::Compare(op, object, Operand::Const(Const::Null)) => {
                self.exact.insert(result);
                Some((object, op == Compare::Ne))
            }
            Arith::Unary(Unary::Not, Operand::Value(test)) => {
                self.tests.get(&test).map(|&(object, outcome)| (object, !outcome))
            }
            _ => None,
        };
        self.tests.extend(test.map(|test| (result, test)));
    }

    pub fn learn_op(&mut self, machine: &Machine, result: Value, op: &HostOp) {
        match *op {
            HostOp::New(_) | HostOp::NewArray(..) | HostOp::ArrayLiteral(..) => {
                self.not_null(result.into());
                self.unwatched = Some(result.into());
            }
            HostOp::Text(_) => self.not_null(result.into()),
            HostOp::InstanceOf(object, _) => _ = self.tests.insert(result, (object, true)),
            HostOp::Load(Place::Static(id)) => {
                if let Some(Settled::Object(object)) = machine.settled(id) {
                    self.objects.insert(result, object);
                    self.not_null(result.into());
                }
            }
            _ => {}
        }
    }

    pub fn assume(&mut self, test: Operand, outcome: bool) {
        if let Some(&(object, telling)) = test.as_value().and_then(|test| self.tests.get(&test))
            && telling == outcome
        {
            self.not_null(object);
        }
    }

    /// The outcome of a test, if it is known.
    pub fn outcome(&self, test: Operand) -> Option<bool> {
        let (object, outcome) =
            self.tests[&test.as_value().filter(|&it| self.exact.contains(it))?];
        self.is_not_null(object).then_some(outcome)
    }

    pub fn not_null(&mut self, object: Operand) {
        if let Operand::Value(object) = object
            && self.not_null.insert(object)
        {
            self.learnt.push(object);
        }
    }

    pub fn is_not_null(&self, object: Operand) -> bool {
        object.as_value().is_some_and(|object| self.not_null.contains(object))
    }

    /// The very object that a reference is, in every run of the code.
    pub fn object(&self, reference: Operand) -> Option<Object> {
        self.objects.get(&reference.as_value()?).copied()
    }

    pub fn mark(&self) -> usize {
        self.learnt.len()
    }

    /// The references found not to be null since a mark.
    pub fn since(&self, mark: usize) -> &[Value] {
        &self.learnt[mark..]
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.learnt.drain(mark..).for_each(|value| _ = self.not_null.remove(value));
    }
}
