//! Building the programs, and running them in a directory of their own.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tempfile::{NamedTempFile, TempDir};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Long enough that only a hung process reaches it, even on a loaded machine.
const TIMEOUT: Duration = Duration::from_secs(180);

/// The path of an example. Cargo neither passes that to a test, nor builds examples for `--test cli`.
pub fn example_path(name: &str) -> &'static Path {
    static EXAMPLE_PATHS: LazyLock<HashMap<String, PathBuf>> = LazyLock::new(|| {
        let build = Command::new(env!("CARGO"))
            .args([
                "build",
                "--examples",
                "--message-format=json-render-diagnostics",
            ])
            .args((!cfg!(debug_assertions)).then_some("--release"))
            .current_dir(ROOT)
            .output()
            .unwrap();
        assert!(
            build.status.success(),
            "{}",
            String::from_utf8_lossy(&build.stderr)
        );
        let messages = serde_json::Deserializer::from_slice(&build.stdout).into_iter();
        let executable = |message: serde_json::Value| {
            let name = message["target"]["name"].as_str()?;
            Some((name.into(), message["executable"].as_str()?.into()))
        };
        messages
            .map(Result::unwrap)
            .filter_map(executable)
            .collect()
    });
    &EXAMPLE_PATHS[name]
}

/// An example, with arguments that are separated by spaces.
pub fn example_command(name: &str, arguments: &str) -> Command {
    let mut command = Command::new(example_path(name));
    command
        .args(arguments.split_whitespace())
        .current_dir(ROOT)
        .env_remove("RUST_BACKTRACE")
        .stdin(Stdio::null());
    command
}

/// A working directory, on disk.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    /// A sandbox that holds the file `in.txt`.
    pub fn with_input(contents: impl AsRef<[u8]>) -> Self {
        let sandbox = Self::new();
        sandbox.write("in.txt", contents);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a directory, hidden ones too, in order.
    pub fn list_directory(&self, dir: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(dir)).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The parts of a committed output, concatenated.
    pub fn read_result(&self, dir: &str) -> String {
        let names = self.list_directory(dir);
        assert!(names.contains(&"_SUCCESS".into()), "{names:?}");
        let parts = names.iter().filter(|name| name.starts_with("part-"));
        parts
            .map(|name| self.read(&format!("{dir}/{name}")))
            .collect()
    }

    /// The fixture's job that the first word of `line` names, with the others as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let (job, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let mut command = example_command("cli_fixture", arguments);
        command.env("FIXTURE_JOB", job).current_dir(self.0.path());
        command
    }

    /// As [`Self::command`], run by a shell script in which it is `"$@"`.
    pub fn shell_command(&self, script: &str, line: &str) -> Command {
        let job = self.command(line);
        let mut shell = Command::new("sh");
        shell
            .args(["-c", script, "sh"])
            .arg(job.get_program())
            .args(job.get_args());
        for (name, value) in job.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        shell.current_dir(self.0.path()).stdin(Stdio::null());
        shell
    }

    pub fn run(&self, line: &str) -> ProcessOutput {
        run(&mut self.command(line))
    }

    /// Waits until a job has reached a `hang` directive.
    pub fn wait_until_hanging(&self) {
        wait_until(|| fs::remove_file(self.path("hanging")).is_ok());
    }
}

pub fn run(command: &mut Command) -> ProcessOutput {
    RunningProcess::start(command).finish()
}

/// A process, which is killed when it is dropped.
pub struct RunningProcess {
    pub child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl RunningProcess {
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, |command| command)
    }

    /// `redirect` may send a stream elsewhere, so that it is not captured.
    pub fn start_with(
        command: &mut Command,
        redirect: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command
            .stdout(File::create(&stdout).unwrap())
            .stderr(File::create(&stderr).unwrap());
        let child = redirect(command).spawn().unwrap();
        Self {
            child,
            stdout,
            stderr,
        }
    }

    pub fn finish(mut self) -> ProcessOutput {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        ProcessOutput {
            status: self.child.wait().unwrap(),
            stdout: fs::read_to_string(&self.stdout).unwrap(),
            stderr: fs::read_to_string(&self.stderr).unwrap(),
        }
    }
}

impl Drop for RunningProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct ProcessOutput {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl ProcessOutput {
    #[track_caller]
    pub fn assert_success(self) -> Self {
        assert!(self.status.success(), "{}: {}", self.status, self.stderr);
        self
    }

    /// Asserts the status, and that there is one message and nothing else, with all of `substrings`.
    #[track_caller]
    pub fn assert_failure(self, status: i32, substrings: &[&str]) {
        assert_eq!(
            self.status.code(),
            Some(status),
            "{}: {}",
            self.status,
            self.stderr
        );
        assert!(self.stderr.starts_with("error: "), "{}", self.stderr);
        assert_eq!(self.stderr.matches("error: ").count(), 1, "{}", self.stderr);
        assert_contains_all(&self.stderr, substrings);
    }

    /// The number of spilled runs in the closing report, for the first stage that spilled.
    pub fn spill_count(&self) -> usize {
        let runs = || self.stderr.split_once(", spilled ")?.1.split(' ').nth(3);
        runs().map_or(0, |runs| runs.replace(',', "").parse().unwrap())
    }
}

#[track_caller]
pub fn assert_contains_all(text: &str, substrings: &[&str]) {
    for substring in substrings {
        assert!(text.contains(substring), "no `{substring}` in:\n{text}");
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start_time = Instant::now();
    while !condition() {
        assert!(
            start_time.elapsed() < TIMEOUT,
            "`condition` is still false after `TIMEOUT`"
        );
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The numbers below `count`, one on each line.
pub fn generate_number_lines(count: usize) -> String {
    (0..count).map(|number| format!("{number}\n")).collect()
}

/// The number of rows in a result, and the sum of their last column.
pub fn count_rows_and_sum(result: &str) -> (usize, usize) {
    let counts = result
        .lines()
        .map(|row| row.rsplit_once('\t').unwrap().1.parse::<usize>());
    counts.fold((0, 0), |(rows, sum), count| {
        (rows + 1, sum + count.unwrap())
    })
}
