//! Dropped connections, error responses and killed jobs.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use crate::bucket::Bucket;
use crate::proxy::{self, Fault};
use crate::{create_copy_command, get_copy_job, run_command};

#[test]
fn dropped_connections_and_server_errors_are_retried() {
    let bucket = Bucket::new("flaky");
    let text: String = (0..30_000)
        .map(|number| format!("{number:100}\n"))
        .collect();
    bucket.put("in", &text);
    let counts = Arc::new([0, 0].map(AtomicUsize::new));
    let requests = Arc::new(Mutex::new(Vec::new()));
    let proxy_counts = Arc::clone(&counts);
    let log = Arc::clone(&requests);
    let endpoint = proxy::start(move |request| {
        log.lock().unwrap().push(request.to_owned());
        if request == "GET /flaky/in" && proxy_counts[0].fetch_add(1, SeqCst) < 4 {
            Fault::TruncateResponse
        } else if request.contains("partNumber") && proxy_counts[1].fetch_add(1, SeqCst) < 2 {
            Fault::Status(503)
        } else {
            Fault::None
        }
    });
    run_command(
        create_copy_command(&bucket.url("in"), &bucket.url("out"))
            .env("AWS_ENDPOINT_URL", endpoint),
    )
    .unwrap();
    assert!(counts[0].load(SeqCst) > 4 && counts[1].load(SeqCst) > 2);
    assert!(bucket.get("out/part-m-00000") == text);

    let requests = requests.lock().unwrap();
    let mut writes = requests
        .iter()
        .filter(|request| request.contains("/out/") && !request.contains("_COMMITTING"));
    assert_eq!(writes.next_back().unwrap(), "PUT /flaky/out/_SUCCESS");
}

#[test]
fn failed_upload_preserves_earlier_result() {
    let bucket = Bucket::new("refusing");
    for (key, text) in [
        ("in", "new\n"),
        ("kept/part-m-00000", "old\n"),
        ("kept/_SUCCESS", ""),
    ] {
        bucket.put(key, text);
    }
    let endpoint = proxy::start(|request| {
        if request.contains("partNumber") {
            Fault::Status(500)
        } else {
            Fault::None
        }
    });
    let mut command = create_copy_command(&bucket.url("in"), &bucket.url("kept"));
    command.envs([
        ("AWS_ENDPOINT_URL", &*endpoint),
        ("AWS_MAX_ATTEMPTS", "2"),
        ("COPY_OVERWRITE", "1"),
    ]);
    let error = run_command(&mut command).unwrap_err();
    assert!(
        error.contains("cannot write to s3://refusing/kept"),
        "{error}"
    );
    assert_eq!(bucket.list_keys("kept/"), ["_SUCCESS", "part-m-00000"]);
    assert_eq!(bucket.get("kept/part-m-00000"), "old\n");
    bucket.assert_no_open_uploads("kept/");
}

#[test]
fn prefix_is_readable_when_head_is_forbidden() {
    let bucket = Bucket::new("scoped");
    bucket.put("in/a", "line\n");
    let endpoint = proxy::start(|request| {
        if request == "HEAD /scoped/in" {
            Fault::Status(403)
        } else {
            Fault::None
        }
    });
    let mut command = create_copy_command(&bucket.url("in"), &bucket.url("out"));
    run_command(command.env("AWS_ENDPOINT_URL", endpoint)).unwrap();
    assert_eq!(bucket.get("out/part-m-00000"), "line\n");
}

/// The rerun waits for the killed job's lease to expire.
#[test]
fn output_of_job_killed_during_commit_is_refused_until_rerun() {
    let bucket = Bucket::new("killed");
    bucket.put("in", "line\n");
    let (sender, committing) = mpsc::channel();
    let endpoint = proxy::start(move |request| {
        if !request.ends_with("_SUCCESS") {
            return Fault::None;
        }
        let _ = sender.send(());
        Fault::Status(503)
    });
    let mut job = create_copy_command(&bucket.url("in"), &bucket.url("out"));
    let mut job = job.env("AWS_ENDPOINT_URL", endpoint).spawn().unwrap();
    let reached = committing.recv_timeout(std::time::Duration::from_secs(60));
    job.kill().unwrap();
    job.wait().unwrap();
    reached.unwrap();
    assert_eq!(bucket.list_keys("out/"), ["_COMMITTING", "part-m-00000"]);

    for input in ["out", "out/part-*", "o?t"] {
        let error = get_copy_job()
            .input(bucket.url(input))
            .collect()
            .unwrap_err();
        assert!(error.to_string().contains("not finished"), "{error}");
    }
    run_command(&mut create_copy_command(
        &bucket.url("in"),
        &bucket.url("out"),
    ))
    .unwrap();
    assert_eq!(bucket.list_keys("out/"), ["_SUCCESS", "part-m-00000"]);
}
