//! Runs external commands, such as `hadoop` and `aws`.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use crate::error::{Error, ErrorKind, Result};

/// A command exited with a non-zero status.
#[derive(Debug, thiserror::Error)]
#[error("`{command}` failed:{}", extract_error_lines(stderr.lines()))]
pub(crate) struct CommandError {
    /// The program and its first argument. Later arguments may contain secrets.
    command: String,
    stderr: String,
}

impl CommandError {
    pub(crate) fn new(command: &Command, stderr: &[u8]) -> Self {
        let subcommand = command.get_args().next().unwrap_or_default();
        Self {
            command: [command.get_program(), subcommand]
                .map(OsStr::to_string_lossy)
                .join(" "),
            stderr: String::from_utf8_lossy(stderr).into(),
        }
    }
}

impl From<CommandError> for Error {
    fn from(error: CommandError) -> Self {
        Self::from_payload(ErrorKind::Cluster, error)
    }
}

/// Searches `preferred_directories`, then `PATH`, for an executable. Returns its absolute path.
pub(crate) fn find_program(name: &str, preferred_directories: &[PathBuf]) -> Option<PathBuf> {
    let candidates = preferred_directories.iter().map(|path| path.join(name));
    let mut candidates = candidates.chain([name.into()]);
    std::path::absolute(candidates.find_map(|path| which::which(path).ok())?).ok()
}

/// Creates a command in its own process group. Ctrl-C does not reach it, because cancelling a job
/// and cleaning up both need commands that run to completion.
pub(crate) fn create_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    // A JVM corrupts any file name that its locale cannot encode.
    command.stdin(Stdio::null()).env("LC_ALL", "C.UTF-8");
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

/// Runs `command` and returns its output, whatever its exit status.
pub(crate) fn capture_output(command: &mut Command) -> Result<Output> {
    let output = command.output();
    output.map_err(|cause| create_spawn_error(command, cause))
}

/// Runs `command` and returns its standard output. A non-zero exit status is a [`CommandError`].
pub(crate) fn run_command(command: &mut Command) -> Result<Vec<u8>> {
    let output = capture_output(command)?;
    if !output.status.success() {
        return Err(CommandError::new(command, &output.stderr).into());
    }
    Ok(output.stdout)
}

fn create_spawn_error(command: &Command, cause: io::Error) -> Error {
    let context = format!("cannot run {}", command.get_program().display());
    Error::with_source(ErrorKind::Cluster, context, cause)
}

/// Formats the last distinct lines of a log for an error message, each indented on its own line.
/// Omits Java stack frames, and log4j's `INFO` and `WARN` messages.
pub(crate) fn extract_error_lines<'a>(log: impl Iterator<Item = &'a str>) -> String {
    const MAX_LINES: usize = 12;
    let mut lines = Vec::new();
    for line in log.filter(|line| !line.starts_with('\t')).map(str::trim) {
        let is_routine = line.contains(" INFO ") || line.contains(" WARN ");
        if !line.is_empty() && !is_routine && !lines.contains(&line) {
            lines.push(line);
        }
    }
    let last_lines = &lines[lines.len().saturating_sub(MAX_LINES)..];
    last_lines.iter().flat_map(|line| ["\n  ", line]).collect()
}

/// Kills a child of [`create_command`], and its descendants.
pub(crate) fn kill_process_group(child: &mut Child) {
    if let Ok(None) = child.try_wait() {
        #[cfg(unix)]
        {
            use rustix::process::{self, Pid, Signal};
            let _ = process::kill_process_group(Pid::from_child(child), Signal::KILL);
        }
        let _ = child.kill();
        let _ = child.wait();
    }
}

/// Reads a child's standard output. The last read fails unless the child exits with status 0.
pub(crate) struct ChildReader {
    command: Command,
    child: Child,
    stderr: File,
}

impl ChildReader {
    pub(crate) fn spawn(mut command: Command) -> io::Result<Self> {
        let stderr = tempfile::tempfile()?;
        let child = (command.stdout(Stdio::piped()).stderr(stderr.try_clone()?)).spawn();
        Ok(Self {
            child: child.map_err(|cause| io::Error::other(create_spawn_error(&command, cause)))?,
            command,
            stderr,
        })
    }
}

impl Read for ChildReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stdout = self.child.stdout.as_mut().expect("`spawn` pipes stdout");
        let byte_count = stdout.read(buffer)?;
        if byte_count > 0 || buffer.is_empty() || self.child.wait()?.success() {
            return Ok(byte_count);
        }
        let mut stderr = Vec::new();
        self.stderr.rewind()?;
        self.stderr.read_to_end(&mut stderr)?;
        Err(io::Error::other(CommandError::new(&self.command, &stderr)))
    }
}

impl Drop for ChildReader {
    fn drop(&mut self) {
        kill_process_group(&mut self.child);
    }
}

/// Quotes `words` for a POSIX shell, and joins them with spaces.
pub(crate) fn join_shell_words(words: &[impl AsRef<OsStr>]) -> Vec<u8> {
    let words = words.iter().map(|word| word.as_ref().as_encoded_bytes());
    let quoter = shlex::bytes::Quoter::new().allow_nul(true);
    quoter.join(words).expect("only a NUL can fail quoting")
}
