//! A chunk in two registers.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::ops::{Chunk, Kernel, SimdOps};

/// Constructed only by [`run`], so a value proves that the processor has AVX2.
#[derive(Clone, Copy)]
struct Avx2;

pub(super) fn is_supported() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("popcnt")
}

#[target_feature(enable = "avx2,bmi1,popcnt")]
pub(super) fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Avx2)
}

impl SimdOps for Avx2 {
    #[inline(always)]
    fn match_byte(self, chunk: &Chunk, byte: u8) -> u64 {
        // SAFETY: `self` proves AVX2.
        unsafe { to_bitmask(compare_equal(chunk, byte)) }
    }

    #[inline(always)]
    fn try_mask_ends(
        self,
        chunks: &[Chunk],
        delimiter: u8,
        special_bytes: [u8; 2],
        masks: &mut [u64],
    ) -> Option<usize> {
        // SAFETY: `self` proves AVX2.
        unsafe { try_mask_ends(chunks, delimiter, special_bytes, masks) }
    }

    #[inline(always)]
    fn write_offsets(self, out: &mut [u32], base: u32, mask: u64) {
        // SAFETY: `self` proves AVX2, and `run` was called only with `popcnt` too.
        unsafe { write_offsets(out, base, mask) }
    }
}

type Halves = [__m256i; 2];

#[inline]
#[target_feature(enable = "avx2")]
fn compare_equal(chunk: &Chunk, byte: u8) -> Halves {
    // SAFETY: both types are 64 bytes of any bits.
    let [low, high] = unsafe { transmute::<Chunk, Halves>(*chunk) };
    let byte = _mm256_set1_epi8(byte.cast_signed());
    [_mm256_cmpeq_epi8(low, byte), _mm256_cmpeq_epi8(high, byte)]
}

#[inline]
#[target_feature(enable = "avx2")]
fn bitwise_or(a: Halves, b: Halves) -> Halves {
    [_mm256_or_si256(a[0], b[0]), _mm256_or_si256(a[1], b[1])]
}

#[inline]
#[target_feature(enable = "avx2")]
fn to_bitmask([low, high]: Halves) -> u64 {
    let low = _mm256_movemask_epi8(low).cast_unsigned();
    let high = _mm256_movemask_epi8(high).cast_unsigned();
    u64::from(low) | u64::from(high) << 32
}

#[inline]
#[target_feature(enable = "avx2")]
fn try_mask_ends(
    chunks: &[Chunk],
    delimiter: u8,
    special_bytes: [u8; 2],
    masks: &mut [u64],
) -> Option<usize> {
    assert!(
        chunks.len() < 128,
        "a byte lane counts up to two LFs per chunk"
    );
    let zero = _mm256_setzero_si256();
    let mut special_mask = [zero; 2];
    let mut counts = zero;
    for (chunk, cell_mask) in chunks.iter().zip(masks) {
        let lf = compare_equal(chunk, b'\n');
        *cell_mask = to_bitmask(bitwise_or(lf, compare_equal(chunk, delimiter)));
        counts = _mm256_sub_epi8(_mm256_sub_epi8(counts, lf[0]), lf[1]);
        special_mask = bitwise_or(
            special_mask,
            bitwise_or(
                compare_equal(chunk, special_bytes[0]),
                compare_equal(chunk, special_bytes[1]),
            ),
        );
    }
    // SAFETY: both types are 32 bytes of any bits.
    let sums = unsafe { transmute::<__m256i, [u64; 4]>(_mm256_sad_epu8(counts, zero)) };
    (to_bitmask(special_mask) == 0).then_some(sums.iter().sum::<u64>() as usize)
}

/// By a byte's index in a mask and its value: the indices of its set bits, one per byte.
static BIT_INDICES: [[i64; 256]; 8] = {
    let mut table = [[0; 256]; 8];
    let mut i = 0;
    while i < 256 * 64 {
        let byte = i / 64;
        let bit = 63 - i % 64;
        if byte >> (bit % 8) & 1 == 1 {
            table[bit / 8][byte] = table[bit / 8][byte] << 8 | bit as i64;
        }
        i += 1;
    }
    table
};

/// Takes a byte of the mask at a time, so a chunk costs the same however many cells it has.
#[inline]
#[target_feature(enable = "avx2,popcnt")]
fn write_offsets(out: &mut [u32], base: u32, mask: u64) {
    let base = _mm256_set1_epi32(base.cast_signed());
    let mut count = 0;
    for (bits, byte) in BIT_INDICES.iter().zip(mask.to_le_bytes()) {
        let byte = usize::from(byte);
        let bit_indices = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bits[byte]));
        // SAFETY: both types are 32 bytes of any bits.
        let offsets =
            unsafe { transmute::<__m256i, [u32; 8]>(_mm256_add_epi32(bit_indices, base)) };
        out[count..count + 8].copy_from_slice(&offsets);
        count += byte.count_ones() as usize;
    }
}
