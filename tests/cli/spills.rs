//! The location, permissions and integrity of spill files.

use std::fs;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use crate::harness::{RunningProcess, Sandbox, count_rows_and_sum, generate_number_lines, run};

const SPILLS_AND_HANGS: &str = "grouped in.txt --value-bytes 10000 --memory 1MiB --hang";

/// The links under `/proc` to the job's open files that are unlinked.
fn list_unlinked_files(job: &RunningProcess) -> Vec<PathBuf> {
    let links = fs::read_dir(format!("/proc/{}/fd", job.child.id())).unwrap();
    let is_unlinked = |link: &PathBuf| {
        link.metadata()
            .is_ok_and(|metadata| metadata.is_file() && metadata.nlink() == 0)
    };
    let files = Vec::from_iter(links.map(|link| link.unwrap().path()).filter(is_unlinked));
    assert!(!files.is_empty(), "the job was meant to spill");
    files
}

#[test]
fn thousands_of_spills_need_few_open_files() {
    let sandbox = Sandbox::with_input(generate_number_lines(12_000));
    let job =
        "grouped in.txt --keys 100 --value-bytes 4000 --memory 64KiB --threads 4 --split-size 4k";
    let job = run(&mut sandbox.shell_command(r#"ulimit -n 64; exec "$@""#, job)).assert_success();
    assert!(job.spill_count() >= 2000, "{}", job.stderr);
    assert_eq!(count_rows_and_sum(&job.stdout), (100, 12_000));
}

#[test]
fn spills_are_private_and_do_not_outlive_a_kill() {
    let sandbox = Sandbox::with_input(generate_number_lines(500));
    fs::create_dir(sandbox.path("temp")).unwrap();
    let job = format!("{SPILLS_AND_HANGS} --temp-dir temp");
    let job = RunningProcess::start(&mut sandbox.shell_command(r#"umask 0; exec "$@""#, &job));
    sandbox.wait_until_hanging();
    for file in list_unlinked_files(&job) {
        assert!(
            file.read_link()
                .unwrap()
                .parent()
                .unwrap()
                .ends_with("temp")
        );
        assert_eq!(file.metadata().unwrap().mode() & 0o077, 0);
    }
    drop(job);
    assert!(sandbox.list_directory("temp").is_empty());
}

#[test]
fn corrupt_spill_fails_job() {
    let sandbox = Sandbox::with_input(generate_number_lines(500));
    let job = RunningProcess::start(
        &mut sandbox.command(&format!("{SPILLS_AND_HANGS} --threads 1 -o out")),
    );
    sandbox.wait_until_hanging();
    for file in list_unlinked_files(&job) {
        let file = fs::File::options().write(true).open(file).unwrap();
        // Nearly all of a spill is the padding of values, where only a checksum detects corruption.
        for offset in (5000..file.metadata().unwrap().len()).step_by(100_000) {
            file.write_all_at(b"!", offset).unwrap();
        }
    }
    sandbox.write("go", "");
    job.finish().assert_failure(1, &["checksum"]);
    assert_eq!(sandbox.list_directory(""), ["go", "in.txt"]);
}

#[test]
fn default_temp_dir_skips_tmpfs() {
    let is_tmpfs = |path| rustix::fs::statfs::<PathBuf>(path).unwrap().f_type as u32 == 0x0102_1994;
    assert!(is_tmpfs("/dev/shm".into()));
    let sandbox = Sandbox::with_input(generate_number_lines(500));
    let job = RunningProcess::start(sandbox.command(SPILLS_AND_HANGS).env("TMPDIR", "/dev/shm"));
    sandbox.wait_until_hanging();
    assert!(!list_unlinked_files(&job).into_iter().any(is_tmpfs));
}

#[test]
fn unusable_temp_dir_is_rejected_before_any_work() {
    let sandbox = Sandbox::with_input("map hang\n");
    sandbox
        .run("scripted in.txt --temp-dir absent")
        .assert_failure(1, &["absent", "--temp-dir"]);
}
