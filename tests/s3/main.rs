//! S3 inputs and outputs, against a real server on loopback. `tests/s3/run` starts this.

mod bucket;
mod credentials;
mod faults;
#[path = "../output/harness.rs"]
#[expect(dead_code, reason = "the results here are not on disk")]
mod harness;
mod proxy;
mod reading;
mod writing;

use std::process::{Command, Stdio};

use mapreduce_core::prelude::*;

defmapreduce!(copy, mapper: |line: &str, out: &mut Emit<String, ()>| out.emit(line, ()), map_only);

/// A subprocess that copies lines, so that each test can set its own environment.
fn create_copy_command(input: &str, output: &str) -> Command {
    bucket::get_endpoint();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--ignored", "--nocapture", "--exact", "run_copy_subprocess"]);
    command.env("COPY_FROM", input).env("COPY_TO", output);
    command.stdout(Stdio::null());
    command
}

/// Returns the standard error of a command that fails.
fn run_command(command: &mut Command) -> Result<(), String> {
    let output = command.output().unwrap();
    let read_stderr = || String::from_utf8_lossy(&output.stderr).into_owned();
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(read_stderr)
}

#[test]
#[ignore = "the body of the subprocesses that other tests start"]
fn run_copy_subprocess() {
    let [input, output] = ["COPY_FROM", "COPY_TO"].map(|name| std::env::var(name).unwrap());
    let job = get_copy_job().input(input).output(output);
    job.overwrite(std::env::var_os("COPY_OVERWRITE").is_some())
        .run()
        .unwrap();
}
