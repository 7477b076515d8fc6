//! User code may use rayon, block or be slow, with no deadlock and no idle workers.

use std::collections::HashSet;
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::thread::{self, ThreadId};
use std::time::Duration;

use mapreduce_core::Sink;
use mapreduce_core::prelude::*;
use rayon::prelude::*;

use crate::harness::*;

/// Turns a deadlock into a failure. No passing test waits this long.
const DEADLOCK_TIMEOUT: Duration = Duration::from_secs(120);
const WORKER_COUNT: usize = 4;

/// Returns `value` by way of a rayon task, for which it blocks the calling thread.
fn pass_through_rayon<T: Send + 'static>(value: T) -> T {
    let (sender, receiver) = mpsc::channel();
    rayon::spawn(move || drop(sender.send(value)));
    (receiver.recv_timeout(DEADLOCK_TIMEOUT)).expect("the rayon task runs")
}

/// Sums the numbers from 0 to 99 by their parity, with a rayon task in each function.
fn create_rayon_job(thread_count: usize) -> Job<u64, u64> {
    let mapper = map_lines(|line, out: &mut Emit<u64, u64>| {
        let number: u64 = pass_through_rayon(line.parse()?);
        out.emit(number % 2, number);
        Ok(())
    });
    mapper
        .combine(|sum: &mut u64, number: u64| *sum += pass_through_rayon(number))
        .partition(|&key, _| pass_through_rayon(key as usize))
        .reduce(reduce_values(|sums| {
            Ok(pass_through_rayon(sums.sum::<u64>()))
        }))
        .input(create_input((0..100).map(|number| number.to_string())))
        .threads(thread_count)
}

#[test]
fn mapper_combiner_partitioner_and_reducer_may_wait_for_rayon() {
    for thread_count in [1, WORKER_COUNT] {
        let directory = tempfile::tempdir().unwrap();
        let output_directory = directory.path().join("out");
        let job = create_rayon_job(thread_count).parts(2);
        job.output(&output_directory).run().unwrap();
        let files = read_files(&output_directory);
        assert_eq!(files["part-r-00000"], "0\t2450\n");
        assert_eq!(files["part-r-00001"], "1\t2500\n");
    }
}

#[test]
fn side_loader_and_sink_may_wait_for_rayon() {
    struct RayonSink(Vec<u64>, mpsc::Sender<Vec<u64>>);

    impl Sink<String, u64> for RayonSink {
        fn write(&mut self, _: String, value: u64) -> JobResult {
            self.0.push(pass_through_rayon(value));
            Ok(())
        }

        fn commit(self) -> JobResult {
            Ok(self.1.send(pass_through_rayon(self.0))?)
        }
    }

    let words = Flow::<String, u64>::lines("text", |word, out| out.emit(word, 10)).share();
    let word_count = words
        .flow()
        .side(|pairs| pass_through_rayon(pairs.len() as u64));
    let sums = (words.flow()).map_values_with(&word_count, |value, count| value + count);
    let (sender, receiver) = mpsc::channel();
    let job = sums.send_to(RayonSink(Vec::new(), sender)).into_job();
    job.input(create_input(["a", "b"]))
        .threads(1)
        .run()
        .unwrap();
    assert_eq!(receiver.recv().unwrap(), [12, 12]);
}

/// Every thread of the global pool is inside a job whose functions wait for that pool.
#[test]
fn jobs_may_start_on_every_thread_of_a_rayon_pool() {
    let job_count = 2 * rayon::current_num_threads();
    let run_job = |_| create_rayon_job(2).collect().unwrap();
    let results: Vec<_> = (0..job_count).into_par_iter().map(run_job).collect();
    assert_eq!(results, vec![[(0, 2450), (1, 2500)]; job_count]);
}

/// Blocks each caller until `WORKER_COUNT` distinct threads have called it.
fn create_rendezvous() -> impl Fn() + Clone + Send + Sync + 'static {
    let state = Arc::new((Mutex::new(HashSet::<ThreadId>::new()), Condvar::new()));
    move || {
        let (threads, thread_arrived) = &*state;
        let mut threads = threads.lock().unwrap();
        threads.insert(thread::current().id());
        thread_arrived.notify_all();
        let is_incomplete = |threads: &mut HashSet<_>| threads.len() < WORKER_COUNT;
        let wait = thread_arrived.wait_timeout_while(threads, DEADLOCK_TIMEOUT, is_incomplete);
        assert!(!wait.unwrap().1.timed_out(), "some workers are idle");
    }
}

#[test]
fn reducer_over_few_keys_uses_all_workers() {
    for (value_counts, memory) in [
        ([1, 1, 1, 1], 1 << 30),
        ([1, 1, 1, 300], 1 << 30),
        ([20_000, 400, 400, 400], 1 << 30),
        ([5000, 5000, 5000, 5000], 256 * KIB),
    ] {
        let rendezvous = create_rendezvous();
        let job = map_pairs().reduce(reduce_values(move |values| {
            rendezvous();
            Ok(values.count())
        }));
        let expected = Vec::from_iter(
            ["a", "b", "c", "d"]
                .map(String::from)
                .into_iter()
                .zip(value_counts),
        );
        let lines = (expected.iter()).flat_map(|(key, count)| vec![format!("{key}\t1"); *count]);
        let job = job.threads(WORKER_COUNT).memory(memory);
        let (counts, report) = job
            .input(create_input(lines))
            .collect_with_report()
            .unwrap();
        assert_eq!(counts, expected);
        assert_eq!(report.spills() > 0, memory < 1 << 30);
    }
}

#[test]
fn step_after_small_materialized_dataset_uses_all_workers() {
    // One worker emits all the pairs, in one batch.
    let words = Flow::<String, usize>::lines("text", |line, out| {
        line.split(' ').for_each(|word| out.emit(word, word.len()));
    });
    let words = words.share();
    let word_count = words.flow().size();
    let rendezvous = create_rendezvous();
    let sums = words
        .flow()
        .map_values_with(&word_count, move |len, count| {
            rendezvous();
            len as u64 + count
        });
    let job = sums.into_job().threads(WORKER_COUNT);
    let result = job.run_on(["dddd ccc bb a"]).unwrap();
    assert!(result.into_iter().map(|(_, sum)| sum).eq([8, 7, 6, 5]));
}
