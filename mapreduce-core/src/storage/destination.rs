//! The overwrite policy: which directories a job may write to or replace, on every file system.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use super::compression::Compression;
use super::error::write_error;
use super::file_names::{is_metadata_file, strip_part_number, strip_sidecar_affixes};
use super::file_tree::{DirectoryEntry, FileKind, FileTree};
use super::url::StorageUrl;
use crate::error::{Error, ErrorKind, Result};

/// An output directory.
#[derive(Clone)]
pub(crate) struct Destination {
    /// The path or URL as the user wrote it, for error messages.
    pub(crate) name: String,
    pub(crate) url: StorageUrl,
    pub(crate) overwrite: bool,
    /// The extensions that the output formats give to part files.
    pub(crate) part_extensions: Vec<&'static str>,
}

impl Destination {
    /// Refuses a destination that is, contains or is inside an input.
    ///
    /// `inputs` are the paths and globs that the user gave, and `files` what they expanded to.
    /// `canonicalize` dispatches to the file system of its argument.
    pub(crate) fn check_no_overlap(
        &self,
        tree: &dyn FileTree,
        inputs: &[StorageUrl],
        files: impl Iterator<Item = StorageUrl>,
        canonicalize: impl Fn(&StorageUrl) -> Option<PathBuf>,
    ) -> Result<()> {
        // If it cannot be resolved, then it cannot be written either.
        let Some(output_path) = canonicalize(&self.url) else {
            return Ok(());
        };
        let check = |input: &StorageUrl| {
            let relation = match canonicalize(input) {
                Some(path) if path == output_path => "is",
                Some(path) if path.starts_with(&output_path) => "contains",
                Some(path) if output_path.starts_with(&path) => "is inside",
                _ => return Ok(()),
            };
            let name = &self.name;
            let message =
                format!("the output {name} {relation} the input {input}: write it elsewhere");
            Err(Error::new(ErrorKind::Output, message))
        };
        inputs.iter().try_for_each(check)?;

        // Resolving each of 100,000 files is slow, and none of them can be in an empty directory.
        let is_empty = match tree.list_directory(&self.url, &mut |_| Ok(true)) {
            Ok(entries) => entries.is_empty(),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        };
        let mut checked: HashSet<PathBuf> = inputs.iter().map(|url| url.path().into()).collect();
        for file in files {
            // Any directory between an input and its file may be a symbolic link.
            let parents = file.path().ancestors().skip(1);
            let depth = parents.clone().position(|parent| checked.contains(parent));
            for parent in parents.take(depth.unwrap_or(0)) {
                check(&file.with_path(parent))?;
                checked.insert(parent.into());
            }
            if !is_empty {
                check(&file)?;
            }
        }
        Ok(())
    }

    /// Refuses to replace anything but a job's output, and that only with `overwrite`. Returns the
    /// entries to be replaced, except those for which `is_ignored` is true.
    pub(crate) fn check_replaceable(
        &self,
        tree: &dyn FileTree,
        is_ignored: impl Fn(&OsStr) -> bool,
    ) -> Result<Vec<DirectoryEntry>> {
        let entries = match tree.list_directory(&self.url, &mut |name| Ok(!is_ignored(name))) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            entries => entries.map_err(|cause| self.write_error(cause))?,
        };
        let name = &self.name;
        let message = if !entries.is_empty() && !self.overwrite {
            format!(
                "the output directory {name} already exists and is not empty: \
                 name another, or pass `--overwrite` to replace an earlier result"
            )
        } else if let Some(path) = self.find_foreign_file(tree, "".as_ref(), &entries)? {
            let path = path.display();
            format!("refusing to overwrite {name}: it contains {path}, which is not a job's output")
        } else {
            return Ok(entries);
        };
        Err(Error::new(ErrorKind::Output, message))
    }

    /// The first path at or below `entries` that no job writes: an unknown file, a symbolic link or
    /// an empty directory. Like `parent`, which contains `entries`, it is relative to `self.url`.
    fn find_foreign_file(
        &self,
        tree: &dyn FileTree,
        parent: &Path,
        entries: &[DirectoryEntry],
    ) -> Result<Option<PathBuf>> {
        for entry in entries {
            let path = parent.join(&entry.name);
            let status = entry.status.as_ref().ok().filter(|_| !entry.is_symlink);
            match status.map(|status| status.kind) {
                Some(FileKind::File) if self.is_output_file(&entry.name.to_string_lossy()) => {}
                Some(FileKind::Directory) => {
                    let children = tree.list_directory(&self.url.join(&path), &mut |_| Ok(true));
                    let children = children.map_err(|cause| self.write_error(cause))?;
                    if children.is_empty() {
                        return Ok(Some(path.join("")));
                    }
                    if let Some(path) = self.find_foreign_file(tree, &path, &children)? {
                        return Ok(Some(path));
                    }
                }
                _ => return Ok(Some(path)),
            }
        }
        Ok(None)
    }

    /// Whether a job, ours or Hadoop's, writes the file `name`, or a file browser creates it.
    fn is_output_file(&self, name: &str) -> bool {
        let has_known_extension = |suffix: &str| {
            let mut codecs = Compression::ALL.into_iter();
            let uncompressed = codecs.find_map(|codec| suffix.strip_suffix(codec.extension()));
            (self.part_extensions).contains(&uncompressed.unwrap_or(suffix))
        };
        is_metadata_file(name)
            || strip_part_number(strip_sidecar_affixes(name)).is_some_and(has_known_extension)
    }

    pub(super) fn write_error(&self, cause: io::Error) -> Error {
        write_error(&self.name, cause)
    }
}
