//! The local file system.

mod commit;
pub(crate) mod staging;
mod tree;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use self::commit::{LocalOutput, copy_permissions};
use self::tree::LocalTree;
use super::destination::Destination;
use super::error::{add_context, read_error, write_error};
use super::file_system::{FileSystem, StagedOutput};
use super::file_tree::FileTree;
use super::source::concatenate;
use super::url::StorageUrl;
use crate::error::{ErrorKind, Result};

pub(crate) struct LocalFileSystem;

impl FileSystem for LocalFileSystem {
    fn list(&self, _: &[StorageUrl], _: &[StorageUrl]) -> Result<Box<dyn FileTree>> {
        Ok(Box::new(LocalTree))
    }

    fn canonicalize(&self, url: &StorageUrl) -> io::Result<PathBuf> {
        if let Ok(resolved) = url.path().canonicalize() {
            return Ok(resolved);
        }
        let mut resolved = PathBuf::new();
        for component in std::path::absolute(url.path())?.components() {
            if component == Component::ParentDir {
                resolved.pop();
                continue;
            }
            resolved.push(component);
            if resolved.exists() || resolved.is_symlink() {
                resolved = resolved.canonicalize()?;
            }
        }
        Ok(resolved)
    }

    fn read(&self, files: &[StorageUrl]) -> Box<dyn Read + Send> {
        concatenate(
            Vec::from(files)
                .into_iter()
                .map(|url| File::open(url.path())),
        )
    }

    fn create_directories(&self, directories: &[StorageUrl]) -> Result<()> {
        (directories.iter()).try_for_each(|url| {
            fs::create_dir_all(url.path()).map_err(|cause| write_error(url, cause))
        })
    }

    fn upload(&self, local: &Path, directory: &StorageUrl) -> Result<()> {
        merge_tree(local, directory.path()).map_err(|cause| write_error(directory, cause))
    }

    fn download(&self, directory: &StorageUrl, local: &Path) -> Result<()> {
        merge_tree(directory.path(), local).map_err(|cause| read_error(directory, cause))
    }

    fn move_into(&self, directories: &[StorageUrl], parent: &StorageUrl) -> Result<()> {
        directories.iter().try_for_each(|from| {
            let to = parent.join(from.path().file_name().unwrap_or_default());
            fs::rename(from.path(), to.path()).map_err(|cause| {
                add_context(
                    ErrorKind::Output,
                    format_args!("cannot rename {from} to {to}"),
                    cause,
                )
            })
        })
    }

    fn has_atomic_rename(&self, _: &StorageUrl) -> bool {
        true
    }

    fn copy_permissions(&self, from: &StorageUrl, to: &StorageUrl) -> Result<()> {
        copy_permissions(from.path(), to.path()).map_err(|cause| write_error(to, cause))
    }

    fn remove(&self, files: &[StorageUrl], directories: &[StorageUrl]) -> Result<()> {
        let files = files.iter().map(|url| (url, fs::remove_file(url.path())));
        let directories = directories
            .iter()
            .map(|url| (url, fs::remove_dir_all(url.path())));
        files
            .chain(directories)
            .try_for_each(|(url, result)| match result {
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(add_context(
                    ErrorKind::Output,
                    format_args!("cannot remove {url}"),
                    cause,
                )),
                _ => Ok(()),
            })
    }

    fn stage_output(
        &self,
        mut destination: Destination,
        _: Option<&Path>,
    ) -> Result<Box<dyn StagedOutput>> {
        let resolved = self.canonicalize(&destination.url);
        destination.url =
            StorageUrl::local(resolved.map_err(|cause| destination.write_error(cause))?);
        Ok(Box::new(LocalOutput::create(destination)?))
    }
}

/// Hard-links or copies the file or directory `from` to `to`, merging directories that exist.
fn merge_tree(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop));
    }
    // Parents are not created: a task that outlives its job must not recreate the job's directory.
    fs::create_dir(to).or_else(|error| to.is_dir().then_some(()).ok_or(error))?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        merge_tree(&from.join(&name), &to.join(&name))
    })
}
