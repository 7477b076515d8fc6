//! No row is dropped or changed in silence: headers, skipped rows, missing columns, inexact values.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;
use std::sync::{Arc, Mutex};

use mapreduce_core::prelude::*;
use mapreduce_core::{Error, ErrorKind, Input, InputSettings, Mapper, Reads, Record, Report};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[derive(Debug, PartialEq, Deserialize)]
struct Note {
    item: String,
    note: Option<String>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Person {
    name: String,
}

#[derive(Debug, PartialEq, Deserialize)]
struct WordCount {
    word: String,
    count: u32,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Quantity<T> {
    quantity: T,
}

type ParseFn<T> = fn(Record<'_>) -> JobResult<T>;

/// Stores each parsed record, and emits nothing.
struct StoringMapper<T>(Reads, ParseFn<T>, Arc<Mutex<Vec<T>>>);

impl<T> Clone for StoringMapper<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1, self.2.clone())
    }
}

impl<T: Send + 'static> Mapper for StoringMapper<T> {
    type Key = ();
    type Value = ();

    fn reads(&self) -> Reads {
        self.0.clone()
    }

    fn map(&mut self, record: Record<'_>, _: &mut Emit<(), ()>) -> JobResult {
        let parsed = self.1(record)?;
        self.2.lock().unwrap().push(parsed);
        Ok(())
    }
}

/// Returns the records and the number of skipped rows, which must not depend on the split size.
fn read_records<T: Debug + PartialEq + Send + 'static>(
    input: Input,
    reads: Reads,
    parse: ParseFn<T>,
) -> Result<(Vec<T>, u64), Error> {
    let [unsplit, split] = [1 << 20, 3].map(|split_size| {
        let mapper = StoringMapper(reads.clone(), parse, Arc::default());
        let job = Job::map(mapper.clone()).map_only().input(input.clone());
        let output = tempfile::tempdir().unwrap();
        let job = job.threads(1).split_size(split_size).output(output.path());
        let Report { skipped_rows, .. } = job.run()?;
        let records = std::mem::take(&mut *mapper.2.lock().unwrap());
        Ok((records, skipped_rows))
    });
    assert_eq!(
        unsplit.as_ref().map_err(Error::to_string),
        split.as_ref().map_err(Error::to_string)
    );
    unsplit
}

fn read_rows<T: DeserializeOwned + Debug + PartialEq + Send + 'static>(
    input: Input,
) -> Result<(Vec<T>, u64), Error> {
    read_records(input, Reads::of::<T>(), |record| record.parse())
}

fn read_pairs<K, V>(input: Input) -> Result<(Vec<(K, V)>, u64), Error>
where
    K: DeserializeOwned + Debug + PartialEq + Send + 'static,
    V: DeserializeOwned + Debug + PartialEq + Send + 'static,
{
    read_records(input, Reads::pairs_of::<K, V>(), |record| {
        record.parse_pair()
    })
}

fn open_fixture(name: &str) -> Input {
    let data_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/input/data");
    Input::from(data_directory.join(name))
}

fn create_input(name: &str, text: &str) -> Input {
    Input::from_bytes(name, text.into())
}

fn with_settings(input: Input, settings: &str) -> Input {
    input.with(settings.parse::<InputSettings>().unwrap())
}

fn create_pairs<const N: usize>(pairs: [(&str, &str); N]) -> Vec<(String, String)> {
    pairs.map(|(key, value)| (key.into(), value.into())).into()
}

fn create_note(item: &str, note: &str) -> Note {
    Note {
        item: item.into(),
        note: Some(note.into()),
    }
}

#[track_caller]
fn assert_error<T: Debug>(result: Result<T, Error>, expected: &[&str]) {
    let message = result.unwrap_err().to_string();
    for part in expected {
        assert!(message.contains(part), "no {part:?} in {message:?}");
    }
}

#[test]
fn all_text_columns_need_header_setting() {
    let input = open_fixture("spark_csv_strings_no_header");
    let expected = [".csv:1: ", "--no-header", "--header"];
    assert_error(read_pairs::<String, String>(input.clone()), &expected);
    assert_error(read_rows::<[String; 2]>(input.clone()), &expected);
    assert_error(read_rows::<Vec<String>>(input.clone()), &expected);
    assert_error(read_rows::<Value>(input.clone()), &expected);

    let all = create_pairs([("bolt", "steel"), ("nut", "brass")]);
    let declared = |setting| read_pairs(with_settings(input.clone(), setting)).unwrap().0;
    assert_eq!(declared("no-header"), all);
    assert_eq!(declared("header"), all[1..]);
}

