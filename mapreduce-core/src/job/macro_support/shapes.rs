//! The signatures that a mapper or reducer given by path may have.
//!
//! `Shape` only keeps the impls from overlapping. rustc infers it, since exactly one impl matches a
//! function.

use std::marker::PhantomData;

use serde::Deserialize;

use super::context::Trailing;
use super::params::{KeyParam, NoOut, OutParam, SingleRecord, ValueParam};
use super::returns::{EmitsItself, Emitted, Returned};
use crate::error::JobResult;
use crate::format::reads::Reads;
use crate::input::record::Record;
use crate::operator::emit::Emit;
use crate::operator::traits::Outcome;
use crate::operator::values::Values;

/// A function that can be a mapper.
#[diagnostic::on_unimplemented(
    message = "this function cannot be a mapper",
    label = "write `fn(line: &str, out: &mut Emit<K, V>)`, returning nothing or `JobResult`",
    note = "the input is `&str`, `String`, `&[u8]`, a row type with `#[derive(Deserialize)]`, or a key and a value",
    note = "with no `out`, return `(K, V)`, or an `Option`, `Vec` or iterator of them, in a `JobResult` to fail",
    note = "`&Side` and then `&mut State` may come last; the function cannot be `async` or `unsafe`"
)]
pub trait MapFn<'r, Shape> {
    /// The key and value that it takes, or else a `SingleRecord`.
    type Input;
    /// The `Emit` that it emits to.
    type Out;
    /// The parameters that it ends with.
    type Trailing;

    /// The kind of record that the function takes.
    fn reads(&self) -> Reads;

    /// Calls the function with its own types.
    fn apply(&self, record: Record<'r>, out: &mut Self::Out, trailing: Self::Trailing)
    -> JobResult;

    /// Calls the function with the job's types.
    #[inline(always)]
    fn call<K, V, C>(
        record: Record<'r>,
        out: &mut Emit<K, V>,
        context: &'r mut C,
        function: &Self,
    ) -> JobResult
    where
        Self::Out: OutParam<K, V>,
        Self::Trailing: Trailing<'r, C>,
    {
        function.apply(record, OutParam::of(out), Trailing::of(context))
    }

    /// Exposes the function's input types to type inference.
    fn input(&self) -> PhantomData<Self::Input> {
        PhantomData
    }
}

/// A function that can be a reducer.
#[diagnostic::on_unimplemented(
    message = "this function cannot be a reducer",
    label = "write `fn(key: &K, values: Values<'_, V>, out: &mut Emit<K2, V2>)`, returning nothing or `JobResult`",
    note = "with no `out`, return the key's value, in an `Option` to filter and in a `JobResult` to fail",
    note = "`&Side` and then `&mut State` may come last; the function cannot be `async` or `unsafe`"
)]
pub trait ReduceFn<'a, 'v, Shape> {
    /// Its first parameter.
    type Key;
    /// The type in its `Values`.
    type Value: 'v;
    /// The `Emit` that it emits to, or else `NoOut`.
    type Out;
    /// The parameters that it ends with.
    type Trailing;
    /// What it returns, as an `Emitted` or a `Returned`.
    type Output;

    /// Calls the function with its own types.
    fn apply(
        &self,
        key: Self::Key,
        values: Values<'v, Self::Value>,
        out: &mut Self::Out,
        trailing: Self::Trailing,
    ) -> Self::Output;

    /// Calls the function with the job's types.
    #[inline(always)]
    fn call<K, V, K2, V2, C>(
        key: &'a K,
        values: Values<'v, V>,
        out: &mut Emit<K2, V2>,
        context: &'a mut C,
        function: &Self,
    ) -> Self::Output
    where
        Self::Key: KeyParam<'a, K>,
        Self::Value: ValueParam<V>,
        Self::Out: OutParam<K2, V2>,
        Self::Trailing: Trailing<'a, C>,
    {
        function.apply(
            KeyParam::of(key),
            ValueParam::of(values),
            OutParam::of(out),
            Trailing::of(context),
        )
    }
}

/// In a `Shape`: the function has an `out`.
pub struct WithOut<O>(PhantomData<O>);

/// The impls take `out` as one unknown type, not as an `Emit` of two, for [`OutParam`] to wait on.
pub trait AnyEmit {}

impl<K, V> AnyEmit for Emit<K, V> {}

