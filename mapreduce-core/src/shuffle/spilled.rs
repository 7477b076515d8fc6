//! A shuffle that is stored on disk.

use super::merge::LoserTree;
use super::record::has_more_bytes;
use super::run::{Run, RunWriter, SpillFiles};
use super::splitters::Splitters;
use super::{RangeReader, RecordLayout, ValueOrder};
use crate::cancel::Cancel;
use crate::error::Result;
use crate::operator::groups::{GroupBatch, GroupSource};
use crate::util::parallel;

/// The memory that a merge needs for each run, in addition to its block.
const RUN_READER_BYTES: usize = 256;

/// Sorted runs. Those of one worker are in the order in which it wrote them.
pub(super) struct SpilledShuffle {
    pub(super) runs: Vec<Run>,
}

impl SpilledShuffle {
    /// Whether one reader can merge all the runs in `reader_bytes`. It can always merge two.
    pub(super) fn is_mergeable_within(&self, reader_bytes: usize) -> bool {
        get_fan_in(&self.runs, reader_bytes) == self.runs.len()
    }

    /// Merges groups of adjacent runs into `files`, on `thread_count` threads of `reader_bytes` each.
    pub(super) fn run_merge_pass(
        &mut self,
        files: &SpillFiles,
        order: ValueOrder,
        thread_count: usize,
        reader_bytes: usize,
        cancel: &Cancel,
    ) -> Result<()> {
        let max_fan_in = self.runs.len().div_ceil(thread_count).max(2);
        let mut remaining = self.runs.as_slice();
        let mut groups = Vec::new();
        while !remaining.is_empty() {
            let fan_in = get_fan_in(remaining, reader_bytes).min(max_fan_in);
            groups.extend(remaining.split_off(..fan_in));
        }
        tracing::debug!(
            input_runs = self.runs.len(),
            output_runs = groups.len(),
            "starting a merge pass"
        );
        let block_bytes = reader_bytes / 16;
        let index_bytes = reader_bytes * thread_count / 8 / groups.len();
        let merge_group = |writer_id, runs: &[Run]| {
            let run_bytes = runs.iter().map(Run::len).sum();
            let mut writer = RunWriter::new(files, writer_id, run_bytes, block_bytes, index_bytes)?;
            let mut merge = LoserTree::new(runs, order);
            merge.open(&[], None, 0)?;
            while let Some((reader, _)) = merge.peek() {
                cancel.check()?;
                writer.push(&reader.bytes, reader.start..reader.offsets.end)?;
                merge.advance()?;
            }
            writer.finish()
        };
        let chunks = groups.chunks(groups.len().div_ceil(thread_count));
        let merged = parallel::map(chunks.enumerate(), |(writer_id, groups)| {
            Vec::from_iter(groups.iter().map(|runs| merge_group(writer_id, runs)))
        });
        self.runs = merged.into_iter().flatten().collect::<Result<_>>()?;
        Ok(())
    }

    /// Sampled keys, each with the bytes that it stands for.
    pub(super) fn get_key_sample(&self) -> Vec<(&[u8], usize)> {
        self.runs.iter().flat_map(Run::index_entries).collect()
    }

    pub(super) fn create_reader<'a>(
        &'a self,
        splitters: &'a Splitters,
        layout: RecordLayout,
    ) -> impl RangeReader {
        SpilledReader {
            merge: LoserTree::new(&self.runs, layout.order),
            splitters,
            layout,
        }
    }
}

/// How many of the first `runs` one merge can read within `reader_bytes`.
fn get_fan_in(runs: &[Run], reader_bytes: usize) -> usize {
    let mut used_bytes = 0;
    let fitting_runs = runs.iter().take_while(|run| {
        used_bytes += run.max_block_bytes + RUN_READER_BYTES;
        used_bytes <= reader_bytes
    });
    fitting_runs.count().max(2).min(runs.len())
}

struct SpilledReader<'a> {
    merge: LoserTree<'a>,
    splitters: &'a Splitters,
    layout: RecordLayout,
}

impl RangeReader for SpilledReader<'_> {
    fn open(&mut self, range: usize) -> Result<()> {
        self.merge.open(
            self.splitters.lower_bound(range),
            self.splitters.upper_bound(range),
            self.splitters.shared_prefix_len(range),
        )
    }
}

impl GroupSource for SpilledReader<'_> {
    fn fill(&mut self, batch: &mut GroupBatch) -> Result<()> {
        let mut last_digit = None;
        while let Some((reader, digit)) = self.merge.peek() {
            let key = &reader.key()[self.layout.part_len()..];
            let same_key = last_digit == Some(digit)
                && (!has_more_bytes(digit) || batch.last_key() == Some(key));
            if batch.is_full() {
                batch.continues = same_key;
                break;
            }
            if !same_key {
                batch.start_group_padded(
                    &reader.bytes,
                    reader.offsets.key + self.layout.part_len()..reader.offsets.value,
                );
            }
            let value = reader.offsets.value + self.layout.task_len()..reader.offsets.end;
            batch.values.push_padded(&reader.bytes, value);
            last_digit = Some(digit);
            self.merge.advance()?;
        }
        Ok(())
    }
}
