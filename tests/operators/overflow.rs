//! An integer sum fails exactly when its true total does not fit.

use std::fmt::Debug;
use std::iter::Sum;

use mapreduce_core::combine::Mean;
use mapreduce_core::prelude::*;
use mapreduce_core::{Combiner, ErrorKind, Input, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde::{Deserialize, Serialize};

fn create_input(lines: impl IntoIterator<Item = String>) -> Input {
    let text: String = lines.into_iter().map(|line| line + "\n").collect();
    Input::from_bytes("numbers.txt", text.into_bytes())
}

#[mapreduce(combiner = combine::sum)]
mod signed_sum {
    fn map(line: &str) -> JobResult<(&str, i64)> {
        Ok(("key", line.parse()?))
    }
}

#[test]
fn alternating_signs_sum_to_zero_in_any_configuration() {
    let runs = [1_i64 << 62, -(1 << 62)].repeat(8).into_iter();
    let lines: Vec<_> = runs.flat_map(|run| vec![run.to_string(); 200]).collect();
    for (threads, memory, split_size) in
        [(1, 1 << 30, 1 << 20), (2, 1 << 30, 21), (4, 1 << 16, 4100)]
    {
        let job = get_signed_sum_job().input(create_input(lines.clone()));
        let job = job.threads(threads).memory(memory).split_size(split_size);
        assert_eq!(job.collect().unwrap(), [("key".into(), 0)]);
    }
    get_signed_sum_job()
        .input(create_input(lines))
        .check()
        .unwrap();
}

/// Checks a combiner of the values that `to_value` makes from a count and two signed terms. Each term
/// can overflow by itself, next to a count that must not be added twice.
fn assert_fails_only_if_a_total_overflows<V: Value + PartialEq + Debug, Form: 'static>(
    to_value: fn(u32, i8, i8) -> V,
    combiner: impl Combiner<V, Form>,
) {
    let mut runner = TestRunner::new(Config {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    // Large terms that cancel out, shuffled with a few that decide whether the total fits.
    let rows = (
        vec([-127..=127_i8, -127..=127], 0..300),
        vec(any::<[i8; 2]>(), 1..4),
    );
    let rows = rows.prop_map(|(terms, remainder)| {
        let negated = terms.iter().map(|row| row.map(|term| -term)).collect();
        [terms, negated, remainder].concat()
    });
    let cases = (rows.prop_shuffle(), 1..=4_usize, 14..26, 8..2000_usize);
    let result = runner.run(&cases, |(rows, threads, log_memory, split_size)| {
        let lines = rows
            .iter()
            .map(|[first, second]| format!("{first} {second}"));
        let flow = Flow::lines("numbers", move |line, out| -> JobResult {
            let (first, second) = line.split_once(' ').ok_or("no space")?;
            out.emit((), to_value(1, first.parse()?, second.parse()?));
            Ok(())
        });
        let job = flow.group().combine(combiner.clone()).into_job();
        let job = job.input(create_input(lines)).threads(threads);
        let actual = job
            .memory(1_usize << log_memory)
            .split_size(split_size)
            .collect();

        let sum_column = |column: usize| rows.iter().map(|row| i32::from(row[column])).sum::<i32>();
        if let [Ok(first), Ok(second)] = [0, 1].map(sum_column).map(i8::try_from) {
            let expected = to_value(rows.len() as u32, first, second);
            assert_eq!(actual.unwrap(), [((), expected)]);
        } else {
            let message = actual.unwrap_err().to_string();
            assert!(message.ends_with("the sum overflows `i8`"), "{message}");
        }
        Ok(())
    });
    result.unwrap();
}

fn create_mean(count: u32) -> Mean {
    (0..count).map(|_| 2).collect()
}

#[test]
fn composite_sum_succeeds_exactly_when_every_total_fits() {
    let to_value = |count, first, second| (count, first, create_mean(count), [second]);
    assert_fails_only_if_a_total_overflows(to_value, combine::sum);
}

#[derive(Combine, Serialize, Deserialize, PartialEq, Debug)]
struct Term(#[combine(sum)] i8);

#[test]
fn derived_sum_succeeds_exactly_when_every_total_fits() {
    #[derive(Combine, Serialize, Deserialize, PartialEq, Debug)]
    struct Totals(
        #[combine(merge)] Mean,
        #[combine(sum)] i8,
        #[combine(sum)] Term,
    );

    let to_value = |count, first, second| Totals(create_mean(count), first, Term(second));
    assert_fails_only_if_a_total_overflows(to_value, Totals::combine);
}

#[test]
fn tuple_of_sums_succeeds_exactly_when_every_total_fits() {
    use combine::{merge, sum};
    assert_fails_only_if_a_total_overflows(
        |count, first, second| ([first], create_mean(count), (count, second)),
        (sum, merge, (sum, sum)),
    );
    assert_fails_only_if_a_total_overflows(
        |count, first, second| (count, [first], Term(second)),
        (u32::wrapping_add, sum, Term::combine),
    );
}

/// The engine must not finish the sum itself, which would skip the rest of the user's combiner.
#[test]
fn overflow_inside_custom_combiner_fails_the_job() {
    let flow = Flow::<(), i8>::lines("numbers", |line, out| out.emit((), line.parse().unwrap()));
    let combined = flow
        .group()
        .combine(|total: &mut i8, value| combine::sum(total, value));
    let result = combined
        .into_job()
        .threads(1)
        .run_on(["100", "100", "-100"]);
    assert_eq!(result.unwrap_err().kind(), ErrorKind::Function);
}

#[mapreduce]
mod iterator_sum {
    fn map(line: &str) -> JobResult<(&str, u32)> {
        Ok(("key", line.parse()?))
    }

    fn reduce(_: &str, counts: impl Iterator<Item = u32>) -> u32 {
        counts.sum()
    }
}

#[mapreduce]
mod iterator_product {
    fn map(line: &str) -> JobResult<(&str, i8)> {
        Ok(("key", line.parse()?))
    }

    fn reduce(_: &str, factors: impl Iterator<Item = i8>) -> i8 {
        factors.product()
    }
}

#[test]
fn iterator_sum_reports_overflow() {
    let run_job = |lines| get_iterator_sum_job().run_on(lines);
    assert_eq!(run_job(["3000000000", "7"]).unwrap()[0].1, 3_000_000_007);
    assert_eq!(
        run_job(["3000000000"; 2]).unwrap_err().to_string(),
        "reducing key \"key\": the sum overflows `u32`"
    );
}

#[test]
fn iterator_product_reports_overflow() {
    let run_job = |lines| get_iterator_product_job().run_on(lines);
    assert_eq!(run_job(["-8", "4", "4"]).unwrap()[0].1, -128);
    assert_eq!(run_job(["100", "100", "0"]).unwrap()[0].1, 0);
    assert_eq!(
        run_job(["8", "4", "4"]).unwrap_err().to_string(),
        "reducing key \"key\": the product overflows `i8`"
    );
}

#[test]
fn custom_sum_receives_every_value() {
    struct AllValues(Vec<u8>);
    impl Sum<u8> for AllValues {
        fn sum<I: Iterator<Item = u8>>(values: I) -> Self {
            Self(values.collect())
        }
    }
    let flow = Flow::<(), u8>::lines("numbers", |line, out| out.emit((), line.parse().unwrap()));
    let lists: Flow<(), Vec<u8>> = flow.group().reduce(|_, values, out| {
        out.emit((), Iterator::sum::<AllValues>(values).0);
    });
    assert_eq!(
        lists.into_job().run_on(["200", "100"]).unwrap()[0].1,
        [200, 100]
    );
}
