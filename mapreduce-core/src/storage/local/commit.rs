//! The atomic commit of a local output directory.
//!
//! The staging directory is a sibling of the output, and the commit renames its `new/` to the
//! output. Where the two cannot be exchanged atomically, the earlier result first moves to `old/`.
//!
//! A mount point, the working directory, or a directory with a read-only parent cannot be replaced
//! by a rename. There the staging directory is inside the output, and the entries move one by one
//! with `_SUCCESS` last. A `journal` of their names lets the next job roll back a killed commit.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::staging::{STAGING_ROOTS, StagingDirectory, is_staging_directory};
use super::tree::LocalTree;
use crate::cancel::Cancel;
use crate::error::Result;
use crate::storage::destination::Destination;
use crate::storage::file_names::SUCCESS;
use crate::storage::file_system::StagedOutput;

/// Above this many files, one sync of the file system is faster than one for each file.
#[cfg(target_os = "linux")]
const MAX_FILE_SYNCS: usize = 64;

pub(super) struct LocalOutput {
    /// Its URL is an absolute path without symbolic links.
    destination: Destination,
    staging: StagingDirectory,
}

impl LocalOutput {
    pub(super) fn create(destination: Destination) -> Result<Self> {
        let output = destination.url.path();
        let name = output.file_name().unwrap_or_default().to_string_lossy();
        // The commit creates missing parents, so that a failed job leaves none.
        let mut ancestors = output.ancestors().skip(1);
        let parent = ancestors.find(|path| path.exists()).unwrap_or(output);
        for directory in [parent, output] {
            StagingDirectory::remove_abandoned(directory, &name, |root| roll_back(root, output));
        }
        list_replaceable_entries(&destination)?;

        let working_directory = fs::canonicalize(".");
        let staging =
            if is_mount_point(output) || working_directory.is_ok_and(|path| path == output) {
                StagingDirectory::create(output, &name)
            } else {
                StagingDirectory::create(parent, &name)
                    .or_else(|error| StagingDirectory::create(output, &name).or(Err(error)))
            };
        Ok(Self {
            staging: staging.map_err(|cause| destination.write_error(cause))?,
            destination,
        })
    }

    fn rename_directory(&self) -> io::Result<()> {
        let new = self.staging.result_path();
        let output = self.destination.url.path();
        let parent = output.parent().unwrap_or(output);
        fs::create_dir_all(parent)?;
        if output.exists() {
            copy_permissions(output, &new)?;
        }
        // A rename replaces only an empty directory, so of two concurrent jobs one fails here.
        if let Err(error) = fs::rename(&new, output) {
            let entries = list_replaceable_entries(&self.destination).map_err(io::Error::other)?;
            if entries.is_empty() {
                // Windows cannot rename over any directory.
                fs::remove_dir(output).or(Err(error))?;
                fs::rename(&new, output)?;
            } else {
                replace_directory(output, &new, &self.staging.root.join("old"))?;
            }
        }
        let existing_ancestor = self.staging.root.parent();
        let created = parent
            .ancestors()
            .take_while(|path| Some(*path) != existing_ancestor);
        created
            .chain(existing_ancestor)
            .try_for_each(sync_directory)
    }

    fn move_entries(&self) -> io::Result<()> {
        let root = &self.staging.root;
        let output = self.destination.url.path();
        let _lock = lock_directory(output);
        let mut old = list_replaceable_entries(&self.destination).map_err(io::Error::other)?;
        old.sort_by_key(|entry| !entry.ends_with(SUCCESS));
        fs::create_dir(root.join("old"))?;
        move_into(&old, &root.join("old"))?;

        let new = list_with_success_last(&self.staging.result_path())?;
        let names = new.iter().filter_map(|entry| entry.file_name()?.to_str());
        let mut journal = File::create_new(root.join("journal"))?;
        journal.write_all(String::from_iter(names.flat_map(|name| [name, "\n"])).as_bytes())?;
        journal.sync_all()?;
        move_into(&new, output)?;
        sync_directory(output)
    }
}

impl StagedOutput for LocalOutput {
    fn directory(&self) -> PathBuf {
        self.staging.result_path()
    }

