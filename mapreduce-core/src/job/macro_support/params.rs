//! The parameters that a user's functions may take.

use std::borrow::Cow;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::Deserialize;

use crate::error::JobResult;
use crate::format::reads::Reads;
use crate::input::record::Record;
use crate::job::Job;
use crate::key;
use crate::key::{Key, Place};
use crate::operator::emit::Emit;
use crate::operator::values::Values;
use crate::util::buffer::ByteBuf;

/// A mapper's only input.
#[diagnostic::on_unimplemented(
    message = "a record cannot be read as `{Self}`",
    label = "take `&str`, `String`, `&[u8]`, or a row type with `#[derive(Deserialize)]`"
)]
pub trait MapInput<'r>: Sized {
    /// The kind of record that the mapper takes.
    fn reads() -> Reads;

    /// Reads a record.
    fn parse(record: Record<'r>) -> JobResult<Self>;
}

#[diagnostic::do_not_recommend]
impl<'r, T: Deserialize<'r>> MapInput<'r> for T {
    fn reads() -> Reads {
        Reads::of::<T>()
    }

    #[inline(always)]
    fn parse(record: Record<'r>) -> JobResult<Self> {
        record.parse()
    }
}

/// A mapper's two inputs.
#[diagnostic::on_unimplemented(
    message = "a key and a value cannot be read as `{Self}`",
    label = "add `#[derive(Deserialize)]` to this type"
)]
pub trait PairInput<'r>: Sized {
    /// The kind of record that the mapper takes.
    fn reads() -> Reads;

    /// Reads a record.
    fn parse(record: Record<'r>) -> JobResult<Self>;
}

#[diagnostic::do_not_recommend]
impl<'r, K: Deserialize<'r>, V: Deserialize<'r>> PairInput<'r> for (K, V) {
    fn reads() -> Reads {
        Reads::pairs_of::<K, V>()
    }

    #[inline(always)]
    fn parse(record: Record<'r>) -> JobResult<Self> {
        record.parse_pair()
    }
}

/// A form in which a reducer can take a key of type `K`.
#[diagnostic::on_unimplemented(
    message = "the reducer takes its key as `{Self}`, but the mapper's keys are `{K}`",
    label = "take the key as `&{K}` or `{K}`, or change the mapper's key type"
)]
pub trait KeyParam<'k, K> {
    /// The key in this form.
    fn of(key: &'k K) -> Self;
}

#[diagnostic::do_not_recommend]
impl<'k, K> KeyParam<'k, K> for &'k K {
    #[inline(always)]
    fn of(key: &'k K) -> Self {
        key
    }
}

#[diagnostic::do_not_recommend]
impl<K: Key> KeyParam<'_, K> for K {
    /// Copies the key by encoding and decoding it, since it need not be `Clone`.
    #[inline]
    fn of(key: &K) -> Self {
        thread_local!(static BYTES: RefCell<ByteBuf> = RefCell::default());
        BYTES.with_borrow_mut(|bytes| {
            bytes.clear();
            key.encode(bytes, Place::Last);
            key::decode(bytes.as_slice()).expect("a key decodes from its own bytes")
        })
    }
}

macro_rules! key_param_by_deref {
    ($(<$($item:ident)?> $key:ty => $target:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'k, $($item)?> KeyParam<'k, $key> for &'k $target {
            #[inline(always)]
            fn of(key: &'k $key) -> Self {
                key
            }
        }
    )*};
}

key_param_by_deref!(
    <> String => str, <> Box<str> => str, <> Arc<str> => str, <> Cow<'static, str> => str,
    <T> Vec<T> => [T]
);

/// Lets a reducer take a tuple key as a mapper returns it, with `&str` for each listed `String`.
macro_rules! impl_tuple_key_param {
    (@param str) => { &'k str };
    (@param $name:ident) => { $name };
    (@key str) => { String };
    (@key $name:ident) => { $name };
    (@convert str $field:expr) => { $field.as_str() };
    (@convert $name:ident $field:expr) => { $field.clone() };
    ($([$($generic:ident)*] ($($index:tt $field:ident)+);)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'k, $($generic: Clone),*> KeyParam<'k, ($(impl_tuple_key_param!(@key $field),)+)>
            for ($(impl_tuple_key_param!(@param $field),)+)
        {
            #[inline(always)]
            fn of(key: &'k ($(impl_tuple_key_param!(@key $field),)+)) -> Self {
                ($(impl_tuple_key_param!(@convert $field key.$index),)+)
            }
        }
    )*};
}

