//! Side data: materialized pairs that are loaded into memory, and shared by a later stage's workers.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::Result;
use crate::util::buffer::ByteStringArray;

/// The type-erased results of a [`SideLoader`]: at index 0 the value that it builds from the pairs,
/// and at the others those that `Side::map` derives.
pub(crate) type SideData = BTreeMap<usize, Arc<dyn Any + Send + Sync>>;

/// Side data, by the index of the stage that produced it.
pub(crate) type SideDataMap = BTreeMap<usize, SideData>;

/// Builds side data from a stage's pairs. It may use all of the job's threads.
pub(crate) type SideLoader = Arc<dyn Fn(&dyn MaterializedPairs) -> Result<SideData> + Send + Sync>;

/// Receives a batch of encoded keys, and as many encoded values.
pub(crate) type BatchVisitor<'a> =
    &'a mut dyn FnMut(&ByteStringArray, &ByteStringArray) -> Result<()>;

/// The pairs that a stage has materialized, wherever the runner stores them.
pub(crate) trait MaterializedPairs: Sync {
    /// Passes all pairs to `visit`, in order. Several threads may scan concurrently.
    fn scan(&self, visit: BatchVisitor<'_>) -> Result<()>;

    /// The number of pairs, if it is known without a scan.
    fn known_count(&self) -> Option<u64> {
        None
    }

    fn count(&self) -> Result<usize> {
        if let Some(count) = self.known_count() {
            return Ok(count as usize);
        }
        let mut count = 0;
        self.scan(&mut |keys, _| {
            count += keys.len();
            Ok(())
        })?;
        Ok(count)
    }
}
