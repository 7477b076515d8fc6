//! What Streaming and the launcher provide to a task's process.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::file_input::to_ascii_path;
use crate::error::Result;
use crate::runner::cluster::error::{Context, cluster_error};
use crate::runner::cluster::event::TaskFailure;
use crate::runner::cluster::manifest::{JobManifest, MapTask};
use crate::storage::url::StorageUrl;

/// The attempt's local directory, inside the task's working directory. `None` outside a task.
pub(crate) static SCRATCH_DIRECTORY: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::env::var_os("MAPREDUCE_TASK").map(Into::into));

pub(crate) fn get_scratch_directory() -> &'static Path {
    let directory = SCRATCH_DIRECTORY.as_deref();
    directory.expect("the launcher sets MAPREDUCE_TASK")
}

/// Returns an absolute path, because user code may change the working directory.
pub(crate) fn get_shipped_path(name: &str) -> PathBuf {
    get_scratch_directory().with_file_name(name)
}

/// Returns a property of the job, which Streaming exports as an environment variable.
pub(crate) fn get_property(name: &str) -> String {
    let value = std::env::var_os(name.replace('.', "_")).unwrap_or_default();
    value.to_string_lossy().into_owned()
}

pub(crate) fn open_input_pipe() -> io::Result<File> {
    File::open("/dev/fd/4")
}

pub(crate) fn open_output_pipe() -> io::Result<File> {
    File::options().write(true).open("/dev/fd/3")
}

fn is_map_task() -> bool {
    get_property("mapreduce.task.ismap") == "true"
}

pub(crate) fn get_container_bytes() -> usize {
    let phase = if is_map_task() { "map" } else { "reduce" };
    let megabytes = get_property(&format!("mapreduce.{phase}.memory.mb"));
    megabytes.parse::<usize>().unwrap_or(1024) << 20
}

/// Hadoop numbers map tasks by their size, so a map task finds its index from its input.
pub(crate) fn find_task_index(manifest: &JobManifest) -> Result<usize, TaskFailure> {
    if !is_map_task() {
        let partition = get_property("mapreduce.task.partition").parse::<usize>();
        let partition = partition.context("invalid mapreduce.task.partition")?;
        return Ok(manifest.map_tasks.len() + partition);
    }
    let url = get_property("mapreduce.map.input.file");
    let path = to_ascii_path(&StorageUrl::parse(&url));
    if let Some((directory, name)) = path.rsplit_once('/')
        && directory.ends_with(&to_ascii_path(&manifest.markers_url))
        && let Ok(task_index) = name.parse()
    {
        return Ok(task_index);
    }
    let [start, length] = ["start", "length"]
        .map(|name| get_property(&format!("mapreduce.map.input.{name}")).parse::<u64>());
    let split = (start.ok().zip(length.ok())).map(|(start, length)| start..start + length);
    let splits_file =
        |task: &MapTask| task.split.is_some() && path.ends_with(&to_ascii_path(&task.files[0].url));
    let mut tasks = manifest.map_tasks.iter();
    let task_index = tasks.position(|task| splits_file(task) && task.split == split);
    // The file may have grown since it was listed.
    task_index.ok_or_else(|| TaskFailure {
        task_index: manifest.map_tasks.iter().position(splits_file),
        may_be_missplit: true,
        ..cluster_error(format_args!("Hadoop did not split {url} as planned")).into()
    })
}

/// Returns the directory whose contents Hadoop commits if it keeps this attempt, in two parts:
/// `_temporary/N`, relative to the job's output directory, and `_temporary/ATTEMPT` below that.
/// In an object store, only the first part is certain to exist.
pub(crate) fn get_attempt_directory() -> Result<[String; 2]> {
    let url = get_property("mapreduce.task.output.dir");
    match url.rsplitn(5, '/').collect::<Vec<_>>()[..] {
        [task_attempt, "_temporary", job_attempt, "_temporary", _] => {
            Ok([job_attempt, task_attempt].map(|name| format!("_temporary/{name}")))
        }
        _ => Err(cluster_error(format_args!(
            "mapreduce.task.output.dir is `{url}`; expected `.../_temporary/N/_temporary/ATTEMPT`"
        ))),
    }
}
