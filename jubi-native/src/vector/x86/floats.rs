//! Scalar floats. Each fills a vector, so most operations on them are the vectors' own.

use iced_x86::Mnemonic::*;
use iced_x86::Register::{RAX, XMM0, XMM1};
use jubi_ir::{Binary, Compare, Const, Scalar, Type, Unary};

use super::X86;
use super::instruction::Arg::{self, At, Fixed, Imm, In, Out};
use super::instruction::{Base, Class, Place, step};
use super::value::{Value, size_of};
use crate::scalar::remainder_function;
use crate::vector::emitter::*;

impl X86 {
    pub fn float_lane(&self, float: Reg) -> Lane {
        if self.scalar_type(float) == Type::F32 { Lane::F32 } else { Lane::F64 }
    }

    pub fn on_float(&self, op: Unary, a: Reg) -> Reg {
        let lane = self.float_lane(a);
        let float = |lane, vector| self.reg(Value::Float(lane, vector));
        let unary = |op| float(lane, self.lane_unary(op, lane, a));
        let sign = self.filled(lane, 1 << (lane.bits() - 1));
        match op {
            Unary::Neg => float(lane, self.lane_binary(LaneBinary::Xor, lane, a, sign)),
            Unary::Abs => float(lane, self.lane_binary(LaneBinary::AndNot, lane, a, sign)),
            Unary::Sqrt => unary(LaneUnary::Sqrt),
            Unary::Floor => unary(LaneUnary::Floor),
            Unary::Ceil => unary(LaneUnary::Ceil),
            Unary::Rint => unary(LaneUnary::Rint),
            Unary::ToBits => {
                let nan = lane.number(f64::NAN);
                let (nan, bits) = (Unary::ToBits.eval(nan), self.extract(lane.integer(), a, 0));
                self.select(self.compare(Compare::Ne, a, a), self.constant(nan), bits)
            }
            Unary::Convert(to) if to == lane.scalar() => a,
            Unary::Convert(Scalar::Double) => {
                float(Lane::F64, self.widen(Widen::ToDouble, lane, Half::Low, a))
            }
            Unary::Convert(Scalar::Float) => {
                float(Lane::F32, self.narrow(Narrow::DoubleToFloat, lane, a, Some(a)))
            }
            Unary::Convert(to) => self.unary(op, self.float_to_integer(to.value_type(), a)),
            Unary::Not | Unary::FromBits => unreachable!("{op:?} takes no float"),
        }
    }

    pub fn on_floats(&self, op: Binary, a: Reg, b: Reg) -> Reg {
        let lane = self.float_lane(a);
        match LaneBinary::of(op) {
            Some(op) => self.reg(Value::Float(lane, self.lane_binary(op, lane, a, b))),
            None => self.remainder(lane, a, b),
        }
    }

    pub fn compare_floats(&self, op: Compare, a: Reg, b: Reg) -> Reg {
        let lane = self.float_lane(a);
        let bits = self.mask_bits(lane.integer(), self.lane_compare(op, lane, a, b));
        self.compare(Compare::Ne, bits, self.constant(Const::I32(0)))
    }

    pub fn select_float(&self, test: Reg, a: Reg, b: Reg) -> Reg {
        let lane = self.float_lane(a);
        self.reg(Value::Float(lane, self.blend(lane, self.splat_mask(lane.integer(), test), a, b)))
    }

    pub fn float_of_bits(&self, bits: Reg) -> Reg {
        let lane = if self.scalar_type(bits) == Type::I32 { Lane::F32 } else { Lane::F64 };
        self.reg(Value::Float(lane, self.splat(lane.integer(), bits)))
    }

    pub fn integer_to_float(&self, to: Scalar, integer: Reg) -> Reg {
        let (convert, spread) =
            if to == Scalar::Float { (Vcvtsi2ss, Vbroadcastss) } else { (Vcvtsi2sd, Vbroadcastsd) };
        let rest = In(self.register(self.filled(Lane::I8, 0)), 16);
        let integer = Arg::any(self.general(integer), size_of(self.scalar_type(integer)));
        let first = self.node(Class::Vector, convert, &[Out(16), rest, integer]);
        self.reg(Value::Float(Lane::of(to), self.packed(spread, &[Out(self.full), In(first, 16)])))
    }

    /// The instruction gives the least integer for whatever does not fit.
    fn float_to_integer(&self, ty: Type, float: Reg) -> Reg {
        let (lane, size) = (self.float_lane(float), size_of(ty));
        let convert = if lane == Lane::F32 { Vcvttss2si } else { Vcvttsd2si };
        let raw = self.integer(ty, convert, &[Out(size), In(self.register(float), 16)]);
        let most = Const::from_bits(ty, i64::MAX >> (64 - 8 * size));
        let limit = lane.number(most.bits() as f64);
        let too_large = self.compare(Compare::Ge, float, self.constant(limit));
        let number = self.select(too_large, self.constant(most), raw);
        self.select(self.compare(Compare::Ne, float, float), self.constant(Const::zero(ty)), number)
    }

    /// A call leaves no vector register alone, so its operands and result are on the stack.
    fn remainder(&self, lane: Lane, a: Reg, b: Reg) -> Reg {
        let steps = vec![
            step(Vzeroupper, &[]),
            step(Vmovups, &[Fixed(XMM0), At(self.stashed(a, 0), 16)]),
            step(Vmovups, &[Fixed(XMM1), At(self.stashed(b, 0), 16)]),
            step(Mov, &[Fixed(RAX), Imm(remainder_function(lane == Lane::F32))]),
            step(Call, &[Fixed(RAX)]),
            step(Vmovups, &[Out(16), Fixed(XMM0)]),
        ];
        let result = Place::new(Base::Value(self.sequence(Class::Stack, steps)), 0);
        self.load(lane.scalar(), Address(self.reg(Value::Address(result)), 0), Memory::Constant)
    }
}
