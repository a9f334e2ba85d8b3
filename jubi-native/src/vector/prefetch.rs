//! Asks early for the elements that later groups will want. A kernel that walks several rows of a
//! large array at once has more streams than the processor's own prefetcher keeps up with.

use jubi_ir::{Arith, Binary, Element, Operand};

use super::emitter::Address;
use super::group::{Groups, Held, Vectoriser};

/// A smaller array probably stays in a near cache.
const LEAST_BYTES: i64 = 1 << 20;
const BYTES_AHEAD: usize = 512;
const CACHE_LINE: usize = 64;

impl Vectoriser<'_> {
    pub fn prefetch(&mut self, element: &Element) {
        let (Some(wide), &[index]) = (self.emitter.wide(), &element.indices[..]) else { return };
        let Held::Linear { first, stride: 1 } = self.held(index) else { return };
        let (size, extent) = (self.element_lane(element).bytes(), self.buffer(element).extents[0]);
        if self.range(extent).min * size as i64 >= LEAST_BYTES
            && self.groups != Groups::Partial
            && self.plan.follows_iteration(index)
            && self.prefetched.insert((element.buffer, self.without_small_offset(index)))
        {
            let address = self.address(element, first);
            for offset in (0..self.simd.lanes * size).step_by(CACHE_LINE) {
                wide.prefetch(Address(address, (BYTES_AHEAD + offset) as i32));
            }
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
