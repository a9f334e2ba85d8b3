//! Selects instructions for scalars, and folds constants.

use iced_x86::Mnemonic::{self, *};
use iced_x86::Register;
use jubi_ir::{Binary, Compare, Const, Scalar, Type, Unary};

use super::X86;
use super::graph::Role;
use super::instruction::Arg::{self, At, Fixed, Imm, In, InOut, Out};
use super::instruction::{Base, Class, Condition, Id, Place, Step, Test, step};
use super::value::{Value, size_of};
use crate::vector::emitter::*;

impl Scalars for X86 {
    fn constant(&self, constant: Const) -> Reg {
        self.reg(Value::Scalar(constant))
    }

    fn unary(&self, op: Unary, a: Reg) -> Reg {
        if let Some(known) = self.known(a) {
            return self.constant(op.eval(known));
        }
        let ty = self.scalar_type(a);
        let in_place = |name| self.integer(ty, name, &[InOut(self.general(a), size_of(ty))]);
        match op {
            _ if ty.is_float() => self.on_float(op, a),
            Unary::Not if ty == Type::Bool => self.reg(Value::Boolean(self.test(a).negated())),
            Unary::Not => in_place(Not),
            Unary::Neg => in_place(Neg),
            Unary::Abs => self.binary(Binary::Max, a, in_place(Neg)),
            Unary::FromBits => self.float_of_bits(a),
            Unary::Convert(to @ (Scalar::Float | Scalar::Double)) => self.integer_to_float(to, a),
            Unary::Convert(Scalar::Long) if ty == Type::I32 => {
                self.integer(Type::I64, Movsxd, &[Out(8), Arg::any(self.general(a), 4)])
            }
            Unary::Convert(to) if Some(to) == ty.scalar() => a,
            Unary::Convert(to) => {
                let low = Arg::any(self.general(a), to.bytes() as u8);
                self.integer(Type::I32, extender(to), &[Out(4), low])
            }
            Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Rint | Unary::ToBits => {
                unreachable!("{op:?} takes a float")
            }
        }
    }

    fn binary(&self, op: Binary, a: Reg, b: Reg) -> Reg {
        let ty = self.scalar_type(a);
        match (self.known(a), self.known(b)) {
            (Some(a), Some(b)) => self.constant(op.eval(a, b).unwrap_or(a)),
            _ if ty.is_float() => self.on_floats(op, a, b),
            (Some(_), None) if op.is_commutative() => self.binary(op, b, a),
            (None, Some(known)) => (self.with_constant(op, ty, a, known.bits()))
                .unwrap_or_else(|| self.on_integers(op, ty, a, b)),
            (_, None) => self.on_integers(op, ty, a, b),
        }
    }

    fn compare(&self, op: Compare, a: Reg, b: Reg) -> Reg {
        let condition = match op {
            Compare::Eq => Condition::Equal,
            Compare::Ne => Condition::NotEqual,
            Compare::Lt => Condition::Less,
            Compare::Le => Condition::NotGreater,
            Compare::Gt => Condition::Greater,
            Compare::Ge => Condition::NotLess,
        };
        match (self.value(a), self.known(b)) {
            (Value::Scalar(a), Some(b)) => self.constant(Const::Bool(op.eval(a, b))),
            (Value::Scalar(_), None) => self.compare(op.swapped(), b, a),
            (Value::Float(..), _) => self.compare_floats(op, a, b),
            (Value::Bits(lane, mask), Some(bits)) if matches!(op, Compare::Eq | Compare::Ne) => {
                let test = self.test_mask(lane, mask, bits.bits() as u32);
                let test = test.map(|test| if op == Compare::Eq { test } else { test.negated() });
                test.map_or_else(|| self.ordered(condition, a, b), |t| self.reg(Value::Boolean(t)))
            }
            _ => self.ordered(condition, a, b),
        }
    }

