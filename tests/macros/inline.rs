//! `defmapreduce!` with closures.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use mapreduce_core::prelude::*;
use mapreduce_core::{ErrorKind, Job};
use serde::{Deserialize, Serialize};

use crate::{to_json, to_owned_pairs, write_temp_file};

#[test]
fn reducer_gets_one_value_after_untyped_combiner() {
    defmapreduce! {
        longest,
        mapper: |line: &str, out: &mut Emit<char, usize>| {
            for word in line.split(' ') {
                out.emit(word.chars().next().unwrap(), word.len());
            }
        },
        combiner: |best, length| *best = length.max(*best),
        reducer: |_: char, lengths: Values<'_, usize>| -> Vec<usize> { lengths.collect() },
    }
    let job: Job<char, Vec<usize>> = get_longest_job();
    assert_eq!(
        job.run_on(["a abc b", "ab"]).unwrap(),
        [('a', vec![3]), ('b', vec![1])]
    );
}

#[test]
fn line_is_a_str_a_string_or_bytes() {
    defmapreduce!(text, mapper: |line: &str| -> (&str, usize) { (line, line.len()) }, map_only);
    defmapreduce!(owned, mapper: |line: String| -> (String, usize) { (line.clone(), line.len()) }, map_only);
    defmapreduce!(bytes, mapper: |line: &[u8]| -> (&[u8], ()) { (line, ()) }, map_only);

    let csv = write_temp_file(".csv", "z,y\na\n");
    let expected = to_owned_pairs(&[("z,y", 3), ("a", 1)]);
    assert_eq!(
        get_text_job().input(csv.path()).collect().unwrap(),
        expected
    );
    assert_eq!(
        get_owned_job().input(csv.path()).collect().unwrap(),
        expected
    );
    let lines = get_bytes_job().input(csv.path()).collect().unwrap();
    assert_eq!(lines, [(b"z,y".to_vec(), ()), (b"a".to_vec(), ())]);
}

#[test]
fn pair_mapper_splits_line_at_first_tab() {
    defmapreduce!(cut, mapper: |key: i32, value: &str| -> (i32, String) { (key, value.into()) });
    let results = get_cut_job().run_on(["10\ta\tb", "-2", "9\tc"]).unwrap();
    assert_eq!(
        results,
        [(-2, String::new()), (9, "c".into()), (10, "a\tb".into())]
    );
}

#[test]
fn row_is_a_struct_or_a_map_and_may_be_destructured() {
    #[derive(Deserialize)]
    struct Sale<'a> {
        item: &'a str,
        cents: u64,
    }
    defmapreduce! {
        by_struct,
        mapper: |Sale { item, cents }: Sale<'_>| -> (&str, u64) { (item, cents) },
    }
    defmapreduce! {
        by_map,
        mapper: |row: BTreeMap<String, String>| -> JobResult<(String, u64)> {
            Ok((row["item"].clone(), row["cents"].parse()?))
        },
    }
    let csv = write_temp_file(".csv", "cents,item\n5,tea\n3,fig\n");
    let expected = to_owned_pairs(&[("fig", 3), ("tea", 5)]);
    assert_eq!(
        get_by_struct_job().input(csv.path()).collect().unwrap(),
        expected
    );
    assert_eq!(
        get_by_map_job().input(csv.path()).collect().unwrap(),
        expected
    );
}

#[test]
fn option_filters_in_a_mapper_and_in_a_reducer() {
    defmapreduce! {
        repeated,
        mapper: |line: &str| -> Option<(u8, ())> { Some((line.parse().ok()?, ())) },
        reducer: |_: &u8, seen: Values<'_, ()>| -> JobResult<Option<usize>> {
            Ok(Some(seen.count()).filter(|&count| count > 1))
        },
    }
    assert_eq!(
        get_repeated_job().run_on(["1", "x", "2", "1"]).unwrap(),
        [(1, 2)]
    );
}

