//! Rows and pairs as types.

use std::collections::BTreeMap;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::*;
use crate::format::probe::FieldNames;

#[derive(Debug, PartialEq, Deserialize)]
struct Sale {
    item: String,
    unit_price: f64,
    count: Option<u32>,
}

fn create_sale(item: &str, unit_price: f64, count: Option<u32>) -> Sale {
    let item = item.into();
    Sale {
        item,
        unit_price,
        count,
    }
}

fn create_csv(text: &str) -> Input {
    create_input("a.csv", text)
}

fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn dialect_variants_read_equally() {
    let clean = "item,unit_price,count\n5\" disk,1.5,1200\nthé,2,\n";
    let variants = [
        clean.into(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.trim_end().into(),
        clean.replace(',', ";"),
        clean.replace(',', "\t"),
        clean.replace(',', "|"),
        clean.replace('\n', ",\n"),
        clean.replace('\n', "\n\n , ,\n,,\n"),
        format!("Sales, by item\n\nMarch,,\n{clean}"),
        format!("sep=;\n{}", clean.replace(',', ";")),
        "item,unit_price,count\n5\" disk,1.5,1200,\nthé,2,,\n".into(),
        " Count ,note,Unit Price,ITEM\n 1200 ,\"a,\nb\", 1.5 ,5\" disk\n ,,2,thé\n".into(),
        "item, unit_price, count\n\"5\"\" disk\" , \"1.5\", 1 200\nthé , 2, \n".into(),
        "\"item\",\"unit_price\",\"count\"\n\"5\"\" disk\",\"1.5\",\"1200.0\"\n\"\",\"\",\"\"\n\"thé\",\"2\",\"\"\n".into(),
        "item,unit_price,count\n5\" disk,1.5,1200\nthé,2,\"\"\n".into(),
        clean.replace("1200", "1.200E+03"),
        clean.replace("1200", "1.2e+03"),
        format!("Sales, by item, in all\n{clean}"),
        "_item,item,unitPrice,count\n1,5\" disk,1.5,1200\n2,thé,2,\n".into(),
    ];
    let expected = [
        create_sale("5\" disk", 1.5, Some(1200)),
        create_sale("thé", 2.0, None),
    ];
    for text in variants {
        for name in ["a.csv", "a.TSV", "a"] {
            assert_eq!(
                read_rows::<Sale>(create_input(name, &text)),
                expected,
                "{name}: {text:?}"
            );
        }
    }
    let with_bom = format!("\u{feff}{clean}");
    let latin1: Vec<_> = clean.chars().map(|char| char as u8).collect();
    for input in [
        create_input("a.csv", encode_utf16(&with_bom, u16::to_le_bytes)),
        create_input("a.csv", encode_utf16(&with_bom, u16::to_be_bytes)),
        with_settings(
            create_input("a.csv", encode_utf16(clean, u16::to_le_bytes)),
            "encoding=utf-16le",
        ),
        with_settings(create_input("a.csv", latin1), "encoding=latin1"),
        with_settings(create_csv(&with_bom), "encoding=latin1"),
        with_settings(
            create_csv("5\" disk;1,5;1.200\nthé;2;\n"),
            "no-header,decimal-comma,delimiter=;",
        ),
        with_settings(
            create_csv("item,unit_price,count\n5\" disk,1.5,\"1,200\"\nthé,2,\n"),
            "decimal-point",
        ),
    ] {
        assert_eq!(read_rows::<Sale>(input), expected);
    }
}

#[test]
fn ambiguous_file_error_has_location_and_cause() {
    let row = |row: &str| {
        create_csv(&format!(
            "item,unit_price,count\n\"two\nlines\",1,1\n\n{row}\nz,1,1\n"
        ))
    };
    assert_fails::<Sale>(
        row("a,\"1,5\",1"),
        &[
            "a.csv:5: column 2 (`unit_price`)",
            "`1,5`",
            "--decimal-comma",
        ],
    );
    assert_fails::<Sale>(
        row("a,\"1.234,5\",1"),
        &["a.csv:5: column 2", "--decimal-comma"],
    );
    assert_fails::<Sale>(
        row("a,1,\"1,200\""),
        &["a.csv:5: column 3", "--decimal-point"],
    );
    assert_fails::<Sale>(row("a,1,1.000"), &["a.csv:5: column 3", "--decimal-comma"]);
    assert_fails::<Sale>(
        with_settings(row("a,1.5,1"), "decimal-comma"),
        &["a.csv:5: column 2", "thousands"],
    );
    assert_fails::<Sale>(row("a,1,-1"), &["a.csv:5: column 3", "(u32), found `-1`"]);
    assert_fails::<Sale>(row("a,1,1.2E+03"), &["a.csv:5: column 3", "rounded"]);
    assert_fails::<Sale>(row("a,1,1.25E+01"), &["a.csv:5: column 3", "`1.25E+01`"]);
    assert_fails::<Sale>(
        create_csv("item,unit_price,cuont\na,1,2\n"),
        &[
            "a.csv:2: ",
            "no column `count`",
            "#[serde(default)]",
            "`cuont`",
        ],
    );
    assert_fails::<Sale>(
        create_csv("A,b,\nB,,\n\nitem,unit_price,count\n"),
        &["a.csv:1: ", "looks like data"],
    );
    assert_fails::<Sale>(row("a,,1"), &["a.csv:5: column 2", "found nothing"]);
    assert_fails::<Sale>(
        row("a,1"),
        &["a.csv:5: column 3 (`count`)", "has 3 cells and this row 2"],
    );
    assert_fails::<Sale>(row("a,1,5,1"), &["a.csv:5: column 4", "needs quotes"]);
    assert_fails::<Sale>(
        row("\"a\" b,1,1"),
        &["a.csv:5: column 1", "closing quote", "--no-quotes"],
    );
    assert_fails::<Sale>(row("\"a,1,1"), &["a.csv:5: ", "never closes"]);
    assert_fails::<Sale>(
        create_csv("item,price\na,1\n"),
        &["a.csv:2: ", "no column `unit_price`", "`price`"],
    );
    assert_fails::<Sale>(
        create_csv("\nITEM,unit_price,Item\n"),
        &["a.csv:2: columns 1 and 3", "`item`"],
    );
    assert_fails::<Sale>(
        create_csv("a,1,1\n"),
        &["a.csv:1: found no header", "--no-header"],
    );
    assert_fails::<Sale>(create_input("a", "a\t1\n"), &["--input-format text"]);
    assert_fails::<Sale>(
        create_csv("a,1,1\nitem,unit_price,count\n"),
        &["a.csv:1: ", "looks like data", "--header"],
    );
    assert_fails::<Value>(
        create_input("a.csv", b"th\xE9,b\n1,2\n"),
        &["a.csv:1: ", "--encoding"],
    );
    assert_fails::<Sale>(create_input("a.json", "[{}]"), &["JSON array"]);
    assert_fails::<(String, u8)>(
        create_csv("a,1\nb,2\n"),
        &["a.csv:1: ", "--no-header", "--header"],
    );
    assert_fails::<(String, u8)>(
        create_input("a", "a,1\n"),
        &["a:1: column 2", "--input-format"],
    );
    assert_fails::<BTreeMap<String, u8>>(create_csv("a,b,a\n1,2,3\n"), &["columns 1 and 3"]);
}

#[test]
fn invalid_encoding_is_bad_record() {
    assert_fails::<String>(
        create_input("a", b"ok\nth\xE9\n"),
        &["a:2: invalid UTF-8", "--encoding", "th\\xE9"],
    );
    assert_fails::<Sale>(
        create_input("a.csv", b"item,unit_price,note\na,1,\xE9\n"),
        &["a.csv:2: column 3", "--encoding"],
    );
    let lone_surrogate = [
        encode_utf16("\u{feff}ok\n", u16::to_le_bytes),
        vec![0, 0xD8, b'a', 0],
    ]
    .concat();
    assert_fails::<String>(
        create_input("a", &lone_surrogate),
        &["a:2: invalid UTF-16LE"],
    );
    assert_fails::<Vec<u8>>(
        create_input("a", &lone_surrogate),
        &["a:2: invalid UTF-16LE"],
    );
    assert_fails::<String>(
        create_input("a", b"\xFF\xFEa\0b"),
        &["a:1: invalid UTF-16LE"],
    );
    let with_bom = with_settings(create_input("a", b"\xFF\xFE\na"), "encoding=utf-8");
    assert_eq!(read_rows::<Vec<u8>>(with_bom), [&b"\xFF\xFE"[..], b"a"]);
    assert_eq!(
        read_rows::<Vec<u8>>(create_input("a", b"\xE9\n\0")),
        [[0xE9], [0]]
    );
}

#[test]
fn plain_struct_is_read_without_matching_names() {
    /// Forwards to the derived implementation, with a visitor that accepts no map.
    #[derive(Debug, PartialEq)]
    struct SequenceOnly(Sale);
    struct WithoutMaps<T>(T);

    impl<'de> Deserialize<'de> for SequenceOnly {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            Sale::deserialize(WithoutMaps(deserializer)).map(Self)
        }
    }

    impl<'de, D: Deserializer<'de>> Deserializer<'de> for WithoutMaps<D> {
        type Error = D::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, D::Error> {
            unreachable!("`Sale` is a struct")
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            name: &'static str,
            names: FieldNames,
            visitor: V,
        ) -> Result<V::Value, D::Error> {
            self.0.deserialize_struct(name, names, WithoutMaps(visitor))
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    impl<'de, V: Visitor<'de>> Visitor<'de> for WithoutMaps<V> {
        type Value = V::Value;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a sequence")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, elements: A) -> Result<V::Value, A::Error> {
            self.0.visit_seq(elements)
        }
    }

    let input = create_csv("count,note,unit_price,item\n2,x,1.5,a\n,y,3,b\n");
    let actual = read_at_all_split_sizes(&input, &Reads::of::<Sale>(), |record| record.parse());
    let expected = [create_sale("a", 1.5, Some(2)), create_sale("b", 3.0, None)];
    assert_eq!(actual, Ok(expected.map(SequenceOnly).into()));
}

