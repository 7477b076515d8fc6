//! A job: its functions, its settings, and the ways to run it.

pub(crate) mod builder;
#[doc(hidden)]
pub mod macro_support;
pub(crate) mod requirement;
pub(crate) mod results;
pub(crate) mod run;
pub(crate) mod settings;

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::sync::Arc;

use crate::error::{Error, ErrorKind, JobResult, Result};
use crate::plan::params::{ParamType, Params};
use crate::plan::pipeline::{MapperInput, TypedPipelines};
use crate::plan::planner::Planner;
use crate::runner::config::Settings;
use crate::runner::context::RunContext;
use crate::util::panic::catch_panic;

/// Adds a job's stages to a plan, and returns the pipelines of the last, which has no target yet.
pub(crate) type BuildStages<K, V> =
    Box<dyn FnOnce(&mut Planner, MapperInput) -> Result<TypedPipelines<K, V>> + Send>;

/// A job whose results are pairs of `K` and `V`, with its settings.
///
/// The macros give you one from `get_<name>_job()`; [`Job::map`] builds one from trait impls.
/// A setting that could not take effect, such as `parts` with `collect`, fails the job with
/// [`ErrorKind::Usage`] before it reads any input.
///
/// `In` is `(A, B)` if the mapper takes a key `A` and a value `B`, so that the job can follow one
/// with those results. Every job can read files.
#[must_use = "a job does nothing until it is run"]
pub struct Job<K, V, In = Files> {
    build: BuildStages<K, V>,
    pub(crate) config: JobConfig,
    input: PhantomData<fn(In)>,
}

/// The `In` of a [`Job`] whose mapper takes lines or rows, which only files provide.
#[derive(Debug)]
pub enum Files {}

/// The part of a job that does not depend on its types.
#[derive(Default)]
pub(crate) struct JobConfig {
    pub(crate) name: Option<String>,
    /// The first paragraph of `--help`.
    pub(crate) about: String,
    pub(crate) params: Params,
    pub(crate) settings: Settings,
    pub(crate) context: RunContext,
    /// The builder method of the first setting that the code set, even to its default.
    first_setting: Option<&'static str>,
}

impl<K, V, In> Job<K, V, In> {
    pub(crate) fn new(build: BuildStages<K, V>, config: JobConfig) -> Self {
        Self {
            build,
            config,
            input: PhantomData,
        }
    }

    /// Names the job in its reports.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.config.name = Some(name.into());
        self
    }

    /// Describes the job in its `--help`.
    pub fn about(mut self, about: impl Into<String>) -> Self {
        self.config.about = about.into();
        self
    }

    /// Gives the job its parameters, which otherwise come from the command line or their defaults.
    ///
    /// The job fails with [`ErrorKind::Usage`] if none of its stages uses the value.
    pub fn params(mut self, params: impl clap::Args + Debug + Send + Sync + 'static) -> Self {
        self.config.params.set_explicit(params);
        self
    }

    /// Declares that the mapper takes a key `A` and a value `B`, or their borrowed forms.
    pub fn after<A, B>(self) -> Job<K, V, (A, B)> {
        Job::new(self.build, self.config)
    }

    /// Returns the configuration for the builder method `method` to change. Every setting goes
    /// through this, so that a nested job can refuse it.
    fn configure(&mut self, method: &'static str) -> &mut JobConfig {
        self.config.first_setting.get_or_insert(method);
        &mut self.config
    }
}

impl<K: 'static, V: 'static, In> Job<K, V, In> {
    /// Names the output's unnamed columns in order, the key's first, in CSV, JSON Lines and Parquet.
    /// A struct's fields keep their own names.
    ///
    /// The names belong to this job's results: a chain has those of its last job. The job fails if
    /// a name is a duplicate, or if a row has fewer unnamed columns than there are `names`.
    pub fn columns(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names = names.into_iter().map(Into::into).collect();
        self.extend(|_, pairs| pairs.with_column_names(names))
    }

    /// The same job, with the operators and stages that `append` adds after its last.
    pub(crate) fn extend<K2, V2>(
        self,
        append: impl FnOnce(&mut Planner, TypedPipelines<K, V>) -> Result<TypedPipelines<K2, V2>>
        + Send
        + 'static,
    ) -> Job<K2, V2, In> {
        let build = self.build;
        let build = move |planner: &mut Planner, input| {
            let pipelines = build(planner, input)?;
            append(planner, pipelines)
        };
        Job::new(Box::new(build), self.config)
    }

    /// Prepares the job to be a part of another job or of a flow. Returns its stages, which use its
    /// explicit parameters, and the parameter types that the outer job must supply.
    pub(crate) fn into_nested(self) -> (BuildStages<K, V>, Vec<ParamType>) {
        let Self { build, config, .. } = self;
        let param_types = config.params.command_line_types();
        let build = move |planner: &mut Planner, input| {
            config.ensure_no_settings()?;
            planner.with_explicit_params(config.params, |planner| build(planner, input))
        };
        (Box::new(build), param_types)
    }
}

impl<K: 'static, V: 'static, In: 'static> Job<K, V, In> {
    /// A job that is made when it starts, from parameters whose options join its command line.
    ///
    /// `make` runs once, so it can load side data. The job that it returns supplies only its
    /// functions and its `params`: the name and the settings belong on the outer job, and a setting
    /// on the inner one is refused. With `P = ()` there are no options.
    pub fn with_params<P>(make: impl FnOnce(Arc<P>) -> JobResult<Self> + Send + 'static) -> Self
    where
        P: clap::Args + Send + Sync + 'static,
    {
        let build = |planner: &mut Planner, input| {
            let params = planner.resolve_params::<P>()?;
            let (build_inner, _) = run_setup(|| make(params))?.into_nested();
            build_inner(planner, input)
        };
        let mut job = Self::new(Box::new(build), JobConfig::default());
        job.config.params.types.push(ParamType::of::<P>());
        job
    }
}

impl JobConfig {
    fn ensure_no_settings(&self) -> Result<()> {
        let Some(method) = self.first_setting else {
            return Ok(());
        };
        let job = self.name.as_ref();
        let job = job.map_or("a job".into(), |name| format!("job `{name}`"));
        let message = format!(
            "`{method}` cannot be applied to {job} that is nested in a chain, a flow or \
             `with_params`; set it on the outermost job"
        );
        Err(Error::new(ErrorKind::Usage, message))
    }
}

/// Runs a user's setup function, and converts its error or panic.
fn run_setup<T>(setup: impl FnOnce() -> JobResult<T>) -> Result<T> {
    let reason = match catch_panic(setup) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => format!("failed: {error}"),
        Err(panic) => panic,
    };
    let message = format!("the job's setup {reason}");
    Err(Error::new(ErrorKind::Function, message))
}

impl<K, V, In> Debug for Job<K, V, In> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("name", &self.config.name)
            .finish_non_exhaustive()
    }
}
