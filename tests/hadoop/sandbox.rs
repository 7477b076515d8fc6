//! A working directory from which to run programs both locally and on Hadoop.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::path::Path;
use std::process::Command;

use crate::harness::{ProcessOutput, ROOT, Sandbox, example_command, run};

/// Returns one of the variables that `tests/hadoop/run` sets.
pub fn get_required_variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: use tests/hadoop/run"))
}

pub struct HadoopSandbox {
    sandbox: Sandbox,
    config_directory: String,
}

impl Deref for HadoopSandbox {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl HadoopSandbox {
    /// With Hadoop's local runner, and the examples' data in `data`.
    pub fn new() -> Self {
        Self::with_config("HADOOP_LOCAL_CONF_DIR")
    }

    pub fn on_yarn() -> Self {
        Self::with_config("HADOOP_CONF_DIR")
    }

    fn with_config(variable: &str) -> Self {
        let sandbox = Sandbox::new();
        std::os::unix::fs::symlink(format!("{ROOT}/examples/data"), sandbox.path("data")).unwrap();
        Self {
            sandbox,
            config_directory: get_required_variable(variable),
        }
    }

    /// `command_line` is the name of an example, or `fixture:JOB`, and then arguments without spaces.
    pub fn local_command(&self, command_line: &str) -> Command {
        let (name, arguments) = command_line.split_once(' ').unwrap_or((command_line, ""));
        let fixture_job = name.strip_prefix("fixture:");
        let mut command =
            example_command(fixture_job.map_or(name, |_| "hadoop_fixture"), arguments);
        command
            .current_dir(self.path(""))
            .envs(fixture_job.map(|job| ("FIXTURE_JOB", job)))
            .env("HADOOP_CONF_DIR", &self.config_directory);
        command
    }

    pub fn cluster_command(&self, command_line: &str) -> Command {
        let mut command = self.local_command(&format!("{command_line} --runner hadoop"));
        let name = command_line.split(' ').next().unwrap();
        if let Some(job) = name.strip_prefix("fixture:") {
            // Streaming exports each property to the tasks as an environment variable.
            command.args(["-D", &format!("FIXTURE_JOB={job}")]);
        }
        command
    }

    /// Runs one of Hadoop's own commands, and returns its output.
    #[track_caller]
    pub fn run_hadoop_command(&self, command_line: &str) -> String {
        let mut words = command_line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .current_dir(self.path(""))
            .env("HADOOP_CONF_DIR", &self.config_directory);
        run(&mut command).assert_success().stdout
    }

    /// Asserts that the job writes and reports the same on Hadoop as locally. Returns its report.
    #[track_caller]
    pub fn assert_matches_local(&self, command_line: &str) -> String {
        self.assert_matches_local_with(command_line, &[])
    }

    #[track_caller]
    pub fn assert_matches_local_with(
        &self,
        command_line: &str,
        extra_arguments: &[&str],
    ) -> String {
        let local = run(self
            .local_command(command_line)
            .args(extra_arguments)
            .args(["-o", "local"]))
        .assert_success();
        let on_cluster = run(self
            .cluster_command(command_line)
            .args(extra_arguments)
            .args(["-o", "submitted"]))
        .assert_success();
        self.assert_same_files("submitted", "local");
        assert_eq!(
            extract_report_counts(&on_cluster),
            extract_report_counts(&local)
        );
        self.assert_no_workspace();
        on_cluster.stderr
    }

    #[track_caller]
    pub fn assert_same_files(&self, directory: &str, expected: &str) {
        let [mut files, mut expected_files] = [(); 2].map(|()| BTreeMap::new());
        collect_files(&self.path(directory), "", &mut files);
        collect_files(&self.path(expected), "", &mut expected_files);
        assert!(
            expected_files.values().any(|bytes| !bytes.is_empty()),
            "nothing was written"
        );
        assert_eq!(
            Vec::from_iter(files.keys()),
            Vec::from_iter(expected_files.keys())
        );
        for ((name, bytes), expected) in files.iter().zip(expected_files.values()) {
            assert_eq!(
                bytes.escape_ascii().to_string(),
                expected.escape_ascii().to_string(),
                "{name}"
            );
        }
    }

    /// Asserts that no workspace or staging directory remains.
    #[track_caller]
    pub fn assert_no_workspace(&self) {
        let names = self.list_directory("");
        assert!(
            names.iter().all(|name| !name.starts_with(['_', '.'])),
            "{names:?}"
        );
    }
}

/// Reads the files below `directory`, and concatenates the parts of a map-only job.
fn collect_files(directory: &Path, prefix: &str, files: &mut BTreeMap<String, Vec<u8>>) {
    let mut paths = Vec::from_iter(
        fs::read_dir(directory)
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap().to_str().unwrap();
        if path.is_dir() {
            collect_files(&path, &format!("{prefix}{name}/"), files);
        } else {
            let name = if name.starts_with("part-m-") {
                "part-m"
            } else {
                name
            };
            files
                .entry(format!("{prefix}{name}"))
                .or_default()
                .extend(fs::read(&path).unwrap());
        }
    }
}

/// Returns the final report without its timings and its stages, whose counts depend on the tasks.
pub fn extract_report_counts(job: &ProcessOutput) -> Vec<&str> {
    let (totals, details) = job.stderr.split_once('\n').unwrap();
    let details = details
        .lines()
        .filter(|line| !line.starts_with("  stage") && !line.starts_with("    "));
    [totals.rsplit_once(", ").unwrap().0]
        .into_iter()
        .chain(details)
        .collect()
}
