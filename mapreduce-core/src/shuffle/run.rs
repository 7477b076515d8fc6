//! Sorted runs on disk.
//!
//! A run is a contiguous range of a spill file: blocks of whole records, each after a [`BlockHeader`]. Many runs
//! share a few files, so their number is not limited by that of open files. Only a sparse index stays
//! in memory: the offsets and first keys of some blocks, for seeking and for choosing splitters.

use std::sync::Arc;

use parking_lot::Mutex;

use super::record::RecordOffsets;
use super::splitters::truncate_key;
use crate::error::Result;
use crate::util::buffer::{ByteBuf, ByteStringArray, PADDING_BYTES};
use crate::util::temp::{TempDir, TempFile};

/// The kernel serializes writes to one file, so there are several.
const FILE_COUNT: usize = 4;
/// A merge holds one block of each run, and reads one with each system call.
const MAX_BLOCK_BYTES: usize = 16 << 10;
const WRITE_BUFFER_BYTES: usize = 256 << 10;

/// The files of one shuffle, or of one pass over it. Each is created at its first use.
pub(super) struct SpillFiles {
    pub(super) temp_dir: Arc<TempDir>,
    files: [Mutex<Option<Arc<TempFile>>>; FILE_COUNT],
}

impl SpillFiles {
    pub(super) fn new(temp_dir: Arc<TempDir>) -> Self {
        let files = Default::default();
        Self { temp_dir, files }
    }

    fn get_file(&self, writer_id: usize) -> Result<Arc<TempFile>> {
        let mut slot = self.files[writer_id % FILE_COUNT].lock();
        Ok(match &*slot {
            Some(file) => file.clone(),
            None => slot.insert(Arc::new(self.temp_dir.create_file()?)).clone(),
        })
    }
}

/// Three little-endian `u32`s. The checksum covers the other two, and the block.
#[derive(Clone, Copy, Default)]
struct BlockHeader {
    checksum: u32,
    len: u32,
    last_record_offset: u32,
}

impl BlockHeader {
    const SIZE: usize = 12;

    fn new(block: &[u8], last_record_offset: u32) -> Self {
        let mut hasher = crc32fast::Hasher::new_with_initial(last_record_offset);
        hasher.update(block);
        Self {
            checksum: hasher.finalize(),
            len: block.len() as u32,
            last_record_offset,
        }
    }

    fn read(bytes: &[u8]) -> Self {
        let [checksum, len, last_record_offset] =
            std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index]));
        Self {
            checksum,
            len,
            last_record_offset,
        }
    }

    fn write(self, destination: &mut [u8]) {
        destination[..Self::SIZE].copy_from_slice(
            [self.checksum, self.len, self.last_record_offset]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
    }
}

pub(super) struct Run {
    file: Arc<TempFile>,
    start: u64,
    end: u64,
    pub(super) max_block_bytes: usize,
    /// The sparse index: truncated first keys, and the offsets of their blocks. It always has an
    /// entry for the first block.
    index_keys: ByteStringArray,
    index_offsets: Vec<u64>,
}

impl Run {
    /// In bytes.
    pub(super) fn len(&self) -> u64 {
        self.end - self.start
    }

    /// Each index entry's key, and the bytes from its offset to the next entry's.
    pub(super) fn index_entries(&self) -> impl Iterator<Item = (&[u8], usize)> {
        let ends = self.index_offsets.iter().skip(1).chain([&self.end]);
        let sizes = self
            .index_offsets
            .iter()
            .zip(ends)
            .map(|(start, end)| (end - start) as usize);
        self.index_keys.iter().zip(sizes)
    }

    /// The memory of the sparse index, including what choosing splitters from it takes.
    fn get_index_bytes(&self) -> usize {
        self.index_keys.bytes().len() + 48 * self.index_offsets.len()
    }

    /// Drops index entries until they are `gap` bytes apart.
    fn downsample(&mut self, gap: u64) {
        let keys = std::mem::take(&mut self.index_keys);
        for (key, offset) in keys.iter().zip(std::mem::take(&mut self.index_offsets)) {
            if self
                .index_offsets
                .last()
                .is_none_or(|last| offset - last >= gap)
            {
                self.index_keys.push(key);
                self.index_offsets.push(offset);
            }
        }
    }
}

