//! Restoring the effects of the stages that a saved checkpoint covers.

use super::checkpoint_error;
use super::format::{Entry, FrameReader};
use crate::error::Result;
use crate::operator::pipeline::Signal;
use crate::operator::terminal::PairSink;
use crate::plan::StageId;
use crate::report::StageReport;
use crate::runner::local::engine::Engine;
use crate::shuffle::store::StoreSink;

impl Engine<'_> {
    /// Replays the totals and bad records of stage `id`, and loads its store if that was saved.
    pub(in crate::runner::local) fn restore_stage(&mut self, id: StageId) -> Result<()> {
        let Some(checkpoints) = &self.checkpoints else {
            return Ok(());
        };
        // A file holds the totals of every stage before its own, so the last has those of all.
        let files = &checkpoints.verified_files;
        let Some(file) = files.get(&id).or(files.values().last()).cloned() else {
            return Ok(());
        };
        let store = files
            .contains_key(&id)
            .then(|| self.create_unpartitioned_shuffle());
        let directory = checkpoints.directory.clone();
        let read_error = |error| checkpoint_error("read", &directory, error);
        let mut reader = FrameReader::new(&file, checkpoints.fingerprint).map_err(read_error)?;
        self.report.stages.push(StageReport {
            steps: self.plan.stages[id].label(),
            ..StageReport::default()
        });
        let mut sink = store.as_ref().map(|store| {
            let name = &self.plan.checkpoints[&id];
            let label = format!("resume from {name}");
            self.context.progress.start(label, false, None);
            self.report.resumed_from.push(name.clone());
            StoreSink::new(store.create_sink(self.get_free_budget().input_bytes()))
        });
        loop {
            self.context.cancel.check()?;
            match (reader.read_entry().map_err(read_error)?, &mut sink) {
                (Entry::Totals(stage, totals), _) if stage == id => {
                    self.add_stage_totals(id, totals)?
                }
                (Entry::BadRecord(stage, record), _) if stage == id => {
                    self.log_bad_record(id, &record)?
                }
                (Entry::Totals(..) | Entry::BadRecord(..), _) => {}
                (Entry::Pairs(keys, values), Some(sink)) => sink.write(keys, values)?,
                _ => break,
            }
        }
        sink.map_or(Ok(()), |mut sink| sink.handle_signal(Signal::Finish))?;
        store.map_or(Ok(()), |store| self.finish_shuffle(id, store).map(drop))
    }
}
