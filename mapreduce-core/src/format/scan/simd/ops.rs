//! Comparing 64 bytes at once: the operations that each instruction set implements.

pub(crate) type Chunk = [u8; 64];

/// The operations of one instruction set: AVX-512, AVX2 or [`Portable`].
pub(crate) trait SimdOps: Copy {
    /// Returns a mask whose bit `i` is set if `chunk[i]` is `byte`.
    fn match_byte(self, chunk: &Chunk, byte: u8) -> u64;

    /// Fills `masks` with each chunk's mask of `delimiter`s and LFs, and returns the LF count.
    /// Returns `None` if a chunk has one of `special_bytes`, or this fast path is not implemented.
    #[inline(always)]
    fn try_mask_ends(
        self,
        _: &[Chunk],
        _delimiter: u8,
        _special_bytes: [u8; 2],
        _masks: &mut [u64],
    ) -> Option<usize> {
        None
    }

    /// Writes `base` plus the index of each set bit of `mask` to the start of `out`, whose length is 64.
    /// It may overwrite the rest of `out`.
    #[inline(always)]
    fn write_offsets(self, out: &mut [u32], base: u32, mask: u64) {
        write_bit_offsets::<8>(out, base, mask);
    }
}

/// [`SimdOps::write_offsets`], `N` bits at a time: a loop that ran once for each bit would be
/// mispredicted in every chunk.
#[inline(always)]
pub(crate) fn write_bit_offsets<const N: usize>(out: &mut [u32], base: u32, mut mask: u64) {
    for group in out.as_chunks_mut::<N>().0 {
        for offset in group {
            *offset = base + mask.trailing_zeros();
            mask &= mask.wrapping_sub(1);
        }
        if mask == 0 {
            break;
        }
    }
}

/// A loop that is compiled once for each implementor of [`SimdOps`]. `run` must be `#[inline(always)]`.
pub(crate) trait Kernel {
    type Output;

    fn run(self, simd: impl SimdOps) -> Self::Output;
}

/// Eight bytes at a time in a general-purpose register.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl SimdOps for Portable {
    #[inline(always)]
    fn match_byte(self, chunk: &Chunk, byte: u8) -> u64 {
        const LOW_7_BITS: u64 = u64::from_ne_bytes([0x7F; 8]);
        // Moves bit 0 of byte `i` to bit `56 + i`.
        const PACK_MULTIPLIER: u64 = 0x0102_0408_1020_4080;
        let mut mask = 0;
        for (word_index, word) in chunk.as_chunks().0.iter().enumerate() {
            let differences = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([byte; 8]);
            let equal = !(((differences & LOW_7_BITS) + LOW_7_BITS) | differences | LOW_7_BITS);
            mask |= ((equal >> 7).wrapping_mul(PACK_MULTIPLIER) >> 56) << (8 * word_index);
        }
        mask
    }
}
