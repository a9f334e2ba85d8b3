//! Gets a boolean into the flags, where possible without it ever being in a register.

use jubi_ir::{Arith, Binary, Compare, Operand, Range, Value};

use super::Lowering;
use crate::code::{Flag, Word};
use crate::envelope::Route;
use crate::survey::Origin;
use crate::words::{Number, words_for};

impl Lowering<'_> {
    /// The condition under which a boolean is true.
    pub(super) fn truth(&mut self, test: Operand) -> Flag {
        let boolean = self.number(test).top();
        // A test from outside the loop has been made once, and is not worth making again.
        let is_near =
            |&value: &Value| self.out.optimising && self.depths[value] == self.loops.len();
        let direct = test.as_value().filter(is_near).and_then(|value| {
            (self.between_limits(value))
                .or_else(|| self.single_bit(value))
                .or_else(|| self.out.lasting_flag(boolean))
                .or_else(|| self.compare_again(value))
                .or_else(|| self.mark_again(value))
        });
        direct.unwrap_or_else(|| self.out.truth(boolean))
    }

    /// `test ? 4 : 0` and the like, which need no freeze.
    pub(super) fn between_constants(&mut self, result: Value) -> Option<Word> {
        let Origin::Arith(Arith::Select(test, a, b)) = self.survey.origin(result)? else {
            return None;
        };
        let [a, b] = [a.as_const()?, b.as_const()?].map(|constant| constant.bits() as u16);
        // A fresh comparison is in the flags, from where a freeze is as quick.
        let is_held = test.as_value().is_some_and(|test| {
            let is_loaded = matches!(self.survey.origin(test), Some(Origin::Load(_)));
            is_loaded || self.depths[test] < self.loops.len()
        });
        let is_quicker = is_held || matches!((a, b), (1 | 2 | u16::MAX, 0));
        (self.out.optimising && is_quicker && self.size(result) == 1).then(|| {
            let boolean = self.number(test).top();
            let sent = self.sent.iter().find(|sent| Word::Reg(sent.flag) == boolean);
            let mask = sent.filter(|_| (a, b) == (u16::MAX, 0)).map(|sent| Word::Reg(sent.mask));
            mask.unwrap_or_else(|| self.out.select_constants(boolean, a, b))
        })
    }

    pub(super) fn comparison(&self, operand: Operand) -> Option<(Compare, Operand, Operand)> {
        match self.survey.origin(operand.as_value().filter(|&value| self.is_computed(value))?)? {
            Origin::Arith(Arith::Compare(op, a, b)) => Some((op, a, b)),
            _ => None,
        }
    }

    fn compare_again(&mut self, test: Value) -> Option<Flag> {
        let (op, a, b) = self.comparison(test.into())?;
        let [a, b] = [a, b].map(|operand| self.number_in(test, operand));
        Some(self.out.compare(op, &a, &b))
    }

    /// Reading a mark takes no longer than testing a register, and needs none.
    fn mark_again(&mut self, test: Value) -> Option<Flag> {
        let gather = &self.layout.envelope.gathers[*self.layout.gathered.get(&test)?];
        matches!(gather.route, Route::Spikes { .. }).then(|| {
            let unused = self.out.registers(1);
            self.read_gathered(gather, &unused);
            Flag::Carry
        })
    }

    /// `(x & bit) != 0`, for a bit at either end of a word.
    fn single_bit(&mut self, test: Value) -> Option<Flag> {
        let (op, masked, zero) = self.comparison(test.into())?;
        let (x, mask) = self.with_constant(masked, Binary::And)?;
        let is_test = matches!(op, Compare::Eq | Compare::Ne) && zero == Operand::int(0);
        let bit = (is_test && (mask as u32).is_power_of_two()).then(|| mask.trailing_zeros())?;
        let word = *self.number(x).words.get(bit as usize / 16)?;
        let flag = self.out.bit_in_carry(word, bit % 16)?;
        Some(if op == Compare::Ne { flag } else { !flag })
    }

    /// `low <= x && x <= high`, or its opposite, is one comparison without a sign.
    fn between_limits(&mut self, test: Value) -> Option<Flag> {
        let both = self.made_by(test.into(), Binary::And);
        let (_, first, second) = both.or(self.made_by(test.into(), Binary::Or))?;
        let limit = |part| {
            let (op, x, limit) = self.comparison(part)?;
            let limit = limit.as_const()?.bits();
            match if both.is_some() { op } else { op.negated() } {
                Compare::Ge => Some((x, false, limit)),
                Compare::Gt => Some((x, false, limit.checked_add(1)?)),
                Compare::Le => Some((x, true, limit)),
                Compare::Lt => Some((x, true, limit.checked_sub(1)?)),
                Compare::Eq | Compare::Ne => None,
            }
        };
        let (((x, false, min), (same, true, max)) | ((same, true, max), (x, false, min))) =
            (limit(first)?, limit(second)?)
        else {
            return None;
        };
        let width =
            max.checked_sub(min).filter(|&width| width >= 0 && x == same)?.checked_add(1)?;
        let (x, width) = (self.number(x), Number::constant(width));
        let size = words_for(x.range.union(Range { min, max })).max(width.words.len());
        let [x, min, width] = [x, Number::constant(min), width].map(|it| self.out.words(&it, size));
        let offset = self.out.subtract(&x, &min);
        self.out.compare_words(&offset, &width, false);
        Some(if both.is_some() { Flag::Carry } else { Flag::NoCarry })
    }
}
