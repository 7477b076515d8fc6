use super::resident::ResidentShuffle;
use super::spilled::SpilledShuffle;
use super::splitters::Splitters;
use super::{RangeReader, RecordLayout};

/// A finished shuffle, divided into key ranges. It can be read any number of times.
pub(crate) struct FinishedShuffle {
    pub(super) layout: RecordLayout,
    pub(super) splitters: Splitters,
    /// The first key of each part but the first.
    pub(super) part_start_keys: Vec<Box<[u8]>>,
    /// How many workers may read it at once: fewer than all if long pairs would exceed the budget.
    pub(crate) max_reader_count: usize,
    pub(super) data: ShuffleData,
}

pub(super) enum ShuffleData {
    Resident(ResidentShuffle),
    Spilled(SpilledShuffle),
}

impl FinishedShuffle {
    pub(crate) fn range_count(&self) -> usize {
        self.splitters.range_count()
    }

    /// The output part to which the keys of `range` belong.
    pub(crate) fn get_part(&self, range: usize) -> usize {
        let lower_bound = self.splitters.lower_bound(range);
        (self.part_start_keys).partition_point(|start| **start <= *lower_bound)
    }

    /// The memory of its pages, and of the index that sorting them needs.
    pub(crate) fn resident_bytes(&self) -> usize {
        match &self.data {
            ShuffleData::Resident(resident) => resident.get_memory_cost(),
            ShuffleData::Spilled(_) => 0,
        }
    }

    /// The reader may use `scratch_bytes` in addition to [`Self::resident_bytes`].
    pub(crate) fn create_reader(&self, scratch_bytes: usize) -> Box<dyn RangeReader + '_> {
        match &self.data {
            ShuffleData::Resident(resident) => {
                Box::new(resident.create_reader(&self.splitters, self.layout, scratch_bytes))
            }
            ShuffleData::Spilled(spilled) => {
                Box::new(spilled.create_reader(&self.splitters, self.layout))
            }
        }
    }
}
