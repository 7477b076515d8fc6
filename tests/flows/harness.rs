//! Sources of pairs, and the settings that a flow is run under.

use std::collections::BTreeMap;
use std::fmt::Debug;

use mapreduce_core::prelude::*;
use mapreduce_core::{ErrorKind, Input, Report};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const KIB: usize = 1 << 10;

/// The pairs that [`json_input`] wrote. The counter `name` counts them.
pub fn json_source<K, V>(name: &'static str) -> Flow<K, V>
where
    K: Key + DeserializeOwned,
    V: Serialize + DeserializeOwned + Send + 'static,
{
    Flow::lines(name, move |line, out| -> JobResult {
        let (key, value): (K, V) = serde_json::from_str(line)?;
        out.count(name, 1);
        out.emit(key, value);
        Ok(())
    })
}

/// Lines of a word and a number, from the source called `numbers`.
pub fn number_source() -> Flow<String, i64> {
    Flow::lines("numbers", |line, out| -> JobResult {
        let (word, number) = line.split_once(' ').ok_or("no space")?;
        out.emit(word, number.parse()?);
        out.count("mapped", 1);
        Ok(())
    })
}

pub fn json_input<T: Serialize>(rows: impl IntoIterator<Item = T>) -> Input {
    let lines = rows
        .into_iter()
        .map(|row| serde_json::to_string(&row).unwrap() + "\n");
    text_input(lines.collect::<String>())
}

pub fn text_input(text: impl Into<String>) -> Input {
    Input::from_bytes("data.txt", text.into().into_bytes())
}

pub fn to_owned_pairs<V: Clone>(pairs: &[(&str, V)]) -> Vec<(String, V)> {
    pairs
        .iter()
        .map(|(key, value)| (key.to_string(), value.clone()))
        .collect()
}

pub fn group_by_key<K: Ord + Clone, V: Clone>(pairs: &[(K, V)]) -> BTreeMap<K, Vec<V>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (key, value) in pairs {
        groups.entry(key.clone()).or_default().push(value.clone());
    }
    groups
}

#[track_caller]
pub fn assert_fails<T: Debug>(
    result: mapreduce_core::Result<T>,
    kind: ErrorKind,
    substrings: &[&str],
) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for substring in substrings {
        assert!(
            error.to_string().contains(substring),
            "no `{substring}` in: {error}"
        );
    }
}

pub fn seeded_config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    }
}

/// Settings that must not change a result.
#[derive(Clone, Debug)]
pub struct Conditions {
    threads: usize,
    split_bytes: usize,
    forces_spills: bool,
}

prop_compose! {
    pub fn conditions_strategy()(threads in 1..=4_usize, split_bytes in prop_oneof![60..3000_usize, Just(1 << 20)], forces_spills: bool) -> Conditions {
        Conditions { threads, split_bytes, forces_spills }
    }
}

impl Conditions {
    pub fn without_spills(self) -> Self {
        Self {
            forces_spills: false,
            ..self
        }
    }

    pub fn run<K: Key, V: Serialize + Send + 'static, In>(
        &self,
        job: Job<K, V, In>,
    ) -> (Vec<(K, V)>, Report) {
        let memory = if self.forces_spills { 6 * KIB } else { 1 << 30 };
        let job = job
            .threads(self.threads)
            .split_size(self.split_bytes)
            .memory(memory);
        let (pairs, report) = job.collect_with_report().unwrap();
        if self.forces_spills && report.stages[0].records_out > 500 {
            assert!(report.spills() > 0, "the budget was meant to force a spill");
        }
        (pairs, report)
    }
}

/// Words that repeat, both shorter and longer than a key that is inlined in a table's slot.
pub fn word_strategy(distinct_count: usize) -> impl Strategy<Value = String> {
    (0..distinct_count)
        .prop_map(|id| format!("{}{}", "w".repeat([0, 1, 13, 14, 30][id % 5]), id / 5))
}

pub fn vec_strategy<T: Debug>(item: impl Strategy<Value = T>) -> impl Strategy<Value = Vec<T>> {
    let item = std::rc::Rc::new(item);
    prop_oneof![1 => 0..3_usize, 2 => 0..60_usize, 3 => 600..800_usize]
        .prop_flat_map(move |len| prop::collection::vec(item.clone(), len))
}
