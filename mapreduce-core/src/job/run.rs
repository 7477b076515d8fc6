//! The ways to run a job from code.

use std::sync::Arc;

use serde::Serialize;

use super::results::Results;
use super::settings::validate_settings;
use super::{Job, JobConfig};
use crate::check::operators::CheckState;
use crate::check::{self, Checked};
use crate::error::{Error, ErrorKind, Result};
use crate::input::Input;
use crate::key::Key;
use crate::operator::collect::CollectedPairs;
use crate::plan::Plan;
use crate::plan::pipeline::MapperInput;
use crate::plan::planner::{CollectedSinks, Planner};
use crate::report::Report;
use crate::runner;

/// Adds all of a job's stages to a plan.
pub(crate) type BuildPlan = Box<dyn FnOnce(&mut Planner) -> Result<()>>;

impl JobConfig {
    /// Runs the job's setup functions, and returns its plan if every setting applies to that.
    /// With `check_state`, the plan is for [`check::run`].
    pub(crate) fn create_plan(
        &self,
        build: BuildPlan,
        check_state: Option<&Arc<CheckState>>,
    ) -> Result<Plan> {
        let interceptor = check_state.map(|state| state.clone() as _);
        let partitions_output = self.settings.partitions_output();
        let plan = Planner::create_plan(&self.params, interceptor, partitions_output, build)?;
        validate_settings(&plan, &self.settings)?;
        Ok(plan)
    }
}

