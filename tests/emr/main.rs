//! `--runner emr`, through the real `aws` command. `tests/emr/run` starts this.
//!
//! moto mocks S3, and validates the requests to EMR. It never ends a step, so a stub simulates state changes.

#[path = "../cli/harness.rs"]
#[expect(dead_code, reason = "it also serves the tests of the command line")]
mod harness;
mod step;
mod stub;

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use harness::{RunningProcess, Sandbox, assert_contains_all, run, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use serde_json::{Value, json};

/// Returns one of the variables that `tests/emr/run` sets.
fn get_required_variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: use tests/emr/run"))
}

/// Runs `aws` with arguments that are separated by spaces, and returns its output.
#[track_caller]
fn run_aws(line: &str) -> String {
    assert!(get_required_variable("AWS_ENDPOINT_URL").starts_with("http://127.0.0.1:"));
    let mut command = Command::new("aws");
    run(command.args(line.split(' '))).assert_success().stdout
}

/// Returns a command that runs `word_count` on EMR.
fn create_emr_command(arguments: &str) -> Command {
    let mut command = Command::new(get_required_variable("EMR_TEST_JOB"));
    command.args(["--runner", "emr"]).args(arguments.split(' '));
    command.stdin(Stdio::null());
    command
}

/// A new bucket, with one file of text in `in`.
struct Bucket {
    name: &'static str,
    sandbox: Sandbox,
}

impl Bucket {
    fn new(name: &'static str) -> Self {
        let sandbox = Sandbox::with_input("to be or not\nto be\n");
        // A small dummy task binary is faster to upload.
        sandbox.write("binary", &std::fs::read("/bin/true").unwrap()[..4096]);
        run_aws(&format!("s3 mb s3://{name}"));
        run_aws(&format!(
            "s3 cp {} s3://{name}/in/a,b.txt",
            sandbox.path("in.txt").display()
        ));
        Self { name, sandbox }
    }

    fn create_command(&self, cluster: &str) -> Command {
        let name = self.name;
        let mut command = create_emr_command(&format!(
            "s3://{name}/in -o s3://{name}/out --cluster-id {cluster}"
        ));
        command
            .arg("--task-binary")
            .arg(self.sandbox.path("binary"));
        command
    }

    /// Returns a job whose requests to EMR go to `handler`.
    fn create_stubbed_command(
        &self,
        handler: impl FnMut(&str, Value) -> Value + Send + 'static,
    ) -> Command {
        let mut command = self.create_command("j-STUB");
        command.env("AWS_ENDPOINT_URL_EMR", stub::start_server(handler));
        command
    }

    fn list_keys(&self) -> Vec<String> {
        let query = "--query Contents[].Key --output json";
        serde_json::from_str(&run_aws(&format!(
            "s3api list-objects-v2 --bucket {} {query}",
            self.name
        )))
        .unwrap()
    }
}

/// Creates an empty object, as Hadoop's S3 clients do for a directory.
fn create_directory_marker(url: &str) {
    let (bucket, key) = url.trim_start_matches("s3://").split_once('/').unwrap();
    run_aws(&format!("s3api put-object --bucket {bucket} --key {key}"));
}

fn create_status_response(state: &str) -> Value {
    json!({ "Step": { "Status": { "State": state } } })
}

#[test]
fn submission_adds_step_and_uploads_files() {
    let bucket = Bucket::new("requests");
    let cluster = run_aws(
        "emr create-cluster --release-label emr-7.13.0 --instance-type m5.xlarge --instance-count 1 \
         --service-role role --ec2-attributes InstanceProfile=profile --query ClusterId --output text",
    );
    let cluster = cluster.trim();
    let _job = RunningProcess::start(bucket.create_command(cluster).args([
        "--parts",
        "3",
        "-D",
        "note=a, \"b\" $c",
    ]));

    let mut step = Value::Null;
    wait_until(|| {
        let response = run_aws(&format!(
            "emr list-steps --cluster-id {cluster} --query Steps[0] --output json"
        ));
        step = serde_json::from_str(&response).unwrap();
        !step.is_null()
    });
    assert_eq!(step["ActionOnFailure"], "CONTINUE");
    assert_eq!(step["Config"]["Jar"], "command-runner.jar");
    let args: Vec<String> = serde_json::from_value(step["Config"]["Args"].take()).unwrap();
    assert_eq!(args[..2], ["hadoop-streaming", "-files"]);
    assert_contains_all(
        &args.join("|"),
        &["|-D|note=a, \"b\" $c|", "|-numReduceTasks|3"],
    );
    let keys = bucket.list_keys();
    let shipped = Vec::from_iter(
        args[2]
            .split(',')
            .map(|url| url.replace("s3://requests/", "")),
    );
    assert!(shipped[0].ends_with("/mapreduce-binary"), "{shipped:?}");
    assert!(shipped.iter().all(|key| keys.contains(key)), "{keys:?}");
}

