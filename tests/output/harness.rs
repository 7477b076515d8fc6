//! Creates jobs that emit given records, and reads their output files.

use std::collections::BTreeMap;
use std::fs;
use std::marker::PhantomData;
use std::path::Path;

use mapreduce_core::prelude::*;
use mapreduce_core::{Input, Mapped, Mapper, Record};
use serde::Serialize;

struct NumberMapper<F, K, V>(F, PhantomData<fn() -> (K, V)>);

impl<F: Clone, K, V> Clone for NumberMapper<F, K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<K: Key, V: Serialize + Send + 'static, F> Mapper for NumberMapper<F, K, V>
where
    F: Fn(u64, &mut Emit<K, V>) + Clone + Send + Sync + 'static,
{
    type Key = K;
    type Value = V;

    fn map(&mut self, record: Record<'_>, out: &mut Emit<K, V>) -> JobResult {
        self.0(record.line()?.parse()?, out);
        Ok(())
    }
}

/// Maps lines that each hold a number.
pub fn map_numbers<K: Key, V: Serialize + Send + 'static>(
    map: impl Fn(u64, &mut Emit<K, V>) + Clone + Send + Sync + 'static,
) -> Mapped<K, V> {
    Job::map(NumberMapper(map, PhantomData))
}

pub fn create_number_input(count: u64) -> Input {
    let text: String = (0..count).map(|number| format!("{number}\n")).collect();
    Input::from_bytes("numbers", text.into_bytes())
}

/// A map-only job that calls `map` for each number below `count`.
pub fn create_generator_job<K: Key, V: Serialize + Send + 'static>(
    count: u64,
    map: impl Fn(u64, &mut Emit<K, V>) + Clone + Send + Sync + 'static,
) -> Job<K, V> {
    map_numbers(map)
        .map_only()
        .input(create_number_input(count))
}

/// A map-only job that emits these records.
pub fn create_record_job<K: Key, V>(records: impl Into<Vec<(K, V)>>) -> Job<K, V>
where
    V: Serialize + Clone + Send + Sync + 'static,
{
    let records = std::sync::Arc::new(records.into());
    create_generator_job(records.len() as u64, move |index, out| {
        let (key, value) = &records[index as usize];
        out.emit(key, value.clone());
    })
}

/// The contents of every file under a directory, by relative path.
pub type FileTree = BTreeMap<String, Vec<u8>>;

pub fn read_tree(directory: &Path) -> FileTree {
    let mut files = FileTree::new();
    for entry in fs::read_dir(directory).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            let descendants = read_tree(&entry.path()).into_iter();
            files.extend(descendants.map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

/// Runs `job`, and returns its files except `_SUCCESS`. Asserts that a failure leaves no files.
pub fn run_to_files<K: Key, V>(job: Job<K, V>) -> mapreduce_core::Result<FileTree>
where
    V: Serialize + Send + 'static,
{
    let directory = tempfile::tempdir().unwrap();
    let result = job.output(directory.path().join("out")).run();
    let entry_count = fs::read_dir(directory.path()).unwrap().count();
    assert_eq!(entry_count, usize::from(result.is_ok()));
    result?;
    let mut files = read_tree(&directory.path().join("out"));
    assert_eq!(files.remove("_SUCCESS"), Some(Vec::new()));
    Ok(files)
}
