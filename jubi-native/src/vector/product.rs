//! Integer multiplication and division.

use jubi_ir::{Binary, Compare, Const, Operand, Range, Scalar, Unary};

use super::emitter::*;
use super::group::Vectoriser;
use super::idioms::FixedPoint;
use super::simd::Pack;

impl Vectoriser<'_> {
    pub fn multiply(&self, needed: Lane, a: Operand, b: Operand) -> Pack {
        let (simd, lane) = (self.simd, self.working_lane(needed.max(Lane::I16), &[a, b]));
        for (x, factor) in [(a, b), (b, a)] {
            if let Some(shift) = exponent(factor).filter(|&shift| shift < lane.bits()) {
                return simd.shift_by(Binary::Shl, &self.pack(x, lane), shift);
            }
        }
        let (half, both) = (lane.narrower(), self.range(a).union(self.range(b)));
        // 64-bit multiplication is slow, and 32-bit would first have to widen its operands.
        let gains =
            lane == Lane::I64 || lane == Lane::I32 && self.working_lane(half, &[a, b]) == half;
        if gains && Lane::holding(both) <= half {
            let how =
                if both.signed_bits() <= half.bits() { Widen::Signed } else { Widen::Unsigned };
            return simd.widening_mul(how, &self.pack(a, half), &self.pack(b, half));
        }
        simd.binary(LaneBinary::Mul, &self.pack(a, lane), &self.pack(b, lane))
    }

    /// Never leaves 16-bit lanes.
    pub fn fixed_point(&self, FixedPoint { mut factors, shift, rounds }: FixedPoint) -> Pack {
        let (simd, bits) = (self.simd, |operand| self.range(operand).signed_bits());
        factors.sort_by_key(|&factor| bits(factor));
        let [small, large] = factors.map(|factor| self.pack(factor, Lane::I16));
        let low = simd.binary(LaneBinary::Mul, &small, &large);
        // All ones where the product has this bit.
        let bit =
            |bit: u32| simd.shift_by(Binary::Shr, &simd.shift_by(Binary::Shl, &low, 15 - bit), 15);
        let scale = 15 - shift;
        if bits(factors[0]) + scale <= 16 {
            let scaled = match factors[0].as_const() {
                Some(constant) => simd.constant(Lane::I16, constant.bits() << scale),
                None => simd.shift_by(Binary::Shl, &small, scale),
            };
            let rounded = simd.binary(LaneBinary::MulQ15, &scaled, &large);
            return if rounds {
                rounded
            } else {
                simd.binary(LaneBinary::Add, &rounded, &bit(shift - 1))
            };
        }
        let high = simd.binary(
            LaneBinary::Add,
            &simd.binary(LaneBinary::MulQ15, &small, &large),
            &bit(14),
        );
        let (high, rest) =
            (simd.shift_by(Binary::Shl, &high, scale), simd.shift_by(Binary::Ushr, &low, shift));
        let floor = simd.binary(LaneBinary::Or, &high, &rest);
        if rounds { simd.binary(LaneBinary::Sub, &floor, &bit(shift - 1)) } else { floor }
    }

    /// A quotient or a remainder, or `None` if it takes scalar division.
    pub fn divide(&self, op: Binary, needed: Lane, a: Operand, b: Operand) -> Option<Pack> {
        let quotient = match exponent(b) {
            Some(shift @ 1..) => self.halve(a, b, shift),
            _ if op == Binary::Rem && self.wraps_once(a, b) => {
                let lane = self.working_lane(needed, &[a, b]);
                let [x, y] = [a, b].map(|operand| self.pack(operand, lane));
                let wrapped = self.simd.binary(LaneBinary::Sub, &x, &y);
                return Some(self.simd.blend(&self.compare(Compare::Lt, a, b), &x, &wrapped));
            }
            _ => match self.divide_as_floats(a, b) {
                Some(quotient) => quotient,
                None => return self.divide_longs(op, a, b),
            },
        };
        if op == Binary::Div {
            return Some(quotient);
        }
        let (simd, lane) =
            (self.simd, self.working_lane(needed.max(Lane::I16), &[a]).min(quotient.lane));
        let quotient = simd.resize(&quotient, lane);
        let multiple = match exponent(b).filter(|&shift| shift < lane.bits()) {
            Some(shift) => simd.shift_by(Binary::Shl, &quotient, shift),
            None => simd.binary(LaneBinary::Mul, &quotient, &self.pack(b, lane)),
        };
        Some(simd.binary(LaneBinary::Sub, &self.pack(a, lane), &multiple))
    }

    /// Whether the quotient is 0 or 1, as it is in `(x + 1) % width`.
    fn wraps_once(&self, a: Operand, b: Operand) -> bool {
        let (Range { min, max }, least) = (self.range(a), self.range(b).min);
        least > 0 && min > -least && max / 2 < least
    }

    /// Divides by `b`, which is 2 to the power of `shift`.
    fn halve(&self, a: Operand, b: Operand, shift: u32) -> Pack {
        let (simd, range) = (self.simd, self.range(a));
        let needed = Lane::holding(range.union(self.range(b))).max(Lane::I16);
        let x = self.pack(a, self.working_lane(needed, &[a]));
        if range.min >= 0 {
            return simd.shift_by(Binary::Ushr, &x, shift);
        }
        let sign = simd.shift_by(Binary::Shr, &x, x.lane.bits() - 1);
        let bias = simd.shift_by(Binary::Ushr, &sign, x.lane.bits() - shift);
        simd.shift_by(Binary::Shr, &simd.binary(LaneBinary::Add, &x, &bias), shift)
    }

    /// A quotient that is not whole is at least `1 / b` from one that is, which is a relative
    /// distance of `1 / a`. So a float with enough digits rounds towards zero to the right integer.
    fn divide_as_floats(&self, a: Operand, b: Operand) -> Option<Pack> {
        let (simd, dividend, divisor) = (self.simd, self.range(a), self.range(b));
        let bits = dividend.union(divisor).signed_bits();
        let overflows = dividend.contains(i32::MIN.into()) && divisor.contains(-1);
        if bits > 32 || overflows && self.plan.full_lane(a) == Lane::I64 {
            return None;
        }
        let floats = if self.plan.is_varying(b) {
            let lane = if bits <= 24 { Lane::F32 } else { Lane::F64 };
            simd.binary(LaneBinary::Div, &self.to_float(a, lane), &self.to_float(b, lane))
        } else {
            // The reciprocal errs upwards, so that an exact quotient does not fall just short.
            let (lane, one) = match dividend.signed_bits() <= 20 {
                true => (Lane::F32, Const::float(1.0 + 4.0 * f32::EPSILON)),
                false => (Lane::F64, Const::double(1.0 + 4.0 * f64::EPSILON)),
            };
            let divisor = self.emitter.unary(Unary::Convert(lane.scalar()), self.uniform(b));
            let reciprocal = self.emitter.binary(Binary::Div, self.emitter.constant(one), divisor);
            simd.binary(LaneBinary::Mul, &self.to_float(a, lane), &simd.splat(lane, reciprocal))
        };
        let quotient = self.truncate(&floats, Overflow::Anything);
        if !overflows {
            let most = dividend.min.abs().max(dividend.max.abs());
            return Some(quotient.holding(
                Range { min: -most, max: most }.intersection(Range::of_scalar(Scalar::Int))?,
            ));
        }
        let negated = simd.unary(LaneUnary::Neg, &self.pack(a, Lane::I32));
        let negates =
            simd.compare(Compare::Eq, &self.pack(b, Lane::I32), &simd.constant(Lane::I32, -1));
        Some(simd.blend(&negates, &negated, &quotient))
    }
}

/// The logarithm of a constant that is a power of two.
pub fn exponent(operand: Operand) -> Option<u32> {
    let value = u64::try_from(operand.as_const()?.bits()).ok()?;
    value.is_power_of_two().then(|| value.ilog2())
}
