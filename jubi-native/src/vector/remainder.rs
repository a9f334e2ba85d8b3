//! `%` on floats, and division of `long`s. Neither has a vector instruction, but a rounded quotient
//! leaves an exact remainder, which then shows how far out the quotient was.

use jubi_ir::{Arith, Binary, Compare, Operand, Value};

use super::emitter::*;
use super::group::Vectoriser;
use super::simd::Pack;

/// With a divisor of no more bits, what the first quotient leaves is exact as a `double`.
const LONGEST_DIVISOR: u32 = 51;

impl Vectoriser<'_> {
    pub fn float_remainder(&self, result: Value, a: Operand, b: Operand) -> Pack {
        use LaneBinary::*;
        let (emitter, simd, lane) = (self.emitter, self.simd, self.plan.full_lane(a));
        let number = |value| simd.constant(lane, lane.number(value).bits());
        let (sign, dividend) = (number(-0.0), self.pack(a, lane));
        let [x, y] = [&dividend, &self.pack(b, lane)].map(|pack| simd.binary(AndNot, pack, &sign));
        let quotient = simd.unary(LaneUnary::Floor, &simd.binary(Div, &x, &y));
        let rest = simd.fma([&simd.binary(Xor, &quotient, &sign), &y], &x);
        let is_over = simd.compare(Compare::Lt, &rest, &number(0.0));
        let rest = simd.blend(&is_over, &simd.binary(Add, &rest, &y), &rest);
        let remainder = self.slot(lane);
        self.set(&remainder, &simd.binary(Or, &rest, &simd.binary(And, &dividend, &sign)).regs);

        let digits = if lane == Lane::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
        let is_whole = simd.compare(Compare::Lt, &quotient, &number((1_u64 << digits) as f64));
        let is_exact = simd.and(&is_whole, &simd.compare(Compare::Eq, &rest, &rest));
        emitter.when(simd.any(&self.active_and(&is_exact.not())), TargetKind::Cold, || {
            self.set(&remainder, &self.lane_by_lane(result, Arith::Binary(Binary::Rem, a, b)).regs);
        });
        self.get(&remainder)
    }

    /// `None` where lane by lane is faster, or the divisor may be too long.
    pub fn divide_longs(&self, op: Binary, a: Operand, b: Operand) -> Option<Pack> {
        use LaneBinary::*;
        if !self.plan.width.has_mask_registers() || self.range(b).signed_bits() > LONGEST_DIVISOR {
            return None;
        }
        let (simd, [x, y]) = (self.simd, [a, b].map(|long| self.pack(long, Lane::I64)));
        let divisor = self.to_float(b, Lane::F64);
        let divide = |dividend: &Pack| {
            let quotient = simd.binary(Div, &self.longs_to_doubles(dividend), &divisor);
            let quotient = self.doubles_to_longs(&quotient);
            (simd.binary(Sub, dividend, &simd.binary(Mul, &quotient, &y)), quotient)
        };
        let (rest, rough) = divide(&x);
        let (rest, correction) = divide(&rest);

        // The quotient is one too far from zero if the remainder's sign is not the dividend's.
        let constant = |bits| simd.constant(Lane::I64, bits);
        let differs = |p, q| simd.compare(Compare::Lt, &simd.binary(Xor, p, q), &constant(0));
        let is_over =
            simd.and(&differs(&rest, &x), &simd.compare(Compare::Ne, &rest, &constant(0)));
        let (value, step) = match op {
            Binary::Div => (simd.binary(Add, &rough, &correction), constant(-1)),
            _ => (rest.clone(), y.clone()),
        };
        let step = simd.blend(&differs(&x, &y), &simd.unary(LaneUnary::Neg, &step), &step);
        Some(simd.blend(&is_over, &simd.binary(Add, &value, &step), &value))
    }
}
