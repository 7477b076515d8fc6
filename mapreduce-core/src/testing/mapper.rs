//! The signatures of a mapper under test.
//!
//! They are those of [`MapFn`](crate::job::macro_support::MapFn), which has one lifetime for the
//! record and the state, and so lets generic code pass a state only once.

use serde::Deserialize;

use crate::error::JobResult;
use crate::format::reads::Reads;
use crate::input::record::Record;
use crate::job::macro_support::params::NoOut;
use crate::job::macro_support::returns::EmitsItself;
use crate::operator::emit::Emit;
use crate::operator::traits::Outcome;

/// A mapper whose state is borrowed for `'s`. `Shape` only keeps the impls from overlapping.
#[diagnostic::on_unimplemented(
    message = "this function cannot be tested as a mapper with side data of type `{Side}`",
    label = "write `fn(line: &str, out: &mut Emit<K, V>)`, or return pairs",
    note = "for a mapper that takes `&Side`, pass the value to `run_mapper_with`"
)]
pub trait TestMapper<'s, Shape, Side>: Send + Sync + 'static {
    type State;
    type Out;

    fn reads(&self) -> Reads;

    fn call(
        &self,
        record: Record<'static>,
        out: &mut Self::Out,
        side: &'static Side,
        state: &'s mut Self::State,
    ) -> JobResult;
}

/// Implements [`TestMapper`] for the functions that end with the parameters `$last`.
macro_rules! impl_test_mapper {
    ($s:lifetime, $side:ident, $state:ident: $State:ty, [$($T:ident)?], [$($last:ident: $Last:ty),*] as $Trailing:ty) => {
        impl_test_mapper!(@inputs $s, $side, $state: $State, [$($T)?], [$($last: $Last),*] as $Trailing,
            [input: A], Reads::of::<A>(), |record: Record<'static>| record.parse().map(|input| (input,)));
        impl_test_mapper!(@inputs $s, $side, $state: $State, [$($T)?], [$($last: $Last),*] as $Trailing,
            [key: A, value: B], Reads::pairs_of::<A, B>(), Record::parse_pair);
    };
    (
        @inputs $s:lifetime, $side:ident, $state:ident: $State:ty, [$($T:ident)?], [$($last:ident: $Last:ty),*] as $Trailing:ty,
        [$($input:ident: $Input:ident),+], $reads:expr, $parse:expr
    ) => {
        #[diagnostic::do_not_recommend]
        impl<$s, F, $($Input: Deserialize<'static>,)+ K, V, R: Outcome, S: 'static, $($T: Default + 'static)?>
            TestMapper<$s, (($($Input,)+), Emit<K, V>, $Trailing), S> for F
        where
            F: Fn($($Input,)+ &mut Emit<K, V>, $($Last),*) -> R + Send + Sync + 'static,
        {
            type State = $State;
            type Out = Emit<K, V>;

            fn reads(&self) -> Reads {
                $reads
            }

            fn call(&self, record: Record<'static>, out: &mut Self::Out, $side: &'static S, $state: &$s mut $State) -> JobResult {
                let ($($input,)+) = $parse(record)?;
                self($($input,)+ out, $($last),*).into_result()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$s, F, $($Input: Deserialize<'static>,)+ ReturnShape, R: EmitsItself<ReturnShape>, S: 'static, $($T: Default + 'static)?>
            TestMapper<$s, (($($Input,)+), (NoOut, ReturnShape), $Trailing), S> for F
        where
            F: Fn($($Input,)+ $($Last),*) -> R + Send + Sync + 'static,
        {
            type State = $State;
            type Out = R::Out;

            fn reads(&self) -> Reads {
                $reads
            }

            fn call(&self, record: Record<'static>, out: &mut Self::Out, $side: &'static S, $state: &$s mut $State) -> JobResult {
                let ($($input,)+) = $parse(record)?;
                self($($input,)+ $($last),*).emit(out)
            }
        }
    };
}

impl_test_mapper!('s, _side, _state: (), [], [] as ());
impl_test_mapper!('s, side, _state: (), [], [side: &'static S] as [S; 0]);
impl_test_mapper!('s, _side, state: T, [T], [state: &'s mut T] as (T,));
impl_test_mapper!('s, side, state: T, [T], [side: &'static S, state: &'s mut T] as (S, T));