#[test]
fn each_file_binds_by_its_own_header() {
    let directory = tempfile::tempdir().unwrap();
    let texts = [
        "item,unit_price,count\na,1,2\n",
        "item,count,unit_price\na,2,1\n",
    ];
    for (number, text) in [0, 0, 1, 1, 0].map(|index| texts[index]).iter().enumerate() {
        std::fs::write(directory.path().join(format!("{number}.csv")), text).unwrap();
    }
    let (inputs, parse) = ([directory.path().into()], |record: Record<'_>| {
        record.parse::<Sale>()
    });
    let sales = read_records(
        &inputs,
        &Reads::of::<Sale>(),
        &ReadOptions::default(),
        1,
        parse,
    )
    .unwrap();
    let sales: Vec<_> = sales.into_iter().map(Result::unwrap).collect();
    assert_eq!(sales, [(); 5].map(|()| create_sale("a", 1.0, Some(2))));
}

#[test]
fn file_without_rows_has_no_records() {
    for text in ["", "\u{feff}", "\n\n", ",,\r\n", "item,unit_price,count"] {
        assert_eq!(read_rows::<Sale>(create_csv(text)), []);
    }
}

#[test]
fn serde_attributes_apply() {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Size {
        Small,
        #[serde(rename = "XL")]
        Large,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    struct Shirt {
        #[serde(rename = "type")]
        size: Size,
        #[serde(alias = "color")]
        colour: char,
        #[serde(default)]
        stock: i8,
        #[serde(skip)]
        seen: bool,
        sold: bool,
    }
    let shirt = |size, colour, stock, sold| Shirt {
        size,
        colour,
        stock,
        seen: false,
        sold,
    };
    assert_eq!(
        read_rows::<Shirt>(create_csv("color,type,sold\nr,XL,TRUE\n")),
        [shirt(Size::Large, 'r', 0, true)]
    );
    assert_eq!(
        read_rows::<Shirt>(create_csv(
            "sold,stock,type,colour\n0,-3,small,g\nyes,,Small,b\n"
        )),
        [
            shirt(Size::Small, 'g', -3, false),
            shirt(Size::Small, 'b', 0, true)
        ]
    );
    assert_fails::<Shirt>(
        create_csv("type,colour,color,stock,sold\nXL,r,r,1,1\n"),
        &["a.csv:1: columns 2 and 3 both match", "`colour`"],
    );
    assert_fails::<Shirt>(
        create_csv("type,colour,sold\nM,r,1\n"),
        &["column 1", "unknown variant `M`"],
    );
}

#[test]
fn only_field_with_default_may_lack_column() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Stock {
        #[serde(default)]
        shelf: Option<u8>,
        item: char,
        #[serde(default)]
        count: u8,
    }
    let stock = |item, count| Stock {
        shelf: None,
        item,
        count,
    };
    assert_eq!(
        read_rows::<Stock>(create_csv("count,item\n3,a\n,b\n")),
        [stock('a', 3), stock('b', 0)]
    );
    assert_fails::<Stock>(
        create_csv("item,count\na,x\n"),
        &["a.csv:2: column 2", "`x`"],
    );
    assert_fails::<Stock>(create_csv("shelf,count\n1,1\n"), &["no column `item`"]);
}

