//! The [`Combiner`] trait, and its impls for functions and tuples.
//!
//! A signed sum must fail only if a key's true total does not fit, so the engine never treats the
//! overflow of a partial sum as an error. The map side declines to combine such a pair
//! ([`Combiner::combine_or_reject`]). The reduce side wraps, and checks at the end that the
//! overflows cancel out ([`Combiner::combine_wrapping`]).

use std::any::Any;
use std::time::Duration;

use super::traits::Outcome;
use crate::combine::approx_distinct::ApproxDistinct;
use crate::combine::exact_sum::ExactSum;
use crate::combine::mean::Mean;
use crate::combine::quantiles::Quantiles;
use crate::combine::sum::{Carries, SumOverflow, Summable};
use crate::error::JobResult;

/// Folds two values of one key into one, any number of times and in any order.
///
/// It must be associative and commutative. These are combiners:
///
/// - every `fn(&mut V, V)`, whether or not it returns a [`JobResult`];
/// - every `fn(V, V) -> V`, such as [`std::cmp::max`], if `V` is `Default`;
/// - a tuple of combiners, for a tuple of as many values.
///
/// `Form` tells those apart, and is inferred. Omit it in an impl of your own.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a combiner of `{V}`",
    label = "expected `fn(&mut {V}, {V})` or `fn({V}, {V}) -> {V}`",
    note = "a function that takes a key and `Values` is a reducer: give it as the reducer, and use a combiner such as `combine::sum`",
    note = "a combiner `fn(V, V) -> V` needs `V: Default`: derive `Default`, or take `(&mut V, V)`",
    note = "a tuple of combiners needs a tuple value, with one combiner for each field"
)]
pub trait Combiner<V, Form = ()>: Clone + Send + Sync + 'static {
    /// Folds `value` into `into`.
    ///
    /// # Errors
    /// An error fails the job.
    fn combine(&self, into: &mut V, value: V) -> JobResult;

    /// Like `combine`, but if a signed partial sum may overflow, it leaves `into` unchanged and
    /// returns `value`, which must then be shuffled separately.
    #[doc(hidden)]
    #[inline(always)]
    fn combine_or_reject(&self, into: &mut V, value: V) -> JobResult<Option<V>>
    where
        V: 'static,
    {
        match self.combine(into, value) {
            Ok(()) => Ok(None),
            Err(error) => Ok(Some(SumOverflow::from_error::<Self>(error)?.value)),
        }
    }

    /// Like `combine`, but signed sums wrap, and record that in `carries`.
    #[doc(hidden)]
    #[inline(always)]
    fn combine_wrapping(&self, into: &mut V, value: V, carries: &mut Carries) -> JobResult
    where
        V: 'static,
    {
        self.combine(into, value).or_else(|error| {
            let overflow = SumOverflow::from_error::<Self>(error)?;
            (overflow.add_wrapping)(into, overflow.value, carries)
        })
    }

    /// False only if `combine_or_reject` would not reject `value`.
    #[doc(hidden)]
    #[inline(always)]
    fn may_reject(&self, _into: &V, _value: &V) -> bool
    where
        V: 'static,
    {
        false
    }
}

#[diagnostic::do_not_recommend]
impl<V, F, R> Combiner<V> for F
where
    F: Fn(&mut V, V) -> R + Clone + Send + Sync + 'static,
    R: Outcome,
{
    #[inline(always)]
    fn combine(&self, into: &mut V, value: V) -> JobResult {
        self(into, value).into_result()
    }

    #[inline(always)]
    fn may_reject(&self, into: &V, value: &V) -> bool
    where
        V: 'static,
    {
        // A function that returns `()` is not a sum.
        size_of::<R>() > 0 && may_overflow(into, value)
    }
}

