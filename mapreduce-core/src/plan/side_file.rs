//! Files that a job reads beside its inputs.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fmt, fs, io};

thread_local! {
    /// The side files used so far, while this thread builds a plan.
    static USED_PATHS: RefCell<Option<BTreeSet<PathBuf>>> = const { RefCell::new(None) };
}

/// Maps each file's original path to its shipped copy. Only a cluster task's launcher sets these
/// variables.
static SHIPPED_COPIES: LazyLock<BTreeMap<PathBuf, PathBuf>> = LazyLock::new(|| {
    let get_path = |name: String| std::env::var_os(name).map(PathBuf::from);
    let get_entry = |index| {
        get_path(format!("MAPREDUCE_SIDE_FILE_{index}"))
            .zip(get_path(format!("MAPREDUCE_SIDE_COPY_{index}")))
    };
    (0..).map_while(get_entry).collect()
});

/// A file that a job's setup reads, such as a list of stop words.
///
/// Use it instead of a `PathBuf` among a job's parameters. The job then ships the file to a
/// cluster's tasks, and does not resume from a checkpoint once the file has changed.
///
/// ```
/// #[derive(clap::Args)]
/// struct Options {
///     /// Words to leave out, one a line.
///     #[arg(long)]
///     stop_words: mapreduce_core::SideFile,
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SideFile(PathBuf);

impl SideFile {
    /// The file at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The file's path in this process. In a cluster's task, that is the path of the shipped copy.
    pub fn path(&self) -> &Path {
        self.mark_used();
        SHIPPED_COPIES.get(&self.0).unwrap_or(&self.0)
    }

    /// Opens the file.
    ///
    /// # Errors
    /// As for [`File::open`], with the file's name in the message.
    pub fn open(&self) -> io::Result<File> {
        File::open(self.path()).map_err(|error| self.add_path_context(&error))
    }

    /// The file's bytes.
    ///
    /// # Errors
    /// As for [`fs::read`], with the file's name in the message.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        fs::read(self.path()).map_err(|error| self.add_path_context(&error))
    }

    /// The file's text, without a byte order mark. It is UTF-8, or UTF-16 by its mark.
    ///
    /// # Errors
    /// If the file cannot be read, or is not such text.
    pub fn read_to_string(&self) -> io::Result<String> {
        match encoding_rs::UTF_8.decode(&self.read()?) {
            (text, _, false) => Ok(text.into_owned()),
            (_, encoding, true) => {
                let cause = format!("it is not valid {}", encoding.name());
                Err(self.add_path_context(&io::Error::new(io::ErrorKind::InvalidData, cause)))
            }
        }
    }

    fn add_path_context(&self, error: &io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot read {self}: {error}"))
    }

    pub(super) fn mark_used(&self) {
        USED_PATHS.with_borrow_mut(|used| used.as_mut().map(|used| used.insert(self.0.clone())));
    }

    /// Calls `build`, and returns the original paths of the files that it used on this thread.
    pub(super) fn track_used<T>(build: impl FnOnce() -> T) -> (T, BTreeSet<PathBuf>) {
        let outer = USED_PATHS.replace(Some(BTreeSet::new()));
        let result = build();
        (result, USED_PATHS.replace(outer).unwrap_or_default())
    }
}

macro_rules! impl_from_path {
    ($($path_type:ty),*) => {$(
        impl From<$path_type> for SideFile {
            fn from(path: $path_type) -> Self {
                Self::new(path)
            }
        }
    )*};
}

// clap parses a `SideFile` from an `OsString`.
impl_from_path!(OsString, PathBuf, &Path, &str);

impl fmt::Display for SideFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}
