//! `#[mapreduce]` on a function, and the return types that every form accepts.

use std::collections::HashSet;

use mapreduce_core::ErrorKind;
use mapreduce_core::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{to_json, to_owned_pairs};

/// Counts words.
#[mapreduce(combiner = combine::sum)]
fn word_count(line: &str) -> impl Iterator<Item = (&str, u64)> {
    line.split_ascii_whitespace().map(|word| (word, 1))
}

#[test]
fn function_is_the_mapper_and_stays_callable() {
    let counts = get_word_count_job().run_on(["b a", "b"]).unwrap();
    assert_eq!(counts, to_owned_pairs(&[("a", 1), ("b", 2)]));
    assert!(word_count("x y").eq([("x", 1), ("y", 1)]));
}

#[test]
fn function_takes_a_reducer_side_data_and_state_and_chains() {
    #[mapreduce(
        setup = || -> HashSet<u64> { HashSet::from([1]) },
        state = String,
        sort_values,
        reducer = |_, words| -> Vec<String> { words.collect() },
    )]
    fn by_count(
        word: &str,
        count: u64,
        skipped: &HashSet<u64>,
        buffer: &mut String,
    ) -> Option<(u64, String)> {
        word.clone_into(buffer);
        (!skipped.contains(&count)).then(|| (count, buffer.to_uppercase()))
    }
    let job = get_word_count_job().then(get_by_count_job());
    let expected = [(2, vec!["A".to_owned(), "B".to_owned()])];
    assert_eq!(job.run_on(["b a b a c"]).unwrap(), expected);
}

fn parse_numbers(line: &str) -> impl Iterator<Item = JobResult<(u8, ())>> {
    line.split(' ').map(|word| Ok((word.parse()?, ())))
}

#[test]
fn mapper_returns_iterators_and_collections_in_every_form() {
    #[mapreduce]
    fn nested(line: &str) -> JobResult<Vec<(u8, ())>> {
        parse_numbers(line).collect()
    }
    #[mapreduce]
    fn boxed(line: &str) -> Box<dyn Iterator<Item = JobResult<(u8, ())>> + '_> {
        Box::new(parse_numbers(line))
    }
    defmapreduce!(by_path, mapper: parse_numbers, types: (u8, ()));
    defmapreduce!(inferred, mapper: |line: &str| parse_numbers(line), types: (u8, ()));
    defmapreduce! {
        annotated,
        mapper: |line: &str| -> impl Iterator<Item = JobResult<(u8, ())>> { parse_numbers(line) },
    }
    let constructors = [
        get_nested_job,
        get_boxed_job,
        get_by_path_job,
        get_inferred_job,
        get_annotated_job,
    ];
    for create_job in constructors {
        assert_eq!(
            create_job().run_on(["3 1", "2"]).unwrap(),
            [(1, ()), (2, ()), (3, ())]
        );
        let error = create_job().run_on(["1 x"]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadRecord);
        // The pair before the error is rolled back.
        let tolerant = create_job().max_bad_records(1);
        assert_eq!(tolerant.run_on(["1 x", "2"]).unwrap(), [(2, ())]);
    }
}

#[test]
fn inferred_keys_may_borrow_in_tuples_of_up_to_four() {
    fn split_route(line: &str) -> Option<((&str, &str, u16), u8)> {
        let (from, to) = line.split_once('>')?;
        Some(((from, to, 7), 1))
    }
    defmapreduce!(routes, mapper: split_route);
    defmapreduce!(words, mapper: |line: &str| line.split(' ').map(|word| ((1_u8, word, true, word), ())));
    assert_eq!(
        to_json(get_routes_job().run_on(["a>b"])),
        r#"[[["a","b",7],1]]"#
    );
    assert_eq!(
        to_json(get_words_job().run_on(["a"])),
        r#"[[[1,"a",true,"a"],null]]"#
    );
}

#[test]
fn closure_may_return_a_borrow_of_its_state() {
    defmapreduce! {
        lowercase,
        state: String,
        mapper: |line: &str, buffer: &mut String| -> (&str, ()) {
            *buffer = line.to_lowercase();
            (buffer, ())
        },
    }
    assert_eq!(
        get_lowercase_job().run_on(["A"]).unwrap(),
        to_owned_pairs(&[("a", ())])
    );
}

