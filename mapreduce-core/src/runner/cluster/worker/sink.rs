//! The destinations of a task's pairs or rows.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::context::TaskContext;
use crate::error::Result;
use crate::operator::pipeline::Signal;
use crate::operator::terminal::{OperatorOutput, PairSink};
use crate::output::options::PartKind;
use crate::output::partition_writer::PartitionWriter;
use crate::output::{Output, sink_directory_name};
use crate::plan::Target;
use crate::runner::cluster::error::Context;
use crate::runner::cluster::event::TaskSummary;
use crate::runner::cluster::manifest::{PAIRS_DIRECTORY, RESULT_DIRECTORY, RowOutput};
use crate::runner::cluster::streaming::environment::{get_scratch_directory, open_output_pipe};
use crate::runner::cluster::streaming::rawbytes::{self, FrameReader, ShuffleFrameWriter};
use crate::shuffle::parts::{KeySample, Partitioning};
use crate::util::buffer::ByteStringArray;

const SHUFFLE_CONTEXT: &str = "cannot write to the shuffle";
const OUTPUT_CONTEXT: &str = "cannot write the task's output";

/// The state that outlives the pipeline, which owns the [`OperatorOutput`].
pub(super) enum TaskSink {
    Shuffle,
    Pairs(Rc<RefCell<PairFileWriter>>),
    Rows(Box<PartFileWriter>),
}

impl TaskSink {
    pub(super) fn open(context: &TaskContext<'_>) -> Result<(Self, OperatorOutput)> {
        let manifest = context.manifest;
        if !manifest.final_tasks().contains(&context.task_index) {
            let sink = ShuffleSink::new(context)?;
            return Ok((Self::Shuffle, OperatorOutput::Pairs(Box::new(sink))));
        }
        if let Some(row_output) = &manifest.row_output {
            let writer = Box::new(PartFileWriter::new(context, row_output)?);
            let output = OperatorOutput::Rows(Box::new(writer.parts.writer()));
            return Ok((Self::Rows(writer), output));
        }
        let writer = Rc::new(RefCell::new(PairFileWriter {
            output_directory: context.output_directory.clone(),
            task_index: context.task_index,
            target_file_bytes: manifest.pair_file_bytes,
            files: Vec::new(),
            writer: None,
            sample: manifest.sample_partition_count.map(KeySample::for_parts),
        }));
        let output = OperatorOutput::Pairs(Box::new(writer.clone()));
        Ok((Self::Pairs(writer), output))
    }

    /// Leaves the files in the task's output directory, and records them in `summary`.
    pub(super) fn close(self, context: &TaskContext<'_>, summary: &mut TaskSummary) -> Result<()> {
        match self {
            Self::Shuffle => {}
            Self::Pairs(writer) => {
                let writer = writer.borrow();
                summary.files.clone_from(&writer.files);
                let keys = writer.sample.iter().flat_map(KeySample::keys);
                summary.sampled_keys = keys.map(Into::into).collect();
            }
            Self::Rows(writer) => writer.close(context, summary)?,
        }
        Ok(())
    }
}

/// Partitions a map task's pairs, and writes them to Streaming's pipe.
struct ShuffleSink {
    /// Used unless `range_starts` is set.
    partitioning: Partitioning,
    range_starts: Option<Vec<Box<[u8]>>>,
    frames: ShuffleFrameWriter<BufWriter<File>>,
}

impl ShuffleSink {
    fn new(context: &TaskContext<'_>) -> Result<Self> {
        let (phase, spec) = context.get_shuffle();
        let is_last_shuffle = context.plan.is_output_shuffle(phase.shuffle_stage);
        let partitioner = spec.partitioner.clone().filter(|_| is_last_shuffle);
        let pipe = open_output_pipe().context(SHUFFLE_CONTEXT)?;
        let pipe = BufWriter::with_capacity(rawbytes::BUFFER_BYTES, pipe);
        let task_index = context.task_index as u32;
        Ok(Self {
            partitioning: Partitioning::new(phase.reducer_count, false, partitioner),
            range_starts: phase.range_starts.clone(),
            frames: ShuffleFrameWriter::new(pipe, spec.order, phase.reducer_count, task_index),
        })
    }
}

impl PairSink for ShuffleSink {
    fn write(&mut self, keys: &ByteStringArray, values: &ByteStringArray) -> Result<()> {
        for (key, value) in keys.iter().zip(values.iter()) {
            let reducer = match &self.range_starts {
                Some(starts) => starts.partition_point(|start| **start <= *key),
                None => self.partitioning.compute_part_index(key)?,
            };
            (self.frames.write_pair(reducer, key, value)).context(SHUFFLE_CONTEXT)?;
        }
        Ok(())
    }

    fn handle_signal(&mut self, _: Signal) -> Result<()> {
        self.frames.output.flush().context(SHUFFLE_CONTEXT)
    }
}

