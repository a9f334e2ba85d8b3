//! Loads an iteration's own element before a loop that only reads it, instead of in every round.

use cranelift_entity::EntityRef;
use jubi_ir::{Block, Element, KernelOp, OptLevel, StmtKind};

use super::Lowering;
use super::access::Spot;
use crate::code::{Reg, Seq};

impl Lowering<'_> {
    pub(super) fn preload(&mut self, body: &Block<KernelOp>) {
        if self.level == OptLevel::O0 || !self.loops.is_empty() {
            return;
        }
        body.walk(&mut |stmt| {
            if let StmtKind::Op(Some(value), KernelOp::Load(element)) = &stmt.kind
                && self.is_computed(*value)
                && self.preloaded(element).is_none()
                && let Some(spot) = self.fixed_row(element)
            {
                let size = self.shape(spot.variable).element.words();
                let registers = self.out.registers(size as usize);
                self.read_row(&spot, &registers);
                self.preloaded.push((spot, registers));
            }
        });
    }

    pub(super) fn preloaded(&self, element: &Element) -> Option<&[Reg]> {
        let spot = self.fixed_row(element)?;
        self.preloaded.iter().find(|(known, _)| *known == spot).map(|(_, registers)| &registers[..])
    }

    /// Where an element of an array is, if it is the same in all rounds and in bounds in all PEs.
    fn fixed_row(&self, element: &Element) -> Option<Spot> {
        let envelope = &self.layout.envelope;
        let offset = self.layout.own_row(self.survey, element)?.constant;
        let &[length] = &self.survey.extents[element.buffer][..] else { return None };
        let end = u32::try_from(offset).ok()? + envelope.iterations;
        let pointer = envelope.has_passes().then_some(Seq::BASE);
        (end <= length && !self.survey.usage[element.buffer].writes()).then_some(Spot {
            variable: element.buffer.index(),
            offset,
            pointer,
        })
    }
}
