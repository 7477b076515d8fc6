//! `--check`: runs a job on a sample of its input, in variations that must all give the same result.
//!
//! The sample starts at one record and grows fourfold, until it has every record read, or a size is
//! slow or yields too many pairs. So the check is bounded whatever the job does with its input, and
//! a fault is reported on the smallest sample that shows it.

mod compare;
pub(crate) mod operators;
mod runner;
mod sample;

use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use self::compare::find_difference;
use self::operators::{CheckRun, CheckState, Variation};
use self::runner::CheckRunner;
use crate::cancel::Cancel;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Plan, StageId, Target};
use crate::runner::config::Settings;
use crate::runner::options::Runner;
use crate::util::parallel::run_with_threads;
use crate::util::units::Count;

/// The sample stops growing once all the runs of one size have taken this long.
const MAX_DURATION_PER_SIZE: Duration = Duration::from_secs(2);
/// The sample grows to this size regardless, so that a busy machine cannot pass a job on one record.
const MIN_RECORDS: usize = 16;
/// How often the baseline is repeated before a variation is reported as the cause: a small
/// `HashMap` often has the same order twice.
const BASELINE_REPEATS: usize = 10;

/// What a [check](crate::Job::check) that found no fault covered.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checked {
    /// The number of records in the sample.
    pub input_records: u64,
    /// The number of records in the sample's result.
    pub output_records: u64,
    /// How many ways the job was run.
    pub runs: u64,
    /// Whether the job has combiners that were never called, as no key occurred twice.
    pub combiner_untried: bool,
}

/// Checks a plan whose interceptor is `state`.
pub(crate) fn run(
    plan: &Plan,
    settings: &Settings,
    cancel: &Cancel,
    state: &Arc<CheckState>,
) -> Result<Checked> {
    if settings.cluster.runner != Runner::Local {
        let message = "--check (`check`) runs on this machine: it requires `--runner local`";
        return Err(Error::new(ErrorKind::Usage, message));
    }
    run_with_threads(1, || {
        CheckRunner::new(plan, settings, cancel, state)?.check()
    })
}

/// A sample size on which all the variations agreed.
struct PassedSize {
    record_limit: usize,
    baseline: CheckRun,
    baseline_end: SystemTime,
}

/// Why a sample size did not pass.
enum CheckFailure {
    /// The job itself failed, which it may legitimately do on a part of its input.
    JobFailed(Error),
    TooLarge(Error),
    /// The runs differed, or the check cannot continue.
    Fatal(Error),
}

