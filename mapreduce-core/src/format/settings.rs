//! The settings that describe how an input is written.

use std::fmt;
use std::str::FromStr;

use encoding_rs::Encoding;

use super::kind::InputFormat;
use super::reads::Shape;
use crate::error::{Error, ErrorKind, Result};

/// How an input is written, where its extension and header do not determine that.
///
/// As text, settings are the command line's flags without their dashes, joined by commas:
///
/// ```
/// use mapreduce_core::InputSettings;
///
/// let parsed: InputSettings = "delimiter=;,no-header".parse()?;
/// assert_eq!(parsed, InputSettings::new().delimiter(';').header(false));
/// # Ok::<(), mapreduce_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct InputSettings {
    pub(crate) format: Option<InputFormat>,
    pub(crate) encoding: Option<String>,
    pub(crate) header: Option<bool>,
    pub(crate) delimiter: Option<char>,
    pub(crate) quotes: Option<bool>,
    pub(crate) decimal_comma: Option<bool>,
}

/// A setting as a flag of the command line.
pub(crate) struct Flag {
    /// Without dashes, as [`InputSettings::set`] takes it.
    pub(crate) name: &'static str,
    /// The name of its value in the help, if it takes one.
    pub(crate) value: Option<&'static str>,
    pub(crate) help: &'static str,
}

const DELIMITER_NAMES: [(&str, char); 5] = [
    ("comma", ','),
    ("pipe", '|'),
    ("semicolon", ';'),
    ("space", ' '),
    ("tab", '\t'),
];

impl InputSettings {
    pub(crate) const FLAGS: &[Flag] = &[
        Flag {
            name: "input-format",
            value: Some("FORMAT"),
            help: "text, csv, tsv, jsonl or parquet [default: by extension]",
        },
        Flag {
            name: "encoding",
            value: Some("NAME"),
            help: "The inputs' text encoding, such as windows-1252 [default: UTF-8, or by BOM]",
        },
        Flag {
            name: "delimiter",
            value: Some("CHAR"),
            help: "What separates columns: a character, or `tab` [default: as in the header]",
        },
        Flag {
            name: "header",
            value: None,
            help: "The first row names the columns, even if it looks like data",
        },
        Flag {
            name: "no-header",
            value: None,
            help: "The first row is data, and columns bind by position",
        },
        Flag {
            name: "no-quotes",
            value: None,
            help: "A double quote is an ordinary character",
        },
        Flag {
            name: "decimal-comma",
            value: None,
            help: "Numbers are written as 1234,5 or 1.234,5",
        },
        Flag {
            name: "decimal-point",
            value: None,
            help: "Numbers are written as 1234.5 or 1,234.5",
        },
    ];

    /// Settings that specify nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The format, whatever the file's extension.
    pub fn format(mut self, format: InputFormat) -> Self {
        self.format = Some(format);
        self
    }

    /// The text encoding, by a WHATWG label such as `windows-1252` or `shift_jis`. A byte order
    /// mark overrides it.
    pub fn encoding(mut self, label: impl Into<String>) -> Self {
        self.encoding = Some(label.into());
        self
    }

    /// Whether a row names the columns. Without one they bind by position.
    pub fn header(mut self, header: bool) -> Self {
        self.header = Some(header);
        self
    }

