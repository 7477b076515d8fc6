//! The state of a local job between its stages.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::budget::MemoryBudget;
use super::checkpoint::Checkpoints;
use super::checkpoint::format::{Entry, StageTotals};
use super::stored::LocalStore;
use crate::batch::bad_record::BadRecord;
use crate::error::{Error, ErrorKind, Result};
use crate::input::listing::Listing;
use crate::operator::resident_limit::ResidentLimit;
use crate::operator::side::{SideData, SideDataMap};
use crate::output::{Output, check_no_overlap};
use crate::plan::schedule::StageExecutor;
use crate::plan::{Plan, StageId, Target};
use crate::report::Report;
use crate::runner::bad_records::RejectLog;
use crate::runner::config::Settings;
use crate::runner::context::RunContext;
use crate::runner::inputs;
use crate::shuffle::ValueOrder;
use crate::shuffle::finished::FinishedShuffle;
use crate::shuffle::parts::Partitioning;
use crate::shuffle::writer::{ShuffleWriter, SpillStats};
use crate::storage::url::StorageUrl;
use crate::util::temp::TempDir;

pub(super) struct Engine<'a> {
    pub(super) plan: &'a Plan,
    pub(super) settings: &'a Settings,
    pub(super) context: &'a RunContext,
    pub(super) budget: MemoryBudget,
    pub(super) resident_limit: ResidentLimit,
    pub(super) temp_dir: Arc<TempDir>,
    /// The input files, by source name.
    pub(super) listings: BTreeMap<Option<String>, Listing>,
    /// Present if the plan writes rows or an output directory is set.
    pub(super) output: Option<Output>,
    /// The shuffles and stores that a later stage will read.
    pub(super) results: BTreeMap<StageId, FinishedShuffle>,
    pub(super) sides: SideDataMap,
    pub(super) checkpoints: Option<Checkpoints>,
    pub(super) report: Report,
    /// For each stage that has run, its index in `report.stages`.
    pub(super) report_indices: BTreeMap<StageId, usize>,
    reject_log: RejectLog<'a>,
}

impl<'a> Engine<'a> {
    /// Lists the inputs and opens the output, so that a mistake in either fails before any work.
    pub(super) fn new(
        plan: &'a Plan,
        settings: &'a Settings,
        context: &'a RunContext,
        budget: MemoryBudget,
    ) -> Result<Self> {
        let resident_limit = ResidentLimit::new(budget.limit_bytes, budget.worker_count);
        let listings = inputs::list_sources(plan, settings, Some(budget.limit_bytes))?;
        let temp_dir = Arc::new(TempDir::new(settings.temp_dir.as_deref())?);
        if plan.output_count() > 1 && settings.write.dir.is_none() {
            let message = "the flow has several sinks: name a directory for them with `-o DIR`";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let output = (plan.output_count() > 0 || settings.write.dir.is_some())
            .then(|| create_output(plan, settings, context, &listings))
            .transpose()?;
        let report = Report {
            skipped_names: listings.values().map(Listing::skipped_count).sum(),
            ..Report::default()
        };
        Ok(Self {
            plan,
            settings,
            context,
            budget,
            resident_limit,
            checkpoints: Checkpoints::new(plan, settings, &listings, &temp_dir)?,
            reject_log: RejectLog::new(settings, context, temp_dir.clone()),
            temp_dir,
            listings,
            output,
            results: BTreeMap::new(),
            sides: SideDataMap::new(),
            report,
            report_indices: BTreeMap::new(),
        })
    }

    /// The memory that `results` holds.
    pub(super) fn get_retained_bytes(&self) -> usize {
        self.results
            .values()
            .map(FinishedShuffle::resident_bytes)
            .sum()
    }

    /// The part of the budget that `results` leaves.
    pub(super) fn get_free_budget(&self) -> MemoryBudget {
        self.budget.reserve(self.get_retained_bytes())
    }

    pub(super) fn create_unpartitioned_shuffle(&self) -> Arc<ShuffleWriter> {
        let cancel = self.context.cancel.clone();
        let temp_dir = self.temp_dir.clone();
        ShuffleWriter::new(ValueOrder::Any, Partitioning::Single, temp_dir, cancel)
    }

    /// Finishes a shuffle or store, and keeps it as the result of stage `id`.
    pub(super) fn finish_shuffle(
        &mut self,
        id: StageId,
        writer: Arc<ShuffleWriter>,
    ) -> Result<SpillStats> {
        let retainable_bytes =
            (self.budget.retainable_bytes()).saturating_sub(self.get_retained_bytes());
        let (result, spills) =
            writer.finish(retainable_bytes, self.budget.shuffle_reader_bytes())?;
        self.results.insert(id, result);
        Ok(spills)
    }

    /// If the result of stage `id` is side data, loads it and releases its store.
    pub(super) fn load_side_data(&mut self, id: StageId, pair_count: u64) -> Result<()> {
        if let Some(load) = self.plan.sides.get(&id) {
            self.context.progress.start("load".into(), false, None);
            let mut limit = self.resident_limit;
            let side_data =
                limit.exclude_growth(|| load(&self.open_store(id, Some(pair_count))))?;
            self.resident_limit = limit;
            self.results.remove(&id);
            self.sides.insert(id, side_data);
        }
        Ok(())
    }

    fn open_store(&self, id: StageId, pair_count: Option<u64>) -> LocalStore<'_> {
        LocalStore {
            shuffled: &self.results[&id],
            pair_count,
            reader_bytes: self.budget.shuffle_reader_bytes(),
            cancel: &self.context.cancel,
        }
    }

