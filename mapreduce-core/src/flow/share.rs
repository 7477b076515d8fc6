//! Merging, sharing and checkpointing flows.

use std::marker::PhantomData;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Flow, PlanBuilder};
use crate::error::{Error, ErrorKind, Result};
use crate::key::Key;
use crate::plan::StageId;
use crate::plan::params::ParamType;
use crate::plan::pipeline::TypedPipelines;
use crate::plan::planner::{Planner, loop_scope_error};
use crate::value::Value;

/// Pairs that are computed once, and read by any number of flows. See [`Flow::share`].
pub struct Shared<K, V> {
    store: LazyStage,
    types: PhantomData<fn() -> (K, V)>,
}

/// A stage that is added to the plan by the first flow that reads it.
#[derive(Clone)]
pub(super) struct LazyStage {
    state: Arc<Mutex<StageState>>,
    param_types: Vec<ParamType>,
}

enum StageState {
    Unplanned(PlanBuilder<StageId>),
    /// With the [`Planner::identity`] of its plan.
    Planned(Arc<()>, StageId),
    /// The state of a loop that has not begun, or a stage that is being planned.
    Unbound,
}

impl LazyStage {
    pub(super) fn new(builder: PlanBuilder<StageId>) -> Self {
        Self {
            param_types: builder.param_types.clone(),
            state: Arc::new(Mutex::new(StageState::Unplanned(builder))),
        }
    }

    pub(super) fn unbound() -> Self {
        Self {
            param_types: Vec::new(),
            state: Arc::new(Mutex::new(StageState::Unbound)),
        }
    }

    pub(super) fn bind(&self, planner: &Planner, stage: StageId) {
        *self.state.lock() = StageState::Planned(planner.identity.clone(), stage);
    }

    pub(super) fn builder(&self) -> PlanBuilder<StageId> {
        let stage = self.clone();
        PlanBuilder::new(move |planner| stage.get_or_add(planner))
            .with_param_types(&self.param_types)
    }

    fn get_or_add(&self, planner: &mut Planner) -> Result<StageId> {
        let state = std::mem::replace(&mut *self.state.lock(), StageState::Unbound);
        let stage = match state {
            StageState::Unplanned(builder) => (builder.build)(planner)?,
            StageState::Planned(plan, stage) if Arc::ptr_eq(&plan, &planner.identity) => stage,
            StageState::Planned(..) => {
                *self.state.lock() = state;
                let message = "a shared flow serves one job: put its branches in one `Sinks`, or create it again for each job";
                return Err(Error::new(ErrorKind::Usage, message));
            }
            StageState::Unbound => return Err(loop_scope_error()),
        };
        self.bind(planner, stage);
        planner.stage_depth(stage).map(|_| stage)
    }
}

impl<K: Key, V: Value> Flow<K, V> {
    /// These pairs, and then those of `other`. Grouped, they feed one reducer from both.
    pub fn merge(self, other: Self) -> Self {
        Self(self.0.and(other.0).then(|planner, (first, second)| {
            let depth = first.loop_depth(planner).max(second.loop_depth(planner));
            first.chain(second).hoist_loop_invariants(planner, depth)
        }))
    }

    /// Computes the pairs once, for several branches. They are held in memory, or spilled to disk.
    ///
    /// ```
    /// use mapreduce_core::prelude::*;
    ///
    /// let lengths = Flow::<String, usize>::lines("text", |line, out| out.emit(line, line.len())).share();
    /// let long = lengths.flow().filter(|_, &length| length > 2);
    /// let short = lengths.flow().filter(|_, &length| length <= 2);
    /// let pairs = long.merge(short).into_job().run_on(["a", "abc"])?;
    /// assert_eq!(pairs, [("abc".into(), 3), ("a".into(), 1)]);
    /// # Ok::<(), mapreduce_core::Error>(())
    /// ```
    pub fn share(self) -> Shared<K, V> {
        let store = self.0.then(|planner, pairs| pairs.store(planner));
        Shared::new(LazyStage::new(store))
    }

    /// Saves the pairs, so that a rerun after a failure starts from here.
    ///
    /// They are kept in the [checkpoint directory](crate::Job::checkpoint_dir) until the job
    /// succeeds, and reused only by the same binary with the same inputs and parameters, if no file
    /// or directory that a parameter names has changed.
    pub fn checkpoint(self, name: impl Into<String>) -> Self {
        let name = name.into();
        Self(self.0.then(|planner, pairs| {
            let stage = pairs.store(planner)?;
            if planner.stage_depth(stage)? > 0 {
                let message = format!("the checkpoint `{name}` would change with every round: put it before or after the loop");
                return Err(Error::new(ErrorKind::Usage, message));
            }
            if planner.plan.checkpoints.values().any(|other| *other == name) {
                let message = format!("two checkpoints are called `{name}`: rename one");
                return Err(Error::new(ErrorKind::Usage, message));
            }
            planner.plan.checkpoints.insert(stage, name);
            TypedPipelines::from_store(stage)
        }))
    }
}

impl<K, V> Shared<K, V> {
    pub(super) fn new(store: LazyStage) -> Self {
        Self {
            store,
            types: PhantomData,
        }
    }
}

impl<K: Key, V: Value> Shared<K, V> {
    /// A branch that starts with the pairs, in their order.
    pub fn flow(&self) -> Flow<K, V> {
        let store = self.store.builder();
        Flow(store.then(|_, stage| TypedPipelines::from_store(stage)))
    }
}

impl<K, V> Clone for Shared<K, V> {
    fn clone(&self) -> Self {
        Self::new(self.store.clone())
    }
}

impl_opaque_debug!(Shared<K, V>);
