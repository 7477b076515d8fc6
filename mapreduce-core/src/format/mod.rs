//! File formats: finding records in bytes, deserializing them, and serializing rows.
//!
//! To add a format, implement [`FileFormat`] in a new directory, add its variants in [`kind`], and
//! add its row to [`FORMATS`]. A writable format also has an arm in [`OutputFormat::encode_row`].

pub(crate) mod binding;
pub(crate) mod column_layout;
pub(crate) mod csv;
pub(crate) mod de;
pub(crate) mod document;
pub(crate) mod file_format;
pub(crate) mod input_batch;
pub(crate) mod input_file;
pub(crate) mod json;
pub(crate) mod kind;
pub(crate) mod layout;
#[cfg(feature = "parquet")]
pub(crate) mod parquet;
pub(crate) mod probe;
pub(crate) mod reads;
pub(crate) mod scan;
pub(crate) mod ser;
pub(crate) mod settings;
mod text;

use std::fmt::{self, Display};
use std::ops::Range;
use std::str::FromStr;

use serde::Serialize;

use self::file_format::FileFormat;
use self::kind::{InputFormat, OutputFormat};
use self::ser::columns::ColumnCache;
use crate::error::{Error, ErrorKind, Result};
use crate::key::{Encoded, Key};
use crate::util::buffer::ByteBuf;

/// One row of [`FORMATS`].
struct FormatEntry {
    input: InputFormat,
    /// The values of `--input-format`. The first is canonical, and names the Cargo feature, if any.
    names: &'static [&'static str],
    /// The extensions of input files, in lower case.
    extensions: &'static [&'static str],
    /// The first bytes of every file. `None` for a text format.
    magic_number: Option<&'static [u8]>,
    /// The variant, the value of `--output-format`, and the extension of part files.
    output: Option<(OutputFormat, &'static str, &'static str)>,
    /// `None` if the format's Cargo feature is disabled.
    implementation: Option<&'static dyn FileFormat>,
}

static FORMATS: &[FormatEntry] = &[
    FormatEntry {
        input: InputFormat::Text,
        names: &["text"],
        extensions: &[],
        magic_number: None,
        output: Some((OutputFormat::Tsv, "tsv", "")),
        implementation: Some(&text::TextFormat),
    },
    FormatEntry {
        input: InputFormat::Csv,
        names: &["csv"],
        extensions: &["csv"],
        magic_number: None,
        output: Some((OutputFormat::Csv, "csv", ".csv")),
        implementation: Some(&csv::CsvFormat),
    },
    FormatEntry {
        input: InputFormat::Tsv,
        names: &["tsv"],
        extensions: &["tsv", "tab"],
        magic_number: None,
        output: None,
        implementation: Some(&csv::CsvFormat),
    },
    FormatEntry {
        input: InputFormat::Jsonl,
        names: &["jsonl", "ndjson"],
        extensions: &["jsonl", "ndjson", "json"],
        magic_number: None,
        output: Some((OutputFormat::Jsonl, "jsonl", ".jsonl")),
        implementation: Some(&json::JsonLinesFormat),
    },
    FormatEntry {
        input: InputFormat::Parquet,
        names: &["parquet"],
        extensions: &["parquet"],
        // Text can start with "PAR1". 0x15 is the first Thrift field of a page header or footer.
        magic_number: Some(b"PAR1\x15"),
        output: Some((OutputFormat::Parquet, "parquet", ".parquet")),
        #[cfg(feature = "parquet")]
        implementation: Some(&parquet::ParquetFormat),
        #[cfg(not(feature = "parquet"))]
        implementation: None,
    },
];

impl FormatEntry {
    /// Fails if the format's feature is disabled. `action` is the start of the error message.
    fn load(&self, action: impl Display) -> Result<&'static dyn FileFormat> {
        (self.implementation).ok_or_else(|| Error::missing_feature(action, self.names[0]))
    }
}

/// The extension of each output format's part files: with its dot, or empty.
pub(crate) fn part_extensions() -> impl Iterator<Item = &'static str> {
    FORMATS.iter().filter_map(|entry| Some(entry.output?.2))
}

impl InputFormat {
    fn find(predicate: impl Fn(&FormatEntry) -> bool) -> Option<Self> {
        Some(FORMATS.iter().find(|entry| predicate(entry))?.input)
    }

