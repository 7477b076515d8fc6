//! The `values` parameter of reducers.

use std::any::{TypeId, type_name};
use std::fmt;
use std::iter::{Product, Sum};

use super::cursor::GroupCursor;
use super::groups::GroupSource;
use crate::combine::total::{Fold, Total, fold_integers};
use crate::error::{Error, ErrorKind};
use crate::value::Value;

/// The values of one key: an iterator that makes one pass, and streams however many there are.
///
/// They come in input order, or ascending with `sort_values`. After a combiner there is just one.
///
/// `sum` and `product` of integers fail the job on overflow, in release builds too, also where the
/// values are taken as an `impl Iterator`. After an adaptor such as `map`, `filter` or `by_ref`,
/// they are the standard library's, and wrap in release builds.
pub struct Values<'a, V> {
    pub(super) cursor: &'a mut GroupCursor<V>,
    /// A thin pointer, so that `Values` is passed in registers. Copies through the stack stall.
    pub(super) source: &'a mut &'a mut dyn GroupSource,
}

impl<V: Value> Values<'_, V> {
    /// Adds the values up, in their own type or a wider one. Integer overflow fails the job.
    #[inline]
    pub fn sum<S: Total + From<V>>(mut self) -> S {
        S::total(self.by_ref().map(S::from)).unwrap_or_else(|| {
            self.report_overflow("sum", type_name::<S>());
            S::total(std::iter::empty()).expect("an empty sum cannot overflow")
        })
    }

    /// If `V` is a primitive integer and `R` is `V`, consumes the values with overflow checks, and
    /// returns the result. Otherwise consumes nothing.
    #[inline]
    fn fold_checked<R>(&mut self, fold: Fold, name: &str) -> Option<V> {
        if typeid::of::<R>() != TypeId::of::<V>() {
            return None;
        }
        let result = fold_integers(self, fold)?;
        if result.is_none() {
            self.report_overflow(name, type_name::<V>());
        }
        result
    }

    #[cold]
    fn report_overflow(&mut self, operation: &str, type_name: &str) {
        let message = format!("the {operation} overflows `{type_name}`");
        self.cursor.fail(Error::new(ErrorKind::Function, message));
    }

    /// Whether the group is known to have only one value.
    #[inline(always)]
    pub(crate) fn is_single(&self) -> bool {
        self.cursor.buffered_count() == 1 && !self.cursor.may_continue()
    }
}

impl<V: Value> Iterator for Values<'_, V> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        self.cursor.next_value(self.source)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.cursor.buffered_count(), None)
    }

    #[inline]
    fn collect<B: FromIterator<V>>(self) -> B {
        if let Some(values) = self.cursor.take_decoded_group() {
            return values.collect();
        }
        B::from_iter(self)
    }

    #[inline]
    fn sum<S: Sum<V>>(mut self) -> S {
        match self.fold_checked::<S>(Fold::Sum, "sum") {
            Some(sum) => S::sum(std::iter::once(sum)),
            None => S::sum(self),
        }
    }

    #[inline]
    fn product<P: Product<V>>(mut self) -> P {
        match self.fold_checked::<P>(Fold::Product, "product") {
            Some(product) => P::product(std::iter::once(product)),
            None => P::product(self),
        }
    }
}

impl<V: Value> std::iter::FusedIterator for Values<'_, V> {}

impl<V> fmt::Debug for Values<'_, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Values").finish_non_exhaustive()
    }
}
