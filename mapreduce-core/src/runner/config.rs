//! A job's settings, as plain data.

use std::path::PathBuf;

use super::options::ClusterOptions;
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Input, MAX_RECORD_BYTES, ReadOptions};
use crate::output::options::WriteOptions;
use crate::shuffle::parts::MAX_PARTS;

/// The table in `job/settings.rs` declares each field's builder method, flag and requirements.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    /// Each input, with the name of the source that reads it; `None` for the unnamed source.
    pub(crate) inputs: Vec<(Option<String>, Input)>,
    pub(crate) read: ReadOptions,
    pub(crate) write: WriteOptions,
    pub(crate) threads: Option<usize>,
    /// In bytes.
    pub(crate) memory: Option<usize>,
    pub(crate) temp_dir: Option<PathBuf>,
    pub(crate) checkpoint_dir: Option<PathBuf>,
    pub(crate) parts: Option<usize>,
    pub(crate) total_order: bool,
    pub(crate) max_bad_records: u64,
    /// Whether bad records go to standard error when there is no output directory.
    pub(crate) prints_bad_records: bool,
    pub(crate) cluster: ClusterOptions,
}

impl Settings {
    /// Whether the results must be partitioned and sorted by key.
    pub(crate) fn partitions_output(&self) -> bool {
        self.total_order || self.parts > Some(1)
    }

    /// Fails if a value is out of range.
    pub(crate) fn validate(&self) -> Result<()> {
        let message = if self.threads == Some(0) {
            "--threads must be at least 1".to_owned()
        } else if self.parts == Some(0) || self.parts > Some(MAX_PARTS) {
            format!("--parts must be from 1 to {MAX_PARTS}")
        } else if self.read.split_bytes == Some(0) {
            "--split-size must be at least 1".to_owned()
        } else if self.read.max_record_bytes > Some(MAX_RECORD_BYTES) {
            format!("--max-record-size must be at most {MAX_RECORD_BYTES}")
        } else {
            return self.write.validate();
        };
        Err(Error::new(ErrorKind::Usage, message))
    }
}
