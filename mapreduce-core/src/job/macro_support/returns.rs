//! Emitting what a function with no `out` returns.

use crate::error::{JobError, JobResult};
use crate::key::{AsKey, Key};
use crate::operator::emit::Emit;
use crate::operator::traits::Outcome;

/// What a mapper with no `out` returns: a pair, inside any `Option`s, `Result`s and iterators.
///
/// `Shape` only keeps the impls from overlapping; rustc infers it.
#[diagnostic::on_unimplemented(
    message = "a mapper with no `out` returns pairs of a key and a value, not `{Self}`",
    label = "return `(K, V)`, or an `Option`, `Vec` or iterator of them, in a `JobResult` to fail"
)]
pub trait ReturnedPairs<Shape> {
    type Key;
    type Value;

    /// Calls `emit` with each pair, until there is an error.
    fn emit_each(self, emit: &mut impl FnMut(Self::Key, Self::Value)) -> JobResult;
}

#[diagnostic::do_not_recommend]
impl<K, V> ReturnedPairs<()> for (K, V) {
    type Key = K;
    type Value = V;

    #[inline(always)]
    fn emit_each(self, emit: &mut impl FnMut(K, V)) -> JobResult {
        emit(self.0, self.1);
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<S, P: ReturnedPairs<S>, E: Into<JobError>> ReturnedPairs<(S,)> for Result<P, E> {
    type Key = P::Key;
    type Value = P::Value;

    #[inline(always)]
    fn emit_each(self, emit: &mut impl FnMut(P::Key, P::Value)) -> JobResult {
        self.map_err(Into::into)?.emit_each(emit)
    }
}

// There is no impl for `IntoIterator`, since a `Result` is one and its error would be lost.
macro_rules! impl_for_sequences {
    ($([$($generics:tt)*] $shape:ty => $sequence:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<S, P: ReturnedPairs<S>, $($generics)*> ReturnedPairs<$shape> for $sequence {
            type Key = P::Key;
            type Value = P::Value;

            #[inline(always)]
            fn emit_each(self, emit: &mut impl FnMut(P::Key, P::Value)) -> JobResult {
                self.into_iter().try_for_each(|item| item.emit_each(emit))
            }
        }
    )*};
}

impl_for_sequences! {
    [] (S,) => Option<P>;
    [] (S,) => Vec<P>;
    [const N: usize] (S,) => [P; N];
    [I: Iterator<Item = P>] [S; 0] => I;
}

/// A returned key from which the job's key type follows.
#[diagnostic::on_unimplemented(
    message = "the job's key type does not follow from the returned `{Self}`",
    label = "return an owned key, or take `out: &mut Emit<K, V>`",
    note = "for a struct or enum of your own, add `#[derive(Key, Serialize, Deserialize)]`"
)]
pub trait ReturnedKey: AsKey<Self::Owned> {
    type Owned: Key;
}

/// Implements [`ReturnedKey`] for the tuples in which each listed field is a key or a `&str`.
macro_rules! impl_returned_key {
    ([$($key:ident)*] $returned:ty => $owned:ty) => {
        #[diagnostic::do_not_recommend]
        impl<$($key: Key),*> ReturnedKey for $returned {
            type Owned = $owned;
        }
    };
    ($($field:ident)+) => { impl_returned_key!(@fields [] [] [] owned $($field)+); };
    (@fields $keys:tt [$($returned:ty,)*] [$($owned:ty,)*] borrowed) => {
        impl_returned_key!($keys ($($returned,)*) => ($($owned,)*));
    };
    // A tuple with no `&str` is a key itself.
    (@fields $keys:tt $returned:tt $owned:tt owned) => {};
    (@fields [$($key:ident)*] [$($returned:ty,)*] [$($owned:ty,)*] $kind:ident $field:ident $($rest:ident)*) => {
        impl_returned_key!(@fields [$($key)* $field] [$($returned,)* $field,] [$($owned,)* $field,] $kind $($rest)*);
        impl_returned_key!(@fields [$($key)*] [$($returned,)* &str,] [$($owned,)* String,] borrowed $($rest)*);
    };
}

impl_returned_key!([K] K => K);
impl_returned_key!([] &str => String);
impl_returned_key!([] &[u8] => Vec<u8>);
impl_returned_key!(A B);
impl_returned_key!(A B C);
impl_returned_key!(A B C D);

/// Emits the pairs that a mapper returned.
#[inline(always)]
pub fn emit_pairs<S, K: Key, P: ReturnedPairs<S, Key: AsKey<K>>>(
    returned: P,
    out: &mut Emit<K, P::Value>,
) -> JobResult {
    returned.emit_each(&mut |key, value| out.emit(key, value))
}

/// [`emit_pairs`], where the key type is not known from elsewhere.
#[inline(always)]
pub fn emit_inferred_pairs<S, Q: ReturnedKey, P: ReturnedPairs<S, Key = Q>>(
    returned: P,
    out: &mut Emit<Q::Owned, P::Value>,
) -> JobResult {
    emit_pairs(returned, out)
}

