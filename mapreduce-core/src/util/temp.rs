//! Temporary files. They have no name, so none outlives the process, however it ends.

use std::fs::File;
use std::io;
#[cfg(unix)]
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, ErrorKind, Result};

/// The directory for a job's temporary files.
pub(crate) struct TempDir {
    /// The default is chosen at first use. `None` if no candidate is usable.
    path: OnceLock<Option<PathBuf>>,
}

impl TempDir {
    /// A directory that the user chose is tested at once, not at the first spill.
    pub(crate) fn new(explicit_path: Option<&Path>) -> Result<Self> {
        let directory = Self {
            path: OnceLock::new(),
        };
        if let Some(explicit_path) = explicit_path {
            directory.path.get_or_init(|| Some(explicit_path.into()));
            directory.create_file()?;
        }
        Ok(directory)
    }

    pub(crate) fn path(&self) -> Result<&PathBuf> {
        let candidates = || {
            [
                Some(std::env::temp_dir()),
                Some("/var/tmp".into()),
                std::env::current_dir().ok(),
                std::env::home_dir(),
            ]
        };
        let is_usable = |directory: &PathBuf| {
            !is_memory_backed(directory) && create_private_file(directory).is_ok()
        };
        let Some(directory) = self
            .path
            .get_or_init(|| candidates().into_iter().flatten().find(is_usable))
        else {
            let message = "the job needs temporary files, but found no writable directory on disk; name one with --temp-dir";
            return Err(Error::new(ErrorKind::Spill, message));
        };
        Ok(directory)
    }

    pub(crate) fn create_file(&self) -> Result<TempFile> {
        let directory = self.path()?;
        let file =
            create_private_file(directory).map_err(|error| io_error("create", directory, error))?;
        Ok(TempFile {
            file,
            directory: directory.clone(),
            reserved_bytes: AtomicU64::new(0),
        })
    }
}

fn create_private_file(directory: &Path) -> io::Result<File> {
    let file = tempfile::tempfile_in(directory)?;
    #[cfg(unix)]
    {
        // Some file systems have no modes; the file has no name to be opened by anyway.
        let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
    }
    Ok(file)
}

#[cfg(target_os = "linux")]
fn is_memory_backed(directory: &Path) -> bool {
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58f6;
    rustix::fs::statfs(directory).is_ok_and(|stats| matches!(stats.f_type as u32, TMPFS | RAMFS))
}

#[cfg(not(target_os = "linux"))]
fn is_memory_backed(_: &Path) -> bool {
    false
}

fn io_error(action: &str, directory: &Path, error: io::Error) -> Error {
    let directory = directory.display();
    let context = format!("cannot {action} a temporary file in {directory} (see --temp-dir)");
    Error::with_source(ErrorKind::Spill, context, error)
}

/// A file that many threads write and read, each at offsets of its own.
pub(crate) struct TempFile {
    file: File,
    directory: PathBuf,
    reserved_bytes: AtomicU64,
}

impl TempFile {
    /// Reserves `len` bytes for the caller, and returns their offset.
    pub(crate) fn reserve(&self, len: u64) -> u64 {
        self.reserved_bytes.fetch_add(len, Ordering::Relaxed)
    }

    pub(crate) fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.file
            .write_all_at(bytes, offset)
            .map_err(|error| io_error("write", &self.directory, error))
    }

    pub(crate) fn read_at(&self, bytes: &mut [u8], offset: u64) -> Result<()> {
        self.file
            .read_exact_at(bytes, offset)
            .map_err(|error| io_error("read", &self.directory, error))
    }

    /// The file, for sequential access by one thread.
    pub(crate) fn into_file(self) -> File {
        self.file
    }

    /// The error for contents that differ from what was written.
    pub(crate) fn checksum_error(&self) -> Error {
        let cause = io::Error::other("its checksum does not match");
        io_error("read", &self.directory, cause)
    }
}

/// Emulates Unix's positioned reads and writes by seeking under a lock.
#[cfg(not(unix))]
trait FileExt {
    fn call_at_offset<T>(
        &self,
        offset: u64,
        call: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<T>;

    fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.call_at_offset(offset, |mut file| io::Write::write_all(&mut file, bytes))
    }

    fn read_exact_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        self.call_at_offset(offset, |mut file| io::Read::read_exact(&mut file, bytes))
    }
}

#[cfg(not(unix))]
impl FileExt for File {
    fn call_at_offset<T>(
        &self,
        offset: u64,
        call: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<T> {
        static CURSOR_LOCK: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _guard = CURSOR_LOCK.lock();
        io::Seek::seek(&mut &*self, io::SeekFrom::Start(offset))?;
        call(self)
    }
}
