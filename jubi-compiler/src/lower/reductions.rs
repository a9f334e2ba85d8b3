//! Totals and updates: the active PEs' values are combined on their way to the sequencer.

use jubi_ir::{Element, KernelOp, Nest, Operand, Range, Reduce, Scalar, StmtKind, TotalId};
use ubi_asm::Op;

use super::Lowering;
use super::access::Spot;
use crate::code::{Flag, Inst, Seq, Word};
use crate::words::{Number, as_words, words_for};

impl Lowering<'_> {
    pub(super) fn update(&mut self, element: &Element, reduce: Reduce, value: Operand) {
        let scalar = self.survey.kernel.buffers[element.buffer].element;
        let value = self.number(value);
        self.reach(element, None, |this, spot| this.combine_into(spot, scalar, reduce, &value));
    }

    pub(super) fn accumulate(&mut self, total: TotalId, value: Operand) {
        let value = self.number(value);
        let registers = self.subtotals[total].clone();
        if registers.is_empty() {
            return self.unless_idle(|this| this.combine_into_total(total, &value));
        }
        let jubi_ir::Total { scalar, reduce, .. } = self.survey.kernel.totals[total];
        let so_far = Number { words: as_words(&registers), range: Range::of_scalar(scalar) };
        let ty = scalar.value_type();
        let words = self.binary(reduce.binary(), &so_far, &value, ty, registers.len());
        self.out.assign(&registers, &words);
    }

    /// A total that a loop adds to is kept in each PE, so that the tree is used once a pass.
    pub(super) fn start_subtotals(&mut self) {
        let kernel = self.survey.kernel;
        let mut in_loops = Vec::new();
        kernel.body.root.walk(&mut |stmt| {
            if let StmtKind::Nest { nest: Nest::Loop { body, .. }, .. } = &stmt.kind {
                body.walk_ops(&mut |op| {
                    if let KernelOp::Accumulate(total, _) = op {
                        in_loops.push(*total);
                    }
                });
            }
        });
        for (id, total) in &kernel.totals {
            if self.out.optimising && in_loops.contains(&id) {
                let identity = Number::constant(total.reduce.identity(total.scalar).bits());
                let words = self.out.words(&identity, words_for(Range::of_scalar(total.scalar)));
                self.subtotals[id] = self.out.copies(&words);
            }
        }
    }

    pub(super) fn finish_subtotals(&mut self) {
        for (id, total) in &self.survey.kernel.totals {
            let words = as_words(&self.subtotals[id]);
            if !words.is_empty() {
                let subtotal = Number { words, range: Range::of_scalar(total.scalar) };
                self.unless_idle(|this| this.combine_into_total(id, &subtotal));
            }
        }
    }

    fn combine_into_total(&mut self, id: TotalId, value: &Number) {
        let total = &self.survey.kernel.totals[id];
        let spot = self.scalar(self.layout.envelope.totals[id]);
        self.combine_into(&spot, total.scalar, total.reduce, value);
    }

    fn combine_into(&mut self, spot: &Spot, scalar: Scalar, reduce: Reduce, value: &Number) {
        let (tree, op) = match reduce {
            Reduce::Add => (Op::RSum, Op::SAdd),
            Reduce::And => (Op::RAnd, Op::SAnd),
            Reduce::Or => (Op::ROr, Op::SOr),
            Reduce::Xor => (Op::RXor, Op::SXor),
            Reduce::Min | Reduce::Max => return self.keep_extreme(spot, scalar, reduce, value),
        };
        let words = self.out.words(value, words_for(Range::of_scalar(scalar)));
        for (position, word) in words.into_iter().enumerate() {
            let address = self.address(spot, position);
            if reduce == Reduce::Add && position > 0 {
                self.out.sequencer_constant(Op::SShr, Seq::TEMP, 16);
                self.out.sequencer(Op::SLoad, Seq::SPARE, address.clone());
                self.out.sequencer_pair(Op::SAdd, Seq::TEMP, Seq::SPARE);
            } else {
                self.out.sequencer(Op::SLoad, Seq::TEMP, address.clone());
            }
            if word != Word::ZERO || reduce == Reduce::And {
                self.out.reduce(tree, Seq::SPARE, word);
                self.out.sequencer_pair(op, Seq::TEMP, Seq::SPARE);
            }
            if scalar == Scalar::Byte {
                self.out.sequencer_constant(Op::SShl, Seq::TEMP, 24);
                self.out.sequencer_constant(Op::SSar, Seq::TEMP, 24);
            }
            self.out.sequencer(Op::SStore, Seq::TEMP, address);
        }
    }

    /// Finds the extreme from its top word down. PEs that fall short in a word drop out.
    fn keep_extreme(&mut self, spot: &Spot, scalar: Scalar, reduce: Reduce, value: &Number) {
        let range = Range::of_scalar(scalar);
        let size = words_for(range);
        let registers = self.out.registers(size);
        self.read_cell(spot, &registers);
        let old = Number { words: as_words(&registers), range };
        let words = self.binary(reduce.binary(), &old, value, scalar.value_type(), size);

        let beaten = self.out.open(None);
        for (position, &word) in words.iter().enumerate().rev() {
            let tree = match (reduce == Reduce::Min, old.is_signed() && position + 1 == size) {
                (true, true) => Op::RMinS,
                (true, false) => Op::RMin,
                (false, true) => Op::RMaxS,
                (false, false) => Op::RMax,
            };
            self.out.reduce(tree, Seq::TEMP, word);
            self.out.sequencer(Op::SStore, Seq::TEMP, self.address(spot, position));
            if position > 0 {
                self.out.compare_words(&[word], &[Word::Low(Seq::TEMP)], false);
                self.out.leave(beaten, Some(Flag::NonZero));
            }
        }
        self.out.push(Inst::Close(beaten));
    }
}
