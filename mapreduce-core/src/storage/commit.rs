//! The commit of a result that is already on the destination's file system, as a cluster's is.
//!
//! With atomic renames, the earlier result moves to a backup directory and the new one takes its
//! name. Otherwise the earlier result is removed, the new one is copied along with `_COMMITTING`,
//! which keeps other jobs from reading it, and `_SUCCESS` is written last.

use std::fs;
use std::path::Path;
use std::slice::from_ref;

use super::destination::Destination;
use super::error::write_error;
use super::file_names::{COMMIT_MARKER, SUCCESS};
use super::file_system::FileSystem;
use super::url::StorageUrl;
use crate::error::{Error, Result};

/// A commit failed and left user data at `location`, which must therefore not be cleaned up.
#[derive(Debug, thiserror::Error)]
#[error("{source}; {description} is in {location}")]
pub(crate) struct IncompleteCommit {
    source: Error,
    description: &'static str,
    location: StorageUrl,
}

pub(crate) struct DirectoryCommit<'a> {
    pub(crate) file_system: &'a dyn FileSystem,
    pub(crate) destination: &'a Destination,
    /// Whether `destination` existed when the job started.
    pub(crate) destination_existed: bool,
    /// The result. It has the same last component as `destination`, and contains `_SUCCESS` only if
    /// renames are atomic.
    pub(crate) staged: &'a StorageUrl,
    /// An existing directory that receives the earlier result.
    pub(crate) backup_directory: &'a StorageUrl,
    /// A local directory for temporary files.
    pub(crate) temp_directory: &'a Path,
}

impl DirectoryCommit<'_> {
    pub(crate) fn run(&self) -> Result<()> {
        let url = &self.destination.url;
        let (parent, name) = url.split_last().expect("`destination` is not a root");
        let is_atomic = self.file_system.has_atomic_rename(url);
        // An atomic rename fails by itself if another job has created the destination meanwhile.
        let exists = (self.destination_existed || !is_atomic) && {
            let tree = self.file_system.list(&[], from_ref(url))?;
            self.destination.check_replaceable(&*tree, |_| false)?;
            tree.get_status(url).is_ok()
        };
        tracing::debug!(staged = %self.staged, %url, is_atomic, exists, "committing output");
        if !is_atomic {
            if exists {
                self.file_system
                    .remove(&[url.join(SUCCESS)], from_ref(url))?;
            }
            return self.copy_with_markers(&parent);
        }
        if exists {
            self.file_system.copy_permissions(url, self.staged)?;
            self.file_system
                .move_into(from_ref(url), self.backup_directory)?;
        }
        let moved = self.file_system.move_into(from_ref(self.staged), &parent);
        moved.map_err(|error| {
            let backup = self.backup_directory.join(name);
            tracing::debug!(%error, %backup, exists, "rolling back commit");
            if exists
                && self
                    .file_system
                    .move_into(from_ref(&backup), &parent)
                    .is_err()
            {
                return incomplete_commit_error(error, "the earlier result", &backup);
            }
            error
        })
    }

    fn copy_with_markers(&self, parent: &StorageUrl) -> Result<()> {
        let url = &self.destination.url;
        self.write_marker(self.staged, COMMIT_MARKER)?;
        (self.file_system.move_into(from_ref(self.staged), parent)).map_err(|error| {
            incomplete_commit_error(error, "the rest of the result", self.staged)
        })?;
        self.write_marker(url, SUCCESS)?;
        // Readers ignore a commit marker that remains beside `_SUCCESS`.
        let _ = self.file_system.remove(&[url.join(COMMIT_MARKER)], &[]);
        Ok(())
    }

    fn write_marker(&self, directory: &StorageUrl, name: &str) -> Result<()> {
        tracing::debug!(%directory, name, "writing marker");
        let local = self.temp_directory.join(format!("marker{name}"));
        let written = fs::create_dir(&local).and_then(|()| fs::write(local.join(name), ""));
        written.map_err(|cause| write_error(local.display(), cause))?;
        self.file_system.upload(&local, directory)
    }
}

fn incomplete_commit_error(
    source: Error,
    description: &'static str,
    location: &StorageUrl,
) -> Error {
    let kind = source.kind();
    let location = location.clone();
    Error::from_payload(
        kind,
        IncompleteCommit {
            source,
            description,
            location,
        },
    )
}
