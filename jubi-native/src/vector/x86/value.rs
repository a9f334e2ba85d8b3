//! What the vectoriser's registers stand for.
//!
//! Many are descriptions that a later instruction can absorb: a constant becomes an immediate, a
//! comparison sets the flags of a branch. One gets a node only when it is wanted in a register.

use cranelift_entity::PrimaryMap;
use iced_x86::Mnemonic::{self, *};
use jubi_ir::{Const, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::X86;
use super::instruction::Arg::{self, At, Imm, In, Out};
use super::instruction::{Base, Class, Condition, Id, Place, Step, Test, step};
use super::masks::Comparison;
use crate::vector::emitter::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value {
    Scalar(Const),
    Integer(Type, Id),
    Boolean(Test),
    Address(Place),
    /// An `int` with a bit for each lane of a mask register.
    Bits(Lane, Id),
    /// A scalar, held in every lane of a vector, so that it needs no instructions of its own.
    Float(Lane, Reg),
    Constant([u8; 64]),
    Vector(Id),
    Comparison(Comparison),
    /// In a mask register, whose bits beyond the last lane may be anything.
    Mask(Lane, Id),
}

#[derive(Default)]
pub struct Values {
    all: PrimaryMap<Reg, Value>,
    regs: FxHashMap<Value, Reg>,
    /// The comparisons that have been put in a mask register as they are.
    pub compared: FxHashSet<Reg>,
}

/// How many bytes of a general register a type takes.
pub fn size_of(ty: Type) -> u8 {
    if ty == Type::I64 { 8 } else { 4 }
}

impl X86 {
    pub fn reg(&self, value: Value) -> Reg {
        let Values { all, regs, .. } = &mut *self.values.borrow_mut();
        *regs.entry(value).or_insert_with(|| all.push(value))
    }

    pub fn value(&self, reg: Reg) -> Value {
        self.values.borrow().all[reg]
    }

    /// `None` for a vector.
    pub fn type_of(&self, reg: Reg) -> Option<Type> {
        match self.value(reg) {
            Value::Scalar(constant) => Some(constant.ty()),
            Value::Integer(ty, _) => Some(ty),
            Value::Boolean(_) => Some(Type::Bool),
            Value::Address(_) => Some(Type::I64),
            Value::Bits(..) => Some(Type::I32),
            Value::Float(lane, _) => Some(lane.scalar().value_type()),
            Value::Constant(_) | Value::Vector(_) | Value::Comparison(_) | Value::Mask(..) => None,
        }
    }

    pub fn known(&self, scalar: Reg) -> Option<Const> {
        if let Value::Scalar(constant) = self.value(scalar) { Some(constant) } else { None }
    }

    pub fn node(&self, class: Class, mnemonic: Mnemonic, args: &[Arg]) -> Id {
        self.sequence(class, vec![step(mnemonic, args)])
    }

    pub fn sequence(&self, class: Class, steps: Vec<Step>) -> Id {
        self.graph.borrow_mut().floating(class, steps)
    }

    pub fn integer(&self, ty: Type, mnemonic: Mnemonic, args: &[Arg]) -> Reg {
        self.reg(Value::Integer(ty, self.node(Class::General, mnemonic, args)))
    }

    pub fn packed(&self, mnemonic: Mnemonic, args: &[Arg]) -> Reg {
        self.reg(Value::Vector(self.node(Class::Vector, mnemonic, args)))
    }

    /// An integer or a boolean, in a general register.
    pub fn general(&self, reg: Reg) -> Id {
        let node = |mnemonic, args: &[Arg]| self.node(Class::General, mnemonic, args);
        match self.value(reg) {
            Value::Scalar(constant) => {
                node(Mov, &[Out(size_of(constant.ty())), Imm(constant.bits())])
            }
            Value::Integer(_, id) => id,
            Value::Boolean(test) => {
                let (set, extend) =
                    (step(test.condition.set(), &[Out(1)]), step(Movzx, &[Out(4), Out(1)]));
                self.sequence(Class::General, vec![test.step(), set, extend])
            }
            Value::Address(place) => node(Lea, &[Out(8), At(place, 0)]),
            Value::Bits(lane, mask) => {
                node(self.for_mask(lane, [Kmovb, Kmovw, Kmovd, Kmovd]), &[Out(4), In(mask, 8)])
            }
            Value::Float(..)
            | Value::Constant(_)
            | Value::Vector(_)
            | Value::Comparison(_)
            | Value::Mask(..) => unreachable!("it is no integer"),
        }
    }

    /// A vector or a float, in a vector register.
    pub fn register(&self, reg: Reg) -> Id {
        let full = self.full;
        match self.value(reg) {
            Value::Scalar(float) => self.register(self.splat_constant(float)),
            Value::Float(_, vector) => self.register(vector),
            Value::Constant(bytes) => {
                let place = self.graph.borrow_mut().constant(&bytes[..full.into()]);
                self.node(Class::Vector, Vmovups, &[Out(full), At(place, full)])
            }
            Value::Vector(id) => id,
            Value::Comparison(comparison) if !self.width.has_mask_registers() => {
                self.compare_into_vector(comparison)
            }
            Value::Comparison(Comparison { lane, .. }) | Value::Mask(lane, _) => {
                let expand = [Vpmovm2b, Vpmovm2w, Vpmovm2d, Vpmovm2q][lane.integer() as usize];
                self.node(Class::Vector, expand, &[Out(full), In(self.mask_register(lane, reg), 8)])
            }
            Value::Integer(..) | Value::Boolean(_) | Value::Address(_) | Value::Bits(..) => {
                unreachable!("it is an integer")
            }
        }
    }

    /// A whole vector, as an operand that must be a register.
    pub fn input(&self, vector: Reg) -> Arg {
        In(self.register(vector), self.full)
    }

    /// A whole vector, as an operand that may be memory.
    pub fn source(&self, vector: Reg) -> Arg {
        Arg::any(self.register(vector), self.full)
    }

    /// Orders operands that commute so that the second is the likelier to be in memory.
    pub fn memory_last(&self, a: Reg, b: Reg) -> (Reg, Reg) {
        let rank = |vector| match self.value(vector) {
            Value::Constant(_) => 1,
            Value::Vector(id) if self.graph.borrow().nodes[id].loaded().is_some() => 2,
            _ => 0,
        };
        if rank(a) > rank(b) { (b, a) } else { (a, b) }
    }

    pub fn test(&self, boolean: Reg) -> Test {
        if let Value::Boolean(test) = self.value(boolean) {
            return test;
        }
        let args = [In(self.general(boolean), 4); 2];
        Test { mnemonic: Mnemonic::Test, args, condition: Condition::NotEqual }
    }

    pub fn place(&self, Address(address, offset): Address) -> Place {
        let place = match self.value(address) {
            Value::Address(place) => place,
            _ => Place::new(Base::Value(self.general(address)), 0),
        };
        Place { offset: place.offset + offset, ..place }
    }

    /// Where a copy of a vector is on the stack, `offset` bytes in.
    pub fn stashed(&self, vector: Reg, offset: usize) -> Place {
        let copy = self.node(Class::Stack, Vmovups, &[Out(self.full), self.input(vector)]);
        Place::new(Base::Value(copy), offset as i32)
    }

    pub fn filled(&self, lane: Lane, bits: i64) -> Reg {
        self.vector(lane, &|_| bits)
    }

    pub fn splat_constant(&self, constant: Const) -> Reg {
        self.filled(Lane::of(constant.ty().scalar().expect("it is a number")), constant.bits())
    }

    /// Whether a vector is known to be all ones or all zeros.
    pub fn truth(&self, vector: Reg) -> Option<bool> {
        let Value::Constant(bytes) = self.value(vector) else { return None };
        let is_all = |byte| bytes[..self.full.into()].iter().all(|&each| each == byte);
        (is_all(0) || is_all(0xff)).then_some(bytes[0] != 0)
    }
}
