//! What flows add to the command line: `--check`, `--explain` and checkpoints.

use crate::harness::{
    RunningProcess, Sandbox, assert_contains_all, count_rows_and_sum, generate_number_lines, run,
};

#[test]
fn check_names_key_and_cause_and_writes_nothing() {
    let sandbox = Sandbox::with_input(generate_number_lines(16));
    sandbox
        .run("averaged in.txt --keys 1 -o out --check")
        .assert_failure(1, &["key \"0\"", "likely cause: it is not associative"]);

    let job = sandbox.run("saved in.txt --keys 1 -o out --check");
    assert_contains_all(&job.stderr, &["runs on a sample agree: 16 in, 1 out"]);
    assert_eq!(job.assert_success().stdout, "");
    assert_eq!(sandbox.list_directory(""), ["in.txt"]);
}

#[test]
fn explain_needs_no_input_and_runs_nothing() {
    let sandbox = Sandbox::new();
    let explain = |flags| {
        sandbox
            .run(&format!("looped {flags}"))
            .assert_success()
            .stdout
    };
    assert_contains_all(
        &explain("--rounds 7 --explain absent.txt -o out"),
        &["repeat 7 times", "=> output of (String, u64)\n"],
    );
    assert!(explain("--explain=dot").starts_with("digraph job {\n"));
    assert!(sandbox.list_directory("").is_empty());
}

#[test]
fn killed_job_resumes_unless_params_differ() {
    for (flags, keys, resumes) in [
        ("--keys 5 --threads 1 --memory 1MiB", 5, true),
        ("--keys 6", 6, false),
    ] {
        let sandbox = Sandbox::with_input(generate_number_lines(1000));
        let killed =
            RunningProcess::start(&mut sandbox.command("saved in.txt -o out --hang --keys 5"));
        sandbox.wait_until_hanging();
        drop(killed);

        sandbox.write("go", "");
        let job = sandbox
            .run(&format!("saved in.txt -o out --hang {flags}"))
            .assert_success();
        let resumed = job.stderr.contains("resumed from the checkpoint `pairs`");
        assert_eq!(resumed, resumes, "{}", job.stderr);
        assert_contains_all(&job.stderr, &["1,000 records in"]);
        assert_eq!(
            count_rows_and_sum(&sandbox.read_result("out")),
            (keys, 1000)
        );
        assert_eq!(sandbox.list_directory(""), ["go", "in.txt", "out"]);
    }
}

#[test]
fn change_in_directory_parameter_invalidates_checkpoint() {
    for (suffix, resumes) in [("1", true), ("2", false)] {
        let sandbox = Sandbox::with_input("a\n");
        sandbox.write("side data/suffix", "1");
        let mut command = sandbox.command("suffixed in.txt -o out --directory");
        command.arg("side data");
        sandbox.write("fail", "");
        run(&mut command).assert_failure(1, &["injected failure"]);

        std::fs::remove_file(sandbox.path("fail")).unwrap();
        if !resumes {
            sandbox.write("side data/suffix", suffix);
        }
        let job = run(&mut command).assert_success();
        assert_eq!(job.stderr.contains("resumed from"), resumes);
        assert_eq!(sandbox.read_result("out"), format!("a\t{suffix}\n"));
    }
}

#[test]
fn report_has_spills_and_hot_key_of_join() {
    let sandbox = Sandbox::with_input(generate_number_lines(3000));
    let job = sandbox.run("held in.txt --keys 1 --value-bytes 500 --memory 256KiB");
    let stage = job
        .stderr
        .split("\n  stage ")
        .find(|stage| stage.contains("join"));
    assert_contains_all(
        stage.expect(&job.stderr),
        &["3,001 in, 1 out", "hot key \"0\": 3,001 values"],
    );
    assert!(job.spill_count() > 0);
}