/// Sends a map task's events through the shuffle, so that the first reducer commits them.
pub(super) fn send_events_to_reducer(context: &TaskContext<'_>, events_path: &Path) -> Result<()> {
    let mut frames = ShuffleSink::new(context)?.frames;
    let mut events = FrameReader::new(Box::new(File::open(events_path).context(SHUFFLE_CONTEXT)?));
    while events.advance().context(SHUFFLE_CONTEXT)? {
        (frames.write_event(&events.key, &events.value)).context(SHUFFLE_CONTEXT)?;
    }
    frames.output.flush().context(SHUFFLE_CONTEXT)
}

/// Writes pairs for a later job, in files of about the size of a split.
pub(super) struct PairFileWriter {
    output_directory: PathBuf,
    task_index: usize,
    target_file_bytes: u64,
    /// The relative path and the length of each file. `writer` appends to the last.
    files: Vec<(String, u64)>,
    writer: Option<BufWriter<File>>,
    sample: Option<KeySample>,
}

impl PairFileWriter {
    fn append_pairs(&mut self, keys: &ByteStringArray, values: &ByteStringArray) -> io::Result<()> {
        if let Some(sample) = &mut self.sample {
            keys.iter().for_each(|key| sample.add(key));
        }
        if (self.files.last()).is_none_or(|(_, length)| *length >= self.target_file_bytes) {
            self.flush()?;
            fs::create_dir_all(self.output_directory.join(PAIRS_DIRECTORY))?;
            let path = format!("{PAIRS_DIRECTORY}/{}-{}", self.task_index, self.files.len());
            let file = File::create(self.output_directory.join(&path))?;
            self.writer = Some(BufWriter::with_capacity(rawbytes::BUFFER_BYTES, file));
            self.files.push((path, 0));
        }
        let open_file = self.writer.as_mut().zip(self.files.last_mut());
        let (writer, (_, length)) = open_file.expect("`files` is not empty");
        for (key, value) in keys.iter().zip(values.iter()) {
            rawbytes::write_frame(writer, key, value)?;
            *length += (2 * size_of::<u32>() + key.len() + value.len()) as u64;
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.as_mut().map_or(Ok(()), Write::flush)
    }
}

impl PairSink for Rc<RefCell<PairFileWriter>> {
    fn write(&mut self, keys: &ByteStringArray, values: &ByteStringArray) -> Result<()> {
        (self.borrow_mut().append_pairs(keys, values)).context(OUTPUT_CONTEXT)
    }

    fn handle_signal(&mut self, _: Signal) -> Result<()> {
        self.borrow_mut().flush().context(OUTPUT_CONTEXT)
    }
}

/// Writes a local output of one part, and then renames its files to the task's part index.
pub(super) struct PartFileWriter {
    output: Output,
    parts: Arc<PartitionWriter>,
    /// The name of the part file in `output`, and its final name.
    file_names: [String; 2],
    /// The sink's directory inside `output`.
    local_directory: PathBuf,
    /// The sink's directory, relative to the task's output directory.
    result_directory: PathBuf,
}

impl PartFileWriter {
    fn new(context: &TaskContext<'_>, row_output: &RowOutput) -> Result<Self> {
        let pipeline = context.manifest.get_pipeline(context.task_index);
        let stage = &context.plan.stages[pipeline.expect("only pipelines write rows").stage];
        let Target::Output(sink_name) = &stage.target else {
            unreachable!("`row_output` is set only for an output stage")
        };
        let root = get_scratch_directory().join("rows");
        let mut options = context.settings.write.clone();
        // The driver compresses what goes to standard output.
        options.compression = options.dir.as_ref().and(options.compression);
        options.dir = Some(root.clone());
        let kind =
            (context.plan.find_output_shuffle(stage)).map_or(PartKind::Map, |_| PartKind::Reduce);
        let output = Output::create(&options, context.cancel)?;
        let parts = output.create_partition_writer(
            sink_name.as_deref(),
            &stage.column_names,
            1,
            kind,
            context.memory_bytes / 4,
        )?;
        for route in &row_output.reserved_routes {
            parts.reserve_route(route)?;
        }
        let sink_directory = sink_directory_name(sink_name.as_deref());
        let result_root = Path::new(RESULT_DIRECTORY).join(&row_output.directory_name);
        Ok(Self {
            output,
            parts,
            file_names: [0, context.task_index - context.manifest.final_tasks().start]
                .map(|part_index| options.part_name(kind, part_index)),
            local_directory: root.join(&sink_directory),
            result_directory: result_root.join(sink_directory),
        })
    }

    fn close(self, context: &TaskContext<'_>, summary: &mut TaskSummary) -> Result<()> {
        summary.routes = self.parts.list_started_routes();
        self.parts.finish()?;
        self.output.commit()?;
        let [local_name, final_name] = &self.file_names;
        for (_, route_directory, _) in &summary.routes {
            let source = self.local_directory.join(route_directory).join(local_name);
            let path = self.result_directory.join(route_directory).join(final_name);
            let target = context.output_directory.join(&path);
            let metadata = fs::create_dir_all(target.with_file_name(""))
                .and_then(|()| fs::rename(source, &target))
                .and_then(|()| target.metadata())
                .context(OUTPUT_CONTEXT)?;
            (summary.files).push((path.to_string_lossy().into_owned(), metadata.len()));
        }
        Ok(())
    }
}
