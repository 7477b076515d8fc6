//! Reads encoded pairs from the shuffle, or from the pair files of an earlier job.

use std::io::{self, Read};
use std::path::Path;

use tempfile::NamedTempFile;

use super::error::{Context, cluster_error};
use super::manifest::DataFile;
use super::streaming::rawbytes::{self, FrameReader};
use crate::error::Result;
use crate::operator::groups::{GroupBatch, GroupSource};
use crate::operator::side::{BatchVisitor, MaterializedPairs, SideData, SideLoader};
use crate::shuffle::ValueOrder;
use crate::storage::file_system::FileSystem;
use crate::storage::registry::get_cluster_file_system;

/// Keeps a `hadoop fs -cat` within the size limit of a command line.
pub(super) const MAX_FILES_PER_READ: usize = 500;
const READ_CONTEXT: &str = "cannot read intermediate pairs";

pub(super) struct PairReader {
    frames: FrameReader,
    /// Whether `frames` is at a pair that has not been returned yet.
    has_pair: bool,
    /// The frame layout, if the frames come from the shuffle.
    shuffle_order: Option<ValueOrder>,
    /// Whether consecutive pairs with equal keys form one group.
    groups_by_key: bool,
}

impl PairReader {
    pub(super) fn new(input: Box<dyn Read + Send>, groups_by_key: bool) -> Result<Self> {
        let mut frames = FrameReader::new(input);
        Ok(Self {
            has_pair: frames.advance().context(READ_CONTEXT)?,
            frames,
            shuffle_order: None,
            groups_by_key,
        })
    }

    /// Reads a reducer's input. Passes the event frames at its start to `relay_event`.
    pub(super) fn from_shuffle(
        input: Box<dyn Read + Send>,
        order: ValueOrder,
        mut relay_event: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<Self> {
        let mut reader = Self::new(input, true)?;
        reader.shuffle_order = Some(order);
        while reader.has_pair
            && let Some(key) = rawbytes::decode_event_key(&reader.frames.key)
        {
            relay_event(key, &reader.frames.value)?;
            reader.has_pair = reader.frames.advance().context(READ_CONTEXT)?;
        }
        Ok(reader)
    }

    /// Calls `visit` with each batch of ungrouped pairs.
    pub(super) fn scan(mut self, visit: BatchVisitor<'_>) -> Result<()> {
        let mut batch = GroupBatch::default();
        self.groups_by_key = false;
        while self.refill(&mut batch)? {
            visit(&batch.keys, &batch.values)?;
        }
        Ok(())
    }
}

impl GroupSource for PairReader {
    fn fill(&mut self, batch: &mut GroupBatch) -> Result<()> {
        while self.has_pair {
            let FrameReader { key, value, .. } = &self.frames;
            let (key, value) = match self.shuffle_order {
                Some(order) => rawbytes::decode_pair(order, key, value)
                    .ok_or_else(|| cluster_error("invalid key in the shuffle"))?,
                None => (key.into(), &value[..]),
            };
            let continues_group = self.groups_by_key && batch.last_key() == Some(&key);
            if batch.is_full() {
                batch.continues = continues_group;
                break;
            }
            if !continues_group {
                batch.start_group(&key);
            }
            batch.values.push(value);
            self.has_pair = self.frames.advance().context(READ_CONTEXT)?;
        }
        Ok(())
    }
}

/// Reads `files`, which are all on one file system, as one stream.
pub(super) fn open_concatenated(
    files: &[DataFile],
    remote: &dyn FileSystem,
) -> Box<dyn Read + Send> {
    let urls: Vec<_> = files.iter().map(|file| file.url.clone()).collect();
    match urls.first() {
        Some(url) => get_cluster_file_system(url, remote).read(&urls),
        None => Box::new(io::empty()),
    }
}

/// Loads a side input from its pair files, through a local copy in `temp_directory`.
pub(super) fn load_side_input(
    load: &SideLoader,
    files: &[DataFile],
    remote: &dyn FileSystem,
    temp_directory: &Path,
) -> Result<SideData> {
    let mut copy = NamedTempFile::new_in(temp_directory).context(READ_CONTEXT)?;
    for files in files.chunks(MAX_FILES_PER_READ) {
        io::copy(&mut open_concatenated(files, remote), &mut copy).context(READ_CONTEXT)?;
    }
    load(&LocalPairFile(copy))
}

struct LocalPairFile(NamedTempFile);

impl MaterializedPairs for LocalPairFile {
    fn scan(&self, visit: BatchVisitor<'_>) -> Result<()> {
        let file = self.0.reopen().context(READ_CONTEXT)?;
        PairReader::new(Box::new(file), false)?.scan(visit)
    }
}
