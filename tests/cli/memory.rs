//! The bound on the process's memory, and allocations for each record.

use std::process::Command;

use crate::harness::{ProcessOutput, Sandbox, count_rows_and_sum, generate_number_lines, run};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// Runs a job, and returns the field `name` of its resource usage report.
fn measure_usage(sandbox: &Sandbox, command: &mut Command, name: &str) -> (ProcessOutput, usize) {
    let job = run(command.env("FIXTURE_USAGE_FILE", "usage")).assert_success();
    let usage = sandbox.read("usage");
    let value = usage
        .lines()
        .find_map(|line| line.strip_prefix(name))
        .unwrap();
    (
        job,
        value
            .trim_matches(|character: char| !character.is_ascii_digit())
            .parse()
            .unwrap(),
    )
}

/// Runs a job as `"$@"` in a shell script, and asserts that its peak memory is within the bound.
#[track_caller]
fn run_within_bound(mebibytes: usize, sandbox: &Sandbox, script: &str, job: &str) -> ProcessOutput {
    let mut command = sandbox.shell_command(script, &format!("{job} --memory {mebibytes}MiB"));
    let (job, peak) = measure_usage(sandbox, &mut command, "VmHWM:");
    println!("{} MiB at the peak\n{}", peak / KIB, job.stderr);
    assert!(peak * KIB <= (mebibytes + 32) * MIB);
    job
}

