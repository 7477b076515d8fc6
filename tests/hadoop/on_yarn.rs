//! Jobs on YARN, with their files in HDFS.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

use crate::data::{generate_text, generate_visits, generate_weather};
use crate::harness::{
    ProcessOutput, RunningProcess, assert_contains_all, example_path, run, wait_until,
};
use crate::sandbox::{HadoopSandbox, extract_report_counts};

/// A sandbox whose directory `in` has a copy in HDFS.
struct YarnSandbox {
    sandbox: HadoopSandbox,
    /// The parent of the copy.
    hdfs_directory: String,
}

impl YarnSandbox {
    fn with_inputs(sandbox: HadoopSandbox, files: &[(&str, &str)]) -> Self {
        for (name, contents) in files {
            sandbox.write(&format!("upload/in/{name}"), contents);
        }
        let directory = sandbox.path("");
        let hdfs_directory = format!("/test{}", directory.file_name().unwrap().display());
        sandbox.run_hadoop_command(&format!("hadoop fs -put upload {hdfs_directory}"));
        Self {
            sandbox,
            hdfs_directory,
        }
    }

    /// In `line`, `@` stands for the directory that holds `in`.
    fn cluster_command(&self, line: &str) -> std::process::Command {
        self.sandbox
            .cluster_command(&line.replace('@', &format!("hdfs://{}", self.hdfs_directory)))
    }

    /// Asserts that the job has the same result as a local run, and leaves nothing else in HDFS.
    #[track_caller]
    fn assert_matches_local(&self, line: &str, extra_arguments: &[&str]) -> ProcessOutput {
        let local = format!("{} -o local", line.replace('@', "upload"));
        let local = run(&mut self.sandbox.local_command(&local)).assert_success();
        let output = "it's $HOME, [out]";
        let mut command = self.cluster_command(line);
        let on_cluster = run(command
            .args(extra_arguments)
            .args(["-o", &format!("{}/{output}", self.hdfs_directory)]))
        .assert_success();
        assert_eq!(self.download_hdfs_directory(), ["in", output]);
        self.sandbox
            .assert_same_files(&format!("fetched/{output}"), "local");
        assert_eq!(
            extract_report_counts(&on_cluster),
            extract_report_counts(&local)
        );
        on_cluster
    }

    /// Copies `hdfs_directory` to `fetched`, and returns the names in it.
    fn download_hdfs_directory(&self) -> Vec<String> {
        self.sandbox
            .run_hadoop_command(&format!("hadoop fs -get {} fetched", self.hdfs_directory));
        self.sandbox.list_directory("fetched")
    }

    /// Returns YARN's listing of the job that has this name.
    fn find_application(&self, name: &str) -> String {
        let jobs = self
            .sandbox
            .run_hadoop_command("yarn application -list -appStates ALL");
        let job = jobs.lines().find(|job| job.contains(name));
        job.expect(&jobs).into()
    }

    fn find_job_id(&self, name: &str) -> String {
        let application = self.find_application(name);
        let id = application.split_whitespace().next().unwrap();
        id.replace("application", "job")
    }
}

/// Runs `word_count`, but kills the first attempt of a map after part of its input, and
/// that of a reducer when it has written all of its files.
const FAULT_INJECTOR: &str = r#"#!/bin/sh
case $mapreduce_task_attempt_id in
    *_m_000000_0)
        touch "$MARKER_DIRECTORY/map"
        { head -c 300000 <&4; sleep 2; } | timeout -s KILL 1 "$JOB" "$@" 4<&0 ;;
    *_r_000000_0)
        "$JOB" "$@" && rm "$MAPREDUCE_TASK/done" && touch "$MARKER_DIRECTORY/reduce"
        kill -KILL $$ ;;
    *) exec "$JOB" "$@" ;;
esac
"#;

#[test]
fn killed_attempts_do_not_affect_output() {
    let yarn = YarnSandbox::with_inputs(
        HadoopSandbox::on_yarn(),
        &[("a b,c.txt", &generate_text(50_000))],
    );
    let script = FAULT_INJECTOR
        .replace("$JOB", example_path("word_count").to_str().unwrap())
        .replace("$MARKER_DIRECTORY", yarn.sandbox.path("").to_str().unwrap());
    yarn.sandbox.write("fault-injector", script);
    yarn.assert_matches_local(
        "word_count @/in --split-size 600KB --parts 1",
        &["--task-binary", "fault-injector"],
    );
    assert!(yarn.sandbox.path("map").exists() && yarn.sandbox.path("reduce").exists());
}

#[test]
fn glob_input_matches_local_run() {
    let records = generate_weather(300);
    let files = [
        ("1.txt", &*records),
        ("deep/2.txt", &records[..940]),
        ("3.log", "no"),
        ("_4.txt", "no"),
    ];
    YarnSandbox::with_inputs(HadoopSandbox::on_yarn(), &files)
        .assert_matches_local("max_temperature @/in/**/*.txt --parts 2", &[]);
}

