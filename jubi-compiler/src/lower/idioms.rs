//! Runs of arithmetic that the chip does at once. Their parts are lowered too, and die if unused.

use jubi_ir::{Arith, Binary, Const, Operand, Range, Scalar, Value};
use ubi_asm::Op;

use super::Lowering;
use crate::code::Word;
use crate::survey::Origin;
use crate::words::{Number, words_for};

/// An operation, and its operands with a constant second if one is.
pub(super) type Parts = (Value, Operand, Operand);

impl Lowering<'_> {
    pub(super) fn idiom(&mut self, result: Value) -> Option<Vec<Word>> {
        (self.saturated_sum(result))
            .or_else(|| self.decayed(result))
            .or_else(|| self.scaled(result))
            .or_else(|| self.rounded(result))
    }

    /// How an operand is made, if it is by `op`.
    pub(super) fn made_by(&self, operand: Operand, op: Binary) -> Option<Parts> {
        let value = operand.as_value().filter(|&value| self.is_computed(value))?;
        match self.survey.origin(value)? {
            Origin::Arith(Arith::Binary(used, a, b)) if used == op => {
                let swapped = op.is_commutative() && a.as_const().is_some();
                Some(if swapped { (value, b, a) } else { (value, a, b) })
            }
            _ => None,
        }
    }

    /// The other operand of an `op` on an `int` constant, and that constant.
    pub(super) fn with_constant(&self, operand: Operand, op: Binary) -> Option<(Operand, i64)> {
        let (_, a, Operand::Const(Const::I32(b))) = self.made_by(operand, op)? else { return None };
        Some((a, b.into()))
    }

    /// `min(max(a + b, -32768), 32767)` of two `short`s, with the limits in either order.
    fn saturated_sum(&mut self, result: Value) -> Option<Vec<Word>> {
        let short = Range::of_scalar(Scalar::Short);
        let limited = |operand, (op, limit)| {
            self.with_constant(operand, op).filter(|&(_, at)| at == limit).map(|(inner, _)| inner)
        };
        let [floor, ceiling] = [(Binary::Max, short.min), (Binary::Min, short.max)];
        let within = |outer, inner| limited(limited(result.into(), outer)?, inner);
        let sum = within(floor, ceiling).or(within(ceiling, floor))?;
        let added = self.made_by(sum, Binary::Add).map(|parts| (Op::AddSat, parts));
        let (op, parts) =
            added.or(self.made_by(sum, Binary::Sub).map(|parts| (Op::SubSat, parts)))?;
        let [a, b] = self.shorts(parts).filter(|_| self.out.chip.saturating_add)?;
        Some(vec![self.out.alu(op, a, b)])
    }

    fn shorts(&mut self, (value, a, b): Parts) -> Option<[Word; 2]> {
        let [a, b] = [a, b].map(|operand| self.number_in(value, operand));
        let fits = a.range.union(b.range).is_within(Range::of_scalar(Scalar::Short));
        fits.then(|| [a.words[0], b.words[0]])
    }

    /// A value less a fraction of itself is another fraction of it.
    fn decayed(&mut self, result: Value) -> Option<Vec<Word>> {
        let decay = self.survey.decays[result].filter(|_| !self.out.chip.multiplier)?;
        let (_, whole, fraction) = self.made_by(result.into(), Binary::Sub)?;
        let shift = u32::try_from(decay.shift).ok().filter(|&shift| shift <= 16)?;
        let whole = self.number_in(result, whole);
        decay.over(whole.range).filter(|_| words_for(whole.range) == 1)?;
        if self.survey.uses(fraction) > 1 || self.size(result) > 1 {
            return None;
        }
        let rest = [(1 << shift) - decay.factor, (1 << shift) - 1 - decay.addend];
        Some(vec![self.out.scale_by_digits(&whole, rest, shift)?])
    }

    /// `a + half >> shift`, for a short way.
    fn rounded(&mut self, result: Value) -> Option<Vec<Word>> {
        let (sum, shift) = self.with_constant(result.into(), Binary::Shr)?;
        let shift = u32::try_from(shift).ok().filter(|shift| (1..=8).contains(shift))?;
        let (a, _) = self.with_constant(sum, Binary::Add).filter(|it| it.1 == 1 << (shift - 1))?;
        let a = self.number_in(sum.as_value()?, a);
        let is_wide = words_for(self.survey.facts.range(sum)) > 1;
        let is_quicker = !self.out.chip.barrel_shifter || shift == 1 || is_wide;
        (is_quicker && words_for(a.range) == 1).then(|| vec![self.out.round_word(&a, shift)])
    }

    /// `a * b + addend >> shift`, in which the product or the addend may be missing.
    fn scaled(&mut self, result: Value) -> Option<Vec<Word>> {
        let (sum, shift) = self.with_constant(result.into(), Binary::Shr)?;
        let shift = u32::try_from(shift).ok().filter(|shift| (1..=16).contains(shift))?;
        let (product, addend) = self.with_constant(sum, Binary::Add).unwrap_or((sum, 0));
        let is_wide = words_for(self.survey.facts.range(sum)) > 1;
        let (value, a, b) = match self.made_by(product, Binary::Mul) {
            Some(parts) if self.out.chip.multiplier => {
                let is_rounded = addend == 1 << (shift - 1) && self.size(result) == 1;
                return is_rounded.then(|| self.rounded_product(parts, shift))?;
            }
            Some(parts) => parts,
            None if is_wide && product != sum && shift <= 8 && addend != 1 << (shift - 1) => {
                (sum.as_value()?, product, Operand::int(1))
            }
            None => return None,
        };
        let factor = b.as_const()?.bits();
        let a = self.number_in(value, a);
        let is_exact = [a.range.min, a.range.max]
            .iter()
            .all(|&end| i32::try_from(end.saturating_mul(factor).saturating_add(addend)).is_ok());
        let is_fraction = (1..1 << shift).contains(&factor);
        (is_wide && is_exact && is_fraction && words_for(a.range) == 1)
            .then(|| self.out.scale_word(&a, [factor, addend], shift, self.size(result)))
    }

    /// The multiplier rounds at bit 15, to which a constant factor can be moved.
    fn rounded_product(&mut self, (value, a, b): Parts, shift: u32) -> Option<Vec<Word>> {
        let b = match (15u32.checked_sub(shift)?, b) {
            (0, b) => b,
            (more, Operand::Const(factor)) => {
                Operand::int(i32::try_from(factor.bits() << more).ok()?)
            }
            (_, Operand::Value(_)) => return None,
        };
        let [a, b] = self.shorts((value, a, b))?;
        Some(vec![self.out.alu(Op::MulR, a, b)])
    }

    /// An operand as `result` reads it, where tests on the way may have made it narrower.
    pub(super) fn number_in(&mut self, result: Value, operand: Operand) -> Number {
        let range = self.survey.facts.range_in(result, operand);
        if let Some(constant) = range.as_single() {
            return Number::constant(constant);
        }
        let mut words = self.number(operand).words;
        words.truncate(words_for(range));
        Number { words, range }
    }
}
