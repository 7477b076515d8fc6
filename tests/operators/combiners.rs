//! Derived combiners, tuples of combiners, and combiners that take their values by value.

use std::cmp;

use mapreduce_core::Combiner;
use mapreduce_core::combine::{Distinct, Mean};
use mapreduce_core::prelude::*;
use serde::{Deserialize, Serialize};

const LINES: [&str; 3] = ["4", "1", "7"];

fn read_numbers() -> Flow<(), u64> {
    Flow::lines("numbers", |line, out| out.emit((), line.parse().unwrap()))
}

fn set_bits(bits: &mut u64, other: u64) {
    *bits |= other;
}

#[derive(Combine, Serialize, Deserialize, Debug, PartialEq)]
struct Range<T>(#[combine(min)] T, #[combine(max)] T);

#[derive(Combine, Serialize, Deserialize, Debug, PartialEq)]
struct Totals<T> {
    #[combine(sum)]
    total: T,
    #[combine(sum)]
    mean: Mean,
    #[combine(sum)]
    range: Range<T>,
    #[combine(merge)]
    parities: Distinct<u64>,
    #[combine(with = set_bits)]
    bits: u64,
    #[combine(with = cmp::min)]
    least: u64,
}

#[mapreduce(combiner = Totals::combine, types = ((), Totals<u64>))]
fn totals(line: &str) -> JobResult<((), Totals<u64>)> {
    let number: u64 = line.parse()?;
    let totals = Totals {
        total: number,
        mean: number.into(),
        range: Range(number, number),
        parities: (number % 2).into(),
        bits: number,
        least: number,
    };
    Ok(((), totals))
}

#[test]
fn derived_combiner_applies_each_field_combiner() {
    let expected = Totals {
        total: 12,
        mean: Mean::from_iter([4, 1, 7]),
        range: Range(1, 7),
        parities: Distinct::from_iter([0, 1]),
        bits: 7,
        least: 1,
    };
    assert_eq!(get_totals_job().run_on(LINES).unwrap(), [((), expected)]);
}

#[test]
#[allow(dead_code, non_camel_case_types)]
fn derive_takes_a_crate_path_and_ignores_shadowed_names() {
    use mapreduce_core as renamed;
    struct Option;
    struct Ok;
    struct str;

    #[derive(Combine)]
    #[combine(crate = renamed)]
    struct Counts<const N: usize>(#[combine(sum)] [u8; N]);

    let mut counts = Counts([1, 200]);
    counts.combine(Counts([2, 3])).unwrap();
    assert_eq!(counts.0, [3, 203]);
    let error = counts.combine(Counts([0, 100])).unwrap_err();
    assert_eq!(error.to_string(), "the sum overflows `u8`");
}

type Measures = (u64, u64, (u64, u64));

#[mapreduce(combiner = (combine::sum, cmp::max, (combine::min, set_bits)))]
fn measures(line: &str) -> JobResult<((), Measures)> {
    let number = line.parse()?;
    Ok(((), (number, number, (number, number))))
}

#[test]
fn tuple_applies_each_combiner_to_its_field() {
    let expected = [((), (12, 7, (1, 7)))];
    assert_eq!(get_measures_job().run_on(LINES).unwrap(), expected);
}

#[mapreduce]
mod product {
    fn map(line: &str) -> JobResult<((), u64)> {
        Ok(((), line.parse()?))
    }

    fn combine(left: u64, right: u64) -> u64 {
        left * right
    }
}

#[test]
fn by_value_combiners_work_in_jobs_and_flows() {
    assert_eq!(get_product_job().run_on(LINES).unwrap(), [((), 28)]);
    let greatest = read_numbers().group().combine(cmp::max);
    assert_eq!(greatest.into_job().run_on(LINES).unwrap(), [((), 7)]);
    let total = read_numbers()
        .group()
        .combine(|left: u64, right: u64| left + right);
    assert_eq!(total.into_job().run_on(LINES).unwrap(), [((), 12)]);
}

#[test]
fn hand_written_combiner_works_in_a_tuple() {
    #[derive(Clone)]
    struct SumModulo(u64);
    impl Combiner<u64> for SumModulo {
        fn combine(&self, into: &mut u64, value: u64) -> JobResult {
            *into = (*into + value) % self.0;
            Ok(())
        }
    }
    let pairs = read_numbers().map_values(|number| (number, number));
    let totals = pairs.group().combine((combine::sum, SumModulo(10)));
    assert_eq!(totals.into_job().run_on(LINES).unwrap(), [((), (12, 2))]);
}
