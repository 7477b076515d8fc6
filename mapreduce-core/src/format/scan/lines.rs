//! The line scanner.

use super::simd::ops::{Kernel, SimdOps, write_bit_offsets};
use super::simd::{InstructionSet, dispatch};
use super::window::{GROUP_CHUNKS, LineBreakMasker, Window, reserve_offsets, skip_line_break};
use crate::batch::text_index::{Span, TextIndex};

/// Indexes the complete lines of `window`, and returns the offset after them.
pub(crate) fn scan_lines(window: Window<'_>, index: &mut TextIndex) -> usize {
    let previous_len = index.records.len();
    let (end, _) = dispatch(LineScanner(window, index), InstructionSet::Avx512);
    index.line_count += (index.records.len() - previous_len) as u64;
    end
}

struct LineScanner<'a>(Window<'a>, &'a mut TextIndex);

impl Kernel for LineScanner<'_> {
    type Output = usize;

    #[inline(always)]
    fn run(self, simd: impl SimdOps) -> usize {
        let Self(window, index) = self;
        let Window { bytes, stop, .. } = window;
        let mut start = window.start;
        let mut breaks = LineBreakMasker::default();
        let mut masks = [0; GROUP_CHUNKS];
        let mut last = [0; 64];
        let mut uses_fast_path = true;
        for (base, chunks) in window.iter_chunk_groups(&mut last) {
            if start >= stop {
                break;
            }
            let masks = &mut masks[..chunks.len()];
            uses_fast_path =
                uses_fast_path && (simd.try_mask_ends(chunks, b'\n', [b'\r'; 2], masks)).is_some();
            if !uses_fast_path {
                for (chunk, mask) in chunks.iter().zip(masks.iter_mut()) {
                    *mask = breaks
                        .find_starts(simd.match_byte(chunk, b'\r'), simd.match_byte(chunk, b'\n'));
                }
            }
            let ends = reserve_offsets(&mut index.cell_ends, 0, masks.len());
            let mut count = 0;
            for (&mask, base) in masks.iter().zip((base as u32..).step_by(64)) {
                write_bit_offsets::<2>(&mut ends[count..][..64], base, mask);
                count += mask.count_ones() as usize;
            }
            start = window.add_records(&mut index.records, start, ends[..count].iter().copied());
        }
        if window.at_end && start < bytes.len().min(stop) {
            index.records.push(Span::new(start, bytes.len()));
            return bytes.len();
        }
        start
    }
}

/// Returns the offset after the first line break that starts before `stop`.
pub(crate) fn find_next_line(bytes: &[u8], stop: usize) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', &bytes[..stop]).map(|offset| skip_line_break(bytes, offset))
}
