//! Compaction on the host, which is quickest where few flags are set, as among spiking neurons.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

const BLOCK: usize = u64::BITS as usize;

/// Lists the indices of the flags that are 1 rather than 0, and returns how many there are.
pub(crate) fn compact(flags: &[u8], kept: &mut [i32]) -> usize {
    dispatch!(Level::new(), simd => compact_with(simd, flags, kept))
}

/// Each block becomes a word of bits, and each `BLOCK` words one word that says which are not
/// zero. So the branches that are hard to predict are about one for each flag that is set.
#[inline(always)]
fn compact_with<S: Simd>(simd: S, flags: &[u8], kept: &mut [i32]) -> usize {
    let (blocks, rest) = flags.as_chunks::<BLOCK>();
    let (mut words, mut listed) = ([0; BLOCK], 0);
    for (number, blocks) in blocks.chunks(BLOCK).enumerate() {
        let mut occupied = 0;
        for (k, (word, block)) in words.iter_mut().zip(blocks).enumerate() {
            *word = u8x64::from_slice(simd, block).simd_ne(0).to_bitmask();
            occupied |= u64::from(*word != 0) << k;
        }
        for k in ones(occupied) {
            for bit in ones(words[k]) {
                kept[listed] = ((number * BLOCK + k) * BLOCK + bit) as i32;
                listed += 1;
            }
        }
    }
    let last = rest.iter().rev().fold(0, |bits, &flag| bits << 1 | u64::from(flag));
    for bit in ones(last) {
        kept[listed] = (blocks.len() * BLOCK + bit) as i32;
        listed += 1;
    }
    listed
}

#[inline(always)]
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
