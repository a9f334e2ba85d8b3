//! Operations on vectors.
//!
//! Cranelift finds x86's better instructions only behind particular patterns, which the comments
//! name.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Value, types};
use jubi_ir::{Binary, Compare, Const, Unary};

use super::{BYTES, Cranelift, definition, flags, lane_type, scaled, uncast, value, vector_type};
use crate::scalar;
use crate::vector::emitter::*;

impl Vectors for Cranelift<'_> {
    fn vector(&self, lane: Lane, bits: &dyn Fn(usize) -> i64) -> Reg {
        let size = lane.bytes();
        let bytes: Vec<u8> = (0..BYTES).map(|k| bits(k / size).to_le_bytes()[k % size]).collect();
        self.make(|builder| {
            let constant = builder.func.dfg.constants.insert(bytes.into());
            builder.ins().vconst(vector_type(lane), constant)
        })
    }

    fn splat(&self, lane: Lane, scalar: Reg) -> Reg {
        self.make(|builder| {
            let element = scalar::reduce(builder, lane.scalar(), value(scalar));
            builder.ins().splat(vector_type(lane), element)
        })
    }

    fn extract(&self, lane: Lane, vector: Reg, position: usize) -> Reg {
        let vector = self.typed(lane, vector);
        self.make(|builder| builder.ins().extractlane(vector, position as u8))
    }

    fn lane_by_lane(&self, lane: Lane, count: usize, scalar: &dyn Fn(usize) -> Reg) -> Reg {
        let vector = self.inserted(lane, count, scalar);
        // Otherwise several vectors' scalars might be live at once.
        self.settle(vector);
        vector
    }

    fn lane_unary(&self, op: LaneUnary, lane: Lane, a: Reg) -> Reg {
        let on_lanes = |op| {
            let a = self.typed(lane, a);
            self.make(|builder| scalar::unary(builder, op, a))
        };
        match op {
            LaneUnary::Neg => on_lanes(Unary::Neg),
            LaneUnary::Not => on_lanes(Unary::Not),
            LaneUnary::Abs => on_lanes(Unary::Abs),
            LaneUnary::Sqrt => on_lanes(Unary::Sqrt),
            LaneUnary::Floor => on_lanes(Unary::Floor),
            LaneUnary::Ceil => on_lanes(Unary::Ceil),
            LaneUnary::Rint => on_lanes(Unary::Rint),
            LaneUnary::FloatToInt(overflow) => self.float_to_int(overflow, a),
            LaneUnary::IntToFloat => {
                let a = self.typed(Lane::I32, a);
                self.make(|builder| builder.ins().fcvt_from_sint(types::F32X4, a))
            }
        }
    }

    fn lane_binary(&self, op: LaneBinary, lane: Lane, a: Reg, b: Reg) -> Reg {
        if op == LaneBinary::MulQ15 && !self.x86 {
            return self.portable_mul_q15(a, b);
        }
        let [a, b] = [a, b].map(|vector| self.typed(lane, vector));
        self.make(|builder| match op {
            LaneBinary::Add => scalar::binary(builder, Binary::Add, a, b),
            LaneBinary::Sub => scalar::binary(builder, Binary::Sub, a, b),
            LaneBinary::Mul => scalar::binary(builder, Binary::Mul, a, b),
            LaneBinary::Min => scalar::binary(builder, Binary::Min, a, b),
            LaneBinary::Max => scalar::binary(builder, Binary::Max, a, b),
            LaneBinary::AddSaturating { signed: true } => builder.ins().sadd_sat(a, b),
            LaneBinary::AddSaturating { signed: false } => builder.ins().uadd_sat(a, b),
            LaneBinary::SubSaturating { signed: true } => builder.ins().ssub_sat(a, b),
            LaneBinary::SubSaturating { signed: false } => builder.ins().usub_sat(a, b),
            LaneBinary::Div => builder.ins().fdiv(a, b),
            LaneBinary::And => builder.ins().band(a, b),
            LaneBinary::AndNot => builder.ins().band_not(a, b),
            LaneBinary::Or => builder.ins().bor(a, b),
            LaneBinary::Xor => builder.ins().bxor(a, b),
            LaneBinary::MinUnsigned => builder.ins().umin(a, b),
            LaneBinary::MaxUnsigned => builder.ins().umax(a, b),
            LaneBinary::MulQ15 => builder.ins().x86_pmulhrsw(a, b),
        })
    }

    fn lane_shift(&self, op: Binary, lane: Lane, a: Reg, count: Reg) -> Reg {
        let a = self.typed(lane, a);
        self.make(|builder| scalar::binary(builder, op, a, value(count)))
    }

    fn lane_compare(&self, op: Compare, lane: Lane, a: Reg, b: Reg) -> Reg {
        let [a, b] = [a, b].map(|vector| self.typed(lane, vector));
        self.make(|builder| scalar::compare(builder, op, a, b))
    }

    fn lane_at_least_unsigned(&self, lane: Lane, a: Reg, b: Reg) -> Reg {
        let larger = self.lane_binary(LaneBinary::MaxUnsigned, lane, a, b);
        self.lane_compare(Compare::Eq, lane, larger, a)
    }

    fn splat_mask(&self, lane: Lane, boolean: Reg) -> Reg {
        let [ones, zeros] = [-1, 0].map(|bits| self.constant(Const::I64(bits)));
        self.splat(lane, self.select(boolean, ones, zeros))
    }

    fn blend(&self, lane: Lane, mask: Reg, a: Reg, b: Reg) -> Reg {
        let bitwise = |op, a, b| self.lane_binary(op, lane.integer(), a, b);
        if self.is_filled_with(0, b) {
            return bitwise(LaneBinary::And, a, mask);
        } else if self.is_filled_with(0, a) {
            return bitwise(LaneBinary::AndNot, b, mask);
        } else if self.is_filled_with(0xff, a) {
            return bitwise(LaneBinary::Or, b, mask);
        }
        // A `bitselect` is one instruction, or even a minimum, only straight after a comparison.
        let is_comparison = {
            let builder = self.builder.borrow();
            let opcode = definition(&builder, value(mask)).map(|data| data.opcode());
            opcode == Some(if lane.is_float() { Opcode::Fcmp } else { Opcode::Icmp })
                && scalar::type_of(&builder, value(mask)) == vector_type(lane.integer())
        };
        if is_comparison || !self.x86 {
            let [mask, a, b] = [mask, a, b].map(|vector| self.typed(lane, vector));
            return self.make(|builder| builder.ins().bitselect(mask, a, b));
        }
        let [mask, a, b] = [mask, a, b].map(|vector| self.typed(Lane::I8, vector));
        self.make(|builder| builder.ins().blendv(mask, a, b))
    }

    fn widen(&self, how: Widen, from: Lane, half: Half, a: Reg) -> Reg {
        let start = if half == Half::Low { 0 } else { BYTES / 2 };
        let x = self.typed(from, a);
        match (how, half) {
            (Widen::Signed, Half::Low) => self.make(|builder| builder.ins().swiden_low(x)),
            (Widen::Signed, Half::High) => self.make(|builder| builder.ins().swiden_high(x)),
            (Widen::Unsigned, Half::Low) => self.make(|builder| builder.ins().uwiden_low(x)),
            (Widen::Unsigned, Half::High) => self.make(|builder| builder.ins().uwiden_high(x)),
            (Widen::Repeat, _) => {
                let size = from.bytes();
                let source = |k| k / size % 2 * BYTES + start + k / (2 * size) * size + k % size;
                self.shuffle(a, a, source)
            }
            (Widen::ToDouble, Half::High) => {
                self.widen(how, from, Half::Low, self.shuffle(a, a, |k| start + k % start))
            }
            (Widen::ToDouble, Half::Low) if from.is_float() => {
                self.make(|builder| builder.ins().fvpromote_low(x))
            }
            (Widen::ToDouble, Half::Low) => self.make(|builder| {
                let longs = builder.ins().swiden_low(x);
                builder.ins().fcvt_from_sint(types::F64X2, longs)
            }),
        }
    }

    fn narrow(&self, how: Narrow, from: Lane, low: Reg, high: Option<Reg>) -> Reg {
        let high = high.unwrap_or(low);
        let low_halves = |[a, b]: [Reg; 2]| self.shuffle(a, b, |k| k / 8 * BYTES + k % 8);
        let [a, b] = [low, high].map(|vector| self.typed(from, vector));
        match how {
            Narrow::DoubleToInt(overflow) => {
                low_halves([low, high].map(|doubles| self.doubles_to_ints(overflow, doubles)))
            }
            Narrow::DoubleToFloat => {
                low_halves([a, b].map(|x| self.make(|builder| builder.ins().fvdemote(x))))
            }
            _ if from == Lane::I64 => self.shuffle(low, high, |k| k / 4 * 8 + k % 4),
            Narrow::Signed => self.make(|builder| builder.ins().snarrow(a, b)),
            Narrow::Unsigned => self.make(|builder| builder.ins().unarrow(a, b)),
            Narrow::Wrap => {
                let kept = self.vector(from, &|_| (1 << from.narrower().bits()) - 1);
                let [a, b] = [low, high].map(|x| self.lane_binary(LaneBinary::And, from, x, kept));
                self.narrow(Narrow::Unsigned, from, a, Some(b))
            }
        }
    }

    fn widening_mul(&self, how: Widen, from: Lane, half: Half, a: Reg, b: Reg) -> Reg {
        let [a, b] = [a, b].map(|vector| self.widen(how, from, half, vector));
        self.lane_binary(LaneBinary::Mul, from.wider(), a, b)
    }

    fn mask_bits(&self, lane: Lane, mask: Reg) -> Reg {
        let mask = self.typed(lane, mask);
        self.make(|builder| builder.ins().vhigh_bits(types::I32, mask))
    }

    fn load_vector(
        &self,
        lane: Lane,
        Address(base, offset): Address,
        bytes: usize,
        memory: Memory,
    ) -> Reg {
        let (base, flags) = (value(base), flags(memory));
        self.make(|builder| {
            let (ty, part) = match bytes {
                BYTES => return builder.ins().load(vector_type(lane), flags, base, offset),
                8 => (types::I64X2, builder.ins().load(types::I64, flags, base, offset)),
                4 => (types::I32X4, builder.ins().load(types::I32, flags, base, offset)),
                _ => (types::I32X4, builder.ins().uload16(types::I32, flags, base, offset)),
            };
            builder.ins().scalar_to_vector(ty, part)
        })
    }

    fn store_vector(&self, Address(base, offset): Address, bytes: usize, vector: Reg) {
        let part = match bytes {
            BYTES => vector,
            _ => self.extract(Lane::with_bits(8 * bytes as u32), vector, 0),
        };
        let mut builder = self.builder.borrow_mut();
        builder.ins().store(flags(Memory::Mutable), value(part), value(base), offset);
    }

    fn wide(&self) -> Option<&dyn WideVectors> {
        None
    }

    fn gather(&self, gather: Gather<'_>) -> Reg {
        let Gather { element, base, offsets, offset_lane, lanes, memory } = gather;
        let vector = self.inserted(element, lanes.len(), &|k| {
            let offset = self.unsigned_lane(offset_lane, offsets, lanes.start + k);
            self.make(|builder| {
                let address = scaled(builder, value(base), offset, element.bytes());
                builder.ins().load(lane_type(element), flags(memory), address, 0)
            })
        });
        // The loads merge into the insertions only if the result has one use. Reading it back as
        // another type hides its other uses.
        let address = Address(self.scratch(BYTES), 0);
        self.store_vector(address, BYTES, vector);
        let other = if element == Lane::I8 { Lane::I16 } else { Lane::I8 };
        self.load_vector(other, address, BYTES, Memory::Mutable)
    }
}