/// Whether `total + value` may overflow a signed integer, for a `V` that is not known to be
/// [`Summable`]. It is exact for the scalar types that `combine::sum` adds, and true for any other.
#[inline(always)]
fn may_overflow<V: 'static>(total: &V, value: &V) -> bool {
    let total: &dyn Any = total;
    let value: &dyn Any = value;
    macro_rules! check_types {
        ($($type:ty),*) => {$(
            if let (Some(total), Some(value)) = (total.downcast_ref::<$type>(), value.downcast_ref()) {
                return total.find_signed_overflow(value).is_some();
            }
        )*};
    }
    check_types!(
        u64, i64, u32, i32, usize, isize, u8, i8, u16, i16, u128, i128
    );
    check_types!(Duration, ExactSum, Mean, ApproxDistinct, Quantiles);
    true
}

/// The `Form` of a combiner `fn(V, V) -> V`.
pub struct ByValue;

#[diagnostic::do_not_recommend]
impl<V: Default, F> Combiner<V, ByValue> for F
where
    F: Fn(V, V) -> V + Clone + Send + Sync + 'static,
{
    #[inline(always)]
    fn combine(&self, into: &mut V, value: V) -> JobResult {
        *into = self(std::mem::take(into), value);
        Ok(())
    }
}

/// Implements [`Combiner`] for each prefix of a list of `index Value Combiner Form`.
macro_rules! impl_tuple_combiner {
    ([$($previous:tt)*]) => {};
    ([$($index:tt $value:ident $combiner:ident $form:ident)*] $next:tt $next_value:ident $next_combiner:ident $next_form:ident $($rest:tt)*) => {
        impl_tuple_combiner!(@impl [$($index)* $next] $($index $value $combiner $form,)* $next $next_value $next_combiner $next_form);
        impl_tuple_combiner!([$($index $value $combiner $form)* $next $next_value $next_combiner $next_form] $($rest)*);
    };
    (@impl [$first:tt $($later:tt)*] $($index:tt $value:ident $combiner:ident $form:ident),+) => {
        #[diagnostic::do_not_recommend]
        impl<$($value: 'static, $form, $combiner: Combiner<$value, $form>),+>
            Combiner<($($value,)+), ($($form,)+)> for ($($combiner,)+)
        {
            #[inline(always)]
            fn combine(&self, into: &mut ($($value,)+), value: ($($value,)+)) -> JobResult {
                $(self.$index.combine(&mut into.$index, value.$index)?;)+
                Ok(())
            }

            #[inline(always)]
            fn combine_or_reject(
                &self,
                into: &mut ($($value,)+),
                mut value: ($($value,)+),
            ) -> JobResult<Option<($($value,)+)>> {
                // A combined field cannot be restored, so only the first may reject after its call.
                if false $(|| self.$later.may_reject(&into.$later, &value.$later))* {
                    return Ok(Some(value));
                }
                if let Some(rejected) = self.0.combine_or_reject(&mut into.0, value.0)? {
                    value.0 = rejected;
                    return Ok(Some(value));
                }
                $(self.$later.combine(&mut into.$later, value.$later)?;)*
                Ok(None)
            }

            #[inline(always)]
            fn combine_wrapping(
                &self,
                into: &mut ($($value,)+),
                value: ($($value,)+),
                carries: &mut Carries,
            ) -> JobResult {
                $(self.$index.combine_wrapping(&mut into.$index, value.$index, carries)?;)+
                Ok(())
            }

            #[inline(always)]
            fn may_reject(&self, into: &($($value,)+), value: &($($value,)+)) -> bool {
                $(self.$index.may_reject(&into.$index, &value.$index))||+
            }
        }
    };
}

impl_tuple_combiner!([]
    0 V0 C0 F0  1 V1 C1 F1  2 V2 C2 F2  3 V3 C3 F3  4 V4 C4 F4  5 V5 C5 F5
    6 V6 C6 F6  7 V7 C7 F7  8 V8 C8 F8  9 V9 C9 F9  10 V10 C10 F10  11 V11 C11 F11
);
