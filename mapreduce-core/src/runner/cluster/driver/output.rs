//! Assembles the tasks' part files into one output.
//!
//! A local [`Output`] with the job's settings produces what no single task can: the names of the
//! route directories, the empty parts, `_rejected` and `_SUCCESS`. If the result goes to standard
//! output, that `Output` receives the rows of all parts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::context::DriverContext;
use super::inputs::ClusterDestination;
use super::job::CompletedJob;
use super::workspace::Workspace;
use crate::error::{Error, ErrorKind, Result};
use crate::output::options::{PartKind, WriteOptions};
use crate::output::partition_writer::PartitionWriter;
use crate::output::{Output, sink_directory_name};
use crate::plan::{StageId, Target};
use crate::runner::bad_records::RejectLog;
use crate::runner::cluster::backend::ClusterBackend;
use crate::runner::cluster::error::Context;
use crate::runner::cluster::manifest::{DataFile, RESULT_DIRECTORY, RowOutput};
use crate::runner::cluster::pairs;
use crate::storage::commit::DirectoryCommit;
use crate::storage::file_names::SUCCESS;
use crate::storage::url::StorageUrl;

const BUFFER_BYTES: usize = 4 << 20;
const ASSEMBLY_CONTEXT: &str = "cannot assemble the output";

pub(super) struct OutputAssembler<'a> {
    context: DriverContext<'a>,
    /// `None` for standard output.
    destination: Option<ClusterDestination>,
    /// Contains `result/<destination name>`, the directory of `local_output`.
    local_root: PathBuf,
    local_output: Output,
    sinks: BTreeMap<StageId, SinkOutput>,
}

/// The files of one of the plan's sinks.
struct SinkOutput {
    /// Relative to the output directory.
    directory: String,
    local_parts: Arc<PartitionWriter>,
    part_count: usize,
    kind: PartKind,
    /// The CSV header of the rows that have no route.
    header: Vec<u8>,
    /// The output directory of the job that wrote `files`, unless there are none.
    job_output_url: Option<StorageUrl>,
    files: Vec<DataFile>,
    /// The indices of the parts, outside any route, that tasks have written.
    written_parts: BTreeSet<usize>,
}

impl<'a> OutputAssembler<'a> {
    pub(super) fn new(
        context: DriverContext<'a>,
        destination: Option<ClusterDestination>,
        reducer_count: usize,
        local_directory: &Path,
    ) -> Result<Self> {
        let local_root = local_directory.join("output");
        let mut options = context.settings.write.clone();
        options.dir = (destination.as_ref()).map(|destination| {
            local_root
                .join(RESULT_DIRECTORY)
                .join(&destination.directory_name)
        });
        let local_output = Output::create(&options, &context.run.cancel)?;
        let mut sinks = BTreeMap::new();
        for (id, stage) in context.plan.stages.iter().enumerate() {
            let Target::Output(name) = &stage.target else {
                continue;
            };
            let (part_count, kind) = match context.plan.find_output_shuffle(stage) {
                Some(_) => (reducer_count, PartKind::Reduce),
                None => (1, PartKind::Map),
            };
            let sink = SinkOutput {
                directory: sink_directory_name(name.as_deref()),
                local_parts: local_output.create_partition_writer(
                    name.as_deref(),
                    &stage.column_names,
                    part_count,
                    kind,
                    BUFFER_BYTES,
                )?,
                part_count,
                kind,
                header: Vec::new(),
                job_output_url: None,
                files: Vec::new(),
                written_parts: BTreeSet::new(),
            };
            sinks.insert(id, sink);
        }
        Ok(Self {
            context,
            destination,
            local_root,
            local_output,
            sinks,
        })
    }

    pub(super) fn create_row_output(&self, reserved_routes: Vec<String>) -> RowOutput {
        let destination = self.destination.as_ref();
        RowOutput {
            directory_name: destination
                .map_or("rows".into(), |output| output.directory_name.clone()),
            reserved_routes,
        }
    }

    /// Routes that differ only in letter case get their directory names in order of first use. If any
    /// task chose a different name, returns all routes in that order, for a rerun of the job.
    pub(super) fn find_case_conflicts(
        &self,
        stage: StageId,
        job: &CompletedJob,
    ) -> Result<Option<Vec<String>>> {
        let mut routes = Vec::new();
        let mut seen_routes = BTreeSet::new();
        let mut has_conflict = false;
        for (route, directory, _) in job.final_summaries().iter().flat_map(|task| &task.routes) {
            if let Some(route) = route {
                has_conflict |=
                    *self.sinks[&stage].local_parts.reserve_route(route)? != **directory;
                routes.extend(seen_routes.insert(route).then(|| route.clone()));
            }
        }
        Ok(has_conflict.then_some(routes))
    }

