//! Declare a MapReduce job in a few lines; run it on every core, beyond memory, or on Hadoop.
//!
//! ```
//! use mapreduce_core::prelude::*;
//!
//! /// Counts words.
//! #[mapreduce(combiner = combine::sum)]
//! fn word_count(line: &str) -> impl Iterator<Item = (&str, u64)> {
//!     line.split_ascii_whitespace().map(|word| (word, 1))
//! }
//!
//! let counts = get_word_count_job().run_on(["b a", "b"])?;
//! assert_eq!(counts, [("a".into(), 1), ("b".into(), 2)]);
//! # Ok::<(), mapreduce_core::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Declare a job | [`macro@mapreduce`] and [`defmapreduce!`], or [`Mapper`] and [`Reducer`] by hand |
//! | Write its functions | [`Emit`], [`Values`], [`combine`], [`macro@Key`] |
//! | Run it | [`Job::main`] as a program; [`Job::run`], [`Job::collect`] and [`Job::run_on`] from code |
//! | Chain, join, branch or iterate | [`Job::then`], [`Flow`] |
//! | Read or write something else | [`Source`], [`Sink`] |
//!
//! The manual is in the repository's `docs` directory.
//!
//! # Features
//!
//! All are off by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `parquet` | Parquet, in and out |
//! | `s3` | `s3://` inputs and outputs |
//! | `emr` | [`Runner::Emr`] |
//! | `chrono`, `jiff` | Those crates' dates and times as keys |

mod batch;
mod cancel;
mod check;
mod cli;
pub mod combine;
mod error;
mod flow;
mod format;
mod input;
mod job;
pub mod key;
mod metrics;
mod operator;
mod output;
mod plan;
mod report;
mod runner;
mod shuffle;
mod storage;
pub mod testing;
mod util;
mod value;

pub use cancel::Cancel;
pub use check::Checked;
pub use error::{Error, ErrorKind, JobError, JobResult, Result};
pub use flow::Flow;
pub use flow::chain::Follows;
pub use flow::group::Groups;
pub use flow::share::Shared;
pub use flow::side::Side;
pub use flow::sink::{Sink, Sinks};
pub use format::document::Document;
pub use format::kind::{InputFormat, OutputFormat};
pub use format::reads::Reads;
pub use format::settings::InputSettings;
pub use input::Input;
pub use input::record::Record;
pub use job::builder::{Grouped, Mapped};
#[doc(hidden)]
pub use job::macro_support as __private;
pub use job::{Files, Job};
pub use key::{AsKey, Key};
pub use mapreduce_derive::{Combine, Key, defmapreduce, mapreduce};
pub use operator::combiner::Combiner;
pub use operator::emit::{Emit, Origin, RawRecord};
pub use operator::held::Held;
pub use operator::traits::{Mapper, Outcome, Reducer};
pub use operator::values::Values;
pub use plan::side_file::SideFile;
pub use report::{Report, StageReport};
pub use runner::Runner;
pub use storage::compression::Compression;
pub use storage::source::{Contents, ReadAt, Source};
pub use value::Value;

/// What a job's source file needs: `use mapreduce_core::prelude::*;`.
pub mod prelude {
    pub use crate::{
        Combine, Emit, Flow, Job, JobResult, Key, SideFile, Values, combine, defmapreduce,
        mapreduce,
    };
}
