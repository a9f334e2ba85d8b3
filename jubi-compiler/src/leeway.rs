//! What a host that moves the data itself lets the compiler do with it, and the kernel that results.

use std::sync::Arc;

use jubi_ir::{BufferId, Kernel, Packable, Packing, Prepared};
use ubi_asm::Chip;

use crate::passes::is_row_worth_skipping;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Leeway {
    /// The buffers whose arrays have no other use, and so may lie in any way.
    pub private: Vec<BufferId>,
    /// Those whose arrays no other kernel uses, though this one may in another role.
    pub unshared: Vec<BufferId>,
    /// The elements of some short buffers that the kernel only reads.
    pub elements: Vec<(BufferId, Arc<[i64]>)>,
}

impl Leeway {
    pub fn is_within(&self, other: &Leeway) -> bool {
        self.private.iter().all(|it| other.private.contains(it))
            && self.unshared.iter().all(|it| other.unshared.contains(it))
            && self.elements.iter().all(|it| other.elements.contains(it))
    }

    pub(crate) fn elements_of(&self, buffer: BufferId) -> Option<&[i64]> {
        self.elements.iter().find(|known| known.0 == buffer).map(|known| &*known.1)
    }

    /// The part of it that says what these buffers hold.
    pub(crate) fn elements_in(&self, buffers: &[BufferId]) -> Vec<(BufferId, Arc<[i64]>)> {
        self.elements.iter().filter(|known| buffers.contains(&known.0)).cloned().collect()
    }

    /// Arranges the data of `source`, which has been prepared, for the fewest loads and stores.
    /// Returns how it is packed, and the leeway that has been taken.
    pub(crate) fn arrange(
        &self,
        source: &Kernel,
        prepared: &mut Prepared,
        chip: &Chip,
        may_block: bool,
    ) -> (Packing, Leeway) {
        let elements = self.elements_in(&prepared.assume(|buffer| self.elements_of(buffer)));
        if !chip.multiplier {
            prepared.share_shifts();
        }
        let mut packable = Packable::new();
        if !self.private.is_empty() {
            let contents = jubi_ir::contents(source);
            self.private.iter().for_each(|&buffer| packable[buffer] = Some(contents[buffer]));
        }
        // An array that is folded must not swap roles with one that is not.
        let all = || source.buffers.keys();
        let may_fold = may_block && all().all(|buffer| self.unshared.contains(&buffer));
        if let Some((blocked, folding)) =
            may_fold.then(|| prepared.in_blocks(chip.pes, &packable)).flatten()
            && all().all(|it| folding.folded.contains(&it) || self.private.contains(&it))
        {
            *prepared = blocked;
            let is_apart = |&it: &BufferId| {
                !folding.folded.contains(&it)
                    || folding.packing[it].is_some() && !folding.alike.contains(&it)
            };
            let private = all().filter(is_apart).collect();
            return (folding.packing, Leeway { private, unshared: folding.folded, elements });
        }
        let iterations = source.count.as_const().map_or(0, |count| count.bits() as u32);
        if is_row_worth_skipping(chip, iterations.min(chip.pes)) {
            prepared.guard_silent_stores();
        }
        let packing =
            if self.private.is_empty() { Packing::new() } else { prepared.pack(&packable) };
        let private = all().filter(|&buffer| packing[buffer].is_some()).collect();
        (packing, Leeway { private, unshared: Vec::new(), elements })
    }
}
