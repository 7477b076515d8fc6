//! Every setting and parameter is applied or refused.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use mapreduce_core::prelude::*;
use mapreduce_core::{
    Cancel, Compression, ErrorKind, InputSettings, OutputFormat, Result, Runner, Sink,
};

use crate::harness::*;

defmapreduce! {
    sorted,
    mapper: |word: &str, number: i64, out: &mut Emit<String, i64>| out.emit(word, number),
}

defmapreduce! {
    copied,
    mapper: |word: &str, number: i64, out: &mut Emit<String, i64>| out.emit(word, number),
    map_only,
}

type PairJob = Job<String, i64, (String, i64)>;
/// The name of a builder method, and a call of it.
type Setter = (&'static str, fn(PairJob) -> PairJob);

const ROW_OUTPUT_SETTERS: [Setter; 5] = [
    ("output_format", |job| job.output_format(OutputFormat::Csv)),
    ("compress", |job| job.compress(Compression::Gzip)),
    ("bom", |job| job.output_format(OutputFormat::Csv).bom(true)),
    ("parts", |job| job.parts(2)),
    ("total_order", |job| job.total_order(true)),
];

struct DiscardingSink;

impl Sink<String, i64> for DiscardingSink {
    fn write(&mut self, _: String, _: i64) -> JobResult {
        Ok(())
    }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, method: &str, reason: &str) {
    assert_fails(result, ErrorKind::Usage, &[&format!("`{method}`"), reason]);
}

/// A default value is refused too, as the outer job's value may differ.
#[test]
fn nested_job_refuses_every_setting() {
    let setters: [Setter; 22] = [
        ("input", |job| job.input("in.txt")),
        ("named_input", |job| job.named_input("name", "in.txt")),
        ("input_settings", |job| {
            job.input_settings(InputSettings::new())
        }),
        ("max_bad_records", |job| job.max_bad_records(0)),
        ("max_record_size", |job| job.max_record_size(KIB)),
        ("output", |job| job.output("out")),
        ("overwrite", |job| job.overwrite(false)),
        ("output_format", |job| job.output_format(OutputFormat::Tsv)),
        ("compress", |job| job.compress(Compression::Gzip)),
        ("bom", |job| job.bom(true)),
        ("parts", |job| job.parts(1)),
        ("total_order", |job| job.total_order(true)),
        ("threads", |job| job.threads(1)),
        ("memory", |job| job.memory(KIB)),
        ("temp_dir", |job| job.temp_dir("temp")),
        ("checkpoint_dir", |job| job.checkpoint_dir("checkpoints")),
        ("split_size", |job| job.split_size(KIB)),
        ("runner", |job| job.runner(Runner::Local)),
        ("hadoop_property", |job| job.hadoop_property("a", "b")),
        ("task_binary", |job| job.task_binary("job")),
        ("cluster_id", |job| job.cluster_id("j-1")),
        ("cancel_with", |job| job.cancel_with(&Cancel::new())),
    ];
    for (method, set) in setters {
        let nested = move || set(get_sorted_job());
        let results = [
            get_sorted_job().then(nested()).run_on(["a\t1"]),
            number_source().then(nested()).into_job().run_on(["a 1"]),
            Flow::source("pairs", nested()).into_job().run_on(["a\t1"]),
            Job::with_params(move |_: Arc<()>| Ok(nested())).run_on(["a\t1"]),
        ];
        for result in results {
            assert_refused(result, method, "outermost job");
        }
    }
}

#[test]
fn collect_and_custom_sink_refuse_output_file_settings() {
    for (method, set) in ROW_OUTPUT_SETTERS {
        // `bom` is valid only together with `output_format`, which is reported first.
        let method = method.replace("bom", "output_format");
        let job = || set(get_sorted_job()).input(text_input("a\t1"));
        assert_refused(job().collect(), &method, "write no part files");
        let with_sink = job().send_to(DiscardingSink);
        assert_refused(with_sink.run(), &method, "write no part files");
    }
}

#[test]
fn run_check_and_explain_refuse_settings_without_effect() {
    let cases: [(Setter, &str); 8] = [
        (("overwrite", |job| job.overwrite(true)), "-o DIR"),
        (("parts", |job| job.parts(2)), "remove `map_only`"),
        (("total_order", |job| job.total_order(true)), "`sort()`"),
        (
            ("checkpoint_dir", |job| job.checkpoint_dir("checkpoints")),
            "has no checkpoint",
        ),
        (
            ("hadoop_property", |job| job.hadoop_property("a", "b")),
            "--runner hadoop",
        ),
        (
            ("task_binary", |job| job.task_binary("job")),
            "--runner hadoop",
        ),
        (("cluster_id", |job| job.cluster_id("j-1")), "--runner emr"),
        (
            ("threads", |job| job.runner(Runner::Hadoop).threads(2)),
            "--runner local",
        ),
    ];
    for ((method, set), reason) in cases {
        let job = || set(get_copied_job()).input(text_input("a\t1"));
        assert_refused(job().run(), method, reason);
        assert_refused(job().check(), method, reason);
        assert_refused(job().explain(), method, reason);
        assert_refused(job().explain_dot(), method, reason);
    }
    let on_cluster = || get_copied_job().runner(Runner::Hadoop);
    assert_refused(on_cluster().check_on(["a\t1"]), "check", "--runner local");
    assert_refused(on_cluster().parts(1).explain_dot(), "parts", "`map_only`");
    let merged = number_source().merge(number_source()).into_job();
    assert_refused(merged.parts(2).explain(), "parts", "`sort()`");
}

#[test]
fn total_order_conflicts_with_partitioner() {
    defmapreduce! {
        partitioned,
        mapper: |word: &str, number: i64| (word.to_owned(), number),
        partitioner: |word: &String, count: usize| word.len() % count,
    }
    let job = get_partitioned_job().parts(2).total_order(true);
    assert_refused(job.explain(), "total_order", "partitioner");
}

#[test]
fn out_of_range_sizes_are_refused() {
    let assert_invalid = |job: PairJob, flag| {
        assert_fails(job.run_on(["a\t1"]), ErrorKind::Usage, &[flag]);
    };
    assert_invalid(get_sorted_job().split_size(0), "--split-size");
    assert_invalid(
        get_sorted_job().max_record_size((1 << 30) + 1),
        "--max-record-size",
    );
}

#[test]
fn parts_partition_a_flow_that_ends_in_a_store() {
    type Ending = fn(Flow<String, i64>) -> Flow<String, i64>;
    let endings: [Ending; 3] = [
        |flow| flow.share().flow(),
        |flow| flow.checkpoint("saved").filter(|_, _| true),
        |flow| flow.iterate(2, |last| last.flow()),
    ];
    let lines = String::from_iter((0..500).map(|index| format!("w{} {}\n", index % 97, -index)));
    for total_order in [false, true] {
        let write_files = |flow: Flow<String, i64>| {
            let directory = tempfile::tempdir().unwrap();
            let job = flow.into_job().parts(8).total_order(total_order);
            let output = directory.path().join("out");
            let job = job.input(text_input(&*lines)).output(&output);
            job.run().unwrap();
            let entries = fs::read_dir(output).unwrap().map(|entry| entry.unwrap());
            let files = entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap()));
            BTreeMap::from_iter(files)
        };
        let expected = write_files(number_source().sort());
        assert_eq!(expected.values().filter(|part| !part.is_empty()).count(), 8);
        for ending in endings {
            assert_eq!(write_files(ending(number_source())), expected);
        }
    }
}

#[test]
fn unused_params_are_refused() {
    #[derive(Debug, clap::Args)]
    struct Offset {
        #[arg(long, default_value_t = 0)]
        offset: i64,
    }
    #[derive(Debug, clap::Args)]
    struct Unrelated {}

    defmapreduce! {
        shifted,
        params: Offset,
        mapper: |word: &str, number: i64, out: &mut Emit<String, i64>, params: &Offset| {
            out.emit(word, number + params.offset)
        },
    }
    let shifted_by = |offset| get_shifted_job().params(Offset { offset });
    let overridden = shifted_by(1).params(Offset { offset: 2 });
    assert_eq!(overridden.run_on(["a\t1"]).unwrap(), [("a".into(), 3)]);

    let unrelated = || get_shifted_job().params(Unrelated {});
    let shadowed = get_sorted_job().then(shifted_by(1));
    for (job, type_name) in [
        (unrelated(), "Unrelated"),
        (get_sorted_job().then(unrelated()), "Unrelated"),
        (shadowed.params(Offset { offset: 2 }), "Offset"),
    ] {
        assert_refused(job.run_on(["a\t1"]), "params", type_name);
    }
}
