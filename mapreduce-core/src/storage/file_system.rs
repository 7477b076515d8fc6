//! The operations that every store provides.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::destination::Destination;
use super::error::write_error;
use super::file_tree::{FileStatus, FileTree};
use super::source::Source;
use super::url::StorageUrl;
use crate::cancel::Cancel;
use crate::error::Result;

/// A store of files. A call may start a JVM, so each takes as many URLs as it can.
pub(crate) trait FileSystem: Sync {
    /// Returns a tree that covers the files, directories or globs `inputs`, and everything below
    /// `directories`, whose names are literal. A URL that does not exist is absent from the tree.
    fn list(&self, inputs: &[StorageUrl], directories: &[StorageUrl]) -> Result<Box<dyn FileTree>>;

    /// Returns a path that is equal for all spellings of one location, and unrelated to those of
    /// other file systems. `url` need not exist.
    fn canonicalize(&self, url: &StorageUrl) -> io::Result<PathBuf>;

    /// Returns the source from which the local runner reads a listed file, or `None` if it opens
    /// the file by its path.
    fn open(&self, _url: &StorageUrl, _status: &FileStatus) -> Result<Option<Arc<dyn Source>>> {
        Ok(None)
    }

    /// Returns the concatenated contents of `files`. Nothing is opened before the first read.
    fn read(&self, files: &[StorageUrl]) -> Box<dyn Read + Send>;

    /// Creates `directories` and their missing parents.
    fn create_directories(&self, directories: &[StorageUrl]) -> Result<()>;

    /// Merges the contents of the directory `local` into `directory`, which must exist.
    fn upload(&self, local: &Path, directory: &StorageUrl) -> Result<()>;

    /// Copies `directory` to `local`, which must not exist.
    fn download(&self, directory: &StorageUrl, local: &Path) -> Result<()>;

    /// Moves `directories` into `parent`, which must have no entries with their names.
    fn move_into(&self, directories: &[StorageUrl], parent: &StorageUrl) -> Result<()>;

    /// Whether [`Self::move_into`] is atomic at `url`. If not, it copies file by file.
    fn has_atomic_rename(&self, url: &StorageUrl) -> bool;

    /// Gives the directory `to` the mode and the group of `from`.
    fn copy_permissions(&self, from: &StorageUrl, to: &StorageUrl) -> Result<()>;

    /// Removes `files`, and then `directories` recursively. They need not exist.
    fn remove(&self, files: &[StorageUrl], directories: &[StorageUrl]) -> Result<()>;

    /// Begins an output of the local runner, unless the overwrite policy refuses `destination`.
    /// A store that is not local stages it in `temp_directory`, or in the default one.
    fn stage_output(
        &self,
        destination: Destination,
        _temp_directory: Option<&Path>,
    ) -> Result<Box<dyn StagedOutput>> {
        Err(write_error(
            destination.name,
            io::ErrorKind::Unsupported.into(),
        ))
    }
}

/// An output that is not yet visible. Dropping it removes its files.
pub(crate) trait StagedOutput: Send + Sync {
    /// The local directory to which the job writes its files.
    fn directory(&self) -> PathBuf;

    /// Publishes the files with `_SUCCESS`, after checking the overwrite policy again.
    fn commit(self: Box<Self>, cancel: &Cancel) -> Result<()>;
}
