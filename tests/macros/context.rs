//! Parameters, side data and state.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use mapreduce_core::prelude::*;

use crate::{to_json, to_owned_pairs, write_temp_file};

#[derive(clap::Args, Debug)]
struct Limits {
    #[arg(long, default_value_t = 2)]
    min_len: usize,
}

#[test]
fn functions_borrow_params_without_setup() {
    defmapreduce! {
        long_lines,
        params: Limits,
        mapper: |line: &str, limits: &Limits| -> Option<(&str, ())> {
            (line.len() >= limits.min_len).then_some((line, ()))
        },
        reducer: |_, _, limits| -> usize { limits.min_len },
    }
    let lines = ["a", "bb", "ccc"];
    assert_eq!(
        get_long_lines_job().run_on(lines).unwrap(),
        to_owned_pairs(&[("bb", 2), ("ccc", 2)])
    );
    let stricter = get_long_lines_job().params(Limits { min_len: 3 });
    assert_eq!(
        stricter.run_on(lines).unwrap(),
        to_owned_pairs(&[("ccc", 3)])
    );
}

static SETUP_COUNT: AtomicUsize = AtomicUsize::new(0);

#[mapreduce(params = Limits, combiner = combine::sum)]
mod scaled {
    fn setup(limits: &Limits) -> JobResult<Vec<usize>> {
        SETUP_COUNT.fetch_add(1, Ordering::Relaxed);
        match limits.min_len {
            0 => Err("no scale".into()),
            scale => Ok(vec![scale]),
        }
    }

    fn map(_: &str, out: &mut Emit<(), usize>, scales: &[usize]) {
        out.emit((), scales[0]);
    }
}

#[test]
fn setup_runs_once_per_run_and_can_fail() {
    let lines = write_temp_file(".txt", &"a\n".repeat(100));
    let job = get_scaled_job()
        .input(lines.path())
        .threads(3)
        .split_size(8);
    assert_eq!(SETUP_COUNT.load(Ordering::Relaxed), 0);
    assert_eq!(job.collect().unwrap(), [((), 200)]);
    assert_eq!(SETUP_COUNT.load(Ordering::Relaxed), 1);

    let error = get_scaled_job()
        .params(Limits { min_len: 0 })
        .run_on(["a"])
        .unwrap_err();
    assert!(error.to_string().contains("no scale"), "{error}");
}

/// Neither `Clone` nor `Sync`.
#[derive(Default)]
struct CallCounter(std::cell::Cell<u64>);

impl CallCounter {
    fn next(&mut self) -> u64 {
        self.0.replace(self.0.get() + 1)
    }
}

#[test]
fn state_persists_and_is_separate_per_operator() {
    defmapreduce! {
        numbered,
        state: CallCounter,
        mapper: |line: &str, calls: &mut CallCounter| -> (&str, u64) { (line, calls.next()) },
        reducer: |_: &str, lines: Values<'_, u64>, calls: &mut CallCounter| -> (u64, u64) {
            (lines.sum(), calls.next())
        },
    }
    let results = get_numbered_job().threads(1).run_on(["b", "a"]).unwrap();
    assert_eq!(results, to_owned_pairs(&[("a", (1, 0)), ("b", (0, 1))]));
}

type StopWords = HashSet<&'static str>;

fn load_stop_words() -> StopWords {
    // A setup function may use types that are not `Send`.
    HashSet::from(*Rc::new(["the"]))
}

fn emit_lowercase(line: &str, out: &mut Emit<String, u64>, stop: &StopWords, buffer: &mut String) {
    line.clone_into(buffer);
    buffer.make_ascii_lowercase();
    if !stop.contains(buffer.as_str()) {
        out.emit(buffer, 1);
    }
}

fn filter_stop_word<'a>(line: &'a str, stop: &StopWords) -> Option<(&'a str, u64)> {
    (!stop.contains(line)).then_some((line, 1))
}

fn concatenate_keys(word: &str, _: Values<'_, u64>, buffer: &mut String) -> String {
    buffer.push_str(word);
    buffer.clone()
}

fn emit_stop_word_count(
    word: &str,
    _: Values<'_, u64>,
    out: &mut Emit<String, usize>,
    stop: &StopWords,
) {
    out.emit(word, stop.len());
}

#[test]
fn named_functions_take_side_data_and_state() {
    defmapreduce!(both, setup: load_stop_words, state: String, mapper: emit_lowercase, reducer: concatenate_keys);
    defmapreduce! {
        side,
        setup: || -> StopWords { load_stop_words() },
        mapper: filter_stop_word,
        reducer: emit_stop_word_count,
        types: (String, u64) -> (String, usize),
    }
    let results = get_both_job().threads(1).run_on(["B", "The", "a"]);
    assert_eq!(to_json(results), r#"[["a","a"],["b","ab"]]"#);
    assert_eq!(
        get_side_job().run_on(["the", "a"]).unwrap(),
        to_owned_pairs(&[("a", 1)])
    );
}

#[test]
fn result_types_are_named_when_side_data_is_inferred() {
    defmapreduce! {
        shifted,
        params: Limits,
        setup: |limits| Ok(u8::try_from(limits.min_len)?),
        mapper: |line: &str, out: &mut Emit<String, u8>, shift| out.emit(line, *shift),
    }
    assert_eq!(
        get_shifted_job().run_on(["a"]).unwrap(),
        to_owned_pairs(&[("a", 2)])
    );
}
