//! Presents a task's files as local inputs. One `hadoop fs -cat` reads all the remote ones, because
//! each invocation starts a JVM.

use std::io::{self, Read};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::{Error, ErrorKind, Result};
use crate::input::Input;
use crate::runner::cluster::manifest::DataFile;
use crate::runner::cluster::pairs;
use crate::storage::file_system::FileSystem;
use crate::storage::source::{Contents, Source};

/// The concatenated remote files, and the number of bytes read from them.
#[derive(Clone)]
pub(super) struct ConcatenatedFiles(Arc<Mutex<(Box<dyn Read + Send>, u64)>>);

impl ConcatenatedFiles {
    /// Also returns an input for each of `files`. They must be read in order.
    pub(super) fn open(files: &[DataFile], remote: &dyn FileSystem) -> Result<(Self, Vec<Input>)> {
        let is_remote = |file: &&DataFile| file.url.to_file_path().is_none();
        let remote_files: Vec<_> = files.iter().filter(is_remote).cloned().collect();
        let reader = pairs::open_concatenated(&remote_files, remote);
        let stream = Self(Arc::new(Mutex::new((reader, 0))));
        let mut inputs = Vec::new();
        let mut offset = 0;
        for file in files {
            let segment = FileSegment {
                file: file.clone(),
                stream: stream.clone(),
                position: offset,
                end: offset + file.length,
            };
            offset += if is_remote(&file) { file.length } else { 0 };
            inputs.push(Input::from_source(segment).with(file.settings.parse()?));
        }
        Ok((stream, inputs))
    }

    /// The file boundaries come from the listed lengths, so any remaining byte invalidates them.
    pub(super) fn check_fully_read(&self) -> Result<()> {
        let cause = match self.0.lock().0.read(&mut [0]) {
            Ok(0) => return Ok(()),
            Ok(_) => io::Error::other("a file grew after the job listed it"),
            Err(cause) => cause,
        };
        let context = "cannot read the input";
        Err(Error::with_source(ErrorKind::Input, context, cause))
    }
}

/// A local file, or else the range `position..end` of `stream`.
#[derive(Clone)]
struct FileSegment {
    file: DataFile,
    stream: ConcatenatedFiles,
    position: u64,
    end: u64,
}

impl Source for FileSegment {
    fn name(&self) -> &str {
        &self.file.name
    }

    fn size(&self) -> Option<u64> {
        Some(self.file.length)
    }

    fn open(&self) -> io::Result<Contents> {
        match self.file.url.to_file_path() {
            Some(path) => std::fs::File::open(path).map(Contents::ranges),
            None => Ok(Contents::stream(self.clone())),
        }
    }
}

impl Read for FileSegment {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let requested_len = (self.end - self.position).min(buffer.len() as u64) as usize;
        if requested_len == 0 {
            return Ok(0);
        }
        let (reader, stream_position) = &mut *self.stream.0.lock();
        if *stream_position != self.position {
            return Err(io::Error::other("the preceding file was not fully read"));
        }
        let byte_count = reader.read(&mut buffer[..requested_len])?;
        self.position += byte_count as u64;
        *stream_position = self.position;
        Ok(byte_count)
    }
}
