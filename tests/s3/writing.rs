//! Prefixes as outputs.

use std::sync::{Arc, Barrier};

use mapreduce_core::prelude::*;

use crate::bucket::Bucket;
use crate::get_copy_job;
use crate::harness::{create_generator_job, create_number_input, create_record_job, map_numbers};

fn create_word_job(word: &str) -> Job<String, ()> {
    create_record_job([(word.to_owned(), ())])
}

#[test]
fn large_part_uses_multipart_upload() {
    let bucket = Bucket::new("large");
    let line = |number: u64| format!("{number:1000}");
    let job = create_generator_job(11_000, move |number, out: &mut Emit<String, ()>| {
        out.emit(line(number), ())
    });
    let temp = tempfile::tempdir().unwrap();
    job.temp_dir(temp.path())
        .output(bucket.url("out/"))
        .run()
        .unwrap();
    assert_eq!(temp.path().read_dir().unwrap().count(), 0);
    assert_eq!(bucket.list_keys("out/"), ["_SUCCESS", "part-m-00000"]);
    assert!(
        bucket.get_headers("out/part-m-00000").contains("-3\""),
        "the ETag ends with the upload's part count"
    );
    assert!(
        bucket
            .get("out/part-m-00000")
            .lines()
            .eq((0..11_000).map(line))
    );

    let read = get_copy_job()
        .input(bucket.url("out"))
        .threads(3)
        .collect()
        .unwrap();
    assert!(
        read.into_iter()
            .map(|(key, ())| key)
            .eq((0..11_000).map(line))
    );
}

#[test]
fn result_is_replaced_only_with_overwrite_and_on_success() {
    let bucket = Bucket::new("overwrite");
    bucket.put("out/", "");
    bucket.put("out2/mine", "a neighbour");
    let old = map_numbers(|number, out: &mut Emit<u64, ()>| out.emit(number, ())).shuffle();
    old.input(create_number_input(1))
        .parts(2)
        .output(bucket.url("out"))
        .run()
        .unwrap();
    let keys = || {
        Vec::from_iter(
            bucket
                .list_keys("out/")
                .into_iter()
                .filter(|key| !key.is_empty()),
        )
    };
    let before = keys();
    assert_eq!(before, ["_SUCCESS", "part-r-00000", "part-r-00001"]);

    let error = create_word_job("new")
        .output(bucket.url("out"))
        .run()
        .unwrap_err();
    assert!(error.to_string().contains("--overwrite"), "{error}");
    create_word_job("line\nbreak")
        .output(bucket.url("out"))
        .overwrite(true)
        .run()
        .unwrap_err();
    assert_eq!(keys(), before);

    create_word_job("new")
        .output(bucket.url("out"))
        .overwrite(true)
        .run()
        .unwrap();
    assert_eq!(keys(), ["_SUCCESS", "part-m-00000"]);
    assert_eq!(bucket.get("out/part-m-00000"), "new\n");
    assert_eq!(bucket.get("out2/mine"), "a neighbour");
}

#[test]
fn other_data_and_inputs_are_never_overwritten() {
    let bucket = Bucket::new("guarded");
    bucket.put("data/notes.txt", "mine");
    let error = create_word_job("new")
        .output(bucket.url("data"))
        .overwrite(true)
        .run()
        .unwrap_err();
    assert!(error.to_string().contains("notes.txt"), "{error}");

    create_word_job("old")
        .output(bucket.url("in"))
        .run()
        .unwrap();
    for (input, output) in [
        ("in", "in/"),
        ("in/part-*", "in"),
        ("i?", "in"),
        ("in", "in/sub"),
        ("in", ""),
    ] {
        let job = get_copy_job().input(bucket.url(input)).overwrite(true);
        let error = job.output(bucket.url(output)).run().unwrap_err();
        assert!(error.to_string().contains("the input"), "{error}");
    }
    assert_eq!(
        bucket.list_keys(""),
        ["data/notes.txt", "in/_SUCCESS", "in/part-m-00000"]
    );
}

#[test]
fn concurrent_jobs_never_mix_files() {
    let bucket = Bucket::new("race");
    for (prefix, overwrite) in [("first/", false), ("last/", true)] {
        let started = Arc::new(Barrier::new(3));
        let spawn_job = |job_index: u64| {
            let started = Arc::clone(&started);
            let job = create_generator_job(1, move |_, out: &mut Emit<u64, ()>| {
                started.wait();
                out.emit(job_index, ());
                out.emit_to(job_index, job_index, ());
            });
            let job = job.output(bucket.url(prefix)).overwrite(overwrite);
            std::thread::spawn(move || job.run().is_ok())
        };
        let succeeded = [0, 1, 2]
            .map(spawn_job)
            .map(|thread| thread.join().unwrap());
        assert_eq!(
            succeeded.iter().filter(|&&is_ok| is_ok).count(),
            if overwrite { 3 } else { 1 }
        );
        let winner = bucket.get(&format!("{prefix}part-m-00000"));
        let routed = format!("{}/part-m-00000", winner.trim());
        assert_eq!(
            bucket.list_keys(prefix),
            [&routed, "_SUCCESS", "part-m-00000"]
        );
        bucket.assert_no_open_uploads(prefix);
    }
}
