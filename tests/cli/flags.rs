//! Inputs, flags, help and the closing report.

use std::fs::File;

use crate::harness::{Sandbox, assert_contains_all, generate_number_lines, run};

#[test]
fn inputs_are_files_directories_globs_and_stdin() {
    let sandbox = Sandbox::with_input("file\n");
    sandbox.write("dir/deep/a", "directory\n");
    sandbox.write("x1.log", "glob\n");
    sandbox.write("piped", "stdin\n");
    let with_stdin = |line| {
        let stdin = File::open(sandbox.path("piped")).unwrap();
        run(sandbox.command(line).stdin(stdin))
            .assert_success()
            .stdout
    };
    assert_eq!(
        with_stdin("copy in.txt dir -q - x*.log"),
        "file\ndirectory\nstdin\nglob\n"
    );
    assert_eq!(with_stdin("copy"), "stdin\n");
    assert_eq!(with_stdin("copy in.txt"), "file\n");
}

#[test]
fn accepts_any_line_ending_and_empty_input() {
    for (input, expected) in [("\u{feff}a\r\nb\ra\nb", "a\t2\nb\t2\n"), ("", "")] {
        let sandbox = Sandbox::with_input(input);
        sandbox.run("scripted in.txt -o out").assert_success();
        assert_eq!(sandbox.read_result("out"), expected);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn paths_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;

    let sandbox = Sandbox::new();
    let [input, output] =
        [b"caf\xe9 a=b", b"out\xff put"].map(|name| std::ffi::OsStr::from_bytes(name));
    std::fs::write(sandbox.path("").join(input), "a\n").unwrap();
    run(sandbox.command("copy -o").args([output, input])).assert_success();
    let part = sandbox.path("").join(output).join("part-m-00000");
    assert_eq!(std::fs::read(part).unwrap(), b"a\n");
}

#[test]
fn output_directory_has_parts_and_success_marker() {
    let sandbox = Sandbox::with_input(generate_number_lines(500));
    let expected = sandbox.run("scripted in.txt").assert_success().stdout;
    let job = sandbox
        .run("scripted in.txt -o out --parts 3 --total-order")
        .assert_success();
    assert_eq!(job.stdout, "");
    assert_eq!(
        sandbox.list_directory("out"),
        ["_SUCCESS", "part-r-00000", "part-r-00001", "part-r-00002"]
    );
    assert_eq!(sandbox.read_result("out"), expected);

    sandbox
        .run("scripted in.txt -o out --overwrite --output-format jsonl --compress gzip")
        .assert_success();
    assert_eq!(
        sandbox.list_directory("out"),
        ["_SUCCESS", "part-r-00000.jsonl.gz"]
    );
}

#[test]
fn resource_flags_do_not_change_result() {
    let sandbox = Sandbox::with_input(generate_number_lines(5000).repeat(2));
    let in_memory = sandbox.run("scripted in.txt --threads 1").assert_success();
    let spilled =
        sandbox.run("scripted in.txt --threads 3 --split-size 1k --memory 64KiB --temp-dir .");
    assert_eq!(spilled.stdout, in_memory.stdout);
    assert!(spilled.spill_count() > 0 && in_memory.spill_count() == 0);
}

#[test]
fn input_settings_apply_to_all_inputs_or_to_one() {
    let sandbox = Sandbox::with_input(b"caf\xe9|1\n");
    sandbox.write("b.txt", "café|1\n");
    let flags = "--input-format csv --delimiter pipe --header --no-header --encoding latin1";
    let job = sandbox.run(&format!(
        "rows in.txt b.txt::encoding=utf-8 {flags} --output-format csv --bom"
    ));
    assert_eq!(
        job.assert_success().stdout,
        "\u{feff}key_1,key_2,value\ncafé!,1,2\n"
    );
}

#[test]
fn flags_override_builder_settings() {
    let sandbox = Sandbox::with_input("given\n");
    sandbox.write("preset.txt", "preset\n");
    sandbox.run("preset").assert_success();
    assert_eq!(sandbox.list_directory("preset").len(), 3);
    assert_eq!(sandbox.read_result("preset"), "preset\t1\n");

    sandbox
        .run("preset in.txt -o out --parts 1")
        .assert_success();
    assert_eq!(sandbox.list_directory("out").len(), 2);
    assert_eq!(sandbox.read_result("out"), "given\t1\n");
}

#[test]
fn report_has_records_keys_counters_and_stages() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "dir/a",
        generate_number_lines(100) + &"hot\n".repeat(2000) + "map fail\n",
    );
    sandbox.write("dir/_notes", "");
    let job = sandbox
        .run("scripted dir -o out --max-bad-records 1")
        .assert_success();
    assert_contains_all(
        &job.stderr,
        &[
            "scripted: 2,101 records in (8.1 KiB), 101 keys, 101 records out (499 B), ",
            "s\n  stage 1 (map): 2,101 in, 2,100 out, ",
            "s\n  stage 2 (reduce, write): 2,100 in, 101 out, ",
            "s\n    hot key \"hot\": 2,000 values\n",
            "  counter bytes: 6,198\n",
            "  skipped 1 name (starting with `_` or `.`, or not a regular file)\n",
            "  1 bad record skipped\n",
        ],
    );
}

