//! Recognises an `if` that puts two words in order.
//!
//! ```text
//! if (x > y) { t = x; x = y; y = t; }
//! ```

use jubi_ir::{Block, Compare, KernelOp, Label, Nest, Value};

use super::Lowering;
use crate::code::{Inst, Word};
use crate::words::words_for;

impl Lowering<'_> {
    /// Lowers an `if` whose results are the two words that it compares, in either order.
    pub(super) fn exchange(
        &mut self,
        label: Label,
        results: &[Value],
        nest: &Nest<KernelOp>,
    ) -> Option<()> {
        let Nest::If { test, then, otherwise } = nest else { return None };
        let only_gives = |arm: &Block<KernelOp>| arm.stmts.is_empty() && arm.exit.breaks_to(label);
        let (lesser, greater) = match self.comparison(*test)? {
            (Compare::Lt | Compare::Le, a, b) | (Compare::Gt | Compare::Ge, b, a) => (a, b),
            (Compare::Eq | Compare::Ne, ..) => return None,
        };
        let (rising, falling) = ([lesser, greater], [greater, lesser]);
        let ordered = match (then.exit.operands(), otherwise.exit.operands()) {
            (holds, fails) if holds == rising && fails == falling => [0, 1],
            (holds, fails) if holds == falling && fails == rising => [1, 0],
            _ => return None,
        };
        let range = self.survey.facts.range(lesser).union(self.survey.facts.range(greater));
        let are_wanted = results.iter().all(|&result| self.is_computed(result));
        let is_plain = nest.blocks().all(only_gives) && words_for(range) == 1;
        if !is_plain || !are_wanted || !self.out.has_where() {
            return None;
        }
        let words = rising.map(|operand| self.number(operand).top());
        let [low, high] = words.map(|word| self.out.copy(word));
        self.out.push(Inst::Order { low, high, signed: range.min < 0 });
        for (position, reg) in ordered.into_iter().zip([low, high]) {
            self.numbers[results[position]] = vec![Word::Reg(reg)];
        }
        Some(())
    }
}
