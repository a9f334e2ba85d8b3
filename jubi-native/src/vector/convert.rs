//! Casts. Only AVX-512 converts between `double`s and `long`s; elsewhere that goes by halves.

use jubi_ir::{Arith, Binary, Compare, Operand, Range, Scalar, Unary};

use super::emitter::*;
use super::group::Vectoriser;
use super::simd::Pack;

/// Added to a small whole number, it leaves that number in the low bits.
const INTEGER_BIAS: f64 = 1.5 * power_of_two(52);

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

impl Vectoriser<'_> {
    pub fn to_float(&self, a: Operand, to: Lane) -> Pack {
        let (simd, bits) = (self.simd, self.range(a).signed_bits());
        let pack = match self.plan.full_lane(a) {
            Lane::I64 if bits <= 32 => self.pack(a, Lane::I32),
            Lane::I64 if to == Lane::F32 && bits > 54 => {
                self.longs_to_doubles(&self.rounded_to_odd(&self.pack(a, Lane::I64)))
            }
            Lane::I64 => self.longs_to_doubles(&self.pack(a, Lane::I64)),
            from => self.pack(a, from),
        };
        match (pack.lane, to) {
            (from, _) if from == to => pack,
            (_, Lane::F64) => simd.widen(Widen::ToDouble, &pack, to),
            (Lane::F64, _) => simd.narrow(Narrow::DoubleToFloat, &pack, to),
            _ => simd.unary(LaneUnary::IntToFloat, &pack).as_lane(to),
        }
    }

    pub fn to_integer(&self, a: Operand, to: Scalar) -> Pack {
        let (from, lane, range) = (self.plan.full_lane(a), Lane::of(to), self.range(a));
        if from.is_float() && to == Scalar::Long {
            self.doubles_to_longs(&self.to_float(a, Lane::F64))
        } else if from.is_float() {
            self.simd.resize(&self.truncate(&self.pack(a, from), Overflow::AsJava), lane)
        } else if range.is_within(Range::of_scalar(to)) {
            self.pack(a, self.working_lane(Lane::holding(range), &[a]).min(lane))
        } else {
            self.pack(a, lane)
        }
    }

    /// Drops the bits that a `double` would not hold, but keeps a trace of them, so that rounding
    /// to `float` by way of `double` rounds only once.
    fn rounded_to_odd(&self, longs: &Pack) -> Pack {
        let (simd, with) = (self.simd, |op, a: &Pack, bits| self.simd.with_constant(op, a, bits));
        let trace = with(LaneBinary::Add, &with(LaneBinary::And, longs, 0x7ff), 0x7ff);
        let rounded = with(LaneBinary::And, &simd.binary(LaneBinary::Or, longs, &trace), !0x7ff);
        let excess = simd.shift_by(Binary::Ushr, &with(LaneBinary::Add, longs, 1 << 53), 54);
        simd.blend(
            &simd.compare(Compare::Eq, &excess, &simd.constant(Lane::I64, 0)),
            longs,
            &rounded,
        )
    }

    /// Each half is put into the digits of a `double`. Only the sum of the two is rounded.
    pub fn longs_to_doubles(&self, longs: &Pack) -> Pack {
        let simd = self.simd;
        if self.plan.width.has_mask_registers() {
            return simd.unary(LaneUnary::IntToFloat, longs).as_lane(Lane::F64);
        }
        let [low_bias, high_bias] = [power_of_two(52), power_of_two(84) + power_of_two(63)];
        let biased = |half: Pack, bias: f64| {
            simd.with_constant(LaneBinary::Xor, &half, bias.to_bits() as i64).as_lane(Lane::F64)
        };
        let low = biased(simd.with_constant(LaneBinary::And, longs, u32::MAX.into()), low_bias);
        let high = biased(simd.shift_by(Binary::Ushr, longs, 32), high_bias);
        let high = simd.binary(LaneBinary::Sub, &high, &self.doubles(high_bias + low_bias));
        simd.binary(LaneBinary::Add, &high, &low)
    }

    pub fn doubles_to_longs(&self, x: &Pack) -> Pack {
        let simd = self.simd;
        if self.plan.width.has_mask_registers() {
            return simd.unary(LaneUnary::FloatToInt(Overflow::AsJava), x).as_lane(Lane::I64);
        }
        let with = |op, a: &Pack, value| simd.binary(op, a, &self.doubles(value));
        let is = |op, value| simd.compare(op, x, &self.doubles(value));
        let [up, down] = [LaneUnary::Ceil, LaneUnary::Floor].map(|op| simd.unary(op, x));
        let whole = simd.blend(&is(Compare::Lt, 0.0), &up, &down);
        let high = simd.unary(LaneUnary::Floor, &with(LaneBinary::Mul, &whole, power_of_two(-32)));
        let low =
            simd.binary(LaneBinary::Sub, &whole, &with(LaneBinary::Mul, &high, power_of_two(32)));
        let [high, low] =
            [high, low].map(|half| with(LaneBinary::Add, &half, INTEGER_BIAS).as_lane(Lane::I64));
        let low = simd.with_constant(LaneBinary::And, &low, u32::MAX.into());
        let longs = simd.binary(LaneBinary::Or, &simd.shift_by(Binary::Shl, &high, 32), &low);
        let exceptions = [
            (is(Compare::Ge, power_of_two(63)), i64::MAX),
            (is(Compare::Lt, -power_of_two(63)), i64::MIN),
            (simd.compare(Compare::Ne, x, x), 0),
        ];
        exceptions.iter().fold(longs, |longs, (lanes, long)| {
            simd.blend(lanes, &simd.constant(Lane::I64, *long), &longs)
        })
    }

    fn doubles(&self, value: f64) -> Pack {
        self.simd.constant(Lane::F64, value.to_bits() as i64)
    }

    /// Rounds floats towards zero, into `int` lanes.
    pub fn truncate(&self, floats: &Pack, overflow: Overflow) -> Pack {
        match floats.lane {
            Lane::F64 => self.simd.narrow(Narrow::DoubleToInt(overflow), floats, Lane::I32),
            _ => self.simd.unary(LaneUnary::FloatToInt(overflow), floats).as_lane(Lane::I32),
        }
    }

    pub fn to_bits(&self, a: Operand) -> Pack {
        let (simd, floats) = (self.simd, self.pack(a, self.plan.full_lane(a)));
        if let Some(Arith::Unary(Unary::Convert(_), from)) = self.plan.definition(a)
            && self.plan.type_of(from).is_integer()
        {
            return floats.as_lane(floats.lane.integer());
        }
        let nan = floats.lane.number(f64::NAN);
        let is_nan = simd.compare(Compare::Ne, &floats, &floats);
        let canonical = simd.blend(&is_nan, &simd.constant(floats.lane, nan.bits()), &floats);
        canonical.as_lane(floats.lane.integer())
    }
}
