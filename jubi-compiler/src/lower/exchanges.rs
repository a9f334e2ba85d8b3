//! Puts two words in order where they are, with the accumulator as the third hand.
//!
//! ```text
//! if (x > y) { t = x; x = y; y = t; }    is    mova y; cmps x; freezenc; mov y,x; movr x; unfreeze
//! ```

use jubi_ir::{Block, Compare, KernelOp, Label, Nest, Value};

use super::Lowering;
use crate::code::Word;
use crate::words::{Number, words_for};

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
        let (op, a, b) = match self.comparison(*test)? {
            (op @ (Compare::Gt | Compare::Le), a, b) => (op.swapped(), b, a),
            plain => plain,
        };
        let (first, second) = match (then.exit.operands(), otherwise.exit.operands()) {
            (moved, kept) if moved == [b, a] && kept == [a, b] => (0, 1),
            (moved, kept) if moved == [a, b] && kept == [b, a] => (1, 0),
            _ => return None,
        };
        let range = self.survey.facts.range(a).union(self.survey.facts.range(b));
        let are_wanted = results.iter().all(|&result| self.is_computed(result));
        if !nest.blocks().all(only_gives) || !are_wanted || words_for(range) > 1 {
            return None;
        }
        let words = [a, b].map(|operand| self.number(operand).top());
        let [a, b] = words.map(|word| self.out.copy(word));
        let spare = self.out.copy(Word::Reg(a));
        let [left, right] = [spare, b].map(|reg| Number { words: vec![Word::Reg(reg)], range });
        let flag = self.out.compare(op, &left, &right);
        self.out.only_where(flag, |out| out.assign(&[a, b], &[b, spare].map(Word::Reg)));
        self.numbers[results[first]] = vec![Word::Reg(a)];
        self.numbers[results[second]] = vec![Word::Reg(b)];
        Some(())
    }
}
