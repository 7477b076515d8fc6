//! The `columns` option, which names an output's unnamed columns.

use mapreduce_core::OutputFormat::{Csv, Jsonl, Tsv};
use mapreduce_core::prelude::*;
use mapreduce_core::{ErrorKind, Input, InputSettings, OutputFormat};
use serde::{Deserialize, Serialize};

use crate::harness::{create_record_job, run_to_files};

#[mapreduce(combiner = combine::sum, columns = (url, total))]
fn totals(url: &str) -> (&str, u64) {
    (url, 1)
}

#[mapreduce(map_only, columns = (total, "first url"))]
fn swapped(url: &str, total: u64) -> (u64, String) {
    (total, url.to_owned())
}

#[derive(Clone, Serialize)]
struct Range {
    min: u8,
    max: u8,
}

/// Returns the contents of all part files.
fn write_text<K: Key, V: Serialize + Send + 'static>(
    job: Job<K, V>,
    format: OutputFormat,
) -> String {
    let files = run_to_files(job.output_format(format)).unwrap();
    String::from_utf8(files.into_values().flatten().collect()).unwrap()
}

fn create_input(text: &str) -> Input {
    Input::from_bytes("urls", text.into())
}

#[test]
fn names_apply_to_formats_that_have_names() {
    let write = |format| write_text(get_totals_job().input(create_input("a\na\n")), format);
    assert_eq!(write(Csv), "url,total\na,2\n");
    assert_eq!(write(Jsonl), "{\"url\":\"a\",\"total\":2}\n");
    assert_eq!(write(Tsv), "a\t2\n");
    assert_eq!(get_totals_job().run_on(["a"]).unwrap(), [("a".into(), 1)]);
}

#[test]
fn struct_fields_and_remaining_columns_keep_their_names() {
    let job = create_record_job([((1_u8, 2_u8), (Range { min: 3, max: 4 }, 5, 6))]);
    let text = write_text(job.columns(["a", "b", "c"]), Csv);
    assert_eq!(text, "a,b,min,max,c,value_4\n1,2,3,4,5,6\n");
}

#[test]
fn output_without_rows_has_header() {
    let job = || get_totals_job().input(create_input("")).parts(2);
    assert_eq!(write_text(job(), Csv), "url,total\n".repeat(2));
    assert_eq!(write_text(job(), Jsonl), "");
}

#[test]
fn chain_and_sink_have_names_of_last_job() {
    let chain = || get_totals_job().then(get_swapped_job());
    let expected = "total,first url\n1,a\n";
    assert_eq!(write_text(chain().input(create_input("a")), Csv), expected);
    let write = |flow: Flow<u64, String>| {
        write_text(
            flow.write_to("sink").into_job().input(create_input("a")),
            Csv,
        )
    };
    let source = || Flow::source("urls", chain());
    assert_eq!(write(source()), expected);
    assert_eq!(
        write(source().map(|total, url| (total + 1, url))),
        "key,value\n2,a\n"
    );
}

#[test]
fn invalid_names_are_refused() {
    for (names, kind, expected) in [
        (
            &["a", "b", "c"][..],
            ErrorKind::Output,
            r#"are only ["key", "value_1"]"#,
        ),
        (
            &["Min"],
            ErrorKind::Output,
            r#""Min" in `columns` is a duplicate"#,
        ),
        (
            &["a", "A"],
            ErrorKind::Usage,
            r#""a" in `columns` is a duplicate"#,
        ),
        (&["a,b"], ErrorKind::Usage, "contains a comma"),
        (&[""], ErrorKind::Usage, "is empty"),
    ] {
        for format in [Csv, Jsonl] {
            let job = create_record_job([(1_u8, (2, Range { min: 3, max: 4 }))]);
            let job = job.columns(names.iter().copied()).output_format(format);
            let error = run_to_files(job).unwrap_err();
            assert_eq!(error.kind(), kind);
            assert!(error.to_string().contains(expected), "{error}");
        }
    }
}

type TextPair = (Option<String>, Option<String>);

#[derive(Deserialize)]
struct Link {
    from: Option<String>,
    to: Option<String>,
}

#[mapreduce(map_only)]
fn read_struct(link: Link) -> (Option<String>, Option<String>) {
    (link.from, link.to)
}

#[mapreduce(map_only)]
fn read_pair(from: Option<String>, to: Option<String>) -> (Option<String>, Option<String>) {
    (from, to)
}

#[test]
fn output_reads_back_or_is_refused() {
    let to_pair = |(from, to): (&str, &str)| (Some(from.into()), Some(to.into()));
    let mut pairs: Vec<TextPair> = [("from", "to"), ("key", "value"), ("", "")]
        .map(to_pair)
        .into();
    pairs.push((None, None));
    let formats = [
        Csv,
        Jsonl,
        #[cfg(feature = "parquet")]
        OutputFormat::Parquet,
    ];
    for format in formats {
        for expected in [&pairs[..], &[]] {
            let directory = tempfile::tempdir().unwrap();
            let path = directory.path();
            let job = create_record_job(expected).columns(["from", "to"]);
            job.output_format(format).output(path).run().unwrap();
            assert_eq!(
                get_read_struct_job().input(path).collect().unwrap(),
                expected
            );
            match get_read_pair_job().input(path).collect() {
                Ok(actual) => assert_eq!(actual, expected),
                Err(error) if format == Csv => {
                    assert!(error.to_string().contains("`--header`"), "{error}");
                    let job = get_read_pair_job()
                        .input(path)
                        .input_settings(InputSettings::default().header(true));
                    assert_eq!(job.collect().unwrap(), expected);
                }
                Err(error) => assert!(error.to_string().contains("take a struct"), "{error}"),
            }
        }
    }
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_without_rows_has_names_in_schema() {
    let job = get_totals_job().input(create_input(""));
    let files = run_to_files(job.output_format(OutputFormat::Parquet)).unwrap();
    let text = String::from_utf8_lossy(&files["part-r-00000.parquet"]);
    assert!(text.contains("url") && text.contains("total"), "{text:?}");
}
