//! Asks early for the elements that later groups will want. A kernel that walks several rows of a
//! large array at once has more streams than the processor's own prefetcher keeps up with.

use jubi_ir::{Arith, Binary, Element, Operand};

use super::emitter::Address;
use super::group::{Groups, Held, Vectoriser};

/// A smaller array probably stays in a near cache.
const LEAST_BYTES: i64 = 1 << 19;
const BYTES_AHEAD: usize = 512;
const CACHE_LINE: usize = 64;

impl Vectoriser<'_> {
    pub fn prefetch(&mut self, element: &Element) {
        let (Some(wide), &[index]) = (self.emitter.wide(), &element.indices[..]) else { return };
        let Held::Linear { first, stride: 1 } = self.held(index) else { return };
        let (size, extent) = (self.element_lane(element).bytes(), self.buffer(element).extents[0]);
        let (length, group) = (self.range(extent), self.simd.lanes * size);
        let (length, ahead) = match self.plan.follows_iteration(index) {
            true => (length.min, BYTES_AHEAD..BYTES_AHEAD + group),
            // Where a loaded index leads is a row of some list, which is probably short and far away.
            false => (length.max, group..3 * group),
        };
        if length * size as i64 >= LEAST_BYTES
            && self.groups != Groups::Partial
            && self.prefetched.insert((element.buffer, self.without_small_offset(index)))
        {
            let address = self.address(element, first);
            ahead.step_by(CACHE_LINE).for_each(|k| wide.prefetch(Address(address, k as i32)));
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
