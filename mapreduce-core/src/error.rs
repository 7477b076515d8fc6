//! How a job fails ([`Error`]), and how a user's function does ([`JobError`]).

use std::fmt::{self, Debug, Display, Write};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// The outcome of running a job.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a mapper, combiner or reducer may return. It takes any error by `?`.
pub type JobResult<T = ()> = std::result::Result<T, JobError>;

/// Why a job failed.
///
/// The message names the location and the cause. [`source`](std::error::Error::source) returns the
/// underlying error, such as an [`io::Error`](std::io::Error), if there is one.
#[derive(Clone)]
pub struct Error(Arc<ErrorInner>);

struct ErrorInner {
    kind: ErrorKind,
    payload: Box<dyn std::error::Error + Send + Sync>,
}

// The payload is never mutated, so a panic cannot leave it inconsistent.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

/// An underlying error, with the operation that it interrupted.
#[derive(Debug, thiserror::Error)]
#[error("{context}: {}", with_sources(&**source))]
struct ContextError {
    context: String,
    source: Box<dyn std::error::Error + Send + Sync>,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The settings are wrong, conflict, or need a feature that is off.
    Usage,
    /// An input is missing, unreadable or corrupt.
    Input,
    /// A record could not be decoded, or the mapper returned an error for it.
    BadRecord,
    /// A function of the job panicked, or one other than the mapper returned an error.
    Function,
    /// A key or value did not survive its encoding.
    Encoding,
    /// Temporary data could not be written or read back.
    Spill,
    /// The output was refused or could not be written.
    Output,
    /// The reader of standard output closed it.
    ClosedPipe,
    /// The job was cancelled.
    Cancelled,
    /// A cluster could not run the job.
    Cluster,
    /// The job's check of itself found a difference.
    Check,
}

impl Error {
    /// An error that has no underlying cause.
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self::from_payload(kind, message.to_string())
    }

    /// An error that displays as `{context}: {source}`, and keeps `source` as its cause.
    #[cold]
    pub(crate) fn with_source(
        kind: ErrorKind,
        context: impl Display,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        let error = ContextError {
            context: context.to_string(),
            source: source.into(),
        };
        Self::from_payload(kind, error)
    }

    /// Wraps a module's own error type, which supplies the message and the cause.
    /// [`Self::payload`] returns it with its fields.
    #[cold]
    pub(crate) fn from_payload(
        kind: ErrorKind,
        payload: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        let payload = payload.into();
        Self(Arc::new(ErrorInner { kind, payload }))
    }

    /// The error for an `action` that needs a disabled Cargo `feature`.
    pub(crate) fn missing_feature(action: impl Display, feature: &str) -> Self {
        let message = format!(
            "{action} needs the `{feature}` feature: \
             add `features = [\"{feature}\"]` to the mapreduce-core dependency"
        );
        Self::new(ErrorKind::Usage, message)
    }

    /// The error that was passed to [`Self::from_payload`], if it is an `E`.
    pub(crate) fn payload<E: std::error::Error + 'static>(&self) -> Option<&E> {
        self.0.payload.downcast_ref()
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.0.payload, f)
    }
}

// `unwrap` and a `main` that returns `Result` print this form, so it stays readable.
impl Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.payload.source()
    }
}

/// The failure of a user's function: the message of any error, followed by those of its sources.
///
/// It converts from every error type and from strings, so `?` and `Err("no date".into())` work.
#[expect(
    clippy::box_collection,
    reason = "a `JobResult` then fits one register"
)]
pub struct JobError(Box<String>);

impl<E: Into<Box<dyn std::error::Error>>> From<E> for JobError {
    #[cold]
    fn from(error: E) -> Self {
        Self(Box::new(with_sources(&*error.into())))
    }
}

/// An error's message, followed by those of its sources that it does not quote already.
pub(crate) fn with_sources(error: &dyn std::error::Error) -> String {
    let mut message = error.to_string();
    for source in std::iter::successors(error.source(), |error| error.source()) {
        if !message.contains(&source.to_string()) {
            let _ = write!(message, ": {source}");
        }
    }
    message
}

impl Display for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Debug for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
