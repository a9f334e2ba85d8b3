//! Casts. Each gives `None` where the processor can only convert one lane at a time.

use jubi_ir::{Compare, Const, Operand, Range, Scalar, Type};

use super::emitter::*;
use super::group::Vectoriser;
use super::simd::Pack;

impl Vectoriser<'_> {
    pub fn to_float(&self, a: Operand, to: Lane) -> Option<Pack> {
        let simd = self.simd;
        let from = match self.plan.full_lane(a) {
            Lane::I64 if self.range(a).signed_bits() > 32 => return None,
            Lane::I64 => Lane::I32,
            from => from,
        };
        let pack = self.pack(a, from);
        Some(match (from, to) {
            _ if from == to => pack,
            (_, Lane::F64) => simd.widen(Widen::ToDouble, &pack, to),
            (Lane::F64, _) => simd.narrow(Narrow::DoubleToFloat, &pack, to),
            _ => simd.unary(LaneUnary::IntToFloat, &pack).as_lane(to),
        })
    }

    pub fn to_integer(&self, a: Operand, to: Scalar) -> Option<Pack> {
        let (from, lane) = (self.plan.full_lane(a), Lane::of(to));
        if from.is_float() {
            let ints = || self.truncate(&self.pack(a, from), Overflow::AsJava);
            return (to != Scalar::Long).then(|| self.simd.resize(&ints(), lane));
        }
        let range = self.range(a);
        Some(match range.is_within(Range::of_scalar(to)) {
            true => self.pack(a, self.working_lane(Lane::holding(range), &[a]).min(lane)),
            false => self.pack(a, lane),
        })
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
        let nan = match self.plan.type_of(a) {
            Type::F32 => Const::float(f32::NAN),
            _ => Const::double(f64::NAN),
        };
        let is_nan = simd.compare(Compare::Ne, &floats, &floats);
        let canonical = simd.blend(&is_nan, &simd.constant(floats.lane, nan.bits()), &floats);
        canonical.as_lane(floats.lane.integer())
    }
}
