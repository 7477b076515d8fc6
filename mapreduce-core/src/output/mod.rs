//! Writing results.
//!
//! ```text
//! RowWriter     one per worker: encodes rows into chunks          writer, chunk
//!     | reordered by task                                         util::reorder_buffer
//! BlockWriter   parts and routes, headers, fixed-size blocks      block_writer, route
//!     | compressed by any worker, and reordered again             compress
//! Files         appends to files in a staging directory           files
//!     | committed                                                 storage
//! output directory
//! ```
//!
//! Blocks are cut from the ordered stream, so the bytes do not depend on threads or tasks.

pub(crate) mod block_writer;
mod chunk;
mod compress;
pub(crate) mod files;
pub(crate) mod options;
pub(crate) mod partition_writer;
mod route;
pub(crate) mod writer;

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::slice::from_ref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use self::files::{Files, directory_required_error};
use self::options::{PartKind, WriteOptions};
use self::partition_writer::PartitionWriter;
use crate::cancel::Cancel;
use crate::error::{Error, Result};
use crate::format::ser::columns::ColumnNames;
use crate::storage::destination::Destination;
use crate::storage::error::write_error;
use crate::storage::file_system::StagedOutput;
use crate::storage::registry::get_file_system;
use crate::storage::url::StorageUrl;

/// The result of a job while it is written. Dropping it without a commit removes its files.
pub(crate) struct Output {
    options: WriteOptions,
    /// `None` for standard output.
    staged: Option<Box<dyn StagedOutput>>,
    /// Whether a sink writes to standard output, which only one may.
    is_stdout_in_use: AtomicBool,
    cancel: Cancel,
}

impl Output {
    /// Fails if the overwrite policy refuses the output directory.
    pub(crate) fn create(options: &WriteOptions, cancel: &Cancel) -> Result<Self> {
        options.validate()?;
        let stage = |path: &Path| {
            let destination = create_destination(path, StorageUrl::from_path(path), options);
            get_file_system(&destination.url)?
                .stage_output(destination, options.temp_dir.as_deref())
        };
        Ok(Self {
            options: options.clone(),
            staged: options.dir.as_deref().map(stage).transpose()?,
            is_stdout_in_use: AtomicBool::new(false),
            cancel: cancel.clone(),
        })
    }

    /// Creates the writer for the `part_count` part files of one sink. They go to the output
    /// directory itself, or to a subdirectory if the sink has a name.
    ///
    /// Its row writers together queue at most about `memory` bytes.
    pub(crate) fn create_partition_writer(
        &self,
        sink_name: Option<&str>,
        column_names: &ColumnNames,
        part_count: usize,
        kind: PartKind,
        memory: usize,
    ) -> Result<Arc<PartitionWriter>> {
        let files = if let Some(staged) = &self.staged {
            let mut directory = staged.directory();
            if let Some(name) = sink_name {
                directory.push(route::escape(name));
                fs::create_dir(&directory).map_err(|cause| self.write_error(cause))?;
            }
            Files::in_directory(directory, &self.options, kind)
        } else if self.is_stdout_in_use.swap(true, Ordering::Relaxed) {
            return Err(directory_required_error("several sinks"));
        } else {
            Files::stdout()?
        };
        PartitionWriter::new(
            files,
            &self.options,
            column_names,
            part_count,
            memory,
            &self.cancel,
        )
        .map(Arc::new)
    }

    /// Writes a file such as `_rejected` beside the part files.
    pub(crate) fn add_file(&self, name: &str, contents: &mut dyn Read) -> Result<()> {
        let staged = (self.staged.as_ref()).ok_or_else(|| directory_required_error(name))?;
        fs::File::create_new(staged.directory().join(name))
            .and_then(|mut file| io::copy(contents, &mut file).map(drop))
            .map_err(|cause| self.write_error(cause))
    }

    /// Publishes the output. Every [`PartitionWriter`] must have finished.
    pub(crate) fn commit(self) -> Result<()> {
        self.cancel.check()?;
        (self.staged).map_or(Ok(()), |staged| staged.commit(&self.cancel))
    }

    fn write_error(&self, cause: io::Error) -> Error {
        let path = self.options.dir.clone().unwrap_or_default();
        write_error(path.display(), cause)
    }
}

/// The output directory `url`, which the user wrote as `path`.
pub(crate) fn create_destination(
    path: &Path,
    url: StorageUrl,
    options: &WriteOptions,
) -> Destination {
    Destination {
        name: path.display().to_string(),
        url,
        overwrite: options.overwrite,
        part_extensions: crate::format::part_extensions().collect(),
    }
}

/// Refuses a local runner's output directory that overlaps `inputs`, or the `files` they expand to.
pub(crate) fn check_no_overlap(
    options: &WriteOptions,
    inputs: &[StorageUrl],
    files: impl Iterator<Item = StorageUrl>,
) -> Result<()> {
    let Some(path) = &options.dir else {
        return Ok(());
    };
    let destination = create_destination(path, StorageUrl::from_path(path), options);
    let tree = get_file_system(&destination.url)?.list(&[], from_ref(&destination.url))?;
    destination.check_no_overlap(&*tree, inputs, files, |url| {
        get_file_system(url).ok()?.canonicalize(url).ok()
    })
}

/// The path of a sink's part files, relative to the output directory.
pub(crate) fn sink_directory_name(sink_name: Option<&str>) -> String {
    sink_name.map(route::escape).unwrap_or_default()
}
