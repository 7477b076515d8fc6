//! The operators that a worker runs, chained into a pipeline.
//!
//! ```text
//! InputBatch ─▶ MapOperator    ─┐                         ┌▶ [combining table ─▶] a shuffle
//!                                ├▶ fused pair operators ──┼▶ output rows
//! GroupSource ─▶ ReduceOperator ─┘                         └▶ a typed sink
//! ```
//!
//! Pairs move downstream in batches, so the dynamic call between two operators is paid once for
//! some hundred pairs. A runner sees only the untyped ends, [`pipeline::Pipeline`] and
//! [`terminal::OperatorOutput`], so the local engine and a cluster task share all of this module.

pub(crate) mod apply;
pub(crate) mod batch;
pub(crate) mod collect;
pub(crate) mod combine;
pub(crate) mod combiner;
mod cursor;
pub(crate) mod emit;
pub(crate) mod groups;
mod heap_size;
pub(crate) mod held;
pub(crate) mod join;
pub(crate) mod map;
pub(crate) mod pipeline;
pub(crate) mod reduce;
pub(crate) mod resident_limit;
pub(crate) mod side;
pub(crate) mod terminal;
pub(crate) mod throttle;
mod timer;
pub(crate) mod traits;
pub(crate) mod value_encoding;
pub(crate) mod values;
pub(crate) mod worker;
