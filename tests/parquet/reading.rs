//! Reading files that DuckDB and pyarrow wrote.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::io;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, SystemTime};

use mapreduce_core::prelude::*;
use mapreduce_core::{Contents, ErrorKind, Input, Mapper, ReadAt, Reads, Record, Source};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{run_duckdb, run_python};

/// A temporary directory that holds `t.parquet`.
struct ParquetFile(TempDir);

impl ParquetFile {
    /// `options` are appended to those of DuckDB's `COPY`.
    fn from_query(query: &str, options: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        run_duckdb(
            directory.path(),
            &format!("COPY ({query}) TO 't.parquet' (FORMAT parquet{options})"),
        );
        Self(directory)
    }

    /// `table` is a pyarrow expression, and `options` are the arguments of `write_table`.
    fn from_pyarrow(table: &str, options: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let program = format!(
            "import datetime, pyarrow as pa, pyarrow.parquet as pq
pq.write_table({table}, 't.parquet', {options})"
        );
        run_python(directory.path(), &program, "");
        Self(directory)
    }

    fn path(&self) -> PathBuf {
        Path::join(self.0.path(), "t.parquet")
    }
}

#[derive(Deserialize)]
struct Visit<'a> {
    url: &'a str,
    revenue_cents: u32,
}

defmapreduce!(visits, mapper: |visit: Visit<'_>, out: &mut Emit<String, u32>| {
    out.emit(visit.url, visit.revenue_cents)
}, map_only);

defmapreduce!(as_json, mapper: |row: Value, out: &mut Emit<(), Value>| out.emit((), row), map_only);

const VISITS_QUERY: &str = "SELECT i::INTEGER AS \"Revenue Cents\", md5(i::VARCHAR) || sha256(i::VARCHAR) AS agent, \
                      'url' || i % 100 AS URL FROM range(30000) t(i)";

#[test]
fn columns_bind_by_name_in_every_codec_and_encoding() {
    let expected = Vec::from_iter((0..30_000).map(|index| (format!("url{}", index % 100), index)));
    for options in [
        "snappy",
        "zstd, PARQUET_VERSION v2",
        "gzip",
        "lz4_raw",
        "uncompressed",
    ] {
        let file = ParquetFile::from_query(
            VISITS_QUERY,
            &format!(", ROW_GROUP_SIZE 4096, COMPRESSION {options}"),
        );
        for memory in [64 << 10, 1 << 30] {
            let job = get_visits_job()
                .input(file.path())
                .threads(3)
                .memory(memory);
            assert!(job.collect().unwrap() == expected, "{options}");
        }
    }
}

#[test]
fn strings_are_read_from_every_kind_of_page() {
    // The small dictionary fills, so later pages of the same column are plain.
    const PROGRAM: &str = "import json, sys, pyarrow as pa, pyarrow.parquet as pq
text = lambda i: None if i % 7 == 0 or 900 < i < 1200 else 'é' * (i % 5) + str(i // 3) * (i % 4)
rows = [{'optional': text(i), 'required': str(i), 'list': [text(i + k) for k in range(i % 4)]} for i in range(5000)]
fields = [('optional', pa.string()), pa.field('required', pa.string(), False), ('list', pa.list_(pa.string()))]
table = pa.Table.from_pylist(rows, pa.schema(fields))
pq.write_table(table, 't.parquet', data_page_size=300, write_batch_size=50, **json.loads(sys.argv[1]))
print(json.dumps(rows))";
    for version in ["1.0", "2.0"] {
        for mut options in [
            json!({}),
            json!({"dictionary_pagesize_limit": 500}),
            json!({"use_dictionary": false}),
            json!({"use_dictionary": false, "column_encoding": "DELTA_BYTE_ARRAY"}),
            json!({"use_dictionary": false, "column_encoding": "DELTA_LENGTH_BYTE_ARRAY"}),
        ] {
            options["data_page_version"] = version.into();
            let file = ParquetFile(tempfile::tempdir().unwrap());
            let written = run_python(file.0.path(), PROGRAM, &options.to_string());
            let written: Vec<Value> = serde_json::from_str(&written).unwrap();
            let read = get_as_json_job().input(file.path()).collect().unwrap();
            assert!(read.into_iter().map(|pair| pair.1).eq(written), "{options}");
        }
    }
}

/// A file's contents, and the number of bytes that were read from it.
#[derive(Clone)]
struct CountingSource(Arc<Vec<u8>>, Arc<AtomicUsize>);

impl Source for CountingSource {
    fn name(&self) -> &str {
        "counted.parquet"
    }

    fn open(&self) -> io::Result<Contents> {
        Ok(Contents::ranges(self.clone()))
    }

    fn size(&self) -> Option<u64> {
        Some(self.0.len() as u64)
    }
}

impl ReadAt for CountingSource {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.1.fetch_add(buffer.len(), Ordering::Relaxed);
        self.0.read_at(buffer, offset)
    }
}