impl<K: Key, V: Serialize + Send + 'static, In> Job<K, V, In> {
    /// Runs the job, and writes its results to the [output](Self::output) directory, or else to
    /// standard output.
    ///
    /// # Errors
    /// If the job fails; an output directory is then as it was before.
    pub fn run(self) -> Result<Report> {
        let (config, build) = self.into_untyped();
        let plan = config.create_plan(build, None)?;
        runner::run(&plan, &config.settings, &config.context)
    }

    /// Runs the job, and returns its results in the order of the mapper's keys.
    ///
    /// # Errors
    /// If the job fails, or has a setting for its output files.
    pub fn collect(self) -> Result<Vec<(K, V)>> {
        self.collect_with_report().map(|(pairs, _)| pairs)
    }

    /// As [`collect`](Self::collect), with the counters and timings.
    ///
    /// # Errors
    /// As for [`collect`](Self::collect).
    pub fn collect_with_report(self) -> Result<(Vec<(K, V)>, Report)> {
        let collected = CollectedPairs::new(false);
        let report = self.collect_into(collected.clone(), None)?;
        Ok((collected.take().0, report))
    }

    /// Runs the job on these lines, and returns its results. It is meant for tests.
    ///
    /// The lines are added as an input and read as a file would be, so for a mapper that takes rows
    /// they are CSV with its header, or JSON Lines. Pairs from `emit_to` are among the others, in
    /// their order; [`testing::run_job`](crate::testing::run_job) returns them by route.
    ///
    /// # Errors
    /// As for [`collect`](Self::collect). For named sinks, whose pairs have types of their own, call
    /// [`Sinks::run_on`](crate::Sinks::run_on).
    pub fn run_on(self, lines: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Vec<(K, V)>> {
        let collected = CollectedPairs::new(true);
        (self.input(lines_to_input(lines))).collect_into(collected.clone(), None)?;
        Ok(collected.take().0)
    }

    /// Runs the job on `lines`, and collects its routes and named sinks too. If there are no `lines`,
    /// a job that has inputs reads only those.
    pub(crate) fn collect_results(
        mut self,
        lines: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<Results<K, V>> {
        let mut lines = lines.into_iter().peekable();
        if lines.peek().is_some() || self.config.settings.inputs.is_empty() {
            self = self.input(lines_to_input(lines));
        }
        let collected = CollectedPairs::new(true);
        let sinks = CollectedSinks::default();
        let report = self.collect_into(collected.clone(), Some(sinks.clone()))?;
        Ok(Results::new(&collected, report.counters, sinks.take()))
    }

    /// Runs the job with no output files. Named sinks are refused unless there are `sinks`.
    fn collect_into(
        self,
        collected: Arc<CollectedPairs<K, V>>,
        sinks: Option<CollectedSinks>,
    ) -> Result<Report> {
        let Self { build, config, .. } = self;
        if config.settings.write.dir.is_some() {
            let message = "`collect` writes no output directory: call `run`, or remove `output`";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let build = |planner: &mut Planner| {
            planner.collected_sinks = sinks;
            let pipelines = build(planner, MapperInput::Files(None))?;
            if !pipelines.0.is_empty() {
                pipelines.collect_into(planner, collected);
            }
            Ok(())
        };
        let plan = config.create_plan(Box::new(build), None)?;
        if plan.output_count() > 0 {
            let message = "`collect` writes no files, but the flow has sinks that do: call `run`, \
                           or in a test `Sinks::run_on` or `testing::run_job`";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        runner::run(&plan, &config.settings, &config.context)
    }

    /// Looks for the faults that show only on large inputs, by running the job several ways on the
    /// first records of its inputs. It writes no output, and takes about a second.
    ///
    /// # Errors
    /// [`ErrorKind::Check`], with the first key that differs and the likely cause; or the job's own
    /// failure on the sample.
    pub fn check(self) -> Result<Checked> {
        let (config, build) = self.into_untyped();
        let state = Arc::default();
        let plan = config.create_plan(build, Some(&state))?;
        check::run(&plan, &config.settings, &config.context.cancel, &state)
    }

    /// As [`check`](Self::check), on these lines. It is meant for tests.
    ///
    /// ```
    /// use mapreduce_core::prelude::*;
    ///
    /// defmapreduce! {
    ///     average,
    ///     mapper: |key: &str, number: f64, out: &mut Emit<String, f64>| out.emit(key, number),
    ///     combiner: |mean: &mut f64, number: f64| *mean = (*mean + number) / 2.0,
    /// }
    ///
    /// let fault = get_average_job().check_on(["a\t1", "a\t2", "a\t6"]).unwrap_err();
    /// assert!(fault.to_string().contains("not associative"));
    /// ```
    ///
    /// # Errors
    /// As for [`check`](Self::check).
    pub fn check_on(self, lines: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Checked> {
        self.input(lines_to_input(lines)).check()
    }

    /// Describes the job's stages, with their operators and types. Only its setup is run.
    ///
    /// # Errors
    /// If the setup fails, or [`run`](Self::run) would refuse a setting.
    pub fn explain(self) -> Result<String> {
        let (config, build) = self.into_untyped();
        runner::explain(&config.create_plan(build, None)?, &config.settings)
    }

    /// As [`explain`](Self::explain), as a graph in Graphviz's DOT language.
    ///
    /// # Errors
    /// As for [`explain`](Self::explain).
    pub fn explain_dot(self) -> Result<String> {
        let (config, build) = self.into_untyped();
        Ok(config.create_plan(build, None)?.explain_dot())
    }

    /// Erases the types of the job, which then writes its results as rows.
    pub(crate) fn into_untyped(self) -> (JobConfig, BuildPlan) {
        let Self { build, config, .. } = self;
        let build = |planner: &mut Planner| {
            let pipelines = build(planner, MapperInput::Files(None))?;
            // A job whose results all go to its sinks has no pipeline left.
            if pipelines.0.is_empty() {
                return Ok(());
            }
            pipelines.write_rows(planner, None)
        };
        (config, Box::new(build))
    }
}

fn lines_to_input(lines: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Input {
    let mut text = Vec::new();
    for line in lines {
        text.extend_from_slice(line.as_ref());
        text.push(b'\n');
    }
    Input::from_bytes("(memory)", text)
}
