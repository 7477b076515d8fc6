//! The public enums that select a format. The format table gives their names and extensions.

/// How a file holds rows or pairs. A mapper of lines gets lines from every format but Parquet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputFormat {
    /// Hadoop's text, as in a job's own parts: tabs between columns, no header and no quoting.
    Text,
    /// Comma-separated values, or those of another separator that the header shows.
    Csv,
    /// As [`Csv`](Self::Csv), with the tab tried first.
    Tsv,
    /// One JSON value on each line.
    Jsonl,
    /// Apache Parquet.
    Parquet,
}

/// How results are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutputFormat {
    /// Hadoop's text: key, tab, value, LF, with nothing escaped.
    #[default]
    Tsv,
    /// Comma-separated values, with a header in each part.
    Csv,
    /// JSON Lines: one object for each record.
    Jsonl,
    /// Parquet. It needs the `parquet` feature.
    Parquet,
}
