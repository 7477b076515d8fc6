//! The combiner that adds.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::iter::zip;
use std::time::Duration;

use crate::error::{JobError, JobResult};

/// Adds `value` to `total`.
///
/// ```
/// use mapreduce_core::combine;
///
/// let mut visits_and_cents = (1_u64, 250_i64);
/// combine::sum(&mut visits_and_cents, (1, -50))?;
/// assert_eq!(visits_and_cents, (2, 200));
/// assert!(combine::sum(&mut 255_u8, 1).is_err());
/// # Ok::<(), mapreduce_core::JobError>(())
/// ```
///
/// # Errors
/// An integer overflows, in a release build too. As a job's combiner, alone or in a tuple, it fails
/// the job exactly when a key's whole sum does not fit, however the values were grouped. Called from
/// another function, it fails whenever `total + value` does not fit.
#[inline]
pub fn sum<V: Summable>(total: &mut V, value: V) -> JobResult {
    sum_as(total, value, sum::<V>)
}

/// The body of `combiner`, which is [`sum`] or a derived `combine` function.
#[inline(always)]
pub fn sum_as<V: Summable, C: 'static>(total: &mut V, value: V, _combiner: C) -> JobResult {
    if let Some(type_name) = total.find_signed_overflow(&value) {
        return Err(SumOverflow::store::<C>(value, type_name));
    }
    let result = total.accumulate(value);
    result.inspect_err(|_| LAST_OVERFLOW.set(None))
}

thread_local! {
    /// The [`SumOverflow`], if any, of the last error that [`sum_as`] returned on this thread.
    static LAST_OVERFLOW: Cell<Option<Box<dyn Any>>> = const { Cell::new(None) };
}

/// A partial sum that overflows a signed integer, so that later values may bring it back in range.
///
/// The engine knows [`sum`] only as some `Fn(&mut V, V) -> JobResult`. This gives it the value that
/// was not added, and a way to add it, at no cost until an overflow happens.
pub(crate) struct SumOverflow<V> {
    pub(crate) value: V,
    pub(crate) add_wrapping: fn(&mut V, V, &mut Carries) -> JobResult,
    /// The type of the function that returned the error.
    combiner: TypeId,
}

impl<V: 'static> SumOverflow<V> {
    #[cold]
    fn store<C: 'static>(value: V, type_name: &str) -> JobError
    where
        V: Summable,
    {
        LAST_OVERFLOW.set(Some(Box::new(Self {
            value,
            add_wrapping: V::add_wrapping,
            combiner: TypeId::of::<C>(),
        })));
        overflow_error(type_name)
    }

    /// Takes the overflow behind an `error` that a combiner of type `C` has just returned. Returns
    /// `error` if `C` only calls the function that overflowed, or if the sum cannot recover.
    #[cold]
    pub(crate) fn from_error<C: 'static>(error: JobError) -> JobResult<Self> {
        match LAST_OVERFLOW.take().map(<Box<dyn Any>>::downcast::<Self>) {
            Some(Ok(overflow)) if overflow.combiner == TypeId::of::<C>() => Ok(*overflow),
            _ => Err(error),
        }
    }
}