    fn select(&self, test: Reg, a: Reg, b: Reg) -> Reg {
        let ty = self.scalar_type(a);
        match self.known(test) {
            Some(Const::Bool(true)) => a,
            Some(_) => b,
            None if a == b => a,
            None if ty.is_float() => self.select_float(test, a, b),
            None => {
                let (test, size) = (self.test(test), size_of(ty));
                let args = [InOut(self.general(b), size), Arg::any(self.general(a), size)];
                let steps = vec![test.step(), step(test.condition.select(), &args)];
                self.reg(Value::Integer(ty, self.sequence(Class::General, steps)))
            }
        }
    }

    fn fma(&self, lane: Option<Lane>, [a, b]: [Reg; 2], addend: Reg) -> Reg {
        let Some(lane) = lane else {
            let lane = self.float_lane(a);
            return self.reg(Value::Float(lane, self.fma(Some(lane), [a, b], addend)));
        };
        let ((a, b), is_float) = (self.memory_last(a, b), lane == Lane::F32);
        let overwritten = |vector| InOut(self.register(vector), self.full);
        // In a polynomial, it is the addend that is wanted again.
        if matches!(self.value(addend), Value::Constant(_)) {
            let name = if is_float { Vfmadd213ps } else { Vfmadd213pd };
            return self.packed(name, &[overwritten(a), self.input(b), self.source(addend)]);
        }
        let name = if is_float { Vfmadd231ps } else { Vfmadd231pd };
        self.packed(name, &[overwritten(addend), self.input(a), self.source(b)])
    }

    fn below(&self, a: Reg, b: Reg) -> Reg {
        match (self.known(a), self.known(b)) {
            (Some(a), Some(b)) => self.constant(Const::Bool((a.bits() as u64) < b.bits() as u64)),
            _ => self.ordered(Condition::Below, a, b),
        }
    }

    fn trailing_zeros(&self, int: Reg) -> Reg {
        if let Some(known) = self.known(int) {
            return self.constant(Const::I32((known.bits() as i32).trailing_zeros() as i32));
        }
        self.integer(Type::I32, Tzcnt, &[Out(4), Arg::any(self.general(int), 4)])
    }

    fn element_address(&self, base: Reg, index: Reg, bytes: usize) -> Reg {
        let mut place = self.place(Address(base, 0));
        if let Some(index @ 0..0x100_0000) = self.known(index).map(Const::bits) {
            place.offset += index as i32 * bytes as i32;
            return self.reg(Value::Address(place));
        } else if place.index.is_some() {
            place = Place::new(Base::Value(self.general(base)), 0);
        }
        place.index = Some((self.general(index), bytes as u8));
        self.reg(Value::Address(place))
    }

    fn load(&self, scalar: Scalar, address: Address, memory: Memory) -> Reg {
        let (ty, source) = (scalar.value_type(), At(self.place(address), scalar.bytes() as u8));
        if ty.is_float() {
            let id = self.read(Class::Vector, extender(scalar), [Out(self.full), source], memory);
            return self.reg(Value::Float(Lane::of(scalar), self.reg(Value::Vector(id))));
        }
        let id = self.read(Class::General, extender(scalar), [Out(size_of(ty)), source], memory);
        self.reg(Value::Integer(ty, id))
    }

    fn store(&self, scalar: Scalar, address: Address, value: Reg) {
        let size = scalar.bytes() as u8;
        if scalar.value_type().is_float() {
            return self.store_vector(address, size.into(), value);
        }
        self.write(Mov, &[At(self.place(address), size), In(self.general(value), size)]);
    }

    fn update(&self, scalar: Scalar, address: Address, op: Binary, value: Reg) {
        let name = match op {
            Binary::Add => Add,
            Binary::And => And,
            Binary::Or => Or,
            _ => return update_by_parts(self, scalar, address, op, value),
        };
        let size = scalar.bytes() as u8;
        self.write(name, &[At(self.place(address), size), In(self.general(value), size)]);
    }

    /// An aligned load is atomic.
    fn load_shared(&self, address: Reg) -> Reg {
        self.load(Scalar::Int, Address(address, 0), Memory::Mutable)
    }
}

