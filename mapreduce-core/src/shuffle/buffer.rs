//! One worker's shuffle buffer: pages that it fills, and spills when they reach its limit.
//! The *memory cost* of records is their size in bytes plus that of the index that sorts them.

use super::RecordLayout;
use super::append::{PrefixedBatch, Sampler};
use super::page::{Page, PartitionScratch};
use super::parts::KeySample;
use super::resident::choose_splitters;
use super::run::{Run, RunWriter, SpillFiles, downsample_indexes};
use super::sort::RangeSorter;
use crate::cancel::Cancel;
use crate::error::{Error, ErrorKind, Result};
use crate::util::buffer::PADDING_BYTES;
use crate::util::os_hints::HUGE_PAGE_BYTES;
use crate::util::parallel;

/// Limits the pages of all workers together: each uses two of Linux's 65,530 mappings per process.
const MAX_PAGES: usize = 8 << 10;
/// The largest memory cost between two sampled keys. A nearly empty buffer samples more often.
const MAX_SAMPLE_STRIDE: usize = 8 << 10;

pub(super) struct WorkerBuffer {
    /// Selects the spill file that it writes to.
    id: usize,
    layout: RecordLayout,
    /// The most memory that it may hold, also while spilling.
    limit_bytes: usize,
    /// The last page is being filled.
    pub(super) pages: Vec<Page>,
    /// Empty pages from the last spill.
    spare_pages: Vec<Page>,
    /// The memory cost of the pages before the last, including their unused capacity.
    closed_page_cost: usize,
    sampler: Sampler,
    /// The size of the largest batch, which is an upper bound for the longest pair.
    pub(super) max_batch_bytes: usize,
    pub(super) runs: Vec<Run>,
    pub(super) key_sample: Option<KeySample>,
}

impl WorkerBuffer {
    pub(super) fn new(id: usize, layout: RecordLayout, key_sample: Option<KeySample>) -> Self {
        Self {
            id,
            layout,
            limit_bytes: 0,
            pages: Vec::new(),
            spare_pages: Vec::new(),
            closed_page_cost: 0,
            sampler: Sampler::default(),
            max_batch_bytes: 0,
            runs: Vec::new(),
            key_sample,
        }
    }

    pub(super) fn set_limit(&mut self, limit_bytes: usize) {
        self.limit_bytes = limit_bytes;
        self.spare_pages.clear();
    }

    /// The size limit of a page, and of each kind of scratch space.
    fn sixteenth_of_limit(&self) -> usize {
        self.limit_bytes / 16
    }

    fn choose_page_size(&self) -> usize {
        let target_size = self.limit_bytes / MAX_PAGES * parallel::get_thread_count();
        let target_size = target_size
            .next_multiple_of(HUGE_PAGE_BYTES)
            .clamp(HUGE_PAGE_BYTES, 1 << 30);
        match self.sixteenth_of_limit() {
            limit @ HUGE_PAGE_BYTES.. => target_size.min(limit / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES),
            limit => limit.max(1 << 10),
        }
    }

    pub(super) fn get_memory_cost(&self) -> usize {
        self.closed_page_cost + self.pages.last().map_or(0, Page::get_record_cost)
    }

    /// Four sixteenths are reserved: for the open page, the page that partitioning scatters
    /// to, the scratch space of partitioning and sorting, and the runs' sparse indexes.
    pub(super) fn is_full(&self) -> bool {
        self.get_memory_cost() >= 12 * self.sixteenth_of_limit()
    }

    pub(super) fn append(&mut self, pairs: &PrefixedBatch<'_>) -> Result<()> {
        let batch_bytes = pairs.keys.bytes().len() + pairs.values.bytes().len();
        self.max_batch_bytes = self.max_batch_bytes.max(batch_bytes);
        self.sampler.stride = (self.get_memory_cost() / 256).min(MAX_SAMPLE_STRIDE);
        let mut pair_index = 0;
        while pair_index < pairs.keys.len() {
            self.reserve_record(pairs.get_record_size(pair_index, self.layout))?;
            let page = self.pages.last_mut().expect("`reserve_record` adds a page");
            pair_index = pairs.append(pair_index, self.layout, page, &mut self.sampler);
        }
        Ok(())
    }

    fn reserve_record(&mut self, size: usize) -> Result<()> {
        if let Some(last) = self.pages.last() {
            if last.remaining_capacity() >= size {
                return Ok(());
            }
            self.closed_page_cost += last.get_full_cost();
        }
        if u32::try_from(size + PADDING_BYTES).is_err() {
            return Err(Error::new(
                ErrorKind::Encoding,
                format_args!("a pair of {size} bytes is over the limit of 4 GiB"),
            ));
        }
        let page = if size + PADDING_BYTES > self.choose_page_size() {
            // Spare pages are resident, so release as many as this one replaces.
            let replaced_count = size.div_ceil(self.choose_page_size());
            let kept_count = self.spare_pages.len().saturating_sub(replaced_count);
            self.spare_pages.truncate(kept_count);
            Page::new(size + PADDING_BYTES, true)?
        } else if let Some(page) = self.spare_pages.pop() {
            page
        } else {
            // A small job touches only the start of its one page.
            Page::new(self.choose_page_size(), !self.pages.is_empty())?
        };
        self.pages.push(page);
        self.sampler.cost_until_next = 0;
        Ok(())
    }

    /// Writes the pages as one sorted run, and keeps them for reuse.
    pub(super) fn spill(&mut self, files: &SpillFiles, cancel: &Cancel) -> Result<()> {
        if self.pages.is_empty() {
            return Ok(());
        }
        // The sort index needs the memory of the unused pages.
        self.spare_pages.clear();
        let splitters = choose_splitters(&self.pages, 1, &[]);
        let mut scratch = PartitionScratch::default();
        for page in &mut self.pages {
            cancel.check()?;
            page.partition(&splitters, &mut scratch)?;
        }
        drop(scratch);

        let run_bytes = self.pages.iter().map(|page| page.len as u64).sum();
        let scratch_bytes = self.sixteenth_of_limit();
        let mut run = RunWriter::new(files, self.id, run_bytes, scratch_bytes / 4, scratch_bytes)?;
        let mut sorter = RangeSorter::new(&self.pages, self.layout, scratch_bytes);
        for range in 0..splitters.range_count() {
            cancel.check()?;
            sorter.sort(&splitters, range);
            for (bytes, record) in sorter.sorted() {
                run.push(bytes, record)?;
            }
        }
        self.runs.push(run.finish()?);
        tracing::debug!(buffer = self.id, bytes = run_bytes, "spilled a sorted run");
        downsample_indexes(&mut self.runs, scratch_bytes);
        let page_size = self.choose_page_size();

        self.closed_page_cost = 0;
        self.spare_pages.extend(
            self.pages
                .drain(..)
                .filter(|page| page.bytes.len() == page_size),
        );
        self.spare_pages.iter_mut().for_each(Page::clear);
        Ok(())
    }
}
