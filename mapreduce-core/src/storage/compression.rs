//! The public subset of the codecs: those that an output can be written with.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::codec::Codec;
use crate::error::{Error, ErrorKind, Result};

/// How part files are compressed. For Parquet, it is the codec of the pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// gzip, as `.gz`.
    Gzip,
    /// Zstandard, as `.zst`.
    Zstd,
}

impl Compression {
    pub(crate) const ALL: [Self; 2] = [Self::Gzip, Self::Zstd];

    fn codec(self) -> Codec {
        match self {
            Self::Gzip => Codec::Gzip,
            Self::Zstd => Codec::Zstd,
        }
    }

    /// The name that the command line takes.
    pub fn name(self) -> &'static str {
        self.codec().name()
    }

    pub(crate) fn extension(self) -> &'static str {
        self.codec().extension()
    }
}

impl Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = Self::ALL.into_iter();
        all.find(|codec| codec.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                let names = Self::ALL.map(Self::name).join(", ");
                let message = format!("unknown compression `{name}`: use one of {names}");
                Error::new(ErrorKind::Usage, message)
            })
    }
}
