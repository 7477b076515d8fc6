//! A mapper that takes a key and a value shows their owned types in its job's type.

use mapreduce_core::Job;
use mapreduce_core::prelude::*;

use crate::to_owned_pairs;

#[mapreduce]
mod swapped {
    fn map(word: &str, count: u64) -> (u64, String) {
        (count, word.to_owned())
    }
}

fn swap(word: &str, count: u64, out: &mut Emit<u64, String>) {
    out.emit(count, word.to_owned());
}

defmapreduce!(named, mapper: swap, input: (String, u64), types: (u64, String));

#[test]
fn pair_mapper_reads_files() {
    let jobs: [Job<u64, String, (String, u64)>; 2] = [get_swapped_job(), get_named_job()];
    for job in jobs {
        assert_eq!(job.run_on(["a\t7"]).unwrap(), [(7, "a".to_owned())]);
    }
}

#[test]
fn input_type_is_owned_at_any_depth() {
    type InputPair = ((String, u8), Vec<u8>);
    defmapreduce!(deep, mapper: |key: (&str, u8), _: &[u8]| -> (&str, u8) { key });
    let job: Job<String, u8, InputPair> = get_deep_job();
    assert_eq!(job.run_on([""; 0]).unwrap(), to_owned_pairs(&[]));
}

#[test]
fn pair_mapper_chains_after_matching_job() {
    defmapreduce!(counts, mapper: |line: &str| -> (&str, u64) { (line, 1) }, combiner: combine::sum);
    for next in [get_swapped_job(), get_named_job()] {
        let results = get_counts_job().then(next).run_on(["a", "b", "a"]).unwrap();
        assert_eq!(results, [(1, "b".to_owned()), (2, "a".to_owned())]);
    }
}