#[test]
fn only_projected_columns_are_read() {
    let bytes = fs::read(ParquetFile::from_query(VISITS_QUERY, "").path()).unwrap();
    let source = CountingSource(bytes.into(), Arc::default());
    let rows = get_visits_job()
        .input(Input::from_source(source.clone()))
        .collect();
    assert_eq!(rows.unwrap().len(), 30_000);
    assert!(source.1.load(Ordering::Relaxed) < source.0.len() / 10);
}

#[test]
fn common_types_convert_to_json_values() {
    let file = ParquetFile::from_query(
        "SELECT true AS flag, -1::TINYINT AS tiny, 4294967295::UINTEGER AS wide, \
         18446744073709551615::UBIGINT AS widest, 0.5::FLOAT AS half, NULL::INTEGER AS missing, \
         -0.05::DECIMAL(4, 2) AS cents, -1234567890123456789012.345::DECIMAL(30, 3) AS huge, \
         DATE '1969-12-31' AS day, TIME '01:02:03.5' AS time, \
         TIMESTAMP '1960-02-29 10:00:00.000001' AS local, TIMESTAMPTZ '2024-01-02 03:04:05+01' AS utc, \
         TIMESTAMP_NS '2024-01-02 03:04:05.123456789' AS nanos, 'b'::ENUM('a', 'b') AS choice, \
         '123e4567-e89b-12d3-a456-426614174000'::UUID AS id, '{\"a\": [1]}'::JSON AS doc, \
         [[1, NULL], [], NULL] AS grid, MAP {'k': [{'x': 1, 'y': NULL::INTEGER}, NULL], 'e': []} AS addresses",
        "",
    );
    let expected = json!({
        "flag": true, "tiny": -1, "wide": u32::MAX, "widest": u64::MAX, "half": 0.5, "missing": null,
        "cents": -0.05, "huge": "-1234567890123456789012.345",
        "day": "1969-12-31", "time": "01:02:03.500",
        "local": "1960-02-29T10:00:00.000001", "utc": "2024-01-02T02:04:05Z",
        "nanos": "2024-01-02T03:04:05.123456789", "choice": "b",
        "id": "123e4567-e89b-12d3-a456-426614174000", "doc": {"a": [1]},
        "grid": [[1, null], [], null], "addresses": {"k": [{"x": 1, "y": null}, null], "e": []},
    });
    assert_eq!(
        get_as_json_job().input(file.path()).collect().unwrap(),
        [((), expected)]
    );
}

#[test]
fn nested_rows_match_duckdb_json() {
    let file = ParquetFile::from_query(
        "SELECT i, CASE WHEN i % 7 > 0 THEN [CASE WHEN (i + j) % 5 > 0 THEN \
         {'a': nullif(j, 1), 'b': [k::VARCHAR for k in range((i + j) % 3)]} END \
         for j in range(i % 4)] END AS items FROM range(9000) t(i)",
        ", ROW_GROUP_SIZE 4096",
    );
    let expected = run_duckdb(file.0.path(), "SELECT to_json(t) FROM 't.parquet' t");
    let expected = expected
        .lines()
        .map(|line| ((), serde_json::from_str::<Value>(line).unwrap()));
    assert!(
        get_as_json_job()
            .input(file.path())
            .collect()
            .unwrap()
            .into_iter()
            .eq(expected)
    );
}