#[test]
fn flattened_fields_bind_names_and_types() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Location {
        zip: String,
        floor: u8,
        room: String,
        door_code: Option<u32>,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    struct Office<Rest> {
        name: String,
        #[serde(flatten)]
        rest: Rest,
    }
    let text = "Name,Floor,Zip,Room,Door Code\n1,7,02134,7,0042\nb,07,10115,,\n";
    let office = |name: &str, zip: &str, room: &str, door_code| Office {
        name: name.into(),
        rest: Location {
            zip: zip.into(),
            floor: 7,
            room: room.into(),
            door_code,
        },
    };
    assert_eq!(
        read_rows::<Office<Location>>(create_csv(text)),
        [
            office("1", "02134", "7", Some(42)),
            office("b", "10115", "", None)
        ]
    );

    let offices = read_rows::<Office<BTreeMap<String, String>>>(create_csv(text));
    assert_eq!(
        Vec::from_iter(offices[0].rest.keys()),
        ["Door Code", "Floor", "Room", "Zip"]
    );
    assert_eq!(
        Vec::from_iter(offices[0].rest.values()),
        ["0042", "7", "7", "02134"]
    );
    assert_fails::<Office<Location>>(
        create_csv("name,floor,zip,room\na,x,1,1\n"),
        &["a.csv:2: expected u8"],
    );
}

