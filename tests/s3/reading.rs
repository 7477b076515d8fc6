//! Objects, prefixes and globs as inputs.

use mapreduce_core::prelude::*;
use mapreduce_core::{Compression, ErrorKind, OutputFormat};

use crate::bucket::Bucket;
use crate::get_copy_job;
use crate::harness::{create_generator_job, map_numbers};

#[test]
fn prefixes_and_globs_follow_the_rules_for_directories() {
    let bucket = Bucket::new("globs");
    let keys = [
        "logs/a.txt",
        "logs/a/b.txt",
        "logs/b.log",
        "logs/_tmp/c.txt",
        "logs/.d.txt",
        "logs2/e.txt",
    ];
    keys.iter().for_each(|key| bucket.put(key, key));
    bucket.put("odd/a%20%2B%25%5B1%5D", "odd");
    bucket.put("logs/empty", "");
    // A hidden directory counts as one skipped name, and `_SUCCESS` as none.
    bucket.put("logs/_tmp/d.txt", "logs/_tmp/d.txt");
    bucket.put("logs/_SUCCESS", "");
    let read = |key| {
        let lines = get_copy_job().input(bucket.url(key)).collect();
        lines.map(|lines| Vec::from_iter(lines.into_iter().map(|(key, ())| key)).join(" "))
    };
    let cases = [
        ("logs/a.txt", "logs/a.txt"),
        ("logs", "logs/a/b.txt logs/a.txt logs/b.log"),
        ("logs/a/", "logs/a/b.txt"),
        ("logs/*.txt", "logs/a.txt"),
        ("log*/**/*.txt", "logs/a/b.txt logs/a.txt logs2/e.txt"),
        ("logs/_*", "logs/_tmp/c.txt logs/_tmp/d.txt"),
        ("logs/{a,b}.{txt,log}", "logs/a.txt logs/b.log"),
        ("odd", "odd"),
        ("odd/a +%[1]", "odd"),
    ];
    for (key, expected) in cases {
        assert_eq!(read(key).unwrap(), expected, "{key}");
    }
    for key in ["log", "logs/*.csv"] {
        let error = read(key).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(error.to_string().contains(&bucket.url(key)), "{error}");
    }
    let (_, report) = get_copy_job()
        .input(bucket.url("logs"))
        .collect_with_report()
        .unwrap();
    assert_eq!(report.skipped_names, 2);

    let error = get_copy_job()
        .input("s3://no-such-bucket/x")
        .collect()
        .unwrap_err();
    assert!(error.to_string().contains("NoSuchBucket"), "{error}");
}

#[test]
fn prefix_without_readable_object_is_an_error_unless_committed() {
    let bucket = Bucket::new("nothing");
    for key in [
        "hidden/_a",
        "markers/a/",
        "markers/b_%24folder%24",
        "committed/_SUCCESS",
    ] {
        bucket.put(key, "");
    }
    let read = |key| get_copy_job().input(bucket.url(key)).collect();
    assert_eq!(read("committed").unwrap(), []);
    let error = read("hidden").unwrap_err();
    assert!(
        error.to_string().contains("no file to read (skipped: 1)"),
        "{error}"
    );
    assert_eq!(read("markers").unwrap_err().kind(), ErrorKind::Input);
}

#[test]
fn listing_is_paginated() {
    let bucket = Bucket::new("many");
    let map =
        |number, out: &mut Emit<u64, ()>| out.emit_to(format_args!("{number:04}"), number, ());
    create_generator_job(1010, map)
        .output(bucket.url("out"))
        .run()
        .unwrap();
    let job = map_numbers(|number, out| out.emit(number, ())).map_only();
    let read: Vec<(u64, ())> = job.input(bucket.url("out")).collect().unwrap();
    assert!(read.into_iter().map(|(key, ())| key).eq(0..1010));
}

#[test]
fn every_format_round_trips() {
    defmapreduce!(pairs, mapper: |key: u64, value: &str, out: &mut Emit<u64, String>| {
        out.emit(key, value.into())
    }, map_only);
    let bucket = Bucket::new("formats");
    let job = || {
        create_generator_job(5000, |number, out: &mut Emit<u64, String>| {
            out.emit(number, format!("{number:x}"))
        })
    };
    let outputs = [
        ("csv", job().output_format(OutputFormat::Csv)),
        (
            "jsonl",
            job()
                .output_format(OutputFormat::Jsonl)
                .compress(Compression::Gzip),
        ),
        ("parquet", job().output_format(OutputFormat::Parquet)),
    ];
    for (name, writer_job) in outputs {
        writer_job.output(bucket.url(name)).run().unwrap();
        let read = get_pairs_job()
            .input(bucket.url(name))
            .split_size(10_000)
            .collect();
        assert!(read.unwrap() == job().collect().unwrap(), "{name}");
    }
}

#[test]
fn object_replaced_during_job_is_an_error() {
    let bucket = Bucket::new("changing");
    bucket.put("in", "1\n".repeat(100_000));
    let url = bucket.url("in");
    let once = std::sync::Arc::new((bucket, std::sync::Once::new()));
    let replace =
        move |_, _: &mut Emit<u8, u8>| once.1.call_once(|| once.0.put("in", "2\n".repeat(100_000)));
    let job = map_numbers(replace)
        .map_only()
        .threads(1)
        .split_size(10_000);
    let error = job.input(&url).collect().unwrap_err().to_string();
    assert!(
        error.contains(&url) && error.contains("replaced"),
        "{error}"
    );
}
