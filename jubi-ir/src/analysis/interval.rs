//! Intervals of integers, and what each operation does to them.

use crate::{Binary, Compare, Const, Scalar, Type};

/// The integers from `min` to `max`, both included. A boolean is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub min: i64,
    pub max: i64,
}

impl Range {
    pub const ANY: Range = Range { min: i64::MIN, max: i64::MAX };

    pub fn exactly(value: i64) -> Range {
        Range { min: value, max: value }
    }

    /// Floats have no interval, and get [`Range::ANY`].
    pub fn of_scalar(scalar: Scalar) -> Range {
        let (min, max) = match scalar {
            Scalar::Boolean => (0, 1),
            Scalar::Byte => (i8::MIN.into(), i8::MAX.into()),
            Scalar::Short => (i16::MIN.into(), i16::MAX.into()),
            Scalar::Char => (0, u16::MAX.into()),
            Scalar::Int => (i32::MIN.into(), i32::MAX.into()),
            Scalar::Long | Scalar::Float | Scalar::Double => return Range::ANY,
        };
        Range { min, max }
    }

    pub fn of_type(ty: Type) -> Range {
        ty.scalar().map_or(Range::ANY, Range::of_scalar)
    }

    pub fn of_const(constant: Const) -> Range {
        if constant.ty().is_float() { Range::ANY } else { Range::exactly(constant.bits()) }
    }

