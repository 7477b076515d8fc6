//! Building a plan, stage by stage.

use std::any::{Any, type_name};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use super::interceptor::Interceptor;
use super::params::Params;
use super::side_file::SideFile;
use super::{
    Loop, PartialPipeline, PipelinePlan, Plan, ScheduleNode, SideValueId, Stage, StageId, Target,
};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::registry::require_local_path;

/// Adds a stage that shuffles the pairs of the given store by key, and returns it.
type ShuffleStore = fn(&mut Planner, StageId) -> Result<StageId>;

/// The `Arc<CollectedPairs<K, V>>` of each named sink.
pub(crate) type CollectedSinks = Rc<RefCell<BTreeMap<String, Box<dyn Any>>>>;

/// A plan under construction.
pub(crate) struct Planner {
    pub(crate) plan: Plan,
    /// Its address distinguishes this plan from any other.
    pub(crate) identity: Arc<()>,
    pub(super) interceptor: Option<Arc<dyn Interceptor>>,
    /// Whether the settings ask for outputs that are partitioned by key.
    pub(super) partitions_output: bool,
    /// For each store, the instance of [`ShuffleStore`] for its key and value types.
    pub(super) store_shufflers: BTreeMap<StageId, ShuffleStore>,
    /// `Some` if named sinks are collected in memory, and not written.
    pub(crate) collected_sinks: Option<CollectedSinks>,
    params: Params,
    /// For each stage, the depth of the innermost open loop whose state it depends on: 0 for none.
    /// A stage in the body of a closed loop has `None`, as its result does not outlive its round.
    loop_depths: Vec<Option<usize>>,
    open_loop_count: usize,
}

impl Planner {
    /// Returns the plan to which `build` adds the stages.
    pub(crate) fn create_plan(
        params: &Params,
        interceptor: Option<Arc<dyn Interceptor>>,
        partitions_output: bool,
        build: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Plan> {
        let mut planner = Self {
            plan: Plan::default(),
            identity: Arc::new(()),
            interceptor,
            partitions_output,
            store_shufflers: BTreeMap::new(),
            collected_sinks: None,
            params: params.clone(),
            loop_depths: Vec::new(),
            open_loop_count: 0,
        };
        planner.plan.has_command_line = params.matches.is_some();
        planner.plan.start_time = Some(SystemTime::now());
        let (result, side_files) = SideFile::track_used(|| build(&mut planner));
        (side_files.iter()).try_for_each(|path| require_local_path(path, "a side file"))?;
        result?;
        planner.params.remove_explicit(0)?;
        planner.plan.side_files = side_files;
        tracing::debug!(stages = planner.plan.explain(), "planned the job");
        Ok(planner.plan)
    }

    /// Returns the parameters of type `P`, on which the plan then depends.
    pub(crate) fn resolve_params<P>(&mut self) -> Result<Arc<P>>
    where
        P: clap::Args + Send + Sync + 'static,
    {
        let (params, text) = self.params.resolve()?;
        self.plan.params.push(text);
        Ok(params)
    }

    /// Calls `build` with the explicit values of `params` overriding those of the outer jobs.
    pub(crate) fn with_explicit_params<T>(
        &mut self,
        params: Params,
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer_count = self.params.explicit.len();
        self.params.explicit.extend(params.explicit);
        let built = build(self)?;
        self.params.remove_explicit(outer_count).map(|()| built)
    }

    /// Adds a stage whose pipelines end in pairs of `K` and `V`.
    pub(super) fn add_stage<K, V>(&mut self, pipelines: Vec<PipelinePlan>, to: Target) -> StageId {
        let id = self.plan.stages.len();
        self.loop_depths.push(Some(self.pipeline_depth(&pipelines)));
        self.plan.schedule.push(ScheduleNode::Stage(id));
        self.plan.stages.push(Stage {
            pipelines,
            target: to,
            column_names: Default::default(),
            type_names: [type_name::<K>(), type_name::<V>()],
        });
        id
    }

    /// The number of open loops in which `stage` is repeated.
    pub(crate) fn stage_depth(&self, stage: StageId) -> Result<usize> {
        self.loop_depths[stage].ok_or_else(loop_scope_error)
    }

    /// The number of open loops in which the input of any of `pipelines` changes.
    pub(super) fn pipeline_depth<Tail>(&self, pipelines: &[PartialPipeline<Tail>]) -> usize {
        self.max_depth(pipelines.iter().flat_map(PartialPipeline::dependencies))
    }

    fn max_depth(&self, stages: impl IntoIterator<Item = StageId>) -> usize {
        let depths = stages.into_iter().filter_map(|id| self.loop_depths[id]);
        depths.max().unwrap_or(0)
    }

    /// Adds a loop over `state`, the store added last. It repeats the stages of `build_body` that
    /// depend on `state`. `build_body` gets the loop's depth, and returns [`Loop::next_state`] and
    /// [`Loop::condition`].
    pub(crate) fn add_loop(
        &mut self,
        state: StageId,
        mut rounds: usize,
        build_body: impl FnOnce(&mut Self, usize) -> Result<(StageId, Option<SideValueId>)>,
    ) -> Result<()> {
        self.plan.schedule.pop();
        let body_start = self.plan.schedule.len();
        let initial_depth = self.stage_depth(state)?;
        self.open_loop_count += 1;
        let depth = Some(self.open_loop_count);
        self.loop_depths[state] = depth;
        let (next_state, mut condition) = build_body(self, self.open_loop_count)?;
        self.loop_depths[next_state] = depth;
        self.open_loop_count -= 1;
        if let Some(interceptor) = &self.interceptor {
            rounds = rounds.min(interceptor.max_rounds());
            condition = None;
        }

        let is_repeated = |node: &mut ScheduleNode| self.loop_depths[node.result()] == depth;
        let body = Vec::from_iter(self.plan.schedule.extract_if(body_start.., is_repeated));
        for node in &body {
            self.loop_depths[node.result()] = None;
        }
        let node = ScheduleNode::Loop(Loop {
            state,
            body,
            next_state,
            rounds,
            condition,
        });
        let outer_depth = self.max_depth(node.dependencies(&self.plan));
        self.loop_depths[state] = Some(outer_depth.max(initial_depth));
        self.plan.schedule.push(node);
        Ok(())
    }
}

pub(crate) fn loop_scope_error() -> Error {
    let message = "a flow that was made in the body of a loop is used outside that loop";
    Error::new(ErrorKind::Usage, message)
}
