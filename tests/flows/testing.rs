//! The `testing` module, and `run_on` with routes and sinks.

use mapreduce_core::ErrorKind;
use mapreduce_core::prelude::*;
use mapreduce_core::testing::*;

use crate::harness::*;

#[derive(serde::Deserialize)]
struct Visit<'a> {
    url: &'a str,
    cents: u64,
}

#[mapreduce(map_only)]
fn route_visit(visit: Visit<'_>, out: &mut Emit<String, u64>) {
    out.count("cents", visit.cents);
    match visit.cents {
        0 => out.emit_to("free", visit.url, 0),
        cents => out.emit(visit.url, cents),
    }
}

const VISITS: [&str; 4] = ["url,cents", "b,2", "a,0", "c,3"];

#[test]
fn mapper_and_job_give_pairs_routes_and_counters() {
    for results in [
        run_mapper(route_visit, VISITS),
        run_job(get_route_visit_job(), VISITS),
    ] {
        let results = results.unwrap();
        assert_eq!(results.pairs, to_owned_pairs(&[("b", 2), ("c", 3)]));
        assert_eq!(results.routes["free"], to_owned_pairs(&[("a", 0)]));
        assert_eq!(results.counters["cents"], 5);
    }
    let pairs = get_route_visit_job().run_on(VISITS).unwrap();
    assert_eq!(pairs, to_owned_pairs(&[("b", 2), ("a", 0), ("c", 3)]));
}

#[test]
fn routes_are_preserved_across_batches_and_tasks() {
    let rows = (0..3000).map(|index| format!("{index},{}", index % 2));
    let lines = Vec::from_iter([VISITS[0].to_owned()].into_iter().chain(rows));
    let expected = Vec::from_iter((0..1500).map(|half| ((2 * half).to_string(), 0)));
    let job = get_route_visit_job().split_size(5000);
    assert_eq!(run_job(job, &lines).unwrap().routes["free"], expected);
    assert_eq!(
        run_mapper(route_visit, &lines).unwrap().routes["free"],
        expected
    );
}

#[test]
fn every_mapper_signature_runs() {
    fn pair(key: &str, number: u64) -> (&str, u64) {
        (key, number)
    }
    fn fallible(line: String) -> JobResult<Option<(String, u64)>> {
        let (key, number) = line.split_once('\t').ok_or("no tab")?;
        Ok(Some((key.into(), number.parse()?)))
    }
    fn iterator(line: &str) -> impl Iterator<Item = (&str, u64)> {
        line.matches('a').map(|key| (key, 1))
    }
    fn with_side<'a>(_: &'a [u8], side: &'a (String, u64)) -> Vec<(&'a str, u64)> {
        vec![(&side.0, side.1)]
    }
    fn with_state(_: &str, state: &mut u64) -> impl Iterator<Item = (String, u64)> {
        ["a"].into_iter().map(|key| (key.into(), *state + 1))
    }
    fn with_both(
        key: &str,
        _: u64,
        out: &mut Emit<String, u64>,
        side: &u64,
        state: &mut u64,
    ) -> JobResult {
        *state += side;
        out.emit(key, *state);
        Ok(())
    }
    let lines = ["a\t1"];
    for results in [
        run_mapper(pair, lines),
        run_mapper(fallible, lines),
        run_mapper(iterator, lines),
        run_mapper_with(with_side, lines, ("a".into(), 1)),
        run_mapper(with_state, lines),
    ] {
        assert_eq!(results.unwrap().pairs, to_owned_pairs(&[("a", 1)]));
    }
    let results = run_mapper_with(with_both, ["a\t1", "b\t1"], 5).unwrap();
    assert_eq!(results.pairs, to_owned_pairs(&[("a", 5), ("b", 10)]));
    assert!(
        run_mapper(fallible, ["a"])
            .unwrap_err()
            .to_string()
            .contains("no tab")
    );
}

#[test]
fn every_reducer_signature_runs() {
    fn emitting(key: &str, values: Values<'_, u64>, out: &mut Emit<u64, String>) -> JobResult {
        out.count("keys", 1);
        out.emit_to(
            "route",
            values.max().filter(|&max| max > 0).ok_or("zero")?,
            key.into(),
        );
        Ok(())
    }
    fn by_value(key: u8, values: Values<'_, u8>) -> Vec<u8> {
        values.chain([key]).collect()
    }
    fn fallible(_: &(u8, String), mut values: Values<'_, String>) -> JobResult<Option<u8>> {
        Ok(values.next().map(|text| text.parse()).transpose()?)
    }
    fn with_state(_: &[u8], values: Values<'_, u8>, state: &mut usize) -> usize {
        *state + values.count()
    }
    fn with_both(key: &u8, _: Values<'_, ()>, out: &mut Emit<u8, u8>, side: &u8, state: &mut u8) {
        out.emit(key, *side + *state);
    }
    let results = run_reducer(emitting, "a", [1, 3]).unwrap();
    assert_eq!(results.routes["route"], [(3, "a".into())]);
    assert_eq!(results.counters["keys"], 1);
    assert_fails(
        run_reducer(emitting, "a", [0]),
        ErrorKind::Function,
        &["zero"],
    );
    assert_eq!(
        run_reducer(by_value, 7, [2, 1]).unwrap().pairs,
        [(7, vec![2, 1, 7])]
    );
    assert_eq!(run_reducer(by_value, 7, []).unwrap().pairs, []);
    let results = run_reducer(fallible, (1, "a"), ["5".into()]).unwrap();
    assert!(matches!(results.pairs[..], [((1, _), Ok(Some(5)))]));
    assert_eq!(
        run_reducer(with_state, vec![1], [4, 4]).unwrap().pairs,
        [(vec![1], 2)]
    );
    assert_eq!(
        run_reducer_with(with_both, 1, [()], 9).unwrap().pairs,
        [(1, 9)]
    );
}

#[test]
fn run_on_collects_named_sinks() {
    let create_sinks = |second_name| {
        let numbers = number_source().share();
        let counts = numbers.flow().group().count().write_to(second_name);
        numbers.flow().write_to("all").and(counts)
    };
    let mut results = create_sinks("counts").run_on(["a 5", "a 6"]).unwrap();
    assert_eq!(results.counters["mapped"], 2);
    assert_eq!(
        results.take_sink::<String, i64>("all").pairs,
        to_owned_pairs(&[("a", 5), ("a", 6)])
    );
    assert_eq!(
        results.take_sink::<String, u64>("counts").pairs,
        to_owned_pairs(&[("a", 2)])
    );
    assert_fails(
        create_sinks("all").run_on(["a 5"]),
        ErrorKind::Usage,
        &["two sinks"],
    );
}
