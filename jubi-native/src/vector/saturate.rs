//! Clamps, in the lanes of their result where saturating instructions can get there.

use jubi_ir::{Arith, Binary, Operand, Range};

use super::emitter::{Lane, LaneBinary, Narrow};
use super::group::Vectoriser;
use super::idioms::Clamp;
use super::simd::Pack;

impl Vectoriser<'_> {
    pub fn saturate(&self, Clamp { x, bounds }: Clamp) -> Pack {
        let range = self.range(x);
        let nearest = |int: i64| int.clamp(bounds.min, bounds.max);
        let result = Range { min: nearest(range.min), max: nearest(range.max) };
        let signed_lane = |range: Range| Lane::with_bits(range.signed_bits());
        let wide = self.working_lane(signed_lane(range.union(result)), &[x]);
        let narrow = self.working_lane(Lane::holding(result), &[x]);
        let (mut pack, held) = if narrow < wide && wide <= Lane::I32 {
            let half = 1 << (narrow.bits() - 1);
            let min = if signed_lane(result) <= narrow { -half } else { 0 };
            let held = Range { min, max: min + 2 * half - 1 };
            (
                self.saturated_sum(x, held)
                    .unwrap_or_else(|| self.narrowed(self.pack(x, wide), held)),
                held,
            )
        } else {
            (self.pack(x, wide), range)
        };
        let (at_least, at_most) = match signed_lane(held) <= pack.lane {
            true => (LaneBinary::Max, LaneBinary::Min),
            false => (LaneBinary::MaxUnsigned, LaneBinary::MinUnsigned),
        };
        if held.min.max(range.min) < result.min {
            pack = self.simd.with_constant(at_least, &pack, result.min);
        }
        if held.max.min(range.max) > result.max {
            pack = self.simd.with_constant(at_most, &pack, result.max);
        }
        pack.holding(result)
    }

    /// `x` clamped to the whole range of a lane, if it is a sum or difference of two in that range.
    fn saturated_sum(&self, x: Operand, to: Range) -> Option<Pack> {
        let Arith::Binary(op, a, b) = self.plan.definition(x)? else { return None };
        let op = match op {
            Binary::Add => LaneBinary::AddSaturating { signed: to.min < 0 },
            Binary::Sub => LaneBinary::SubSaturating { signed: to.min < 0 },
            _ => return None,
        };
        let lane = Lane::holding(to);
        let fits = self.range(a).union(self.range(b)).is_within(to);
        fits.then(|| self.simd.binary(op, &self.pack(a, lane), &self.pack(b, lane)))
    }

    /// Signed lanes, clamped to the whole range of a narrower lane.
    fn narrowed(&self, pack: Pack, to: Range) -> Pack {
        let half = pack.lane.narrower();
        if half > Lane::holding(to) {
            return self.narrowed(self.simd.narrow(Narrow::Signed, &pack, half), to);
        }
        self.simd.narrow(if to.min < 0 { Narrow::Signed } else { Narrow::Unsigned }, &pack, half)
    }
}
