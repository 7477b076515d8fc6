//! `#[mapreduce]`

use mapreduce_core::prelude::*;

use crate::{to_json, to_owned_pairs, write_temp_file};

#[derive(serde::Deserialize)]
struct Visit<'a> {
    url: &'a str,
    revenue_cents: u64,
}

#[mapreduce]
mod largest_sale {
    fn map<'a>(visit: Visit<'a>) -> (&'a str, u64) {
        (visit.url, visit.revenue_cents)
    }

    fn combine(best: &mut u64, cents: u64) {
        *best = cents.max(*best);
    }

    fn reduce(_: &str, best: impl Iterator<Item = u64>) -> Vec<u64> {
        best.collect()
    }
}

#[test]
fn module_imports_parent_and_defines_map_combine_reduce() {
    let csv = write_temp_file(".csv", "url,revenue_cents\n/a,3\n/b,1\n/a,9\n");
    let results = get_largest_sale_job().input(csv.path()).collect().unwrap();
    assert_eq!(results, to_owned_pairs(&[("/a", vec![9]), ("/b", vec![1])]));
}

#[mapreduce(combiner = combine::sum)]
mod own_types {
    use super::*;
    use serde::{Deserialize, Serialize};
    use std::cmp::Reverse as Descending;

    #[derive(Key, Serialize, Deserialize)]
    enum Parity {
        Even,
        Odd,
    }

    fn parity(line: &str) -> Parity {
        if line.len().is_multiple_of(2) {
            Parity::Even
        } else {
            Parity::Odd
        }
    }

    fn map(line: &str, out: &mut Emit<Descending<Parity>, u64>) {
        out.emit(Descending(parity(line)), 1);
    }
}

#[test]
fn module_allows_helpers_imports_and_types() {
    let results = get_own_types_job().run_on(["ab", "a", "abc"]);
    assert_eq!(to_json(results), r#"[["Odd",2],["Even",1]]"#);
}

fn length(line: &str) -> (usize, String) {
    (line.len(), line.to_owned())
}

#[mapreduce(mapper = length, sort_values, types = (usize, String))]
mod first_of_each_length {
    fn reduce(_: usize, mut lines: Values<'_, String>) -> Option<String> {
        lines.next()
    }
}

#[test]
fn options_supply_missing_module_functions() {
    let results = get_first_of_each_length_job()
        .run_on(["b", "a", "cd"])
        .unwrap();
    assert_eq!(results, [(1, "a".to_owned()), (2, "cd".to_owned())]);
}

#[test]
fn module_can_be_declared_in_function() {
    #[mapreduce(map_only)]
    mod uppercase {
        fn map(line: &str) -> (String, ()) {
            (line.to_uppercase(), ())
        }
    }
    assert_eq!(
        get_uppercase_job().run_on(["b", "a"]).unwrap(),
        to_owned_pairs(&[("B", ()), ("A", ())])
    );
}

#[test]
fn partition_function_is_the_partitioner() {
    #[mapreduce]
    mod parity {
        fn map(number: usize) -> (usize, ()) {
            (number, ())
        }

        fn partition(number: &usize, part_count: usize) -> usize {
            number % part_count
        }
    }
    let input = write_temp_file(".txt", "3\n4\n1\n2\n");
    let directory = tempfile::tempdir().unwrap();
    let output = directory.path().join("out");
    let job = get_parity_job().input(input.path()).parts(2);
    job.output(&output).run().unwrap();
    let first_part = std::fs::read_to_string(output.join("part-r-00000")).unwrap();
    assert_eq!(first_part, "2\n4\n");
}

#[test]
fn partition_function_may_be_a_helper() {
    #[mapreduce]
    mod halves {
        fn partition(line: &str) -> (&str, &str) {
            line.split_at(1)
        }

        fn map(line: &str) -> (&str, usize) {
            (partition(line).0, line.len())
        }
    }
    let results = get_halves_job().run_on(["abc"]).unwrap();
    assert_eq!(results, to_owned_pairs(&[("a", 3)]));
}
