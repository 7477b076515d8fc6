//! The order in which a plan's stages run, and how long their results live, for any runner.

use std::collections::BTreeSet;

use super::{Loop, Plan, ScheduleNode, StageId, Target};
use crate::error::{Error, ErrorKind, Result};
use crate::operator::side::SideData;

/// What a runner does for [`Plan::execute`]. A result is identified by the stage that produced it.
pub(crate) trait StageExecutor {
    /// Runs `stage`, once in each round of a loop. No later stage reads `releasable_stages`.
    fn execute_stage(&mut self, stage: StageId, releasable_stages: &[StageId]) -> Result<()>;

    /// Drops the result of `stage`, if it still exists.
    fn release_result(&mut self, stage: StageId) -> Result<()>;

    /// Returns one of [`Plan::sides`], loaded in this process.
    fn get_side_data(&mut self, stage: StageId) -> Result<SideData>;

    /// Makes the store of `from` the result of `to`, which has been released.
    fn rename_result(&mut self, from: StageId, to: StageId) -> Result<()>;

    /// Whether an earlier run with the same fingerprint saved this one of [`Plan::checkpoints`].
    /// It is called before any stage runs, and only for checkpoints that the job needs.
    fn has_saved_checkpoint(&mut self, _checkpoint: StageId) -> Result<bool> {
        Ok(false)
    }

    /// Saves the store of a checkpoint that has just run, until the job succeeds.
    fn save_checkpoint(&mut self, _checkpoint: StageId) -> Result<()> {
        Ok(())
    }

    /// Replaces `execute_stage` for a stage that a saved checkpoint covers: restores its counters and bad
    /// records and, if the stage is itself a saved checkpoint, its store.
    fn restore_from_checkpoint(&mut self, _stage: StageId) -> Result<()> {
        Ok(())
    }
}

impl Loop {
    pub(super) fn get_condition_stage(&self) -> Option<StageId> {
        self.condition.map(|(stage, _)| stage)
    }
}

impl ScheduleNode {
    /// The stage that identifies the node's result.
    pub(super) fn result(&self) -> StageId {
        match self {
            Self::Stage(id) | Self::Loop(Loop { state: id, .. }) => *id,
        }
    }

    /// The node's stages, in execution order.
    pub(super) fn stages(&self) -> Vec<StageId> {
        let mut stages = vec![self.result()];
        if let Self::Loop(Loop { body, .. }) = self {
            stages.extend(body.iter().flat_map(Self::stages));
        }
        stages
    }

    /// The results of other nodes that this node reads.
    pub(super) fn dependencies(&self, plan: &Plan) -> BTreeSet<StageId> {
        let mut dependencies = BTreeSet::from_iter(plan.stages[self.result()].dependencies());
        if let Self::Loop(repeat) = self {
            dependencies.extend(repeat.body.iter().flat_map(|node| node.dependencies(plan)));
            dependencies.extend(repeat.get_condition_stage());
        }
        &dependencies - &BTreeSet::from_iter(self.stages())
    }
}

impl Plan {
    /// Runs on `executor` every stage that the job's sinks need and no saved checkpoint covers.
    pub(crate) fn execute(&self, executor: &mut dyn StageExecutor) -> Result<()> {
        let mut required_results = BTreeSet::new();
        // The nodes that must run, last first.
        let mut pending = Vec::new();
        for node in self.schedule.iter().rev() {
            let id = node.result();
            let target = &self.stages[id].target;
            let is_sink = matches!(target, Target::Output(_) | Target::UserSink(_));
            if (is_sink || required_results.contains(&id))
                && !(self.checkpoints.contains_key(&id) && executor.has_saved_checkpoint(id)?)
            {
                required_results.extend(node.dependencies(self));
                pending.push(node);
            }
        }
        for node in &self.schedule {
            let id = node.result();
            if pending.pop_if(|next| next.result() == id).is_some() {
                let releasable = self.find_last_uses(node, pending.iter().copied());
                self.run_node(node, &releasable, executor)?;
            } else {
                tracing::debug!(stage = id, "skipping a stage that a checkpoint covers");
                let mut stages = node.stages().into_iter();
                stages.try_for_each(|id| executor.restore_from_checkpoint(id))?;
            }
        }
        Ok(())
    }

    /// The results that `node` reads and none of `later_nodes` does.
    fn find_last_uses<'a>(
        &self,
        node: &ScheduleNode,
        later_nodes: impl IntoIterator<Item = &'a ScheduleNode>,
    ) -> Vec<StageId> {
        let mut results = node.dependencies(self);
        for later_node in later_nodes {
            results = &results - &later_node.dependencies(self);
        }
        Vec::from_iter(results)
    }

    fn run_node(
        &self,
        node: &ScheduleNode,
        releasable: &[StageId],
        executor: &mut dyn StageExecutor,
    ) -> Result<()> {
        match node {
            ScheduleNode::Stage(id) => executor.execute_stage(*id, releasable)?,
            ScheduleNode::Loop(repeat) => {
                let initializer = ScheduleNode::Stage(repeat.state);
                let mut last_uses = self.find_last_uses(&initializer, &repeat.body);
                last_uses.retain(|&id| {
                    releasable.contains(&id) && repeat.get_condition_stage() != Some(id)
                });
                self.run_node(&initializer, &last_uses, executor)?;
                self.run_rounds(repeat, executor)?;
            }
        }
        releasable
            .iter()
            .try_for_each(|&id| executor.release_result(id))?;
        if self.checkpoints.contains_key(&node.result()) {
            executor.save_checkpoint(node.result())?;
        }
        Ok(())
    }

    fn run_rounds(&self, repeat: &Loop, executor: &mut dyn StageExecutor) -> Result<()> {
        let Loop { body, rounds, .. } = repeat;
        let is_per_round = |id| id == repeat.state || body.iter().any(|node| node.result() == id);
        for _ in 0..*rounds {
            for (index, node) in body.iter().enumerate() {
                let mut last_uses = self.find_last_uses(node, &body[index + 1..]);
                last_uses
                    .retain(|&id| is_per_round(id) && repeat.get_condition_stage() != Some(id));
                self.run_node(node, &last_uses, executor)?;
            }
            executor.release_result(repeat.state)?;
            executor.rename_result(repeat.next_state, repeat.state)?;
            if let Some((condition, index)) = repeat.condition {
                let side_data = executor.get_side_data(condition)?;
                // Only a dry run has no value.
                let is_done =
                    (side_data.get(&index)).is_none_or(|value| value.downcast_ref() == Some(&true));
                if is_per_round(condition) {
                    executor.release_result(condition)?;
                }
                if is_done {
                    return Ok(());
                }
            }
        }
        if repeat.condition.is_none() {
            return Ok(());
        }
        let message = format!("the loop's condition still does not hold after {rounds} rounds");
        Err(Error::new(ErrorKind::Function, message))
    }
}
