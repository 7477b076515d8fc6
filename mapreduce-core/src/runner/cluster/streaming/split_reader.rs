//! Reconstructs the text of a split from the lines that Hadoop pipes to a map task.
//!
//! Hadoop recognizes the same line terminators as the local runner, and strips them and a byte order
//! mark. Each line's offset gives the length of the preceding terminator, which is enough to keep
//! offsets and line numbers exact.

use std::io::{self, Read};

use super::rawbytes::{BUFFER_BYTES, FrameReader};

const BOM_BYTES: u64 = 3;

pub(crate) struct SplitReader {
    frames: FrameReader,
    buffer: Vec<u8>,
    /// The length of the prefix of `buffer` that has been read.
    consumed_bytes: usize,
    /// The file offset of the first line.
    pub(crate) start_offset: u64,
    /// The file offset of the last line's terminator, while that is not yet in `buffer`.
    terminator_offset: Option<u64>,
    line_count: u64,
}

impl SplitReader {
    /// Returns `None` if the file's first split has fewer than two lines, because only the second
    /// line's offset reveals a byte order mark.
    pub(crate) fn open(input: Box<dyn Read + Send>, split_start: u64) -> io::Result<Option<Self>> {
        let mut reader = Self {
            frames: FrameReader::new(input),
            buffer: Vec::new(),
            consumed_bytes: 0,
            start_offset: split_start,
            terminator_offset: None,
            line_count: 0,
        };
        while reader.line_count < 2 && reader.append_line()? {}
        Ok((split_start > 0 || reader.line_count == 2).then_some(reader))
    }

    /// Returns `false` at the end of the split.
    #[inline]
    fn append_line(&mut self) -> io::Result<bool> {
        if !self.frames.advance()? {
            let terminator = self.terminator_offset.take().map(|_| b'\n');
            self.buffer.extend(terminator);
            return Ok(false);
        }
        let (offset, line) =
            decode_line(&self.frames.key, &self.frames.value).ok_or_else(|| {
                io::Error::other("invalid Streaming record: expected offset and text")
            })?;
        let mut gap = self.terminator_offset.map(|end| offset.wrapping_sub(end));
        if self.line_count == 1 && self.start_offset == 0 && gap > Some(BOM_BYTES) {
            self.start_offset = BOM_BYTES;
            gap = gap.map(|gap| gap - BOM_BYTES);
        }
        match gap {
            None => self.start_offset = offset,
            Some(1) => self.buffer.push(b'\n'),
            Some(2) => self.buffer.extend(b"\r\n"),
            Some(gap) => {
                return Err(io::Error::other(format!(
                    "invalid Streaming record at offset {offset}: \
                     expected a line terminator of 1 or 2 bytes, found {gap}"
                )));
            }
        }
        self.buffer.extend_from_slice(line);
        self.terminator_offset = Some(offset + line.len() as u64);
        self.line_count += 1;
        Ok(true)
    }
}

/// Decodes a `LongWritable` key and a `Text` value.
#[inline]
fn decode_line<'a>(key: &[u8], value: &'a [u8]) -> Option<(u64, &'a [u8])> {
    // A `Text` starts with its length as a variable-length integer, whose first byte gives its size.
    let prefix_bytes = match *value.first()? as i8 {
        first_byte @ ..-112 => (-111 - i16::from(first_byte)) as usize,
        _ => 1,
    };
    let offset = u64::from_be_bytes(key.try_into().ok()?);
    Some((offset, value.get(prefix_bytes..)?))
}

impl Read for SplitReader {
    fn read(&mut self, destination: &mut [u8]) -> io::Result<usize> {
        if self.consumed_bytes == self.buffer.len() {
            self.consumed_bytes = 0;
            self.buffer.clear();
            while self.buffer.len() < BUFFER_BYTES && self.append_line()? {}
        }
        let byte_count = (&self.buffer[self.consumed_bytes..]).read(destination)?;
        self.consumed_bytes += byte_count;
        Ok(byte_count)
    }
}
