//! One input file, with the format, codec and settings that it is read with.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::kind::InputFormat;
use super::settings::InputSettings;
use crate::error::Error;
use crate::storage::codec::Codec;
use crate::storage::error::read_error;
use crate::storage::source::{BLOCK_BYTES, Contents, Source, concatenate};
use crate::storage::url::StorageUrl;

/// Upper limit on a custom source's [`Source::range_size`].
const MAX_RANGE_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub(crate) struct InputFile {
    /// The path or URL that error messages and record origins show.
    pub(crate) path: Arc<str>,
    /// The stored length in bytes. `None` for a pipe, or a virtual file under `/proc` or `/sys`.
    pub(crate) length: Option<u64>,
    /// A digest that changes when the file is modified. `None` if the store provides none.
    pub(crate) version: Option<u64>,
    /// The format from `settings`, or else from the file extension.
    pub(crate) format: Option<InputFormat>,
    pub(crate) compression: Option<Codec>,
    pub(crate) settings: Arc<InputSettings>,
    pub(crate) location: FileLocation,
}

/// Where the bytes of an [`InputFile`] are read from.
#[derive(Clone)]
pub(crate) enum FileLocation {
    /// The local file at [`InputFile::path`].
    Local,
    /// A local file whose path is not UTF-8, so that [`InputFile::path`] is lossy.
    LocalNonUtf8(Box<Path>),
    Stdin,
    Source(Arc<dyn Source>),
}

impl InputFile {
    /// A file of unknown length, with the format and codec that the extensions of `path` imply.
    pub(crate) fn named(path: &str, settings: &Arc<InputSettings>) -> Self {
        let (stem, compression) = Codec::split_extension(path);
        let extension = Path::new(stem).extension().and_then(|text| text.to_str());
        Self {
            path: path.into(),
            length: None,
            version: None,
            format: (settings.format).or_else(|| InputFormat::from_extension(extension?)),
            compression,
            settings: settings.clone(),
            location: FileLocation::Local,
        }
    }

    /// The path on the local file system, if the file is there.
    pub(crate) fn local_path(&self) -> Option<&Path> {
        match &self.location {
            FileLocation::Local => Some(Path::new(&*self.path)),
            FileLocation::LocalNonUtf8(path) => Some(path),
            FileLocation::Stdin | FileLocation::Source(_) => None,
        }
    }

    /// `None` for standard input, and for a custom source whose name is not a URL.
    pub(crate) fn to_url(&self) -> Option<StorageUrl> {
        let parse_name =
            || Some(StorageUrl::parse(&self.path)).filter(|url| url.scheme().is_some());
        self.local_path().map(StorageUrl::local).or_else(parse_name)
    }

    /// The preferred number of bytes for one read.
    pub(crate) fn range_size(&self) -> usize {
        match &self.location {
            FileLocation::Source(source) => source.range_size().clamp(1, MAX_RANGE_BYTES),
            _ => BLOCK_BYTES,
        }
    }

    pub(crate) fn open(&self) -> io::Result<Contents> {
        match (&self.location, self.local_path()) {
            (FileLocation::Source(source), _) => source.open(),
            (_, Some(path)) if self.length.is_some() => File::open(path).map(Contents::ranges),
            // Opening a FIFO blocks until it has a writer, so it is deferred to the first read.
            (_, Some(path)) => {
                let file = std::iter::once(path.to_owned()).map(File::open);
                Ok(Contents::Stream(concatenate(file)))
            }
            (_, None) => Ok(Contents::stream(io::stdin())),
        }
    }

    /// The error for a failure to read this file.
    pub(crate) fn error(&self, cause: io::Error) -> Error {
        read_error(&self.path, cause)
    }
}
