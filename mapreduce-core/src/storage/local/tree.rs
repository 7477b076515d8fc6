//! The live view of local directories.

use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use crate::storage::file_tree::{DirectoryEntry, FileKind, FileStatus, FileTree, NameFilter};
use crate::storage::url::StorageUrl;
use crate::util::parallel;

/// How many entries of a directory one parallel task calls `stat` on.
const STAT_BATCH_SIZE: usize = 256;

pub(super) struct LocalTree;

impl FileTree for LocalTree {
    fn get_status(&self, url: &StorageUrl) -> io::Result<FileStatus> {
        Ok(to_status(&fs::metadata(url.path())?, || url.path().into()))
    }

    fn list_directory(
        &self,
        directory: &StorageUrl,
        filter: NameFilter<'_>,
    ) -> io::Result<Vec<DirectoryEntry>> {
        let mut selected = Vec::new();
        for entry in fs::read_dir(get_directory_path(directory))? {
            let entry = entry?;
            let name = entry.file_name();
            if filter(&name)? {
                selected.push((name, entry));
            }
        }
        selected.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        let batches = parallel::map(selected.chunks_mut(STAT_BATCH_SIZE), |batch| {
            Vec::from_iter(
                batch
                    .iter_mut()
                    .map(|(name, entry)| stat_entry(std::mem::take(name), entry)),
            )
        });
        let mut entries = Vec::with_capacity(selected.len());
        drop(selected);
        entries.extend(batches.into_iter().flatten());
        Ok(entries)
    }

    fn resolve_links(&self, directory: &StorageUrl) -> io::Result<PathBuf> {
        get_directory_path(directory).canonicalize()
    }
}

/// The root of a relative glob such as `*.txt` is the empty path, which system calls reject.
fn get_directory_path(directory: &StorageUrl) -> PathBuf {
    Path::new(".").join(directory.path())
}

fn stat_entry(name: OsString, entry: &DirEntry) -> DirectoryEntry {
    let own_metadata = entry.metadata();
    let is_symlink = own_metadata.as_ref().is_ok_and(Metadata::is_symlink);
    let metadata = if is_symlink {
        fs::metadata(entry.path())
    } else {
        own_metadata
    };
    DirectoryEntry {
        name,
        is_symlink,
        status: metadata.map(|metadata| to_status(&metadata, || entry.path())),
    }
}

fn to_status(metadata: &Metadata, get_path: impl FnOnce() -> PathBuf) -> FileStatus {
    let kind = match metadata {
        _ if metadata.is_file() => FileKind::File,
        _ if metadata.is_dir() => FileKind::Directory,
        _ => FileKind::Special,
    };
    #[cfg(unix)]
    let (has_blocks, version) = {
        use crate::storage::file_tree::FileVersion;
        use std::os::unix::fs::MetadataExt;
        let version = FileVersion::Inode(metadata.ino(), metadata.ctime(), metadata.ctime_nsec());
        (metadata.blocks() > 0, Some(version))
    };
    #[cfg(not(unix))]
    let (has_blocks, version) = (true, None);
    let has_length = kind == FileKind::File && (has_blocks || !is_virtual_file(&get_path()));
    FileStatus {
        kind,
        length: has_length.then_some(metadata.len()),
        modified: metadata.modified().ok(),
        version,
    }
}

/// Files under `/proc` and `/sys` report a length of zero or one page, whatever they contain.
fn is_virtual_file(path: &Path) -> bool {
    (path.canonicalize()).is_ok_and(|path| path.starts_with("/proc") || path.starts_with("/sys"))
}