#[test]
fn first_row_of_nulls_dates_or_booleans_is_no_header() {
    for text in [
        "a,,x\nb,1,y\n",
        "a,NA\nb,1\n",
        "a,2024-01-01\nb,2024-01-02\n",
        "a,true\nb,false\n",
        "a,b\n",
    ] {
        assert_error(
            read_rows::<Vec<String>>(create_input("a.csv", text)),
            &["a.csv:1: ", "--no-header"],
        );
    }
}

#[test]
fn header_is_recognized_by_names_or_column_types() {
    for (text, value) in [
        ("key,value\na,b\n", "b"),
        ("name,day\na,2024-01-01\n", "2024-01-01"),
    ] {
        let actual = read_pairs(create_input("a.csv", text)).unwrap();
        assert_eq!(actual, (create_pairs([("a", value)]), 0));
    }
    let actual = read_pairs(create_input("a.csv", "item,note\nbolt,steel\n")).unwrap();
    assert_eq!(actual.0, [(create_note("bolt", "steel"), ())]);
}

#[test]
fn row_above_header_is_skipped_only_as_title() {
    let input = open_fixture("one_column_late_header.csv");
    assert_error(
        read_rows::<Person>(input.clone()),
        &[".csv:1: ", "--header"],
    );
    let name = "cy".into();
    assert_eq!(
        read_rows(with_settings(input, "header")).unwrap(),
        (vec![Person { name }], 3)
    );

    let input = create_input("a.csv", "7,\nitem,note\n");
    assert_error(read_rows::<Note>(input), &["a.csv:1: ", "looks like data"]);
    let input = with_settings(create_input("a.csv", "name\na;b\nc;d\n"), "header");
    assert_error(
        read_rows::<Vec<String>>(input),
        &["a.csv:1: ", "--delimiter"],
    );
    let input = create_input("a.csv", ",total\na,1\n");
    assert_eq!(read_rows(input).unwrap(), (vec![('a', 1)], 0));
}

#[test]
fn repeated_header_is_skipped_and_counted() {
    let expected = (
        vec![create_note("bolt", "steel"), create_note("nut", "brass")],
        1,
    );
    assert_eq!(
        read_rows(open_fixture("getmerge_repeated_header.csv")).unwrap(),
        expected
    );
    let text = "\u{feff}item,note\r\nbolt,steel\r\n\u{feff}item,note\r\nnut,brass\r\n";
    assert_eq!(read_rows(create_input("a.csv", text)).unwrap(), expected);

    let input = create_input("a.csv", "item,note\n\"item\",note\n");
    assert_eq!(
        read_rows(input).unwrap(),
        (vec![create_note("item", "note")], 0)
    );
    let name = "name".into();
    assert_eq!(
        read_rows(create_input("a.csv", "name\nname\n")).unwrap(),
        (vec![Person { name }], 0)
    );
}

#[test]
fn report_counts_every_skipped_row() {
    let text = "Stock\n\nitem,note\n\nbolt,steel\n,\n , \nitem,note\n";
    assert_eq!(
        read_rows(create_input("a.csv", text)).unwrap(),
        (vec![create_note("bolt", "steel")], 6)
    );
    assert_eq!(
        read_rows::<Note>(create_input("a.csv", "\n,,\n")).unwrap(),
        (vec![], 2)
    );
    assert_eq!(
        read_rows(create_input("a.jsonl", "\n{}\n \n")).unwrap(),
        (vec![json!({})], 2)
    );
    assert_eq!(
        read_pairs(create_input("a", "a\t1\n\n")).unwrap(),
        (vec![('a', 1)], 1)
    );
}

#[test]
fn row_of_nulls_is_record_if_all_columns_are_optional() {
    let expected = [None, Some(1)].map(|quantity| Quantity { quantity });
    let actual = read_rows(create_input("a.csv", "quantity,other\n,\n\n1,\n")).unwrap();
    assert_eq!(actual, (expected.into(), 1));
}

