//! Every kind of job matches a `BTreeMap` reference, for any thread count, split size and budget.

use mapreduce_core::Report;
use mapreduce_core::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::harness::*;

#[derive(Clone, Debug)]
struct Case {
    seed: u64,
    count: usize,
    distinct_key_count: u64,
    threads: usize,
    split_size: usize,
    memory: Option<usize>,
}

prop_compose! {
    fn arbitrary_case()(
        seed in 0..1000_u64,
        count in prop_oneof![0..4_usize, 0..200_usize, 3000..5000_usize, 3000..5000_usize],
        distinct_key_count in prop_oneof![1..30_u64, 500..100_000_u64],
        threads in 1..=4_usize,
        split_size in prop_oneof![1..8_usize, 50..5000_usize, Just(1 << 20)],
        memory in prop::option::weighted(0.6, 4 * KIB..40 * KIB),
    ) -> Case {
        // Splits of a few bytes are slow, so they get the small inputs.
        let split_size = if count > 200 { split_size.max(500) } else { split_size };
        Case { seed, count, distinct_key_count, threads, split_size, memory }
    }
}

impl Case {
    fn generate_pairs(&self) -> Vec<(String, i64)> {
        edge_case_pairs(self.seed, self.count, self.distinct_key_count)
    }

    fn run<K: Key, V: serde::Serialize + Send + 'static>(
        &self,
        job: Job<K, V>,
    ) -> (Vec<(K, V)>, Report) {
        let job = job
            .input(create_pair_input(&self.generate_pairs()))
            .threads(self.threads)
            .split_size(self.split_size);
        let (pairs, report) = job
            .memory(self.memory.unwrap_or(1 << 30))
            .collect_with_report()
            .unwrap();
        assert_eq!(report.input_records, self.count as u64);
        assert_eq!(report.output_records, pairs.len() as u64);
        assert!(self.memory.is_some() || report.spills() == 0);
        (pairs, report)
    }

    fn must_spill(&self) -> bool {
        self.memory.is_some() && self.count >= 3000
    }
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn values_arrive_in_input_order(case in arbitrary_case()) {
        let (result, report) = case.run(map_pairs().reduce(reduce_values(|values| Ok(values.collect::<Vec<_>>()))));
        prop_assert_eq!(report.keys(), result.len() as u64);
        prop_assert_eq!(result, Vec::from_iter(group_by_key(&case.generate_pairs())));
        prop_assert!(report.spills() > 0 || !case.must_spill());
    }

    #[test]
    fn sort_values_gives_ascending_order(case in arbitrary_case()) {
        let (result, report) = case.run(map_pairs().sort_values().shuffle());
        let mut expected = case.generate_pairs();
        expected.sort();
        prop_assert_eq!(result, expected);
        prop_assert!(report.spills() > 0 || !case.must_spill());
    }

    #[test]
    fn values_of_integer_keys_keep_their_order(case in arbitrary_case(), first_id in prop_oneof![Just(0), 0..u64::MAX / 2]) {
        // The values tie in their first bytes, and differ in length.
        let pair = move |key: &str, value: i64| {
            let id = key.bytes().fold(0, |id, byte| (id * 31 + u64::from(byte)) % case.distinct_key_count);
            (first_id + id, (value % 3, value))
        };
        let ids = || map_lines(move |line, out: &mut Emit<u64, (i64, i64)>| {
            let (key, value) = line.split_once('\t').ok_or("no tab")?;
            let (id, value) = pair(key, value.parse()?);
            out.emit(id, value);
            Ok(())
        });
        let mut expected: Vec<_> = case.generate_pairs().iter().map(|(key, value)| pair(key, *value)).collect();
        expected.sort_by_key(|pair| pair.0);
        prop_assert_eq!(&case.run(ids().shuffle()).0, &expected);
        expected.sort();
        prop_assert_eq!(case.run(ids().sort_values().shuffle()).0, expected);
    }

    #[test]
    fn combiner_passes_one_value_to_reducer(case in arbitrary_case()) {
        let job = map_pairs().combine(combine::sum).reduce(reduce_values(|values| Ok(values.collect::<Vec<_>>())));
        let (result, report) = case.run(job);
        let sums = group_by_key(&case.generate_pairs()).into_iter().map(|(key, values)| (key, vec![values.iter().sum::<i64>()]));
        prop_assert_eq!(result, Vec::from_iter(sums));
        prop_assert!(report.spills() > 0 || !case.must_spill() || case.distinct_key_count < 1000);
    }

    #[test]
    fn combiner_may_grow_values(case in arbitrary_case()) {
        let lists = map_lines(|line, out: &mut Emit<String, Vec<i64>>| {
            let (key, value) = line.split_once('\t').ok_or("no tab")?;
            out.emit(key, vec![value.parse()?]);
            Ok(())
        });
        let (mut result, _) = case.run(lists.combine(|all: &mut Vec<i64>, more: Vec<i64>| all.extend(more)).shuffle());
        let mut expected = Vec::from_iter(group_by_key(&case.generate_pairs()));
        result.iter_mut().chain(&mut expected).for_each(|(_, values)| values.sort_unstable());
        prop_assert_eq!(result, expected);
    }

    #[test]
    fn reducer_may_leave_values_unread(case in arbitrary_case()) {
        let (result, _) = case.run(map_pairs().reduce(reduce_values(|mut values| Ok(values.next()))));
        let firsts = group_by_key(&case.generate_pairs()).into_iter().map(|(key, values)| (key, Some(values[0])));
        prop_assert_eq!(result, Vec::from_iter(firsts));
    }

    #[test]
    fn map_only_keeps_input_order(case in arbitrary_case()) {
        prop_assert_eq!(case.run(map_pairs().map_only()).0, case.generate_pairs());
    }
}

