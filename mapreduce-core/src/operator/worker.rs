//! The limits and metrics that the operators of one worker share.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::resident_limit::ResidentLimit;
use super::side::SideDataMap;
use super::throttle::ThrottleHandle;
use crate::cancel::Cancel;
use crate::metrics::TaskMetrics;
use crate::util::temp::TempDir;

/// The context of one worker's pipeline.
pub(crate) struct WorkerContext {
    /// The memory limit of a combining table. The shuffle buffer after it has the same limit.
    pub(crate) table_bytes: usize,
    /// The limit on measured memory, which includes what size estimates miss.
    pub(crate) resident_limit: ResidentLimit,
    /// Whether the job continues after a bad record, whose pairs must then be rolled back.
    pub(crate) tolerates_bad_records: bool,
    pub(crate) temp: Arc<TempDir>,
    pub(crate) cancel: Cancel,
    /// `None` if no other worker shares the memory budget.
    pub(crate) throttle: Option<ThrottleHandle>,
    /// The side data, including all that this pipeline uses.
    pub(crate) sides: SideDataMap,
    /// This worker's expected input bytes divided by the bytes read so far; `None` if unknown.
    pub(crate) expected_input_ratio: Cell<Option<f64>>,
    /// Complete once the pipeline has received `Signal::Finish`.
    pub(crate) metrics: RefCell<TaskMetrics>,
}
