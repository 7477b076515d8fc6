//! Inputs read through [`SplitQueue`], at every split size and with several workers.

mod fuzz;
mod queue;
mod rows;

use std::fmt::Debug;

use serde::de::DeserializeOwned;

use super::listing::list;
use super::record::Record;
use super::split_queue::SplitQueue;
use super::{Input, ReadOptions};
use crate::batch::bad_record::BadRecord;
use crate::cancel::Cancel;
use crate::error::{JobResult, Result};
use crate::format::reads::Reads;
use crate::format::settings::InputSettings;
use crate::util::testing::seeded_config;

fn create_input(name: &str, bytes: impl AsRef<[u8]>) -> Input {
    Input::from_bytes(name, bytes.as_ref().to_vec())
}

fn with_settings(input: Input, settings: &str) -> Input {
    input.with(settings.parse::<InputSettings>().unwrap())
}

fn create_options(bytes: usize) -> ReadOptions {
    ReadOptions {
        split_bytes: Some(bytes),
        ..ReadOptions::default()
    }
}

/// Returns the result of `parse` for every record, in input order.
fn read_records<T: Send>(
    inputs: &[Input],
    reads: &Reads,
    options: &ReadOptions,
    threads: usize,
    parse: impl Fn(Record<'_>) -> JobResult<T> + Sync,
) -> Result<Vec<Result<T, BadRecord>>> {
    let listing = list(inputs, options)?;
    let queue = SplitQueue::new(&listing, reads, options, threads, 64 << 20, &Cancel::new())?;
    let work = || {
        let mut reader = queue.reader();
        let mut tasks = Vec::new();
        while let Some(task) = reader.next_task() {
            let mut records = Vec::new();
            let mut run = || -> Result<()> {
                while let Some(batch) = reader.next_batch()? {
                    records.extend((0..batch.len()).map(|index| {
                        let parsed = parse(batch.record(index));
                        parsed.map_err(|error| batch.bad_record(index, error.to_string()))
                    }));
                }
                Ok(())
            };
            tasks.push((task, run().map(|()| records)));
        }
        tasks
    };
    let mut tasks: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .collect()
    });
    tasks.sort_by_key(|(task, _)| *task);
    assert!(
        tasks
            .iter()
            .map(|(task, _)| *task)
            .eq(0..queue.task_count())
    );
    let records: Result<Vec<_>> = tasks.into_iter().map(|(_, records)| records).collect();
    Ok(records?.into_iter().flatten().collect())
}

/// Returns the records of `input` or the first error, and asserts that the split size does not matter.
fn read_at_all_split_sizes<T: Debug + PartialEq + Send>(
    input: &Input,
    reads: &Reads,
    parse: impl Fn(Record<'_>) -> JobResult<T> + Sync,
) -> Result<Vec<T>, String> {
    let read_in_splits = |bytes, threads| -> Result<Vec<T>, String> {
        let records = read_records(
            std::slice::from_ref(input),
            reads,
            &create_options(bytes),
            threads,
            &parse,
        );
        let records = records.map_err(|error| error.to_string())?.into_iter();
        records
            .map(|record| record.map_err(|bad_record| bad_record.to_string()))
            .collect()
    };
    let unsplit = read_in_splits(1 << 20, 1);
    for (bytes, threads) in [(1, 3), (2, 1), (7, 2), (19, 2)] {
        assert_eq!(
            read_in_splits(bytes, threads),
            unsplit,
            "in splits of {bytes}"
        );
    }
    unsplit
}

#[track_caller]
fn read_rows<T: DeserializeOwned + Debug + PartialEq + Send>(input: Input) -> Vec<T> {
    read_at_all_split_sizes(&input, &Reads::of::<T>(), |record| record.parse()).unwrap()
}

#[track_caller]
fn assert_fails<T: DeserializeOwned + Debug + PartialEq + Send>(input: Input, expected: &[&str]) {
    let message = read_at_all_split_sizes::<T>(&input, &Reads::of::<T>(), |record| record.parse())
        .unwrap_err();
    for part in expected {
        assert!(message.contains(part), "no {part:?} in {message:?}");
    }
}
