//! `parts`, `total_order` and partitioners.

use std::collections::{BTreeMap, BTreeSet};

use mapreduce_core::prelude::*;

use crate::harness::*;

/// Returns a job's parts, and asserts that they do not depend on the thread count or the budget.
fn run_and_read_parts(job: impl Fn() -> Job<String, i64>, input: &[(String, i64)]) -> Vec<String> {
    let runs = [(1, 1 << 30), (4, 1 << 30), (3, 20 * KIB)].map(|(threads, memory)| {
        let directory = tempfile::tempdir().unwrap();
        let job = job()
            .input(create_pair_input(input))
            .output(directory.path().join("out"));
        let report = job
            .threads(threads)
            .memory(memory)
            .split_size(threads * KIB)
            .run()
            .unwrap();
        assert_eq!(report.spills() > 0, memory < 1 << 30 && input.len() > 1000);
        read_files(&directory.path().join("out"))
    });
    assert!(
        runs.iter().all(|run| *run == runs[0]),
        "the parts depend on how the job is run"
    );
    let [mut files, ..] = runs;
    assert_eq!(files.remove("_SUCCESS").unwrap(), "");
    assert!(
        files
            .keys()
            .enumerate()
            .all(|(part, name)| *name == format!("part-r-{part:05}"))
    );
    files.into_values().collect()
}

fn format_groups(groups: impl IntoIterator<Item = (String, Vec<i64>)>) -> String {
    let lines = |(key, values): (String, Vec<i64>)| {
        values
            .into_iter()
            .map(move |value| format!("{key}\t{value}\n"))
    };
    groups.into_iter().flat_map(lines).collect()
}

#[test]
fn hashed_parts_are_sorted_and_share_no_key() {
    let input = edge_case_pairs(2, 4000, 900);
    let mut groups = group_by_key(&input);
    for part in run_and_read_parts(|| map_pairs().shuffle().parts(5), &input) {
        let keys: BTreeSet<_> = part
            .lines()
            .map(|line| line.split('\t').next().unwrap())
            .collect();
        assert!(keys.len() > 100, "the parts are uneven");
        assert_eq!(
            part,
            format_groups(
                keys.into_iter()
                    .map(|key| groups.remove_entry(key).unwrap())
            )
        );
    }
    assert_eq!(groups, BTreeMap::new());
}

#[test]
fn partition_hash_is_stable() {
    let input: Vec<_> = ('a'..='h').map(|key| (key.to_string(), 0)).collect();
    let parts = run_and_read_parts(|| map_pairs().shuffle().parts(3), &input);
    assert_eq!(parts.join("|").replace("\t0\n", ""), "cg|adef|bh");
}

#[test]
fn total_order_sorts_across_balanced_parts() {
    for seed in [2, 5, 6] {
        let input = edge_case_pairs(seed, 4000, 50_000);
        let parts = run_and_read_parts(|| map_pairs().shuffle().parts(4).total_order(true), &input);
        assert_eq!(parts.concat(), format_groups(group_by_key(&input)));
        assert!(parts.iter().all(|part| part.lines().count() > 500));
    }
}

#[test]
fn empty_parts_have_files() {
    assert_eq!(
        run_and_read_parts(|| map_pairs().shuffle().parts(2), &[]),
        ["", ""]
    );
    assert_eq!(
        run_and_read_parts(
            || map_pairs().shuffle().parts(3).total_order(true),
            &[("a".into(), 1)]
        )
        .concat(),
        "a\t1\n"
    );
}

#[test]
fn custom_partitioner_selects_part() {
    let by_length = || {
        map_pairs()
            .partition(|key, parts| key.len() % parts)
            .shuffle()
            .parts(3)
    };
    let input = [("bb", 1), ("c", 2), ("aa", 3)].map(|(key, value)| (key.to_owned(), value));
    assert_eq!(
        run_and_read_parts(by_length, &input),
        ["", "c\t2\n", "aa\t3\nbb\t1\n"]
    );

    let directory = tempfile::tempdir().unwrap();
    let job = map_pairs()
        .partition(|_, parts| parts)
        .shuffle()
        .parts(2)
        .input(create_pair_input(&input[..1]));
    let error = job.output(directory.path().join("out")).run().unwrap_err();
    assert_eq!(
        error.to_string(),
        "key \"bb\": the partitioner chose part 2, but the parts are 0 to 1"
    );
}