    fn find_entry(self) -> &'static FormatEntry {
        let entry = FORMATS.iter().find(|entry| entry.input == self);
        entry.expect("`FORMATS` has a row for every input format")
    }

    pub(crate) fn from_extension(extension: &str) -> Option<Self> {
        let extension = extension.to_ascii_lowercase();
        Self::find(|entry| entry.extensions.contains(&&*extension))
    }

    /// The binary format whose magic number `head` starts with.
    pub(crate) fn from_magic_number(head: &[u8]) -> Option<Self> {
        Self::find(|entry| {
            entry
                .magic_number
                .is_some_and(|magic| head.starts_with(magic))
        })
    }

    /// Whether files are text, which can be read from a sequential stream.
    pub(crate) fn is_text(self) -> bool {
        self.find_entry().magic_number.is_none()
    }

    /// Returns the implementation, or an error for `path` if its feature is disabled.
    pub(crate) fn load(self, path: &str) -> Result<&'static dyn FileFormat> {
        self.find_entry().load(format_args!("reading {path}"))
    }
}

impl OutputFormat {
    fn find_entry(self) -> (&'static FormatEntry, &'static str, &'static str) {
        let found = FORMATS.iter().find_map(|entry| {
            let (format, name, extension) = entry.output?;
            (format == self).then_some((entry, name, extension))
        });
        found.expect("`FORMATS` has a row for every output format")
    }

    /// The name that the command line takes.
    pub fn name(self) -> &'static str {
        self.find_entry().1
    }

    pub(crate) fn extension(self) -> &'static str {
        self.find_entry().2
    }

    /// Whether files are text, which can be compressed whole and concatenated.
    pub(crate) fn is_text(self) -> bool {
        self.find_entry().0.magic_number.is_none()
    }

    /// Returns the implementation, or an error if its feature is disabled.
    pub(crate) fn load(self) -> Result<&'static dyn FileFormat> {
        self.find_entry().0.load(format_args!("{self} output"))
    }

    /// Appends one row to `out`. If the format names its columns, they become the current ones of
    /// `column_cache`. This is a `match`, not a virtual call, so that each row loop is monomorphic.
    #[inline(always)]
    pub(crate) fn encode_row<K: Serialize, V: Serialize>(
        self,
        out: &mut ByteBuf,
        column_cache: &mut ColumnCache,
        key: &K,
        value: &V,
    ) -> Result<()> {
        let result = match self {
            Self::Tsv => text::ser::write(out, key, value),
            Self::Csv => csv::ser::write(out, column_cache, key, value),
            Self::Jsonl => json::ser::write(out, column_cache, key, value),
            #[cfg(feature = "parquet")]
            Self::Parquet => parquet::writer::row_encoder::write(out, column_cache, key, value),
            #[cfg(not(feature = "parquet"))]
            Self::Parquet => unreachable!("`load` fails before a row is written"),
        };
        result.map_err(|cause| self.record_error(cause, key, value))
    }

    /// Appends one row whose key is `keys[key_range]`, from [`FileFormat::preformat_keys`].
    #[inline(always)]
    pub(crate) fn encode_preformatted_row<K: Key, V: Serialize>(
        self,
        out: &mut ByteBuf,
        keys: &[u8],
        key_range: Range<usize>,
        value: &V,
    ) -> Result<()> {
        text::ser::write_preformatted(out, keys, key_range.clone(), value).map_err(|cause| {
            let key = text::ser::tsv_to_key(&keys[key_range]);
            self.record_error(cause, &Encoded::<K>::new(&key), value)
        })
    }

    #[cold]
    fn record_error<K: Serialize, V: Serialize>(
        self,
        cause: ser::SerializeError,
        key: &K,
        value: &V,
    ) -> Error {
        let key = json::value_ser::format_preview(key);
        let value = json::value_ser::format_preview(value);
        let context = format!("cannot write key {key} with value {value} as {self}");
        Error::with_source(ErrorKind::Output, context, cause)
    }
}

impl FromStr for InputFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let lower_case = name.to_ascii_lowercase();
        Self::find(|entry| entry.names.contains(&&*lower_case)).ok_or_else(|| {
            unknown_name_error("input", name, FORMATS.iter().map(|entry| entry.names[0]))
        })
    }
}

impl FromStr for OutputFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let outputs = FORMATS.iter().filter_map(|entry| entry.output);
        match (outputs.clone()).find(|(_, known, _)| known.eq_ignore_ascii_case(name)) {
            Some((format, ..)) => Ok(format),
            None => Err(unknown_name_error(
                "output",
                name,
                outputs.map(|output| output.1),
            )),
        }
    }
}

fn unknown_name_error<'a>(
    direction: &str,
    name: &str,
    known_names: impl Iterator<Item = &'a str>,
) -> Error {
    let known_names = Vec::from_iter(known_names).join(", ");
    let message = format!("unknown {direction} format `{name}`: use one of {known_names}");
    Error::new(ErrorKind::Usage, message)
}

impl Display for InputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.find_entry().names[0])
    }
}

impl Display for OutputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