#[test]
fn completed_step_commits_output() {
    let bucket = Bucket::new("completed");
    create_directory_marker("s3://completed/in/empty/");
    let mut states = ["PENDING", "RUNNING", "COMPLETED"].into_iter();
    let mut args = Value::Null;
    let mut job = bucket.create_stubbed_command(move |operation, mut request| match operation {
        "AddJobFlowSteps" => {
            args = request["Steps"][0]["HadoopJarStep"]["Args"].take();
            json!({ "StepIds": ["s-1"] })
        }
        _ => {
            let state = states.next().unwrap();
            if state == "COMPLETED" {
                let args = Vec::<String>::deserialize(&args).unwrap();
                step::run_step(&args);
                let output = step::get_option(&args, "-output");
                create_directory_marker(&format!("{output}/result/out/"));
                create_directory_marker(&format!("{output}/events_$folder$"));
            }
            create_status_response(state)
        }
    });
    assert_contains_all(
        &run(&mut job).assert_success().stderr,
        &["2 records in", "4 keys"],
    );
    assert_eq!(
        bucket.list_keys(),
        [
            "in/a,b.txt",
            "in/empty/",
            "out/_SUCCESS",
            "out/part-r-00000"
        ]
    );
    assert_eq!(
        run_aws("s3 cp s3://completed/out/part-r-00000 -"),
        "be\t2\nnot\t1\nor\t1\nto\t2\n"
    );
}

#[test]
fn failed_step_reports_reason_and_log_location() {
    let bucket = Bucket::new("failed");
    let mut job = bucket.create_stubbed_command(|operation, _| match operation {
        "AddJobFlowSteps" => json!({ "StepIds": ["s-1"] }),
        _ => json!({ "Step": { "Status": {
            "State": "FAILED",
            "FailureDetails": { "Reason": "Insufficient capacity.", "LogFile": "s3://logs/s-1/" },
        } } }),
    });
    run(&mut job).assert_failure(
        1,
        &[
            "step s-1 of j-STUB ended as FAILED",
            "Insufficient capacity.",
            "s3://logs/s-1/",
        ],
    );
    assert_eq!(bucket.list_keys(), ["in/a,b.txt"]);
}

#[test]
fn ctrl_c_cancels_the_step() {
    let bucket = Bucket::new("cancelled");
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = requests.clone();
    let mut state = "RUNNING";
    let job = RunningProcess::start(&mut bucket.create_stubbed_command(
        move |operation, request| {
            log.lock().unwrap().push((operation.to_owned(), request));
            match operation {
                "AddJobFlowSteps" => json!({ "StepIds": ["s-1"] }),
                "CancelSteps" => {
                    state = "CANCELLED";
                    json!({ "CancelStepsInfoList": [{ "StepId": "s-1", "Status": "SUBMITTED" }] })
                }
                _ => create_status_response(state),
            }
        },
    ));
    wait_until(|| requests.lock().unwrap().len() > 1);
    kill_process(Pid::from_child(&job.child), Signal::INT).unwrap();
    assert_eq!(job.finish().status.signal(), Some(Signal::INT.as_raw()));

    let requests = requests.lock().unwrap();
    let (_, cancel) = requests
        .iter()
        .find(|request| request.0 == "CancelSteps")
        .unwrap();
    assert_eq!(
        (&cancel["ClusterId"], &cancel["StepIds"]),
        (&json!("j-STUB"), &json!(["s-1"]))
    );
    assert_eq!(bucket.list_keys(), ["in/a,b.txt"]);
}

#[test]
fn invalid_settings_are_refused_before_any_request() {
    for (arguments, reason) in [
        ("s3://b/in -o s3://b/out", "needs `--cluster-id`"),
        (
            "s3://b/in -o s3://b/out --cluster-id j-1",
            "dynamically linked",
        ),
        (
            "in.txt -o s3://b/out --cluster-id j-1 --task-binary /bin/true",
            "but in.txt is not",
        ),
    ] {
        run(&mut create_emr_command(arguments)).assert_failure(2, &[reason]);
    }
}
