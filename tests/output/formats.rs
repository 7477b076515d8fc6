//! The exact text of each format, and what each refuses.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use mapreduce_core::OutputFormat::{self, Csv, Jsonl, Tsv};
use mapreduce_core::combine::Mean;
use mapreduce_core::prelude::*;
use mapreduce_core::{ErrorKind, Result};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde::Serialize;
use serde_json::json;

use crate::harness::{create_number_input, create_record_job, map_numbers, run_to_files};

fn write_to_string<K: Key, V>(format: OutputFormat, rows: &[(K, V)]) -> Result<String>
where
    (K, V): Clone,
    V: Serialize + Clone + Send + Sync + 'static,
{
    let (_, bytes) = run_to_files(create_record_job(rows).output_format(format))?
        .pop_first()
        .unwrap();
    Ok(String::from_utf8(bytes).unwrap())
}

/// Checks the text in tsv, csv and jsonl. `Err` holds a substring of the error message.
#[track_caller]
fn assert_output<K: Key, V>(rows: &[(K, V)], expected: [Result<&str, &str>; 3])
where
    (K, V): Clone,
    V: Serialize + Clone + Send + Sync + 'static,
{
    for (format, expected) in [Tsv, Csv, Jsonl].into_iter().zip(expected) {
        match (write_to_string(format, rows), expected) {
            (Ok(text), Ok(expected)) => assert_eq!(text, expected, "{format}"),
            (Err(error), Err(substring)) => {
                assert_eq!(error.kind(), ErrorKind::Output, "{error}");
                assert!(error.to_string().contains(substring), "{error}");
            }
            (actual, _) => panic!("{format}: {actual:?}, not {expected:?}"),
        }
    }
}

fn to_string(text: &str) -> String {
    text.into()
}

#[derive(Clone, Serialize)]
struct Point {
    x: i32,
    y: i32,
}

#[derive(Clone, Serialize)]
enum Event {
    Start,
    Move(Point),
}

#[test]
fn writes_scalars() {
    assert_output(
        &[(
            (to_string("a"), (-3_i8, true)),
            (1.0, 1e21, 'é', Ipv4Addr::LOCALHOST, u128::MAX >> 63),
        )],
        [
            Ok("a\t-3\ttrue\t1.0\t1e+21\té\t127.0.0.1\t36893488147419103231\n"),
            Ok(
                "key_1,key_2,key_3,value_1,value_2,value_3,value_4,value_5\n\
                a,-3,true,1.0,1e+21,é,127.0.0.1,36893488147419103231\n",
            ),
            Ok(
                "{\"key_1\":\"a\",\"key_2\":-3,\"key_3\":true,\"value_1\":1.0,\"value_2\":1e+21,\
                \"value_3\":\"é\",\"value_4\":\"127.0.0.1\",\"value_5\":36893488147419103231}\n",
            ),
        ],
    );
}

#[test]
fn struct_fields_name_columns_and_duplicates_are_numbered() {
    #[derive(Clone, Serialize)]
    struct Trip {
        #[serde(rename = "Key")]
        id: u8,
        key_2: u8,
        from: Point,
        span: (u8, u8),
    }
    let from = Point { x: 4, y: 5 };
    assert_output(
        &[(
            1_u8,
            Trip {
                id: 2,
                key_2: 3,
                from,
                span: (6, 7),
            },
        )],
        [
            Ok("1\t2\t3\t4\t5\t6\t7\n"),
            Ok("key,Key_3,key_2,from.x,from.y,span.1,span.2\n1,2,3,4,5,6,7\n"),
            Ok("{\"key\":1,\"Key_3\":2,\"key_2\":3,\"from\":{\"x\":4,\"y\":5},\"span\":[6,7]}\n"),
        ],
    );
}