#[test]
fn file_name_stem_does_not_affect_parsing() {
    fn assert_independent<T: DeserializeOwned + Debug + PartialEq + Send + 'static>(text: &str) {
        for extension in ["", ".csv", ".tsv"] {
            for settings in ["", "no-header"] {
                let [plain, part] = ["export", "part-r-00000"].map(|stem| {
                    let input = create_input(&format!("{stem}{extension}"), text);
                    let result = read_rows::<T>(with_settings(input, settings));
                    result.map_err(|error| error.to_string().replace(stem, ""))
                });
                assert_eq!(plain, part, "{extension}::{settings}: {text:?}");
            }
        }
    }
    for text in [
        "item, note\na, b\n,\n\n",
        "\"item\",\"note\"\n\"a\",\"\"\n",
        "key\na;b\nc;d\n",
        "\"a\"\tb\n\n",
    ] {
        assert_independent::<Note>(text);
        assert_independent::<(String, String)>(text);
        assert_independent::<Value>(text);
    }
}

#[test]
fn extensionless_part_file_may_be_json_lines() {
    let expected = [
        json!({"item": "bolt", "quantity": 3}),
        json!({"item": "nut", "quantity": 4}),
    ];
    assert_eq!(
        read_rows::<Value>(open_fixture("spark_rdd_json_text"))
            .unwrap()
            .0,
        expected
    );
    let name = "ann".into();
    assert_eq!(
        read_rows::<Person>(open_fixture("raw_json")).unwrap().0,
        [Person { name }]
    );
}

#[test]
fn extensionless_file_may_have_header_or_be_job_output() {
    let expected = [("count", 2), ("word", 1)].map(|(word, count)| WordCount {
        word: word.into(),
        count,
    });
    for text in ["count\t2\nword\t1\n", "count\tword\n2\tcount\n1\tword\n"] {
        assert_eq!(
            read_rows::<WordCount>(create_input("part-r-00000", text))
                .unwrap()
                .0,
            expected
        );
    }
}

#[test]
fn positional_headers_must_agree() {
    let input = with_settings(open_fixture("header_order_differs"), "header");
    let expected = [
        "b.csv has the columns `note`, `item`",
        "a.csv has `item`, `note`",
    ];
    assert_error(read_pairs::<String, String>(input.clone()), &expected);
    assert_error(read_rows::<Vec<String>>(input.clone()), &expected);
    let expected = [create_note("bolt", "steel"), create_note("nut", "brass")];
    assert_eq!(read_rows::<Note>(input).unwrap().0, expected);
}

#[test]
fn pair_needs_tab_unless_value_is_unit_or_optional() {
    let input = open_fixture("hive_text");
    let expected = ["000000_0:1: ", "no tab", "one `&str`", "--delimiter"];
    assert_error(read_pairs::<String, String>(input.clone()), &expected);
    let prose = create_input("a.txt", "\tindented\nsecond line\nthird line\n");
    assert_error(
        read_pairs::<String, String>(prose),
        &["a.txt:2: ", "no tab"],
    );

    let lines = ["bolt\x013\x01steel", "nut\x014\x01brass"].map(String::from);
    assert_eq!(
        read_pairs(input.clone()).unwrap().0,
        lines.clone().map(|line| (line, ()))
    );
    assert_eq!(
        read_pairs(input).unwrap().0,
        lines.map(|line| (line, None::<String>))
    );
}

#[test]
fn missing_column_is_error_with_alias() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Price {
        #[serde(alias = "product")]
        item: char,
        discount: Option<u64>,
        #[serde(default, alias = "vat")]
        tax: u8,
    }
    let input = create_input("a.csv", "item,price,discnt\np,5,2\n");
    assert_error(
        read_rows::<Price>(input),
        &["no column `discount`", "`discnt`"],
    );
    let input = create_input("a.csv", "discount,Product\n2,p\n");
    assert_eq!(
        read_rows::<Price>(input).unwrap().0,
        [Price {
            item: 'p',
            discount: Some(2),
            tax: 0
        }]
    );

    #[derive(Debug, PartialEq, Deserialize)]
    struct AliasedPrice {
        #[serde(alias = "product")]
        item: String,
        discount: Option<u64>,
    }
    assert_error(
        read_rows::<AliasedPrice>(open_fixture("misspelt_column.csv")),
        &["no column `discount`"],
    );
}

