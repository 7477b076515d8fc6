//! The counts that workers collect and the report adds up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How many of the largest groups are tracked.
const MAX_HOT_KEYS: usize = 3;

/// The counts of one worker, or the sum of several workers' counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TaskMetrics {
    /// Records mapped, or values reduced.
    pub(crate) records_in: u64,
    /// Bytes read from input files.
    pub(crate) input_bytes: u64,
    /// Input rows that are no records: titles, blank rows and repeated headers.
    pub(crate) skipped_rows: u64,
    /// Keys reduced.
    pub(crate) groups: u64,
    /// Pairs that a combining table merged into others.
    pub(crate) combined: u64,
    /// Pairs written to the stage's destination.
    pub(crate) records_out: u64,
    /// The user-defined counters, by name.
    pub(crate) counters: BTreeMap<String, u64>,
    /// The largest groups, largest first.
    pub(crate) hot_keys: Vec<HotKey>,
}

/// A key, formatted for messages, and its value count.
pub(crate) type HotKey = (String, u64);

impl TaskMetrics {
    pub(crate) fn add(&mut self, other: TaskMetrics) {
        self.records_in += other.records_in;
        self.input_bytes += other.input_bytes;
        self.skipped_rows += other.skipped_rows;
        self.groups += other.groups;
        self.combined += other.combined;
        self.records_out += other.records_out;
        for (name, amount) in other.counters {
            self.add_to_counter(name, amount);
        }
        for hot_key in other.hot_keys {
            self.record_hot_key(hot_key);
        }
    }

    /// Adds `amount` to the user-defined counter `name`.
    pub(crate) fn add_to_counter(&mut self, name: String, amount: u64) {
        let total = self.counters.entry(name).or_default();
        *total = total.saturating_add(amount);
    }

    /// Returns the value count that a group must now exceed to enter `hot_keys`.
    pub(crate) fn record_hot_key(&mut self, hot_key: HotKey) -> u64 {
        let index = self.hot_keys.partition_point(|other| other.1 >= hot_key.1);
        self.hot_keys.insert(index, hot_key);
        self.hot_keys.truncate(MAX_HOT_KEYS);
        self.hot_keys.get(MAX_HOT_KEYS - 1).map_or(0, |last| last.1)
    }
}
