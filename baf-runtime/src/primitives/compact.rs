//! Compaction on the host, which is quickest where few flags are set, as among spiking neurons.

const BLOCK: usize = u64::BITS as usize;

/// Lists the indices of the flags that are 1 rather than 0, and returns how many there are.
pub(super) fn compact(flags: &[u8], kept: &mut [i32]) -> usize {
    let mut listed = 0;
    let mut list = |number: usize, block: &[u8; BLOCK]| {
        let mut bits = bits_of(block);
        while bits != 0 {
            kept[listed] = (number * BLOCK) as i32 + bits.trailing_zeros() as i32;
            listed += 1;
            bits &= bits - 1;
        }
    };
    let (blocks, rest) = flags.as_chunks();
    blocks.iter().enumerate().for_each(|(number, block)| list(number, block));
    let mut last = [0; BLOCK];
    last[..rest.len()].copy_from_slice(rest);
    list(blocks.len(), &last);
    listed
}

#[inline(always)]
fn bits_of(block: &[u8; BLOCK]) -> u64 {
    /// Multiplying by it moves the low bit of each byte to its own place in the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let words = block.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
    if words.clone().fold(0, |any, word| any | word) == 0 {
        return 0;
    }
    words.rev().fold(0, |bits, word| bits << 8 | word.wrapping_mul(GATHER) >> 56)
}
