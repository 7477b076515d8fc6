//! `Emit` after a caught panic, and for records that have no raw text.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use mapreduce_core::prelude::*;
use mapreduce_core::{Error, ErrorKind, Input};
use serde::ser::SerializeTuple;
use serde::{Deserialize, Serialize, Serializer};

struct PanickingDisplay;

impl fmt::Display for PanickingDisplay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("partial")?;
        panic!("display failed")
    }
}

/// Panics in the middle of its serialization if its text is "bad".
#[derive(Debug, Deserialize, PartialEq)]
struct PanickingValue((u8, String));

impl Serialize for PanickingValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tuple = serializer.serialize_tuple(2)?;
        tuple.serialize_element(&self.0.0)?;
        assert_ne!(self.0.1, "bad");
        tuple.serialize_element(&self.0.1)?;
        tuple.end()
    }
}

fn assert_panics(function: impl FnOnce()) {
    assert!(catch_unwind(AssertUnwindSafe(function)).is_err());
}

#[test]
fn caught_display_panic_leaves_later_keys_and_routes_intact() {
    let flow = Flow::<String, u8>::lines("text", |line, out| {
        assert_panics(|| out.emit(format_args!("{PanickingDisplay}"), 0));
        out.emit_to("route", line, 1);
        assert_panics(|| out.emit_to(PanickingDisplay, line, 0));
        assert_panics(|| out.emit_to("unused", format_args!("{PanickingDisplay}"), 0));
        out.emit_to("route", line, 2);
    });
    let directory = tempfile::tempdir().unwrap();
    let output = directory.path().join("output");
    let input = Input::from_bytes("text", "a\nb\n".into());
    flow.into_job().input(input).output(&output).run().unwrap();
    let rows = std::fs::read_to_string(output.join("route/part-m-00000")).unwrap();
    assert_eq!(rows, "a\t1\na\t2\nb\t1\nb\t2\n");
    assert!(!output.join("unused").exists());
}

#[test]
fn caught_serialize_panic_leaves_later_pairs_intact() {
    let create_flow = || {
        Flow::<String, PanickingValue>::lines("text", |line, out| {
            let _ = catch_unwind(AssertUnwindSafe(|| {
                out.emit(line, PanickingValue((7, line.into())))
            }));
        })
    };
    let expected = ["a", "c"].map(|line| (line.to_owned(), PanickingValue((7, line.into()))));
    // The first encodes each value at once; the second estimates its size.
    for flow in [create_flow().sort(), create_flow()] {
        assert_eq!(
            flow.into_job()
                .threads(1)
                .run_on(["a", "bad", "c"])
                .unwrap(),
            expected
        );
    }
}

#[mapreduce(map_only)]
mod raw_text {
    fn map(_: String, _: u8, out: &mut Emit<Vec<u8>, ()>) {
        out.emit(out.record(), ());
    }
}

fn create_pair_job() -> Job<String, u8> {
    let flow = Flow::lines("text", |line, out| out.emit(line, 1_u8));
    flow.into_job()
        .input(Input::from_bytes("text", "a\n".into()))
}

#[track_caller]
fn assert_no_text_error(error: &Error) {
    assert_eq!(error.kind(), ErrorKind::Usage, "{error}");
    assert!(
        error
            .to_string()
            .contains("`out.record()` needs a text input"),
        "{error}"
    );
}

#[test]
fn record_of_empty_line_is_empty() {
    let flow = Flow::<String, ()>::lines("text", |_, out| out.emit(out.record(), ()));
    let pairs = flow.into_job().run_on(["", "a"]).unwrap();
    assert_eq!(pairs, [(String::new(), ()), ("a".into(), ())]);
}

#[test]
fn record_after_another_job_fails_with_its_cause() {
    assert_no_text_error(
        &create_pair_job()
            .then(get_raw_text_job())
            .collect()
            .unwrap_err(),
    );
}

#[cfg(feature = "parquet")]
#[test]
fn record_of_parquet_row_fails_with_its_cause() {
    let directory = tempfile::tempdir().unwrap();
    let job = create_pair_job().output_format(mapreduce_core::OutputFormat::Parquet);
    job.output(directory.path()).run().unwrap();
    let job = get_raw_text_job()
        .input(directory.path())
        .max_bad_records(10);
    assert_no_text_error(&job.collect().unwrap_err());
}
