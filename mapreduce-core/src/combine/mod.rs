//! Built-in combiners, and value types whose combination is associative and commutative.
//!
//! The engine combines a key's values in any order and grouping. Each row below gives the same
//! result for all of them.
//!
//! | To get | Emit | Combiner | Written as |
//! |---|---|---|---|
//! | a count or total | integers, `Duration`, or tuples and arrays of them | [`sum`] | itself |
//! | a total of floats | [`ExactSum`] | [`sum`] | a number |
//! | an average | [`Mean`] | [`sum`] | a number |
//! | the least or greatest | anything ordered, floats too | [`min`], [`max`] | itself |
//! | the greatest few | [`TopK`] | [`merge`] | a list, greatest first |
//! | each value once | [`Distinct`] | [`merge`] | a list, ascending |
//! | an estimate of the distinct count | [`ApproxDistinct`] | [`merge`] | an integer |
//! | estimates of quantiles | [`Quantiles`] | [`merge`] | `count`, `min`, `p50`, `p90`, `p95`, `p99`, `max` |
//! | several of these | a struct with `#[derive(Combine)]` | its `combine` | its fields |

pub(crate) mod approx_distinct;
pub(crate) mod distinct;
pub(crate) mod exact_sum;
mod extremes;
mod fixed_point;
pub(crate) mod mean;
mod merge;
mod numeric_summary;
pub(crate) mod quantiles;
mod sketch;
pub(crate) mod sum;
pub(crate) mod top_k;
pub(crate) mod total;

pub use self::approx_distinct::ApproxDistinct;
pub use self::distinct::Distinct;
pub use self::exact_sum::ExactSum;
pub use self::extremes::{Ranked, max, min};
pub use self::mean::{Mean, mean};
pub use self::merge::{Merge, merge};
pub use self::quantiles::Quantiles;
pub use self::sum::{Summable, sum};
pub use self::top_k::TopK;
pub use self::total::Total;