/// For each signed integer in a total that has wrapped: its address, the name of its type, and its
/// upward minus its downward overflows.
#[derive(Default)]
pub struct Carries(Vec<(usize, &'static str, i64)>);

impl Carries {
    fn add(&mut self, address: usize, type_name: &'static str, carry: i64) {
        match self.0.iter_mut().find(|entry| entry.0 == address) {
            Some(entry) => entry.2 += carry,
            None => self.0.push((address, type_name, carry)),
        }
    }

    /// Fails unless the overflows cancel out, in which case the wrapped total is the true one.
    #[inline]
    pub(crate) fn check_total_fits(&self) -> JobResult {
        let overflow = self.0.iter().find(|(_, _, carry)| *carry != 0);
        overflow.map_or(Ok(()), |(_, type_name, _)| Err(overflow_error(type_name)))
    }
}

/// A value that [`sum`] can add, with a result that does not depend on the order.
#[diagnostic::on_unimplemented(
    message = "`combine::sum` cannot add values of type `{Self}`",
    label = "adds only integers, `Duration`, `ExactSum`, `Mean`, and tuples and arrays of them",
    note = "for a struct: add `#[derive(Combine)]`, mark each field with `#[combine(sum)]`, `#[combine(max)]` or the like, and use the struct's `combine` function as the combiner",
    note = "for `f64` or `f32`, whose sum depends on the order: use `combine::ExactSum` as the value type, and emit `ExactSum::from(x)`"
)]
pub trait Summable: 'static {
    /// Adds `other` to `self`.
    ///
    /// # Errors
    /// The sum does not fit.
    fn accumulate(&mut self, other: Self) -> JobResult;

    /// The type name of a signed integer in `self` that adding `other` would overflow.
    #[doc(hidden)]
    #[inline]
    fn find_signed_overflow(&self, _other: &Self) -> Option<&'static str> {
        None
    }

    /// Like `accumulate`, but signed integers wrap, and record that in `carries`.
    #[doc(hidden)]
    fn add_wrapping(&mut self, other: Self, _carries: &mut Carries) -> JobResult
    where
        Self: Sized,
    {
        self.accumulate(other)
    }
}

#[cold]
fn overflow_error(type_name: &str) -> JobError {
    format!("the sum overflows `{type_name}`").into()
}

macro_rules! impl_checked_sum {
    (signed $($number:ty),*) => {$(
        impl_checked_sum!($number {
            #[inline]
            fn find_signed_overflow(&self, other: &Self) -> Option<&'static str> {
                self.checked_add(*other).is_none().then_some(stringify!($number))
            }

            fn add_wrapping(&mut self, other: Self, carries: &mut Carries) -> JobResult {
                if let Some(type_name) = self.find_signed_overflow(&other) {
                    let address = std::ptr::from_mut(self).addr();
                    carries.add(address, type_name, other.signum() as i64);
                }
                *self = self.wrapping_add(other);
                Ok(())
            }
        });
    )*};
    ($($number:ty $({ $($methods:tt)* })?),*) => {$(
        impl Summable for $number {
            #[inline]
            fn accumulate(&mut self, other: Self) -> JobResult {
                *self = self.checked_add(other).ok_or_else(|| overflow_error(stringify!($number)))?;
                Ok(())
            }

            $($($methods)*)?
        }
    )*};
}

impl_checked_sum!(u8, u16, u32, u64, u128, usize, Duration);
impl_checked_sum!(signed i8, i16, i32, i64, i128, isize);

macro_rules! impl_tuple_sum {
    ($count:literal: $($index:tt $field:ident $unused:ident),+) => {
        impl<$($field: Summable),+> Summable for ($($field,)+) {
            #[inline]
            fn accumulate(&mut self, other: Self) -> JobResult {
                $(self.$index.accumulate(other.$index)?;)+
                Ok(())
            }

            #[inline]
            fn find_signed_overflow(&self, other: &Self) -> Option<&'static str> {
                None$(.or_else(|| self.$index.find_signed_overflow(&other.$index)))+
            }

            fn add_wrapping(&mut self, other: Self, carries: &mut Carries) -> JobResult {
                $(self.$index.add_wrapping(other.$index, carries)?;)+
                Ok(())
            }
        }
    };
}

crate::util::tuples::for_each_tuple!(impl_tuple_sum);

impl<V: Summable, const N: usize> Summable for [V; N] {
    #[inline]
    fn accumulate(&mut self, other: Self) -> JobResult {
        zip(self, other).try_for_each(|(total, value)| total.accumulate(value))
    }

    #[inline]
    fn find_signed_overflow(&self, other: &Self) -> Option<&'static str> {
        zip(self, other).find_map(|(total, value)| total.find_signed_overflow(value))
    }

    fn add_wrapping(&mut self, other: Self, carries: &mut Carries) -> JobResult {
        zip(self, other).try_for_each(|(total, value)| total.add_wrapping(value, carries))
    }
}
