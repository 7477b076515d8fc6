//! Functions given by path, with every signature, with and without `types`.

use mapreduce_core::Job;
use mapreduce_core::prelude::*;

use crate::{to_json, to_owned_pairs, write_temp_file};

/// Simulates another crate: no function has a marker, and the row type is private to it.
mod library {
    use mapreduce_core::{Emit, JobResult, Values};

    pub type Counts = Emit<String, u64>;

    pub fn words(line: &str, out: &mut Counts) {
        line.split(' ').for_each(|word| out.emit(word, 1));
    }

    pub fn scores(name: &str, score: u64, out: &mut Counts) -> JobResult {
        if score > 100 {
            return Err("too high".into());
        }
        out.emit(name, score);
        Ok(())
    }

    pub fn whole_line(line: &str) -> (&str, u64) {
        (line, 1)
    }

    pub fn positive(
        name: String,
        score: &str,
    ) -> Result<Option<(String, u64)>, std::num::ParseIntError> {
        Ok(u64::try_from(score.parse::<i64>()?)
            .ok()
            .map(|score| (name, score)))
    }

    pub fn add(total: &mut u64, value: u64) {
        *total += value;
    }

    pub fn total(_: &str, values: Values<'_, u64>) -> u64 {
        values.sum()
    }

    pub fn total_if_repeated(_: String, values: Values<'_, u64>) -> JobResult<Option<u64>> {
        Ok(Some(values.sum()).filter(|&total| total > 1))
    }

    pub fn by_total(word: &str, values: Values<'_, u64>, out: &mut Emit<u64, String>) {
        out.emit(values.sum::<u64>(), word.to_owned());
    }

    pub fn first<K, V>(_: &K, mut values: impl Iterator<Item = V>) -> Option<V> {
        values.next()
    }
}

use library::{
    add, by_total, first, positive, scores, total, total_if_repeated, whole_line, words,
};

#[test]
fn every_mapper_signature_is_inferred() {
    defmapreduce!(a, mapper: library::words, combiner: add);
    defmapreduce!(b, mapper: scores);
    defmapreduce!(c, mapper: whole_line, map_only);
    defmapreduce!(d, mapper: positive);
    assert_eq!(
        to_json(get_a_job().run_on(["y x y"])),
        r#"[["x",1],["y",2]]"#
    );
    assert_eq!(to_json(get_b_job().run_on(["x\t7"])), r#"[["x",7]]"#);
    assert!(get_b_job().run_on(["x\t101"]).is_err());
    assert_eq!(
        to_json(get_c_job().run_on(["y x", "a"])),
        r#"[["y x",1],["a",1]]"#
    );
    assert_eq!(
        to_json(get_d_job().run_on(["x\t-1", "y\t2"])),
        r#"[["y",2]]"#
    );
}

#[test]
fn every_reducer_signature_is_inferred() {
    defmapreduce!(a, mapper: words, reducer: total);
    defmapreduce!(b, mapper: words, reducer: total_if_repeated);
    defmapreduce!(c, mapper: words, reducer: by_total);
    defmapreduce!(d, mapper: words, reducer: first::<String, u64>);
    let lines = ["y x y"];
    assert_eq!(to_json(get_a_job().run_on(lines)), r#"[["x",1],["y",2]]"#);
    assert_eq!(to_json(get_b_job().run_on(lines)), r#"[["y",2]]"#);
    assert_eq!(to_json(get_c_job().run_on(lines)), r#"[[1,"x"],[2,"y"]]"#);
    assert_eq!(to_json(get_d_job().run_on(lines)), r#"[["x",1],["y",1]]"#);
}

#[test]
fn types_name_the_results() {
    defmapreduce!(same, mapper: whole_line, reducer: total_if_repeated, types: (String, u64));
    defmapreduce!(changed, mapper: words, reducer: by_total, types: (String, u64) -> (u64, String));
    assert_eq!(
        get_same_job().run_on(["x", "y", "y"]).unwrap(),
        to_owned_pairs(&[("y", 2)])
    );
    assert_eq!(
        get_changed_job().run_on(["y y"]).unwrap(),
        [(2, "y".to_owned())]
    );
}

#[test]
fn inline_and_named_functions_mix() {
    defmapreduce! {
        named_mapper,
        mapper: words,
        combiner: |total, one| *total += one,
        reducer: |word: &str, totals: Values<'_, u64>, out: &mut Emit<usize, u64>| out.emit(word.len(), totals.sum()),
    }
    defmapreduce! {
        named_reducer,
        mapper: |line: &str, out: &mut library::Counts| out.emit(line, 5),
        reducer: total,
    }
    let job: Job<usize, u64> = get_named_mapper_job();
    assert_eq!(job.run_on(["abc abc"]).unwrap(), [(3, 2)]);
    assert_eq!(
        to_json(get_named_reducer_job().run_on(["x", "x"])),
        r#"[["x",10]]"#
    );
}

mod private_types {
    use mapreduce_core::prelude::*;
    use serde::{Deserialize, Serialize};

    #[derive(Deserialize)]
    struct Sale<'a> {
        item: &'a str,
    }

    #[derive(Serialize, Deserialize)]
    struct Seen;

    fn items(sale: Sale<'_>, out: &mut Emit<String, Seen>) {
        out.emit(sale.item, Seen);
    }

    fn count(_: &str, seen: Values<'_, Seen>) -> usize {
        seen.count()
    }

    defmapreduce!(pub inferred, mapper: items, reducer: count);
    defmapreduce!(pub typed, mapper: items, reducer: count, types: (String, Seen) -> (String, usize));
}

#[test]
fn public_job_may_use_private_types_that_borrow() {
    let csv = write_temp_file(".csv", "item\ntea\ntea\n");
    let inferred = private_types::get_inferred_job()
        .input(csv.path())
        .collect();
    assert_eq!(to_json(inferred), r#"[["tea",2]]"#);
    let typed = private_types::get_typed_job().input(csv.path()).collect();
    assert_eq!(typed.unwrap(), to_owned_pairs(&[("tea", 2)]));
}
