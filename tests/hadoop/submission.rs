//! Validation before a job is submitted, and the commit after it.

use crate::data::generate_text;
use crate::harness::{assert_contains_all, run};
use crate::sandbox::HadoopSandbox;

#[test]
fn unsupported_inputs_and_settings_are_refused() {
    let sandbox = HadoopSandbox::new();
    sandbox.write("in.parquet", "");
    let directory_url = format!("file://{}", sandbox.path("").display());
    for (line, reason) in [
        ("word_count", "cannot read standard input"),
        (
            &format!("sessions {directory_url}/in.parquet"),
            "is Parquet",
        ),
        ("custom_sink data/text", "a custom sink"),
        (
            "word_count data/text -D mapreduce.job.reduces=2",
            "use `--parts`",
        ),
        (
            "word_count data/text -D mapreduce.job.output.key.comparator.class=Mine",
            "overrides the shuffle's comparator",
        ),
        (
            "word_count data/text -D mapreduce.output.textoutputformat.separator=;",
            "use `--output-format`",
        ),
        (
            "word_count data/text -D mapreduce.input.linerecordreader.line.maxlength=9",
            "parses its own records",
        ),
        (
            "word_count data/text -D fs.local.block.size=9",
            "use `--split-size`",
        ),
        ("word_count data/text --threads 2", "--threads"),
        ("word_count data/text --delimiter ;", "--delimiter"),
        (
            "word_count data/text --checkpoint-dir saved",
            "--checkpoint-dir",
        ),
        ("word_count data/text --cluster-id j-1", "--cluster-id"),
        ("fixture:routed data/text -o out --parts 2", "--parts"),
        (
            "word_count data/text --task-binary nowhere",
            "cannot read the task binary nowhere",
        ),
    ] {
        run(&mut sandbox.cluster_command(line)).assert_failure(2, &[reason]);
    }
    sandbox.assert_no_workspace();
}

#[test]
fn missing_hadoop_command_or_jar_is_reported() {
    let sandbox = HadoopSandbox::new();
    let run_job = || {
        let mut command = sandbox.cluster_command("word_count data/text");
        run(command
            .env("PATH", sandbox.path("hadoop/bin"))
            .env_remove("HADOOP_HOME"))
    };
    run_job().assert_failure(1, &["no `hadoop` command", "HADOOP_HOME"]);
    sandbox.write("hadoop/bin/hadoop", "");
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(sandbox.path("hadoop/bin/hadoop"), executable).unwrap();
    run_job().assert_failure(1, &["no hadoop-streaming jar", "HADOOP_STREAMING_JAR"]);
}

#[test]
fn explain_prints_the_commands_and_runs_none() {
    let sandbox = HadoopSandbox::new();
    sandbox.write("in.txt", "0123456789".repeat(1000));
    let mut command =
        sandbox.cluster_command("word_count in.txt -o out --split-size 1000 --explain");
    let commands = run(command.args(["-D", "mapreduce.job.queuename=night shift"]))
        .assert_success()
        .stdout;
    let phrases = [
        "/bin/hadoop jar ",
        "hadoop-streaming-",
        " -D 'mapreduce.job.queuename=night shift' ",
    ];
    assert_contains_all(&commands, &phrases);
    // One reducer for every two splits.
    assert_contains_all(&commands, &[" -numReduceTasks 5\n"]);
    assert_eq!(sandbox.list_directory(""), ["data", "in.txt"]);
}

#[test]
fn overwrite_replaces_only_a_previous_output() {
    let sandbox = HadoopSandbox::new();
    sandbox.write("in.txt", generate_text(10));
    sandbox.write("submitted/part-r-00007", "earlier");
    sandbox.write("foreign/notes.txt", "mine");
    let line = format!(
        "word_count file://{0}/in.txt -o file://{0}",
        sandbox.path("").display()
    );
    run(&mut sandbox.cluster_command(&format!("{line}/submitted")))
        .assert_failure(1, &["--overwrite"]);
    run(&mut sandbox.cluster_command(&format!("{line}/foreign --overwrite")))
        .assert_failure(1, &["notes.txt"]);
    run(&mut sandbox.cluster_command(&format!("{line} --overwrite")))
        .assert_failure(1, &["contains the input"]);
    std::fs::create_dir_all(sandbox.path("busy/_temporary/1")).unwrap();
    run(&mut sandbox.cluster_command(&format!("{line}/busy --overwrite")))
        .assert_failure(1, &["_temporary/1/"]);
    let side_file_line = line.replace(
        "word_count",
        "top_words --stop-words submitted/part-r-00007",
    );
    run(&mut sandbox.cluster_command(&format!("{side_file_line}/submitted --overwrite")))
        .assert_failure(1, &["contains the input"]);
    assert_eq!(sandbox.read("submitted/part-r-00007"), "earlier");
    sandbox.assert_matches_local("word_count in.txt --overwrite");
}

#[test]
fn input_path_accepts_parent_components() {
    let sandbox = HadoopSandbox::new();
    sandbox.write("dir/in.txt", generate_text(300));
    sandbox.assert_matches_local("word_count dir/../dir/in.txt --split-size 2000 --parts 1");
}
