//! Every join gives the result of a nested-loop join.

use mapreduce_core::ErrorKind;
use mapreduce_core::prelude::*;
use proptest::prelude::*;

use crate::harness::*;

type Id = Option<String>;
type Row = (Id, (Option<i64>, Option<String>));
type Joined = Flow<Id, (Option<i64>, Option<String>)>;

/// The full outer join, in the order of the left side, with the unmatched of the right side last.
fn nested_loop_join(left: &[(Id, i64)], right: &[(Id, String)]) -> Vec<Row> {
    let matches = |a: &Id, b: &Id| a.is_some() && a == b;
    let mut rows = Vec::new();
    for (key, a) in left {
        let matching_values: Vec<_> = right
            .iter()
            .filter(|b| matches(key, &b.0))
            .map(|b| Some(b.1.clone()))
            .collect();
        let matching_values = if matching_values.is_empty() {
            vec![None]
        } else {
            matching_values
        };
        rows.extend(
            matching_values
                .into_iter()
                .map(|b| (key.clone(), (Some(*a), b))),
        );
    }
    let unmatched = right
        .iter()
        .filter(|b| !left.iter().any(|a| matches(&a.0, &b.0)));
    rows.extend(unmatched.map(|(key, b)| (key.clone(), (None, Some(b.clone())))));
    rows
}

fn side_strategy<V: std::fmt::Debug>(
    value: impl Strategy<Value = V>,
) -> impl Strategy<Value = Vec<(Id, V)>> {
    vec_strategy((prop::option::weighted(0.95, word_strategy(300)), value))
}

fn create_join(kind: &str) -> Joined {
    let left = json_source::<Id, i64>("left");
    let right = json_source::<Id, String>("right");
    match kind {
        "inner" => left.join(right, |key, &a, b, out| {
            out.emit(key, (Some(a), Some(b.clone())))
        }),
        "left" => left.left_join(right, |key, &a, b, out| {
            out.emit(key, (Some(a), b.cloned()))
        }),
        "right" => left.right_join(right, |key, a, b, out| {
            out.emit(key, (a.copied(), Some(b.clone())))
        }),
        "outer" => left.outer_join(right, |key, a, b, out| {
            out.emit(key, (a.copied(), b.cloned()))
        }),
        "broadcast inner" => left.broadcast_join(right, |key, &a, b, out| {
            out.emit(key, (Some(a), Some(b.clone())))
        }),
        "broadcast left" => left.broadcast_left_join(right, |key, &a, b, out| {
            out.emit(key, (Some(a), b.cloned()))
        }),
        _ => unreachable!(),
    }
}

proptest! {
    #![proptest_config(seeded_config(16))]

    #[test]
    fn joins_match_nested_loops(left in side_strategy(-9..9_i64), right in side_strategy(word_strategy(20)), conditions in conditions_strategy()) {
        let outer = nested_loop_join(&left, &right);
        for kind in ["inner", "left", "right", "outer", "broadcast inner", "broadcast left"] {
            let mut expected = outer.clone();
            expected.retain(|(_, (a, b))| match kind.trim_start_matches("broadcast ") {
                "inner" => a.is_some() && b.is_some(),
                "left" => a.is_some(),
                "right" => b.is_some(),
                _ => true,
            });
            if !kind.starts_with("broadcast") {
                expected.sort_by(|a, b| a.0.cmp(&b.0));
            }
            let job = create_join(kind).into_job().named_input("left", json_input(&left)).named_input("right", json_input(&right));
            prop_assert_eq!(conditions.run(job).0, expected, "{}", kind);
        }
    }

    #[test]
    fn co_group_receives_both_sides_in_order(left in side_strategy(-9..9_i64), right in side_strategy(0..9_u8), conditions in conditions_strategy()) {
        let left_groups = group_by_key(&left);
        let right_groups = group_by_key(&right);
        let mut expected = Vec::new();
        for key in std::collections::BTreeSet::from_iter(left_groups.keys().chain(right_groups.keys())) {
            let (a, b) = (left_groups.get(key).cloned().unwrap_or_default(), right_groups.get(key).cloned().unwrap_or_default());
            let calls = if key.is_some() { vec![(a, b)] } else { vec![(a, vec![]), (vec![], b)] };
            let calls = calls.into_iter().filter(|(a, b)| a.len() + b.len() > 0);
            expected.extend(calls.map(|call| (key.clone(), call)));
        }
        let flow: Flow<Id, (Vec<i64>, Vec<u8>)> = json_source::<Id, i64>("left").co_group(json_source::<Id, u8>("right"), |key, a, b, out| {
            assert_eq!(b.iter().count(), b.len());
            out.emit(key, (a.collect(), b.iter().map(|b| *b).collect()));
        });
        let job = flow.into_job().named_input("left", json_input(&left)).named_input("right", json_input(&right));
        prop_assert_eq!(conditions.run(job).0, expected);
    }
}

