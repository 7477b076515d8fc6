//! Writing files, which DuckDB then reads.

use std::collections::BTreeMap;

use mapreduce_core::OutputFormat::Parquet;
use mapreduce_core::prelude::*;
use mapreduce_core::{Compression, ErrorKind};
use serde::Serialize;

use crate::harness::{
    create_generator_job, create_number_input, create_record_job, map_numbers, run_to_files,
};
use crate::run_duckdb;

const TYPES_QUERY: &str =
    "SELECT column_name || ' ' || column_type FROM (DESCRIBE FROM '*.parquet')";

fn write_and_query<K: Key, V: Serialize + Send + 'static, const N: usize>(
    job: Job<K, V>,
    queries: [&str; N],
) -> [String; N] {
    let directory = tempfile::tempdir().unwrap();
    job.output_format(Parquet)
        .output(directory.path())
        .run()
        .unwrap();
    queries.map(|sql| run_duckdb(directory.path(), sql))
}

#[test]
fn scalars_keep_their_types() {
    let key = (b"\xff".to_vec(), "é\n".to_owned(), true);
    let value = (
        i8::MIN,
        u16::MAX,
        u32::MAX,
        i64::MIN,
        u64::MAX,
        0.5_f32,
        f64::NAN,
    );
    let rows =
        "SELECT concat_ws('|', *COLUMNS(*)) FROM (SELECT COLUMNS(*)::VARCHAR FROM '*.parquet')";
    let [types, rows] = write_and_query(create_record_job([(key, value)]), [TYPES_QUERY, rows]);
    assert_eq!(
        types,
        "key_1 BLOB\nkey_2 VARCHAR\nkey_3 BOOLEAN\nvalue_1 TINYINT\nvalue_2 USMALLINT\n\
         value_3 UINTEGER\nvalue_4 BIGINT\nvalue_5 UBIGINT\nvalue_6 FLOAT\nvalue_7 DOUBLE\n"
    );
    assert_eq!(
        rows,
        "\\xFF|é\n|true|-128|65535|4294967295|-9223372036854775808|18446744073709551615|0.5|nan\n"
    );
}

#[test]
fn nested_values_are_nested_columns() {
    #[derive(Clone, Serialize)]
    struct Point {
        x: i32,
        tags: Vec<Option<bool>>,
    }
    #[derive(Clone, Serialize)]
    enum Event {
        Start,
        Move(u8),
    }
    #[derive(Clone, Serialize)]
    struct Row {
        grid: Vec<Vec<i32>>,
        points: BTreeMap<String, Option<Point>>,
        span: Option<(u8, String)>,
        event: Event,
    }
    let point = Point {
        x: 1,
        tags: vec![None, Some(true)],
    };
    let full = Row {
        grid: vec![vec![1, 2], vec![], vec![3]],
        points: [("a".into(), Some(point)), ("b".into(), None)].into(),
        span: Some((1, "x".into())),
        event: Event::Move(2),
    };
    let empty = Row {
        grid: vec![],
        points: [].into(),
        span: None,
        event: Event::Start,
    };
    let job = create_record_job([((), empty), ((), full)]);
    let [types, rows] = write_and_query(job, [TYPES_QUERY, "SELECT to_json(t) FROM '*.parquet' t"]);
    assert_eq!(
        types,
        "grid INTEGER[][]\npoints MAP(VARCHAR, STRUCT(x INTEGER, tags BOOLEAN[]))\n\
         span STRUCT(\"1\" UTINYINT, \"2\" VARCHAR)\nevent JSON\n"
    );
    let expected = r#"{"grid":[],"points":{},"span":null,"event":"Start"}
{"grid":[[1,2],[],[3]],"points":{"a":{"x":1,"tags":[null,true]},"b":null},"span":{"1":1,"2":"x"},"event":{"Move":2}}
"#;
    assert_eq!(rows, expected);
}

