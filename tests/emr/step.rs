//! Simulates a step with one map task and one reducer, so that the driver finds an output in S3.
//!
//! It shows only that the files which a step names are sufficient. `tests/hadoop` tests the tasks.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::harness::Sandbox;
use crate::{get_required_variable, run_aws};

/// A mock of the two `hadoop fs` operations that a task uses. `-put` commits immediately.
const HADOOP: &str = r#"#!/bin/sh
case $2 in
    -cat) exec aws s3 cp "$3" - ;;
    -put) exec aws s3 cp --recursive --quiet _temporary/attempt "$OUTPUT" ;;
    *) exit 1 ;;
esac
"#;

pub fn get_option<'a>(args: &'a [String], name: &str) -> &'a str {
    &args[args.iter().position(|arg| arg == name).unwrap() + 1]
}

pub fn run_step(args: &[String]) {
    let get_option = |name| get_option(args, name);
    let node = Sandbox::new();
    for url in get_option("-files").split(',') {
        run_aws(&format!("s3 cp {url} {}", node.path("").display()));
    }
    // The test shipped a dummy binary.
    fs::remove_file(node.path("mapreduce-binary")).unwrap();
    std::os::unix::fs::symlink(
        get_required_variable("EMR_TEST_JOB"),
        node.path("mapreduce-binary"),
    )
    .unwrap();
    node.write("bin/hadoop", HADOOP);
    fs::set_permissions(node.path("bin/hadoop"), PermissionsExt::from_mode(0o755)).unwrap();

    let run_task = |role, input: &[u8]| {
        node.write("input", input);
        let output = get_option("-output");
        let mut words = get_option(role).split(' ');
        let result = Command::new(words.next().unwrap())
            .args(words)
            .current_dir(node.path(""))
            .stdin(File::open(node.path("input")).unwrap())
            .env("HADOOP_HOME", node.path(""))
            .env("OUTPUT", output)
            .env("mapreduce_task_ismap", (role == "-mapper").to_string())
            .env("mapreduce_task_partition", "0")
            .env(
                "mapreduce_map_input_file",
                format!("{}/0", get_option("-input")),
            )
            .env(
                "mapreduce_task_output_dir",
                format!("{output}/_temporary/1/_temporary/attempt"),
            )
            .output()
            .unwrap();
        assert!(
            result.status.success(),
            "{}",
            String::from_utf8_lossy(&result.stderr)
        );
        result.stdout
    };
    run_task("-reducer", &sort_records(&run_task("-mapper", b"")));
}

/// Sorts Streaming's `rawbytes` records by key.
fn sort_records(mut bytes: &[u8]) -> Vec<u8> {
    let find_field_end = |bytes: &[u8], offset: usize| {
        offset + 4 + u32::from_be_bytes(bytes[offset..offset + 4].try_into().unwrap()) as usize
    };
    let mut records = Vec::new();
    while !bytes.is_empty() {
        let key_end = find_field_end(bytes, 0);
        let record = bytes.split_off(..find_field_end(bytes, key_end)).unwrap();
        records.push((&record[4..key_end], record));
    }
    records.sort();
    records
        .iter()
        .flat_map(|(_, record)| *record)
        .copied()
        .collect()
}