#[test]
fn missing_column_is_error_in_nested_struct() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Size {
        #[serde(alias = "w")]
        width: (u8, u8),
        #[serde(default)]
        depth: u8,
        height: Option<u8>,
    }
    let input = create_input(
        "a.csv",
        "quantity.w.1,quantity.w.2,quantity.hieght\n1,2,3\n",
    );
    assert_error(
        read_rows::<Quantity<Size>>(input),
        &["no column `height`", "`quantity.hieght`"],
    );
    let input = create_input(
        "a.csv",
        "quantity.height,quantity.w.1,quantity.w.2\n3,1,2\n",
    );
    let quantity = Size {
        width: (1, 2),
        depth: 0,
        height: Some(3),
    };
    assert_eq!(read_rows(input).unwrap(), (vec![Quantity { quantity }], 0));
}

#[test]
fn missing_column_is_error_with_flatten() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Price {
        item: String,
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
        max_discount: Option<u64>,
    }
    assert_error(
        read_rows::<Price>(open_fixture("misspelt_column.csv")),
        &["no column for field 2", "`discnt`"],
    );
    assert_error(
        read_rows::<Price>(create_input("a.csv", "max_discount\n1\n")),
        &["no column `item`"],
    );
    let expected = Price {
        item: "pen".into(),
        rest: BTreeMap::from([("Unit Price".into(), 5)]),
        max_discount: Some(2),
    };
    let input = create_input("a.csv", "Item,Unit Price,Max Discount\npen,5,2\n");
    assert_eq!(read_rows::<Price>(input).unwrap().0, [expected]);
}

#[test]
fn exact_column_name_precedes_other_spellings() {
    let input = create_input("a.csv", "NAME,name\na,b\n");
    assert_eq!(
        read_rows::<Person>(input).unwrap().0,
        [Person { name: "b".into() }]
    );
}

fn create_quantity_inputs(literal: &str) -> [Input; 3] {
    [
        create_input("a.csv", &format!("quantity,other\n{literal},1\n")),
        create_input("a.tsv", &format!("quantity\n{literal}\n")),
        create_input("a.jsonl", &format!("{{\"quantity\":{literal}}}")),
    ]
}

#[test]
fn fraction_in_integer_is_bad_record() {
    assert_error(
        read_rows::<Quantity<Option<i64>>>(open_fixture("json_fraction.jsonl")),
        &[".jsonl:1: ", "found `0.99999999999999999`"],
    );
    for literal in [
        "1.5",
        "-2.00000000000000001",
        "1e-400",
        "4503599627370497.5",
    ] {
        for input in create_quantity_inputs(literal) {
            assert_error(
                read_rows::<Quantity<i64>>(input),
                &[&format!("`{literal}`")],
            );
        }
    }
    for literal in ["120.0", "1.2e2", "120.0000000000000000000"] {
        for input in create_quantity_inputs(literal) {
            assert_eq!(
                read_rows::<Quantity<i64>>(input).unwrap().0,
                [Quantity { quantity: 120 }]
            );
        }
    }
}

#[test]
fn float_overflow_is_bad_record() {
    for input in create_quantity_inputs("1e39") {
        assert_error(read_rows::<Quantity<f32>>(input), &["out of range", "1e39"]);
    }
    for input in create_quantity_inputs("-1e999") {
        assert_error(
            read_rows::<Quantity<f64>>(input),
            &["out of range", "-1e999"],
        );
    }
    assert_error(
        read_rows::<f32>(create_input("a", "1e39")),
        &["a:1: ", "out of range for f32"],
    );
    assert_eq!(
        read_rows::<f32>(create_input("a", "inf")).unwrap().0,
        [f32::INFINITY]
    );
}

#[test]
fn json_value_never_loses_number() {
    for literal in ["NaN", "1e999", "123456789012345678901234567890"] {
        let [csv, _, json_lines] = create_quantity_inputs(literal);
        assert_eq!(
            read_rows::<Quantity<Value>>(csv).unwrap().0,
            [Quantity {
                quantity: json!(literal)
            }]
        );
        assert_error(read_rows::<Value>(json_lines), &["a.jsonl:1: ", literal]);
    }
}

#[test]
fn inapplicable_setting_is_refused() {
    let lines = read_rows::<String>(with_settings(create_input("a.csv", "name\n"), "header"));
    assert_eq!(lines.as_ref().unwrap_err().kind(), ErrorKind::Usage);
    assert_error(lines, &["`--header` has no effect on a.csv"]);
    let json_lines = with_settings(create_input("a.jsonl", "{}"), "delimiter=tab");
    assert_error(
        read_rows::<Value>(json_lines),
        &["`--delimiter` has no effect"],
    );
}
