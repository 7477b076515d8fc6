//! A failure gives one clear message, and leaves either the whole result or none.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::harness::{
    RunningProcess, Sandbox, assert_contains_all, example_command, example_path,
    generate_number_lines, run, wait_until,
};

#[track_caller]
fn assert_fails_on(input: &[u8], phrases: &[&str]) {
    let sandbox = Sandbox::with_input(input);
    sandbox
        .run("scripted in.txt -o out --split-size 4")
        .assert_failure(1, phrases);
    assert_eq!(sandbox.list_directory(""), ["in.txt"]);
}

#[test]
fn missing_input_error_names_path() {
    let sandbox = Sandbox::with_input("a\n");
    sandbox
        .run("scripted in.txt absent.txt -o out")
        .assert_failure(1, &["absent.txt"]);
    assert_eq!(sandbox.list_directory(""), ["in.txt"]);
}

#[test]
fn existing_output_survives_failure() {
    let sandbox = Sandbox::with_input("a\n");
    sandbox.run("scripted in.txt -o out").assert_success();
    sandbox.write("in.txt", "map fail\n");
    sandbox
        .run("scripted in.txt -o out")
        .assert_failure(1, &["out", "--overwrite"]);
    sandbox
        .run("scripted in.txt -o out --overwrite")
        .assert_failure(1, &["told to fail"]);
    assert_eq!(sandbox.read_result("out"), "a\t1\n");
    assert_eq!(sandbox.list_directory(""), ["in.txt", "out"]);
}

#[test]
fn invalid_utf8_error_names_file_and_line() {
    assert_fails_on(b"a\nb\ncaf\xe9\n", &["in.txt:3", "UTF-8", "--encoding"]);
}

#[test]
fn mapper_failure_names_file_and_line() {
    assert_fails_on(b"a\nmap fail\nmap panic\n", &["in.txt:2", "told to fail"]);
    assert_fails_on(
        b"a\nmap panic\nmap panic\n",
        &["in.txt:2", "scripted_jobs.rs:", "told to panic"],
    );
}

#[test]
fn reducer_failure_names_key() {
    assert_fails_on(
        b"a\nreduce fail\n",
        &["key \"reduce fail\"", "told to fail"],
    );
    assert_fails_on(
        b"a\nreduce panic\n",
        &["key \"reduce panic\"", "scripted_jobs.rs:", "told to panic"],
    );
}

#[test]
fn rust_backtrace_prints_backtrace() {
    let sandbox = Sandbox::with_input("map panic\n");
    let job = run(sandbox
        .command("scripted in.txt")
        .env("RUST_BACKTRACE", "1"));
    assert_contains_all(&job.stderr, &["stack backtrace", "\nerror: in.txt:1"]);
}

#[test]
fn failure_does_not_wait_for_end_of_stdin() {
    let sandbox = Sandbox::with_input("map fail\n");
    let job = RunningProcess::start(
        sandbox
            .command("scripted in.txt - --threads 3")
            .stdin(Stdio::piped()),
    );
    job.finish().assert_failure(1, &["in.txt:1"]);
}

#[test]
fn bad_records_go_to_stderr_without_output_directory() {
    let job = Sandbox::with_input("a\nmap fail\n").run("scripted in.txt -q --max-bad-records 1");
    assert_contains_all(&job.stderr, &["rejected: in.txt:2: told to fail"]);
    assert_eq!(job.assert_success().stdout, "a\t1\n");
}

#[test]
fn undecodable_record_is_logged_with_its_bytes() {
    let sandbox = Sandbox::with_input(b"a\n\xe9\n");
    sandbox
        .run("scripted in.txt -o out --max-bad-records 1")
        .assert_success();
    assert_eq!(sandbox.read_result("out"), "a\t1\n");
    assert_contains_all(
        &sandbox.read("out/_rejected"),
        &[r#""path":"in.txt","line":2"#, "UTF-8", r#""record":[233]"#],
    );
}

#[test]
fn record_over_max_record_size_is_rejected() {
    let sandbox = Sandbox::with_input(format!("a\n{}\n", "b".repeat(2000)));
    sandbox
        .run("scripted in.txt --max-record-size 1k")
        .assert_failure(1, &["in.txt:2", "--max-record-size"]);
    sandbox
        .run("scripted /dev/zero -o out")
        .assert_failure(1, &["/dev/zero:1", "--max-record-size"]);
    assert_eq!(sandbox.list_directory(""), ["in.txt"]);
}

#[test]
fn unreadable_file_error_names_path() {
    // Root may read anything, so there the job runs as another user, from a world-readable directory.
    let directory = tempfile::tempdir().unwrap();
    fs::set_permissions(&directory, Permissions::from_mode(0o777)).unwrap();
    run(Command::new("install")
        .arg(example_path("word_count"))
        .arg(directory.path()))
    .assert_success();
    for (name, mode) in [("open.txt", 0o644), ("secret.txt", 0)] {
        fs::write(directory.path().join(name), "a\n").unwrap();
        fs::set_permissions(directory.path().join(name), Permissions::from_mode(mode)).unwrap();
    }
    let mut command = Command::new(directory.path().join("word_count"));
    if rustix::process::geteuid().is_root() {
        command.uid(65534);
    }
    run(command.args(["*.txt", "-o", "out"]).current_dir(&directory))
        .assert_failure(1, &["secret.txt", "denied"]);
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 3);
}

