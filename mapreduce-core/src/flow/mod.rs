//! Flows: jobs and closures, joined into one typed graph from sources to sinks.
//!
//! A flow is a function that adds stages to a plan, as a job is, and it runs by becoming a job, so
//! there is no second engine. The function is called when the job starts, once its parameters are
//! known.

/// Implements `Debug` for a type that holds only closures.
macro_rules! impl_opaque_debug {
    ($name:ident $(<$($parameter:ident),+>)?) => {
        impl$(<$($parameter),+>)? std::fmt::Debug for $name$(<$($parameter),+>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

pub(crate) mod chain;
pub(crate) mod group;
mod iterate;
mod join;
pub(crate) mod share;
pub(crate) mod side;
pub(crate) mod sink;
mod source;
mod top;
mod transform;

use serde::Serialize;

use crate::error::{Error, ErrorKind, Result};
use crate::job::{Job, JobConfig};
use crate::key::Key;
use crate::plan::params::ParamType;
use crate::plan::pipeline::{MapperInput, TypedPipelines};
use crate::plan::planner::Planner;

/// Pairs of `K` and `V` that pass from sources to sinks.
///
/// Start one with [`lines`](Self::lines), [`rows`](Self::rows) or [`source`](Self::source), and
/// finish it with [`into_job`](Self::into_job). Operators that need no shuffle are fused: the pairs pass
/// from one to the next in memory. The pairs have an order, which is the same in every run.
///
/// ```
/// use mapreduce_core::prelude::*;
///
/// let words: Flow<String, ()> = Flow::lines("text", |line, out| {
///     line.split(' ').for_each(|word| out.emit(word, ()));
/// });
/// let repeated = words.group().count().filter(|_, &count| count > 1);
/// assert_eq!(repeated.into_job().run_on(["to be or not to be"])?, [("be".into(), 2), ("to".into(), 2)]);
/// # Ok::<(), mapreduce_core::Error>(())
/// ```
#[must_use = "a flow does nothing until it is made a job, and that is run"]
pub struct Flow<K, V>(PlanBuilder<TypedPipelines<K, V>>);

/// Adds stages to a plan, and returns a `T` that represents their result.
struct PlanBuilder<T> {
    build: BuildFn<T>,
    /// The distinct parameter types of the nested jobs, for the command line.
    param_types: Vec<ParamType>,
}

type BuildFn<T> = Box<dyn FnOnce(&mut Planner) -> Result<T> + Send>;

impl<T: 'static> PlanBuilder<T> {
    fn new(build: impl FnOnce(&mut Planner) -> Result<T> + Send + 'static) -> Self {
        Self {
            build: Box::new(build),
            param_types: Vec::new(),
        }
    }

    fn with_param_types(mut self, param_types: &[ParamType]) -> Self {
        for param_type in param_types {
            if !self.param_types.contains(param_type) {
                self.param_types.push(*param_type);
            }
        }
        self
    }

    fn then<U: 'static>(
        self,
        next: impl FnOnce(&mut Planner, T) -> Result<U> + Send + 'static,
    ) -> PlanBuilder<U> {
        let build = self.build;
        PlanBuilder::new(|planner| build(planner).and_then(|result| next(planner, result)))
            .with_param_types(&self.param_types)
    }

    fn and<U: 'static>(self, other: PlanBuilder<U>) -> PlanBuilder<(T, U)> {
        self.with_param_types(&other.param_types)
            .then(|planner, first| Ok((first, (other.build)(planner)?)))
    }
}

impl<K: Key, V: Serialize + Send + 'static> Flow<K, V> {
    /// The job whose results are these pairs. It has a job's command line, settings and ways to run.
    pub fn into_job(self) -> Job<K, V> {
        let mut config = JobConfig::default();
        config.params.types = self.0.param_types;
        let build = |planner: &mut Planner, input| {
            if let MapperInput::Files(None) = input {
                return (self.0.build)(planner);
            }
            let message = "a flow has sources of its own, so its job cannot be fed by another: extend the flow itself";
            Err(Error::new(ErrorKind::Usage, message))
        };
        Job::new(Box::new(build), config)
    }
}

impl_opaque_debug!(Flow<K, V>);