#[test]
fn column_type_is_inferred_after_a_million_nulls() {
    let job = create_generator_job(
        1001,
        |number, out: &mut Emit<(), Option<i16>>| match number {
            1000 => out.emit((), Some(7)),
            _ => (0..1000).for_each(|_| out.emit((), None)),
        },
    );
    let counts = "SELECT [count(*), count(value), max(value)] FROM '*.parquet'";
    assert_eq!(
        write_and_query(job, [TYPES_QUERY, counts]),
        ["value SMALLINT\n", "[1000001, 1, 7]\n"]
    );
}

#[test]
fn empty_parts_have_the_same_schema() {
    let map =
        |number, out: &mut Emit<u64, Option<f64>>| out.emit(number, (number == 2).then_some(1.5));
    let job = map_numbers(map)
        .shuffle()
        .input(create_number_input(3))
        .parts(8);
    let schemas = "SELECT [count(*), count(DISTINCT type)] FROM parquet_schema('*.parquet') WHERE name = 'value'";
    let sums = "SELECT [count(*), sum(value)] FROM '*.parquet'";
    assert_eq!(
        write_and_query(job, [schemas, sums]),
        ["[8, 1]\n", "[3.0, 1.5]\n"]
    );

    let empty_job = create_generator_job::<u8, u8>(0, |_, _| {});
    assert_eq!(
        write_and_query(empty_job, ["SELECT count(*) FROM '*.parquet'"]),
        ["0\n"]
    );
}

#[test]
fn row_groups_do_not_depend_on_threads_or_tasks() {
    let job = || {
        let text = |number: u64| "x".repeat(if number == 1000 { 9 << 20 } else { 6000 });
        create_generator_job(3000, move |number, out: &mut Emit<u64, String>| {
            out.emit(number, text(number))
        })
    };
    let serial = run_to_files(job().output_format(Parquet).threads(1).memory(1 << 20)).unwrap();
    let parallel = run_to_files(job().output_format(Parquet).threads(4).split_size(500)).unwrap();
    assert!(serial == parallel);

    let groups = "SELECT num_row_groups FROM parquet_file_metadata('*.parquet')";
    let rows = "SELECT [count(*), sum(length(value)), count_if(key != file_row_number)] \
                FROM read_parquet('*.parquet', file_row_number = true)";
    let expected = format!("[3000, {}, 0]\n", 2999 * 6000 + (9 << 20));
    assert_eq!(write_and_query(job(), [groups, rows]), ["4\n", &expected]);
}

#[test]
fn named_outputs_are_separate_files_in_each_codec() {
    for (compression, name) in [(Compression::Gzip, "GZIP\n"), (Compression::Zstd, "ZSTD\n")] {
        let job = create_generator_job(9, |number, out: &mut Emit<u64, ()>| {
            out.emit_to(format_args!("rest={}", number % 3), number, ());
        });
        let sums = "SELECT [rest, sum(key)] FROM '*/*.parquet' GROUP BY rest ORDER BY rest";
        let codecs = "SELECT DISTINCT compression FROM parquet_metadata('*/*.parquet')";
        let results = write_and_query(job.compress(compression), [sums, codecs]);
        assert_eq!(results, ["[0, 9]\n[1, 12]\n[2, 15]\n", name]);
    }
}

#[test]
fn unrepresentable_records_are_errors() {
    let errors = [
        run_to_files(create_record_job([((), ())]).output_format(Parquet)),
        run_to_files(create_record_job([(1_u8, Some(None::<u8>))]).output_format(Parquet)),
        run_to_files(
            create_record_job([(1_u8, BTreeMap::from([(None::<u8>, 1)]))]).output_format(Parquet),
        ),
    ];
    for (error, cause) in
        errors
            .map(Result::unwrap_err)
            .into_iter()
            .zip(["no column", "`Some`", "null"])
    {
        assert_eq!(error.kind(), ErrorKind::Output);
        assert!(error.to_string().contains(cause), "{error}");
    }
}
