//! The combiners that keep one value, and the total order that they use.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::cmp::Ordering;

use serde::Serialize;

use crate::util::buffer::ByteBuf;
use crate::value::codec::Codec;

/// Keeps the lesser of `least` and `value`, as [`Ranked`] orders them. NaN is greater than any number.
#[inline]
pub fn min<V: Ranked>(least: &mut V, value: V) {
    if compare(&value, least).is_lt() {
        *least = value;
    }
}

/// Keeps the greater of `greatest` and `value`, as [`Ranked`] orders them. NaN is greater than any number.
///
/// ```
/// let mut hottest = (31.5, "Oslo".to_owned());
/// mapreduce_core::combine::max(&mut hottest, (38.0, "Rome".to_owned()));
/// assert_eq!(hottest.1, "Rome");
/// ```
#[inline]
pub fn max<V: Ranked>(greatest: &mut V, value: V) {
    if compare(&value, greatest).is_gt() {
        *greatest = value;
    }
}

/// A value that [`min`], [`max`] and [`TopK`](super::TopK) can rank. There is nothing to implement.
///
/// They extend `PartialOrd` to a total order, so that the result never depends on the order of
/// arrival. A value that contains a NaN comes after all others, -0 comes before 0, and other values
/// that compare equal but differ are ordered by their serialized form.
#[diagnostic::on_unimplemented(
    message = "values of type `{Self}` cannot be ranked",
    label = "has no order",
    note = "for a type of your own, add `#[derive(PartialEq, PartialOrd, Serialize, Deserialize)]`"
)]
pub trait Ranked: PartialOrd + Serialize + 'static {}

#[diagnostic::do_not_recommend]
impl<V: PartialOrd + Serialize + 'static> Ranked for V {}

/// The total order that [`Ranked`] describes.
#[inline]
pub(super) fn compare<V: Ranked>(left: &V, right: &V) -> Ordering {
    if has_no_ties::<V>() {
        return left.partial_cmp(right).unwrap_or(Ordering::Equal);
    }
    let contains_nan = |value: &V| value.partial_cmp(value).is_none();
    let order = match (contains_nan(left), contains_nan(right)) {
        (false, false) => left.partial_cmp(right).unwrap_or(Ordering::Equal),
        (left, right) => left.cmp(&right),
    };
    order.then_with(|| {
        compare_as(left, right, f64::total_cmp)
            .or_else(|| compare_as(left, right, f32::total_cmp))
            .unwrap_or_else(|| compare_serialized(left, right))
    })
}

/// Whether `V` is a common type whose equal values are identical. It is a compile-time constant.
#[inline(always)]
fn has_no_ties<V: 'static>() -> bool {
    macro_rules! is_one_of {
        ($($type:ty),*) => { $(TypeId::of::<V>() == TypeId::of::<$type>())||* };
    }
    is_one_of!(u8, u16, u32, u64, u128, usize, bool, char, String)
        || is_one_of!(i8, i16, i32, i64, i128, isize)
}

#[inline(always)]
fn compare_as<V: Any, T: Any>(
    left: &V,
    right: &V,
    compare: fn(&T, &T) -> Ordering,
) -> Option<Ordering> {
    let left: &dyn Any = left;
    let right: &dyn Any = right;
    Some(compare(left.downcast_ref()?, right.downcast_ref()?))
}

#[inline(never)]
fn compare_serialized<V: Serialize>(left: &V, right: &V) -> Ordering {
    thread_local! {
        static SCRATCH: RefCell<Option<ByteBuf>> = const { RefCell::new(None) };
    }
    // Taken out while in use, since a `Serialize` impl may itself rank values.
    let mut bytes = SCRATCH.take().unwrap_or_default();
    bytes.clear();
    // A value that cannot be serialized adds no bytes, and fails the job if it is kept.
    let _ = Codec::NAMED.encode(left, &mut bytes);
    let middle = bytes.len();
    let _ = Codec::NAMED.encode(right, &mut bytes);
    let (left, right) = bytes.as_slice().split_at(middle);
    let order = left.cmp(right);
    SCRATCH.set(Some(bytes));
    order
}