#[test]
fn full_disk_fails_output_or_spill_and_rerun_succeeds() {
    let sandbox = Sandbox::with_input(generate_number_lines(400));
    for (job, phrase) in [
        (
            "multiplied in.txt --value-bytes 9000 -o out --overwrite",
            "cannot write to out",
        ),
        (
            "grouped in.txt --value-bytes 9000 -o out --overwrite --memory 1MiB",
            "--temp-dir",
        ),
    ] {
        sandbox
            .run("scripted in.txt -o out --overwrite")
            .assert_success();
        let previous_result = sandbox.read_result("out");
        run(&mut sandbox.shell_command(r#"ulimit -f 64; exec "$@""#, job))
            .assert_failure(1, &[phrase, "too large"]);
        assert_eq!(sandbox.list_directory(""), ["in.txt", "out"]);
        assert_eq!(sandbox.read_result("out"), previous_result);
        sandbox.run(job).assert_success();
        assert_eq!(sandbox.read_result("out").lines().count(), 400);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn write_error_fails_job_on_stdout_but_not_stderr() {
    let sandbox = Sandbox::with_input("a\n");
    let job = |script| run(&mut sandbox.shell_command(script, "scripted in.txt"));
    job(r#""$@" > /dev/full"#).assert_failure(1, &["standard output", "No space left"]);
    assert_eq!(
        job(r#""$@" 2> /dev/full"#).assert_success().stdout,
        "a\t1\n"
    );
}

#[test]
fn closed_pipe_ends_infinite_job_silently() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.shell_command(r#"yes 2> /dev/null | "$@""#, "copy");
    let mut job =
        RunningProcess::start_with(&mut command, |command| command.stdout(Stdio::piped()));
    job.child
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut [0; 2])
        .unwrap();
    assert_eq!(job.finish().assert_success().stderr, "");
}

#[test]
fn concurrent_jobs_never_mix_their_output() {
    for overwrite in ["", "--overwrite"].repeat(4) {
        let sandbox = Sandbox::new();
        let inputs =
            ["a", "b", "c"].map(|tag| generate_number_lines(50).replace('\n', &format!("{tag}\n")));
        let mut jobs = inputs.each_ref().map(|input| {
            let mut command = sandbox.command(&format!("scripted -o out --parts 8 {overwrite}"));
            let mut job = RunningProcess::start(command.stdin(Stdio::piped()));
            job.child
                .stdin
                .as_mut()
                .unwrap()
                .write_all(input.as_bytes())
                .unwrap();
            job
        });
        // Each job has found the output path unused. Closing their inputs makes them commit together.
        wait_until(|| sandbox.list_directory("").len() == jobs.len());
        jobs.iter_mut().for_each(|job| job.child.stdin = None);
        let succeeded = jobs.map(|job| job.finish().status.success());

        let result = sandbox.read_result("out");
        let is_complete = |tag| result.matches(tag).count() == 50 && result.lines().count() == 50;
        let winner = ['a', 'b', 'c']
            .into_iter()
            .position(is_complete)
            .expect(&result);
        assert!(succeeded[winner]);
        assert!(
            !overwrite.is_empty() || succeeded.iter().filter(|&&succeeded| succeeded).count() == 1
        );
        assert_eq!(sandbox.list_directory(""), ["out"]);
    }
}

#[test]
fn output_containing_stdin_or_side_file_is_rejected() {
    let sandbox = Sandbox::with_input("a\n");
    sandbox.write("out/part-r-00000", "b\n");
    let mut redirected =
        sandbox.shell_command(r#""$@" < out/part-r-00000"#, "words -o out --overwrite");
    let mut with_side_file = example_command(
        "top_words",
        "in.txt --stop-words out/part-r-00000 -o out --overwrite",
    );
    for job in [
        &mut redirected,
        with_side_file.current_dir(sandbox.path("")),
    ] {
        run(job).assert_failure(1, &["contains the input"]);
    }
    assert_eq!(sandbox.read("out/part-r-00000"), "b\n");
}