/// The two shapes of mapper that have these inputs and trailing parameters.
macro_rules! map_shapes {
    (
        $r:lifetime, [$($input:ident: $Input:ident),+] as $Inputs:ty, $reads:expr, $parse:expr,
        [$($T:ident),*], [$($last:ident: $Last:ty),*]
    ) => {
        #[diagnostic::do_not_recommend]
        impl<$r, F, $($Input,)+ O: AnyEmit, R, $($T: $r),*> MapFn<$r, ($Inputs, WithOut<O>, ($($Last,)*), R)> for F
        where
            F: Fn($($Input,)+ &mut O, $($Last),*) -> R,
            $($Input: Deserialize<$r>,)+
            R: Outcome,
        {
            type Input = $Inputs;
            type Out = O;
            type Trailing = ($($Last,)*);

            fn reads(&self) -> Reads {
                $reads
            }

            #[inline(always)]
            fn apply(&self, record: Record<$r>, out: &mut Self::Out, ($($last,)*): Self::Trailing) -> JobResult {
                let ($($input,)+) = $parse(record)?;
                self($($input,)+ out, $($last),*).into_result()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$r, F, $($Input,)+ R, ReturnShape, $($T: $r),*> MapFn<$r, ($Inputs, NoOut, ($($Last,)*), (R, ReturnShape))> for F
        where
            F: Fn($($Input,)+ $($Last),*) -> R,
            $($Input: Deserialize<$r>,)+
            R: EmitsItself<ReturnShape>,
        {
            type Input = $Inputs;
            type Out = R::Out;
            type Trailing = ($($Last,)*);

            fn reads(&self) -> Reads {
                $reads
            }

            #[inline(always)]
            fn apply(&self, record: Record<$r>, out: &mut Self::Out, ($($last,)*): Self::Trailing) -> JobResult {
                let ($($input,)+) = $parse(record)?;
                self($($input,)+ $($last),*).emit(out)
            }
        }
    };
}

#[inline(always)]
fn parse_one<'r, A: Deserialize<'r>>(record: Record<'r>) -> JobResult<(A,)> {
    Ok((record.parse()?,))
}

/// Every shape of function that has these trailing parameters.
macro_rules! shapes {
    ($a:lifetime, [$($T:ident $(: $Bound:ident)?),*], [$($last:ident: $Last:ty),*]) => {
        map_shapes!($a, [input: A] as SingleRecord<A>, Reads::of::<A>(), parse_one, [$($T),*], [$($last: $Last),*]);
        map_shapes!($a, [key: A, value: B] as (A, B), Reads::pairs_of::<A, B>(), Record::parse_pair, [$($T),*], [$($last: $Last),*]);

        #[diagnostic::do_not_recommend]
        impl<$a, 'v, F, Q, V: 'v, O: AnyEmit, R, $($T: $a),*> ReduceFn<$a, 'v, (Q, V, WithOut<O>, ($($Last,)*), R)> for F
        where
            F: Fn(Q, Values<'v, V>, &mut O, $($Last),*) -> R,
            R: Outcome,
        {
            type Key = Q;
            type Value = V;
            type Out = O;
            type Trailing = ($($Last,)*);
            type Output = Emitted<R>;

            #[inline(always)]
            fn apply(&self, key: Q, values: Values<'v, V>, out: &mut Self::Out, ($($last,)*): Self::Trailing) -> Self::Output {
                Emitted(self(key, values, out, $($last),*))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$a, 'v, F, Q, V: 'v, R, $($T: $a $(+ $Bound)?),*> ReduceFn<$a, 'v, (Q, V, NoOut, ($($Last,)*), R)> for F
        where
            F: Fn(Q, Values<'v, V>, $($Last),*) -> R,
        {
            type Key = Q;
            type Value = V;
            type Out = NoOut;
            type Trailing = ($($Last,)*);
            type Output = Returned<R>;

            #[inline(always)]
            fn apply(&self, key: Q, values: Values<'v, V>, _: &mut NoOut, ($($last,)*): Self::Trailing) -> Self::Output {
                Returned(self(key, values, $($last),*))
            }
        }
    };
}

// `Default` is what tells a reducer's state from its `out`.
shapes!('a, [], []);
shapes!('a, [S], [side: &'a S]);
shapes!('a, [T: Default], [state: &'a mut T]);
shapes!('a, [S, T], [side: &'a S, state: &'a mut T]);
