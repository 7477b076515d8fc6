//! An average that can be combined, because it keeps its sum and its count.

use serde::Serializer;

use super::exact_sum::ExactSum;
use super::merge::Merge;
use super::numeric_summary::{NumericSummary, impl_numeric_summary};

/// The name of the newtype around the NaN of an empty [`Mean`], by which JSON output accepts it.
pub(crate) const EMPTY_MEAN: &str = "$mapreduce::EmptyMean";

/// The mean of some numbers, for [`sum`](super::sum). It is written as an `f64`; with no numbers
/// that is NaN, or `null` in JSON.
///
/// Averaging averages gives the wrong answer. This keeps an [`ExactSum`] and a count, and divides
/// when it is read.
///
/// ```
/// use mapreduce_core::combine::{self, Mean};
///
/// let mut mean = Mean::from_iter([1, 2, 3]);
/// combine::sum(&mut mean, Mean::from(10.0))?;
/// assert_eq!((mean.value(), mean.count()), (4.0, 4));
/// # Ok::<(), mapreduce_core::JobError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mean {
    sum: ExactSum,
    count: u64,
}

impl Mean {
    /// The rounded sum divided by the count. NaN if there are no numbers.
    pub fn value(&self) -> f64 {
        let count = self.count as f64;
        match self.sum.value() {
            // The mean of finite numbers is finite even when their sum is not.
            sum if sum.is_infinite() => self.sum.to_scaled_f64(-64) / count * (1_u128 << 64) as f64,
            sum => sum / count,
        }
    }

    /// The sum of the numbers.
    pub fn sum(&self) -> f64 {
        self.sum.value()
    }

    /// The count of the numbers.
    pub fn count(&self) -> u64 {
        self.count
    }
}

impl<T: Into<ExactSum>> From<T> for Mean {
    /// The mean of one number.
    #[inline]
    fn from(number: T) -> Self {
        Self {
            sum: number.into(),
            count: 1,
        }
    }
}

impl Merge for Mean {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.sum.merge(other.sum);
        self.count += other.count;
    }
}

impl NumericSummary for Mean {
    const EXPECTING: &str = "a `Mean` with its count; read one that was written out as an `f64`";

    fn serialize_output<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.count == 0 {
            return serializer.serialize_newtype_struct(EMPTY_MEAN, &f64::NAN);
        }
        serializer.serialize_f64(self.value())
    }

    fn with_state<R>(&self, use_state: impl FnOnce(&[u8]) -> R) -> R {
        let count = self.count.to_le_bytes();
        self.sum.with_state(|sum| {
            let mut buffer = [0; 32];
            let Some(state) = buffer.get_mut(..count.len() + sum.len()) else {
                return use_state(&[&count, sum].concat());
            };
            state[..count.len()].copy_from_slice(&count);
            state[count.len()..].copy_from_slice(sum);
            use_state(state)
        })
    }

    fn from_state(state: &[u8]) -> Option<Self> {
        let Some((count, sum)) = state.split_first_chunk() else {
            return state.is_empty().then(Self::default);
        };
        Some(Self {
            sum: ExactSum::from_state(sum)?,
            count: u64::from_le_bytes(*count),
        })
    }
}

impl_numeric_summary!(Mean, display);

/// Accepts no value type: it exists so that `combine::mean` gives an error with the remedy.
#[doc(hidden)]
pub fn mean<V: HasMeanCombiner>(_into: &mut V, _value: V) {}

#[diagnostic::on_unimplemented(
    message = "there is no `combine::mean`, because a mean of partial means is wrong",
    label = "write `combine::sum`",
    note = "use `combine::Mean` as the value type, and emit `combine::Mean::from(x)`"
)]
pub trait HasMeanCombiner {}
