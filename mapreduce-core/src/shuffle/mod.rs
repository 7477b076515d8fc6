//! Sorting pairs by key, in memory or beyond it. Everything here works on encoded bytes.
//!
//! ```text
//!                              all fits   ┌───────────┐    ┌──────────────────┐
//!            ┌───────────┐  ┌───────────▶ │ partition │ ─▶ │ sort one range   │ ─┐
//! pairs ───▶ │ a buffer  │ ─┤             └───────────┘    └──────────────────┘  ├─▶ groups
//!            │ per worker│  │  full       ┌───────────┐    ┌──────────────────┐  │
//!            └───────────┘  └───────────▶ │ sort, spill│ ─▶ │ merge one range  │ ─┘
//!                                         └───────────┘    └──────────────────┘
//! ```
//!
//! 1. Each worker appends its pairs to pages of its own, and samples their keys.
//! 2. Splitters are chosen from the samples only after the last pair, so the input order cannot
//!    bias them. Each page is then partitioned by key range.
//! 3. A range fits in the cache. Its reduce task sorts it, and nothing is merged.
//! 4. A buffer that fills does steps 2 and 3 alone, and spills one sorted run. If any did, all spill
//!    at the end, and each reduce task merges its key range from every run.
//!
//! A pair may get two prefixes. Its part number goes before the key, so that parts sort one after
//! another. Its task number goes before the value, which with a stable sort keeps values in input
//! order whichever worker mapped them.

mod append;
mod buffer;
pub(crate) mod finished;
mod merge;
mod page;
mod page_memory;
pub(crate) mod parts;
mod record;
mod resident;
mod run;
mod sort;
mod spilled;
mod splitters;
pub(crate) mod store;
pub(crate) mod writer;

use crate::error::Result;
use crate::operator::groups::GroupSource;

/// The order of one key's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ValueOrder {
    Any,
    Input,
    /// By their encoded bytes.
    Ascending,
}

/// The prefixes that a shuffle adds to its pairs.
#[derive(Clone, Copy)]
struct RecordLayout {
    order: ValueOrder,
    /// Whether a part number goes before each key.
    has_parts: bool,
}

/// The length of the part number before each key.
const PART_LEN: usize = 2;
/// The length of the task number before each value, with [`ValueOrder::Input`].
const TASK_LEN: usize = 4;

impl RecordLayout {
    #[inline(always)]
    fn part_len(self) -> usize {
        if self.has_parts { PART_LEN } else { 0 }
    }

    #[inline(always)]
    fn task_len(self) -> usize {
        if self.order == ValueOrder::Input {
            TASK_LEN
        } else {
            0
        }
    }
}

/// Even a small shuffle is divided this finely, as the next stage may be slow.
const RANGES_PER_THREAD: usize = 8;

/// One worker's reader of a shuffle's key ranges, which it must open in ascending order.
pub(crate) trait RangeReader: GroupSource {
    fn open(&mut self, range: usize) -> Result<()>;
}
