//! Sums of all of a key's values, for a reducer.

use std::any::{Any, TypeId};
use std::time::Duration;

/// A value that `Values::sum` can add up.
///
/// A reducer sees its values in a fixed order, so unlike [`Summable`](super::sum::Summable) this takes
/// floats. Integers fail only if the whole sum does not fit, whatever the partial sums.
#[diagnostic::on_unimplemented(
    message = "`Values::sum` cannot add values of type `{Self}`",
    label = "cannot be summed",
    note = "it adds numbers, `Duration`, `ExactSum`, `Mean`, and tuples and arrays of them",
    note = "for a type that implements `std::iter::Sum`, write `Iterator::sum(values)`"
)]
pub trait Total: Sized {
    /// A sum in progress.
    type Running;

    /// The sum of no values.
    fn start() -> Self::Running;

    /// Adds `self` to `running`.
    fn add_to(self, running: &mut Self::Running);

    /// The sum, or `None` if it overflows.
    fn finish(running: Self::Running) -> Option<Self>;

    /// The sum of `values`, or `None` if it overflows.
    #[inline]
    fn total(values: impl Iterator<Item = Self>) -> Option<Self> {
        let mut running = Self::start();
        values.for_each(|value| value.add_to(&mut running));
        Self::finish(running)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Fold {
    Sum,
    Product,
}

/// Converts between two names of one type. The compiler removes the check.
#[inline(always)]
fn cast<A: 'static, B: 'static>(value: A) -> B {
    let slot: &mut dyn Any = &mut Some(value);
    let value = slot.downcast_mut().and_then(Option::take);
    value.expect("`A` and `B` are the same type")
}

macro_rules! impl_integer_totals {
    ($($int:ty),*) => {
        /// Returns `None`, consuming nothing, unless `V` is a primitive integer. The inner option
        /// is `None` on overflow.
        #[inline]
        pub(crate) fn fold_integers<V: 'static>(
            values: &mut impl Iterator<Item = V>,
            fold: Fold,
        ) -> Option<Option<V>> {
            $(if TypeId::of::<V>() == TypeId::of::<$int>() {
                let values = values.map(cast::<V, $int>);
                return Some(cast(match fold {
                    Fold::Sum => <$int>::total(values),
                    // A factor of zero cancels an earlier overflow.
                    Fold::Product => values.fold(Some(1), |product, factor| match factor {
                        0 => Some(0),
                        _ => factor.checked_mul(product?),
                    }),
                }));
            })*
            None
        }

        $(impl Total for $int {
            /// The wrapped sum, and the number of upward minus downward overflows.
            type Running = (Self, i64);

            #[inline]
            fn start() -> Self::Running {
                (0, 0)
            }

            #[inline]
            fn add_to(self, (sum, carry): &mut Self::Running) {
                let wrapped;
                (*sum, wrapped) = sum.overflowing_add(self);
                if wrapped {
                    *carry += if self > 0 { 1 } else { -1 };
                }
            }

            #[inline]
            fn finish((sum, carry): Self::Running) -> Option<Self> {
                (carry == 0).then_some(sum)
            }
        })*
    };
}

impl_integer_totals! { u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize }

/// Implements [`Total`] for types that have a default of zero and an `$add` that gives an `Option`.
macro_rules! impl_total_with {
    ($($number:ty),* => $add:expr) => {$(
        impl Total for $number {
            type Running = Option<Self>;

            #[inline]
            fn start() -> Option<Self> {
                Some(Self::default())
            }

            #[inline]
            fn add_to(self, running: &mut Option<Self>) {
                let add: fn(Self, Self) -> Option<Self> = $add;
                *running = running.take().and_then(|sum| add(sum, self));
            }

            #[inline]
            fn finish(running: Option<Self>) -> Option<Self> {
                running
            }
        }
    )*};
}

impl_total_with!(f32, f64 => |sum, value| Some(sum + value));
impl_total_with!(Duration => Duration::checked_add);

macro_rules! impl_tuple_total {
    ($count:literal: $($index:tt $field:ident $unused:ident),+) => {
        impl<$($field: Total),+> Total for ($($field,)+) {
            type Running = ($($field::Running,)+);

            #[inline]
            fn start() -> Self::Running {
                ($($field::start(),)+)
            }

            #[inline]
            fn add_to(self, running: &mut Self::Running) {
                $(self.$index.add_to(&mut running.$index);)+
            }

            #[inline]
            fn finish(running: Self::Running) -> Option<Self> {
                Some(($($field::finish(running.$index)?,)+))
            }
        }
    };
}

crate::util::tuples::for_each_tuple!(impl_tuple_total);

impl<V: Total, const N: usize> Total for [V; N] {
    type Running = [V::Running; N];

    #[inline]
    fn start() -> Self::Running {
        std::array::from_fn(|_| V::start())
    }

    #[inline]
    fn add_to(self, running: &mut Self::Running) {
        std::iter::zip(self, running).for_each(|(value, running)| value.add_to(running));
    }

    #[inline]
    fn finish(running: Self::Running) -> Option<Self> {
        let sums = running.map(V::finish);
        let all_fit = sums.iter().all(Option::is_some);
        all_fit.then(|| sums.map(|sum| sum.expect("`all_fit` is true")))
    }
}
