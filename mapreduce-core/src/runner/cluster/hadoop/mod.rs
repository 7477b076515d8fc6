//! The backend that submits jobs through the Hadoop installation on this machine.

pub(super) mod client_log;

use std::cell::OnceCell;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use self::client_log::ClientLog;
use super::backend::{ClusterBackend, JobSubmission};
use super::error::{Context, cluster_error};
use crate::error::{Error, Result};
use crate::runner::context::RunContext;
use crate::runner::options::ClusterOptions;
use crate::storage::file_system::FileSystem;
use crate::storage::hadoop_shell::HadoopShell;
use crate::storage::url::StorageUrl;
use crate::util::process;

/// How long a cancelled run waits for the client to log the id of the job to kill.
const JOB_ID_TIMEOUT: Duration = Duration::from_secs(30);

struct HadoopBackend {
    hadoop_program: PathBuf,
    /// The program that has the `job` subcommand.
    job_program: PathBuf,
    /// The program and arguments that precede Streaming's own.
    streaming_command: Vec<String>,
    shell: HadoopShell,
    is_default_file_system_local: OnceCell<bool>,
}

pub(super) fn connect(options: &ClusterOptions) -> Result<Box<dyn ClusterBackend>> {
    let homes = ["HADOOP_HOME", "HADOOP_MAPRED_HOME"].map(std::env::var_os);
    let mut homes: Vec<_> = homes.into_iter().flatten().map(PathBuf::from).collect();
    let bin_directories: Vec<_> = homes.iter().map(|home| home.join("bin")).collect();
    let hadoop = process::find_program("hadoop", &bin_directories).ok_or_else(|| {
        cluster_error("found no `hadoop` command: add it to PATH, or set HADOOP_HOME")
    })?;
    let mapred = process::find_program("mapred", &bin_directories);
    let canonical_path = hadoop.canonicalize().unwrap_or_else(|_| hadoop.clone());
    homes.extend(canonical_path.ancestors().nth(2).map(Into::into));

    let to_string = |path: &Path| path.to_string_lossy().into_owned();
    let streaming_command = match (find_streaming_jar(&homes)?, &mapred) {
        (Some(jar), _) => vec![to_string(&hadoop), "jar".into(), to_string(&jar)],
        (None, Some(mapred)) => vec![to_string(mapred), "streaming".into()],
        (None, None) => {
            let home = homes.first().unwrap_or(&canonical_path).display();
            return Err(cluster_error(format_args!(
                "found no `mapred` command, and no hadoop-streaming jar in \
                 {home}/share/hadoop/tools/lib: set HADOOP_STREAMING_JAR to the jar's path"
            )));
        }
    };
    let properties = options.properties.iter();
    let definitions = properties.flat_map(|(key, value)| ["-D".into(), format!("{key}={value}")]);
    Ok(Box::new(HadoopBackend {
        shell: HadoopShell::new(hadoop.clone(), definitions.collect()),
        job_program: mapred.unwrap_or_else(|| hadoop.clone()),
        hadoop_program: hadoop,
        streaming_command,
        is_default_file_system_local: OnceCell::new(),
    }))
}

/// Searches the layouts of Apache's archive and of Linux packages.
fn find_streaming_jar(homes: &[PathBuf]) -> Result<Option<PathBuf>> {
    if let Some(jar) = std::env::var_os("HADOOP_STREAMING_JAR") {
        let context = format!("cannot find HADOOP_STREAMING_JAR, {}", jar.display());
        return Path::new(&jar).canonicalize().map(Some).context(context);
    }
    let layouts = ["share/hadoop/tools/lib", "../hadoop-mapreduce", "."];
    let directories = (homes.iter()).flat_map(|home| layouts.map(|layout| home.join(layout)));
    let mut entries = directories.flat_map(std::fs::read_dir).flatten().flatten();
    let jar = entries.find(|entry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.starts_with("hadoop-streaming") && name.ends_with(".jar") && !name.contains("sources")
    });
    Ok(jar.and_then(|jar| std::path::absolute(jar.path()).ok()))
}

impl HadoopBackend {
    fn is_default_file_system_local(&self) -> Result<bool> {
        if let Some(&is_local) = self.is_default_file_system_local.get() {
            return Ok(is_local);
        }
        let is_local = self.shell.get_default_file_system()?.scheme() == Some("file");
        Ok(*self.is_default_file_system_local.get_or_init(|| is_local))
    }

    /// Starts the job client. Returns it, and a channel of its log lines.
    fn spawn_client(&self, job: &JobSubmission) -> io::Result<(Child, Receiver<String>)> {
        let command = self.build_submit_command(job);
        let mut client = process::create_command(&command[0])
            .args(&command[1..])
            .current_dir(job.working_directory)
            // The job's id and progress are logged at this level.
            .env("HADOOP_ROOT_LOGGER", "INFO,console")
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let stderr = BufReader::new(client.stderr.take().expect("stderr is piped"));
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut lines = stderr.split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        })?;
        Ok((client, receiver))
    }

    fn kill_job(&self, job_id: &str) -> Result<()> {
        tracing::debug!(job_id, "killing the Hadoop job");
        let mut command = process::create_command(&self.job_program);
        command.arg("job").args(self.shell.options());
        let result = process::run_command(command.args(["-kill", job_id]));
        result.map(drop).context(format!("cannot kill {job_id}"))
    }
}

impl ClusterBackend for HadoopBackend {
    fn resolve_url(&self, path: &str) -> Result<StorageUrl> {
        let url = StorageUrl::parse(path);
        if url.scheme().is_some() || !self.is_default_file_system_local()? {
            return Ok(url.normalize());
        }
        let path = std::path::absolute(path).context(format_args!("cannot resolve {path}"))?;
        Ok(StorageUrl::file(&path).normalize())
    }

    fn file_system(&self) -> &dyn FileSystem {
        &self.shell
    }

    fn ships_local_files(&self) -> bool {
        true
    }

    fn hadoop_bin_directory(&self) -> Option<&Path> {
        self.hadoop_program.parent()
    }

    fn max_input_argument_bytes(&self) -> usize {
        256 << 10
    }

    fn build_submit_command(&self, job: &JobSubmission) -> Vec<String> {
        [&self.streaming_command[..], &job.arguments].concat()
    }

    fn run_job(&self, job: &JobSubmission, context: &RunContext) -> Result<()> {
        let RunContext { cancel, progress } = context;
        let total_percent = if job.has_reducers { 200 } else { 100 };
        progress.start(job.name.clone(), false, Some(total_percent));
        let (mut client, lines) = self.spawn_client(job).context("cannot run Hadoop")?;
        let mut log = ClientLog::default();
        let mut cancel_time = None;
        let is_cancelled = loop {
            match lines.recv_timeout(Duration::from_millis(50)) {
                Ok(line) => progress.advance(log.add_line(line)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break false,
            }
            if cancel.is_cancelled() {
                let elapsed = cancel_time.get_or_insert_with(Instant::now).elapsed();
                if log.job_id.is_some() || elapsed > JOB_ID_TIMEOUT {
                    break true;
                }
            }
        };
        if !is_cancelled && client.wait().is_ok_and(|status| status.success()) {
            return Ok(());
        }
        process::kill_process_group(&mut client);
        // Hadoop's local runner is part of the client's process, and has ended with it.
        let kill_result = match &log.job_id {
            Some(id) if !log.has_job_ended && !id.starts_with("job_local") => self.kill_job(id),
            _ => Ok(()),
        };
        if is_cancelled {
            return kill_result.and(Err(Error::cancelled()));
        }
        Err(log.to_failure().into())
    }
}