    /// Fails if two tasks wrote different CSV headers for one route.
    pub(super) fn add_job(&mut self, stage: StageId, job: &CompletedJob) -> Result<()> {
        let sink = self.sinks.get_mut(&stage).expect("`stage` is an output");
        let mut headers = BTreeMap::new();
        for (part_index, summary) in job.final_summaries().iter().enumerate() {
            for (route, _, header) in &summary.routes {
                let first_header = *headers.entry(route).or_insert(header);
                if first_header != header {
                    let [expected, actual] = [first_header, header]
                        .map(|header| String::from_utf8_lossy(header.trim_ascii_end()));
                    let message = format!(
                        "a record has the columns {actual} where earlier ones have {expected}; \
                         `--output-format jsonl` can hold both"
                    );
                    return Err(Error::new(ErrorKind::Output, message));
                }
                if route.is_none() {
                    sink.header.clone_from(header);
                    // A map-only sink has one local part, which any task's file replaces.
                    (sink.written_parts).insert(part_index.min(sink.part_count - 1));
                }
            }
            sink.files.extend(job.list_files(summary));
        }
        sink.job_output_url = (!sink.files.is_empty()).then(|| job.manifest.output_url.clone());
        Ok(())
    }

    /// Returns the total size of the part files.
    pub(super) fn commit(
        self,
        bad_records: RejectLog<'_>,
        workspace: &Workspace<'_>,
    ) -> Result<u64> {
        let local_output = self.local_output;
        let sinks = self.sinks.values();
        let Some(destination) = self.destination else {
            self.context.run.progress.begin_results_on_stdout();
            let byte_counts = sinks.map(|sink| sink.copy_to_stdout(self.context.backend));
            let total_bytes = byte_counts.sum::<Result<_>>()?;
            return local_output.commit().map(|()| total_bytes);
        };
        sinks.clone().try_for_each(SinkOutput::write_empty_parts)?;
        bad_records.write_to(&local_output)?;
        local_output.commit()?;
        let path = format!("{RESULT_DIRECTORY}/{}", destination.directory_name);
        let file_system = workspace.file_system;
        let directory = self.local_root.join(&path);
        if !file_system.has_atomic_rename(&destination.destination.url) {
            fs::remove_file(directory.join(SUCCESS)).context(ASSEMBLY_CONTEXT)?;
        }
        let mut total_bytes = 0;
        for sink in sinks.clone() {
            total_bytes += sink
                .remove_replaced_parts(&directory, &self.context.settings.write)
                .context(ASSEMBLY_CONTEXT)?;
        }

        // All files are gathered in the output of one job: that of the unnamed sink, if there is one.
        let mut job_outputs: Vec<_> = sinks
            .filter_map(|sink| Some((&sink.directory, sink.job_output_url.as_ref()?)))
            .collect();
        job_outputs.sort();
        let base_url = job_outputs.first().map_or(&workspace.url, |(_, url)| url);
        let staged_url = base_url.join(&path);
        let other_sink_urls: Vec<_> = (job_outputs.iter().skip(1))
            .map(|(directory, job_url)| job_url.join(format!("{path}/{directory}")))
            .collect();
        if !other_sink_urls.is_empty() {
            file_system.move_into(&other_sink_urls, &staged_url)?;
        }
        file_system.upload(&self.local_root, base_url)?;
        self.context.run.cancel.check()?;
        let commit = DirectoryCommit {
            file_system,
            destination: &destination.destination,
            destination_existed: destination.existed,
            staged: &staged_url,
            backup_directory: &workspace.backup_url(),
            temp_directory: workspace.local_directory(),
        };
        commit.run()?;
        Ok(total_bytes)
    }
}

impl SinkOutput {
    /// Removes from `root` the empty parts that tasks have replaced. Returns the size of all parts.
    fn remove_replaced_parts(&self, root: &Path, options: &WriteOptions) -> io::Result<u64> {
        let mut total_bytes = self.files.iter().map(|file| file.length).sum();
        for part_index in 0..self.part_count {
            let name = options.part_name(self.kind, part_index);
            let path = root.join(&self.directory).join(name);
            if self.written_parts.contains(&part_index) {
                fs::remove_file(path)?;
            } else {
                total_bytes += path.metadata()?.len();
            }
        }
        Ok(total_bytes)
    }

    fn write_empty_parts(&self) -> Result<()> {
        let mut writer = self.local_parts.writer();
        for part_index in 0..self.part_count {
            writer.begin_task(part_index as u64, part_index);
            writer.write_encoded(&self.header)?;
            writer.end_task()?;
        }
        self.local_parts.finish().map(drop)
    }

    /// Writes the header once, and then the rows of every part. Returns the number of bytes.
    fn copy_to_stdout(&self, backend: &dyn ClusterBackend) -> Result<u64> {
        const CONTEXT: &str = "cannot read the job's output";
        let mut writer = self.local_parts.writer();
        writer.write_encoded(&self.header)?;
        for files in self.files.chunks(pairs::MAX_FILES_PER_READ) {
            let reader = pairs::open_concatenated(files, backend.file_system());
            let mut reader = BufReader::with_capacity(128 << 10, reader);
            for file in files {
                let mut part = reader.by_ref().take(file.length);
                part.read_exact(&mut self.header.clone()).context(CONTEXT)?;
                while let bytes @ [_, ..] = part.fill_buf().context(CONTEXT)? {
                    let byte_count = bytes.len();
                    writer.write_encoded(bytes)?;
                    part.consume(byte_count);
                }
            }
        }
        writer.end_task()?;
        self.local_parts.finish()
    }
}