/// Asserts that a job spills `pairs` pairs within 64 MiB, and outputs a count for each of `keys` keys.
#[track_caller]
fn assert_bounded(job: &str, pairs: usize, keys: usize) {
    let sandbox = Sandbox::with_input(generate_number_lines(pairs));
    let job = format!("{job} in.txt --split-size 1k");
    let job = run_within_bound(64, &sandbox, r#"exec "$@""#, &job);
    assert!(job.spill_count() > 0);
    assert_eq!(count_rows_and_sum(&job.stdout), (keys, pairs));
}

/// Lines of 4 KiB that start with their numbers: 128 MiB in all.
fn create_long_line_input() -> (Sandbox, usize) {
    let count = 32 * KIB;
    let padding = ".".repeat(4 * KIB);
    let lines = (0..count).map(|number| format!("{number} {padding}\n"));
    (Sandbox::with_input(String::from_iter(lines)), count)
}

#[test]
fn bound_holds_with_many_distinct_keys() {
    assert_bounded("counted --key-bytes 100", 800_000, 800_000);
}

#[test]
fn bound_holds_with_long_keys() {
    assert_bounded("counted --key-bytes 100000", 1500, 1500);
}

#[test]
fn bound_holds_with_one_key_of_ten_times_the_budget() {
    assert_bounded("grouped --keys 1 --value-bytes 65536", 10 * KIB, 1);
}

#[test]
fn bound_holds_with_sorted_values_of_ten_times_the_budget() {
    assert_bounded("sorted --keys 1 --value-bytes 65536", 10 * KIB, 1);
}

#[test]
fn bound_holds_with_mebibyte_values_on_many_threads() {
    assert_bounded(
        "grouped --keys 7 --value-bytes 1048576 --threads 64",
        300,
        7,
    );
}

#[test]
fn bound_holds_when_combiner_grows_vec() {
    assert_bounded("listed --keys 100 --value-bytes 4000", 50_000, 100);
}

#[test]
fn bound_holds_when_combiner_grows_set() {
    assert_bounded("gathered --keys 100 --value-bytes 4000", 50_000, 100);
}

#[test]
fn bound_holds_with_many_threads() {
    assert_bounded(
        "grouped --keys 1000 --value-bytes 4000 --threads 64",
        50_000,
        1000,
    );
}

#[test]
fn bound_holds_with_64_active_workers() {
    let sandbox = Sandbox::with_input(generate_number_lines(40_000));
    let job = "grouped in.txt --keys 1000 --value-bytes 16000 --threads 64 --split-size 256";
    let job = run_within_bound(512, &sandbox, r#"exec "$@""#, job);
    assert_eq!(count_rows_and_sum(&job.stdout), (1000, 40_000));
}

#[test]
fn bound_holds_with_large_reducer_output() {
    let job = "multiplied in.txt --pairs-per-line 1000 --value-bytes 50000 --threads 4";
    let job = run_within_bound(
        64,
        &Sandbox::with_input(generate_number_lines(4)),
        r#""$@" | wc -l"#,
        job,
    );
    assert_eq!(job.stdout.trim(), "4000");
}

#[test]
fn bound_holds_with_standard_input() {
    let (sandbox, count) = create_long_line_input();
    let job = run_within_bound(
        64,
        &sandbox,
        r#"cat in.txt | "$@""#,
        "grouped --keys 9 --value-bytes 4000",
    );
    assert_eq!(count_rows_and_sum(&job.stdout), (9, count));
}

#[test]
fn bound_holds_with_large_compressed_input() {
    let (sandbox, count) = create_long_line_input();
    let job = "grouped in.txt.gz --keys 9 --value-bytes 4000 --threads 8";
    let job = run_within_bound(64, &sandbox, r#"gzip -1 in.txt && exec "$@""#, job);
    assert_eq!(count_rows_and_sum(&job.stdout), (9, count));
}

#[test]
fn bound_holds_with_long_lines_on_many_threads() {
    let lines = (0..24).map(|number| format!("{number:02}{}\n", ".".repeat(6 * MIB)));
    let sandbox = Sandbox::with_input(String::from_iter(lines));
    for job in ["words in.txt", "words -", "copy in.txt"] {
        let script = r#""$@" < in.txt | cut -c 1-2"#;
        let job = run_within_bound(64, &sandbox, script, &format!("{job} --threads 8"));
        assert!(
            job.stdout
                .lines()
                .map(|line| line.parse::<u8>().unwrap())
                .eq(0..24)
        );
    }
}

#[test]
fn bound_holds_with_long_emitted_values_on_many_threads() {
    let sandbox = Sandbox::with_input(generate_number_lines(32));
    let options = format!(
        "in.txt --value-bytes {} --threads 16 --split-size 4",
        8 * MIB
    );
    let job = run_within_bound(128, &sandbox, r#"exec "$@""#, &format!("grouped {options}"));
    assert_eq!(count_rows_and_sum(&job.stdout), (32, 32));
    // The reducer emits the values, to the output.
    let job = run_within_bound(
        128,
        &sandbox,
        r#""$@" | wc -l"#,
        &format!("multiplied {options}"),
    );
    assert_eq!(job.stdout.trim(), "32");
}

/// The job's 400 MB of pairs exceed what each limit leaves, and so would the stacks of 64 threads.
#[test]
fn default_budget_respects_address_space_and_data_limits() {
    let sandbox = Sandbox::with_input(generate_number_lines(25_000));
    for limit in ["-v 524288", "-d 262144"] {
        for thread_count in [1, 64] {
            let script = format!(r#"ulimit {limit} && exec "$@""#);
            let job =
                format!("grouped in.txt --keys 9 --value-bytes 16000 --threads {thread_count}");
            let job = run(&mut sandbox.shell_command(&script, &job)).assert_success();
            assert!(job.spill_count() > 0, "{}", job.stderr);
            assert_eq!(count_rows_and_sum(&job.stdout), (9, 25_000));
        }
    }
}

#[test]
fn bound_holds_with_split_larger_than_budget() {
    let (sandbox, count) = create_long_line_input();
    let job = "grouped in.txt --keys 9 --split-size 1G --threads 4";
    let job = run_within_bound(64, &sandbox, r#"exec "$@""#, job);
    assert_eq!(count_rows_and_sum(&job.stdout), (9, count));
}

#[test]
fn file_listing_larger_than_budget_is_rejected() {
    let sandbox = Sandbox::new();
    let name = "n".repeat(240);
    let directory = [&*name; 12].join("/");
    (0..2000).for_each(|number| sandbox.write(&format!("in/{directory}/{number}"), ""));
    let job = sandbox.run("words in --memory 16MiB");
    job.assert_failure(1, &["list of input files", "--memory"]);
}

#[test]
fn bound_holds_with_hot_key_on_streamed_side_of_join() {
    assert_bounded("joined --keys 1 --value-bytes 65536", 3000, 1);
}

#[test]
fn bound_holds_with_hot_key_on_buffered_side_of_join() {
    assert_bounded("held --keys 1 --value-bytes 65536", 3000, 1);
}

#[test]
fn bound_holds_with_several_retained_shuffles() {
    assert_bounded("branched --keys 100 --value-bytes 16000", 8000, 100);
}

#[test]
fn bound_holds_with_loop_larger_than_budget() {
    assert_bounded("looped --keys 100 --value-bytes 16000", 8000, 100);
}

#[test]
fn bound_holds_with_checkpoint_larger_than_budget() {
    let job = "saved --keys 100 --value-bytes 16000 --checkpoint-dir .";
    assert_bounded(job, 8000, 100);
}

/// The budget could hold all rounds, which would take 200 MiB if they were not released.
#[test]
fn memory_does_not_grow_with_loop_rounds() {
    let sandbox = Sandbox::with_input(generate_number_lines(128));
    let [short_loop_bytes, long_loop_bytes] = [5, 100].map(|rounds| {
        let job = format!(
            "looped in.txt --value-bytes 16000 --memory 1GiB --threads 2 --rounds {rounds}"
        );
        measure_usage(&sandbox, &mut sandbox.command(&job), "VmHWM:").1 * KIB
    });
    assert!(
        long_loop_bytes < short_loop_bytes + 16 * MIB,
        "{short_loop_bytes} bytes, and then {long_loop_bytes}"
    );
}

#[test]
fn bound_holds_with_many_bad_records() {
    let count = 16 * KIB;
    let line = "x".repeat(8 * KIB) + "\n";
    let sandbox = Sandbox::with_input(line.repeat(count));
    let job = format!("grouped in.txt -o out --max-bad-records {count}");
    let job = run_within_bound(64, &sandbox, r#""$@" && wc -l < out/_rejected"#, &job);
    assert_eq!(job.stdout.trim(), count.to_string());
}

#[test]
fn records_cause_no_allocations() {
    const RECORDS: usize = 100_000;
    let sandbox = Sandbox::new();
    let rows = (0..RECORDS).map(|row| format!("a name too long to be inline {row},{}\n", row % 7));
    sandbox.write(
        "in.csv",
        "name,number\n".to_owned() + &String::from_iter(rows),
    );
    for job in ["words", "rows", "rows --memory 4MiB", "copy"] {
        let mut command = sandbox.command(&format!("{job} in.csv --threads 2"));
        let (finished, allocations) = measure_usage(&sandbox, &mut command, "Allocations:");
        assert!(finished.stdout.lines().count() >= RECORDS);
        assert!(allocations < RECORDS / 20, "{job}: {allocations}");
    }
}
