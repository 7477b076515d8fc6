//! Building a stage's pipelines, from their sources onwards.

use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;

use super::interceptor::intercept_sink;
use super::planner::Planner;
use super::{PartialPipeline, PipelinePlan, SinkHandle, Source, StageId, Target};
use crate::error::{Error, ErrorKind, JobResult, Result};
use crate::format::ser::columns::ColumnNames;
use crate::key::Key;
use crate::operator::apply::{PairFn, PairOperator};
use crate::operator::collect::CollectedPairs;
use crate::operator::emit::Emit;
use crate::operator::map::{MapOperator, RecordAdapter};
use crate::operator::pipeline::{Downstream, Pipeline};
use crate::operator::reduce::ReduceOperator;
use crate::operator::terminal::{OperatorOutput, PairWriterOperator, RowWriterOperator};
use crate::operator::traits::Mapper;
use crate::operator::value_encoding::ValueEncoding;
use crate::operator::values::Values;
use crate::operator::worker::WorkerContext;
use crate::value::Value;
use crate::value::codec::Codec;

/// Pipelines whose results are concatenated.
pub(crate) struct PipelineSet<Tail>(pub(crate) Vec<PartialPipeline<Tail>>);

/// Pipelines that so far end in typed pairs.
pub(crate) type TypedPipelines<K, V> = PipelineSet<Downstream<K, V>>;

/// A reducer of encoded keys. Each worker has a clone of its own.
pub(crate) trait EncodedReducer<V, K2, V2>:
    FnMut(&[u8], Values<'_, V>, &mut Emit<K2, V2>) -> JobResult + Clone + Send + Sync + 'static
{
}

impl<V, K2, V2, F> EncodedReducer<V, K2, V2> for F where
    F: FnMut(&[u8], Values<'_, V>, &mut Emit<K2, V2>) -> JobResult + Clone + Send + Sync + 'static
{
}

impl<Tail: 'static> PipelineSet<Tail> {
    /// One pipeline that reads `source` with the operator that `build` creates.
    fn new(
        source: Source,
        name: Option<&str>,
        build: impl Fn(&Rc<WorkerContext>, Tail) -> Box<dyn Pipeline> + Send + Sync + 'static,
    ) -> Self {
        Self(vec![PartialPipeline {
            source,
            operator_names: Vec::from_iter(name.map(str::to_owned)),
            sides: Vec::new(),
            column_names: ColumnNames::default(),
            build: Arc::new(build),
        }])
    }

    /// These pipelines, and then those of `other`.
    pub(crate) fn chain(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// Makes the side data of stage `side` available to later operators.
    pub(crate) fn with_side(mut self, side: StageId) -> Self {
        for pipeline in &mut self.0 {
            if !pipeline.sides.contains(&side) {
                pipeline.sides.push(side);
            }
        }
        self
    }

    /// Names the unnamed columns of the pairs, for an output that directly follows.
    pub(crate) fn with_column_names(mut self, names: Vec<String>) -> Result<Self> {
        if self.0.is_empty() {
            let message = "`columns` cannot be applied to a job whose results all go to sinks; \
                           set it on the job that a sink writes";
            return Err(Error::new(ErrorKind::Usage, message));
        }
        let column_names = ColumnNames::new(names)?;
        for pipeline in &mut self.0 {
            pipeline.column_names = column_names.clone();
        }
        Ok(self)
    }

    /// The column names that all pipelines have. Merged pipelines with different names have none.
    fn get_column_names(&self) -> ColumnNames {
        let mut all_names = self.0.iter().map(|pipeline| &pipeline.column_names);
        let first = all_names
            .next()
            .filter(|&first| all_names.all(|names| names == first));
        first.cloned().unwrap_or_default()
    }

    /// Appends to each pipeline the operator that `create_operator` builds in front of a `NewTail`.
    pub(super) fn append<NewTail: 'static>(
        self,
        name: Option<&str>,
        create_operator: impl Fn(&Rc<WorkerContext>, NewTail) -> Tail + Send + Sync + 'static,
    ) -> PipelineSet<NewTail> {
        let create_operator = Arc::new(create_operator);
        let mut pipelines = Vec::new();
        for mut pipeline in self.0 {
            let create_operator = create_operator.clone();
            let build = pipeline.build;
            pipeline.operator_names.extend(name.map(str::to_owned));
            pipelines.push(PartialPipeline {
                source: pipeline.source,
                operator_names: pipeline.operator_names,
                sides: pipeline.sides,
                column_names: ColumnNames::default(),
                build: Arc::new(move |worker, tail| build(worker, create_operator(worker, tail))),
            });
        }
        PipelineSet(pipelines)
    }
}

impl<K: Key, V: Serialize + 'static> TypedPipelines<K, V> {
    /// One pipeline that calls `reduce` with each encoded key of `stage`, and its values.
    pub(super) fn from_groups<InKey: Key, InValue: Value>(
        stage: StageId,
        name: &str,
        form: ValueEncoding<InValue>,
        reduce: impl EncodedReducer<InValue, K, V>,
    ) -> Self {
        Self::new(Source::Stage(stage), Some(name), move |worker, next| {
            let reduce = reduce.clone();
            Box::new(ReduceOperator::new::<InKey>(worker, form, reduce, next))
        })
    }

    /// Appends a function of each pair, which `create_function` instantiates for each worker.
    pub(crate) fn apply<K2: Key, V2: Serialize + 'static, F: PairFn<V, K2, V2> + 'static>(
        self,
        name: Option<&'static str>,
        create_function: impl Fn(&WorkerContext) -> F + Send + Sync + 'static,
    ) -> TypedPipelines<K2, V2> {
        self.append(name, move |worker, next| {
            let name = name.unwrap_or("an operator");
            Box::new(PairOperator::new(
                worker,
                name,
                create_function(worker),
                next,
            ))
        })
    }

    /// Ends the stage in an operator that passes its pairs to the program.
    pub(crate) fn send_to(
        self,
        planner: &mut Planner,
        name: &str,
        sink: Arc<dyn SinkHandle>,
        create_operator: impl Fn(&Rc<WorkerContext>) -> Downstream<K, V> + Send + Sync + 'static,
    ) {
        self.add_final_stage(planner, name, Target::UserSink(sink), move |worker, _| {
            create_operator(worker)
        });
    }

    /// Ends the stage in `collected`.
    pub(crate) fn collect_into(self, planner: &mut Planner, collected: Arc<CollectedPairs<K, V>>)
    where
        V: Send,
    {
        self.send_to(planner, "collect", collected.clone(), move |worker| {
            collected.create_operator(worker)
        });
    }

    /// Ends the stage in the job's output, or in its subdirectory `sink_name`.
    pub(crate) fn write_rows(
        mut self,
        planner: &mut Planner,
        sink_name: Option<String>,
    ) -> Result<()> {
        // `V` need not be decodable, so the shuffle goes before the pipeline and not after it.
        if planner.partitions_output
            && let [pipeline] = self.0.as_mut_slice()
            && let Source::Stage(source) = &mut pipeline.source
            && let Some(shuffle_store) = planner.store_shufflers.get(source).copied()
        {
            tracing::debug!(store = *source, "shuffling a store to partition the output");
            *source = shuffle_store(planner, *source)?;
        }
        let target = Target::Output(sink_name);
        let column_names = self.get_column_names();
        let stage = self.add_final_stage(planner, "write", target, |worker, output| {
            Box::new(RowWriterOperator::new(worker, output))
        });
        planner.plan.stages[stage].column_names = column_names;
        Ok(())
    }

    fn add_final_stage(
        self,
        planner: &mut Planner,
        name: &str,
        target: Target,
        create_operator: impl Fn(&Rc<WorkerContext>, OperatorOutput) -> Downstream<K, V>
        + Send
        + Sync
        + 'static,
    ) -> StageId {
        let interceptor = planner.interceptor.clone();
        let pipelines = self.append(Some(name), move |worker, output| match &interceptor {
            Some(interceptor) => intercept_sink(interceptor.clone()),
            None => create_operator(worker, output),
        });
        planner.add_stage::<K, V>(pipelines.0, target)
    }
}

