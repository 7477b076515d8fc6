//! The mapper and reducer of a job, as traits. The macros implement them; so can you.

use serde::Serialize;

use super::emit::Emit;
use super::values::Values;
use crate::error::JobResult;
use crate::format::reads::Reads;
use crate::input::record::Record;
use crate::key::Key;
use crate::value::Value;

/// Turns each input record into any number of pairs.
///
/// Each worker has its own clone, so `self` can hold a reused buffer, or an `Arc` of side
/// data. Which records a clone sees is not defined.
pub trait Mapper: Clone + Send + Sync + 'static {
    /// The type that pairs are grouped and sorted by.
    type Key: Key;
    /// The type of the values. To be shuffled, it must be a [`Value`].
    type Value: Serialize + Send + 'static;

    /// How the input is divided into records. The default is lines.
    fn reads(&self) -> Reads {
        Reads::lines()
    }

    /// Maps one record.
    ///
    /// # Errors
    /// An error makes the record a bad one.
    fn map(&mut self, record: Record<'_>, out: &mut Emit<Self::Key, Self::Value>) -> JobResult;
}

/// Turns each key and its values into any number of pairs.
///
/// Each worker has its own clone, as with a [`Mapper`].
pub trait Reducer: Clone + Send + Sync + 'static {
    /// The mapper's key type.
    type Key: Key;
    /// The mapper's value type.
    type Value: Value;
    /// The result's key type.
    type OutKey: Key;
    /// The result's value type.
    type OutValue: Serialize + Send + 'static;

    /// Reduces one key.
    ///
    /// # Errors
    /// An error fails the job.
    fn reduce(
        &mut self,
        key: &Self::Key,
        values: Values<'_, Self::Value>,
        out: &mut Emit<Self::OutKey, Self::OutValue>,
    ) -> JobResult;
}

/// What a function with nothing to return may return: `()`, or a [`JobResult`] if it can fail.
#[diagnostic::on_unimplemented(
    message = "this function returns `{Self}`, which would be thrown away",
    label = "return nothing, or `JobResult`"
)]
pub trait Outcome {
    /// The outcome as a result.
    ///
    /// # Errors
    /// The error that the function returned.
    fn into_result(self) -> JobResult;
}

impl Outcome for () {
    #[inline(always)]
    fn into_result(self) -> JobResult {
        Ok(())
    }
}

impl<E: Into<crate::error::JobError>> Outcome for Result<(), E> {
    #[inline(always)]
    fn into_result(self) -> JobResult {
        self.map_err(Into::into)
    }
}