#[test]
fn many_distinct_keys_bypass_combining_table() {
    const KEYS: u64 = 400_000;
    let mapper = map_lines(|line, out: &mut Emit<u64, u64>| {
        let start: u64 = line.parse()?;
        (start..start + 1000).for_each(|number| out.emit(number * 7919 % KEYS, 1));
        Ok(())
    });
    let job = mapper.combine(combine::sum).shuffle().threads(1);
    let counts = job
        .run_on((0..2 * KEYS).step_by(1000).map(|start| start.to_string()))
        .unwrap();
    assert!(counts.into_iter().eq((0..KEYS).map(|key| (key, 2))));
}

#[test]
fn pairs_larger_than_the_budget_are_sorted() {
    let large: Vec<_> = [3, 1, 2, 1, 3]
        .map(|number| (format!("{}{number}", "x".repeat(100 * KIB)), number))
        .into();
    let job = map_pairs()
        .shuffle()
        .memory(16 * KIB)
        .split_size(KIB)
        .input(create_pair_input(&large));
    let (result, report) = job.collect_with_report().unwrap();
    assert_eq!(
        result.iter().map(|pair| pair.1).collect::<Vec<_>>(),
        [1, 1, 2, 3, 3]
    );
    assert!(report.spills() >= 5);
}

#[test]
fn counters_and_hot_keys_reach_the_report() {
    let mapper = map_lines(|line, out: &mut Emit<String, u8>| {
        out.count(if line == "hot" { "hot" } else { "cold" }, 2);
        out.emit(line, 1);
        Ok(())
    });
    let input = create_input((0..6000).map(|number| {
        if number % 2 == 0 {
            "hot".into()
        } else {
            number.to_string()
        }
    }));
    let job = mapper
        .reduce(reduce_values(|values| Ok(values.sum::<u64>())))
        .split_size(KIB)
        .input(input);
    let (_, report) = job.collect_with_report().unwrap();
    assert_eq!(
        [
            report.counter("hot"),
            report.counter("cold"),
            report.counter("other")
        ],
        [6000, 6000, 0]
    );
    assert_eq!(report.stages[1].hot_keys, [("\"hot\"".to_owned(), 3000)]);
}

#[test]
fn mapper_sees_record_and_origin() {
    let origins = map_lines(|_, out: &mut Emit<String, String>| {
        out.emit(out.record(), out.origin().to_string());
        Ok(())
    });
    let result = origins
        .map_only()
        .input(create_input(["ab", "c"]))
        .collect()
        .unwrap();
    assert_eq!(
        result,
        [
            ("ab".into(), "data.txt:0".into()),
            ("c".into(), "data.txt:3".into())
        ]
    );
}
