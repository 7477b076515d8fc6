//! Estimates of quantiles with a bounded relative error, by DDSketch.

use datasketches::ddsketch::{DdSketch, DdSketchBuilder, StoreKind};
use serde::{Serialize, Serializer};

use super::merge::Merge;
use super::numeric_summary::{NumericSummary, impl_numeric_summary};
use super::sketch::{LazySketch, Sketch};

const RELATIVE_ERROR: f64 = 0.01;

/// Estimates of the quantiles of some numbers, for [`merge`](super::merge). It is written as the
/// fields `count`, `min`, `p50`, `p90`, `p95`, `p99` and `max`.
///
/// Each estimate is within 1% of the true value, and never depends on the order of the numbers. It
/// keeps at most about 115 counters for each power of ten that the numbers span.
///
/// ```
/// use mapreduce_core::combine::{self, Quantiles};
///
/// let mut latencies = Quantiles::from_iter(1..=1000);
/// combine::merge(&mut latencies, 2500.0.into());
/// assert!((latencies.quantile(0.99).unwrap() - 991.0).abs() <= 9.91);
/// assert_eq!(latencies.quantile(1.0), Some(2500.0));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Quantiles(LazySketch<Histogram>);

impl Quantiles {
    /// The count of the numbers.
    pub fn count(&self) -> u64 {
        match &self.0 {
            LazySketch::Empty => 0,
            LazySketch::One(_) => 1,
            LazySketch::Many(histogram) => {
                histogram.finite.total_weight() + histogram.non_finite_count
            }
        }
    }

    /// Estimates the number at index `floor(rank * (count - 1))` in ascending order; ranks 0 and 1
    /// are exact. It is `None` if there are no numbers, and NaN if any is NaN or infinite.
    ///
    /// # Panics
    /// `rank` is not between 0 and 1.
    pub fn quantile(&self, rank: f64) -> Option<f64> {
        assert!(
            (0.0..=1.0).contains(&rank),
            "`rank` must be between 0 and 1, but is {rank}"
        );
        match &self.0 {
            LazySketch::Empty => None,
            LazySketch::One(bits) => {
                let number = f64::from_bits(*bits);
                Some(if number.is_finite() { number } else { f64::NAN })
            }
            LazySketch::Many(histogram) if histogram.non_finite_count > 0 => Some(f64::NAN),
            LazySketch::Many(histogram) => {
                histogram.finite.quantile(rank).expect("`rank` is valid")
            }
        }
    }
}

macro_rules! impl_from_number {
    ($($number:ty),*) => {$(
        impl From<$number> for Quantiles {
            #[inline]
            fn from(number: $number) -> Self {
                Self(LazySketch::One((number as f64).to_bits()))
            }
        }
    )*};
}

impl_from_number!(f32, f64, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

impl Merge for Quantiles {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.0.merge(other.0);
    }
}

impl NumericSummary for Quantiles {
    const EXPECTING: &str =
        "`Quantiles` with their sketch; read those that were written out as a struct of numbers";

    fn serialize_output<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Quantiles {
            count: u64,
            min: Option<f64>,
            p50: Option<f64>,
            p90: Option<f64>,
            p95: Option<f64>,
            p99: Option<f64>,
            max: Option<f64>,
        }
        let count = self.count();
        let [min, p50, p90, p95, p99, max] =
            [0.0, 0.5, 0.9, 0.95, 0.99, 1.0].map(|rank| self.quantile(rank));
        Quantiles {
            count,
            min,
            p50,
            p90,
            p95,
            p99,
            max,
        }
        .serialize(serializer)
    }

    fn with_state<R>(&self, use_state: impl FnOnce(&[u8]) -> R) -> R {
        self.0.with_state(use_state)
    }

    fn from_state(state: &[u8]) -> Option<Self> {
        LazySketch::from_state(state).map(Self)
    }
}

impl_numeric_summary!(Quantiles);

#[derive(Clone, Debug)]
struct Histogram {
    finite: DdSketch,
    /// How many numbers were NaN or infinite, which `DdSketch` would ignore.
    non_finite_count: u64,
}

impl Sketch for Histogram {
    fn create() -> Self {
        // The default store merges its lowest buckets, which would exceed `RELATIVE_ERROR`.
        let builder = DdSketchBuilder::new(RELATIVE_ERROR).store(StoreKind::Sparse);
        Self {
            finite: builder
                .build()
                .expect("`RELATIVE_ERROR` is between 0 and 1"),
            non_finite_count: 0,
        }
    }

    #[inline]
    fn insert_item(&mut self, bits: u64) {
        let number = f64::from_bits(bits);
        self.non_finite_count += u64::from(!number.is_finite());
        self.finite.update(number);
    }

    fn merge_sketch(&mut self, other: &Self) {
        self.non_finite_count += other.non_finite_count;
        let result = self.finite.merge(&other.finite);
        result.expect("all sketches have the same `RELATIVE_ERROR`");
    }

    fn encode(&self) -> Vec<u8> {
        [
            &self.non_finite_count.to_le_bytes(),
            &*self.finite.serialize(),
        ]
        .concat()
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (count, sketch) = bytes.split_first_chunk()?;
        Some(Self {
            finite: DdSketch::deserialize(sketch).ok()?,
            non_finite_count: u64::from_le_bytes(*count),
        })
    }
}
