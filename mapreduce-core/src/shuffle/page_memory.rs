//! The memory of a page.
//!
//! It is an anonymous mapping. Untouched capacity then costs nothing, and a dropped page leaves the
//! resident set at once, which an allocator does not guarantee.

use std::ops::{Deref, DerefMut, Range};

use memmap2::MmapMut;

use crate::error::{Error, ErrorKind, Result};
use crate::util::os_hints::{HUGE_PAGE_BYTES, advise_huge_pages};

pub(super) struct PageMemory {
    /// With huge pages it has a gap that is never touched. That lets them be aligned, and keeps Linux
    /// from merging it with an adjacent mapping, for which it would wait on another worker's page fault.
    map: MmapMut,
    usable_range: Range<usize>,
}

impl PageMemory {
    pub(super) fn new(len: usize, use_huge_pages: bool) -> Result<Self> {
        let alignment_gap = if use_huge_pages && len >= HUGE_PAGE_BYTES {
            HUGE_PAGE_BYTES
        } else {
            0
        };
        let mut map = MmapMut::map_anon(len + alignment_gap).map_err(|error| {
            let context = format!("cannot map {len} bytes of memory (lower --memory)");
            Error::with_source(ErrorKind::Spill, context, error)
        })?;
        let start = map
            .as_ptr()
            .align_offset(HUGE_PAGE_BYTES)
            .min(alignment_gap);
        let usable_range = start..start + len;
        if use_huge_pages {
            advise_huge_pages(&mut map[usable_range.clone()]);
        }
        Ok(Self { map, usable_range })
    }
}

impl Deref for PageMemory {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.map[self.usable_range.clone()]
    }
}

impl DerefMut for PageMemory {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.usable_range.clone()]
    }
}