/// `count` pairs, made from each line of the input.
fn generate_pairs<K: Key, V: mapreduce_core::Value>(
    count: u64,
    pair: fn(u64) -> (K, V),
) -> Flow<K, V> {
    Flow::lines("seed", move |_, out| {
        (0..count)
            .map(pair)
            .for_each(|(key, value)| out.emit(key, value))
    })
}

#[test]
fn hot_key_on_either_side_is_joined_in_order() {
    let small_side = || generate_pairs(3, |index| (7_u8, index));
    // Several times what is held in memory.
    let large_side = || generate_pairs(30_000, |index| (7_u8, format!("{index:0100}")));
    let run = |flow: Flow<u64, u64>| {
        flow.into_job()
            .memory(256 * KIB)
            .input(text_input("x"))
            .collect_with_report()
            .unwrap()
    };

    let (pairs, report) = run(small_side().join(large_side(), |_, &a, b, out| {
        out.emit(a, b.parse().unwrap())
    }));
    assert!(
        pairs
            .into_iter()
            .eq((0..3).flat_map(|a| (0..30_000).map(move |b| (a, b))))
    );
    assert!(report.spills() > 0);
    assert_eq!(report.stages[1].hot_keys, [("7".into(), 30_003)]);

    let (pairs, _) = run(large_side().join(small_side(), |_, a, &b, out| {
        out.emit(b, a.parse().unwrap())
    }));
    assert!(
        pairs
            .into_iter()
            .eq((0..30_000).flat_map(|a| (0..3).map(move |b| (b, a))))
    );
}

#[test]
fn parallel_built_broadcast_table_finds_every_key() {
    // Keys of up to seven bytes are inlined in the table, and those of over 15 are hashed another way.
    fn format_key(key: u64) -> String {
        format!("{key:0$}", key as usize % 24)
    }
    let table = generate_pairs(70_000, |index| (format_key(index % 60_000), index));
    let joined: Flow<u64, Option<u64>> = generate_pairs(61_000, |key| (format_key(key), key))
        .broadcast_left_join(table, |_, &key, value, out| out.emit(key, value.copied()));
    let expected = (0..61_000).flat_map(|key| {
        let second = (key < 10_000).then_some((key, Some(key + 60_000)));
        let first = (key, Some(key).filter(|&key| key < 60_000));
        [first].into_iter().chain(second)
    });
    let pairs = joined.into_job().threads(3).run_on(["x"]).unwrap();
    assert!(pairs.into_iter().eq(expected));
}

#[test]
fn key_containing_none_matches_nothing() {
    let side = || {
        generate_pairs(2, |index| {
            (("a".to_owned(), (index > 0).then_some(index)), ())
        })
    };
    let shuffled: Flow<Option<u64>, ()> =
        side().join(side(), |key, (), (), out| out.emit(key.1, ()));
    let broadcast: Flow<Option<u64>, ()> =
        side().broadcast_join(side(), |key, (), (), out| out.emit(key.1, ()));
    for flow in [shuffled, broadcast] {
        assert_eq!(flow.into_job().run_on(["x"]).unwrap(), [(Some(1), ())]);
    }
}

#[test]
fn join_error_names_key() {
    let failing_join =
        |_: &String, _: &i64, _: &i64, _: &mut Emit<(), ()>| -> JobResult { Err("no".into()) };
    for flow in [
        number_source().join(number_source(), failing_join),
        number_source().broadcast_join(number_source(), failing_join),
    ] {
        assert_fails(
            flow.into_job().run_on(["a 1"]),
            ErrorKind::Function,
            &["key \"a\"", "no"],
        );
    }
}

#[test]
fn semi_join_and_anti_join_partition_the_first_flow() {
    let left = [(Some(2), 1), (None, 2), (Some(1), 3), (Some(2), 4)];
    let right = [(Some(2), 0), (Some(2), 0), (None, 0), (Some(3), 0)];
    type Numbers = Flow<Option<u8>, u8>;
    let run = |join: fn(Numbers, Numbers) -> Numbers| {
        let job = join(json_source("left"), json_source("right")).into_job();
        let job = job.named_input("left", json_input(left));
        job.named_input("right", json_input(right))
            .collect()
            .unwrap()
    };
    assert_eq!(run(Flow::semi_join), [(Some(2), 1), (Some(2), 4)]);
    assert_eq!(run(Flow::anti_join), [(None, 2), (Some(1), 3)]);
}
