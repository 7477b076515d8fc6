//! Several outputs, and sinks of the user's own.

use std::fs;
use std::sync::mpsc::{Receiver, Sender, channel};

use mapreduce_core::prelude::*;
use mapreduce_core::{ErrorKind, Sink, Sinks};

use crate::harness::*;

/// Sends each pair, and then `None` for its commit. It fails on the number 13.
struct ChannelSink(Sender<Option<(String, i64)>>);

impl Sink<String, i64> for ChannelSink {
    fn write(&mut self, word: String, number: i64) -> JobResult {
        if number == 13 {
            return Err("invalid number".into());
        }
        Ok(self.0.send(Some((word, number)))?)
    }

    fn commit(self) -> JobResult {
        Ok(self.0.send(None)?)
    }
}

fn create_channel_sink() -> (ChannelSink, Receiver<Option<(String, i64)>>) {
    let (sender, receiver) = channel();
    (ChannelSink(sender), receiver)
}

fn create_two_outputs(second: &str) -> Sinks {
    let totals = number_source().group().combine(combine::sum).share();
    totals
        .flow()
        .write_to("all")
        .and(totals.flow().top(1).write_to(second))
}

#[test]
fn named_sinks_write_subdirectories() {
    let dir = tempfile::tempdir().unwrap();
    let out = dir.path().join("out");
    let report = create_two_outputs("top")
        .into_job()
        .input(text_input("a 1\nb 5\na 2"))
        .output(&out)
        .run()
        .unwrap();
    let read = |name| fs::read_to_string(out.join(name)).unwrap();
    assert_eq!(
        ["all/part-m-00000", "top/part-r-00000", "_SUCCESS"].map(read),
        ["a\t3\nb\t5\n", "b\t5\n", ""]
    );
    assert_eq!((report.counter("mapped"), report.output_records), (3, 3));
}

#[test]
fn invalid_sinks_are_refused_before_reading_input() {
    let job = |second| {
        create_two_outputs(second)
            .into_job()
            .input(text_input("not a pair"))
    };
    assert_fails(
        job("top").run(),
        ErrorKind::Usage,
        &["several sinks", "-o DIR"],
    );
    assert_fails(job("top").collect(), ErrorKind::Usage, &["call `run`"]);
    assert_fails(
        job("all").run(),
        ErrorKind::Usage,
        &["two sinks are called `all`"],
    );
}

fn create_large_input(last_line: &str) -> mapreduce_core::Input {
    text_input(
        (100..20_000)
            .map(|number| format!("w {number}\n"))
            .collect::<String>()
            + last_line,
    )
}

#[test]
fn sink_receives_ordered_pairs_then_commit() {
    let (sink, events) = create_channel_sink();
    let job = number_source()
        .into_job()
        .send_to(sink)
        .input(create_large_input(""));
    assert_eq!(
        job.threads(4).split_size(500).run().unwrap().output_records,
        19_900
    );
    let expected = (100..20_000).map(|number| Some(("w".to_owned(), number)));
    assert!(events.iter().eq(expected.chain([None])));
}

#[test]
fn failure_prevents_commit_and_output() {
    let failures = [
        (
            "z 13",
            ErrorKind::Function,
            "key \"z\": `Sink::write` failed: invalid number",
        ),
        ("bad", ErrorKind::BadRecord, "no space"),
        ("z 0", ErrorKind::Function, "divide by zero"),
    ];
    for (last_line, kind, substring) in failures {
        let dir = tempfile::tempdir().unwrap();
        let (sink, events) = create_channel_sink();
        let sinks = number_source().send_to(sink).and(
            number_source()
                .map_values(|number| 1 / number)
                .write_to("inverses"),
        );
        let job = sinks
            .into_job()
            .input(create_large_input(last_line))
            .output(dir.path().join("out"));
        assert_fails(job.threads(3).split_size(5000).run(), kind, &[substring]);
        assert!(events.iter().all(|event| event.is_some()));
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
    }
}

#[test]
fn sink_commit_error_fails_job() {
    let dir = tempfile::tempdir().unwrap();
    let (sink, _) = create_channel_sink();
    let job = number_source()
        .send_to(sink)
        .into_job()
        .input(text_input(""))
        .output(dir.path().join("out"));
    assert_fails(job.run(), ErrorKind::Output, &["`Sink::commit` failed"]);
    assert!(!dir.path().join("out").exists());
}

#[test]
fn check_does_not_call_sink() {
    let (sink, events) = create_channel_sink();
    assert_eq!(
        number_source()
            .send_to(sink)
            .into_job()
            .check_on(["a 1"])
            .unwrap()
            .output_records,
        1
    );
    assert_eq!(events.iter().count(), 0);
}