#[test]
fn values_convert_to_field_types() {
    #[derive(Debug, PartialEq, Deserialize, serde::Serialize)]
    struct Address {
        zip_code: String,
    }
    #[derive(Debug, PartialEq, Deserialize, serde::Serialize)]
    struct Row {
        price: f64,
        exact: String,
        whole: u8,
        count: u16,
        at: SystemTime,
        day: i32,
        blob: Vec<u8>,
        point: (f64, f64),
        addresses: BTreeMap<u8, Address>,
        #[serde(default)]
        absent: Option<u8>,
    }
    defmapreduce!(rows, mapper: |row: Row, out: &mut Emit<(), Row>| out.emit((), row), map_only);
    let file = ParquetFile::from_query(
        "SELECT 19.99 AS price, 0.10::DECIMAL(20, 2) AS exact, 7.00 AS whole, '12' AS count, \
         TIMESTAMP '1970-01-02 00:00:00.25' AS at, DATE '1970-01-11' AS day, '\\xFF'::BLOB AS blob, \
         [1, 2] AS point, MAP {1: {'Zip Code': 2134, 'other': [1]}} AS addresses",
        "",
    );
    let expected = Row {
        price: 19.99,
        exact: "0.10".into(),
        whole: 7,
        count: 12,
        at: SystemTime::UNIX_EPOCH + Duration::from_millis(86_400_250),
        day: 10,
        blob: vec![255],
        point: (1.0, 2.0),
        addresses: [(
            1,
            Address {
                zip_code: "2134".into(),
            },
        )]
        .into(),
        absent: None,
    };
    assert_eq!(
        get_rows_job().input(file.path()).collect().unwrap(),
        [((), expected)]
    );
}

#[test]
fn bad_record_error_has_row_number_and_column() {
    let cases = [("NULL", "is null"), ("-1", "-1"), ("1.5", "1.5")];
    for (cell, cause) in cases {
        let query = format!(
            "SELECT 'a' AS url, if(i = 5000, {cell}, 1) AS revenue_cents FROM range(6000) t(i)"
        );
        let file = ParquetFile::from_query(&query, ", ROW_GROUP_SIZE 2048");
        let error = get_visits_job().input(file.path()).collect().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadRecord);
        let message = error.to_string();
        assert!(
            message.contains("t.parquet:5001: column `revenue_cents`"),
            "{message}"
        );
        assert!(message.contains(cause), "{message}");

        let job = get_visits_job().input(file.path()).max_bad_records(1);
        assert_eq!(job.collect().unwrap().len(), 5999);
    }
}

#[test]
fn mismatched_mapper_error_names_the_cause() {
    defmapreduce!(lines, mapper: |line: &str, out: &mut Emit<String, ()>| out.emit(line, ()), map_only);
    let file = ParquetFile::from_query("SELECT 'a' AS url, 1 AS revenue", "");
    let missing = get_visits_job()
        .input(file.path())
        .collect()
        .unwrap_err()
        .to_string();
    assert!(
        missing.contains("no column `revenue_cents`") && missing.contains("has `url`, `revenue`"),
        "{missing}"
    );
    let lines = get_lines_job()
        .input(file.path())
        .collect()
        .unwrap_err()
        .to_string();
    assert!(lines.contains("Parquet has no lines"), "{lines}");
}

