//! Values that one job writes are read back unchanged by the next.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::net::IpAddr;
use std::time::Duration;

use mapreduce_core::prelude::*;
use mapreduce_core::{Mapper, OutputFormat, Reads, Record, Value};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::harness::create_record_job;

#[derive(Clone)]
struct IdentityMapper<K, V>(PhantomData<fn() -> (K, V)>);

impl<K: Key + Value + Clone, V: Value + Clone> Mapper for IdentityMapper<K, V> {
    type Key = K;
    type Value = V;

    fn reads(&self) -> Reads {
        Reads::pairs()
    }

    fn map(&mut self, record: Record<'_>, out: &mut Emit<K, V>) -> JobResult {
        let (key, value): (K, V) = record.parse_pair()?;
        out.emit(&key, value);
        Ok(())
    }
}

#[track_caller]
fn assert_round_trip<K, V>(rows: &[(K, V)])
where
    K: Key + Value + Clone + Debug,
    V: Value + Clone + Debug + Sync,
{
    let directory = tempfile::tempdir().unwrap();
    let writer = create_record_job(rows).output_format(OutputFormat::Parquet);
    writer.output(directory.path()).run().unwrap();
    let reader = Job::map(IdentityMapper::<K, V>(PhantomData)).map_only();
    // As text, NaN equals itself and -0 differs from 0.
    let actual = reader.input(directory.path()).collect().unwrap();
    assert_eq!(format!("{actual:?}"), format!("{rows:?}"));
}

#[test]
fn empty_mean_reads_back_as_nan() {
    let directory = tempfile::tempdir().unwrap();
    let writer = create_record_job([(1_u8, combine::Mean::default()), (2, 5.into())]);
    let writer = writer.output_format(OutputFormat::Parquet);
    writer.output(directory.path()).run().unwrap();
    let reader = Job::map(IdentityMapper::<u8, f64>(PhantomData)).map_only();
    let actual = reader.input(directory.path()).collect().unwrap();
    assert_eq!(format!("{actual:?}"), "[(1, NaN), (2, 5.0)]");
}

#[test]
fn sketches_read_back_as_numbers() {
    use combine::{ApproxDistinct, Quantiles};
    #[derive(Clone, Serialize, Deserialize)]
    struct Sketches {
        distinct: ApproxDistinct,
        quantiles: Quantiles,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Summary {
        count: u64,
        max: Option<f64>,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Numbers {
        distinct: u64,
        quantiles: Summary,
    }
    let directory = tempfile::tempdir().unwrap();
    let writer = create_record_job([0_u8, 3].map(|count| {
        let distinct = (0..count).collect();
        let quantiles = (0..count).collect();
        (
            count,
            Sketches {
                distinct,
                quantiles,
            },
        )
    }));
    let writer = writer.output_format(OutputFormat::Parquet);
    writer.output(directory.path()).run().unwrap();
    let reader = Job::map(IdentityMapper::<u8, Numbers>(PhantomData)).map_only();
    let rows = reader.input(directory.path()).collect().unwrap();
    let actual = rows
        .iter()
        .map(|(_, row)| (row.distinct, row.quantiles.count, row.quantiles.max));
    assert_eq!(Vec::from_iter(actual), [(0, 0, None), (3, 3, Some(2.0))]);
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Point {
    x: i32,
    y: Option<f32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Event {
    Start,
    Move(Point),
    Jump(u8, String),
    Stop { at: BTreeMap<i8, u128> },
}

#[test]
fn round_trip_scalars() {
    assert_round_trip::<u8, u8>(&[]);
    assert_round_trip(&[
        (
            (None, b"\xff[".to_vec()),
            (f64::NAN, f32::INFINITY, i128::MIN, '\0'),
        ),
        ((Some(String::new()), vec![]), (-0.0, 0.1, 7, 'é')),
    ]);
    assert_round_trip(&[(
        IpAddr::from([1, 2, 3, 4]),
        (Duration::new(1, 2), u64::MAX, ()),
    )]);
    assert_round_trip(&[("long".repeat(100), ())]);
}

#[test]
fn round_trip_nested_values() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Trip {
        from: Point,
        span: (u8, [i8; 2]),
        key: (),
    }
    let point = Point {
        x: 1,
        y: Some(f32::NAN),
    };
    let trip = Trip {
        from: point.clone(),
        span: (1, [2, 3]),
        key: (),
    };
    assert_round_trip(&[
        (1_u8, (trip.clone(), None)),
        (2, (trip, Some((point.clone(), 1_u8)))),
    ]);
    assert_round_trip(&[
        ((), vec![]),
        ((), vec![None, Some(vec![]), Some(vec![point])]),
    ]);
    assert_round_trip(&[(
        (),
        BTreeMap::from([((1_u8, 'a'), vec![1_u8]), ((2, 'b'), vec![])]),
    )]);
}

#[test]
fn round_trip_json_columns() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(i64),
        Text(String),
        List(Vec<Point>),
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Flattened {
        name: String,
        #[serde(flatten)]
        point: Point,
    }
    let stop = Event::Stop {
        at: [(-1, u128::MAX)].into(),
    };
    let events = [
        Event::Start,
        Event::Move(Point::default()),
        Event::Jump(1, "\"".into()),
        stop,
    ];
    assert_round_trip(&events.clone().map(|event| ((), event)));
    assert_round_trip(&[((), events[0].clone())]);
    assert_round_trip(&[((), events.to_vec())]);
    let untagged = [
        Untagged::Number(1),
        Untagged::Text("1".into()),
        Untagged::List(vec![Point::default()]),
    ];
    assert_round_trip(&untagged.map(|value| ((), value)));
    assert_round_trip(&[json!(null), json!("1"), json!({"a": [1.5]})].map(|value| ((), value)));
    assert_round_trip(&[(
        (),
        Flattened {
            name: "a".into(),
            point: Point { x: 1, y: Some(0.5) },
        },
    )]);
}

#[test]
fn skipped_fields_take_their_defaults() {
    #[derive(Clone, Debug, Default, Serialize, Deserialize)]
    struct Sparse {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        inner: Vec<Sparse>,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        name: String,
    }
    let full = Sparse {
        inner: vec![Sparse::default()],
        name: "a".into(),
    };
    assert_round_trip(&[(1_u8, Sparse::default()), (2, full), (3, Sparse::default())]);
}
