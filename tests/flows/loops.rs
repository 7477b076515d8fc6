//! Iteration.

use mapreduce_core::ErrorKind;
use mapreduce_core::prelude::*;
use proptest::prelude::*;

use crate::harness::*;

proptest! {
    #![proptest_config(seeded_config(10))]

    /// Each vertex takes the least label of its neighbours, until none changes.
    #[test]
    fn label_propagation_finds_connected_components(edges in vec_strategy((0..300_u32, 0..300_u32)), conditions in conditions_strategy()) {
        let links = json_source::<u32, u32>("edges").flat_map(|&a, b, out: &mut Emit<u32, u32>| {
            [(a, b), (b, a), (a, a), (b, b)].into_iter().for_each(|(from, to)| out.emit(from, to));
        }).share();
        let labels = links.flow().map(|&vertex, _| (vertex, vertex)).distinct().iterate_until(300, |labels| {
            let candidates: Flow<u32, u32> = links.flow().join(labels.flow(), |_, to, &label, out| out.emit(to, label));
            let next = candidates.group().combine(combine::min).share();
            let changes: Flow<(), ()> = next.flow().broadcast_join(labels.flow(), |_, new, old, out| if new != old { out.emit((), ()) });
            (next.flow(), changes.distinct().side(|changes| changes.is_empty()))
        });

        let mut expected: std::collections::BTreeMap<_, _> = edges.iter().flat_map(|&(a, b)| [(a, a), (b, b)]).collect();
        while let Some((a, b)) = edges.iter().find(|(a, b)| expected[a] != expected[b]) {
            let (low, high) = (expected[a].min(expected[b]), expected[a].max(expected[b]));
            expected.values_mut().filter(|label| **label == high).for_each(|label| *label = low);
        }
        prop_assert_eq!(conditions.run(labels.into_job().input(json_input(&edges))).0, Vec::from_iter(expected));
    }
}

fn merge_and_sum(flow: Flow<String, i64>, other: Flow<String, i64>) -> Flow<String, i64> {
    flow.merge(other).group().combine(combine::sum)
}

#[test]
fn loop_reports_rounds_as_one_stage() {
    for rounds in [0, 1, 5] {
        let doubled =
            number_source().iterate(rounds, |last| last.flow().map_values(|number| 2 * number));
        let (pairs, report) = doubled
            .into_job()
            .input(text_input("a 1\nb 3"))
            .collect_with_report()
            .unwrap();
        assert_eq!(
            pairs,
            to_owned_pairs(&[("a", 1 << rounds), ("b", 3 << rounds)])
        );
        let repeated = report
            .stages
            .iter()
            .filter(|stage| stage.steps.contains("map_values"));
        let repeated: Vec<_> = repeated
            .map(|stage| (stage.rounds as usize, stage.records_out as usize))
            .collect();
        assert_eq!(
            repeated,
            Vec::from_iter((rounds > 0).then_some((rounds, 2 * rounds)))
        );
    }
}

#[test]
fn report_key_count_is_per_round() {
    let job = number_source()
        .iterate(5, |last| last.flow().sort())
        .into_job();
    let (_, report) = job
        .input(text_input("a 1\nb 3"))
        .collect_with_report()
        .unwrap();
    assert_eq!(report.keys(), 2);
}

#[test]
fn loop_invariant_pipeline_runs_once() {
    type Round = fn(Flow<String, i64>) -> Flow<String, i64>;
    let rounds: [(Round, i64); 5] = [
        (|last| merge_and_sum(last, number_source()), 5),
        (|last| merge_and_sum(last, number_source().sort()), 5),
        (
            |last| last.join(number_source(), |key, a, b, out| out.emit(key, a + b)),
            5,
        ),
        (
            |last| number_source().map_values_with(&last.total(combine::sum), |a, b| a + b),
            5,
        ),
        (|_| number_source(), 1),
    ];
    for (round, expected) in rounds {
        let job = number_source()
            .iterate(4, |last| round(last.flow()))
            .into_job();
        let (pairs, report) = job
            .input(text_input("a 1\nbad"))
            .max_bad_records(2)
            .collect_with_report()
            .unwrap();
        assert_eq!(pairs, to_owned_pairs(&[("a", expected)]));
        assert_eq!(
            (report.counter("mapped"), report.bad_records),
            (2, 2),
            "once for each `numbers()`"
        );
    }
}

