//! Turns a job's inputs into batches of records.
//!
//! ```text
//! Input ─listing─▶ InputFile ─SplitQueue─▶ Split ─▶ batch ─▶ Record ─▶ the mapper's type
//!                                            │
//!    ranged: a large uncompressed text file; each worker reads its own byte range
//!    stream: a small, compressed or transcoded text file, or a pipe; read sequentially
//!    a binary format: its own RecordSource
//! ```
//!
//! Nothing before the batch is generic, and nothing in this module depends on a particular format.

mod decoder_budget;
pub(crate) mod line_split;
pub(crate) mod listing;
mod pipe;
mod ranged;
pub(crate) mod record;
pub(crate) mod split_queue;
mod split_sizer;
mod stream;
#[cfg(test)]
pub(crate) mod tests;
mod transcode;

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::Result;
use crate::format::settings::InputSettings;
use crate::storage::source::{MemorySource, Source};

/// A job input: a file, a directory, a glob, a URL, `-` for standard input, or a [`Source`].
///
/// ```
/// use mapreduce_core::{Input, InputSettings};
///
/// let export = Input::from("export.csv").with(InputSettings::new().encoding("windows-1252"));
/// ```
#[derive(Clone)]
pub struct Input {
    location: InputLocation,
    settings: InputSettings,
}

#[derive(Clone)]
enum InputLocation {
    Path(PathBuf),
    Source(Arc<dyn Source>),
}

impl Input {
    /// Bytes in memory, read as a file called `name` would be.
    pub fn from_bytes(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self::from_source(MemorySource {
            name: name.into(),
            bytes: Arc::new(bytes),
        })
    }

    /// A custom source.
    pub fn from_source(source: impl Source) -> Self {
        Self {
            location: InputLocation::Source(Arc::new(source)),
            settings: InputSettings::new(),
        }
    }

    /// Reads an argument of the command line: `PATH`, or `PATH::SETTINGS` with the settings as
    /// [`InputSettings`] parses them. An existing path is never split at `::`.
    pub fn parse(argument: impl AsRef<OsStr>) -> Result<Self> {
        let full_path = Path::new(argument.as_ref());
        match full_path.to_str().and_then(|text| text.rsplit_once("::")) {
            Some((path, settings))
                if InputSettings::looks_like_options(settings)
                    && full_path.symlink_metadata().is_err() =>
            {
                Ok(Self::from(path).with(settings.parse()?))
            }
            _ => Ok(full_path.into()),
        }
    }

    /// Sets how this input is read. A field that `settings` leaves unset keeps its earlier value, or the
    /// job's.
    #[must_use]
    pub fn with(mut self, settings: InputSettings) -> Self {
        self.settings = settings.or(&self.settings);
        self
    }

    /// The path, glob or URL as it was given. A [`Source`] has none.
    pub fn path(&self) -> Option<&Path> {
        match &self.location {
            InputLocation::Path(path) => Some(path),
            InputLocation::Source(_) => None,
        }
    }

    /// The settings that were given for this input alone.
    pub fn settings(&self) -> &InputSettings {
        &self.settings
    }
}

impl<P: Into<PathBuf>> From<P> for Input {
    fn from(path: P) -> Self {
        Self {
            location: InputLocation::Path(path.into()),
            settings: InputSettings::new(),
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            InputLocation::Path(path) => path.display().fmt(f),
            InputLocation::Source(source) => f.write_str(source.name()),
        }
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input")
            .field("name", &self.to_string())
            .field("settings", &self.settings)
            .finish()
    }
}

/// How a job reads all of its inputs.
#[derive(Clone, Debug, Default)]
pub(crate) struct ReadOptions {
    /// Used for each field that an input's own settings leave unset.
    pub(crate) defaults: InputSettings,
    pub(crate) max_record_bytes: Option<usize>,
    pub(crate) split_bytes: Option<usize>,
    /// The memory limit for listing the files.
    pub(crate) listing_bytes: Option<usize>,
    /// Whether the sink consumes tasks in order. A large compressed file is then never one task,
    /// which would block all later tasks.
    pub(crate) has_ordered_sink: bool,
}

/// The largest valid `max_record_bytes`: offsets within a batch are 31 bits wide.
pub(crate) const MAX_RECORD_BYTES: usize = 1 << 30;

impl ReadOptions {
    fn record_limit(&self) -> usize {
        const DEFAULT_BYTES: usize = 64 << 20;
        self.max_record_bytes.unwrap_or(DEFAULT_BYTES)
    }
}