impl X86 {
    pub fn scalar_type(&self, scalar: Reg) -> Type {
        self.type_of(scalar).expect("it is a scalar")
    }

    pub fn read(&self, class: Class, mnemonic: Mnemonic, args: [Arg; 2], memory: Memory) -> Id {
        let (mut graph, steps) = (self.graph.borrow_mut(), vec![step(mnemonic, &args)]);
        match memory {
            Memory::Constant => graph.floating(class, steps),
            Memory::Mutable => graph.pinned(Role::Read, Some(class), steps),
        }
    }

    pub fn write(&self, mnemonic: Mnemonic, args: &[Arg]) {
        self.graph.borrow_mut().pinned(Role::Write, None, vec![step(mnemonic, args)]);
    }

    fn immediate(&self, integer: Reg) -> Option<i32> {
        self.known(integer)?.bits().try_into().ok()
    }

    /// The last operand of an instruction that takes anything there.
    fn last(&self, integer: Reg, size: u8) -> Arg {
        let immediate = self.immediate(integer).map(|bits| Imm(bits.into()));
        immediate.unwrap_or_else(|| Arg::any(self.general(integer), size))
    }

    fn ordered(&self, condition: Condition, a: Reg, b: Reg) -> Reg {
        let size = size_of(self.scalar_type(a));
        let (x, is_zero) = (self.general(a), self.immediate(b) == Some(0));
        let (mnemonic, args) = match is_zero {
            true => (Mnemonic::Test, self.conjuncts(x).unwrap_or([In(x, size); 2])),
            false => (Cmp, [In(x, size), self.last(b, size)]),
        };
        self.reg(Value::Boolean(Test { mnemonic, args, condition }))
    }

    fn is_one_less(&self, integer: Reg, than: Id) -> bool {
        let Value::Integer(ty, id) = self.value(integer) else { return false };
        let sum = [Out(size_of(ty)), At(Place::new(Base::Value(than), -1), 0)];
        self.graph.borrow().nodes[id].steps == [step(Lea, &sum)]
    }

    /// If a node is an `and`, its operands as `test` takes them.
    fn conjuncts(&self, id: Id) -> Option<[Arg; 2]> {
        let graph = self.graph.borrow();
        let [Step { mnemonic: And, args }] = &graph.nodes[id].steps[..] else { return None };
        match args[..] {
            [InOut(x, size), immediate @ Imm(_)] => Some([Arg::any(x, size), immediate]),
            [InOut(x, size), y] => Some([y, In(x, size)]),
            _ => None,
        }
    }

    /// `None` if the constant makes nothing simpler.
    fn with_constant(&self, op: Binary, ty: Type, a: Reg, bits: i64) -> Option<Reg> {
        use Binary::*;
        let number = |bits| self.constant(Const::from_bits(ty, bits));
        let ones = Const::from_bits(ty, -1).bits();
        Some(match (op, bits) {
            (Add | Sub | Or | Xor | Shl | Shr | Ushr, 0) | (Mul | Div, 1) => a,
            (Mul | And, 0) | (Rem, 1) => number(0),
            (And, _) if bits == ones => a,
            (Or, _) if bits == ones => number(ones),
            (Sub, _) => self.binary(Add, a, number(bits.wrapping_neg())),
            (Mul, 2..) if bits.count_ones() == 1 => {
                self.binary(Shl, a, self.constant(Const::I32(bits.ilog2() as i32)))
            }
            (Div, 2..) if ty == Type::I32 => self.divide_by_constant(a, bits as u32),
            (Rem, 2..) if ty == Type::I32 => {
                let quotient = self.divide_by_constant(a, bits as u32);
                self.binary(Sub, a, self.binary(Mul, quotient, number(bits)))
            }
            _ => return None,
        })
    }