#[test]
fn rows_without_field_names() {
    let text = "Totals\nname;count;share\na;1;0.5\n007;;true\n";
    assert_eq!(
        read_rows::<(String, Option<u8>)>(create_csv(text)),
        [("a".into(), Some(1)), ("007".into(), None)]
    );
    assert_eq!(
        read_rows::<Vec<String>>(create_csv(text)),
        [["a", "1", "0.5"], ["007", "", "true"]]
    );
    assert_eq!(
        read_rows::<Value>(create_csv(text)),
        [
            json!({"name": "a", "count": 1, "share": 0.5}),
            json!({"name": "007", "count": null, "share": true})
        ]
    );
    assert_eq!(
        read_rows::<[u8; 2]>(with_settings(create_csv("2023,2024\n1,2\n"), "header")),
        [[1, 2]]
    );
    assert_eq!(
        read_rows::<[u8; 2]>(with_settings(create_csv("1;2\n3;4\n"), "no-header")),
        [[1, 2], [3, 4]]
    );
    assert_eq!(
        read_rows::<Sale>(create_input("out/part-r-00000", "\"a\t1.5\t\n")),
        [create_sale("\"a", 1.5, None)]
    );
    assert_eq!(
        read_rows::<[String; 2]>(with_settings(
            create_csv("a,b\n\"x,y\"\n"),
            "header,no-quotes"
        )),
        [["\"x", "y\""]]
    );
}