#[test]
fn corrupt_file_error_names_the_file() {
    let file = ParquetFile::from_query("SELECT i, [i::VARCHAR] AS list FROM range(20) t(i)", "");
    let bytes = fs::read(file.path()).unwrap();
    let read_bytes = |bytes| {
        get_as_json_job()
            .input(Input::from_bytes("t.parquet", bytes))
            .threads(1)
            .collect()
    };
    for length in [0, 3, bytes.len() / 2, bytes.len() - 1] {
        let error = read_bytes(bytes[..length].to_vec()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(
            error.to_string().starts_with("cannot read t.parquet"),
            "{error}"
        );
    }
    // These pages have no checksums, so some corruption only changes a value.
    for offset in 0..bytes.len() {
        let mut corrupt = bytes.clone();
        corrupt[offset] ^= 0x55;
        if let Err(error) = read_bytes(corrupt) {
            assert!(
                matches!(error.kind(), ErrorKind::Input | ErrorKind::BadRecord),
                "{error}"
            );
            assert!(error.to_string().contains("t.parquet"), "{error}");
        }
    }
}

/// Reads every row of `paths` as a `T`, and returns the `Debug` form of each.
fn read_rows<T>(paths: &[PathBuf]) -> mapreduce_core::Result<Vec<String>>
where
    T: DeserializeOwned + Debug + 'static,
{
    let mapper = DebugMapper::<T>(PhantomData);
    let job = paths.iter().fold(Job::map(mapper).map_only(), Job::input);
    Ok(job.collect()?.into_iter().map(|pair| pair.0).collect())
}

/// The same for the result of a DuckDB query.
fn read_query<T: DeserializeOwned + Debug + 'static>(
    query: &str,
) -> mapreduce_core::Result<Vec<String>> {
    read_rows::<T>(&[ParquetFile::from_query(query, "").path()])
}

struct DebugMapper<T>(PhantomData<fn() -> T>);

impl<T> Clone for DebugMapper<T> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<T: DeserializeOwned + Debug + 'static> Mapper for DebugMapper<T> {
    type Key = String;
    type Value = ();

    fn reads(&self) -> Reads {
        Reads::of::<T>()
    }

    fn map(&mut self, record: Record<'_>, out: &mut Emit<String, ()>) -> JobResult {
        out.emit(format!("{:?}", record.parse::<T>()?), ());
        Ok(())
    }
}

#[track_caller]
fn assert_error(result: mapreduce_core::Result<Vec<String>>, kind: ErrorKind, expected: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(expected), "{error}");
}

#[test]
fn inexact_value_is_a_bad_record_that_shows_it() {
    for (result, value) in [
        (read_query::<(i64,)>("SELECT 2.5::DOUBLE AS x"), "2.5"),
        (read_query::<(i64,)>("SELECT 2.50 AS x"), "2.50"),
        (read_query::<(i64,)>("SELECT 'NaN'::DOUBLE AS x"), "NaN"),
        (read_query::<(u64,)>("SELECT 1e30::DOUBLE AS x"), "1e+30"),
        (read_query::<(u8,)>("SELECT 256 AS x"), "256"),
        (
            read_query::<(i32,)>("SELECT 4294967295::UINTEGER AS x"),
            "4294967295",
        ),
        (read_query::<(f32,)>("SELECT 1e39::DOUBLE AS x"), "1e+39"),
        (read_query::<(f32,)>("SELECT '1e39' AS x"), "1e39"),
        (
            read_query::<(Vec<f32>,)>("SELECT [-1e39::DOUBLE] AS x"),
            "-1e+39",
        ),
        (read_query::<Value>("SELECT 'NaN'::DOUBLE AS x"), "NaN"),
        (read_query::<Value>("SELECT ['-inf'::FLOAT] AS x"), "-inf"),
        (
            read_query::<(String,)>("SELECT TIME '24:00:00' AS x"),
            "86400000000",
        ),
    ] {
        assert_error(
            result.clone(),
            ErrorKind::BadRecord,
            "t.parquet:1: column `x`",
        );
        assert_error(result, ErrorKind::BadRecord, value);
    }
}

#[test]
fn exact_values_convert_between_number_types() {
    let rows = read_query::<(u32, u64, f32, f32, Option<f64>)>(
        "SELECT 123456792::FLOAT, pow(2, 63), 0.1::DOUBLE, 'inf'::DOUBLE, 'NaN'::FLOAT",
    );
    assert_eq!(
        rows.unwrap(),
        ["(123456792, 9223372036854775808, 0.1, inf, Some(NaN))"]
    );
}

