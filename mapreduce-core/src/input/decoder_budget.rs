//! How much of a job's memory its decompressors take.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, BufReader, Read};

use crate::format::input_file::InputFile;
use crate::storage::codec::{Codec, DECODER_OVERHEAD_BYTES};

/// The window of `xz` by default, and of `zstd` at level 19.
const DEFAULT_WINDOW_BYTES: usize = 8 << 20;
/// The window of `zstd --long`.
const LONG_WINDOW_BYTES: usize = 128 << 20;
const MAX_WINDOW_BYTES: usize = 2048 << 20;
/// The window limit leaves memory for about this many parallel decoders.
const MIN_DECODER_COUNT: usize = 8;
/// How many of the largest files are probed for their window size.
const PROBED_FILE_COUNT: usize = 8;

pub(crate) struct DecoderBudget {
    /// How many tasks may decode whole files at once; `None` if every worker may.
    pub(crate) max_whole_file_tasks: Option<usize>,
    /// The largest window that a decoder may use, in bytes; a power of two.
    pub(crate) window: usize,
    /// The bytes reserved for all decoders together.
    pub(crate) memory: usize,
}

impl DecoderBudget {
    /// A single decoder may take all of `memory`; parallel decoders share half of it.
    pub(crate) fn new(files: &[InputFile], thread_count: usize, memory: usize) -> Self {
        let codecs = || files.iter().filter_map(|file| file.compression);
        let has_variable_window = |file: &&InputFile| {
            (file.compression).is_some_and(|codec| codec.fixed_window_bytes().is_none())
        };
        let mut variable_files: Vec<_> = files.iter().filter(has_variable_window).collect();
        variable_files.sort_by_key(|file| Reverse(file.length));
        let required_window = (variable_files.iter().take(PROBED_FILE_COUNT))
            .map(|file| probe_window_bytes(file, memory))
            .chain(codecs().filter_map(Codec::fixed_window_bytes))
            .max();

        let file_count = codecs().count().max(1);
        // A file that was not probed, or a later member of one that was, may need a larger window.
        // The limit does not depend on `thread_count`, so neither does whether such a file is refused.
        let available = memory / 2 / file_count.min(MIN_DECODER_COUNT);
        let available = available.clamp(DEFAULT_WINDOW_BYTES, LONG_WINDOW_BYTES);
        let window = required_window.unwrap_or(0).max(1 << available.ilog2());
        let decoder_bytes = match required_window {
            Some(_) if !variable_files.is_empty() => window + DECODER_OVERHEAD_BYTES,
            Some(fixed_window) => fixed_window + DECODER_OVERHEAD_BYTES,
            None => 0,
        };
        let useful_count = file_count.min(thread_count);
        let decoder_count = (memory / 2 / decoder_bytes.max(1)).clamp(1, useful_count);
        Self {
            // If decoders are scarce, one is kept for the file that all workers share.
            max_whole_file_tasks: (decoder_count < useful_count).then(|| decoder_count - 1),
            window,
            memory: decoder_count * decoder_bytes,
        }
    }
}

/// The smallest window, up to `memory`, with which a local file starts to decode.
fn probe_window_bytes(file: &InputFile, memory: usize) -> usize {
    let decode_first_byte = |window| {
        let path = file.local_path().filter(|_| file.length.is_some())?;
        let compressed = BufReader::new(File::open(path).ok()?);
        let mut decoder = file.compression?.create_decoder(compressed, window).ok()?;
        Some(decoder.read(&mut [0]).map_err(|error| error.kind()))
    };
    let mut window = DEFAULT_WINDOW_BYTES;
    while 2 * window <= memory.min(MAX_WINDOW_BYTES)
        && decode_first_byte(window) == Some(Err(io::ErrorKind::OutOfMemory))
    {
        window *= 2;
    }
    window
}
