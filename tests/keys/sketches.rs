//! `ApproxDistinct` and `Quantiles` keep their stated error, in any order and grouping.

use std::fs;

use mapreduce_core::combine::{ApproxDistinct, Quantiles};
use mapreduce_core::prelude::*;
use mapreduce_core::{Input, OutputFormat};
use proptest::collection::vec;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::laws::{for_all, picks, regroup};

#[derive(Clone, Default, Combine, Serialize, Deserialize)]
struct Sketches {
    #[combine(merge)]
    distinct: ApproxDistinct,
    #[combine(merge)]
    quantiles: Quantiles,
}

fn summarize(numbers: impl Iterator<Item = i32> + Clone) -> Sketches {
    Sketches {
        distinct: numbers.clone().collect(),
        quantiles: numbers.collect(),
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap()
}

/// The sizes cross 8 and 1,536 items, where HyperLogLog changes its representation.
#[test]
fn output_ignores_order_and_grouping() {
    let range = (-900..900, prop_oneof![0..3, 0..10, 0..900]);
    let ranges = vec(
        range.prop_map(|(start, length)| 2 * start..2 * start + length),
        1..14,
    );
    for_all((ranges, picks()), |(ranges, picks)| {
        let parts = ranges.iter().cloned().map(summarize).collect();
        let merged = regroup(parts, &picks, |into, value| into.combine(value).unwrap());
        let expected = summarize(ranges.into_iter().flatten());
        assert_eq!(to_json(&merged), to_json(&expected));
    });
}

#[test]
fn distinct_count_has_the_stated_error() {
    for count in [0, 1, 2, 9, 100] {
        let items = (0..count).chain(0..count);
        assert_eq!(ApproxDistinct::from_iter(items).value(), count);
    }
    let errors = Vec::from_iter((1..=24_u64).map(|trial| {
        let count = 200 * trial * trial;
        let estimate = ApproxDistinct::from_iter((0..count).map(|item| (trial, item)));
        estimate.value() as f64 / count as f64 - 1.0
    }));
    assert!(errors.iter().all(|error| error.abs() < 0.025), "{errors:?}");
    let variance = errors.iter().map(|error| error * error).sum::<f64>() / 24.0;
    assert!(variance.sqrt() < 0.01, "{errors:?}");
}

#[test]
fn quantiles_are_within_one_percent() {
    let number = prop_oneof![-1e3..1e3, Just(0.0), (-200.0..200.0).prop_map(f64::exp)];
    for_all((vec(number, 1..200), 0.0..1.0), |(mut numbers, rank)| {
        let quantiles = Quantiles::from_iter(numbers.iter().copied());
        numbers.sort_by(f64::total_cmp);
        for (rank, tolerance) in [(0.0, 0.0), (rank, 0.010_000_001), (1.0, 0.0)] {
            let expected = numbers[(rank * (numbers.len() - 1) as f64) as usize];
            let actual = quantiles.quantile(rank).unwrap();
            assert!(
                (actual - expected).abs() <= tolerance * expected.abs(),
                "{actual} for {expected}"
            );
        }
    });
}

#[test]
fn quantiles_report_missing_and_non_finite_numbers() {
    assert_eq!(Quantiles::default().quantile(0.5), None);
    for numbers in [&[f64::INFINITY][..], &[1.0, f64::NAN, 2.0]] {
        let quantiles = Quantiles::from_iter(numbers.iter().copied());
        assert_eq!(quantiles.count(), numbers.len() as u64);
        assert!(quantiles.quantile(0.5).unwrap().is_nan());
    }
}

#[mapreduce(combiner = Sketches::combine)]
fn sketches(line: &str) -> JobResult<(u32, Sketches)> {
    let number: i32 = line.parse()?;
    Ok((
        number.unsigned_abs().max(1).ilog10(),
        summarize(number..number + 1),
    ))
}

#[test]
fn shuffle_keeps_the_whole_sketch() {
    let text: String = (0..=10_000).map(|number| format!("{number}\n")).collect();
    let ranges = [0..10, 10..100, 100..1000, 1000..10_000, 10_000..10_001];
    let expected = Vec::from_iter((0..).zip(ranges.map(summarize)));
    for (threads, memory, split_size) in [(1, 1 << 30, 1 << 20), (4, 1 << 16, 500)] {
        let job =
            get_sketches_job().input(Input::from_bytes("numbers.txt", text.clone().into_bytes()));
        let job = job.threads(threads).memory(memory).split_size(split_size);
        assert_eq!(to_json(&job.collect().unwrap()), to_json(&expected));
    }
}

#[test]
fn sketches_are_written_as_numbers() {
    let csv = "key,distinct,quantiles.count,quantiles.min,quantiles.p50,quantiles.p90,\
               quantiles.p95,quantiles.p99,quantiles.max\n0,1,2,7.0,7.0,7.0,7.0,7.0,7.0\n";
    let json = r#"{"key":0,"distinct":1,"quantiles":{"count":2,"min":7.0,"p50":7.0,"p90":7.0,"p95":7.0,"p99":7.0,"max":7.0}}"#;
    for (format, expected) in [
        (OutputFormat::Tsv, "0\t1\t2\t7.0\t7.0\t7.0\t7.0\t7.0\t7.0\n"),
        (OutputFormat::Csv, csv),
        (OutputFormat::Jsonl, &format!("{json}\n")),
    ] {
        let directory = tempfile::tempdir().unwrap();
        let job = get_sketches_job().input(Input::from_bytes("numbers.txt", b"7\n7\n".to_vec()));
        job.output_format(format)
            .output(directory.path())
            .run()
            .unwrap();
        let mut paths = fs::read_dir(&directory)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let part = paths
            .find(|path| path.to_str().unwrap().contains("part-"))
            .unwrap();
        assert_eq!(fs::read_to_string(part).unwrap(), expected);
    }
}