#[test]
#[expect(dead_code, reason = "the fields are read through `Debug`")]
fn missing_column_is_an_error_with_alias_or_flatten() {
    #[derive(Debug, Deserialize)]
    struct Aliased {
        #[serde(alias = "article")]
        item: String,
        discount: Option<u8>,
    }
    #[derive(Debug, Deserialize)]
    struct Flattened {
        discount: Option<u8>,
        #[serde(flatten)]
        rest: BTreeMap<String, String>,
    }
    let complete = "SELECT 5 AS Discount, 'bolt' AS article";
    assert_eq!(
        read_query::<Aliased>(complete).unwrap(),
        [r#"Aliased { item: "bolt", discount: Some(5) }"#]
    );
    assert_eq!(
        read_query::<Flattened>(complete).unwrap(),
        [r#"Flattened { discount: Some(5), rest: {"article": "bolt"} }"#]
    );
    let misspelled = "SELECT 5 AS discont, 'bolt' AS article";
    assert_error(
        read_query::<Aliased>(misspelled),
        ErrorKind::BadRecord,
        "no column `discount`",
    );
    assert_error(
        read_query::<Flattened>(misspelled),
        ErrorKind::Input,
        "has `discont`, `article`",
    );
}

#[test]
fn positional_read_rejects_files_with_different_columns() {
    let first = ParquetFile::from_query("SELECT 1 AS low, 2 AS high", "");
    let second = ParquetFile::from_query("SELECT 4 AS high, 3 AS low", "");
    let paths = [first.path(), second.path()];
    assert_error(
        read_rows::<(u8, u8)>(&paths),
        ErrorKind::Input,
        "`high`, `low`",
    );
    assert_eq!(
        read_rows::<BTreeMap<String, u8>>(&paths).unwrap(),
        [r#"{"high": 2, "low": 1}"#, r#"{"high": 4, "low": 3}"#]
    );
}

#[test]
#[expect(dead_code, reason = "the fields are read through `Debug`")]
fn null_needs_an_option_or_a_default() {
    #[derive(Debug, Deserialize)]
    struct Stock {
        #[serde(default)]
        count: u8,
        price: u8,
    }
    let select = |price| format!("SELECT NULL::INTEGER AS count, {price}::INTEGER AS price");
    let nest = |price| format!("SELECT t AS x FROM ({}) t", select(price));
    let stock = "Stock { count: 0, price: 7 }";
    assert_eq!(read_query::<Stock>(&select("7")).unwrap(), [stock]);
    assert_eq!(
        read_query::<(Stock,)>(&select("7")).unwrap(),
        [format!("({stock},)")]
    );
    assert_eq!(
        read_query::<(Stock,)>(&nest("7")).unwrap(),
        [format!("({stock},)")]
    );
    for (result, column) in [
        (read_query::<Stock>(&select("NULL")), "price"),
        (read_query::<(Stock,)>(&select("NULL")), "price"),
        (read_query::<(Stock,)>(&nest("NULL")), "x"),
        (read_query::<(u8, u8)>(&select("7")), "count"),
    ] {
        let expected = format!("column `{column}`: the value is null");
        assert_error(result, ErrorKind::BadRecord, &expected);
    }
}

#[test]
fn int96_timestamps_outside_the_range_of_i64_nanoseconds_are_exact() {
    let file = ParquetFile::from_pyarrow(
        "pa.table({'at': [datetime.datetime(9999, 12, 31, 23, 59, 59, 1), datetime.datetime(1600, 1, 2)]})",
        "use_deprecated_int96_timestamps=True",
    );
    assert_eq!(
        read_rows::<(String,)>(&[file.path()]).unwrap(),
        [
            r#"("9999-12-31T23:59:59.000001Z",)"#,
            r#"("1600-01-02T00:00:00Z",)"#
        ]
    );
}

#[test]
fn invalid_utf8_is_one_bad_record() {
    let file = ParquetFile::from_pyarrow(
        r"pa.table({'url': pa.array([b'\xff', b'a']).view(pa.string()), 'revenue_cents': [1, 2]})",
        "",
    );
    let job = get_visits_job().input(file.path()).max_bad_records(1);
    assert_eq!(job.collect().unwrap(), [("a".into(), 2)]);
}

#[test]
fn unsupported_codec_error_lists_the_supported_ones() {
    let file = ParquetFile::from_query("SELECT 1", ", COMPRESSION brotli");
    let expected = "BROTLI; the supported codecs are Snappy";
    assert_error(
        read_rows::<Value>(&[file.path()]),
        ErrorKind::Input,
        expected,
    );
}

#[test]
fn row_group_of_long_values_is_read_incrementally() {
    const VALUE_BYTES: usize = 256 << 10;
    static BYTES_READ: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
    defmapreduce!(progress, mapper: |row: (&str,), out: &mut Emit<usize, usize>| {
        out.emit(row.0.len(), BYTES_READ.load(Ordering::Relaxed))
    }, map_only);
    let file = ParquetFile::from_pyarrow(
        &format!("pa.table({{'text': ['x' * {VALUE_BYTES}] * 100}})"),
        "compression='none', use_dictionary=False, write_batch_size=1",
    );
    let source = CountingSource(fs::read(file.path()).unwrap().into(), BYTES_READ.clone());
    let job = get_progress_job()
        .input(Input::from_source(source))
        .threads(1);
    let rows = job.collect().unwrap();
    assert_eq!(rows.len(), 100);
    for (index, (len, bytes_read)) in rows.into_iter().enumerate() {
        assert_eq!(len, VALUE_BYTES);
        assert!(
            bytes_read < index * VALUE_BYTES + (4 << 20),
            "row {index}: {bytes_read}"
        );
    }
}

#[test]
fn read_error_is_the_source_of_the_job_error() {
    /// Fails in the first column chunk, which follows the four bytes of the magic number.
    #[derive(Clone)]
    struct FailingSource(Arc<Vec<u8>>);
    impl Source for FailingSource {
        fn name(&self) -> &str {
            "failing.parquet"
        }
        fn open(&self) -> io::Result<Contents> {
            Ok(Contents::ranges(self.clone()))
        }
        fn size(&self) -> Option<u64> {
            Some(self.0.len() as u64)
        }
    }
    impl ReadAt for FailingSource {
        fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
            match offset {
                4 => Err(io::ErrorKind::ConnectionReset.into()),
                _ => self.0.read_at(buffer, offset),
            }
        }
    }
    let bytes = fs::read(ParquetFile::from_query("SELECT 1", "").path()).unwrap();
    let job = get_as_json_job().input(Input::from_source(FailingSource(bytes.into())));
    let error = job.collect().unwrap_err();
    let cause = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref());
    assert_eq!(
        cause.map(io::Error::kind),
        Some(io::ErrorKind::ConnectionReset),
        "{error}"
    );
}

#[test]
#[expect(dead_code, reason = "the fields are read through `Debug`")]
fn nan_in_a_flattened_json_value_is_a_bad_record() {
    #[derive(Debug, Deserialize)]
    struct Row<T> {
        #[serde(flatten)]
        rest: T,
    }
    #[derive(Debug, Deserialize)]
    struct Scores<T> {
        low: f32,
        high: T,
    }
    let query = "SELECT 'NaN'::DOUBLE AS unused, '-inf'::FLOAT AS low, 'inf'::DOUBLE AS high";
    assert_eq!(
        read_query::<Row<Scores<f64>>>(query).unwrap(),
        ["Row { rest: Scores { low: -inf, high: inf } }"]
    );
    let expected = "column `high`: `serde_json::Value` cannot hold the value `inf`";
    assert_error(
        read_query::<Row<Scores<Value>>>(query),
        ErrorKind::BadRecord,
        expected,
    );
    assert_error(
        read_query::<Row<Value>>(query),
        ErrorKind::BadRecord,
        "`NaN`",
    );
}

#[test]
#[expect(dead_code, reason = "the fields are read through `Debug`")]
fn struct_members_bind_in_any_naming_convention() {
    #[derive(Debug, Deserialize)]
    struct Address {
        zip_code: Option<u16>,
    }
    let rows = read_query::<(Option<Address>,)>("SELECT {'zipCode': 2134}");
    assert_eq!(rows.unwrap(), ["(Some(Address { zip_code: Some(2134) }),)"]);
}