impl_tuple_key_param! {
    [] (0 str 1 str);
    [A] (0 str 1 A);
    [A] (0 A 1 str);
    [] (0 str 1 str 2 str);
    [A] (0 str 1 str 2 A);
    [A] (0 str 1 A 2 str);
    [A] (0 A 1 str 2 str);
    [A B] (0 str 1 A 2 B);
    [A B] (0 A 1 str 2 B);
    [A B] (0 A 1 B 2 str);
}

/// The type in a reducer's `Values`, which must be `V`.
#[diagnostic::on_unimplemented(
    message = "the reducer takes values of type `{Self}`, but the mapper's values are `{V}`",
    label = "take `Values<'_, {V}>`, or change the mapper's value type"
)]
pub trait ValueParam<V>: Sized {
    /// The values, unchanged.
    fn of(values: Values<'_, V>) -> Values<'_, Self>;
}

#[diagnostic::do_not_recommend]
impl<V> ValueParam<V> for V {
    #[inline(always)]
    fn of(values: Values<'_, V>) -> Values<'_, V> {
        values
    }
}

/// What a function emits to, which must be an `Emit<K, V>`.
#[diagnostic::on_unimplemented(
    message = "this function emits to an `{Self}`, but `types` says `({K}, {V})`",
    label = "change one of the two",
    note = "where the reducer changes the types, `types` is `(K, V) -> (K2, V2)`"
)]
pub trait OutParam<K, V> {
    fn of(out: &mut Emit<K, V>) -> &mut Self;
}

#[diagnostic::do_not_recommend]
impl<K, V> OutParam<K, V> for Emit<K, V> {
    #[inline(always)]
    fn of(out: &mut Self) -> &mut Self {
        out
    }
}

/// A placeholder for the `out` of a reducer that has none.
pub struct NoOut;

#[diagnostic::do_not_recommend]
impl<K, V> OutParam<K, V> for NoOut {
    #[inline(always)]
    fn of(_: &mut Emit<K, V>) -> &mut Self {
        // Boxing a zero-sized type does not allocate.
        Box::leak(Box::new(Self))
    }
}

/// What a mapper takes, which must be `A` and `B` or their borrowed forms.
#[diagnostic::on_unimplemented(
    message = "the mapper takes `{Self}`, but `input` says `({A}, {B})`",
    label = "name the owned types of the mapper's key and value"
)]
pub trait InputParams<A, B> {}

/// The input of a mapper that takes no key and value.
pub struct SingleRecord<T>(PhantomData<T>);

#[diagnostic::do_not_recommend]
impl<A, B, X: Borrowed<A>, Y: Borrowed<B>> InputParams<A, B> for (X, Y) {}

/// `T`, or a form of it that borrows from a record.
pub trait Borrowed<T> {}

impl<T> Borrowed<T> for T {}
impl Borrowed<String> for &str {}
impl Borrowed<String> for Cow<'_, str> {}
impl Borrowed<Vec<u8>> for &[u8] {}
impl Borrowed<Vec<String>> for Vec<&str> {}
impl Borrowed<Option<String>> for Option<&str> {}
impl Borrowed<(String, String)> for (&str, &str) {}
impl<T> Borrowed<(String, T)> for (&str, T) {}
impl<T> Borrowed<(T, String)> for (T, &str) {}

/// Compiles if the mapper takes what the `input` option says.
pub fn check_input<A, B>(_taken: PhantomData<impl InputParams<A, B>>) {}

/// The type of a job's command-line parameters.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be parsed from the command line",
    label = "add `#[derive(clap::Args)]` to this type",
    note = "that needs `clap = {{ version = \"4\", features = [\"derive\"] }}` in Cargo.toml"
)]
pub trait JobParams: clap::Args + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<P: clap::Args + Send + Sync + 'static> JobParams for P {}

/// [`Job::with_params`], with an error message that has the remedy.
pub fn with_params<P: JobParams, K: 'static, V: 'static, In: 'static>(
    create_job: impl FnOnce(Arc<P>) -> JobResult<Job<K, V, In>> + Send + 'static,
) -> Job<K, V, In> {
    Job::with_params(create_job)
}

/// A bound on the key and value types that a macro could not name. It only puts the remedy in
/// rustc's errors about them: add the option `types: (K, V)` to the job.
pub trait UnnamedTypeAddTypesOption {}

impl<T> UnnamedTypeAddTypesOption for T {}