    /// The ASCII character that separates columns.
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.delimiter = Some(delimiter);
        self
    }

    /// Whether double quotes enclose cells.
    pub fn quotes(mut self, quotes: bool) -> Self {
        self.quotes = Some(quotes);
        self
    }

    /// Whether numbers are written as `1.234,5`, or else as `1,234.5`.
    pub fn decimal_comma(mut self, decimal_comma: bool) -> Self {
        self.decimal_comma = Some(decimal_comma);
        self
    }

    /// Applies one of [`FLAGS`](Self::FLAGS).
    pub(crate) fn set(&mut self, name: &str, value: Option<&str>) -> Result<()> {
        match (name, value) {
            ("input-format" | "format", Some(format)) => self.format = Some(format.parse()?),
            ("encoding", Some(label)) => self.encoding = Some(label.to_owned()),
            ("delimiter", Some(text)) => self.delimiter = Some(parse_delimiter(text)?),
            ("header" | "no-header", None) => self.header = Some(name == "header"),
            ("quotes" | "no-quotes", None) => self.quotes = Some(name == "quotes"),
            ("decimal-comma" | "decimal-point", None) => {
                self.decimal_comma = Some(name == "decimal-comma");
            }
            _ => {
                return Err(usage_error(format!(
                    "cannot read the input setting `{name}`; use format=FORMAT, encoding=NAME, \
                     delimiter=CHAR, header, no-header, no-quotes, decimal-comma or decimal-point"
                )));
            }
        }
        self.check()
    }

    /// Whether `text` is intended as settings, valid or not, and so is not part of a path.
    pub(crate) fn looks_like_options(text: &str) -> bool {
        text.parse::<Self>().is_ok() || !text.is_empty() && !text.contains(['/', '.', '*'])
    }

    /// These settings, with `fallback` for those that are unspecified.
    pub(crate) fn or(&self, fallback: &Self) -> Self {
        Self {
            format: self.format.or(fallback.format),
            encoding: self.encoding.clone().or_else(|| fallback.encoding.clone()),
            header: self.header.or(fallback.header),
            delimiter: self.delimiter.or(fallback.delimiter),
            quotes: self.quotes.or(fallback.quotes),
            decimal_comma: self.decimal_comma.or(fallback.decimal_comma),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self.delimiter {
            Some(char) if !char.is_ascii() || matches!(char, '"' | '\n' | '\r' | '\0') => {
                Err(usage_error(format!(
                    "{char:?} cannot separate columns; use an ASCII character other than a quote \
                     or a line break"
                )))
            }
            _ => self.text_encoding().map(drop),
        }
    }

    /// Fails if a setting applies to none of `uses`: the record type and the format, if known, of
    /// each input that these settings are for. `inputs` names those in the error.
    pub(crate) fn check_applicable(
        &self,
        uses: &[(Shape, Option<InputFormat>)],
        inputs: impl fmt::Display,
    ) -> Result<()> {
        let applies = |to_use: fn(Shape, Option<InputFormat>) -> bool| {
            uses.iter().any(|&(shape, format)| to_use(shape, format))
        };
        let has_columns = applies(|shape, format| {
            !matches!(shape, Shape::Lines | Shape::Bytes | Shape::Document { .. })
                && !matches!(format, Some(InputFormat::Jsonl | InputFormat::Parquet))
        });
        let has_text_numbers = has_columns || applies(|shape, _| shape == Shape::Lines);
        let has_text = applies(|shape, format| match shape {
            Shape::Document { text } => text,
            _ => format != Some(InputFormat::Parquet),
        });
        let delimited = "rows or pairs of delimited text";
        let (flag, expected) = if self.header == Some(true) && !has_columns {
            ("header", delimited)
        } else if self.delimiter.is_some() && !has_columns {
            ("delimiter", delimited)
        } else if self.decimal_comma == Some(true) && !has_text_numbers {
            ("decimal-comma", delimited)
        } else if self.encoding.is_some() && !has_text {
            ("encoding", "text")
        } else {
            return Ok(());
        };
        Err(usage_error(format!(
            "`--{flag}` has no effect on {inputs}: it applies only where a mapper reads {expected}"
        )))
    }

    pub(crate) fn has_explicit_encoding(&self, encoding: &'static Encoding) -> bool {
        self.encoding.is_some()
            && self
                .text_encoding()
                .is_ok_and(|explicit| explicit == encoding)
    }

    pub(crate) fn text_encoding(&self) -> Result<&'static Encoding> {
        let Some(label) = &self.encoding else {
            return Ok(encoding_rs::UTF_8);
        };
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            usage_error(format!(
                "unknown encoding `{label}`; use a name such as utf-8, utf-16le, windows-1252, \
                 latin1, macintosh, shift_jis or gbk"
            ))
        })
    }
}

fn parse_delimiter(text: &str) -> Result<char> {
    match DELIMITER_NAMES.iter().find(|(name, _)| *name == text) {
        Some(&(_, delimiter)) => Ok(delimiter),
        None if text == "\\t" => Ok('\t'),
        None => text.parse().map_err(|_| {
            usage_error(format!(
                "the delimiter `{text}` is not one character, nor comma, pipe, semicolon, space or tab"
            ))
        }),
    }
}

impl FromStr for InputSettings {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut settings = Self::new();
        let text = text.replace("delimiter=,", "delimiter=comma,");
        for setting in text.split(',').filter(|setting| !setting.is_empty()) {
            match setting.split_once('=') {
                Some((name, value)) => settings.set(name, Some(value))?,
                None => settings.set(setting, None)?,
            }
        }
        Ok(settings)
    }
}

/// The form that [`FromStr`] reads.
impl fmt::Display for InputSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_switch =
            |is_on: Option<bool>, name| Some(format!("{}{name}", if is_on? { "" } else { "no-" }));
        let delimiter = |char| match DELIMITER_NAMES.iter().find(|named| named.1 == char) {
            Some((name, _)) => format!("delimiter={name}"),
            None => format!("delimiter={char}"),
        };
        let settings = [
            self.format.map(|format| format!("format={format}")),
            (self.encoding.as_ref()).map(|label| format!("encoding={label}")),
            self.delimiter.map(delimiter),
            format_switch(self.header, "header"),
            format_switch(self.quotes, "quotes"),
            (self.decimal_comma)
                .map(|comma| format!("decimal-{}", if comma { "comma" } else { "point" })),
        ];
        f.write_str(&Vec::from_iter(settings.into_iter().flatten()).join(","))
    }
}

fn usage_error(message: String) -> Error {
    Error::new(ErrorKind::Usage, message)
}
