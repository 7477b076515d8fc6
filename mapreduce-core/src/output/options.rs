//! The settings of an output.

use std::path::PathBuf;

use crate::error::{Error, ErrorKind, Result};
use crate::format::kind::OutputFormat;
use crate::storage::compression::Compression;

#[derive(Clone, Debug, Default)]
pub(crate) struct WriteOptions {
    /// A directory or an `s3://` URL. `None` is standard output.
    pub(crate) dir: Option<PathBuf>,
    pub(crate) overwrite: bool,
    pub(crate) format: OutputFormat,
    pub(crate) compression: Option<Compression>,
    /// Whether each file starts with a byte order mark.
    pub(crate) bom: bool,
    /// Where an output that has no local directory, such as one on S3, is staged.
    pub(crate) temp_dir: Option<PathBuf>,
}

/// The phase that writes a part, which determines the letter in its file name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartKind {
    Map,
    Reduce,
}

impl WriteOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        let file_format = self.format.load()?;
        if self.bom && !file_format.supports_bom() {
            let message = "a byte order mark is written only with `--output-format csv`";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        Ok(())
    }

    pub(crate) fn temp_dir(&self) -> Result<PathBuf> {
        crate::util::temp::TempDir::new(self.temp_dir.as_deref())?
            .path()
            .cloned()
    }

    /// The compression of whole files. A binary format compresses its own pages or blocks instead.
    pub(crate) fn file_compression(&self) -> Option<Compression> {
        (self.compression).filter(|_| self.format.is_text())
    }

    /// The file name of a part, such as `part-r-00000.csv.gz`.
    pub(crate) fn part_name(&self, kind: PartKind, part: usize) -> String {
        let kind = match kind {
            PartKind::Map => 'm',
            PartKind::Reduce => 'r',
        };
        let codec = self.file_compression().map_or("", Compression::extension);
        format!("part-{kind}-{part:05}{}{codec}", self.format.extension())
    }
}
