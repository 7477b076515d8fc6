//! The statistics of a finished job.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::metrics::TaskMetrics;
use crate::util::units::{Bytes, Count, Time};

/// The counts and timings of a finished job.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Records read from the inputs, bad ones included.
    pub input_records: u64,
    /// Bytes read from the inputs.
    pub input_bytes: u64,
    /// Names in input directories and globs that were skipped: those that start with `_` or `.`,
    /// special files and symbolic link cycles. Job metadata such as `_SUCCESS` is not counted.
    pub skipped_names: u64,
    /// Input rows that were skipped because they are not records: titles above a header, blank and
    /// all-null rows, and repeated headers.
    pub skipped_rows: u64,
    /// Bad records skipped under `max_bad_records`.
    pub bad_records: u64,
    /// The location and cause of the first hundred of them.
    pub first_bad_records: Vec<String>,
    /// Records in the result.
    pub output_records: u64,
    /// Bytes in the result's files.
    pub output_bytes: u64,
    /// The totals of the job's own counters.
    pub counters: BTreeMap<String, u64>,
    /// The stages, in the order in which they first ran.
    pub stages: Vec<StageReport>,
    /// The checkpoints of an earlier run from which this one resumed.
    pub resumed_from: Vec<String>,
    /// The time from start to finish.
    pub elapsed: Duration,
}

impl Report {
    /// The total of one of the job's own counters: zero if it was never counted.
    pub fn counter(&self, name: &str) -> u64 {
        self.counters.get(name).copied().unwrap_or(0)
    }

    /// The sorted runs that all stages wrote to disk.
    pub fn spills(&self) -> u64 {
        self.stages.iter().map(|stage| stage.spills).sum()
    }

    /// The keys that the last reducer or sort processed. In a loop, the mean per round.
    pub fn keys(&self) -> u64 {
        self.stages
            .iter()
            .rev()
            .map(|stage| stage.keys / stage.rounds.max(1))
            .find(|&keys| keys > 0)
            .unwrap_or(0)
    }

    /// One line for each kind of input that was skipped.
    pub(crate) fn describe_skipped(&self) -> Vec<String> {
        let kinds = [
            (
                self.skipped_names,
                "name",
                "(starting with `_` or `.`, or not a regular file)",
            ),
            (
                self.skipped_rows,
                "row",
                "(titles, blank rows, repeated headers)",
            ),
        ];
        (kinds.into_iter())
            .filter(|&(count, ..)| count > 0)
            .map(|(count, noun, reason)| format!("skipped {} {reason}", CountedNoun(count, noun)))
            .collect()
    }

    pub(crate) fn add_counters(&mut self, counters: BTreeMap<String, u64>) {
        for (name, amount) in counters {
            let total = self.counters.entry(name).or_default();
            *total = total.saturating_add(amount);
        }
    }
}

/// The closing report of [`Job::main`](crate::Job::main): a summary, and indented details.
impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let read = CountedNoun(self.input_records, "record");
        write!(f, "{read} in ({}), ", Bytes(self.input_bytes))?;
        if self.keys() > 0 {
            write!(f, "{}, ", CountedNoun(self.keys(), "key"))?;
        }
        write!(f, "{} out", CountedNoun(self.output_records, "record"))?;
        if self.output_bytes > 0 {
            write!(f, " ({})", Bytes(self.output_bytes))?;
        }
        write!(f, ", {}", Time(self.elapsed))?;

        for name in &self.resumed_from {
            write!(f, "\n  resumed from the checkpoint `{name}`")?;
        }
        for (index, stage) in self.stages.iter().enumerate() {
            write!(f, "\n  stage {} {stage}", index + 1)?;
        }
        for (name, &total) in &self.counters {
            write!(f, "\n  counter {name}: {}", Count(total))?;
        }
        for line in self.describe_skipped() {
            write!(f, "\n  {line}")?;
        }
        if self.bad_records > 0 {
            let records = CountedNoun(self.bad_records, "bad record");
            write!(f, "\n  {records} skipped")?;
        }
        Ok(())
    }
}

impl Display for StageReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rounds == 0 {
            return write!(f, "({}): done by an earlier run", self.steps);
        }
        let read = Count(self.records_in);
        let written = Count(self.records_out);
        write!(
            f,
            "({}): {read} in, {written} out, {}",
            self.steps,
            Time(self.elapsed)
        )?;
        if self.rounds > 1 {
            write!(f, " for {}", CountedNoun(self.rounds, "round"))?;
        }
        if self.spills > 0 {
            let runs = CountedNoun(self.spills, "run");
            write!(f, ", spilled {} in {runs}", Bytes(self.spilled_bytes))?;
        }
        for (key, values) in &self.hot_keys {
            write!(f, "\n    hot key {key}: {}", CountedNoun(*values, "value"))?;
        }
        Ok(())
    }
}

/// `1 key`, `1,200 keys`.
struct CountedNoun(u64, &'static str);

impl Display for CountedNoun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.0 == 1 { "" } else { "s" };
        write!(f, "{} {}{plural}", Count(self.0), self.1)
    }
}

/// One stage: the steps that run together between two shuffles.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StageReport {
    /// Its steps, such as `map, combine`.
    pub steps: String,
    /// How often it ran: more than once in a loop, whose rounds the other fields add up; never, if
    /// a checkpoint made it unnecessary.
    pub rounds: u64,
    /// Records mapped and values reduced.
    pub records_in: u64,
    /// Keys reduced.
    pub keys: u64,
    /// Pairs that the combiner merged into others before the shuffle.
    pub combined: u64,
    /// Pairs passed to the next stage or the result.
    pub records_out: u64,
    /// Sorted runs written to disk.
    pub spills: u64,
    /// Their size.
    pub spilled_bytes: u64,
    /// The keys that skew the stage, with their numbers of values, largest first: up to three that
    /// each have over a thousand values, a twentieth of all, and ten times the mean of the others.
    pub hot_keys: Vec<(String, u64)>,
    /// The time that it took.
    pub elapsed: Duration,
}

impl StageReport {
    pub(crate) fn new(steps: String, metrics: &TaskMetrics) -> Self {
        let mut hot_keys = Vec::new();
        let mut other_key_count = metrics.groups;
        let mut other_value_count = metrics.records_in;
        for (key, value_count) in metrics.hot_keys.iter().cloned() {
            other_key_count = other_key_count.saturating_sub(1);
            other_value_count = other_value_count.saturating_sub(value_count);
            let other_mean = other_value_count / other_key_count.max(1);
            if value_count > metrics.records_in / 20 && value_count > 10 * other_mean {
                hot_keys.push((key, value_count));
            }
        }
        Self {
            steps,
            records_in: metrics.records_in,
            keys: metrics.groups,
            combined: metrics.combined,
            records_out: metrics.records_out,
            hot_keys,
            rounds: 1,
            ..Self::default()
        }
    }

    /// Adds a later run of the same stage. The hot keys are those of the most skewed round.
    pub(crate) fn add_round(&mut self, round: Self) {
        self.rounds += round.rounds;
        self.records_in += round.records_in;
        self.keys += round.keys;
        self.combined += round.combined;
        self.records_out += round.records_out;
        self.spills += round.spills;
        self.spilled_bytes += round.spilled_bytes;
        self.elapsed += round.elapsed;
        let get_max_value_count = |stage: &Self| stage.hot_keys.first().map(|key| key.1);
        if get_max_value_count(&round) > get_max_value_count(self) {
            self.hot_keys = round.hot_keys;
        }
    }
}
