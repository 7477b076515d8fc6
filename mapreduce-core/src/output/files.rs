//! Appends bytes to the part files of one sink, keeping one file open at a time.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::options::{PartKind, WriteOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::error::write_error;

/// How many bytes are appended to a file before its write-back to disk is started.
const WRITE_BACK_BYTES: u64 = 4 << 20;

/// Identifies one part file of the sink, or of one of its routes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FileId {
    /// The name of the route's directory.
    pub(crate) route_directory: Option<Arc<str>>,
    pub(crate) part: usize,
}

pub(crate) struct Files {
    target: WriteTarget,
    /// The total over all files.
    bytes_written: u64,
}

enum WriteTarget {
    /// All parts are concatenated in one stream.
    Stream(Box<dyn Write + Send>),
    /// All parts are concatenated in an unnamed temporary file in the given directory.
    Spool(File, PathBuf),
    Directory(PartDirectory, Option<OpenFile>),
}

#[derive(Clone)]
struct PartDirectory {
    path: PathBuf,
    options: WriteOptions,
    kind: PartKind,
    /// Whether the files are spools: temporary files beside the parts that they are converted to.
    is_spool: bool,
}

struct OpenFile {
    id: FileId,
    file: File,
    /// Bytes appended since write-back was last started.
    dirty_bytes: u64,
}

impl Files {
    fn new(target: WriteTarget) -> Self {
        Self {
            target,
            bytes_written: 0,
        }
    }

    pub(crate) fn stdout() -> Result<Self> {
        // `Stdout` buffers by line, and so would split every write in two.
        #[cfg(unix)]
        let stdout = std::os::fd::AsFd::as_fd(&io::stdout())
            .try_clone_to_owned()
            .map(File::from)
            .map_err(stdout_error)?;
        #[cfg(not(unix))]
        let stdout = io::stdout();
        Ok(Self::stream(Box::new(stdout)))
    }

    pub(crate) fn stream(writer: Box<dyn Write + Send>) -> Self {
        Self::new(WriteTarget::Stream(writer))
    }

    pub(crate) fn in_directory(path: PathBuf, options: &WriteOptions, kind: PartKind) -> Self {
        let directory = PartDirectory {
            path,
            options: options.clone(),
            kind,
            is_spool: false,
        };
        Self::new(WriteTarget::Directory(directory, None))
    }

    pub(crate) fn is_stream(&self) -> bool {
        !matches!(self.target, WriteTarget::Directory(..))
    }

    /// Creates a route's directory. Returns false if `name` exists, as it may in another letter case.
    pub(crate) fn create_route_directory(&self, name: &str) -> Result<bool> {
        let WriteTarget::Directory(directory, _) = &self.target else {
            return Err(directory_required_error("records routed to named outputs"));
        };
        match fs::create_dir(directory.path.join(name)) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(self.write_error(error)),
        }
    }

    /// Appends `bytes` to the file `id`, which is created if it does not exist.
    pub(crate) fn append(&mut self, id: &FileId, bytes: &[u8]) -> Result<()> {
        self.bytes_written += bytes.len() as u64;
        (self.target.append(id, bytes)).map_err(|error| self.write_error(error))
    }

    /// Closes the open file, and returns the total size of all files.
    pub(crate) fn finish(&mut self) -> Result<u64> {
        match &mut self.target {
            WriteTarget::Stream(writer) => writer.flush().map_err(stdout_error)?,
            WriteTarget::Spool(..) => {}
            WriteTarget::Directory(_, open_file) => *open_file = None,
        }
        Ok(self.bytes_written)
    }

    /// Creates the set of spools for a format that converts rows once all are written.
    pub(crate) fn spools(&self, options: &WriteOptions) -> Result<Self> {
        if let WriteTarget::Directory(directory, _) = &self.target {
            let mut directory = directory.clone();
            directory.is_spool = true;
            return Ok(Self::new(WriteTarget::Directory(directory, None)));
        }
        let directory = options.temp_dir()?;
        let file = tempfile::tempfile_in(&directory);
        let file = file.map_err(|error| write_error(directory.display(), error))?;
        Ok(Self::new(WriteTarget::Spool(file, directory)))
    }

    /// Opens the spool `id` for reading, and unlinks it.
    pub(crate) fn take(&mut self, id: &FileId) -> Result<File> {
        let opened = match &mut self.target {
            WriteTarget::Stream(_) => unreachable!("`spools` never returns a stream"),
            WriteTarget::Spool(file, _) => file.rewind().and_then(|()| file.try_clone()),
            WriteTarget::Directory(directory, _) => {
                let path = directory.file_path(id);
                File::open(&path).and_then(|file| fs::remove_file(path).map(|()| file))
            }
        };
        opened.map_err(|error| self.write_error(error))
    }

    /// The error for a failed write, naming the output as the user specified it.
    pub(crate) fn write_error(&self, cause: io::Error) -> Error {
        match &self.target {
            WriteTarget::Stream(_) => stdout_error(cause),
            WriteTarget::Spool(_, directory) => write_error(directory.display(), cause),
            WriteTarget::Directory(PartDirectory { options, path, .. }, _) => {
                write_error(options.dir.as_ref().unwrap_or(path).display(), cause)
            }
        }
    }
}

impl PartDirectory {
    fn file_path(&self, id: &FileId) -> PathBuf {
        let name = self.options.part_name(self.kind, id.part);
        let directory = self
            .path
            .join(id.route_directory.as_deref().unwrap_or_default());
        directory.join(name + if self.is_spool { ".rows" } else { "" })
    }
}

impl WriteTarget {
    fn append(&mut self, id: &FileId, bytes: &[u8]) -> io::Result<()> {
        let (directory, open_file) = match self {
            Self::Stream(writer) => return writer.write_all(bytes),
            Self::Spool(file, _) => return file.write_all(bytes),
            Self::Directory(directory, open_file) => (directory, open_file),
        };
        let open_file = match open_file {
            Some(open_file) if open_file.id == *id => open_file,
            _ => open_file.insert(OpenFile {
                id: id.clone(),
                file: (File::options().append(true).create(true)).open(directory.file_path(id))?,
                dirty_bytes: 0,
            }),
        };
        open_file.file.write_all(bytes)?;
        open_file.dirty_bytes += bytes.len() as u64;
        if open_file.dirty_bytes >= WRITE_BACK_BYTES && !directory.is_spool {
            open_file.start_write_back()?;
        }
        Ok(())
    }
}

impl OpenFile {
    /// Starts writing the dirty bytes to disk, so that the commit's sync has little left to do.
    fn start_write_back(&mut self) -> io::Result<()> {
        // On dirty pages this advice acts as `sync_file_range` does. It is only a hint.
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{Advice, fadvise};
            let offset = self.file.stream_position()? - self.dirty_bytes;
            let length = self.dirty_bytes.try_into().ok();
            let _ = fadvise(&self.file, offset, length, Advice::DontNeed);
        }
        self.dirty_bytes = 0;
        Ok(())
    }
}

fn stdout_error(cause: io::Error) -> Error {
    let kind = match cause.kind() {
        io::ErrorKind::BrokenPipe => ErrorKind::ClosedPipe,
        _ => ErrorKind::Output,
    };
    Error::with_source(kind, "cannot write to standard output", cause)
}

/// The error for `content` that needs an output directory, in a job that has none.
pub(super) fn directory_required_error(content: &str) -> Error {
    let message = format!("{content} cannot go to standard output: name a directory with `-o DIR`");
    Error::new(ErrorKind::Usage, message)
}
