//! The checkpoint file format: a header line with the format's version and the run's fingerprint,
//! and then a sequence of frames, each of which is a length, a checksum and an [`Entry`].
//!
//! The header identifies a file from another version or run. A checksum also covers the frame's
//! index, so that a missing or duplicated frame is detected.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use crate::batch::bad_record::BadRecord;
use crate::plan::StageId;
use crate::plan::fingerprint::Fingerprint;
use crate::util::buffer::{ByteBuf, ByteStringArray};
use crate::value;
use crate::value::codec::Codec;

const VERSION: u32 = 1;
const BUFFER_BYTES: usize = 256 << 10;

/// A checkpoint has the totals and bad records of all stages up to its own, then its pairs, then `End`.
pub(crate) enum Entry<'a> {
    Totals(StageId, StageTotals),
    BadRecord(StageId, BadRecord),
    /// Encoded keys, and as many encoded values.
    Pairs(&'a ByteStringArray, &'a ByteStringArray),
    End(StageId),
}

/// What one run of a stage added to the job's report.
#[derive(Clone)]
pub(crate) struct StageTotals {
    pub(crate) input_records: u64,
    pub(crate) input_bytes: u64,
    pub(crate) skipped_rows: u64,
    pub(crate) counters: BTreeMap<String, u64>,
}

/// The fields of [`StageTotals`] in their stored order. The last is optional.
#[derive(serde::Deserialize)]
struct StoredTotals(u64, u64, BTreeMap<String, u64>, #[serde(default)] u64);

const TOTALS_TAG: u8 = 0;
const BAD_RECORD_TAG: u8 = 1;
const PAIRS_TAG: u8 = 2;
const END_TAG: u8 = 3;

fn format_header(fingerprint: Fingerprint) -> Vec<u8> {
    format!("mapreduce checkpoint {VERSION} {:016x}\n", fingerprint.0).into()
}

fn compute_checksum(frame_index: u64, frame: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&frame_index.to_le_bytes());
    hasher.update(frame);
    hasher.finalize().to_le_bytes()
}

pub(super) struct FrameWriter {
    file: BufWriter<File>,
    frame_index: u64,
    frame: ByteBuf,
}

impl FrameWriter {
    pub(super) fn new(mut file: File, fingerprint: Fingerprint) -> io::Result<Self> {
        file.write_all(&format_header(fingerprint))?;
        Ok(Self::with_frame_index(0, file))
    }

    fn with_frame_index(frame_index: u64, file: File) -> Self {
        Self {
            file: BufWriter::with_capacity(BUFFER_BYTES, file),
            frame_index,
            frame: ByteBuf::default(),
        }
    }

    pub(super) fn write_entry(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let frame = &mut self.frame;
        frame.clear();
        let mut start = |tag, number| {
            frame.push(tag);
            write_number(frame, number);
        };
        match entry {
            Entry::Totals(stage, totals) => {
                start(TOTALS_TAG, *stage);
                let fields = (
                    totals.input_records,
                    totals.input_bytes,
                    &totals.counters,
                    totals.skipped_rows,
                );
                Codec::NAMED
                    .encode(&fields, frame)
                    .map_err(io::Error::other)?;
            }
            Entry::BadRecord(stage, record) => {
                start(BAD_RECORD_TAG, *stage);
                record.encode(frame).map_err(io::Error::other)?;
            }
            Entry::Pairs(keys, values) => {
                start(PAIRS_TAG, keys.len());
                for field in keys.iter().chain(values.iter()) {
                    write_number(frame, field.len());
                    frame.extend(field);
                }
            }
            Entry::End(stage) => start(END_TAG, *stage),
        }
        // The length is followed by its complement, so that a corrupt one cannot exhaust memory.
        let len = frame.len() as u64;
        self.file
            .write_all([len, !len].map(u64::to_le_bytes).as_flattened())?;
        self.file
            .write_all(&compute_checksum(self.frame_index, frame.as_slice()))?;
        self.frame_index += 1;
        self.file.write_all(frame.as_slice())
    }

    /// Copies all that has been written to `file`, and returns a writer that appends to the copy.
    pub(super) fn fork(&mut self, mut file: File) -> io::Result<Self> {
        self.file.rewind()?;
        io::copy(self.file.get_mut(), &mut file)?;
        Ok(Self::with_frame_index(self.frame_index, file))
    }

    pub(super) fn sync(mut self) -> io::Result<()> {
        self.file.flush()?;
        self.file.get_ref().sync_all()
    }
}

pub(super) struct FrameReader<'a> {
    file: BufReader<&'a File>,
    frame_index: u64,
    frame: Vec<u8>,
    pairs: [ByteStringArray; 2],
}

impl<'a> FrameReader<'a> {
    pub(super) fn new(mut file: &'a File, fingerprint: Fingerprint) -> io::Result<Self> {
        file.rewind()?;
        let expected = format_header(fingerprint);
        let mut actual = vec![0; expected.len()];
        file.read_exact(&mut actual)?;
        if actual != expected {
            return Err(io::Error::other("it is from another version or run"));
        }
        Ok(Self {
            file: BufReader::with_capacity(BUFFER_BYTES, file),
            frame_index: 0,
            frame: Vec::new(),
            pairs: Default::default(),
        })
    }

    pub(super) fn read_entry(&mut self) -> io::Result<Entry<'_>> {
        let mut lengths = [[0; 8]; 2];
        let mut checksum = [0; 4];
        self.file.read_exact(lengths.as_flattened_mut())?;
        self.file.read_exact(&mut checksum)?;
        self.frame.clear();
        if let [len, inverse] = lengths.map(u64::from_le_bytes)
            && len == !inverse
        {
            (&mut self.file).take(len).read_to_end(&mut self.frame)?;
        }
        let is_valid = checksum == compute_checksum(self.frame_index, &self.frame);
        self.frame_index += 1;
        let entry = is_valid
            .then(|| parse_entry(&self.frame, &mut self.pairs))
            .flatten();
        entry.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it is corrupt"))
    }
}

fn parse_entry<'a>(frame: &[u8], pairs: &'a mut [ByteStringArray; 2]) -> Option<Entry<'a>> {
    let (&tag, mut rest) = frame.split_first()?;
    let number = read_number(&mut rest)?;
    Some(match tag {
        TOTALS_TAG => {
            let StoredTotals(input_records, input_bytes, counters, skipped_rows) =
                value::codec::decode(rest).ok()?;
            let totals = StageTotals {
                input_records,
                input_bytes,
                skipped_rows,
                counters,
            };
            Entry::Totals(number, totals)
        }
        BAD_RECORD_TAG => Entry::BadRecord(number, BadRecord::decode(rest).ok()?),
        PAIRS_TAG => {
            for fields in pairs.iter_mut() {
                fields.clear();
                for _ in 0..number {
                    let len = read_number(&mut rest)?;
                    fields.push(rest.split_off(..len)?);
                }
            }
            Entry::Pairs(&pairs[0], &pairs[1])
        }
        END_TAG => Entry::End(number),
        _ => return None,
    })
}

/// Writes a number as one byte, or as `0xff` followed by eight bytes.
fn write_number(frame: &mut ByteBuf, number: usize) {
    frame.push(number.min(0xff) as u8);
    if number >= 0xff {
        frame.extend(&(number as u64).to_le_bytes());
    }
}

fn read_number(rest: &mut &[u8]) -> Option<usize> {
    match *rest.split_off_first()? {
        0xff => u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?)
            .try_into()
            .ok(),
        short => Some(short.into()),
    }
}
