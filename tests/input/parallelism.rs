//! A small input is shared by all workers, and its results stay in input order.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Cursor};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use mapreduce_core::{Contents, Emit, Input, Job, JobResult, Mapper, Record, Source};

const THREAD_COUNT: usize = 4;
/// Reached only if the test fails.
const DEADLOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// Parses each line as a number, but blocks until every worker has received a record.
#[derive(Clone, Default)]
struct RendezvousMapper(Arc<(Mutex<HashSet<ThreadId>>, Condvar)>);

impl Mapper for RendezvousMapper {
    type Key = usize;
    type Value = ();

    fn map(&mut self, record: Record<'_>, out: &mut Emit<usize, ()>) -> JobResult {
        let (workers, on_arrival) = &*self.0;
        let mut workers = workers.lock().unwrap();
        workers.insert(thread::current().id());
        on_arrival.notify_all();
        let is_incomplete = |workers: &mut HashSet<_>| workers.len() < THREAD_COUNT;
        let waited = on_arrival.wait_timeout_while(workers, DEADLOCK_TIMEOUT, is_incomplete);
        assert_eq!(waited.unwrap().0.len(), THREAD_COUNT, "active workers");
        out.emit(record.parse::<usize>()?, ());
        Ok(())
    }
}

/// A sequential source of unknown length, as standard input is.
struct PipeSource(Vec<u8>);

impl Source for PipeSource {
    fn name(&self) -> &str {
        "pipe"
    }

    fn open(&self) -> io::Result<Contents> {
        Ok(Contents::stream(Cursor::new(self.0.clone())))
    }
}

fn create_job() -> Job<usize, ()> {
    let job = Job::map(RendezvousMapper::default()).map_only();
    job.threads(THREAD_COUNT)
}

#[test]
fn small_input_uses_all_workers_and_preserves_order() {
    for line_count in [2 * THREAD_COUNT, 2000] {
        let lines = Vec::from_iter((0..line_count).map(|number| format!("{number:04}\n")));
        let expected = Vec::from_iter((0..line_count).map(|number| (number, ())));
        let create_files = |file_count: usize, is_compressed: bool| {
            Vec::from_iter(lines.chunks(line_count / file_count).map(|chunk| {
                let text = chunk.concat().into_bytes();
                if is_compressed {
                    Input::from_bytes("file.zst", zstd::encode_all(&*text, 1).unwrap())
                } else {
                    Input::from_bytes("file", text)
                }
            }))
        };
        let mut cases = vec![vec![Input::from_source(PipeSource(lines.concat().into()))]];
        for file_count in [1, 2, 8] {
            cases.extend([
                create_files(file_count, false),
                create_files(file_count, true),
            ]);
        }
        for inputs in cases {
            let actual = create_job().inputs(inputs.clone()).collect();
            assert_eq!(actual.unwrap(), expected, "{inputs:?}");
        }
        let actual = create_job().run_on(lines.iter().map(|line| line.trim_end()));
        assert_eq!(actual.unwrap(), expected);
    }
}

#[test]
fn small_input_reports_bad_records_in_input_order() {
    let text = "1\nx\n".repeat(100).into_bytes();
    let job = || create_job().input(Input::from_bytes("file", text.clone()));
    let directory = tempfile::tempdir().unwrap();
    let run = job().max_bad_records(100).output(directory.path()).run();
    assert_eq!(run.unwrap().bad_records, 100);
    let rejected = fs::read_to_string(directory.path().join("_rejected")).unwrap();
    assert_eq!(rejected.lines().count(), 100);
    for (index, entry) in rejected.lines().enumerate() {
        let entry: serde_json::Value = serde_json::from_str(entry).unwrap();
        assert_eq!(entry["line"], 2 * index + 2, "{entry}");
    }
}