#[test]
fn quiet_prints_only_results() {
    let job = Sandbox::with_input("a\n")
        .run("scripted in.txt --quiet")
        .assert_success();
    assert_eq!((&*job.stdout, &*job.stderr), ("a\t1\n", ""));
}

#[test]
fn quiet_still_counts_skipped_files_but_not_markers() {
    let sandbox = Sandbox::with_input("a\n");
    sandbox.run("scripted in.txt -o dir").assert_success();
    assert_eq!(sandbox.run("copy dir -q").assert_success().stderr, "");

    sandbox.write("dir/_notes", "b\n");
    let stderr = sandbox.run("copy dir -q").assert_success().stderr;
    assert!(stderr.starts_with("copy: skipped 1 "), "{stderr}");
    assert_eq!(stderr.lines().count(), 1, "{stderr}");
}

#[test]
fn quiet_still_counts_skipped_rows() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "a,1\n,\nb,2\n");
    let stderr = sandbox
        .run("rows in.csv --no-header -q")
        .assert_success()
        .stderr;
    assert!(stderr.starts_with("rows: skipped 1 row"), "{stderr}");
    assert_eq!(stderr.lines().count(), 1, "{stderr}");
}

#[test]
fn runner_flag_overrides_settings_of_another_runner() {
    let sandbox = Sandbox::with_input("a\n");
    let job = sandbox.run("preset_property in.txt");
    job.assert_failure(2, &["`hadoop_property`", "--runner hadoop"]);
    let job = sandbox.run("preset_property in.txt --runner local");
    assert_eq!(job.assert_success().stdout, "a\t1\n");
}

#[test]
fn help_starts_with_job_doc_comment() {
    let help = Sandbox::new()
        .run("scripted --help")
        .assert_success()
        .stdout;
    let about =
        "Counts lines, and executes directives.\n\nIts manual has a second paragraph.\n\nUsage: ";
    assert!(help.starts_with(about), "{help}");
    assert_contains_all(
        &help,
        &["\nOutput:\n", "-o, --output <DIR>", "--memory <SIZE>"],
    );
}

#[test]
fn usage_error_has_status_2_and_remedy() {
    let sandbox = Sandbox::with_input("a\n");
    for (flags, substring) in [
        ("--thread 2", "--threads"),
        ("--threads two", "--threads"),
        ("--threads 0", "at least 1"),
        ("--parts 0", "--parts must be from 1"),
        ("--memory lots", "128MiB"),
        ("--memory 512", "512MiB"),
        ("--output-format xml", "jsonl"),
        ("--input-format xml", "jsonl"),
        ("--encoding klingon", "windows-1252"),
        ("--bom", "--output-format csv"),
        ("--input in.txt", "NAME=PATH"),
        ("--input users=in.txt", "`users`"),
        ("in.txt::no-heder", "no-header"),
        ("-D a=b", "--runner hadoop"),
        ("--runner local --task-binary job", "--runner hadoop"),
        ("--runner hadoop --cluster-id j-1", "--runner emr"),
        ("--runner hadoop --threads 2", "--runner local"),
        ("--checkpoint-dir saved", "no checkpoint"),
        ("-o other", "multiple times"),
    ] {
        sandbox
            .run(&format!("scripted in.txt -o out {flags}"))
            .assert_failure(2, &[substring]);
        assert_eq!(sandbox.list_directory(""), ["in.txt"]);
    }
}

#[test]
fn report_of_debug_build_names_release_flag() {
    let sandbox = Sandbox::with_input("a\n");
    let stderr = sandbox.run("copy in.txt").assert_success().stderr;
    assert_eq!(
        stderr.contains("`--release`"),
        cfg!(debug_assertions),
        "{stderr}"
    );
}
