//! What one job writes, the next reads back: as pairs, as tuples and as structs.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use mapreduce_core::OutputFormat::{self, Csv, Jsonl, Tsv};
use mapreduce_core::{Emit, Input, Job, JobResult, Key, Mapper, Reads, Record, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempDir;

use crate::RecordMapper;

trait TestValue: Value + Clone + Debug + PartialEq + Sync {}
impl<T: Value + Clone + Debug + PartialEq + Sync> TestValue for T {}

#[derive(Clone)]
struct FixedPairMapper<K, V>(Arc<[(K, V)]>);

impl<K: Key + TestValue, V: TestValue> Mapper for FixedPairMapper<K, V> {
    type Key = K;
    type Value = V;

    fn map(&mut self, _: Record<'_>, out: &mut Emit<K, V>) -> JobResult {
        self.0
            .iter()
            .for_each(|(key, value)| out.emit(key, value.clone()));
        Ok(())
    }
}

fn write_pairs<K: Key + TestValue, V: TestValue>(
    format: OutputFormat,
    pairs: &[(K, V)],
) -> TempDir {
    let output = tempfile::tempdir().unwrap();
    let job = Job::map(FixedPairMapper(pairs.into()))
        .map_only()
        .input(Input::from_bytes("go", b"\n".into()));
    job.output(output.path())
        .output_format(format)
        .threads(1)
        .run()
        .unwrap();
    output
}

#[track_caller]
fn assert_round_trip<K: Key + TestValue, V: TestValue>(formats: &[OutputFormat], pairs: &[(K, V)]) {
    for &format in formats {
        let output = write_pairs(format, pairs);
        let as_pairs = RecordMapper(Reads::pairs(), |record, _| record.parse_pair::<K, V>());
        let as_rows = RecordMapper(Reads::of::<(K, V)>(), |record, _| record.parse::<(K, V)>());
        for mapper in [as_pairs, as_rows] {
            let context = format!("{format} as {:?}", mapper.0);
            let job = Job::map(mapper)
                .map_only()
                .input(output.path())
                .split_size(16);
            assert_eq!(job.collect().expect(&context), pairs, "{context}");
        }
    }
}

const ALL_FORMATS: &[OutputFormat] = &[Tsv, Csv, Jsonl];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Key)]
struct User {
    id: u32,
    home: (i8, i8),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Status {
    Open,
    Sent(String),
    Lost { days: u8 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    id: i64,
    status: Status,
    gift_for: Option<User>,
    buyer: User,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<char>,
}

fn create_user(id: u32) -> User {
    User { id, home: (-1, 2) }
}

fn create_orders() -> [Order; 3] {
    let plain = Order {
        tags: vec![],
        id: -5,
        status: Status::Open,
        gift_for: None,
        buyer: create_user(1),
        note: None,
    };
    let sent = Status::Sent("a,\"b\"\n".into());
    [
        Order {
            tags: vec!["x\ty".into(), String::new()],
            status: sent,
            note: Some(','),
            ..plain.clone()
        },
        Order {
            status: Status::Lost { days: 3 },
            gift_for: Some(create_user(2)),
            ..plain.clone()
        },
        plain,
    ]
}

#[test]
fn round_trip_structs_and_enums() {
    assert_round_trip(
        ALL_FORMATS,
        &create_orders().map(|order| (create_user(7), order)),
    );
    assert_round_trip(
        ALL_FORMATS,
        &create_orders().map(|order| ((1_u8, "a".to_owned()), (0.5, order))),
    );
}

#[test]
fn struct_binds_columns_by_name() {
    for format in ALL_FORMATS {
        let output = write_pairs(*format, &create_orders().map(|order| ((), order)));
        let mapper = RecordMapper(Reads::of::<Order>(), |record, _| {
            Ok(((), record.parse::<Order>()?))
        });
        let actual = Job::map(mapper)
            .map_only()
            .input(output.path())
            .collect()
            .unwrap();
        assert_eq!(actual, create_orders().map(|order| ((), order)), "{format}");
    }
}

#[test]
fn round_trip_empty_and_unit_values() {
    let texts = ["", " ", "\"\"", "a;b|c", "a;b|d", "a\tb", "\u{feff}a"].map(String::from);
    assert_round_trip(ALL_FORMATS, &texts.clone().map(|text| (text, ())));
    assert_round_trip(ALL_FORMATS, &texts.clone().map(|text| ((), text)));
    assert_round_trip(
        ALL_FORMATS,
        &[(None, None), (Some(1_u8), Some(2.5_f32)), (None, None)],
    );
    assert_round_trip(ALL_FORMATS, &[(None, ()), (Some(true), ()), (None, ())]);
    assert_round_trip(
        &[Csv, Jsonl],
        &texts.map(|text| (None::<String>, Some(text))),
    );
}

#[test]
fn round_trip_bytes_collections_and_json() {
    assert_round_trip(
        ALL_FORMATS,
        &[(b"\xFF\0[".to_vec(), vec![1_u8, 255]), (vec![], vec![])],
    );
    assert_round_trip(
        ALL_FORMATS,
        &[(
            vec![1_u32, 2],
            BTreeMap::from([(3_u8, Some((4_i128, 'é')))]),
        )],
    );
    let values = [
        json!("1"),
        json!(1),
        json!(null),
        json!(""),
        json!({"a": [1.5, "\n"]}),
        json!(true),
    ];
    assert_round_trip(ALL_FORMATS, &values.map(|value| (u128::MAX, value)));
    assert_round_trip(
        &[Tsv, Csv],
        &[(i64::MIN, [f64::INFINITY, 1e21, 1.234, 5e-324])],
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn round_trip_arbitrary_text_and_numbers(
        pairs in prop::collection::vec(
            (
                ("[a1 ,;\t\"\r\né\\\\{]{0,6}", any::<i64>()),
                (prop::option::of("[ ,\"\nb]{0,3}"), prop::num::f64::NORMAL, any::<Option<u16>>()),
            ),
            0..12,
        ),
    ) {
        assert_round_trip(&[Csv, Jsonl], &pairs);
    }
}
