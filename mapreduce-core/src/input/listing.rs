//! The files of a job's inputs, with their lengths at the time of listing.

use std::ffi::OsStr;
use std::path::Path;
use std::slice::from_ref;
use std::sync::Arc;

use super::{Input, InputLocation, ReadOptions};
use crate::error::{Error, ErrorKind, Result};
use crate::format::input_file::{FileLocation, InputFile};
use crate::format::settings::InputSettings;
use crate::storage::file_tree::FileStatus;
use crate::storage::listing::find_files;
use crate::storage::registry::get_file_system;
use crate::storage::url::StorageUrl;

/// A listing may always take this much memory, however low `--memory` is.
const MIN_BUDGET_BYTES: usize = 16 << 20;

/// Every file that a job will read, in input order.
#[derive(Clone)]
pub(crate) struct Listing {
    files: Arc<Vec<InputFile>>,
    skipped_count: u64,
}

impl Listing {
    /// The total stored length of the files, or `None` if the length of any is unknown.
    pub(crate) fn total_bytes(&self) -> Option<u64> {
        self.files.iter().map(|file| file.length).sum()
    }

    /// How many names were skipped in directories and globs.
    pub(crate) fn skipped_count(&self) -> u64 {
        self.skipped_count
    }

    /// The memory that the listing itself takes, in bytes.
    pub(crate) fn memory_bytes(&self) -> usize {
        const ALLOCATION_OVERHEAD: usize = 32;
        let path_bytes: usize = self.files.iter().map(|file| file.path.len()).sum();
        path_bytes + self.files.len() * (size_of::<InputFile>() + ALLOCATION_OVERHEAD)
    }

    pub(crate) fn files(&self) -> &[InputFile] {
        &self.files
    }
}

/// The memory that remains for a listing.
struct ListingBudget {
    remaining_bytes: usize,
    entry_count: u64,
}

impl ListingBudget {
    /// Charges for the entry `name` of `directory`, including the temporary memory of listing it.
    fn reserve_entry(&mut self, directory: &StorageUrl, name: &OsStr) -> Result<()> {
        let path_len = directory.path().as_os_str().len() + name.len();
        let entry_bytes = 2 * size_of::<InputFile>() + 3 * path_len;
        self.entry_count += 1;
        self.remaining_bytes = self
            .remaining_bytes
            .checked_sub(entry_bytes)
            .ok_or_else(|| {
                let message = format!(
                    "the list of input files exceeds `--memory` at file {}, in {directory}; \
                 raise it, or read fewer files at once",
                    self.entry_count
                );
                Error::new(ErrorKind::Input, message)
            })?;
        Ok(())
    }
}

/// Finds the files of `inputs`.
pub(crate) fn list(inputs: &[Input], options: &ReadOptions) -> Result<Listing> {
    let mut files = Vec::new();
    let mut skipped_count = 0;
    let mut budget = ListingBudget {
        remaining_bytes: (options.listing_bytes.unwrap_or(usize::MAX)).max(MIN_BUDGET_BYTES),
        entry_count: 0,
    };
    for input in inputs {
        let settings = Arc::new(input.settings.or(&options.defaults));
        settings.check()?;
        match &input.location {
            InputLocation::Source(source) => files.push(InputFile {
                length: source.size(),
                location: FileLocation::Source(source.clone()),
                ..InputFile::named(source.name(), &settings)
            }),
            InputLocation::Path(path) if path.as_os_str() == "-" => files.push(InputFile {
                location: FileLocation::Stdin,
                ..InputFile::named("(standard input)", &settings)
            }),
            InputLocation::Path(path) => {
                skipped_count += list_path(path, &settings, &mut budget, &mut files)?;
            }
        }
    }
    files.shrink_to_fit();
    let files = Arc::new(files);
    Ok(Listing {
        files,
        skipped_count,
    })
}

/// Appends the files of a path, glob or URL to `files`, and returns the number of skipped names.
fn list_path(
    path: &Path,
    settings: &Arc<InputSettings>,
    budget: &mut ListingBudget,
    files: &mut Vec<InputFile>,
) -> Result<u64> {
    let input = StorageUrl::from_path(path);
    let file_system = get_file_system(&input)?;
    let mut add_file = |url: &StorageUrl, status: &FileStatus| {
        let (name, location) = match (file_system.open(url, status)?, url.path().to_str()) {
            (Some(source), _) => (url.as_str().into(), FileLocation::Source(source)),
            (None, Some(path)) => (path.into(), FileLocation::Local),
            (None, None) => (
                url.path().to_string_lossy(),
                FileLocation::LocalNonUtf8(url.path().into()),
            ),
        };
        files.push(InputFile {
            length: status.length,
            version: status.version_digest(),
            location,
            ..InputFile::named(&name, settings)
        });
        Ok(())
    };
    let tree = file_system.list(from_ref(&input), &[])?;
    find_files(
        &*tree,
        &input,
        &mut |directory, name| budget.reserve_entry(directory, name),
        &mut add_file,
    )
}