    fn commit(self: Box<Self>, cancel: &Cancel) -> Result<()> {
        let write_error = |cause| self.destination.write_error(cause);
        let root = &self.staging.root;
        let output = self.destination.url.path();
        File::create_new(self.directory().join(SUCCESS)).map_err(write_error)?;
        sync_tree(&self.directory()).map_err(write_error)?;

        let mut staging_roots = STAGING_ROOTS.lock();
        cancel.check()?;
        let is_in_place = root.parent() == Some(output);
        tracing::debug!(?root, ?output, is_in_place, "committing output");
        let result = if is_in_place {
            self.move_entries()
        } else {
            self.rename_directory()
        };
        if result.is_err() && roll_back(root, output).is_err() {
            // Keep the earlier result on disk, for the next job to restore.
            staging_roots.retain(|other| other != root);
        }
        result.map_err(write_error)
    }
}

/// The entries that a commit would replace. Fails if the overwrite policy refuses them.
fn list_replaceable_entries(destination: &Destination) -> Result<Vec<PathBuf>> {
    let output = destination.url.path();
    let is_ignored = |name: &OsStr| {
        is_staging_directory(&output.join(name)) || name == "lost+found" && is_mount_point(output)
    };
    let entries = destination.check_replaceable(&LocalTree, is_ignored)?;
    Ok(entries
        .iter()
        .map(|entry| output.join(&entry.name))
        .collect())
}

/// Renames `new` to `output`, whose contents end up in either `new` or `backup`.
fn replace_directory(output: &Path, new: &Path, backup: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, new, CWD, output, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    if output.exists() {
        fs::rename(output, backup)?;
    }
    fs::rename(new, output)
}

/// Restores `output` from the staging directory `root`, if its commit was interrupted.
fn roll_back(root: &Path, output: &Path) -> io::Result<()> {
    let new = root.join("new");
    let old = root.join("old");
    if !old.exists() || !new.join(SUCCESS).exists() || output.join(SUCCESS).exists() {
        return Ok(());
    }
    tracing::debug!(?root, ?output, "rolling back interrupted commit");
    if root.parent() != Some(output) {
        return fs::rename(old, output);
    }
    let _lock = lock_directory(output);
    if let Ok(journal) = fs::read_to_string(root.join("journal")) {
        let paths = journal.lines().map(|name| output.join(name));
        move_into(&Vec::from_iter(paths.filter(|path| path.exists())), &new)?;
        fs::remove_file(root.join("journal"))?;
    }
    move_into(&list_with_success_last(&old)?, output)
}

fn list_with_success_last(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort_by_key(|path| path.ends_with(SUCCESS));
    Ok(paths)
}

fn move_into(paths: &[PathBuf], directory: &Path) -> io::Result<()> {
    (paths.iter())
        .try_for_each(|path| fs::rename(path, directory.join(path.file_name().unwrap_or_default())))
}

/// Excludes other jobs' commits to `directory` until the result is dropped, where locks exist.
fn lock_directory(directory: &Path) -> Option<File> {
    File::open(directory)
        .ok()
        .filter(|file| file.lock().is_ok())
}

fn is_mount_point(directory: &Path) -> bool {
    // A bind mount may have the same device as its parent.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
        let status = statx(CWD, directory, AtFlags::empty(), StatxFlags::empty());
        if status.is_ok_and(|status| status.stx_attributes.contains(StatxAttributes::MOUNT_ROOT)) {
            return true;
        }
    }
    #[cfg(unix)]
    if let (Ok(own), Ok(parent)) = (directory.metadata(), directory.join("..").metadata()) {
        use std::os::unix::fs::MetadataExt;
        return own.dev() != parent.dev();
    }
    false
}

fn sync_tree(root: &Path) -> io::Result<()> {
    let mut paths = vec![root.to_owned()];
    let mut visited_count = 0;
    while let Some(path) = paths.get(visited_count) {
        if path.is_dir() {
            paths.extend(list_with_success_last(path)?);
        }
        visited_count += 1;
        #[cfg(target_os = "linux")]
        if paths.len() > MAX_FILE_SYNCS {
            return Ok(rustix::fs::syncfs(File::open(root)?)?);
        }
    }
    for path in paths.iter().rev().filter(|path| !path.ends_with(SUCCESS)) {
        if path.is_dir() {
            sync_directory(path)?;
        } else {
            File::options().append(true).open(path)?.sync_all()?;
        }
    }
    Ok(())
}

fn sync_directory(directory: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(directory).and_then(|file| file.sync_all()) {
        // Not every platform can sync a directory.
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        result => result,
    }
}

/// Gives `to` the mode of `from`, and its group if that is permitted.
pub(super) fn copy_permissions(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = fs::metadata(from)?;
    #[cfg(unix)]
    {
        let group = std::os::unix::fs::MetadataExt::gid(&metadata);
        let _ = std::os::unix::fs::chown(to, None, Some(group));
    }
    fs::set_permissions(to, metadata.permissions())
}
