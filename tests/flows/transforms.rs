//! Closures, groups, merges, branches and sides.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use mapreduce_core::prelude::*;
use mapreduce_core::{ErrorKind, Input};
use proptest::prelude::*;

use crate::harness::*;

type Pairs = Vec<(String, i64)>;

fn pairs_strategy() -> impl Strategy<Value = Pairs> {
    vec_strategy((word_strategy(100), -20..20_i64))
}

proptest! {
    #![proptest_config(seeded_config(16))]

    #[test]
    fn closures_are_fused_and_keep_the_order(pairs in pairs_strategy(), conditions in conditions_strategy()) {
        let flow: Flow<usize, i64> = json_source::<String, i64>("pairs")
            .filter(|word, &number| word.len() > 1 && number != 0)
            .map_values(|number| 3 * number)
            .map(|word, number| (word.len(), number))
            .flat_map(|&length, number, out| [number, -number].into_iter().for_each(|number| out.emit(length, number)));
        let kept = pairs.iter().filter(|(word, number)| word.len() > 1 && *number != 0);
        let expected: Vec<_> = kept.flat_map(|(word, number)| [3, -3].map(|by| (word.len(), by * number))).collect();
        let job = flow.into_job().input(json_input(&pairs));
        let (result, report) = conditions.without_spills().run(job);
        prop_assert_eq!((result, report.stages.len()), (expected, 1));
    }

    #[test]
    fn group_operators_match_btree_map(pairs in pairs_strategy(), conditions in conditions_strategy()) {
        let all = || json_source::<String, i64>("pairs");
        let run = |flow: Flow<String, i64>| conditions.run(flow.into_job().input(json_input(&pairs))).0;
        let per_key = |transform: &dyn Fn(Vec<i64>) -> Vec<i64>| -> Pairs {
            let groups = group_by_key(&pairs).into_iter();
            groups.flat_map(|(key, values)| transform(values).into_iter().map(move |value| (key.clone(), value))).collect()
        };
        let sorted = |mut values: Vec<i64>| { values.sort(); values };
        let emit_all = |key: &String, values: Values<'_, i64>, out: &mut Emit<String, i64>| values.for_each(|value| out.emit(key, value));

        prop_assert_eq!(run(all().sort()), per_key(&|values| values));
        prop_assert_eq!(run(all().group().reduce(emit_all)), per_key(&|values| values));
        prop_assert_eq!(run(all().group().reduce_sorted(emit_all)), per_key(&sorted));
        prop_assert_eq!(run(all().group().combine(combine::sum)), per_key(&|values| vec![values.iter().sum()]));
        prop_assert_eq!(run(all().group().count().map_values(|count| count as i64)), per_key(&|values| vec![values.len() as i64]));
        prop_assert_eq!(run(all().group().top(2)), per_key(&|values| sorted(values).into_iter().rev().take(2).collect()));
        prop_assert_eq!(run(all().distinct()), Vec::from_iter(BTreeSet::from_iter(pairs.clone())));
        prop_assert_eq!(run(all().map_values(drop).distinct().map_values(|()| 0)), per_key(&|_| vec![0]));
    }

    #[test]
    fn top_matches_truncated_sort(pairs in pairs_strategy(), count in prop_oneof![0..12_usize, Just(usize::MAX)], conditions in conditions_strategy()) {
        let mut expected = pairs.clone();
        expected.sort_by_key(|(word, number)| (Reverse(*number), word.clone()));
        expected.truncate(count);
        let top = json_source::<String, i64>("pairs").top(count);
        prop_assert_eq!(conditions.run(top.into_job().input(json_input(&pairs))).0, expected);
    }

    #[test]
    fn shared_flow_is_read_once_and_merges_in_order(pairs in pairs_strategy(), conditions in conditions_strategy()) {
        let shared = json_source::<String, i64>("pairs").share();
        let sign = |sign| shared.flow().filter(move |_, number| number.signum() == sign);
        let (result, report) = conditions.run(sign(1).merge(sign(-1)).merge(sign(0)).into_job().input(json_input(&pairs)));
        let mut expected = pairs.clone();
        expected.sort_by_key(|(_, number)| [1, -1, 0].iter().position(|&sign| sign == number.signum()));
        prop_assert_eq!(result, expected);
        prop_assert_eq!(report.counter("pairs"), pairs.len() as u64);
    }
}

