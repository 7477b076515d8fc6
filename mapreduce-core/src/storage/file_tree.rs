//! Read-only views of a file system's directories.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use super::url::StorageUrl;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FileKind {
    File,
    Directory,
    /// A FIFO, a socket or a device.
    Special,
}

#[derive(Clone, Debug)]
pub(crate) struct FileStatus {
    pub(crate) kind: FileKind,
    /// In bytes. `None` for a special file, and for a virtual file under `/proc` or `/sys`.
    pub(crate) length: Option<u64>,
    pub(crate) modified: Option<SystemTime>,
    pub(crate) version: Option<FileVersion>,
}

/// Changes whenever a file does. Unlike the modification time, `cp -p` and `tar` cannot restore it.
#[derive(Clone, Debug, Hash)]
pub(crate) enum FileVersion {
    /// The inode number, and its ctime in seconds and nanoseconds.
    #[cfg(unix)]
    Inode(u64, i64, i64),
    #[cfg(feature = "s3")]
    ETag(String),
}

impl FileStatus {
    pub(super) fn new(kind: FileKind, length: u64) -> Self {
        Self {
            kind,
            length: Some(length),
            modified: None,
            version: None,
        }
    }

    /// A hash of `modified` and `version`, or `None` if the file system does not report them.
    pub(crate) fn version_digest(&self) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        (self.modified?, &self.version).hash(&mut hasher);
        Some(hasher.finish())
    }
}

pub(crate) struct DirectoryEntry {
    pub(super) name: OsString,
    pub(super) is_symlink: bool,
    /// For a symbolic link, the status of its target.
    pub(super) status: io::Result<FileStatus>,
}

/// Selects directory entries by name. An error stops the listing.
pub(super) type NameFilter<'a> = &'a mut dyn FnMut(&OsStr) -> io::Result<bool>;

/// The directories of a file system: either live, or a [`TreeSnapshot`] of one recursive listing.
pub(crate) trait FileTree {
    /// Follows symbolic links. Fails with [`io::ErrorKind::NotFound`] if `url` does not exist.
    fn get_status(&self, url: &StorageUrl) -> io::Result<FileStatus>;

    /// The entries that `filter` accepts, sorted by name.
    fn list_directory(
        &self,
        directory: &StorageUrl,
        filter: NameFilter<'_>,
    ) -> io::Result<Vec<DirectoryEntry>>;

    /// The path of `directory` without symbolic links.
    fn resolve_links(&self, directory: &StorageUrl) -> io::Result<PathBuf> {
        Ok(directory.path().into())
    }
}

/// The result of a recursive listing, for file systems on which each request is slow.
#[derive(Default)]
pub(super) struct TreeSnapshot {
    /// The entries of each directory, by its normalized URL. On an object store, a file and a
    /// directory can have the same name.
    directories: HashMap<StorageUrl, BTreeMap<(String, FileKind), FileStatus>>,
}

impl TreeSnapshot {
    /// Adds a file or a directory, and its ancestors.
    pub(super) fn insert(&mut self, url: &StorageUrl, status: FileStatus) {
        let url = url.normalize();
        if status.kind == FileKind::Directory {
            self.directories.entry(url.clone()).or_default();
        }
        if let Some((parent, name)) = url.split_last() {
            if !self.directories.contains_key(&parent) {
                self.insert(&parent, FileStatus::new(FileKind::Directory, 0));
            }
            let entries = self.directories.entry(parent).or_default();
            entries.insert((name.into(), status.kind), status);
        }
    }

    fn get_file(&self, url: &StorageUrl) -> Option<&FileStatus> {
        let (parent, name) = url.split_last()?;
        (self.directories.get(&parent)?).get(&(name.into(), FileKind::File))
    }
}

impl FileTree for TreeSnapshot {
    fn get_status(&self, url: &StorageUrl) -> io::Result<FileStatus> {
        match self.get_file(url) {
            Some(status) => Ok(status.clone()),
            None if self.directories.contains_key(&url.normalize()) => {
                Ok(FileStatus::new(FileKind::Directory, 0))
            }
            None => Err(io::Error::new(
                io::ErrorKind::NotFound,
                "no such file or directory",
            )),
        }
    }

    fn list_directory(
        &self,
        directory: &StorageUrl,
        filter: NameFilter<'_>,
    ) -> io::Result<Vec<DirectoryEntry>> {
        let Some(children) = self.directories.get(&directory.normalize()) else {
            return (self.get_status(directory)).and(Err(io::ErrorKind::NotADirectory.into()));
        };
        let mut entries = Vec::new();
        for ((name, _), status) in children {
            if filter(name.as_ref())? {
                entries.push(DirectoryEntry {
                    name: name.into(),
                    is_symlink: false,
                    status: Ok(status.clone()),
                });
            }
        }
        Ok(entries)
    }
}
