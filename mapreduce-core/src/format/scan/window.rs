//! The input window and the helpers that the line scanner and the CSV scanner share.

use super::simd::ops::Chunk;
use crate::batch::text_index::Span;

/// Chunks per group. A scanner runs several loops over a group, which stays in L1; each is simple
/// enough to keep its state in registers. Tests use few, to cross many group boundaries.
pub(crate) const GROUP_CHUNKS: usize = if cfg!(test) { 2 } else { 64 };

/// The bytes to scan.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    pub(crate) bytes: &'a [u8],
    /// The start of a record.
    pub(crate) start: usize,
    /// Records that start here or later are not indexed.
    pub(crate) stop: usize,
    /// Whether the input ends with `bytes`, so that the last record needs no line break.
    pub(crate) at_end: bool,
}

impl<'a> Window<'a> {
    /// The bytes without a final CR, which may be the first half of a CRLF.
    fn complete_bytes(&self) -> &'a [u8] {
        match self.bytes {
            [complete @ .., b'\r'] if !self.at_end => complete,
            all => all,
        }
    }

    /// The chunks to scan, in groups, each with its offset. The final bytes are copied to `last`.
    #[inline(always)]
    pub(crate) fn iter_chunk_groups(
        self,
        last: &'a mut Chunk,
    ) -> impl Iterator<Item = (usize, &'a [Chunk])> {
        let (whole, rest) = self
            .complete_bytes()
            .get(self.start..)
            .unwrap_or(&[])
            .as_chunks();
        last[..rest.len()].copy_from_slice(rest);
        let mut last = Some(std::slice::from_ref(&*last));
        let mut scanned_count = 0;
        std::iter::from_fn(move || {
            let base = self.start + 64 * scanned_count;
            // Past `stop`, any chunk may be the last that is needed.
            let group_len = (self.stop.saturating_sub(base) / 64).clamp(1, GROUP_CHUNKS);
            let group = match &whole[scanned_count..whole.len().min(scanned_count + group_len)] {
                [] => return Some((base, last.take()?)),
                group => group,
            };
            scanned_count += group.len();
            Some((base, group))
        })
    }

    /// Adds a record for each line break, from `start` up to `stop`. Returns the start of the next.
    #[inline(always)]
    pub(crate) fn add_records(
        self,
        records: &mut Vec<Span>,
        mut start: usize,
        breaks: impl ExactSizeIterator<Item = u32>,
    ) -> usize {
        let previous_len = records.len();
        records.resize(previous_len + breaks.len(), Span::new(0, 0));
        for (record, end) in records[previous_len..].iter_mut().zip(breaks) {
            *record = Span::new(start, end as usize);
            start = skip_line_break(self.bytes, end as usize);
        }
        while let Some(excess) = records.pop_if(|record| record.start as usize >= self.stop) {
            start = excess.start as usize;
        }
        start
    }
}

/// Grows `offsets` to hold, after `len` entries, one for each byte of `chunk_count` chunks.
#[inline(always)]
pub(crate) fn reserve_offsets(
    offsets: &mut Vec<u32>,
    len: usize,
    chunk_count: usize,
) -> &mut [u32] {
    if offsets.len() < len + 64 * chunk_count {
        offsets.resize(len + len / 4 + 64 * chunk_count, 0);
    }
    offsets
}

/// Returns the offset after the line break at `offset`.
#[inline(always)]
pub(super) fn skip_line_break(bytes: &[u8], offset: usize) -> usize {
    offset + 1 + usize::from(bytes.get(offset..offset + 2) == Some(b"\r\n"))
}

/// Converts the masks of CR and LF to the mask of the first byte of each line break.
#[derive(Default)]
pub(crate) struct LineBreakMasker {
    /// 1 if the previous chunk ended in CR.
    carry: u64,
}

impl LineBreakMasker {
    #[inline(always)]
    pub(crate) fn find_starts(&mut self, cr: u64, lf: u64) -> u64 {
        let after_cr = cr << 1 | self.carry;
        self.carry = cr >> 63;
        cr | lf & !after_cr
    }
}