impl CheckRunner<'_> {
    fn check(&self) -> Result<Checked> {
        use CheckFailure::{Fatal, JobFailed, TooLarge};

        let max_limit = self.iter_record_counts(usize::MAX).max().unwrap_or(0);
        if max_limit == 0 {
            let message = "the input has no records to check the job on";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let mut limit = 1;
        let mut previous_outcome = None;
        let passed = loop {
            let start_time = Instant::now();
            let outcome = match self.check_size(limit) {
                Ok(passed) => Ok(passed),
                Err(JobFailed(error)) => Err(error),
                Err(TooLarge(error)) => break previous_outcome.unwrap_or(Err(error))?,
                Err(Fatal(error)) => return Err(error),
            };
            let is_slow = start_time.elapsed() > MAX_DURATION_PER_SIZE;
            if limit == max_limit || (limit >= MIN_RECORDS && is_slow) {
                break outcome?;
            }
            limit = max_limit.min(4 * limit);
            previous_outcome = Some(outcome);
        };

        sleep_until_next_second(passed.baseline_end);
        self.compare_with_baseline(Variation::Baseline, passed.record_limit, &passed.baseline)
            .map_err(|(JobFailed(error) | TooLarge(error) | Fatal(error))| error)?;
        let has_combiner = self.iter_combining_stages().next().is_some();
        Ok(Checked {
            input_records: self.iter_record_counts(passed.record_limit).sum::<usize>() as u64,
            output_records: passed.baseline.rows.len() as u64,
            runs: 2 + self.iter_variations().count() as u64,
            combiner_untried: has_combiner && passed.baseline.combiner_call_count == 0,
        })
    }

    fn iter_combining_stages(&self) -> impl Iterator<Item = StageId> {
        let stages = &self.plan.stages;
        (0..stages.len())
            .filter(|&id| matches!(&stages[id].target, Target::Shuffle(spec) if spec.combines))
    }

    /// The diagnosis of each variation assumes that those before it agreed with the baseline.
    fn iter_variations(&self) -> impl Iterator<Item = Variation> {
        use Variation::{Encoded, Regrouped, Reversed, Spilled, WorkerPerTask};

        self.iter_combining_stages()
            .flat_map(|id| [Regrouped(id), Reversed(id), Encoded(id)])
            .chain([Spilled, WorkerPerTask])
    }

    fn check_size(&self, record_limit: usize) -> Result<PassedSize, CheckFailure> {
        let baseline = self.run_variation(Variation::Baseline, record_limit)?;
        let baseline_end = SystemTime::now();
        let compare = |variation| self.compare_with_baseline(variation, record_limit, &baseline);
        if let Err(failure) = self.iter_variations().try_for_each(compare) {
            // A job that is not deterministic is the likelier cause.
            (0..BASELINE_REPEATS).try_for_each(|_| compare(Variation::Baseline))?;
            return Err(failure);
        }
        Ok(PassedSize {
            record_limit,
            baseline,
            baseline_end,
        })
    }

    fn run_variation(&self, variation: Variation, limit: usize) -> Result<CheckRun, CheckFailure> {
        let outcome = self.run_plan(variation, limit);
        let run = std::mem::take(&mut *self.state.0.lock());
        outcome.map_err(|error| match error.kind() {
            _ if run.is_too_large() => CheckFailure::TooLarge(error),
            ErrorKind::Cancelled | ErrorKind::Spill => CheckFailure::Fatal(error),
            _ => CheckFailure::JobFailed(error),
        })?;
        Ok(run)
    }

    fn compare_with_baseline(
        &self,
        variation: Variation,
        record_limit: usize,
        baseline: &CheckRun,
    ) -> Result<(), CheckFailure> {
        let difference = match self.run_variation(variation, record_limit) {
            Ok(run) => find_difference(&baseline.rows, &run.rows, variation != Variation::Baseline),
            Err(CheckFailure::JobFailed(error)) => Some(format!("the job fails with \"{error}\"")),
            Err(failure) => return Err(failure),
        };
        let Some(difference) = difference else {
            return Ok(());
        };
        let (condition, cause) = self.diagnose(variation);
        let count = Count(self.iter_record_counts(record_limit).sum::<usize>() as u64);
        let message =
            format!("on {count} of its records, {difference} {condition}\n  likely cause: {cause}");
        Err(CheckFailure::Fatal(Error::new(ErrorKind::Check, message)))
    }

    /// Describes what `variation` changes, and the likely cause of a difference under it.
    fn diagnose(&self, variation: Variation) -> (String, &'static str) {
        let combiner = |id| match self.iter_combining_stages().count() {
            1 => "the combiner".to_owned(),
            _ => format!("the combiner of stage {}", self.plan.stage_number(id)),
        };
        match variation {
            Variation::Baseline => (
                "when the same run is repeated".into(),
                "a function depends on the clock, on random numbers, on the order of a `HashMap` or `HashSet`, or on a global",
            ),
            Variation::Regrouped(id) => (
                format!("when {} gets its values in other groups", combiner(id)),
                "it is not associative. An average of averages is not the average: emit a `Mean`, or a sum and a count, and divide in the reducer",
            ),
            Variation::Reversed(id) => (
                format!("when {} gets its values in another order", combiner(id)),
                "it is not commutative. Break its ties by the values themselves, or use a reducer, which gets them in input order",
            ),
            Variation::Encoded(id) => (
                format!("when {} gets its values after their encoding", combiner(id)),
                "a value loses data in its serde round trip, as a `#[serde(skip)]` field does",
            ),
            Variation::Spilled => (
                "when the job spills to disk".into(),
                "a combiner is not associative and commutative for all values, or a function keeps state from one key to the next",
            ),
            Variation::WorkerPerTask => (
                "when the tasks are distributed among more workers".into(),
                "a function keeps state from one record or key to the next, but which of them a worker sees is not defined",
            ),
        }
    }
}

/// Waits until a clock that is read in whole seconds differs from `time`.
fn sleep_until_next_second(time: SystemTime) {
    let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH);
    let delay = 1010 - since_epoch.unwrap_or_default().subsec_millis();
    let delay = Duration::from_millis(delay.into());
    std::thread::sleep(delay.saturating_sub(time.elapsed().unwrap_or_default()));
}

impl Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = self.runs;
        let [input, output] = [self.input_records, self.output_records].map(Count);
        write!(f, "{runs} runs on a sample agree: {input} in, {output} out")?;
        if self.combiner_untried {
            write!(
                f,
                "\n  no key occurred twice, so the combiner was not called"
            )?;
        }
        Ok(())
    }
}
