//! A task's failure is reported by the driver, and leaves no files behind.

use crate::harness::{generate_number_lines, run};
use crate::sandbox::HadoopSandbox;

#[track_caller]
fn assert_fails(sandbox: &HadoopSandbox, line: &str, phrases: &[&str]) {
    run(sandbox.cluster_command(line).args(["-o", "out"])).assert_failure(1, phrases);
    assert!(!sandbox.path("out").exists());
    sandbox.assert_no_workspace();
}

fn create_sandbox(text: impl AsRef<[u8]>) -> HadoopSandbox {
    let sandbox = HadoopSandbox::new();
    sandbox.write("in.txt", text);
    sandbox
}

#[test]
fn mapper_panic_reports_source_location_and_record() {
    let sandbox = create_sandbox(generate_number_lines(500) + "map panic\n");
    let phrases = ["in.txt:501: ", "scripted panic", "fixture.rs:"];
    assert_fails(
        &sandbox,
        "fixture:scripted in.txt --split-size 1000",
        &phrases,
    );
}

#[test]
fn reducer_error_reports_its_key() {
    let sandbox = create_sandbox("reduce fail\n");
    assert_fails(
        &sandbox,
        "fixture:scripted in.txt",
        &["\"reduce fail\"", "scripted failure"],
    );
}

#[test]
fn task_crash_reports_the_signal() {
    let sandbox = create_sandbox("map abort\n");
    assert_fails(&sandbox, "fixture:scripted in.txt", &["killed by signal 6"]);
}

#[test]
fn bad_record_limit_applies_across_tasks() {
    let sandbox = create_sandbox(format!(
        "map fail\n{}map fail\n",
        generate_number_lines(500)
    ));
    let line = "fixture:scripted in.txt --split-size 1000 --max-bad-records 1";
    assert_fails(
        &sandbox,
        line,
        &[
            "bad record count exceeds --max-bad-records=1",
            "in.txt:502: scripted failure",
        ],
    );
}

#[test]
fn positional_headers_are_compared_across_tasks() {
    let sandbox = HadoopSandbox::new();
    sandbox.write(
        "in/split.csv",
        "user,cents\n".to_owned() + &"1,2\n".repeat(500),
    );
    sandbox.write("in/whole.csv", "cents,user\n2,1\n");
    let phrases = ["in/whole.csv has the columns", "in/split.csv has"];
    assert_fails(&sandbox, "fixture:pair_sum in --split-size 1000", &phrases);
}

#[test]
fn binary_for_another_architecture_is_diagnosed() {
    let sandbox = create_sandbox("a\n");
    let mut binary = std::fs::read("/bin/true").unwrap();
    // The ELF header's `e_machine` field.
    binary[18] = 21;
    sandbox.write("foreign", binary);
    let phrases = [
        "cannot start on a Linux",
        "program for ppc64le",
        "--task-binary",
    ];
    assert_fails(
        &sandbox,
        "word_count in.txt --task-binary foreign",
        &phrases,
    );
}

#[test]
fn binary_of_another_job_is_refused() {
    let sandbox = create_sandbox("a\n");
    std::os::unix::fs::symlink(crate::harness::example_path("sort"), sandbox.path("sort")).unwrap();
    let phrases = ["does not build the job that was submitted"];
    assert_fails(&sandbox, "word_count in.txt --task-binary sort", &phrases);
}