/// Keeps the sparse indexes of all `runs` within `limit_bytes`, beyond one entry for each run.
pub(super) fn downsample_indexes(runs: &mut [Run], limit_bytes: usize) {
    let entry_count: usize = runs.iter().map(|run| run.index_offsets.len()).sum();
    if entry_count > 2 * runs.len()
        && runs.iter().map(Run::get_index_bytes).sum::<usize>() > limit_bytes
    {
        let gap = 2 * runs.iter().map(Run::len).sum::<u64>() / entry_count as u64;
        runs.iter_mut().for_each(|run| run.downsample(gap));
    }
}

pub(super) struct RunWriter {
    run: Run,
    block_bytes: usize,
    /// The least distance in bytes between entries of the sparse index.
    min_index_gap: u64,
    /// Blocks not yet written. The last is open, and starts at `block_start`.
    buffer: ByteBuf,
    block_start: usize,
    /// Relative to `block_start`.
    last_record_offset: usize,
}

impl RunWriter {
    /// Starts a run of at most `record_bytes`, in blocks of about `block_bytes`, whose sparse index
    /// takes at most about `index_bytes`.
    pub(super) fn new(
        files: &SpillFiles,
        writer_id: usize,
        record_bytes: u64,
        block_bytes: usize,
        index_bytes: usize,
    ) -> Result<Self> {
        let block_bytes = block_bytes.clamp(128, MAX_BLOCK_BYTES);
        let file = files.get_file(writer_id)?;
        let header_count = record_bytes / block_bytes as u64 + 2;
        let start = file.reserve(record_bytes + header_count * BlockHeader::SIZE as u64);
        let run = Run {
            file,
            start,
            end: start,
            max_block_bytes: 0,
            index_keys: ByteStringArray::default(),
            index_offsets: Vec::new(),
        };
        let mut buffer = ByteBuf::default();
        buffer.extend(&[0; BlockHeader::SIZE]);
        Ok(Self {
            run,
            block_bytes,
            min_index_gap: record_bytes / (index_bytes as u64 / 128).max(8),
            buffer,
            block_start: BlockHeader::SIZE,
            last_record_offset: 0,
        })
    }

    /// Adds the record `bytes[record]`. `bytes` needs padding.
    #[inline(always)]
    pub(super) fn push(&mut self, bytes: &[u8], record: std::ops::Range<usize>) -> Result<()> {
        self.last_record_offset = self.buffer.len() - self.block_start;
        self.buffer.extend_padded(bytes, record);
        if self.buffer.len() - self.block_start >= self.block_bytes {
            self.close_block()?;
        }
        Ok(())
    }

    #[inline(never)]
    fn close_block(&mut self) -> Result<()> {
        let run = &mut self.run;
        let header_offset = self.block_start - BlockHeader::SIZE;
        let (before, block) = self.buffer.as_mut_slice().split_at_mut(self.block_start);
        BlockHeader::new(block, self.last_record_offset as u32).write(&mut before[header_offset..]);
        run.max_block_bytes = run.max_block_bytes.max(block.len());
        let offset = run.end + header_offset as u64;
        if run
            .index_offsets
            .last()
            .is_none_or(|last| offset - last >= self.min_index_gap)
        {
            run.index_keys
                .push(truncate_key(&block[RecordOffsets::parse(block, 0).key()]));
            run.index_offsets.push(offset);
        }
        if self.buffer.len() >= WRITE_BUFFER_BYTES {
            self.write_buffer()?;
        }
        self.buffer.extend(&[0; BlockHeader::SIZE]);
        self.block_start = self.buffer.len();
        Ok(())
    }

    fn write_buffer(&mut self) -> Result<()> {
        self.run
            .file
            .write_at(self.buffer.as_slice(), self.run.end)?;
        self.run.end += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Run> {
        if self.buffer.len() > self.block_start {
            self.close_block()?;
        }
        // The last header stays, empty: a reader fetches each block with the header after it.
        self.write_buffer()?;
        self.run.end -= BlockHeader::SIZE as u64;
        Ok(self.run)
    }
}

/// A position in a run, which only moves forwards.
pub(super) struct RunReader<'a> {
    run: &'a Run,
    /// The current block, then the next one's header, then padding.
    pub(super) bytes: Vec<u8>,
    header: BlockHeader,
    /// The offset of the next block, and its header if that is read.
    next_block: u64,
    next_header: Option<BlockHeader>,
    /// The current record, unless the run has ended.
    pub(super) start: usize,
    pub(super) offsets: RecordOffsets,
}

