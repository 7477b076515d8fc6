//! Streaming's `rawbytes` framing, used in its pipes, in pair files and in event files.
//!
//! A frame is a key and a value, each with a length prefix. In the shuffle, Hadoop sorts by the
//! frame's key and partitions by its first four bytes:
//!
//! | Value order | Frame key | Frame value |
//! |---|---|---|
//! | in any order | reducer, `PAIR_TAG`, key | value |
//! | in input order | reducer, `PAIR_TAG`, escaped key, task index, sequence number | value |
//! | ascending | reducer, `PAIR_TAG`, escaped key, value | |
//! | an event, for reducer 0 | reducer, `EVENT_TAG`, its key | its value |

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read, Write};

use crate::key::Place;
use crate::key::escape;
use crate::shuffle::ValueOrder;
use crate::util::buffer::ByteBuf;

pub(crate) const BUFFER_BYTES: usize = 256 << 10;

const EVENT_TAG: u8 = 0;
const PAIR_TAG: u8 = 1;
const PREFIX_BYTES: usize = 5;

#[inline]
pub(crate) fn write_frame(writer: &mut impl Write, key: &[u8], value: &[u8]) -> io::Result<()> {
    [key, value].into_iter().try_for_each(|bytes| {
        let length =
            i32::try_from(bytes.len()).map_err(|_| io::Error::other("a record is over 2 GiB"))?;
        writer.write_all(&length.to_be_bytes())?;
        writer.write_all(bytes)
    })
}

/// Reads frames into reused buffers.
pub(crate) struct FrameReader {
    input: BufReader<Box<dyn Read + Send>>,
    pub(crate) key: Vec<u8>,
    pub(crate) value: Vec<u8>,
}

impl FrameReader {
    pub(crate) fn new(input: Box<dyn Read + Send>) -> Self {
        Self {
            input: BufReader::with_capacity(BUFFER_BYTES, input),
            key: Vec::new(),
            value: Vec::new(),
        }
    }

    /// Reads the next frame into `key` and `value`. Returns `false` at the end of the input.
    #[inline]
    pub(crate) fn advance(&mut self) -> io::Result<bool> {
        if self.input.fill_buf()?.is_empty() {
            return Ok(false);
        }
        for field in [&mut self.key, &mut self.value] {
            let mut length = [0; 4];
            self.input.read_exact(&mut length)?;
            field.resize(u32::from_be_bytes(length) as usize, 0);
            self.input.read_exact(field)?;
        }
        Ok(true)
    }
}

/// Returns a key prefix that `BinaryPartitioner` assigns to `reducer`. Its hash of four bytes is 31⁴
/// plus the number that has those bytes as its digits in base 31.
fn compute_partition_prefix(reducer: usize, reducer_count: usize) -> [u8; 4] {
    let number = (reducer + reducer_count - 31_usize.pow(4) % reducer_count) % reducer_count;
    [3, 2, 1, 0].map(|exponent| (number / 31_usize.pow(exponent) % 31) as u8)
}

/// Writes one map task's frames for the shuffle.
pub(crate) struct ShuffleFrameWriter<W> {
    pub(crate) output: W,
    order: ValueOrder,
    partition_prefixes: Vec<[u8; 4]>,
    task_index: u32,
    /// The number of pairs written so far.
    sequence: u64,
    key: ByteBuf,
}

impl<W: Write> ShuffleFrameWriter<W> {
    pub(crate) fn new(output: W, order: ValueOrder, reducer_count: usize, task_index: u32) -> Self {
        Self {
            output,
            order,
            partition_prefixes: (0..reducer_count)
                .map(|reducer| compute_partition_prefix(reducer, reducer_count))
                .collect(),
            task_index,
            sequence: 0,
            key: ByteBuf::default(),
        }
    }

