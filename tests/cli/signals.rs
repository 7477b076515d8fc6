//! Ctrl-C, `kill` and `kill -9`.

use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{RunningProcess, Sandbox, generate_number_lines, wait_until};

fn send_signal(job: &RunningProcess, signal: Signal) {
    kill_process(Pid::from_child(&job.child), signal).unwrap();
}

#[track_caller]
fn assert_dies_by(job: RunningProcess, signal: Signal) {
    send_signal(&job, signal);
    let job = job.finish();
    assert_eq!(
        (job.status.signal(), &*job.stderr),
        (Some(signal.as_raw()), "")
    );
}

/// Starts a job that writes `out`, and waits until its staging directory exists.
#[expect(unsafe_code, reason = "the tests themselves may be under `nohup`")]
fn start_job(sandbox: &Sandbox, command: &mut Command) -> RunningProcess {
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            Ok(())
        });
    }
    let job = RunningProcess::start(command.stdin(Stdio::piped()));
    wait_until(|| {
        sandbox
            .list_directory("")
            .iter()
            .any(|name| name.starts_with(".out"))
    });
    job
}

#[test]
fn signal_ends_job_blocked_on_stdin() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let sandbox = Sandbox::new();
        assert_dies_by(
            start_job(&sandbox, &mut sandbox.command("scripted -o out")),
            signal,
        );
        assert!(sandbox.list_directory("").is_empty());
    }
}

#[test]
fn sigint_ends_job_blocked_in_user_function() {
    for directive in ["map hang\n", "reduce hang\n"] {
        let sandbox = Sandbox::with_input(generate_number_lines(1000) + directive);
        let job = start_job(&sandbox, &mut sandbox.command("scripted in.txt -o out"));
        sandbox.wait_until_hanging();
        assert_dies_by(job, Signal::INT);
        assert_eq!(sandbox.list_directory(""), ["in.txt"]);
    }
}

#[test]
fn sigint_ends_job_blocked_on_stdout() {
    let sandbox = Sandbox::with_input(generate_number_lines(100));
    let mut command = sandbox.command("multiplied in.txt --value-bytes 100000");
    let mut job =
        RunningProcess::start_with(&mut command, |command| command.stdout(Stdio::piped()));
    std::io::Read::read_exact(job.child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    assert_dies_by(job, Signal::INT);
}

#[test]
fn input_truncated_by_sigint_is_not_committed() {
    for _ in 0..10 {
        let sandbox = Sandbox::new();
        let mut job = start_job(&sandbox, &mut sandbox.command("scripted -o out"));
        let mut stdin = job.child.stdin.take().unwrap();
        stdin.write_all(b"a\n").unwrap();
        send_signal(&job, Signal::INT);
        drop(stdin);
        assert_eq!(job.finish().status.signal(), Some(Signal::INT.as_raw()));
        assert!(sandbox.list_directory("").is_empty());
    }
}

#[test]
fn job_under_nohup_ignores_sighup() {
    let sandbox = Sandbox::new();
    let mut job = start_job(
        &sandbox,
        &mut sandbox.shell_command(r#"exec nohup "$@""#, "scripted -o out"),
    );
    send_signal(&job, Signal::HUP);
    job.child.stdin.take().unwrap().write_all(b"a\n").unwrap();
    job.finish().assert_success();
    assert_eq!(sandbox.read_result("out"), "a\t1\n");
}

#[test]
fn commit_is_atomic_under_sigkill() {
    const KILL_COUNT: u32 = 16;
    let sandbox = Sandbox::with_input(generate_number_lines(300));
    let job = "grouped in.txt --key-bytes 2000 --memory 256KiB --temp-dir . --parts 20 -o out --overwrite";
    sandbox
        .run("scripted in.txt -o earlier --parts 30")
        .assert_success();
    let start_time = Instant::now();
    sandbox.run(job).assert_success();
    let duration = start_time.elapsed();
    let earlier = sandbox.read_result("earlier");
    let complete = sandbox.read_result("out");

    let mut interrupted_count = 0;
    for kill_index in 0..KILL_COUNT {
        let replaces = kill_index % 2 == 1;
        std::fs::remove_dir_all(sandbox.path("out")).unwrap();
        if replaces {
            sandbox
                .run("scripted in.txt -o out --parts 30")
                .assert_success();
        }
        let running = RunningProcess::start(&mut sandbox.command(job));
        std::thread::sleep(duration * kill_index / KILL_COUNT);
        drop(running);

        let before = replaces.then(|| earlier.clone());
        let after = sandbox
            .path("out")
            .exists()
            .then(|| sandbox.read_result("out"));
        assert!(
            after == before || after.as_ref() == Some(&complete),
            "at kill {kill_index}"
        );
        interrupted_count += u32::from(after == before);

        sandbox.run(job).assert_success();
        assert_eq!(sandbox.read_result("out"), complete);
        assert_eq!(sandbox.list_directory(""), ["earlier", "in.txt", "out"]);
    }
    assert!(interrupted_count > 0);
}
