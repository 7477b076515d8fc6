//! `min`, `max`, `TopK` and `Distinct` do not depend on order or grouping.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;
use std::fmt::Debug;

use mapreduce_core::combine::{self, Distinct, Ranked, TopK};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde::Serialize;

use crate::laws::{for_all, picks, regroup};

fn edge_case_float() -> impl Strategy<Value = f64> {
    select(vec![
        0.0,
        -0.0,
        1.5,
        -1.5,
        f64::NAN,
        -f64::NAN,
        f64::INFINITY,
    ])
}

/// `identity` distinguishes the values that `==` does not.
fn assert_min_max_ignore_order<V: Ranked + Clone + Debug, I: PartialEq + Debug>(
    values: impl Strategy<Value = V>,
    identity: impl Fn(V) -> I,
) {
    for_all(
        (vec(values, 1..8), picks(), picks()),
        |(values, first_picks, second_picks)| {
            for combiner in [combine::min, combine::max] {
                let result = |picks| identity(regroup(values.clone(), picks, combiner));
                assert_eq!(result(&first_picks), result(&second_picks));
            }
        },
    );
}

#[test]
fn min_max_of_integers_match_iterator() {
    for_all((vec(any::<i32>(), 1..20), picks()), |(values, picks)| {
        assert_eq!(
            Some(&regroup(values.clone(), &picks, combine::min)),
            values.iter().min()
        );
        assert_eq!(
            Some(&regroup(values.clone(), &picks, combine::max)),
            values.iter().max()
        );
    });
}

#[test]
fn min_max_of_floats_are_bit_identical_in_any_order() {
    assert_min_max_ignore_order(edge_case_float(), f64::to_bits);
    assert_min_max_ignore_order(
        edge_case_float().prop_map(|float| float as f32),
        f32::to_bits,
    );
    assert_min_max_ignore_order([edge_case_float(), edge_case_float()], |pair| {
        pair.map(f64::to_bits)
    });
}

#[test]
fn nan_is_last_and_negative_zero_before_zero() {
    let fold = |combiner: fn(&mut f64, f64), mut kept, value| {
        combiner(&mut kept, value);
        kept.to_string()
    };
    assert_eq!(fold(combine::min, -f64::NAN, 1.0), "1");
    assert_eq!(fold(combine::max, f64::INFINITY, -f64::NAN), "NaN");
    assert_eq!(fold(combine::min, 0.0, -0.0), "-0");
    assert_eq!(fold(combine::max, -0.0, 0.0), "0");
}

#[test]
fn ties_in_custom_order_ignore_arrival_order() {
    #[derive(Clone, Debug, Serialize)]
    struct ByScore(u8, u8);
    impl PartialEq for ByScore {
        fn eq(&self, second_picks: &Self) -> bool {
            self.0 == second_picks.0
        }
    }
    impl PartialOrd for ByScore {
        fn partial_cmp(&self, second_picks: &Self) -> Option<Ordering> {
            self.0.partial_cmp(&second_picks.0)
        }
    }
    let players = (0..2_u8, any::<u8>()).prop_map(|(score, id)| ByScore(score, id));
    assert_min_max_ignore_order(players, |player| player.1);
}

#[test]
fn top_k_keeps_the_greatest() {
    fn assert_top_k<const K: usize>() {
        for_all((vec(0..20_u8, 1..30), picks()), |(mut items, picks)| {
            let singles = items.iter().copied().map(TopK::<_, K>::from).collect();
            let top = regroup(singles, &picks, combine::merge);
            assert_eq!(top, items.iter().copied().collect());

            items.sort_by_key(|&item| Reverse(item));
            items.truncate(K);
            assert_eq!(top.len(), items.len());
            assert_eq!(Vec::from_iter(top), items);
        });
    }
    assert_top_k::<1>();
    assert_top_k::<2>();
    assert_top_k::<5>();
}

#[test]
fn distinct_keeps_each_item_once() {
    for_all((vec(0..20_u8, 1..30), picks()), |(items, picks)| {
        let singles = items.iter().copied().map(Distinct::from).collect();
        let distinct = regroup(singles, &picks, combine::merge);
        let expected = BTreeSet::from_iter(items);
        assert_eq!(distinct.len(), expected.len());
        assert!((0..20).all(|item| distinct.contains(&item) == expected.contains(&item)));
        assert!(distinct.into_iter().eq(expected));
    });
}

#[test]
fn lists_are_written_and_read_as_json_lists() {
    let mut lists = (TopK::<u8, 2>::new(), Distinct::<u8>::new());
    combine::merge(
        &mut lists,
        serde_json::from_str("[[1,9,4],[3,1,3]]").unwrap(),
    );
    assert_eq!(serde_json::to_string(&lists).unwrap(), "[[9,4],[1,3]]");
}