#[test]
fn none_differs_from_the_empty_string_and_shifts_no_column() {
    assert_output(
        &[
            (None, (None, 1)),
            (Some(to_string("")), (Some(Point { x: 2, y: 3 }), 4)),
        ],
        [
            Err(r#"`Some("")`"#),
            Ok("key,value_1,value_2\n,,1\n\"\",\"{\"\"x\"\":2,\"\"y\"\":3}\",4\n"),
            Ok("{\"key\":null,\"value_1\":null,\"value_2\":1}\n\
                {\"key\":\"\",\"value_1\":{\"x\":2,\"y\":3},\"value_2\":4}\n"),
        ],
    );
    let rows = [(None, (None, 1)), (Some(to_string("a")), (Some((2, 3)), 4))];
    assert_eq!(write_to_string(Tsv, &rows).unwrap(), "\t\t1\na\t[2,3]\t4\n");
    assert!(write_to_string(Tsv, &[(Some(Vec::<u8>::new()), ())]).is_err());
    let ambiguous_none = Err("would read back as `None`");
    assert_output(&[(1_u8, Some(None::<u8>))], [ambiguous_none; 3]);
    assert_output(&[(1_u8, vec![Some(())])], [ambiguous_none; 3]);
}

#[test]
fn variable_width_value_is_one_json_cell() {
    let moved = Event::Move(Point { x: 1, y: 2 });
    assert_output(
        &[
            ((), (vec![], BTreeMap::new(), Event::Start, json!(null))),
            (
                (),
                (
                    vec![to_string("\t")],
                    BTreeMap::from([(1, 2)]),
                    moved,
                    json!("3"),
                ),
            ),
        ],
        [
            Ok("[]\t{}\tStart\tnull\n[\"\\t\"]\t{\"1\":2}\t{\"Move\":{\"x\":1,\"y\":2}}\t\"3\"\n"),
            Ok(concat!(
                "value_1,value_2,value_3,value_4\n[],{},Start,null\n",
                r#""[""\t""]","{""1"":2}","{""Move"":{""x"":1,""y"":2}}","""3""""#,
                "\n"
            )),
            Ok(concat!(
                r#"{"value_1":[],"value_2":{},"value_3":"Start","value_4":null}"#,
                "\n",
                r#"{"value_1":["\t"],"value_2":{"1":2},"value_3":{"Move":{"x":1,"y":2}},"value_4":"3"}"#,
                "\n"
            )),
        ],
    );
}

#[test]
fn skipped_field_keeps_its_column() {
    #[derive(Clone, Serialize)]
    struct Sparse {
        #[serde(skip_serializing_if = "Option::is_none")]
        a: Option<u8>,
        b: u8,
    }
    assert_output(
        &[
            ((), Sparse { a: None, b: 1 }),
            ((), Sparse { a: Some(2), b: 3 }),
        ],
        [
            Ok("\t1\n2\t3\n"),
            Ok("a,b\n,1\n2,3\n"),
            Ok("{\"b\":1}\n{\"a\":2,\"b\":3}\n"),
        ],
    );
}

#[test]
fn nan_and_infinity_are_written_or_refused_but_never_null() {
    assert_output(
        &[(1_u8, (f64::NAN, f32::NEG_INFINITY))],
        [
            Ok("1\tNaN\t-inf\n"),
            Ok("key,value_1,value_2\n1,NaN,-inf\n"),
            Err("JSON has no NaN"),
        ],
    );
    assert_output(
        &[(1_u8, vec![None, Some(f64::INFINITY)])],
        [Err("JSON has no inf"); 3],
    );
}

#[test]
fn empty_mean_is_null_in_json_and_nan_elsewhere() {
    assert_output(
        &[(1_u8, (Mean::default(), vec![Mean::default(), 2.into()]))],
        [
            Ok("1\tNaN\t[null,2.0]\n"),
            Ok("key,value_1,value_2\n1,NaN,\"[null,2.0]\"\n"),
            Ok("{\"key\":1,\"value_1\":null,\"value_2\":[null,2.0]}\n"),
        ],
    );
    let error = write_to_string(Jsonl, &[(1_u8, Mean::from(f64::NAN))]).unwrap_err();
    assert!(error.to_string().contains("JSON has no NaN"), "{error}");
}

#[test]
fn boxed_json_value_is_one_json_cell() {
    assert_output(
        &[((), (Box::new(json!(null)), Box::new(json!("3"))))],
        [
            Ok("null\t\"3\"\n"),
            Ok("value_1,value_2\nnull,\"\"\"3\"\"\"\n"),
            Ok("{\"value_1\":null,\"value_2\":\"3\"}\n"),
        ],
    );
}

#[test]
fn tsv_refuses_bom_at_start_of_file() {
    assert_output(
        &[(to_string("\u{feff}a"), 1)],
        [
            Err("byte order mark"),
            Ok("key,value\n\u{feff}a,1\n"),
            Ok("{\"key\":\"\u{feff}a\",\"value\":1}\n"),
        ],
    );
    let rows = [(to_string("a"), ()), (to_string("\u{feff}b"), ())];
    assert_eq!(write_to_string(Tsv, &rows).unwrap(), "a\n\u{feff}b\n");
    for utf_16_bom in [b"\xff\xfe", b"\xfe\xff"] {
        let error = write_to_string(Tsv, &[(utf_16_bom.to_vec(), ())]).unwrap_err();
        assert!(error.to_string().contains("byte order mark"), "{error}");
    }
}

#[test]
fn csv_quotes_row_that_equals_header() {
    let rows = ["key", "\u{feff}key", "monkey"].map(|key| (to_string(key), to_string("value")));
    let expected = "key,value\n\"key\",value\n\"\u{feff}key\",value\nmonkey,value\n";
    assert_eq!(write_to_string(Csv, &rows).unwrap(), expected);
}

#[test]
fn raw_lines_are_written_unchanged() {
    let line = to_string("{\"a\":\t\"b, c\"} ");
    assert_eq!(
        write_to_string(Tsv, &[(line.clone(), ())]).unwrap(),
        line + "\n"
    );

    let bytes = || create_record_job([(b"\xff\t\0".to_vec(), ())]);
    assert_eq!(
        run_to_files(bytes()).unwrap()["part-m-00000"],
        b"\xff\t\0\n"
    );
    let csv = run_to_files(bytes().output_format(Csv)).unwrap();
    assert_eq!(csv["part-m-00000.csv"], b"key\n\"[255,9,0]\"\n");
}

#[test]
fn tsv_error_shows_record_and_alternative_formats() {
    assert_eq!(
        write_to_string(Tsv, &[(to_string("a\tb"), 1)])
            .unwrap_err()
            .to_string(),
        "cannot write key \"a\\tb\" with value 1 as tsv: a tab before the last column would be \
         misread; `--output-format` csv, jsonl or parquet can hold it"
    );
}

#[test]
fn tsv_detects_tab_or_line_break_at_any_offset() {
    for (len, offset) in [1, 3, 4, 7, 8, 16, 17, 40]
        .into_iter()
        .flat_map(|len| [(len, 0), (len, len / 2), (len, len - 1)])
    {
        let insert_char = |char| {
            format!(
                "{}{char}{}",
                "x".repeat(offset),
                "x".repeat(len - offset - 1)
            )
        };
        assert!(
            write_to_string(Tsv, &[(insert_char('\t'), to_string(""))]).is_err(),
            "{len} {offset}"
        );
        assert!(
            write_to_string(
                Tsv,
                &[(to_string(""), insert_char(['\n', '\r'][offset % 2]))]
            )
            .is_err(),
            "{len} {offset}"
        );
        let row = (insert_char('\u{b}'), insert_char('\t'));
        let expected = format!("{}\t{}\n", row.0, row.1);
        assert_eq!(write_to_string(Tsv, &[row]).unwrap(), expected);
    }
}

#[test]
fn composite_string_key_preserves_bytes_and_boundaries() {
    let long = "é".repeat(40);
    for special in ["", "\0", "\u{1}", "a\0b", &long] {
        let rows = [
            ((to_string(special), (to_string(""), to_string("c"))), 7),
            ((to_string("a"), (to_string("b"), to_string(special))), 80),
        ];
        let expected = format!("{special}\t\tc\t7\na\tb\t{special}\t80\n");
        assert_eq!(write_to_string(Tsv, &rows).unwrap(), expected);
    }
    assert_eq!(
        write_to_string(Tsv, &[((to_string(""), to_string("")), ())]).unwrap(),
        "\t\n"
    );
    let error =
        write_to_string(Tsv, &[((to_string("a"), to_string("b")), to_string("\n"))]).unwrap_err();
    assert!(error.to_string().contains(r#"key ["a","b"] with value"#));
}

#[test]
fn csv_quotes_only_cells_that_require_it() {
    let mut runner = proptest::test_runner::TestRunner::deterministic();
    let cell = proptest::collection::vec(
        proptest::sample::select(&['a', 'é', ',', '"', '\n', '\r', ' ']),
        0..6,
    );
    let cells = proptest::collection::vec(cell.prop_map(String::from_iter), 2000);
    let cells = cells.new_tree(&mut runner).unwrap().current();
    let encode_cell = |cell: &String| {
        if cell.is_empty() || cell.trim() != cell || cell.contains([',', '"', '\n', '\r']) {
            return format!("\"{}\"\n", cell.replace('"', "\"\""));
        }
        format!("{cell}\n")
    };
    let expected = to_string("key\n") + &String::from_iter(cells.iter().map(encode_cell));
    let rows = Vec::from_iter(cells.into_iter().map(|cell| (cell, ())));
    assert_eq!(write_to_string(Csv, &rows).unwrap(), expected);
}

#[test]
fn every_csv_part_has_the_header_and_the_bom() {
    let job = map_numbers(|number, out: &mut Emit<u64, u8>| out.emit(number, 0)).shuffle();
    let files = run_to_files(
        job.input(create_number_input(2))
            .parts(5)
            .output_format(Csv)
            .bom(true),
    )
    .unwrap();
    assert_eq!(files.len(), 5);
    let header = "\u{feff}key,value\n".as_bytes();
    let rows = files
        .values()
        .map(|part| part.strip_prefix(header).unwrap().len());
    assert_eq!(rows.sum::<usize>(), 2 * "0,0\n".len());

    let error = run_to_files(create_record_job([(1_u8, 1)]).bom(true)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage);
}

#[test]
fn csv_refuses_different_columns_under_one_header() {
    #[derive(Clone, Serialize)]
    #[serde(untagged)]
    enum Either {
        Left { a: u8 },
        Right { b: u8 },
    }
    let rows = [((), Either::Left { a: 1 }), ((), Either::Right { b: 2 })];
    assert_output(
        &rows,
        [
            Ok("1\n2\n"),
            Err(r#"["b"] where earlier ones have ["a"]"#),
            Ok("{\"a\":1}\n{\"b\":2}\n"),
        ],
    );

    let routed = crate::harness::create_generator_job(4, |number, out: &mut Emit<(), Either>| {
        match number as u8 {
            a @ (0 | 2) => out.emit_to("left", (), Either::Left { a }),
            b => out.emit_to("right", (), Either::Right { b }),
        }
    });
    let files = run_to_files(routed.output_format(Csv)).unwrap();
    assert_eq!(files["left/part-m-00000.csv"], b"a\n0\n2\n");
    assert_eq!(files["right/part-m-00000.csv"], b"b\n1\n3\n");
}

#[test]
#[cfg(not(any(feature = "parquet", feature = "s3")))]
fn error_names_missing_feature() {
    let parquet = run_to_files(create_record_job([(1_u8, 1)]).output_format(OutputFormat::Parquet));
    assert!(
        parquet
            .unwrap_err()
            .to_string()
            .contains("`parquet` feature")
    );
    let s3 = create_record_job([(1_u8, 1)])
        .output("s3://bucket/out")
        .run();
    assert!(s3.unwrap_err().to_string().contains("`s3` feature"));
}
