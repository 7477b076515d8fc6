//! A whole chunk in one register.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::ops::{Chunk, Kernel, SimdOps};

/// Constructed only by [`run`], so a value proves that the processor has its features.
#[derive(Clone, Copy)]
struct Avx512;

/// Requires VBMI2, which excludes the processors that lower their clock for 512-bit registers.
pub(super) fn is_supported() -> bool {
    is_x86_feature_detected!("avx512vbmi2") && is_x86_feature_detected!("avx512bw")
}

#[target_feature(enable = "avx512vbmi2,avx512bw,bmi1,popcnt")]
pub(super) fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Avx512)
}

impl SimdOps for Avx512 {
    #[inline(always)]
    fn match_byte(self, chunk: &Chunk, byte: u8) -> u64 {
        // SAFETY: `self` proves the features, and both types are 64 bytes of any bits.
        unsafe {
            let chunk = transmute::<Chunk, __m512i>(*chunk);
            _mm512_cmpeq_epi8_mask(chunk, _mm512_set1_epi8(byte.cast_signed()))
        }
    }

    #[inline(always)]
    fn try_mask_ends(
        self,
        chunks: &[Chunk],
        delimiter: u8,
        special_bytes: [u8; 2],
        masks: &mut [u64],
    ) -> Option<usize> {
        let mut special_mask = 0;
        let mut count = 0;
        for (chunk, cell_mask) in chunks.iter().zip(masks) {
            let lf = self.match_byte(chunk, b'\n');
            *cell_mask = lf | self.match_byte(chunk, delimiter);
            count += lf.count_ones() as usize;
            special_mask |=
                self.match_byte(chunk, special_bytes[0]) | self.match_byte(chunk, special_bytes[1]);
        }
        (special_mask == 0).then_some(count)
    }

    #[inline(always)]
    fn write_offsets(self, out: &mut [u32], base: u32, mask: u64) {
        // SAFETY: `self` proves the features.
        unsafe { write_offsets(out, base, mask) }
    }
}

#[inline]
#[target_feature(enable = "avx512vbmi2,avx512bw,popcnt")]
fn write_offsets(out: &mut [u32], base: u32, mask: u64) {
    let all_indices: Chunk = std::array::from_fn(|index| index as u8);
    // SAFETY: both types are 64 bytes of any bits.
    let all_indices = unsafe { transmute::<Chunk, __m512i>(all_indices) };
    let mut bit_indices = _mm512_maskz_compress_epi8(mask, all_indices);
    let base = _mm512_set1_epi32(base.cast_signed());
    for (index, group) in out.as_chunks_mut().0.iter_mut().enumerate() {
        let offsets = _mm512_add_epi32(
            _mm512_cvtepu8_epi32(_mm512_castsi512_si128(bit_indices)),
            base,
        );
        // SAFETY: both types are 64 bytes of any bits.
        *group = unsafe { transmute::<__m512i, [u32; 16]>(offsets) };
        if mask.count_ones() as usize <= 16 * (index + 1) {
            break;
        }
        bit_indices = _mm512_alignr_epi32::<4>(bit_indices, bit_indices);
    }
}