#[test]
fn split_csv_input_matches_local_run() {
    let yarn = YarnSandbox::with_inputs(
        HadoopSandbox::on_yarn(),
        &[("visits.csv", &generate_visits(2000))],
    );
    yarn.assert_matches_local("sessions @/in/visits.csv --split-size 40KB --parts 1", &[]);
}

#[test]
fn join_matches_local_run() {
    let users = String::from_iter((0..80).map(|user| format!("{user},s{}\n", user % 7)));
    let files = [
        ("visits.csv", &*generate_visits(500)),
        ("users.csv", &format!("user_id,segment\n{users}")),
    ];
    let line = "join --input visits=@/in/visits.csv --input users=@/in/users.csv";
    YarnSandbox::with_inputs(HadoopSandbox::on_yarn(), &files).assert_matches_local(line, &[]);
}

#[test]
fn slow_task_sends_heartbeats_and_counters() {
    let yarn = YarnSandbox::with_inputs(
        HadoopSandbox::on_yarn(),
        &[("commands", "a\nreduce sleep 12\n")],
    );
    let properties = [
        "mapreduce.job.name=slow_job",
        "mapreduce.task.timeout=9000",
        "mapreduce.reduce.maxattempts=1",
        "mapreduce.task.timeout.check-interval-ms=200",
        "mapreduce.task.progress-report.interval=200",
    ];
    let report = yarn.assert_matches_local(
        "fixture:scripted @/in",
        &properties.map(|property| ["-D", property]).concat(),
    );
    assert_contains_all(&report.stderr, &["counter bytes, in all: 16"]);
    let status = yarn.sandbox.run_hadoop_command(&format!(
        "mapred job -status {}",
        yarn.find_job_id("slow_job")
    ));
    assert_contains_all(&status, &["bytes  in all=16"]);
}

#[test]
fn mapper_error_reports_file_and_line() {
    let yarn = YarnSandbox::with_inputs(HadoopSandbox::on_yarn(), &[("commands", "a\nmap fail\n")]);
    let mut command =
        yarn.cluster_command("fixture:scripted @/in -o @/out -D mapreduce.map.maxattempts=1");
    run(&mut command).assert_failure(1, &["/in/commands:2: scripted failure", "job_"]);
    assert_eq!(yarn.download_hdfs_directory(), ["in"]);
}

#[test]
fn ctrl_c_kills_the_job() {
    let sandbox = HadoopSandbox::on_yarn();
    let pid_file = sandbox.path("task.pid");
    let yarn = YarnSandbox::with_inputs(
        sandbox,
        &[("commands", &format!("map hang {}", pid_file.display()))],
    );
    let job = RunningProcess::start(
        &mut yarn
            .cluster_command("fixture:scripted @/in -o @/out -D mapreduce.job.name=cancelled_job"),
    );
    wait_until(|| pid_file.metadata().is_ok_and(|metadata| metadata.len() > 0));
    kill_process(Pid::from_child(&job.child), Signal::INT).unwrap();
    assert_eq!(job.finish().status.signal(), Some(Signal::INT.as_raw()));

    let task = format!("/proc/{}", yarn.sandbox.read("task.pid"));
    wait_until(|| !Path::new(&task).exists());
    wait_until(|| yarn.find_application("cancelled_job").contains("KILLED"));
    assert_eq!(yarn.download_hdfs_directory(), ["in"]);
}

#[test]
fn existing_directory_keeps_permissions_and_contents() {
    let files = [
        ("empty/empty.txt", ""),
        ("uncommitted/_COMMITTING", ""),
        ("uncommitted/part-r-00000", "half"),
    ];
    let yarn = YarnSandbox::with_inputs(HadoopSandbox::on_yarn(), &files);
    let YarnSandbox {
        sandbox,
        hdfs_directory,
    } = &yarn;
    sandbox.run_hadoop_command(&format!(
        "hadoop fs -mkdir -p {hdfs_directory}/busy/_temporary/1 {hdfs_directory}/in/empty/dir {hdfs_directory}/out"
    ));
    run(&mut yarn.cluster_command("word_count @/in/empty -o @/busy --overwrite"))
        .assert_failure(1, &["_temporary/1/"]);
    run(&mut yarn.cluster_command("word_count @/in -o @/out"))
        .assert_failure(1, &["has not finished"]);

    sandbox.run_hadoop_command(&format!("hadoop fs -chmod 710 {hdfs_directory}/out"));
    sandbox.run_hadoop_command(&format!("hadoop fs -chgrp auditors {hdfs_directory}/out"));
    run(&mut yarn.cluster_command("word_count @/in/empty -o @/out")).assert_success();
    let permissions = sandbox.run_hadoop_command(&format!(
        "hadoop fs -stat %a,%g {hdfs_directory}/out {hdfs_directory}/out/_SUCCESS"
    ));
    assert_eq!(permissions.lines().next(), Some("710,auditors"));
}