#[test]
fn loops_nest() {
    let ones = number_source().share();
    let flow = ones.flow().iterate(3, |outer| {
        // The inner loop starts from the same pairs each time, but adds the outer one's.
        let inner = ones.flow().iterate(2, |inner| {
            merge_and_sum(inner.flow(), outer.flow().map_values(|number| number))
        });
        let constant = ones
            .flow()
            .iterate(4, |last| merge_and_sum(last.flow(), ones.flow()));
        merge_and_sum(inner, constant)
    });
    let expected = (0..3).fold(1, |outer, _| (1 + 2 * outer) + 5);
    assert_eq!(
        merge_and_sum(flow, ones.flow())
            .into_job()
            .run_on(["a 1"])
            .unwrap(),
        to_owned_pairs(&[("a", expected + 1)])
    );
}

#[test]
fn unmet_loop_condition_fails_job() {
    let infinite_loop =
        number_source().iterate_until(3, |last| (last.flow(), last.flow().side(|_| false)));
    assert_fails(
        infinite_loop.into_job().run_on(["a 1"]),
        ErrorKind::Function,
        &["after 3 rounds"],
    );
}

#[test]
fn loop_body_flow_is_rejected_outside_loop() {
    let mut leaked = None;
    let looped =
        number_source().iterate(2, |last| leaked.insert(last.flow().sort().share()).flow());
    let after = looped.merge(leaked.unwrap().flow());
    assert_fails(
        after.into_job().run_on(["a 1"]),
        ErrorKind::Usage,
        &["outside that loop"],
    );

    let saved = number_source().iterate(2, |last| last.flow().checkpoint("round"));
    assert_fails(
        saved.into_job().run_on(["a 1"]),
        ErrorKind::Usage,
        &["`round`", "before or after the loop"],
    );
}

/// Spill files have no names, so only the kernel reports their size.
#[cfg(target_os = "linux")]
#[test]
fn spill_size_does_not_grow_with_rounds() {
    use std::sync::{Arc, Mutex};

    let temp = tempfile::tempdir().unwrap();
    let dir = temp.path().canonicalize().unwrap();
    let sizes = Arc::new(Mutex::new(Vec::new()));
    let shared_sizes = sizes.clone();
    let measure = move |_| {
        let descriptors = std::fs::read_dir("/proc/self/fd")
            .unwrap()
            .flatten()
            .map(|entry| entry.path());
        let spills =
            descriptors.filter(|fd| fd.read_link().is_ok_and(|file| file.starts_with(&dir)));
        shared_sizes.lock().unwrap().push(
            spills
                .map(|fd| fd.metadata().map_or(0, |file| file.len()))
                .sum::<u64>(),
        );
    };
    let flow = json_source::<u32, u32>("pairs").iterate(20, |last| {
        let sorted = last.flow().sort().share();
        sorted
            .flow()
            .map_values_with(&sorted.flow().top(1).side(measure), |value, ()| value)
    });
    let job = flow
        .into_job()
        .input(json_input((0..2000).map(|key| (key, key))));
    assert_eq!(
        job.threads(1)
            .memory(6 * KIB)
            .temp_dir(temp.path())
            .collect()
            .unwrap()
            .len(),
        2000
    );
    let sizes = sizes.lock().unwrap();
    // Runs end at other offsets in each round, which changes their size a little.
    assert!(
        sizes.len() == 20 && sizes[1] > 0 && sizes[19] < sizes[1] * 3 / 2,
        "{sizes:?}"
    );
}

#[test]
fn mapped_sides_feed_operators_and_loop_condition() {
    let doubled = number_source().iterate_until(9, |last| {
        let total = last.flow().total(combine::sum);
        let is_done = total.map(|total| total / 10).map(|tens| *tens > 0);
        let next = last
            .flow()
            .map_values_with(&total, |number, total| number + total);
        let negated = total.map(|total| -total);
        (
            next.map_values_with(&negated, |number, negated| 2 * (number + negated)),
            is_done,
        )
    });
    let pairs = doubled.into_job().run_on(["a 1", "b 2"]).unwrap();
    assert_eq!(pairs, to_owned_pairs(&[("a", 8), ("b", 16)]));
}

#[test]
fn panic_in_side_map_fails_job() {
    let numbers = number_source().share();
    let side = numbers.flow().size().map::<i64>(|_| panic!("no value"));
    let job = numbers
        .flow()
        .map_values_with(&side, |_, side| *side)
        .into_job();
    assert_fails(
        job.run_on(["a 1"]),
        ErrorKind::Function,
        &["`Side::map`", "no value"],
    );
}