#[test]
fn question_mark_needs_no_final_ok() {
    defmapreduce! {
        statements,
        mapper: |line: &str, out: &mut Emit<(), u8>| {
            if line.is_empty() {
                return;
            }
            for word in line.split(' ') {
                out.emit((), word.parse()?);
            }
        },
        combiner: |total, value| *total = total.checked_add(value).ok_or("overflow")?,
    }
    defmapreduce! {
        expression,
        mapper: |line: &str| ((), line.parse::<u8>()?),
        reducer: |_, values: Values<'_, u8>, out: &mut Emit<(), u8>| out.emit((), values.max().ok_or("empty")?),
    }
    assert_eq!(get_statements_job().run_on(["1 2", ""]).unwrap(), [((), 3)]);
    let error = get_statements_job().run_on(["200 200"]).unwrap_err();
    assert!(error.to_string().contains("overflow"), "{error}");
    assert_eq!(get_expression_job().run_on(["1", "4"]).unwrap(), [((), 4)]);
    let error = get_expression_job().run_on(["x"]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadRecord);
}

#[test]
fn combiner_closures_may_take_values() {
    #[mapreduce(combiner = |left, right| left + right)]
    fn total(number: u32) -> ((), u32) {
        ((), number)
    }
    #[mapreduce(combiner = |left, right| (left.0.min(right.0), left.1.max(right.1)))]
    fn range(number: u32) -> ((), (u32, u32)) {
        ((), (number, number))
    }
    assert_eq!(get_total_job().run_on(["2", "5", "3"]).unwrap(), [((), 10)]);
    assert_eq!(
        get_range_job().run_on(["2", "5", "3"]).unwrap(),
        [((), (2, 5))]
    );
}

#[derive(Serialize, Deserialize, Debug, PartialEq)]
struct Summary {
    initial: char,
    word_count: usize,
}

fn summarize(&initial: &char, words: Values<'_, ()>) -> Summary {
    let word_count = words.count();
    Summary {
        initial,
        word_count,
    }
}

#[test]
fn keyless_results_are_whole_rows_in_key_order() {
    #[mapreduce(keyless, reducer = summarize, types = (char, ()) -> ((), Summary))]
    fn by_path(word: &str) -> Option<(char, ())> {
        Some((word.chars().next()?, ()))
    }
    #[mapreduce(keyless, reducer = |initial, words| -> Summary { summarize(initial, words) })]
    fn by_closure(word: &str) -> Option<(char, ())> {
        by_path(word)
    }
    for job in [get_by_path_job(), get_by_closure_job()] {
        let expected = [('a', 1), ('b', 2)].map(|(initial, word_count)| {
            (
                (),
                Summary {
                    initial,
                    word_count,
                },
            )
        });
        assert_eq!(job.run_on(["be", "an", "by"]).unwrap(), expected);
    }
    defmapreduce!(inferred, keyless, mapper: by_path, reducer: summarize);
    assert_eq!(
        to_json(get_inferred_job().run_on(["an"])),
        r#"[[null,{"initial":"a","word_count":1}]]"#
    );
}

#[test]
fn keyless_map_only_job_returns_rows() {
    #[mapreduce(keyless, map_only)]
    fn lengths(line: &str) -> impl Iterator<Item = usize> {
        line.split(' ').map(str::len)
    }
    assert_eq!(
        get_lengths_job().run_on(["abc a"]).unwrap(),
        [((), 3), ((), 1)]
    );
}

#[test]
fn reducer_returns_an_iterator_of_values() {
    #[mapreduce(sort_values)]
    mod smallest_two {
        fn map(number: u8) -> (bool, u8) {
            (number.is_multiple_of(2), number)
        }

        fn reduce(_: bool, numbers: Values<'_, u8>) -> impl Iterator<Item = u8> {
            numbers.take(2)
        }
    }
    let results = get_smallest_two_job().run_on(["5", "3", "1", "2"]).unwrap();
    assert_eq!(results, [(false, 1), (false, 3), (true, 2)]);
}

#[test]
fn row_may_be_a_reference_and_tuple_key_may_borrow() {
    #[derive(Deserialize)]
    struct Sale {
        item: String,
        size: u8,
    }
    #[mapreduce(reducer = |(item, size): (&str, u8), sales| -> String { format!("{} {item} {size}", sales.count()) })]
    fn describe(sale: &Sale) -> ((&str, u8), ()) {
        ((&sale.item, sale.size), ())
    }
    let results = get_describe_job()
        .run_on(["item,size", "tea,1", "tea,1"])
        .unwrap();
    assert_eq!(results, [(("tea".to_owned(), 1), "2 tea 1".to_owned())]);
}

#[test]
fn flag_may_be_true_and_types_may_repeat_without_reducer() {
    defmapreduce! {
        lengths,
        mapper: |line: &str| (line.len(), ()),
        map_only: true,
        types: (usize, ()) -> (usize, ()),
    }
    assert_eq!(
        get_lengths_job().run_on(["ab", "a"]).unwrap(),
        [(2, ()), (1, ())]
    );
}
