//! A sum of floats that is rounded only when it is read.

use std::fmt;
use std::ops::AddAssign;

use super::fixed_point::{NarrowSum, WideSum};
use super::merge::Merge;
use super::numeric_summary::{NumericSummary, impl_numeric_summary};

/// An exact sum of floats, for [`sum`](super::sum). It is written as the nearest `f64`.
///
/// Adding floats rounds at each step, so the result depends on the order. This does not. It
/// allocates only for numbers whose magnitudes differ by more than about 15 orders of magnitude.
/// Infinities and NaN behave as they do in `f64`, and a sum of zero is never -0.
///
/// ```
/// use mapreduce_core::combine::ExactSum;
///
/// let mut total = ExactSum::from(1e100);
/// total += 0.1;
/// total += -1e100;
/// assert_eq!(total.value(), 0.1);
/// ```
#[derive(Clone)]
pub struct ExactSum(State);

#[derive(Clone)]
enum State {
    Narrow(NarrowSum),
    Wide(Box<WideSum>),
    NotFinite(f64),
}

impl ExactSum {
    /// The `f64` nearest to the sum.
    pub fn value(&self) -> f64 {
        self.to_scaled_f64(0)
    }

    /// The `f64` nearest to the sum times `2^scale`.
    pub(super) fn to_scaled_f64(&self, scale: i32) -> f64 {
        match &self.0 {
            State::Narrow(narrow) => narrow.round(scale),
            State::Wide(wide) => wide.round_to_odd().round(scale),
            State::NotFinite(float) if float.is_nan() => f64::NAN,
            State::NotFinite(float) => *float,
        }
    }

    /// Adds `other` where the sum does not fit a [`NarrowSum`].
    #[cold]
    fn merge_wide(&mut self, other: State) {
        match (&mut self.0, other) {
            (State::NotFinite(sum), State::NotFinite(other)) => *sum += other,
            (State::NotFinite(_), _) => {}
            (_, other @ State::NotFinite(_)) => self.0 = other,
            (State::Wide(sum), State::Wide(other)) => sum.add(&other),
            (State::Wide(sum), State::Narrow(other)) => sum.add(&other.into()),
            (State::Narrow(sum), other) => {
                self.0 = State::Wide(Box::new((*sum).into()));
                self.merge_wide(other);
            }
        }
    }
}

impl Merge for ExactSum {
    #[inline]
    fn merge(&mut self, other: Self) {
        if let (State::Narrow(sum), State::Narrow(addend)) = (&mut self.0, &other.0)
            && let Some(result) = sum.checked_add(*addend)
        {
            *sum = result;
        } else {
            self.merge_wide(other.0);
        }
    }
}

impl<T: Into<Self>> AddAssign<T> for ExactSum {
    #[inline]
    fn add_assign(&mut self, number: T) {
        self.merge(number.into());
    }
}

impl Default for ExactSum {
    #[inline]
    fn default() -> Self {
        Self(State::Narrow(NarrowSum::ZERO))
    }
}

impl From<f64> for ExactSum {
    #[inline]
    fn from(float: f64) -> Self {
        Self(if float.is_finite() {
            State::Narrow(NarrowSum::from_finite(float))
        } else {
            State::NotFinite(float)
        })
    }
}

impl From<f32> for ExactSum {
    #[inline]
    fn from(float: f32) -> Self {
        f64::from(float).into()
    }
}

macro_rules! impl_from_integers {
    ($($int:ty),*) => {$(
        impl From<$int> for ExactSum {
            #[inline]
            fn from(int: $int) -> Self {
                Self(State::Narrow(NarrowSum::from_integer(int as i128)))
            }
        }
    )*};
}

impl_from_integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

/// Exact sums are compared, not their roundings. NaN equals itself.
impl PartialEq for ExactSum {
    fn eq(&self, other: &Self) -> bool {
        self.with_state(|left| other.with_state(|right| left == right))
    }
}

impl Eq for ExactSum {}

impl fmt::Debug for ExactSum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ExactSum").field(&self.value()).finish()
    }
}

// The length of the state identifies its variant.
impl NumericSummary for ExactSum {
    const EXPECTING: &str = "a number";

    fn serialize_output<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.value())
    }

    fn from_number(number: f64) -> Option<Self> {
        Some(number.into())
    }

    fn with_state<R>(&self, use_state: impl FnOnce(&[u8]) -> R) -> R {
        let narrow = match &self.0 {
            State::Narrow(narrow) => narrow.to_normalized(),
            State::Wide(wide) => match wide.to_narrow() {
                Some(narrow) => narrow,
                None => return use_state(wide.to_bytes().as_flattened()),
            },
            State::NotFinite(f64::INFINITY) => return use_state(b"+"),
            State::NotFinite(f64::NEG_INFINITY) => return use_state(b"-"),
            State::NotFinite(_) => return use_state(b"?"),
        };
        let (bytes, len) = narrow.to_bytes();
        use_state(&bytes[..len])
    }

    fn from_state(state: &[u8]) -> Option<Self> {
        Some(Self(match state {
            b"" => State::Narrow(NarrowSum::ZERO),
            b"+" => State::NotFinite(f64::INFINITY),
            b"-" => State::NotFinite(f64::NEG_INFINITY),
            b"?" => State::NotFinite(f64::NAN),
            _ => match NarrowSum::from_bytes(state) {
                Some(narrow) => State::Narrow(narrow),
                None => State::Wide(Box::new(WideSum::from_bytes(state)?)),
            },
        }))
    }
}

impl_numeric_summary!(ExactSum, display);
