//! The faults that a check finds, and its resource limits.

use std::io;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use mapreduce_core::prelude::*;
use mapreduce_core::{Combiner, Contents, ErrorKind, Input, Source};

use crate::harness::*;

const LINES: [&str; 6] = ["a 5", "b 1", "b 2", "b 6", "c 7", "c 9"];

fn combine_floats(combiner: impl Combiner<f64>) -> Flow<String, f64> {
    number_source()
        .map_values(|number| number as f64)
        .group()
        .combine(combiner)
}

fn average(mean: &mut f64, number: f64) {
    *mean = f64::midpoint(*mean, number);
}

#[track_caller]
fn assert_fault<V: serde::Serialize + Send + 'static>(flow: Flow<String, V>, substrings: &[&str]) {
    assert_fails(
        flow.into_job().check_on(LINES),
        ErrorKind::Check,
        substrings,
    );
}

#[test]
fn finds_an_average_of_averages() {
    assert_fault(
        combine_floats(average),
        &["key \"b\" has 3.75, but 2.5", "not associative", "`Mean`"],
    );
}

#[test]
fn slow_first_run_does_not_limit_sample() {
    static FIRST_CALL: Once = Once::new();
    let slow = combine_floats(average).filter(|_, _| {
        FIRST_CALL.call_once(|| std::thread::sleep(Duration::from_millis(2100)));
        true
    });
    assert_fault(slow, &["not associative"]);
}

#[test]
fn finds_a_combiner_that_counts_its_calls() {
    let counts = number_source()
        .map_values(|_| 1)
        .group()
        .combine(|count: &mut u64, _| *count += 1);
    assert_fault(counts, &["key \"b\" has 3, but 2", "not associative"]);
}

#[test]
fn finds_a_combiner_that_keeps_the_last() {
    assert_fault(
        combine_floats(|last: &mut f64, number| *last = number),
        &["key \"b\" has 6.0, but 1.0", "not commutative"],
    );
}

#[test]
fn names_the_stage_of_the_faulty_combiner() {
    let totals = combine_floats(combine::max).map(|_, total| (String::new(), total));
    assert_fault(
        totals.group().combine(average),
        &["the combiner of stage 2"],
    );
}

#[test]
fn finds_a_value_that_its_encoding_changes() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Best {
        number: i64,
        #[serde(skip)]
        score: i64,
    }
    let scored = number_source().map_values(|number| Best {
        number,
        score: number,
    });
    let best = scored.group().combine(|best: &mut Best, other: Best| {
        if other.score > best.score {
            *best = other;
        }
    });
    assert_fault(best, &["key \"b\"", "after their encoding", "serde"]);
}

#[test]
fn finds_a_mapper_that_reads_the_clock() {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap();
    assert_fault(
        number_source().map_values(move |_| now().as_secs()),
        &["key \"a\"", "repeated", "clock"],
    );
    assert_fault(
        number_source().map_values(move |_| now().as_secs_f64()),
        &["key \"a\"", "clock"],
    );
}

#[test]
fn reports_global_state_instead_of_combiner() {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let numbered = number_source().map_values(|_| CALLS.fetch_add(1, Relaxed));
    assert_fault(
        numbered.group().combine(combine::sum),
        &["repeated", "global"],
    );
}

#[test]
fn finds_stateful_mapper() {
    defmapreduce! {
        numbered,
        state: u64,
        mapper: |line: &str, out: &mut Emit<String, u64>, record_count: &mut u64| {
            *record_count += 1;
            out.emit(line, *record_count);
        },
    }
    assert_fails(
        get_numbered_job().check_on(LINES),
        ErrorKind::Check,
        &["key \"b 1\" has 2, but 1", "keeps state"],
    );
}

#[test]
fn tolerates_float_rounding_and_writes_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let fractions = number_source().map_values(|number| (1.0 / number as f64, 1.0 / number as f32));
    let sums = fractions
        .group()
        .combine(|sum: &mut (f64, f32), (a, b): (f64, f32)| *sum = (sum.0 + a, sum.1 + b));
    let lines = (1..2000).map(|number| format!("w{} {number}", number % 3));
    let checked = sums
        .into_job()
        .output(dir.path().join("out"))
        .check_on(lines)
        .unwrap();
    assert_eq!(
        (checked.output_records, checked.combiner_untried),
        (3, false)
    );
    assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[test]
fn reports_uncalled_combiner_and_empty_input() {
    assert!(
        combine_floats(average)
            .into_job()
            .check_on(["a 1", "b 2"])
            .unwrap()
            .combiner_untried
    );
    assert_fails(
        combine_floats(average).into_job().check_on([""; 0]),
        ErrorKind::Usage,
        &["no records"],
    );
}

#[test]
fn check_applies_bad_record_limit() {
    let lines = ["a 1", "a 2", "oops"];
    assert_fails(
        number_source().into_job().check_on(lines),
        ErrorKind::BadRecord,
        &["(memory):3", "no space"],
    );
    assert_eq!(
        number_source()
            .into_job()
            .max_bad_records(1)
            .check_on(lines)
            .unwrap()
            .output_records,
        2
    );
}

#[test]
fn check_is_bounded_on_infinite_input_and_large_result() {
    struct InfiniteSource;

    impl Source for InfiniteSource {
        fn name(&self) -> &str {
            "infinite"
        }

        fn open(&self) -> io::Result<Contents> {
            Ok(Contents::stream(io::repeat(b'\n')))
        }
    }

    let lines = Flow::<(), ()>::lines("lines", |_, out| out.emit((), ())).share();
    let squared: Flow<String, ()> = lines.flow().join(lines.flow(), |(), (), (), out| {
        out.emit("w".repeat(20_000), ())
    });
    let checked = squared
        .sort()
        .into_job()
        .input(Input::from_source(InfiniteSource))
        .check()
        .unwrap();
    assert!((1..=16).contains(&checked.input_records), "{checked}");
}

#[test]
fn runs_only_the_first_rounds_of_a_loop() {
    let infinite_loop = number_source().iterate_until(usize::MAX, |last| {
        (last.flow(), last.flow().side(|_| false))
    });
    assert_eq!(
        infinite_loop
            .into_job()
            .check_on(LINES)
            .unwrap()
            .output_records,
        6
    );
}