impl<K: Send, V: Send> SinkHandle for CollectedPairs<K, V> {}

impl<K: Key, V: Value> TypedPipelines<K, V> {
    /// Encodes the pairs for a shuffle or a store.
    pub(super) fn encode(self, form: ValueEncoding<V>) -> Vec<PipelinePlan> {
        let pipelines = self.append(None, move |worker, output| {
            Box::new(PairWriterOperator::new(worker, form, output))
        });
        pipelines.0
    }

    /// Converts the pairs to records for another job's mapper.
    pub(crate) fn into_mapper_input(self) -> Result<MapperInput> {
        let codec = Codec::for_type::<V>()?;
        let records = self.append(None, move |_, next| {
            Box::new(RecordAdapter::new(codec, next))
        });
        Ok(MapperInput::Records(records))
    }
}

/// The source of a mapper's records.
pub(crate) enum MapperInput {
    /// The inputs that have this name.
    Files(Option<String>),
    /// The results of an earlier job or flow.
    Records(PipelineSet<Box<dyn Pipeline>>),
}

impl MapperInput {
    pub(crate) fn map<M: Mapper>(self, mapper: M) -> TypedPipelines<M::Key, M::Value> {
        let records = match self {
            Self::Files(name) => {
                let reads = mapper.reads();
                PipelineSet::new(Source::Files { name, reads }, None, |_, mapper| mapper)
            }
            Self::Records(records) => records,
        };
        records.append(Some("map"), move |worker, next| {
            Box::new(MapOperator::new(worker, mapper.clone(), next))
        })
    }
}
