//! The byte sources of input files, and reader adapters for them.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

/// The bytes of one read: large enough to amortize the system call, small enough to stay in L2 cache.
pub(crate) const BLOCK_BYTES: usize = 256 << 10;

/// A custom input file: stored in a database, fetched from an API, or generated.
///
/// A source provides bytes. Its name and settings determine the compression, encoding and format, as
/// for a file on disk. Pass it to a job with [`Input::from_source`](crate::Input::from_source).
///
/// ```
/// use std::io::{self, Cursor};
/// use mapreduce_core::{Contents, Source};
///
/// struct Greeting;
///
/// impl Source for Greeting {
///     fn name(&self) -> &str {
///         "greeting.txt"
///     }
///
///     fn open(&self) -> io::Result<Contents> {
///         Ok(Contents::stream(Cursor::new("hello\nworld\n")))
///     }
/// }
/// ```
pub trait Source: Send + Sync + 'static {
    /// The name in error messages and origins. Its extensions determine the format and compression.
    fn name(&self) -> &str;

    /// Opens the source for reading. A flow may open it more than once.
    fn open(&self) -> io::Result<Contents>;

    /// The length in bytes, if known. Exactly that many are read; providing fewer is an error.
    fn size(&self) -> Option<u64> {
        None
    }

    /// The preferred number of bytes for one [`ReadAt::read_at`].
    fn range_size(&self) -> usize {
        BLOCK_BYTES
    }
}

/// An opened [`Source`].
#[non_exhaustive]
pub enum Contents {
    /// Read sequentially, on a dedicated thread.
    Stream(Box<dyn Read + Send>),
    /// Read by all workers concurrently, provided that [`Source::size`] is known.
    Ranges(Arc<dyn ReadAt>),
}

impl Contents {
    /// Bytes that can be read only sequentially.
    pub fn stream(reader: impl Read + Send + 'static) -> Self {
        Self::Stream(Box::new(reader))
    }

    /// Bytes that can be read from any offset.
    pub fn ranges(reader: impl ReadAt) -> Self {
        Self::Ranges(Arc::new(reader))
    }
}

/// Bytes that many threads can read concurrently, each at its own offset.
pub trait ReadAt: Send + Sync + 'static {
    /// Reads from `offset` into the start of `buffer`, and returns the byte count: 0 only at the end.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
}

impl ReadAt for File {
    #[cfg(unix)]
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        std::os::unix::fs::FileExt::read_at(self, buffer, offset)
    }

    #[cfg(windows)]
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        std::os::windows::fs::FileExt::seek_read(self, buffer, offset)
    }
}

impl ReadAt for Vec<u8> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let start = usize::try_from(offset).unwrap_or(usize::MAX);
        self.get(start..).unwrap_or_default().read(buffer)
    }
}

/// A source whose bytes are in memory.
pub(crate) struct MemorySource {
    pub(crate) name: String,
    pub(crate) bytes: Arc<Vec<u8>>,
}

impl Source for MemorySource {
    fn name(&self) -> &str {
        &self.name
    }

    fn open(&self) -> io::Result<Contents> {
        Ok(Contents::Ranges(self.bytes.clone()))
    }

    fn size(&self) -> Option<u64> {
        Some(self.bytes.len() as u64)
    }
}

/// Reads `ranges` sequentially, starting at `offset`.
pub(crate) struct SequentialReader {
    pub(crate) ranges: Arc<dyn ReadAt>,
    pub(crate) offset: u64,
}

impl Read for SequentialReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.ranges.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// Reads exactly `remaining` bytes of `reader`, and fails if it ends earlier.
pub(crate) struct ExactLengthReader<R> {
    pub(crate) reader: R,
    pub(crate) remaining: u64,
}

impl<R: Read> Read for ExactLengthReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let requested_len = self.remaining.min(buffer.len() as u64) as usize;
        if requested_len == 0 {
            return Ok(0);
        }
        let count = self.reader.read(&mut buffer[..requested_len])?;
        if count == 0 {
            return Err(io::Error::other("the file shrank after the job listed it"));
        }
        self.remaining -= count as u64;
        Ok(count)
    }
}

/// Concatenates `readers`. Each is taken from the iterator when the previous one has ended.
pub(crate) fn concatenate<R: Read + Send + 'static>(
    readers: impl Iterator<Item = io::Result<R>> + Send + 'static,
) -> Box<dyn Read + Send> {
    Box::new(ConcatenatedReader {
        readers,
        current: None,
    })
}

struct ConcatenatedReader<I, R> {
    readers: I,
    current: Option<R>,
}

impl<I: Iterator<Item = io::Result<R>>, R: Read> Read for ConcatenatedReader<I, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = (self.current.as_mut()).map_or(Ok(0), |reader| reader.read(buffer))?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            self.current = self.readers.next().transpose()?;
            if self.current.is_none() {
                return Ok(0);
            }
        }
    }
}

/// Calls `read` once, and again if a signal interrupts it.
pub(crate) fn read_uninterrupted(reader: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match reader.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