    /// Multiplies by a reciprocal that errs upwards, by too little to reach the next quotient.
    fn divide_by_constant(&self, int: Reg, divisor: u32) -> Reg {
        let shift = 32 + (divisor - 1).ilog2() as i32;
        let reciprocal = self.constant(Const::I64((1 << shift) / i64::from(divisor) + 1));
        let long = self.unary(Unary::Convert(Scalar::Long), int);
        let product = self.binary(Binary::Mul, long, reciprocal);
        let floor = self.binary(Binary::Shr, product, self.constant(Const::I32(shift)));
        let is_negative = self.binary(Binary::Ushr, int, self.constant(Const::I32(31)));
        self.binary(Binary::Add, self.unary(Unary::Convert(Scalar::Int), floor), is_negative)
    }

    fn on_integers(&self, op: Binary, ty: Type, a: Reg, b: Reg) -> Reg {
        let (size, x, immediate) = (size_of(ty), self.general(a), self.immediate(b));
        let in_place = |name| self.integer(ty, name, &[InOut(x, size), self.last(b, size)]);
        let shift = |by_constant, by_register| match immediate {
            Some(count) => {
                let count = Imm(i64::from(count) & (8 * i64::from(size) - 1));
                self.integer(ty, by_constant, &[InOut(x, size), count])
            }
            None => {
                let args = [Out(size), Arg::any(x, size), In(self.general(b), size)];
                self.integer(ty, by_register, &args)
            }
        };
        match op {
            Binary::Add => {
                let index = immediate.is_none().then(|| (self.general(b), 1));
                let sum = Place { base: Base::Value(x), index, offset: immediate.unwrap_or(0) };
                self.integer(ty, Lea, &[Out(size), At(sum, 0)])
            }
            Binary::Mul if immediate.is_some() => {
                self.integer(ty, Imul, &[Out(size), Arg::any(x, size), self.last(b, size)])
            }
            Binary::Mul => in_place(Imul),
            Binary::Sub => in_place(Sub),
            Binary::And if self.is_one_less(b, x) => {
                self.integer(ty, Blsr, &[Out(size), Arg::any(x, size)])
            }
            Binary::And => in_place(And),
            Binary::Or => in_place(Or),
            Binary::Xor => in_place(Xor),
            Binary::Shl => shift(Shl, Shlx),
            Binary::Shr => shift(Sar, Sarx),
            Binary::Ushr => shift(Shr, Shrx),
            Binary::Min => self.select(self.compare(Compare::Gt, a, b), b, a),
            Binary::Max => self.select(self.compare(Compare::Lt, a, b), b, a),
            Binary::Div | Binary::Rem => self.divide(op, ty, a, b),
        }
    }

    /// `MIN / -1` wraps in Java but traps here, so `a / -1` is computed as `-a / 1`.
    fn divide(&self, op: Binary, ty: Type, a: Reg, b: Reg) -> Reg {
        let negates = self.compare(Compare::Eq, b, self.constant(Const::from_bits(ty, -1)));
        let [a, b] = [a, b].map(|x| self.select(negates, self.unary(Unary::Neg, x), x));
        let (size, extend, [low, high]) = match ty {
            Type::I64 => (8, Cqo, [Register::RAX, Register::RDX]),
            _ => (4, Cdq, [Register::EAX, Register::EDX]),
        };
        let steps = vec![
            step(Mov, &[Fixed(low), In(self.general(a), size)]),
            step(extend, &[]),
            step(Idiv, &[In(self.general(b), size)]),
            step(Mov, &[Out(size), Fixed(if op == Binary::Div { low } else { high })]),
        ];
        self.reg(Value::Integer(ty, self.sequence(Class::General, steps)))
    }
}

/// The instruction that turns an element into its value.
fn extender(element: Scalar) -> Mnemonic {
    match element {
        Scalar::Boolean | Scalar::Char => Movzx,
        Scalar::Byte | Scalar::Short => Movsx,
        Scalar::Int | Scalar::Long => Mov,
        Scalar::Float => Vbroadcastss,
        Scalar::Double => Vbroadcastsd,
    }
}