#[derive(serde::Deserialize)]
struct Refund<'a> {
    item: &'a str,
    cents: i64,
}

defmapreduce!(refunds, mapper: |row: Refund<'_>, out: &mut Emit<String, i64>| out.emit(row.item, -row.cents), map_only);

fn create_ledger_job() -> Job<String, Vec<i64>> {
    let entries = number_source().merge(Flow::source("refunds", get_refunds_job()));
    entries
        .group()
        .reduce(|item, cents, out| out.emit(item, cents.collect()))
        .into_job()
}

#[test]
fn inputs_with_different_mappers_feed_one_reducer() {
    let refunds = Input::from_bytes("refunds.csv", "cents,item\n5,tea\n".into());
    let job = create_ledger_job()
        .named_input("refunds", refunds)
        .named_input("numbers", text_input("tea 9\njam 2"));
    assert_eq!(
        job.collect().unwrap(),
        to_owned_pairs(&[("jam", vec![2]), ("tea", vec![9, -5])])
    );
}

#[test]
fn sources_and_inputs_must_match() {
    let assert_refused =
        |job: Job<_, _>, substring| assert_fails(job.collect(), ErrorKind::Usage, &[substring]);
    assert_refused(
        create_ledger_job().named_input("numbers", text_input("")),
        "--input refunds=PATH",
    );
    assert_refused(create_ledger_job().input(text_input("")), "has no name");
    assert_refused(
        create_ledger_job().named_input("number", text_input("")),
        "is named `number`",
    );
}

#[test]
fn closures_borrow_side_data() {
    let all = number_source().share();
    let totals = all
        .flow()
        .group()
        .combine(combine::sum)
        .side(HashMap::<_, _>::from_iter);
    let total = all.flow().total(combine::sum);
    let shares: Flow<String, i64> = all
        .flow()
        .flat_map_with(&totals, |word, number, totals, out| {
            out.emit(word, 100 * number / totals[word])
        });
    let flow = shares.map_values_with(&total, |share, &total| (share, total));
    let expected = to_owned_pairs(&[("a", (25, 6)), ("b", (100, 6)), ("a", (75, 6))]);
    assert_eq!(
        flow.into_job().run_on(["a 1", "b 2", "a 3"]).unwrap(),
        expected
    );
}

#[test]
fn size_and_total_of_empty_flow_are_zero() {
    let empty = || number_source().filter(|_, _| false);
    let flow = number_source().map_values_with(&empty().size(), |_, &size| size);
    let flow = flow.map_values_with(&empty().total(combine::sum), |size, &total| (size, total));
    assert_eq!(
        flow.into_job().run_on(["a 1"]).unwrap(),
        to_owned_pairs(&[("a", (0, 0))])
    );
}

#[test]
fn closure_panic_names_operator_and_key() {
    let run = |flow: Flow<String, i64>| flow.into_job().run_on(["a 1", "b 0"]);
    assert_fails(
        run(number_source().map_values(|number| 1 / number)),
        ErrorKind::Function,
        &["key \"b\"", "`map_values` panicked"],
    );
    let side = number_source().side(|pairs| pairs[9].1);
    assert_fails(
        run(number_source().map_values_with(&side, |_, &side| side)),
        ErrorKind::Function,
        &["`side` panicked"],
    );
}

#[test]
fn shared_flow_is_refused_in_second_job() {
    let shared = number_source().share();
    shared.flow().into_job().run_on(["a 1"]).unwrap();
    assert_fails(
        shared.flow().into_job().run_on(["a 1"]),
        ErrorKind::Usage,
        &["serves one job"],
    );
}
