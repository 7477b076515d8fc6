//! Limits the split size of a small input, so that a slow mapper uses all workers.

use crate::format::input_file::InputFile;

/// With this many splits for each worker, the last split adds at most a quarter to the run time.
const SPLITS_PER_WORKER: u64 = 4;

#[derive(Clone, Copy)]
pub(super) struct SplitSizer {
    /// The stored size of all files that have a length: a lower bound of the text size.
    known_bytes: u64,
    /// `None` disables the limit: there is one worker, or the user has set the split size.
    worker_count: Option<u64>,
}

impl SplitSizer {
    pub(super) fn new(files: &[InputFile], threads: usize, split_bytes: Option<usize>) -> Self {
        let lengths = files.iter().filter_map(|file| file.length);
        Self {
            known_bytes: lengths.fold(0, u64::saturating_add),
            worker_count: (threads > 1 && split_bytes.is_none()).then_some(threads as u64),
        }
    }

    /// The size limit for a split, given that the input has at least `observed_bytes`. The splits
    /// of a pipe therefore start at one record and grow geometrically.
    pub(super) fn max_split_bytes(self, observed_bytes: u64) -> usize {
        self.worker_count.map_or(usize::MAX, |count| {
            let bytes = self.known_bytes.max(observed_bytes) / (count * SPLITS_PER_WORKER);
            usize::try_from(bytes.max(1)).unwrap_or(usize::MAX)
        })
    }

    /// Whether a file of `length` bytes is more than one worker's share of the input.
    pub(super) fn exceeds_worker_share(self, length: u64) -> bool {
        (self.worker_count).is_some_and(|count| length > self.known_bytes / count)
    }
}