impl<'a> RunReader<'a> {
    /// It has no current record until [`Self::seek`] is called.
    pub(super) fn new(run: &'a Run) -> Self {
        Self {
            run,
            bytes: Vec::new(),
            header: BlockHeader::default(),
            next_block: run.start,
            next_header: None,
            start: 0,
            offsets: RecordOffsets::default(),
        }
    }

    #[inline(always)]
    pub(super) fn has_record(&self) -> bool {
        self.start < self.header.len as usize
    }

    #[inline(always)]
    pub(super) fn key(&self) -> &[u8] {
        &self.bytes[self.offsets.key()]
    }

    pub(super) fn get_last_key_of_block(&self) -> &[u8] {
        &self.bytes
            [RecordOffsets::parse(&self.bytes, self.header.last_record_offset as usize).key()]
    }

    /// Moves to the first record whose key is at least `lower`, a splitter.
    pub(super) fn seek(&mut self, lower: &[u8]) -> Result<()> {
        let run = self.run;
        let mut low = 0;
        let mut high = run.index_offsets.len();
        while high - low > 1 {
            let middle = low.midpoint(high);
            if run.index_keys.get(middle) < lower {
                low = middle;
            } else {
                high = middle;
            }
        }
        if run.index_offsets[low] > self.next_block {
            self.next_block = run.index_offsets[low];
            self.next_header = None;
            self.header.len = 0;
        }
        while !self.has_record() || self.get_last_key_of_block() < lower {
            if !self.load_block()? {
                return Ok(());
            }
        }
        while self.key() < lower {
            self.advance()?;
        }
        Ok(())
    }

    /// Moves to the next record. Returns whether that left the block.
    #[inline(always)]
    pub(super) fn advance(&mut self) -> Result<bool> {
        self.start = self.offsets.end;
        if self.has_record() {
            self.offsets = RecordOffsets::parse(&self.bytes, self.start);
            return Ok(false);
        }
        self.load_block().map(|_| true)
    }

    /// Returns whether there was another block.
    #[inline(never)]
    fn load_block(&mut self) -> Result<bool> {
        let file = &self.run.file;
        self.start = 0;
        self.header.len = 0;
        if self.next_block >= self.run.end {
            return Ok(false);
        }
        let header = match self.next_header {
            Some(header) => header,
            None => {
                let mut bytes = [0; BlockHeader::SIZE];
                file.read_at(&mut bytes, self.next_block)?;
                BlockHeader::read(&bytes)
            }
        };
        let len = header.len as usize;
        if len == 0 || len > self.run.max_block_bytes {
            return Err(file.checksum_error());
        }
        if self.bytes.len() < len + BlockHeader::SIZE + PADDING_BYTES {
            self.bytes = vec![0; self.run.max_block_bytes + BlockHeader::SIZE + PADDING_BYTES];
        }
        file.read_at(
            &mut self.bytes[..len + BlockHeader::SIZE],
            self.next_block + BlockHeader::SIZE as u64,
        )?;
        if BlockHeader::new(&self.bytes[..len], header.last_record_offset).checksum
            != header.checksum
        {
            return Err(file.checksum_error());
        }
        self.next_block += (BlockHeader::SIZE + len) as u64;
        self.header = header;
        self.next_header = Some(BlockHeader::read(&self.bytes[len..]));
        self.offsets = RecordOffsets::parse(&self.bytes, 0);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn bit_flip_at_any_offset_is_detected() {
        let files = SpillFiles::new(Arc::new(TempDir::new(None).unwrap()));
        let mut writer = RunWriter::new(&files, 0, 400, 0, 0).unwrap();
        (0..100).for_each(|key| writer.push(&[[1, 1, key, key]; 10].concat(), 0..4).unwrap());
        let run = writer.finish().unwrap();
        let count_records = || {
            let mut reader = RunReader::new(&run);
            let mut count = 0;
            reader.seek(&[])?;
            while reader.has_record() {
                count += 1;
                reader.advance()?;
            }
            Ok::<_, crate::error::Error>(count)
        };
        assert_eq!(count_records().unwrap(), 100);
        for offset in run.start..run.end {
            let mut byte = [0];
            run.file.read_at(&mut byte, offset).unwrap();
            run.file.write_at(&[byte[0] ^ 4], offset).unwrap();
            assert_eq!(
                count_records().unwrap_err().kind(),
                ErrorKind::Spill,
                "at {offset}"
            );
            run.file.write_at(&byte, offset).unwrap();
        }
    }
}
