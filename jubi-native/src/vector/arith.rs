//! Arithmetic, each operation in the narrowest lanes that are right and save work.

use jubi_ir::*;

use super::emitter::*;
use super::group::{Held, Vectoriser};
use super::product::exponent;
use super::simd::{Mask, Pack};

impl Vectoriser<'_> {
    pub fn arith(&self, result: Value, arith: Arith) -> Held {
        let operands = arith.operands();
        if !operands.iter().any(|&operand| self.plan.is_varying(operand)) {
            return Held::Uniform(self.on_scalars(arith, |operand| self.uniform(operand)));
        }
        if let Some(part) = self.part_of_iteration(result, arith) {
            return part;
        }
        if let Some(linear) = self.linear(arith) {
            return linear;
        }
        match self.plan.type_of(result.into()) {
            Type::Bool => Held::Booleans(self.on_booleans(arith)),
            Type::F32 | Type::F64 => Held::Numbers(self.on_floats(result, arith)),
            Type::I32 | Type::I64 | Type::Ref => {
                let pack = self.on_integers(result, arith);
                debug_assert!(pack.lane >= self.plan.needed_lane(result), "{result} has lost bits");
                let sees_all = match arith {
                    Arith::Binary(Binary::Ushr, a, _) if self.range(a).min < 0 => false,
                    Arith::Binary(Binary::Shr | Binary::Ushr, a, _) => {
                        Lane::holding(self.range(a)) <= pack.lane
                    }
                    _ => true,
                };
                match sees_all && operands.iter().all(|&operand| self.is_exact(operand)) {
                    true => Held::Numbers(pack.holding(self.range(result.into()))),
                    false => self.result(result, pack),
                }
            }
        }
    }

    fn is_exact(&self, operand: Operand) -> bool {
        !matches!(self.held(operand), Held::Numbers(pack) if pack.exact.is_none() && !pack.lane.is_float())
    }

    pub fn on_scalars(&self, arith: Arith, scalar: impl Fn(Operand) -> Reg) -> Reg {
        let emitter = self.emitter;
        match arith {
            Arith::Unary(op, a) => emitter.unary(op, scalar(a)),
            Arith::Binary(op, a, b) => {
                let (ty, mut second) = (self.plan.type_of(b), scalar(b));
                // An inactive lane's divisor has not been checked.
                if arith.risky_divisor(ty).is_some() {
                    let [zero, one] = [0, 1].map(|n| emitter.constant(Const::from_bits(ty, n)));
                    second =
                        emitter.select(emitter.compare(Compare::Eq, second, zero), one, second);
                }
                self.on_scalar_pair(op, (a, scalar(a)), (b, second))
            }
            Arith::Compare(op, a, b) => emitter.compare(op, scalar(a), scalar(b)),
            Arith::Select(test, a, b) => emitter.select(scalar(test), scalar(a), scalar(b)),
            Arith::Fma(a, b, c) => emitter.fma(None, [a, b].map(&scalar), scalar(c)),
        }
    }

    /// Each operand comes with its scalar.
    fn on_scalar_pair(&self, op: Binary, (a, x): (Operand, Reg), (b, y): (Operand, Reg)) -> Reg {
        let (emitter, ty) = (self.emitter, self.plan.type_of(a));
        match (op, exponent(b).filter(|_| ty.is_integer() && self.range(a).min >= 0)) {
            (Binary::Div, Some(shift)) => {
                emitter.binary(Binary::Ushr, x, emitter.int(shift as i32))
            }
            (Binary::Rem, Some(shift)) => emitter.binary(
                Binary::And,
                x,
                emitter.constant(Const::from_bits(ty, (1 << shift) - 1)),
            ),
            _ => emitter.binary(op, x, y),
        }
    }

    /// For what the processor has no vector instruction for.
    pub fn lane_by_lane(&self, result: Value, arith: Arith) -> Pack {
        self.simd.each(self.plan.full_lane(result.into()), |k| {
            self.on_scalars(arith, |operand| match self.held(operand) {
                Held::Uniform(reg) => reg,
                _ => self.simd.extract(&self.pack(operand, self.plan.full_lane(operand)), k),
            })
        })
    }

    /// `i / 32` and `i % 32`, where the plan has found that they follow from lane 0's.
    fn part_of_iteration(&self, result: Value, arith: Arith) -> Option<Held> {
        let Arith::Binary(op, a, b) = arith else { return None };
        let is_iteration = a == self.plan.kernel.iteration.into();
        let first = || self.on_scalar_pair(op, (a, self.first), (b, self.uniform(b)));
        match (op, self.plan.facts.spread(result.into())) {
            (_, Spread::Uniform) if is_iteration => Some(Held::Uniform(first())),
            (Binary::Rem | Binary::And, Spread::Linear(stride)) => {
                Some(Held::Linear { first: first(), stride })
            }
            _ => None,
        }
    }

    fn linear(&self, arith: Arith) -> Option<Held> {
        let stride_of = |operand| match self.held(operand) {
            Held::Uniform(first) => Some((first, 0)),
            Held::Linear { first, stride } => Some((first, stride)),
            Held::Numbers(_) | Held::Booleans(_) => None,
        };
        let Arith::Binary(op, a, b) = arith else { return None };
        let ((x, a_stride), (y, b_stride)) = (stride_of(a)?, stride_of(b)?);
        let [m, n] = [a_stride, b_stride].map(Const::I32);
        let stride = match (op, a, b) {
            _ if self.plan.type_of(a) != Type::I32 => return None,
            (Binary::Add | Binary::Sub, ..) => op.eval(m, n),
            (Binary::Mul | Binary::Shl, _, Operand::Const(factor)) => op.eval(m, factor),
            (Binary::Mul, Operand::Const(factor), _) => op.eval(n, factor),
            _ => None,
        };
        let stride = stride?.bits() as i32;
        Some(Held::Linear { first: self.emitter.binary(op, x, y), stride })
    }

    /// The lane for an integer operation that needs at least `needed`. Changing width is not
    /// free, so it goes below the kernel's usual width only if an operand is there already.
    pub fn working_lane(&self, needed: Lane, operands: &[Operand]) -> Lane {
        let lanes = operands.iter().map(|&operand| match self.held(operand) {
            Held::Numbers(pack) => pack.lane,
            Held::Uniform(_) | Held::Linear { .. } | Held::Booleans(_) => {
                self.plan.full_lane(operand)
            }
        });
        needed.max(lanes.fold(self.plan.usual, Lane::min))
    }

    /// The lane in which integers keep their order, and whether they do so only as unsigned.
    fn ordering_lane(&self, a: Operand, b: Operand) -> (Lane, bool) {
        let both = self.range(a).union(self.range(b));
        let lane = self.working_lane(Lane::holding(both), &[a, b]);
        (lane, both.signed_bits() > lane.bits())
    }

    pub fn compare(&self, op: Compare, a: Operand, b: Operand) -> Mask {
        let simd = self.simd;
        let (lane, unsigned) = match self.plan.type_of(a) {
            Type::Bool => {
                let differ = simd.xor(&self.mask(a), &self.mask(b));
                return if op == Compare::Ne { differ } else { differ.not() };
            }
            Type::F32 | Type::F64 => (self.plan.full_lane(a), false),
            Type::I32 | Type::I64 | Type::Ref => self.ordering_lane(a, b),
        };
        let [a, b] = [a, b].map(|operand| match self.pack(operand, lane) {
            pack if unsigned && !matches!(op, Compare::Eq | Compare::Ne) => {
                simd.with_constant(LaneBinary::Xor, &pack, 1 << (lane.bits() - 1))
            }
            pack => pack,
        });
        simd.compare(op, &a, &b)
    }

    fn on_booleans(&self, arith: Arith) -> Mask {
        let simd = self.simd;
        match arith {
            Arith::Compare(op, a, b) => self.compare(op, a, b),
            Arith::Unary(_, a) => self.mask(a).not(),
            Arith::Binary(Binary::And, a, b) | Arith::Select(a, b, Operand::FALSE) => {
                simd.and(&self.mask(a), &self.mask(b))
            }
            Arith::Binary(Binary::Or, a, b) | Arith::Select(a, Operand::TRUE, b) => {
                simd.or(&self.mask(a), &self.mask(b))
            }
            Arith::Binary(_, a, b) => simd.xor(&self.mask(a), &self.mask(b)),
            Arith::Select(test, a, b) => Mask::new(self.select(test, a, b, simd.usual)),
            Arith::Fma(..) => unreachable!("`fma` gives a float"),
        }
    }

    fn select(&self, test: Operand, a: Operand, b: Operand, lane: Lane) -> Pack {
        self.simd.blend(&self.mask(test), &self.pack(a, lane), &self.pack(b, lane))
    }

    fn on_floats(&self, result: Value, arith: Arith) -> Pack {
        let (simd, lane) = (self.simd, self.plan.full_lane(result.into()));
        let unary = |op, a| simd.unary(op, &self.pack(a, lane));
        let on_sign = |op, a| simd.with_constant(op, &self.pack(a, lane), 1 << (lane.bits() - 1));
        match arith {
            Arith::Unary(Unary::Neg, a) => on_sign(LaneBinary::Xor, a),
            Arith::Unary(Unary::Abs, a) => on_sign(LaneBinary::AndNot, a),
            Arith::Binary(Binary::Mul, a, two) | Arith::Binary(Binary::Mul, two, a)
                if [Const::float(2.0).into(), Const::double(2.0).into()].contains(&two) =>
            {
                simd.binary(LaneBinary::Add, &self.pack(a, lane), &self.pack(a, lane))
            }
            Arith::Unary(Unary::Sqrt, a) => unary(LaneUnary::Sqrt, a),
            Arith::Unary(Unary::Floor, a) => unary(LaneUnary::Floor, a),
            Arith::Unary(Unary::Ceil, a) => unary(LaneUnary::Ceil, a),
            Arith::Unary(Unary::Rint, a) => unary(LaneUnary::Rint, a),
            Arith::Unary(Unary::FromBits, a) => self.pack(a, lane.integer()).as_lane(lane),
            Arith::Unary(Unary::Convert(_), a) => self.to_float(a, lane),
            Arith::Binary(op @ (Binary::Min | Binary::Max), a, Operand::Const(bound))
            | Arith::Binary(op @ (Binary::Min | Binary::Max), Operand::Const(bound), a)
                if bound != Const::F32(Const::NAN_F32)
                    && bound != Const::F64(Const::NAN_F64)
                    && bound != Unary::Neg.eval(Const::zero(bound.ty())) =>
            {
                self.bound_float(op, &self.pack(a, lane), bound)
            }
            Arith::Binary(op, a, b) => match LaneBinary::of(op) {
                Some(op) => simd.binary(op, &self.pack(a, lane), &self.pack(b, lane)),
                None => self.float_remainder(result, a, b),
            },
            Arith::Select(test, a, b) => self.select(test, a, b, lane),
            Arith::Fma(a, b, c) => {
                simd.fma([&self.pack(a, lane), &self.pack(b, lane)], &self.pack(c, lane))
            }
            Arith::Unary(Unary::Not | Unary::ToBits, _) | Arith::Compare(..) => {
                unreachable!("{arith:?} gives no float")
            }
        }
    }

    /// A minimum or maximum against a constant other than NaN and -0.0 is a plain comparison.
    fn bound_float(&self, op: Binary, x: &Pack, bound: Const) -> Pack {
        let (simd, limit) = (self.simd, self.simd.constant(x.lane, bound.bits()));
        let (low, high) = if op == Binary::Min { (&limit, x) } else { (x, &limit) };
        let bounded = simd.blend(&simd.compare(Compare::Lt, low, high), &limit, x);
        match op == Binary::Max && bound.bits() == 0 {
            // This turns -0.0 into 0.0.
            true => simd.binary(LaneBinary::Add, &bounded, &limit),
            false => bounded,
        }
    }

    fn on_integers(&self, result: Value, arith: Arith) -> Pack {
        let (simd, needed) = (self.simd, self.plan.needed_lane(result));
        let unary = |op, needed, a| simd.unary(op, &self.pack(a, self.working_lane(needed, &[a])));
        match arith {
            Arith::Unary(Unary::Neg, a) => unary(LaneUnary::Neg, needed, a),
            Arith::Unary(Unary::Not, a) => unary(LaneUnary::Not, needed, a),
            Arith::Unary(Unary::Abs, a) => {
                unary(LaneUnary::Abs, Lane::with_bits(self.range(a).signed_bits()), a)
            }
            Arith::Unary(Unary::ToBits, a) => self.to_bits(a),
            Arith::Unary(Unary::Convert(to), a) => self.to_integer(a, to),
            Arith::Binary(op @ (Binary::Div | Binary::Rem), a, b) => {
                self.divide(op, needed, a, b).unwrap_or_else(|| self.lane_by_lane(result, arith))
            }
            Arith::Binary(Binary::Mul, a, b) => self.multiply(needed, a, b),
            Arith::Binary(op @ (Binary::Min | Binary::Max), a, b) => {
                let (lane, unsigned) = self.ordering_lane(a, b);
                let op = match (op, unsigned) {
                    (Binary::Min, false) => LaneBinary::Min,
                    (Binary::Min, true) => LaneBinary::MinUnsigned,
                    (_, false) => LaneBinary::Max,
                    (_, true) => LaneBinary::MaxUnsigned,
                };
                simd.binary(op, &self.pack(a, lane), &self.pack(b, lane))
            }
            Arith::Binary(op, a, b) => match LaneBinary::of(op) {
                Some(op) => {
                    let lane = self.working_lane(needed, &[a, b]);
                    simd.binary(op, &self.pack(a, lane), &self.pack(b, lane))
                }
                None => self.shift(result, op, a, b),
            },
            Arith::Select(test, a, b) => {
                self.select(test, a, b, self.working_lane(needed, &[a, b]))
            }
            Arith::Unary(
                Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Rint | Unary::FromBits,
                _,
            )
            | Arith::Compare(..)
            | Arith::Fma(..) => unreachable!("{arith:?} gives no integer"),
        }
    }

    fn shift(&self, result: Value, op: Binary, a: Operand, count: Operand) -> Pack {
        let (simd, full, range) = (self.simd, self.plan.full_lane(a), self.range(a));
        let count_mask = i64::from(full.bits() - 1);
        let most = match self.range(count) {
            Range { min, max } if min == max => min & count_mask,
            Range { min: 0.., max } if max <= count_mask => max,
            _ => count_mask,
        } as u32;
        // A right shift must see every bit that it brings down into those that matter.
        let seen = full.min(Lane::with_bits(self.plan.facts.demanded(result) + most));
        let needed = match op {
            Binary::Shl => self.plan.needed_lane(result),
            Binary::Ushr if range.min < 0 => seen,
            _ => seen.min(Lane::holding(range)),
        };
        let lane = self.working_lane(needed.max(Lane::with_bits(most + 1)).max(Lane::I16), &[a]);
        let op = if op == Binary::Shr && range.min >= 0 { Binary::Ushr } else { op };
        let shifted = self.pack(a, lane);
        if !self.plan.is_varying(count) {
            let mask = self.emitter.int(lane.bits() as i32 - 1);
            return simd.shift(
                op,
                &shifted,
                self.emitter.binary(Binary::And, self.uniform(count), mask),
            );
        }
        let (count, zero) = (self.pack(count, lane), simd.constant(lane, 0));
        if let Some(wide) = self.emitter.wide()
            && (lane > Lane::I16 || self.plan.width.has_mask_registers())
        {
            let count = simd.with_constant(LaneBinary::And, &count, i64::from(lane.bits() - 1));
            return shifted.zip(&count, |a, count| wide.shift_each(op, lane, a, count));
        }
        // There is no shift by a count for each lane, so each bit of the count is taken in turn.
        (0..u32::BITS - most.leading_zeros()).fold(shifted, |shifted, bit| {
            let stays = simd.compare(
                Compare::Eq,
                &simd.with_constant(LaneBinary::And, &count, 1 << bit),
                &zero,
            );
            simd.blend(&stays, &shifted, &simd.shift_by(op, &shifted, 1 << bit))
        })
    }
}
