//! The combiner that merges summaries.

/// Merges `value` into `into`.
///
/// ```
/// use mapreduce_core::combine::{self, Distinct};
///
/// let mut seen = Distinct::from(7);
/// combine::merge(&mut seen, Distinct::from(3));
/// combine::merge(&mut seen, Distinct::from(7));
/// assert_eq!(Vec::from_iter(seen), [3, 7]);
/// ```
#[inline]
pub fn merge<V: Merge>(into: &mut V, value: V) {
    into.merge(value);
}

/// A summary of values, which [`merge`] combines with another in any order, infallibly.
#[diagnostic::on_unimplemented(
    message = "`combine::merge` cannot merge values of type `{Self}`",
    label = "cannot be merged",
    note = "it merges `TopK`, `Distinct`, `ApproxDistinct`, `Quantiles`, `Mean`, `ExactSum` and tuples of them; `combine::sum` adds integers",
    note = "for another type, write the combiner: `|into, value| ..` merges `value` into `into: &mut {Self}`"
)]
pub trait Merge {
    /// Makes `self` a summary of `other`'s values too.
    fn merge(&mut self, other: Self);
}

macro_rules! impl_tuple_merge {
    ($count:literal: $($index:tt $field:ident $unused:ident),+) => {
        impl<$($field: Merge),+> Merge for ($($field,)+) {
            #[inline]
            fn merge(&mut self, other: Self) {
                $(self.$index.merge(other.$index);)+
            }
        }
    };
}

crate::util::tuples::for_each_tuple!(impl_tuple_merge);
