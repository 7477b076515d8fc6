//! Mappers and reducers made from closures, and inputs for them.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::Path;

use mapreduce_core::prelude::*;
use mapreduce_core::{Input, Mapped, Mapper, Record, Reducer, Value};
use serde::Serialize;

pub const KIB: usize = 1 << 10;

/// A closure as a mapper or reducer. `T` holds its key and value types.
pub struct ClosureOperator<F, T>(F, PhantomData<fn(T)>);

impl<F: Clone, T> Clone for ClosureOperator<F, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<K: Key, V: Serialize + Send + 'static, F> Mapper for ClosureOperator<F, (K, V)>
where
    F: Fn(&str, &mut Emit<K, V>) -> JobResult + Clone + Send + Sync + 'static,
{
    type Key = K;
    type Value = V;

    fn map(&mut self, record: Record<'_>, out: &mut Emit<K, V>) -> JobResult {
        self.0(record.line()?, out)
    }
}

impl<K: Key, V: Value, R: Serialize + Send + 'static, F> Reducer for ClosureOperator<F, (K, V, R)>
where
    F: Fn(Values<'_, V>) -> JobResult<R> + Clone + Send + Sync + 'static,
{
    type Key = K;
    type Value = V;
    type OutKey = K;
    type OutValue = R;

    fn reduce(&mut self, key: &K, values: Values<'_, V>, out: &mut Emit<K, R>) -> JobResult {
        out.emit(key, self.0(values)?);
        Ok(())
    }
}

pub fn map_lines<K: Key, V: Serialize + Send + 'static>(
    map: impl Fn(&str, &mut Emit<K, V>) -> JobResult + Clone + Send + Sync + 'static,
) -> Mapped<K, V> {
    Job::map(ClosureOperator(map, PhantomData::<fn((K, V))>))
}

pub fn reduce_values<K: Key, V: Value, R: Serialize + Send + 'static>(
    reduce: impl Fn(Values<'_, V>) -> JobResult<R> + Clone + Send + Sync + 'static,
) -> impl Reducer<Key = K, Value = V, OutKey = K, OutValue = R> {
    ClosureOperator(reduce, PhantomData::<fn((K, V, R))>)
}

/// Maps lines of `key<TAB>number`.
pub fn map_pairs() -> Mapped<String, i64> {
    map_lines(|line, out| {
        let (key, value) = line.split_once('\t').ok_or("no tab")?;
        out.emit(key, value.parse()?);
        Ok(())
    })
}

pub fn create_input(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Input {
    let text: String = lines
        .into_iter()
        .map(|line| format!("{}\n", line.as_ref()))
        .collect();
    Input::from_bytes("data.txt", text.into_bytes())
}

pub fn create_pair_input(pairs: &[(String, i64)]) -> Input {
    create_input(pairs.iter().map(|(key, value)| format!("{key}\t{value}")))
}

pub fn group_by_key(pairs: &[(String, i64)]) -> BTreeMap<String, Vec<i64>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (key, value) in pairs {
        groups.entry(key.clone()).or_default().push(*value);
    }
    groups
}

/// Pairs whose keys repeat, share long prefixes, differ in NULs, and cross each length threshold
/// of the sort.
pub fn edge_case_pairs(seed: u64, count: usize, distinct_key_count: u64) -> Vec<(String, i64)> {
    let mut state = seed;
    let mut next_random = move || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        state >> 33
    };
    let prefixes = [0, 0, 0, 5, 6, 13, 14, 40, 252, 300].map(|len| "p".repeat(len));
    let common_prefix = ["", "", "shared/"][seed as usize % 3];
    let mut pairs: Vec<_> = (0..count)
        .map(|_| {
            let id = if seed.is_multiple_of(4) && next_random() % 2 == 0 {
                7
            } else {
                next_random() % distinct_key_count
            };
            let digits = format!("{:o}", id / 10)
                .replace('0', "\0")
                .replace('7', "é");
            let key = format!(
                "{common_prefix}{}{}",
                prefixes[id as usize % 10],
                digits.trim_start_matches('\0')
            );
            (
                key,
                (next_random() as i64 - (1 << 30)) >> (next_random() % 31),
            )
        })
        .collect();
    match seed % 5 {
        0 => pairs.sort_by(|a, b| a.0.cmp(&b.0)),
        1 => pairs.sort_by(|a, b| b.0.cmp(&a.0)),
        _ => {}
    }
    pairs
}

/// The names and contents of a directory's files.
pub fn read_files(directory: &Path) -> BTreeMap<String, String> {
    let entries = std::fs::read_dir(directory).unwrap().map(Result::unwrap);
    let read = |entry: std::fs::DirEntry| {
        (
            entry.file_name().into_string().unwrap(),
            std::fs::read_to_string(entry.path()).unwrap(),
        )
    };
    entries.map(read).collect()
}