    /// Adds what a stage read and counted to the report and to later checkpoints.
    pub(super) fn add_stage_totals(&mut self, id: StageId, totals: StageTotals) -> Result<()> {
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.append_to_journal(&Entry::Totals(id, totals.clone()))?;
        }
        self.report.input_records += totals.input_records;
        self.report.input_bytes += totals.input_bytes;
        self.report.skipped_rows += totals.skipped_rows;
        self.report.add_counters(totals.counters);
        Ok(())
    }

    pub(super) fn log_bad_record(&mut self, id: StageId, record: &BadRecord) -> Result<()> {
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.append_to_journal(&Entry::BadRecord(id, record.clone()))?;
        }
        self.reject_log.add(record, &mut self.report)
    }

    pub(super) fn commit(self) -> Result<Report> {
        self.context.cancel.check()?;
        for stage in &self.plan.stages {
            if let Target::UserSink(sink) = &stage.target {
                sink.commit()?;
            }
        }
        if let Some(output) = self.output {
            self.reject_log.write_to(&output)?;
            output.commit()?;
        }
        if let Some(checkpoints) = self.checkpoints {
            checkpoints.remove();
        }
        Ok(self.report)
    }
}

impl StageExecutor for Engine<'_> {
    fn execute_stage(&mut self, stage: StageId, releasable_stages: &[StageId]) -> Result<()> {
        self.run_stage(stage, releasable_stages)
    }

    fn release_result(&mut self, stage: StageId) -> Result<()> {
        self.results.remove(&stage);
        self.sides.remove(&stage);
        Ok(())
    }

    fn get_side_data(&mut self, stage: StageId) -> Result<SideData> {
        Ok(self.sides[&stage].clone())
    }

    fn rename_result(&mut self, from: StageId, to: StageId) -> Result<()> {
        let store = self
            .results
            .remove(&from)
            .expect("stage `from` has a result");
        self.results.insert(to, store);
        Ok(())
    }

    fn has_saved_checkpoint(&mut self, checkpoint: StageId) -> Result<bool> {
        let checkpoints = self.checkpoints.as_mut();
        Ok(checkpoints.is_some_and(|saved| saved.verify_saved(checkpoint, &self.context.cancel)))
    }

    fn save_checkpoint(&mut self, checkpoint: StageId) -> Result<()> {
        let Some(mut checkpoints) = self.checkpoints.take() else {
            return Ok(());
        };
        self.context
            .progress
            .start("checkpoint".into(), false, None);
        checkpoints.save(checkpoint, &self.open_store(checkpoint, None))?;
        self.checkpoints = Some(checkpoints);
        Ok(())
    }

    fn restore_from_checkpoint(&mut self, stage: StageId) -> Result<()> {
        self.restore_stage(stage)
    }
}

fn create_output(
    plan: &Plan,
    settings: &Settings,
    context: &RunContext,
    listings: &BTreeMap<Option<String>, Listing>,
) -> Result<Output> {
    let paths = settings.inputs.iter().filter_map(|(_, input)| input.path());
    // The shell may have redirected standard input from a file.
    let paths = paths.map(|path| {
        if path == "-" {
            "/dev/stdin".as_ref()
        } else {
            path
        }
    });
    let paths = paths.chain(plan.side_files.iter().map(AsRef::as_ref));
    let inputs: Vec<_> = paths.map(StorageUrl::from_path).collect();
    let files = listings.values().flat_map(Listing::files);
    check_no_overlap(
        &settings.write,
        &inputs,
        files.filter_map(|file| file.to_url()),
    )?;
    let mut options = settings.write.clone();
    options.temp_dir.clone_from(&settings.temp_dir);
    Output::create(&options, &context.cancel)
}