impl Cranelift<'_> {
    /// Whether a vector is a constant with this value in every byte.
    fn is_filled_with(&self, byte: u8, vector: Reg) -> bool {
        let builder = self.builder.borrow();
        let Some(InstructionData::UnaryConst { constant_handle, .. }) =
            definition(&builder, uncast(&builder, value(vector)))
        else {
            return false;
        };
        builder.func.dfg.constants.get(constant_handle).iter().all(|&each| each == byte)
    }

    /// Byte `k` of the result is byte `source(k)` of `a` and `b` laid end to end.
    fn shuffle(&self, a: Reg, b: Reg, source: impl Fn(usize) -> usize) -> Reg {
        let [a, b] = [a, b].map(|vector| self.typed(Lane::I8, vector));
        let bytes: Vec<u8> = (0..BYTES).map(|k| source(k) as u8).collect();
        self.make(|builder| {
            let pattern = builder.func.dfg.immediates.push(bytes.into());
            builder.ins().shuffle(a, b, pattern)
        })
    }

    fn float_to_int(&self, overflow: Overflow, floats: Reg) -> Reg {
        let x = self.typed(Lane::F32, floats);
        if !self.x86 {
            return self.make(|builder| builder.ins().fcvt_to_sint_sat(types::I32X4, x));
        }
        let raw = self.make(|builder| builder.ins().x86_cvtt2dq(types::I32X4, x));
        if overflow == Overflow::Anything {
            return raw;
        }
        // `cvttps2dq` gives MIN for whatever does not fit, and the complement of that is MAX.
        let limit = self.vector(Lane::F32, &|_| Const::float(2_147_483_648.0).bits());
        let too_large = self.lane_compare(Compare::Ge, Lane::F32, floats, limit);
        let is_number = self.make(|builder| builder.ins().fcmp(FloatCC::Ordered, x, x));
        let saturated = self.lane_binary(LaneBinary::Xor, Lane::I32, raw, too_large);
        self.lane_binary(LaneBinary::And, Lane::I32, saturated, is_number)
    }

    /// Fills the low half of the result. `cvttpd2dq` is a conversion narrowed against zero.
    fn doubles_to_ints(&self, overflow: Overflow, doubles: Reg) -> Reg {
        let (x, zero) = (self.typed(Lane::F64, doubles), self.vector(Lane::I64, &|_| 0));
        self.make(|builder| {
            let longs = match self.x86 && overflow == Overflow::Anything {
                true => builder.ins().x86_cvtt2dq(types::I64X2, x),
                false => builder.ins().fcvt_to_sint_sat(types::I64X2, x),
            };
            builder.ins().snarrow(longs, value(zero))
        })
    }

    fn portable_mul_q15(&self, a: Reg, b: Reg) -> Reg {
        let [low, high] = [Half::Low, Half::High].map(|half| {
            let product = self.widening_mul(Widen::Signed, Lane::I16, half, a, b);
            let bias = self.vector(Lane::I32, &|_| 1 << 14);
            let biased = self.lane_binary(LaneBinary::Add, Lane::I32, product, bias);
            self.lane_shift(Binary::Shr, Lane::I32, biased, self.constant(Const::I32(15)))
        });
        self.narrow(Narrow::Wrap, Lane::I32, low, Some(high))
    }

    fn inserted(&self, lane: Lane, count: usize, scalar: &dyn Fn(usize) -> Reg) -> Reg {
        (0..count).fold(self.vector(lane, &|_| 0), |vector, position| {
            let (vector, scalar) = (self.typed(lane, vector), scalar(position));
            self.make(|builder| {
                let element = scalar::reduce(builder, lane.scalar(), value(scalar));
                builder.ins().insertlane(vector, element, position as u8)
            })
        })
    }

    /// Moving 64 bits out at a time and shifting them is cheaper than extracting each lane.
    fn unsigned_lane(&self, lane: Lane, vectors: &[Reg], position: usize) -> Value {
        let byte = position * lane.bytes();
        let word = value(self.extract(Lane::I64, vectors[byte / BYTES], byte % BYTES / 8));
        let mut builder = self.builder.borrow_mut();
        let shifted = builder.ins().ushr_imm_u(word, 8 * (byte % 8) as i64);
        if byte % 8 + lane.bytes() == 8 {
            return shifted;
        }
        let low = builder.ins().ireduce(lane_type(lane), shifted);
        builder.ins().uextend(types::I64, low)
    }
}