    pub fn as_single(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn contains(self, value: i64) -> bool {
        (self.min..=self.max).contains(&value)
    }

    pub fn is_within(self, outer: Range) -> bool {
        outer.min <= self.min && self.max <= outer.max
    }

    pub fn union(self, other: Range) -> Range {
        Range { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn intersection(self, other: Range) -> Option<Range> {
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        (min <= max).then_some(Range { min, max })
    }

    /// How many bits hold every member in two's complement.
    pub fn signed_bits(self) -> u32 {
        let magnitude = |value: i64| value ^ (value >> 63);
        65 - (magnitude(self.min) | magnitude(self.max)).leading_zeros()
    }

    /// How many bits hold every member without a sign, if none is negative.
    pub fn unsigned_bits(self) -> Option<u32> {
        (self.min >= 0).then(|| 64 - self.max.leading_zeros())
    }

    /// How many bits hold every member, with a sign only if one is negative.
    pub fn bits(self) -> u32 {
        self.unsigned_bits().unwrap_or(self.signed_bits())
    }

    /// What is left after a cast or a store to `scalar`.
    pub fn wrapped_to(self, scalar: Scalar) -> Range {
        let whole = Range::of_scalar(scalar);
        if self.is_within(whole) { self } else { whole }
    }

    /// Includes `other`, moving each end that has to move out to the limit of some type.
    pub(crate) fn widened_to(self, other: Range) -> Range {
        let limits =
            || [0, 1, 7, 8, 15, 16, 31, 63].into_iter().map(|bits| ((1u64 << bits) - 1) as i64);
        let above = limits().find(|&limit| limit >= other.max).unwrap_or(i64::MAX);
        let below = std::iter::once(0)
            .chain(limits().map(|limit| !limit))
            .find(|&limit| limit <= other.min);
        Range {
            min: if other.min < self.min { below.unwrap_or(i64::MIN) } else { self.min },
            max: if other.max > self.max { above } else { self.max },
        }
    }

    pub(crate) fn negated(self, ty: Type) -> Range {
        Range::exactly(0).binary(Binary::Sub, self, ty)
    }

    pub(crate) fn inverted(self, ty: Type) -> Range {
        match ty {
            Type::Bool => Range { min: 1 - self.max, max: 1 - self.min },
            _ => Range { min: !self.max, max: !self.min },
        }
    }

    pub(crate) fn absolute(self, ty: Type) -> Range {
        let (min, max) = (i128::from(self.min), i128::from(self.max));
        Range::spanning([min.max(-max).max(0), max.max(-min)], ty)
    }

    /// The results of `self op other` on integers or booleans of type `ty`, where it does not fault.
    pub(crate) fn binary(self, op: Binary, other: Range, ty: Type) -> Range {
        let corners = |other: Range, op: fn(i128, i128) -> i128| {
            let pairs = [
                (self.min, other.min),
                (self.min, other.max),
                (self.max, other.min),
                (self.max, other.max),
            ];
            Range::spanning(pairs.map(|(a, b)| op(a.into(), b.into())), ty)
        };
        let bits = if ty == Type::I64 { 64 } else { 32 };
        let count = other.as_shift_count(bits);
        match op {
            Binary::Add => corners(other, |a, b| a + b),
            Binary::Sub => corners(other, |a, b| a - b),
            Binary::Mul => corners(other, |a, b| a * b),
            Binary::Div => {
                let signs = [Range { min: i64::MIN, max: -1 }, Range { min: 1, max: i64::MAX }];
                let divisors = signs.into_iter().filter_map(|sign| sign.intersection(other));
                divisors
                    .map(|divisor| corners(divisor, |a, b| a / b))
                    .reduce(Range::union)
                    .unwrap_or(other)
            }
            Binary::Rem => {
                let largest =
                    other.min.unsigned_abs().max(other.max.unsigned_abs()).saturating_sub(1) as i64;
                Range { min: self.min.clamp(-largest, 0), max: self.max.clamp(0, largest) }
            }
            Binary::And | Binary::Or | Binary::Xor => self.bitwise(op, other),
            Binary::Shl => corners(count, |a, b| a << b),
            Binary::Shr => corners(count, |a, b| a >> b),
            Binary::Ushr if self.min >= 0 => corners(count, |a, b| a >> b),
            Binary::Ushr => Range::spanning([0, ((1i128 << bits) - 1) >> count.min], ty),
            Binary::Min => corners(other, i128::min),
            Binary::Max => corners(other, i128::max),
        }
    }

    /// The comparison's result, if it is the same for all members.
    pub(crate) fn decide(self, op: Compare, other: Range) -> Option<bool> {
        match (self.satisfying(op, other), self.satisfying(op.negated(), other)) {
            (None, _) => Some(false),
            (_, None) => Some(true),
            _ => None,
        }
    }

    /// The members for which `member op b` holds with some `b` in `other`.
    pub(crate) fn satisfying(self, op: Compare, other: Range) -> Option<Range> {
        let up_to = |max| self.intersection(Range { min: i64::MIN, max });
        let from = |min| self.intersection(Range { min, max: i64::MAX });
        match op {
            Compare::Eq => self.intersection(other),
            Compare::Lt => up_to(other.max.checked_sub(1)?),
            Compare::Le => up_to(other.max),
            Compare::Gt => from(other.min.checked_add(1)?),
            Compare::Ge => from(other.min),
            Compare::Ne if other.as_single() == Some(self.min) => {
                self.satisfying(Compare::Gt, other)
            }
            Compare::Ne if other.as_single() == Some(self.max) => {
                self.satisfying(Compare::Lt, other)
            }
            Compare::Ne => Some(self),
        }
    }

    /// The counts that a shift of a `bits`-bit value really uses.
    pub fn as_shift_count(self, bits: u32) -> Range {
        let all = Range { min: 0, max: i64::from(bits) - 1 };
        match self.as_single() {
            Some(count) => Range::exactly(count & all.max),
            None if self.is_within(all) => self,
            None => all,
        }
    }

    fn bitwise(self, op: Binary, other: Range) -> Range {
        let max = ((1u64 << (self.union(other).signed_bits() - 1)) - 1) as i64;
        match (op, self.min >= 0, other.min >= 0) {
            (Binary::And, true, true) => Range { min: 0, max: self.max.min(other.max) },
            (Binary::And, true, false) => Range { min: 0, max: self.max },
            (Binary::And, false, true) => Range { min: 0, max: other.max },
            (Binary::Or, true, true) => Range { min: self.min.max(other.min), max },
            (_, true, true) => Range { min: 0, max },
            _ => Range { min: !max, max },
        }
    }

    /// The interval around exact results, or all of `ty` if one of them would wrap.
    fn spanning<const N: usize>(exact: [i128; N], ty: Type) -> Range {
        let whole = Range::of_type(ty);
        let fitting =
            |value: i128| i64::try_from(value).ok().filter(|&value| whole.contains(value));
        let ranges = exact.map(|value| fitting(value).map_or(whole, Range::exactly));
        ranges.into_iter().reduce(Range::union).unwrap_or(whole)
    }
}