#[test]
fn pair_splits_at_first_tab() {
    fn read_pairs<A, B>(input: Input) -> Result<Vec<(A, B)>, String>
    where
        (A, B): Debug + PartialEq + Send,
        A: DeserializeOwned,
        B: DeserializeOwned,
    {
        read_at_all_split_sizes(&input, &Reads::pairs(), |record| record.parse_pair())
    }
    let text = "\"a\tb\tc\nno tab\n\n\t\n";
    let expected = [("\"a", "b\tc"), ("no tab", ""), ("", "")];
    for name in ["a", "a.txt", "a.tsv"] {
        assert_eq!(
            read_pairs(create_input(name, text)),
            Ok(expected.map(|(a, b)| (a.to_owned(), b.to_owned())).to_vec())
        );
    }
    for name in ["a", "a.tsv", "part-r-00000"] {
        for settings in ["no-quotes", "delimiter=tab", "no-header"] {
            let read = read_pairs::<char, char>(with_settings(
                create_input(name, "a\tx\nb\ty\n"),
                settings,
            ));
            assert_eq!(read, Ok(vec![('a', 'x'), ('b', 'y')]), "{name}::{settings}");
        }
        let ambiguous =
            read_pairs::<char, char>(with_settings(create_input(name, "a;x\n"), "delimiter=;"));
        assert!(ambiguous.unwrap_err().contains("--no-header"));
    }
    let swapped = read_pairs::<u8, Sale>(create_csv("key,item,count,unit_price\n1,a,2,3\n"));
    assert!(swapped.unwrap_err().contains("read by position"));
    assert_eq!(
        read_pairs(create_input("a", "1\t2\t[3,4]\n")),
        Ok(vec![((1, 2), vec![3_i8, 4])])
    );
    assert_eq!(
        read_pairs(create_input(
            "a.jsonl",
            "{\"value\":[2,3],\"key\":1}\n[4.0,[5,6]]"
        )),
        Ok(vec![(1, (2, 3)), (4, (5, 6))])
    );
    assert!(
        read_pairs::<u8, u8>(create_input("a", "1\t2\t3\n"))
            .unwrap_err()
            .starts_with("a:1: column 2")
    );
    assert!(
        read_pairs::<u8, u8>(create_input("a.jsonl", "{\"a\":1,\"b\":2}"))
            .unwrap_err()
            .contains("take a struct")
    );
}

#[test]
fn strings_with_escapes_can_be_borrowed() {
    #[derive(Deserialize)]
    struct Post<'a> {
        text: &'a str,
        #[serde(borrow)]
        tags: Vec<Option<&'a str>>,
    }
    let read_concatenated = |input| {
        read_at_all_split_sizes(&input, &Reads::of::<Post<'_>>(), |record| {
            let Post { text, tags } = record.parse()?;
            Ok(tags
                .into_iter()
                .flatten()
                .fold(text.to_owned(), |all, tag| all + tag))
        })
    };
    let json =
        "{\"text\":\"a\\\"\",\"tags\":[\"\\u00e9\",null]}\r\n \n{\"tags\":[],\"text\":\"b\"}";
    let table = "text,tags\n\"a\"\"\",\"[\"\"\\u00e9\"\",null]\"\nb,[]\n";
    for input in [
        create_input("a.jsonl", json),
        create_input("a", json),
        create_csv(table),
    ] {
        assert_eq!(read_concatenated(input).unwrap(), ["a\"é", "b"]);
    }
    let message =
        read_concatenated(create_input("a.jsonl", format!("{json}\n{{\"text\":1}}"))).unwrap_err();
    assert!(
        message.starts_with("a.jsonl:4: invalid type: integer `1`"),
        "{message}"
    );
}

#[test]
fn settings_round_trip_as_text() {
    let text = "format=csv,encoding=latin1,delimiter=comma,no-header,no-quotes,decimal-point";
    assert_eq!(text.parse::<InputSettings>().unwrap().to_string(), text);
    for invalid in [
        "format=xml",
        "encoding=klingon",
        "delimiter=ab",
        "delimiter=é",
        "heder",
    ] {
        assert!(
            Input::parse(format!("a.csv::{invalid}")).is_err(),
            "{invalid}"
        );
    }
    let input = Input::parse("a::b.csv::delimiter=,,header").unwrap();
    assert_eq!(input.to_string(), "a::b.csv");
    assert_eq!(
        *input.settings(),
        InputSettings::new().delimiter(',').header(true)
    );
    assert_eq!(
        Input::parse("Foo::Bar.txt").unwrap().to_string(),
        "Foo::Bar.txt"
    );
}