#[test]
fn omitted_types_are_inferred() {
    defmapreduce!(line_count, mapper: |line: &str| (line, 1_u64), reducer: |_, ones| ones.sum());
    defmapreduce!(count, mapper: |line: &str| (line, ()), reducer: |_, seen| seen.count());
    defmapreduce!(most, mapper: |line: &str| Ok((line.len(), line.parse::<u8>()?)), reducer: |_, all| all.max());
    defmapreduce! {
        twice,
        mapper: |line: &str| (line, 2_u64),
        reducer: |key, values, out| out.emit(key, values.sum()),
    }
    assert_eq!(
        to_json(get_line_count_job().run_on(["a", "a"])),
        r#"[["a",2]]"#
    );
    assert_eq!(to_json(get_count_job().run_on(["a", "a"])), r#"[["a",2]]"#);
    assert_eq!(
        to_json(get_most_job().run_on(["7", "9", "10"])),
        "[[1,9],[2,10]]"
    );
    assert_eq!(to_json(get_twice_job().run_on(["a", "a"])), r#"[["a",4]]"#);
}

#[test]
fn reducer_without_types_keeps_those_of_the_mapper() {
    defmapreduce! {
        summed,
        types: (String, u64),
        mapper: |line: &str, out| out.emit(line, 1),
        reducer: |_, ones| ones.sum(),
    }
    defmapreduce! {
        doubled,
        mapper: |line: &str, out: &mut Emit<String, u64>| out.emit(line, 1),
        reducer: |word, ones, out| out.emit(format_args!("{word}{word}"), ones.sum()),
    }
    assert_eq!(
        get_summed_job().run_on(["a", "a"]).unwrap(),
        to_owned_pairs(&[("a", 2)])
    );
    assert_eq!(
        get_doubled_job().run_on(["a", "a"]).unwrap(),
        to_owned_pairs(&[("aa", 2)])
    );
}

#[test]
fn key_is_taken_by_value_even_if_it_is_not_clone() {
    #[derive(Key, Serialize, Deserialize, Debug, PartialEq)]
    struct Tag {
        length: Reverse<usize>,
        text: String,
    }
    defmapreduce! {
        tags,
        mapper: |line: &str| -> (Tag, ()) {
            (Tag { length: Reverse(line.len()), text: line.into() }, ())
        },
        reducer: |tag: Tag, _: Values<'_, ()>, out: &mut Emit<(), String>| out.emit((), tag.text),
    }
    let results = get_tags_job().run_on(["b", "ccc", "a"]).unwrap();
    assert_eq!(results, ["ccc", "a", "b"].map(|text| ((), text.to_owned())));
}

#[test]
fn values_come_in_input_order_unless_sorted() {
    defmapreduce!(plain, mapper: |line: &str| -> JobResult<((), i32)> { Ok(((), line.parse()?)) });
    defmapreduce!(sorted, mapper: |line: &str| -> JobResult<((), i32)> { Ok(((), line.parse()?)) }, sort_values);
    let lines = ["10", "-2", "9"];
    assert_eq!(
        get_plain_job().run_on(lines).unwrap(),
        [((), 10), ((), -2), ((), 9)]
    );
    assert_eq!(
        get_sorted_job().run_on(lines).unwrap(),
        [((), -2), ((), 9), ((), 10)]
    );
}

#[test]
fn each_function_can_fail() {
    defmapreduce! {
        fallible,
        mapper: |line: &str, out: &mut Emit<(), u8>| {
            out.emit((), line.parse()?);
            Ok(())
        },
        combiner: |total, value| match total.checked_add(value) {
            Some(sum) => {
                *total = sum;
                Ok(())
            }
            None => Err("too much".into()),
        },
        reducer: |_, mut totals| if totals.next() == Some(13) { Err("unlucky".into()) } else { Ok(true) },
    }
    assert_eq!(to_json(get_fallible_job().run_on(["1"])), "[[null,true]]");
    for (lines, kind, reason) in [
        (["1", "x"], ErrorKind::BadRecord, "invalid digit"),
        (["200", "200"], ErrorKind::Function, "too much"),
        (["6", "7"], ErrorKind::Function, "unlucky"),
    ] {
        let error = get_fallible_job().run_on(lines).err().unwrap();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[test]
fn return_exits_only_the_closure() {
    defmapreduce! {
        uncommented,
        mapper: move |line: &str, out: &mut Emit<String, ()>| {
            if line.starts_with('#') {
                return;
            }
            out.emit(line, ());
        },
    }
    assert_eq!(
        get_uncommented_job().run_on(["#a", "b"]).unwrap(),
        to_owned_pairs(&[("b", ())])
    );
}

#[test]
fn partitioner_selects_part_file() {
    defmapreduce! {
        parity,
        mapper: |line: &str| -> JobResult<(usize, ())> { Ok((line.parse()?, ())) },
        partitioner: |number, parts| number % parts,
    }
    let (numbers, dir) = (
        write_temp_file(".txt", "3\n4\n1\n2\n"),
        tempfile::tempdir().unwrap(),
    );
    let out = dir.path().join("out");
    get_parity_job()
        .input(numbers.path())
        .parts(2)
        .output(&out)
        .run()
        .unwrap();
    let part = |name| std::fs::read_to_string(out.join(name)).unwrap();
    assert_eq!(
        [part("part-r-00000"), part("part-r-00001")],
        ["2\n4\n", "1\n3\n"]
    );
}

#[test]
fn static_text_can_be_returned_as_a_key_or_a_result() {
    defmapreduce! {
        sizes,
        mapper: |line: &str| -> (&'static str, ()) { (if line.len() > 1 { "long" } else { "short" }, ()) },
        reducer: |_, seen| -> &'static str { if seen.count() > 1 { "many" } else { "one" } },
    }
    let results = get_sizes_job().run_on(["a", "b", "cd"]).unwrap();
    assert_eq!(
        results,
        to_owned_pairs(&[("long", "one"), ("short", "many")])
    );
}

#[test]
fn row_may_be_a_tuple_and_a_value_any_json() {
    defmapreduce! {
        by_position,
        mapper: |(name, age): (&str, u8)| -> ((&str, u8), serde_json::Value) {
            ((name, age), serde_json::json!({ "adult": age >= 18 }))
        },
        reducer: |(name, _): &(String, u8), all: Values<'_, serde_json::Value>, out: &mut Emit<String, bool>| {
            all.for_each(|value| out.emit(name, value["adult"] == true));
        },
    }
    let csv = write_temp_file(".csv", "name,age\nb,7\na,30\n");
    let results = get_by_position_job().input(csv.path()).collect().unwrap();
    assert_eq!(results, to_owned_pairs(&[("a", true), ("b", false)]));
}

#[test]
fn reducer_emits_unit_values_by_returning_some() {
    defmapreduce!(distinct, mapper: |line: &str| -> (&str, u8) { (line, 1) }, reducer: |_, _| Some(()));
    let results = get_distinct_job().run_on(["b", "a", "b"]);
    assert_eq!(to_json(results), r#"[["a",null],["b",null]]"#);
}
