//! Jobs on real files: listing, compression, whole files, and reading a job's own output back.

mod compressed;
mod listing;
mod parallelism;
mod round_trip;
mod rows;
mod sources;

use std::fs;
use std::path::Path;

use mapreduce_core::{Emit, Job, JobResult, Key, Mapper, Reads, Record};
use serde::Serialize;
use tempfile::TempDir;

/// A mapper that makes one pair of each record.
struct RecordMapper<K, V>(Reads, ToPair<K, V>);
type ToPair<K, V> = fn(Record<'_>, &Emit<K, V>) -> JobResult<(K, V)>;

impl<K, V> Clone for RecordMapper<K, V> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1)
    }
}

impl<K: Key, V: Serialize + Send + 'static> Mapper for RecordMapper<K, V> {
    type Key = K;
    type Value = V;

    fn reads(&self) -> Reads {
        self.0.clone()
    }

    fn map(&mut self, record: Record<'_>, out: &mut Emit<K, V>) -> JobResult {
        let (key, value) = self.1(record, out)?;
        out.emit(&key, value);
        Ok(())
    }
}

/// Creates a job that emits each line, in input order.
fn create_line_job() -> Job<String, ()> {
    let mapper = RecordMapper(Reads::lines(), |record, _| Ok((record.parse()?, ())));
    Job::map(mapper).map_only().threads(3)
}

#[track_caller]
fn collect_lines(job: Job<String, ()>) -> Vec<String> {
    job.collect()
        .unwrap()
        .into_iter()
        .map(|(line, ())| line)
        .collect()
}

/// Creates a directory of files that each hold their own name.
fn create_tree(names: &[&str]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for name in names {
        write_file(&root.path().join(name), name);
    }
    root
}

fn write_file(path: &Path, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}
