//! Copying a batch of pairs into a page.

use super::page::{Page, get_memory_cost};
use super::record::{get_record_size, write_header};
use super::{PART_LEN, RecordLayout, TASK_LEN};
use crate::util::buffer::{ByteStringArray, PADDING_BYTES, copy_padded};

/// A batch of pairs, with their part and task prefixes.
pub(super) struct PrefixedBatch<'a> {
    pub(super) keys: &'a ByteStringArray,
    pub(super) values: &'a ByteStringArray,
    /// One for each pair, if the layout has them.
    pub(super) parts: &'a [u16],
    pub(super) task: [u8; TASK_LEN],
}

/// Samples one record for each `stride` bytes of memory cost.
#[derive(Clone, Copy, Default)]
pub(super) struct Sampler {
    pub(super) stride: usize,
    /// The cost still to be appended before the next sample.
    pub(super) cost_until_next: usize,
}

impl PrefixedBatch<'_> {
    pub(super) fn get_record_size(&self, index: usize, layout: RecordLayout) -> usize {
        let key_len = layout.part_len() + self.keys.get(index).len();
        let value_len = layout.task_len() + self.values.get(index).len();
        get_record_size(key_len, value_len)
    }

    /// Appends the pairs from `first_index` on that fit in `page`. Returns the index of the next.
    pub(super) fn append(
        &self,
        first_index: usize,
        layout: RecordLayout,
        page: &mut Page,
        sampler: &mut Sampler,
    ) -> usize {
        let append = match (layout.part_len(), layout.task_len()) {
            (0, 0) => Self::append_with::<0, 0>,
            (0, _) => Self::append_with::<0, TASK_LEN>,
            (_, 0) => Self::append_with::<PART_LEN, 0>,
            (_, _) => Self::append_with::<PART_LEN, TASK_LEN>,
        };
        append(self, first_index, page, sampler)
    }

    fn append_with<const PART: usize, const TASK: usize>(
        &self,
        first_index: usize,
        page: &mut Page,
        sampler: &mut Sampler,
    ) -> usize {
        let [mut key_start, mut value_start] =
            [self.keys, self.values].map(|array| array.range(first_index).start);
        let page_size = page.bytes.len();
        let task = self.task;
        let mut cursor = AppendCursor::<PART, TASK> {
            keys: &self.keys.bytes().padded()[key_start..],
            values: &self.values.bytes().padded()[value_start..],
            free_space: &mut page.bytes[page.len..],
        };
        let mut cost_until_sample = sampler.cost_until_next;
        let mut next_index = first_index;
        let ends = self.keys.ends()[first_index..]
            .iter()
            .zip(&self.values.ends()[first_index..]);
        for (&key_end, &value_end) in ends {
            let key_len = key_end - key_start;
            let value_len = value_end - value_start;
            let part = if PART > 0 { self.parts[next_index] } else { 0 };
            let record_offset = page_size - cursor.free_space.len();
            #[expect(
                clippy::if_same_then_else,
                reason = "the first branch is compiled without bounds checks"
            )]
            let size = if cursor.fits_fast_path(key_len, value_len) {
                cursor.copy_pair(key_len, value_len, part, task)
            } else if cursor.free_space.len()
                >= get_record_size(PART + key_len, TASK + value_len) + PADDING_BYTES
            {
                cursor.copy_pair(key_len, value_len, part, task)
            } else {
                break;
            };
            cost_until_sample = cost_until_sample
                .checked_sub(get_memory_cost(size, 1))
                .unwrap_or_else(|| {
                    page.sample_offsets.push(record_offset as u32);
                    sampler.stride
                });
            key_start = key_end;
            value_start = value_end;
            next_index += 1;
        }
        page.len = page_size - cursor.free_space.len();
        sampler.cost_until_next = cost_until_sample;
        page.record_count += next_index - first_index;
        next_index
    }
}

/// The unread keys and values, and the unused part of the page. Each ends in padding.
struct AppendCursor<'a, const PART: usize, const TASK: usize> {
    keys: &'a [u8],
    values: &'a [u8],
    free_space: &'a mut [u8],
}

impl<const PART: usize, const TASK: usize> AppendCursor<'_, PART, TASK> {
    /// Whether the next pair is short, and far from the end of the page.
    #[inline(always)]
    fn fits_fast_path(&self, key_len: usize, value_len: usize) -> bool {
        key_len <= PADDING_BYTES
            && value_len <= PADDING_BYTES
            && self.free_space.len()
                >= get_record_size(PART + PADDING_BYTES, TASK + PADDING_BYTES) + PADDING_BYTES
            && self.keys.len() >= PADDING_BYTES
            && self.values.len() >= PADDING_BYTES
    }

    /// Copies the next pair to the page, and returns the size of its record.
    #[inline(always)]
    fn copy_pair(
        &mut self,
        key_len: usize,
        value_len: usize,
        part: u16,
        task: [u8; TASK_LEN],
    ) -> usize {
        let free_space = std::mem::take(&mut self.free_space);
        let key_offset = write_header(free_space, PART + key_len, TASK + value_len);
        free_space[key_offset..][..PART].copy_from_slice(&part.to_be_bytes()[..PART]);
        copy_padded(&mut free_space[key_offset + PART..], self.keys, 0..key_len);
        let value_offset = key_offset + PART + key_len;
        free_space[value_offset..][..TASK].copy_from_slice(&task[..TASK]);
        let value_space = &mut free_space[value_offset + TASK..];
        copy_padded(value_space, self.values, 0..value_len);
        let size = value_offset + TASK + value_len;
        self.keys = &self.keys[key_len..];
        self.values = &self.values[value_len..];
        self.free_space = &mut free_space[size..];
        size
    }
}
