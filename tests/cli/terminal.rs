//! The progress line, on a pseudo-terminal.

use std::fs::File;
use std::io::Read;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};

use crate::harness::{RunningProcess, Sandbox, assert_contains_all};

const CLEAR_LINE: &str = "\r\x1b[2K";

/// Runs a slow job by a shell script, in which it is `"$@"`, and returns what the terminal received.
fn run_on_terminal(script: &str, job: &str) -> String {
    let sandbox = Sandbox::with_input("map sleep\n".repeat(20) + "map fail\n");
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&controller)
        .and_then(|()| pty::unlockpt(&controller))
        .unwrap();
    let name = pty::ptsname(&controller, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(name, flags, Mode::empty()).unwrap();

    let job = format!("{job} in.txt --threads 1 --split-size 8 --max-bad-records 1");
    let job = RunningProcess::start_with(
        sandbox.shell_command(script, &job).env("TERM", "xterm"),
        |command| {
            command
                .stdout(terminal.try_clone().unwrap())
                .stderr(terminal)
        },
    );
    let mut text = Vec::new();
    // Linux signals the end of a pseudo-terminal with an error.
    let _ = File::from(controller).read_to_end(&mut text);
    job.finish().assert_success();
    String::from_utf8(text).unwrap()
}

#[test]
fn progress_shows_rate_and_eta_and_is_cleared_before_report() {
    let text = run_on_terminal(r#""$@""#, "scripted -o out");
    assert_contains_all(
        &text,
        &[
            "map  [==",
            "%",
            " B/s",
            "s left",
            &format!("{CLEAR_LINE}scripted: 21 records in"),
        ],
    );
}

#[test]
fn progress_is_cleared_before_results_and_rejected_records() {
    for script in [r#""$@""#, r#""$@" | cat"#] {
        let text = run_on_terminal(script, "scripted");
        let (progress, rest) = text
            .split_once(&format!("{CLEAR_LINE}rejected: "))
            .expect(&text);
        assert_contains_all(progress, &[" left"]);
        let (before, after) = rest.split_once("map sleep\t20").expect(rest);
        assert!(
            (before.ends_with(CLEAR_LINE) || before.ends_with('\n')) && !after.contains('\x1b'),
            "{text:?}"
        );
    }
}

#[test]
fn streamed_results_have_progress_only_if_stdout_is_file() {
    assert!(!run_on_terminal(r#""$@""#, "copy").contains('\x1b'));
    assert_contains_all(&run_on_terminal(r#""$@" > copied"#, "copy"), &[" left"]);
}

#[test]
fn no_progress_when_quiet_or_without_terminal() {
    assert_eq!(run_on_terminal(r#""$@""#, "scripted -o out --quiet"), "");
    let text = run_on_terminal(r#""$@" 2>&1 | cat"#, "scripted -o out");
    assert!(
        text.starts_with("scripted: ") && !text.contains('\x1b'),
        "{text:?}"
    );
}
