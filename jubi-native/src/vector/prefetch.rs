//! Asks early for the elements that later groups will want.
//!
//! A kernel that walks several rows of a large array at once has more streams than the processor's
//! own prefetcher keeps up with. One that follows loaded indices waits for each miss in turn.

use jubi_ir::{Arith, Binary, Element, Operand};

use super::emitter::{Address, Reg, WideVectors};
use super::group::{Groups, Held, Vectoriser};

/// A smaller array probably stays in a near cache.
const LEAST_BYTES: i64 = 1 << 19;
/// Asking for each lane's element costs more, so it needs a larger array to pay.
const LEAST_SCATTERED_BYTES: i64 = 1 << 22;
const BYTES_AHEAD: usize = 512;
const CACHE_LINE: usize = 64;

/// How many groups ahead each kind of access is asked for. One element often says where a run
/// starts, and a run where scattered elements are, so each has arrived by the time it is followed.
const ELEMENT_LEAD: usize = 4;
const RUN_LEAD: usize = 2;
const SCATTERED_LEAD: usize = 1;

impl Vectoriser<'_> {
    pub fn prefetch(&mut self, element: &Element) {
        let (Some(wide), &[index]) = (self.emitter.wide(), &element.indices[..]) else { return };
        if self.groups == Groups::Partial
            || !self.prefetched.insert((element.buffer, self.without_small_offset(index)))
        {
            return;
        }
        if self.plan.foresight.is_erratic(index) {
            self.prefetch_leap(wide, element, index);
        }
        self.prefetch_stream(wide, element, index);
    }

    /// Asks for what follows this group's run.
    fn prefetch_stream(&self, wide: &dyn WideVectors, element: &Element, index: Operand) {
        let Held::Linear { first, stride: 1 } = self.held(index) else { return };
        let (size, extent) = (self.element_lane(element).bytes(), self.buffer(element).extents[0]);
        let (length, group) = (self.range(extent), self.simd.lanes * size);
        let (length, ahead) = match self.plan.follows_iteration(index) {
            true => (length.min, BYTES_AHEAD..BYTES_AHEAD + group),
            // Where a loaded index leads is a row of some list, which is probably short and far away.
            false => (length.max, group..3 * group),
        };
        if length * size as i64 >= LEAST_BYTES {
            prefetch_bytes(wide, self.address(element, first), ahead);
        }
    }

    /// Asks for what a later group's loaded index leads to.
    fn prefetch_leap(&self, wide: &dyn WideVectors, element: &Element, index: Operand) {
        let (size, extent) = (self.element_lane(element).bytes(), self.buffer(element).extents[0]);
        let bytes = self.range(extent).min * size as i64;
        let later = |lead| self.address(element, self.foresee(index, self.later_iteration(lead)));
        match self.held(index) {
            _ if bytes < LEAST_BYTES => {}
            Held::Uniform(_) => wide.prefetch(Address(later(ELEMENT_LEAD), 0)),
            // The run may start anywhere in a line.
            Held::Linear { stride: 1, .. } => {
                prefetch_bytes(wide, later(RUN_LEAD), 0..self.simd.lanes * size + CACHE_LINE);
            }
            Held::Numbers(_) if bytes >= LEAST_SCATTERED_BYTES => {
                self.prefetch_scattered(wide, element, index);
            }
            Held::Linear { .. } | Held::Numbers(_) | Held::Booleans(_) => {}
        }
    }

    /// For `a[list[k]]`, where the lanes' `k` count along a row of the list. The processor keeps up
    /// with `a[list[i]]` unaided.
    fn prefetch_scattered(&self, wide: &dyn WideVectors, element: &Element, index: Operand) {
        let foresight = &self.plan.foresight;
        let is_row = |list: &&Element| foresight.is_erratic(list.indices[0]);
        let Some(list) = foresight.origin(index).filter(is_row) else { return };
        let Held::Linear { stride: 1, .. } = self.held(list.indices[0]) else { return };
        let iteration = self.later_iteration(SCATTERED_LEAD);
        for lane in 0..self.simd.lanes {
            let address = self.address(element, self.foresee_load(list, iteration, lane));
            wide.prefetch(Address(address, 0));
        }
    }

    /// `a[i - 1]`, `a[i]` and `a[i + 1]` are one stream.
    fn without_small_offset(&self, index: Operand) -> Operand {
        match self.plan.definition(index) {
            Some(Arith::Binary(Binary::Add | Binary::Sub, rest, Operand::Const(offset)))
                if offset.bits().abs() < self.simd.lanes as i64 =>
            {
                rest
            }
            _ => index,
        }
    }
}

fn prefetch_bytes(wide: &dyn WideVectors, address: Reg, offsets: std::ops::Range<usize>) {
    offsets.step_by(CACHE_LINE).for_each(|offset| wide.prefetch(Address(address, offset as i32)));
}