/// The return type of a mapper given by path that takes no `out`; `Out` is the `Emit` that it
/// implies.
pub trait EmitsItself<Shape> {
    type Out;

    fn emit(self, out: &mut Self::Out) -> JobResult;
}

impl<S, P: ReturnedPairs<S, Key: ReturnedKey>> EmitsItself<S> for P {
    type Out = Emit<<P::Key as ReturnedKey>::Owned, P::Value>;

    #[inline(always)]
    fn emit(self, out: &mut Self::Out) -> JobResult {
        emit_pairs(self, out)
    }
}

/// The return value of a setup function, or of a reducer with no `out`.
///
/// It may have any type, so no trait impl can tell a `Result`, an `Option` or `()` from the rest.
/// Method resolution in the generated code can: the inherent methods apply to those three, and
/// [`Plain`]'s to every other type.
pub struct Returned<T>(pub T);

impl<T, E: Into<JobError>> Returned<Result<T, E>> {
    /// Propagates the error of the `Result`.
    #[inline(always)]
    pub fn or_fail(self) -> JobResult<Returned<T>> {
        self.0.map(Returned).map_err(Into::into)
    }
}

impl<T> Returned<Option<T>> {
    /// Treats the `Option` as a filter.
    #[inline(always)]
    pub fn or_skip(self) -> Filtered<T> {
        Filtered(self.0)
    }
}

impl Returned<()> {
    /// Cannot be called: a reducer that returns `()` would write keys without values.
    pub fn require_value<V>(self) -> Filtered<V>
    where
        (): ReducerResult<V>,
    {
        Filtered(None)
    }
}

/// Has no impls. It carries the error message of `Returned::<()>::require_value`.
#[diagnostic::on_unimplemented(
    message = "this reducer emits nothing: take `out: &mut Emit<K, V>`, or return the key's value",
    label = "returns `()`",
    note = "to write each key with no value, return `Some(())`"
)]
pub trait ReducerResult<V> {}

/// The methods of a [`Returned`] for which no inherent method applies.
pub trait Plain<T>: Sized {
    /// Returns `Ok(self)`.
    #[inline(always)]
    fn or_fail(self) -> JobResult<Self> {
        Ok(self)
    }

    /// Returns `self`.
    #[inline(always)]
    fn or_skip(self) -> Self {
        self
    }

    /// Returns the value to emit.
    fn require_value(self) -> Filtered<T>;
}

impl<T> Plain<T> for Returned<T> {
    #[inline(always)]
    fn require_value(self) -> Filtered<T> {
        Filtered(Some(self.0))
    }
}

/// A reducer's value for its key, or `None` if it filtered the key out.
pub struct Filtered<V>(Option<V>);

impl<V> Filtered<V> {
    #[inline(always)]
    pub fn require_value(self) -> Self {
        self
    }
}

/// The outcome of a reducer that has an `out`. It has the methods of a [`Returned`].
pub struct Emitted<R>(pub(super) R);

impl<R: Outcome> Emitted<R> {
    #[inline(always)]
    pub fn or_fail(self) -> JobResult<Emitted<()>> {
        self.0.into_result().map(Emitted)
    }

    #[inline(always)]
    pub fn or_skip(self) -> Self {
        self
    }

    #[inline(always)]
    pub fn require_value(self) -> Self {
        self
    }
}

/// Emits the return value of a reducer whose keys are `K`, if it has one.
#[diagnostic::on_unimplemented(
    message = "a reducer with no `out` keeps its `{K}` key, but `types` says `{K2}`",
    label = "take `out: &mut Emit<{K2}, {V2}>`, or change `types`"
)]
pub trait ReducerOutput<K, K2, V2> {
    /// Emits the key's value, if the reducer returned one.
    ///
    /// # Errors
    /// None; it is the last expression of a `reduce`.
    fn emit(key: &K, out: &mut Emit<K2, V2>, result: Self) -> JobResult;
}

impl<K: Key, V: ReturnedValue<V2>, V2> ReducerOutput<K, K, V2> for Filtered<V> {
    #[inline(always)]
    fn emit(key: &K, out: &mut Emit<K, V2>, result: Self) -> JobResult {
        emit_pairs(result.0.map(|value| (key, value.into_value())), out)
    }
}

impl<K, K2, V2> ReducerOutput<K, K2, V2> for Emitted<()> {
    #[inline(always)]
    fn emit(_: &K, _: &mut Emit<K2, V2>, _: Self) -> JobResult {
        Ok(())
    }
}

/// The value that a reducer returns, which must be a `V`.
#[diagnostic::on_unimplemented(
    message = "the reducer returns values of type `{Self}`, but `types` says `{V}`",
    label = "write `types` as `(K, V) -> (K, {Self})`, or return a `{V}`"
)]
pub trait ReturnedValue<V> {
    fn into_value(self) -> V;
}

#[diagnostic::do_not_recommend]
impl<V> ReturnedValue<V> for V {
    #[inline(always)]
    fn into_value(self) -> V {
        self
    }
}
