//! The parameters and the results of a reducer under test.

use serde::Serialize;

use crate::error::JobResult;
use crate::job::macro_support::params::{KeyParam, NoOut};
use crate::job::macro_support::returns::{Emitted, Returned};
use crate::key::Key;
use crate::operator::emit::Emit;
use crate::operator::traits::Outcome;

/// A reducer's key parameter, from which the owned type `K` follows.
pub trait KeyForm<K>: KeyParam<'static, K> {}

impl<K: Key> KeyForm<K> for K {}
impl<K: Key> KeyForm<K> for &'static K {}
impl KeyForm<String> for &'static str {}
impl<T> KeyForm<Vec<T>> for &'static [T] {}

/// The parameters that a reducer ends with.
#[diagnostic::on_unimplemented(
    message = "the reducer ends with `{Self}`, but the side data is `{Side}`",
    note = "for a reducer that takes `&Side`, pass the value to `run_reducer_with`"
)]
pub trait TrailingParams<Side> {
    fn create(side: &'static Side) -> Self;
}

impl<Side> TrailingParams<Side> for () {
    fn create(_: &'static Side) {}
}

impl<Side> TrailingParams<Side> for (&'static Side,) {
    fn create(side: &'static Side) -> Self {
        (side,)
    }
}

impl<Side, State: Default> TrailingParams<Side> for (&'static mut State,) {
    fn create(_: &'static Side) -> Self {
        (Box::leak(Box::default()),)
    }
}

impl<Side, State: Default> TrailingParams<Side> for (&'static Side, &'static mut State) {
    fn create(side: &'static Side) -> Self {
        (side, Box::leak(Box::default()))
    }
}

/// What a reducer of keys `K` returns, if its `out` parameter is an `Out`.
pub trait ReducerOutput<K, Out> {
    type Key: Key;
    type Value;
    /// The form in which a `Value` passes through the job.
    type JobValue: Serialize + Send + 'static;

    /// Calls `reduce`, and emits its results to `out`.
    fn emit(
        key: &K,
        out: &mut Emit<Self::Key, Self::JobValue>,
        reduce: impl FnOnce(&mut Out) -> Self,
    ) -> JobResult;

    fn into_value(value: Self::JobValue) -> Self::Value;
}

impl<K, K2: Key, V2: Serialize + Send + 'static, R: Outcome> ReducerOutput<K, Emit<K2, V2>>
    for Emitted<R>
{
    type Key = K2;
    type Value = V2;
    type JobValue = V2;

    fn emit(
        _: &K,
        out: &mut Emit<K2, V2>,
        reduce: impl FnOnce(&mut Emit<K2, V2>) -> Self,
    ) -> JobResult {
        reduce(out).or_fail().map(drop)
    }

    fn into_value(value: V2) -> V2 {
        value
    }
}

/// A return value, which need not be `Serialize` if it is a `Result`.
#[derive(Serialize)]
pub struct ReturnValue<R> {
    #[serde(skip)]
    value: R,
}

impl<K: Key, R: Send + 'static> ReducerOutput<K, NoOut> for Returned<R> {
    type Key = K;
    type Value = R;
    type JobValue = ReturnValue<R>;

    fn emit(
        key: &K,
        out: &mut Emit<K, ReturnValue<R>>,
        reduce: impl FnOnce(&mut NoOut) -> Self,
    ) -> JobResult {
        let Self(value) = reduce(&mut NoOut);
        out.emit(key, ReturnValue { value });
        Ok(())
    }

    fn into_value(returned: ReturnValue<R>) -> R {
        returned.value
    }
}
