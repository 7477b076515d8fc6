//! The shell script that Streaming runs as its mapper and reducer, and that starts the task binary.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::plan::Plan;
use crate::runner::cluster::manifest::format_side_file_name;
use crate::storage::hadoop_shell::escape_glob;
use crate::storage::url::StorageUrl;
use crate::util::process::join_shell_words;

/// The launcher's exit status if the node has no `hadoop` command.
pub(crate) const HADOOP_NOT_FOUND_STATUS: u8 = 69;

/// Returns `launcher.sh`, preceded by its variables and the driver's arguments.
pub(crate) fn generate_launcher(
    plan: &Plan,
    workspace_url: &StorageUrl,
    hadoop_bin: Option<&Path>,
) -> Vec<u8> {
    let mut script = b"job_number=$1".to_vec();
    let mut add_line = |prefix: &str, words: &[&OsStr]| {
        script.extend([b"\n", prefix.as_bytes(), &join_shell_words(words)].concat());
    };
    let workspace = match workspace_url.to_file_path() {
        Some(_) => workspace_url.to_string(),
        None => escape_glob(workspace_url),
    };
    add_line("workspace=", &[workspace.as_ref()]);
    add_line("hadoop_bin=", hadoop_bin.map(Path::as_os_str).as_slice());
    // `SideFile` reads these to find the shipped copy of each file.
    for (index, path) in plan.side_files.iter().enumerate() {
        let copy = format!("\"$PWD\"/{}", format_side_file_name(index));
        add_line(&format!("export MAPREDUCE_SIDE_COPY_{index}={copy}"), &[]);
        add_line(
            &format!("export MAPREDUCE_SIDE_FILE_{index}="),
            &[path.as_ref()],
        );
    }
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    add_line(
        "set -- ",
        &Vec::from_iter(arguments.iter().map(OsString::as_os_str)),
    );
    [&script, &b"\n\n"[..], include_bytes!("launcher.sh")].concat()
}
