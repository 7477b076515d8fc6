//! Any text reads back as it was written, or the writer refuses it.

use std::fmt::Debug;
use std::marker::PhantomData;

use mapreduce_core::OutputFormat::{Csv, Jsonl, Tsv};
use mapreduce_core::prelude::*;
use mapreduce_core::{ErrorKind, Mapper, Reads, Record, Value};

use crate::harness::create_record_job;

/// Text that a reader could take for syntax, a header, a null or another format.
#[rustfmt::skip]
const AMBIGUOUS_TEXTS: &[&str] = &[
    "", " ", "  a ", "\t", "a\tb", "\n", "\r", "\0", "\u{1a}", "\u{85}", "\u{a0}", "\u{2028}",
    "\u{feff}", "\u{feff}a", "\"", "\"\"", "\"a\"", "'a'", "\\", "\\N", "\\t", ",", "a;b", "a|b",
    "sep=;", "#a", "=\"1\"", "null", "NA", "NaN", "007", "1,5", "{", "{}", "{\"a\":1}", "[]",
    "[{\"a\":1}]", "[\"a\",\"b\"]", "{\"key\":\"a\",\"value\":\"b\"}", "key", "value", "PAR1",
];

#[derive(Clone)]
struct PairMapper<K, V>(PhantomData<fn() -> (K, V)>);

impl<K: Key + Value + Clone, V: Value + Clone> Mapper for PairMapper<K, V> {
    type Key = K;
    type Value = V;

    fn reads(&self) -> Reads {
        Reads::pairs()
    }

    fn map(&mut self, record: Record<'_>, out: &mut Emit<K, V>) -> JobResult {
        let (key, value) = record.parse_pair::<K, V>()?;
        out.emit(&key, value);
        Ok(())
    }
}

/// Writes each text twice, so that it is in both a first and a later row.
fn assert_round_trip<K, V>(create_pair: impl Fn(String) -> (K, V))
where
    K: Key + Value + Clone + Debug + PartialEq + Sync,
    V: Value + Clone + Debug + PartialEq + Sync,
{
    let mut failures = Vec::new();
    for text in AMBIGUOUS_TEXTS {
        let expected = vec![create_pair(text.to_string()); 2];
        for format in [Tsv, Csv, Jsonl] {
            let directory = tempfile::tempdir().unwrap();
            let job = create_record_job(expected.clone())
                .threads(1)
                .output_format(format);
            if let Err(error) = job.output(directory.path()).run() {
                assert_eq!((format, error.kind()), (Tsv, ErrorKind::Output), "{error}");
                let is_refusable = text.is_empty() || text.contains(['\t', '\n', '\r', '\u{feff}']);
                assert!(is_refusable, "{error}");
                continue;
            }
            let job = Job::map(PairMapper::<K, V>(PhantomData)).map_only();
            let actual = job.threads(1).input(directory.path()).collect();
            if actual.as_ref().ok() != Some(&expected) {
                failures.push(format!("{format}: {:?} became {actual:?}", expected[0]));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn text_in_only_column() {
    assert_round_trip(|text| (text, ()));
    assert_round_trip(|text| ((), Some(text)));
}

#[test]
fn text_in_first_column() {
    assert_round_trip(|text| (text, "value".to_owned()));
    assert_round_trip(|text| (Some(text), None::<String>));
}

#[test]
fn text_in_last_column() {
    assert_round_trip(|text| (text.clone(), text));
    assert_round_trip(|text| (None::<String>, (1_u8, Some(text))));
}

#[test]
fn text_in_nested_value() {
    assert_round_trip(|text| ((), vec![text]));
}
