//! Translates a plan's stages into Streaming jobs.
//!
//! A stage that ends in a shuffle has no job of its own. Its pipelines stay pending, as map tasks,
//! until a pipeline reads the shuffle and becomes their reducer. That reducer writes part files, or
//! pair files for the identity mappers of the next job.
//!
//! Where the order across reducers matters, the shuffle is range-partitioned. The ranges come from a
//! sample of all keys, so the pairs must first be in files. For a stage that reads input files, this
//! takes one more job.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::inputs::Inputs;
use super::metrics::MetricsAggregator;
use super::output::OutputAssembler;
use super::splits::{SplitPlanner, pack_files};
use super::submitter::JobSubmitter;
use crate::error::Result;
use crate::operator::side::SideData;
use crate::plan::schedule::StageExecutor;
use crate::plan::{Plan, Source, StageId, Target};
use crate::runner::cluster::manifest::{DataFile, JobManifest, MapTask, PipelineRef, ReducePhase};
use crate::runner::cluster::pairs;
use crate::shuffle::ValueOrder;
use crate::shuffle::parts::KeySample;

pub(super) struct Driver<'a> {
    pub(super) plan: &'a Plan,
    pub(super) inputs: Inputs,
    pub(super) split_bytes: u64,
    /// The same for every shuffle.
    pub(super) reducer_count: usize,
    /// The results of the stages that a later stage will read.
    pub(super) datasets: BTreeMap<StageId, Dataset>,
    pub(super) output: OutputAssembler<'a>,
    pub(super) metrics: MetricsAggregator<'a>,
    pub(super) submitter: JobSubmitter<'a>,
}

/// The pairs of a stage, defined as the concatenated output of `tasks`.
pub(super) struct Dataset {
    /// A task with a pipeline is pending. One without has its pairs in its files.
    tasks: Vec<MapTask>,
    /// For range partitioning, a sample of the keys that are in files so far.
    sample: Option<KeySample>,
}

impl Dataset {
    fn list_files(&self) -> Vec<DataFile> {
        let tasks = self.tasks.iter();
        tasks.flat_map(|task| task.files.clone()).collect()
    }
}

impl StageExecutor for Driver<'_> {
    fn execute_stage(&mut self, id: StageId, releasable_stages: &[StageId]) -> Result<()> {
        let start_time = Instant::now();
        let stage = &self.plan.stages[id];
        let is_output = matches!(stage.target, Target::Output(_));
        self.remove_unused_files()?;
        let mut dataset = Dataset {
            tasks: Vec::new(),
            sample: (self.needs_key_ranges(id)).then(|| KeySample::for_parts(self.reducer_count)),
        };
        let mut planner = SplitPlanner::new(self.split_bytes, self.submitter.context.backend);
        let mut output_job = None;
        for (index, pipeline_plan) in stage.pipelines.iter().enumerate() {
            let list_side_input = |&side| (side, self.datasets[&side].list_files());
            let pipeline = Some(PipelineRef {
                stage: id,
                index,
                side_inputs: pipeline_plan.sides.iter().map(list_side_input).collect(),
            });
            let tasks = match &pipeline_plan.source {
                Source::Files { name, reads } => {
                    let files = &self.inputs.files[name];
                    let lengths = files.iter().map(|file| file.length);
                    self.metrics.report.input_bytes += lengths.sum::<u64>();
                    planner.plan_tasks(files, reads)?
                }
                &Source::Stage(from) if matches!(self.plan.stages[from].target, Target::Store) => {
                    self.datasets[&from].tasks.clone()
                }
                &Source::Stage(from) => {
                    let is_read_again = !releasable_stages.contains(&from);
                    if self.plan.find_output_shuffle(stage).is_some() {
                        output_job = Some(self.plan_shuffle(from, is_read_again, pipeline)?);
                        continue;
                    } else if !is_output {
                        let manifest = self.plan_shuffle(from, is_read_again, pipeline)?;
                        let files = self.write_pairs(manifest, dataset.sample.as_mut())?;
                        let files = files.into_values().flatten();
                        dataset.tasks.extend(pack_files(files, self.split_bytes));
                        continue;
                    }
                    // One job writes all rows of an output, so this pipeline runs in its map tasks.
                    // The values of a key must then be in one file.
                    let mut manifest = self.plan_shuffle(from, is_read_again, None)?;
                    manifest.pair_file_bytes = u64::MAX;
                    let files = self.write_pairs(manifest, None)?;
                    pack_files(files.into_values().flatten(), self.split_bytes)
                }
            };
            dataset.tasks.extend(tasks.into_iter().map(|task| MapTask {
                pipeline: pipeline.clone(),
                ..task
            }));
        }
        if is_output {
            let manifest = output_job.unwrap_or_else(|| self.plan_map_only(dataset.tasks));
            self.write_rows(id, manifest)?;
        } else {
            if !matches!(stage.target, Target::Shuffle(_)) {
                self.materialize_pending_tasks(&mut dataset)?;
            }
            self.datasets.insert(id, dataset);
        }
        self.metrics.add_round(id, start_time.elapsed());
        Ok(())
    }

    fn release_result(&mut self, stage: StageId) -> Result<()> {
        self.datasets.remove(&stage);
        Ok(())
    }

    fn get_side_data(&mut self, stage: StageId) -> Result<SideData> {
        if self.submitter.dry_run_script.is_some() {
            // A loop ends if its condition has no value, so that the script shows one round.
            return Ok(SideData::new());
        }
        let files = self.datasets[&stage].list_files();
        let storage = self.submitter.context.backend.file_system();
        let temp_directory = self.submitter.workspace.local_directory();
        pairs::load_side_input(&self.plan.sides[&stage], &files, storage, temp_directory)
    }

    fn rename_result(&mut self, from: StageId, to: StageId) -> Result<()> {
        let dataset = self.datasets.remove(&from).expect("stage `from` has run");
        self.datasets.insert(to, dataset);
        Ok(())
    }
}