    #[inline]
    pub(crate) fn write_pair(
        &mut self,
        reducer: usize,
        key: &[u8],
        mut value: &[u8],
    ) -> io::Result<()> {
        self.start_key(reducer, PAIR_TAG);
        match self.order {
            ValueOrder::Any => self.key.extend(key),
            ValueOrder::Input => {
                escape::encode(key, &mut self.key, Place::Inner);
                self.key.extend(&self.task_index.to_be_bytes());
                // A length byte and the significant bytes are compact, and preserve the order.
                let leading_zero_bytes = self.sequence.leading_zeros() as usize / 8;
                self.key.push(8 - leading_zero_bytes as u8);
                self.key
                    .extend(&self.sequence.to_be_bytes()[leading_zero_bytes..]);
                self.sequence += 1;
            }
            ValueOrder::Ascending => {
                escape::encode(key, &mut self.key, Place::Inner);
                self.key.extend(std::mem::take(&mut value));
            }
        }
        write_frame(&mut self.output, self.key.as_slice(), value)
    }

    pub(crate) fn write_event(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        self.start_key(0, EVENT_TAG);
        self.key.extend(key);
        write_frame(&mut self.output, self.key.as_slice(), value)
    }

    #[inline]
    fn start_key(&mut self, reducer: usize, tag: u8) {
        self.key.clear();
        self.key.extend(&self.partition_prefixes[reducer]);
        self.key.push(tag);
    }
}

/// Returns `None` if the shuffle frame is a pair. Events sort before all pairs.
pub(crate) fn decode_event_key(frame_key: &[u8]) -> Option<&[u8]> {
    frame_key
        .get(PREFIX_BYTES - 1..)?
        .strip_prefix(&[EVENT_TAG])
}

/// Extracts the key and value from a shuffle frame. Returns `None` if the frame is corrupt.
#[inline]
pub(crate) fn decode_pair<'a>(
    order: ValueOrder,
    key: &'a [u8],
    value: &'a [u8],
) -> Option<(Cow<'a, [u8]>, &'a [u8])> {
    let key = key.get(PREFIX_BYTES..)?;
    if order == ValueOrder::Any {
        return Some((key.into(), value));
    }
    let end = memchr::memchr(escape::END, key)?;
    let value = match order {
        ValueOrder::Ascending => &key[end + 1..],
        _ => value,
    };
    Some((escape::unescape(&key[..end], 0)?, value))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::shuffle::parts::MAX_PARTS;

    #[test]
    fn partition_prefix_hashes_to_its_reducer() {
        for reducer_count in [1, 2, 4, 31, 1000, MAX_PARTS] {
            for reducer in 0..reducer_count {
                let bytes = compute_partition_prefix(reducer, reducer_count);
                let hash = bytes
                    .iter()
                    .fold(1, |hash, &byte| hash * 31 + usize::from(byte));
                assert_eq!(hash % reducer_count, reducer);
            }
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 64, ..Config::default() })]

        #[test]
        fn sorted_frames_decode_to_sorted_pairs(pairs in vec((vec(0..3_u8, 0..3), vec(0..3_u8, 0..3)), 0..600)) {
            for order in [ValueOrder::Input, ValueOrder::Ascending] {
                let mut writer = ShuffleFrameWriter::new(Vec::new(), order, 1, 7);
                for (key, value) in &pairs {
                    writer.write_pair(0, key, value).unwrap();
                }
                let mut frames = FrameReader::new(Box::new(io::Cursor::new(writer.output)));
                let mut sorted = Vec::new();
                while frames.advance().unwrap() {
                    sorted.push((frames.key.clone(), frames.value.clone()));
                }
                sorted.sort();
                let actual = sorted.iter().map(|(key, value)| decode_pair(order, key, value).unwrap());
                let actual: Vec<_> = actual.map(|(key, value)| (key.to_vec(), value.to_vec())).collect();

                let mut expected = pairs.clone();
                match order {
                    ValueOrder::Input => expected.sort_by(|left, right| left.0.cmp(&right.0)),
                    _ => expected.sort(),
                }
                prop_assert_eq!(actual, expected);
            }
        }
    }
}
