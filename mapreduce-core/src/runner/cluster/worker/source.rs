//! The sources of a task's records or groups.

use std::iter;
use std::rc::Rc;

use super::concatenated::ConcatenatedFiles;
use super::context::TaskContext;
use crate::error::Result;
use crate::format::binding::PositionalHeader;
use crate::format::input_batch::InputBatch;
use crate::format::reads::Reads;
use crate::input;
use crate::input::line_split::LineSplit;
use crate::input::split_queue::SplitQueue;
use crate::operator::pipeline::{Pipeline, Signal};
use crate::operator::terminal::OperatorOutput;
use crate::operator::worker::WorkerContext;
use crate::plan::{Source, Target};
use crate::runner::cluster::error::{Context, cluster_error};
use crate::runner::cluster::event::{EventWriter, TaskEvent, TaskFailure, TaskSummary};
use crate::runner::cluster::manifest::MapTask;
use crate::runner::cluster::pairs::{self, PairReader};
use crate::runner::cluster::streaming::environment::open_input_pipe;
use crate::runner::cluster::streaming::split_reader::SplitReader;
use crate::runner::task::{self, BadRecordLimit};

const PIPE_CONTEXT: &str = "cannot read the task's input";

pub(super) enum TaskSource {
    Split(Box<LineSplit>, PositionalHeader),
    Files(Box<SplitQueue>, ConcatenatedFiles),
    Pairs(PairReader),
}

impl TaskSource {
    pub(super) fn open(
        context: &TaskContext<'_>,
        events: &mut EventWriter,
    ) -> Result<Self, TaskFailure> {
        let Some(task) = context.manifest.map_tasks.get(context.task_index) else {
            let pipe = Box::new(open_input_pipe().context(PIPE_CONTEXT)?);
            let order = context.get_shuffle().1.order;
            let relay_event = |key: &[u8], value: &[u8]| events.write_frame(key, value);
            let reader = PairReader::from_shuffle(pipe, order, relay_event)?;
            return Ok(Self::Pairs(reader));
        };
        let plan = context.plan;
        let source = (task.pipeline.as_ref()).map(|pipeline| &pipeline.resolve(plan).source);
        let groups_by_key = match source {
            Some(Source::Files { reads, .. }) => return Self::open_input(context, task, reads),
            Some(Source::Stage(id)) => matches!(plan.stages[*id].target, Target::Shuffle(_)),
            None => false,
        };
        let files = pairs::open_concatenated(&task.files, &context.shell);
        Ok(Self::Pairs(PairReader::new(files, groups_by_key)?))
    }

    fn open_input(
        context: &TaskContext<'_>,
        task: &MapTask,
        reads: &Reads,
    ) -> Result<Self, TaskFailure> {
        let mut options = context.settings.read.clone();
        // The driver has merged these into each file's settings.
        options.defaults = Default::default();
        // On a cluster this is the size of Hadoop's splits, not of a batch.
        options.split_bytes = None;
        let (stream, inputs) = ConcatenatedFiles::open(&task.files, &context.shell)?;
        let listing = input::listing::list(&inputs, &options)?;
        let memory_bytes = context.memory_bytes / 2;

        let queue = SplitQueue::new(&listing, reads, &options, 1, memory_bytes, context.cancel)?;
        let Some(range) = &task.split else {
            return Ok(Self::Files(Box::new(queue), stream));
        };
        let name = &task.files[0].name;
        let reader = open_input_pipe()
            .and_then(|pipe| SplitReader::open(Box::new(pipe), range.start))
            .context(format_args!("cannot read {name}"))?;
        if let Some(reader) = reader
            && let offset = reader.start_offset
            && let Some(split) =
                LineSplit::open(&queue, Box::new(reader), offset, range.start == 0)?
        {
            return Ok(Self::Split(Box::new(split), queue.positional_header()));
        }
        Err(TaskFailure {
            may_be_missplit: true,
            ..cluster_error(format_args!("{name} cannot be read in splits")).into()
        })
    }

    /// Passes all records or groups to `pipeline`. Describes the input in `summary`.
    pub(super) fn feed_pipeline(
        self,
        context: &TaskContext<'_>,
        pipeline: &mut dyn Pipeline,
        worker: &WorkerContext,
        events: &mut EventWriter,
        summary: &mut TaskSummary,
    ) -> Result<(), TaskFailure> {
        let limit = BadRecordLimit::new(context.settings.max_bad_records, 0);
        let mut map_batch = |batch: Result<Rc<InputBatch>>| {
            let log_bad_record = |record| events.write_event(&TaskEvent::BadRecord(record));
            task::map_batch(pipeline, worker, &batch?, 0, &limit, log_bad_record)
        };
        match self {
            Self::Pairs(mut reader) => drop(pipeline.reduce_groups(&mut reader)?),
            Self::Split(mut split, positional_header) => {
                let result =
                    iter::from_fn(|| split.next_batch().transpose()).try_for_each(map_batch);
                result.map_err(|error| TaskFailure {
                    may_be_missplit: split.may_be_missplit(),
                    ..error.into()
                })?;
                summary.line_count = split.line_count();
                summary.positional_header = positional_header;
            }
            Self::Files(queue, stream) => {
                let mut reader = queue.reader();
                while reader.next_task().is_some() {
                    iter::from_fn(|| reader.next_batch().transpose())
                        .try_for_each(&mut map_batch)?;
                }
                stream.check_fully_read()?;
                summary.positional_header = queue.positional_header();
            }
        }
        Ok(())
    }

    /// Runs the identity mapper or reducer.
    pub(super) fn copy_pairs(self, output: OperatorOutput) -> Result<()> {
        let (Self::Pairs(reader), OperatorOutput::Pairs(mut sink)) = (self, output) else {
            unreachable!("a task without a pipeline reads and writes pairs")
        };
        reader.scan(&mut |keys, values| sink.write(keys, values))?;
        sink.handle_signal(Signal::Finish)
    }
}