impl Driver<'_> {
    /// Whether the stage ends in a shuffle whose output must be globally sorted across reducers.
    fn needs_key_ranges(&self, id: StageId) -> bool {
        if self.reducer_count == 1 || !matches!(self.plan.stages[id].target, Target::Shuffle(_)) {
            return false;
        }
        if self.plan.is_output_shuffle(id) {
            let settings = self.submitter.context.settings;
            // Standard output is one sorted part, unless `--parts` is set.
            let is_one_part = settings.write.dir.is_none() && settings.parts.is_none();
            return settings.total_order || is_one_part;
        }
        self.plan.stages.iter().any(|stage| {
            stage.dependencies().any(|source| source == id)
                && !matches!(&stage.target, Target::Shuffle(spec) if spec.order != ValueOrder::Input)
        })
    }

    fn plan_map_only(&self, map_tasks: Vec<MapTask>) -> JobManifest {
        JobManifest {
            map_tasks,
            pair_file_bytes: self.split_bytes,
            ..JobManifest::default()
        }
    }

    /// Plans the job that shuffles the pairs of `stage`, and reduces them with `pipeline`.
    fn plan_shuffle(
        &mut self,
        stage: StageId,
        is_read_again: bool,
        pipeline: Option<PipelineRef>,
    ) -> Result<JobManifest> {
        let mut dataset = self.datasets.remove(&stage).expect("`stage` has run");
        if is_read_again || dataset.sample.is_some() {
            self.materialize_pending_tasks(&mut dataset)?;
        }
        let mut manifest = self.plan_map_only(dataset.tasks.clone());
        let sample = dataset.sample.as_ref();
        manifest.reduce_phase = Some(ReducePhase {
            shuffle_stage: stage,
            reducer_count: self.reducer_count,
            range_starts: sample.map(|sample| sample.choose_part_start_keys(self.reducer_count)),
            pipeline,
        });
        self.datasets.insert(stage, dataset);
        Ok(manifest)
    }

    /// Runs the pending tasks of `dataset`, so that all of its pairs are in files.
    fn materialize_pending_tasks(&mut self, dataset: &mut Dataset) -> Result<()> {
        let pending_tasks = dataset.tasks.iter().filter(|task| task.pipeline.is_some());
        let manifest = self.plan_map_only(pending_tasks.cloned().collect());
        let mut new_files = self.write_pairs(manifest, dataset.sample.as_mut())?;
        let files = (dataset.tasks.drain(..)).flat_map(|task| match task.pipeline {
            Some(pipeline) => new_files.remove(&pipeline.index).unwrap_or_default(),
            None => task.files,
        });
        dataset.tasks = pack_files(files, self.split_bytes);
        Ok(())
    }

    /// Runs a job that writes pair files, and adds their keys to `sample`. Returns the files by the
    /// index of the pipeline that wrote them.
    fn write_pairs(
        &mut self,
        mut manifest: JobManifest,
        sample: Option<&mut KeySample>,
    ) -> Result<BTreeMap<usize, Vec<DataFile>>> {
        manifest.sample_partition_count = sample.as_ref().map(|_| self.reducer_count);
        let pipeline_indices: Vec<_> = (manifest.final_tasks())
            .map(|task_index| manifest.get_pipeline(task_index))
            .map(|pipeline| pipeline.map_or(0, |pipeline| pipeline.index))
            .collect();
        let mut files = BTreeMap::<_, Vec<_>>::new();
        if let Some(job) = self.submitter.run_job(manifest, sample)? {
            self.metrics.add_job(&job)?;
            for (&index, summary) in pipeline_indices.iter().zip(job.final_summaries()) {
                (files.entry(index).or_default()).extend(job.list_files(summary));
            }
            let total_bytes = files.values().flatten().map(|file| file.length).sum();
            self.submitter
                .workspace
                .track_intermediate_files(total_bytes);
        } else if self.submitter.dry_run_script.is_some() {
            // A placeholder file gives later jobs an input, so that the script shows them too.
            for index in pipeline_indices {
                files.insert(index, vec![DataFile::default()]);
            }
        }
        Ok(files)
    }

    /// Runs the job that writes the part files of the output `stage`.
    fn write_rows(&mut self, stage: StageId, mut manifest: JobManifest) -> Result<()> {
        manifest.row_output = Some(self.output.create_row_output(Vec::new()));
        let Some(mut job) = self.submitter.run_job(manifest, None)? else {
            return Ok(());
        };
        if let Some(routes) = self.output.find_case_conflicts(stage, &job)? {
            tracing::debug!(stage, "rerunning a job whose routes differ only in case");
            job.manifest.row_output = Some(self.output.create_row_output(routes));
            job = (self.submitter.run_job(job.manifest, None)?).expect("the job has input");
        }
        self.metrics.add_job(&job)?;
        self.output.add_job(stage, &job)
    }

    /// Removes the pair files that no later stage reads.
    fn remove_unused_files(&mut self) -> Result<()> {
        let mut live_urls = BTreeSet::new();
        for task in self.datasets.values().flat_map(|dataset| &dataset.tasks) {
            let side_inputs = (task.pipeline.iter()).flat_map(|pipeline| &pipeline.side_inputs);
            let files = side_inputs.flat_map(|(_, files)| files).chain(&task.files);
            live_urls.extend(files.map(|file| &file.url));
        }
        (self.submitter.workspace).remove_unused_files(&live_urls)
    }
}
