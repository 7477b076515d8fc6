//! The records that an index points to.

use std::ops::Range;

use super::radix::IndexEntry;
use crate::shuffle::TASK_LEN;
use crate::shuffle::page::Page;
use crate::shuffle::record::{
    RecordOffsets, common_prefix_len, has_more_bytes, read_digit, with_record,
};
use crate::util::buffer::{ByteBuf, ByteStringArray};
use crate::util::os_hints::prefetch_at;

/// A padded buffer, and the byte range of some records in it.
pub(super) type RecordRange<'a> = (&'a [u8], Range<usize>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SortField {
    Key,
    Value,
    /// The task number before the value.
    Task,
}

/// The records of a range: in `pages`, or in `gathered` if `pages` is empty.
#[derive(Clone, Copy)]
pub(super) struct RecordBuffers<'a> {
    pub(super) pages: &'a [Page],
    pub(super) gathered: &'a [u8],
}

impl<'a> RecordBuffers<'a> {
    #[inline(always)]
    pub(super) fn new(pages: &'a [Page], gathered: Option<&'a ByteBuf>) -> Self {
        Self {
            pages: if gathered.is_some() { &[] } else { pages },
            gathered: gathered.map_or(&[], ByteBuf::padded),
        }
    }

    /// The buffer that holds the entry's record. It is padded.
    #[inline(always)]
    fn buffer(self, entry: &IndexEntry) -> &'a [u8] {
        (self.pages.get(entry.page as usize)).map_or(self.gathered, |page| &page.bytes)
    }

    #[inline(always)]
    pub(super) fn get(self, entry: &IndexEntry) -> (&'a [u8], RecordOffsets) {
        let bytes = self.buffer(entry);
        (bytes, RecordOffsets::parse(bytes, entry.offset as usize))
    }

    /// Copies the selected bytes of each item's record to `destination`, up to `max_bytes` in all.
    #[inline(always)]
    pub(super) fn gather<'e, T>(
        self,
        destination: &mut ByteStringArray,
        items: &'e [T],
        max_bytes: usize,
        get_entry: impl Fn(&'e T) -> &'e IndexEntry,
        select_bytes: impl Fn(RecordOffsets) -> Range<usize>,
    ) {
        macro_rules! gather {
            ($records:expr) => {
                destination.gather(
                    items,
                    max_bytes,
                    #[inline(always)]
                    |item, writer| {
                        let entry = get_entry(item);
                        let bytes = $records.buffer(entry);
                        let start = entry.offset as usize;
                        with_record(
                            bytes,
                            start,
                            #[inline(always)]
                            |bytes, offsets| writer.add(bytes, select_bytes(offsets)),
                        )
                    },
                )
            };
        }
        // The first loop is compiled without the page lookup.
        match self.pages {
            [] => gather!(Self { pages: &[], ..self }),
            _ => gather!(self),
        }
    }

    /// Starts loading the entries' records, unless they are gathered.
    #[inline]
    pub(super) fn prefetch(self, entries: &[IndexEntry]) {
        for entry in entries {
            let Some(page) = self.pages.get(entry.page as usize) else {
                return;
            };
            prefetch_at(page.bytes.as_ptr(), entry.offset as usize);
        }
    }

    #[inline(always)]
    fn field(self, entry: &IndexEntry, field: SortField, depth: usize) -> (&'a [u8], Range<usize>) {
        let (bytes, offsets) = self.get(entry);
        match field {
            SortField::Key => (bytes, offsets.key + depth..offsets.value),
            SortField::Value => (bytes, offsets.value + depth..offsets.end),
            SortField::Task => (bytes, offsets.value + depth..offsets.value + TASK_LEN),
        }
    }

    /// Returns whether the field continues after any entry's digit.
    #[inline(always)]
    pub(super) fn load_digits(
        self,
        entries: &mut [IndexEntry],
        field: SortField,
        depth: usize,
    ) -> bool {
        let mut all_bits = 0;
        for entry in entries {
            let (bytes, range) = self.field(entry, field, depth);
            entry.digit = read_digit(bytes, range);
            all_bits |= entry.digit;
        }
        has_more_bytes(all_bits)
    }

    /// How many bytes after `depth` all the entries share, so that a long tie is skipped in one step.
    pub(super) fn count_shared_bytes(
        self,
        entries: &[IndexEntry],
        field: SortField,
        depth: usize,
    ) -> usize {
        let get_suffix = |entry| {
            let (bytes, range) = self.field(entry, field, depth);
            &bytes[range]
        };
        let first = get_suffix(&entries[0]);
        entries[1..].iter().fold(first.len(), |shared, entry| {
            common_prefix_len(&first[..shared], get_suffix(entry))
        })
    }
}
