//! A reused buffer that is checked for UTF-8 once, and then sliced as text for free.
//!
//! Checking each line or cell by itself costs more than finding it.
#![expect(unsafe_code, reason = "a `String` would be validated without SIMD")]

use std::io::{self, Read};
use std::ops::Range;

use crate::storage::source::read_uninterrupted;

const PAGE_BYTES: usize = 4096;

#[derive(Default)]
pub(crate) struct TextBuffer {
    /// At least `start + len` long. It never shrinks with `len`, so it is zeroed only once.
    data: Vec<u8>,
    /// Where the text starts: in the middle of a page. On AMD Zen 3 the kernel copies five times as
    /// slowly to an address 1 to 31 bytes further into its page than the source, which is where a large
    /// allocation and a round file offset would put it.
    start: usize,
    len: usize,
    /// The first `validated_len` bytes of the text are UTF-8. Whatever writes there resets this.
    validated_len: usize,
}

impl TextBuffer {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.data[self.start..][..self.len]
    }

    /// The part that [`validate`](Self::validate) accepted: its whole range, or nothing.
    #[inline(always)]
    pub(crate) fn validated(&self) -> &str {
        // SAFETY: `validate` alone raises `validated_len`, to a length that it has checked to be in bounds
        // and UTF-8. `clear` resets it, `grow` moves the text whole, and `fill` writes only from
        // `len` on, which is no less.
        unsafe {
            str::from_utf8_unchecked(
                self.data
                    .get_unchecked(self.start..self.start + self.validated_len),
            )
        }
    }

    /// Checks `range`, after blanking what precedes it, which may start within a character.
    pub(crate) fn validate(&mut self, range: Range<usize>) {
        self.validated_len = 0;
        self.data[self.start..][..range.start].fill(b' ');
        if simdutf8::basic::from_utf8(&self.bytes()[..range.end]).is_ok() {
            self.validated_len = range.end;
        }
    }

    pub(crate) fn clear(&mut self) {
        self.len = 0;
        self.validated_len = 0;
    }

    /// Appends up to `count` bytes of `reader`. Returns whether `reader` reached its end.
    pub(crate) fn fill(&mut self, reader: &mut dyn Read, count: usize) -> io::Result<bool> {
        let end = self.len + count;
        while self.len < end {
            if self.len == self.capacity() {
                // In steps, so that a small input touches little memory.
                self.grow(end.min((4 * self.len).max(PAGE_BYTES)));
            }
            let free_end = end.min(self.capacity());
            let free = &mut self.data[self.start..][self.len..free_end];
            match read_uninterrupted(reader, free)? {
                0 => return Ok(true),
                read_len => self.len += read_len.min(free.len()),
            }
        }
        Ok(false)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.data.len() - self.start
    }

    fn grow(&mut self, capacity: usize) {
        self.data.resize(capacity + PAGE_BYTES, 0);
        let start = (PAGE_BYTES / 2).wrapping_sub(self.data.as_ptr().addr()) % PAGE_BYTES;
        (self.data).copy_within(self.start..self.start + self.len, start);
        self.data.truncate(start + capacity);
        self.start = start;
    }
}
