//! Planning a store: pairs that are materialized, in their order, for later pipelines.

use super::pipeline::{PipelineSet, TypedPipelines};
use super::planner::Planner;
use super::{ShuffleSpec, Source, StageId, Target};
use crate::error::Result;
use crate::key::Key;
use crate::operator::value_encoding::ValueEncoding;
use crate::shuffle::ValueOrder;
use crate::value::Value;
use crate::value::codec::Codec;

/// The name of the operator that reads a store.
const READ_OPERATOR: &str = "read";

impl<K: Key, V: Value> TypedPipelines<K, V> {
    /// Ends the stage in a store.
    pub(crate) fn store(self, planner: &mut Planner) -> Result<StageId> {
        let store = self.add_encoded_stage(planner, Target::Store)?;
        planner.store_shufflers.insert(store, |planner, store| {
            let spec = ShuffleSpec {
                order: ValueOrder::Input,
                combines: false,
                partitioner: None,
            };
            Self::from_store(store)?.add_encoded_stage(planner, Target::Shuffle(spec))
        });
        Ok(store)
    }

    fn add_encoded_stage(self, planner: &mut Planner, target: Target) -> Result<StageId> {
        let form = ValueEncoding::Codec(Codec::for_type::<V>()?);
        Ok(planner.add_stage::<K, V>(self.encode(form), target))
    }

    /// One pipeline that reads the pairs of `store`.
    pub(crate) fn from_store(store: StageId) -> Result<Self> {
        let form = ValueEncoding::Codec(Codec::for_type::<V>()?);
        let pairs = Self::from_groups::<K, V>(store, READ_OPERATOR, form, |key, values, out| {
            values.for_each(|value| out.emit_encoded(key, value));
            Ok(())
        });
        Ok(pairs)
    }

    /// The number of open loops in which the pairs change.
    pub(crate) fn loop_depth(&self, planner: &Planner) -> usize {
        planner.pipeline_depth(&self.0)
    }

    /// Prepares the pairs for a stage that is repeated in `depth` loops. A pipeline that would
    /// compute the same in each round runs once, into a store; so it counts once, and may read a pipe.
    pub(crate) fn hoist_loop_invariants(self, planner: &mut Planner, depth: usize) -> Result<Self> {
        let mut pipelines = Vec::new();
        for pipeline in self.0 {
            let only_reads_store = matches!(pipeline.source, Source::Stage(_))
                && pipeline.operator_names == [READ_OPERATOR];
            let mut set = PipelineSet(vec![pipeline]);
            if !only_reads_store && set.loop_depth(planner) < depth {
                set = Self::from_store(set.store(planner)?)?;
                tracing::debug!(depth, "hoisted a loop-invariant pipeline");
            }
            pipelines.extend(set.0);
        }
        Ok(PipelineSet(pipelines))
    }
}
