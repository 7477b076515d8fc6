use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::net::IpAddr;
use std::num::NonZero;
use std::time::Duration;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;

use super::codec::{Codec, decode};
use super::tag;
use super::traits::Value;
use crate::combine::distinct::Distinct;
use crate::combine::exact_sum::ExactSum;
use crate::combine::mean::Mean;
use crate::combine::top_k::TopK;
use crate::util::buffer::ByteBuf;

macro_rules! values {
    ($($item:item)*) => {$(
        #[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
        $item
    )*};
}

fn encode<T: Serialize>(codec: Codec, value: &T) -> Vec<u8> {
    let mut out = ByteBuf::default();
    codec.encode(value, &mut out).unwrap();
    out.as_slice().to_vec()
}

/// Round-trips each value through the named codec and the one chosen for `V`, and returns the
/// latter.
#[track_caller]
fn assert_round_trip<V: Value + PartialEq + Debug>(values: impl IntoIterator<Item = V>) -> Codec {
    let chosen = Codec::for_type::<V>().unwrap();
    for value in values {
        for codec in [chosen, Codec::NAMED] {
            assert_eq!(decode::<V>(&encode(codec, &value)).unwrap(), value);
        }
    }
    chosen
}

fn any_json() -> impl Strategy<Value = serde_json::Value> {
    let text = || vec(any::<char>(), 0..40).prop_map(String::from_iter);
    let leaves = prop_oneof![
        any::<Option<bool>>().prop_map(Into::into),
        any::<i64>().prop_map(Into::into),
        any::<f64>().prop_map(Into::into),
        text().prop_map(Into::into),
    ];
    leaves.prop_recursive(3, 30, 5, move |json| {
        prop_oneof![
            vec(json.clone(), 0..5).prop_map(Into::into),
            btree_map(text(), json, 0..5).prop_map(serde_json::Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_json_round_trips(json in any_json()) {
        assert_round_trip([json]);
    }

    #[test]
    fn corrupt_input_never_panics(json in any_json(), position: prop::sample::Index, corrupt_byte: u8) {
        let mut bytes = encode(Codec::NAMED, &[json]);
        let position = position.index(bytes.len());
        assert!(decode::<Vec<serde_json::Value>>(&bytes[..position]).is_err());
        bytes[position] = corrupt_byte;
        let _ = decode::<serde_json::Value>(&bytes);
    }

    #[test]
    fn sums_keep_their_whole_state(floats in prop_oneof![vec(prop::num::f64::ANY, 0..4), vec(-1e6..1e6, 0..9)]) {
        let (sum, mean) = (ExactSum::from_iter(floats.clone()), Mean::from_iter(floats));
        let decoded: (ExactSum, Mean) = decode(&encode(Codec::NAMED, &(&sum, &mean))).unwrap();
        assert_eq!(format!("{decoded:?}"), format!("{:?}", (&sum, &mean)));
        assert_round_trip([(sum, mean)]);
    }
}

#[test]
fn round_trip_integers_of_every_width() {
    let edges =
        || (0..128).flat_map(|bit| [1_u128 << bit, (1 << bit) - 1, (u128::MAX / 251) >> bit]);
    let signed = || edges().flat_map(|n| [n.cast_signed(), !n.cast_signed()]);
    assert_round_trip(edges());
    assert_round_trip(signed());
    assert_round_trip(edges().map(|n| n as u64));
    assert_round_trip(signed().map(|n| n as i64));
    assert_round_trip(signed().map(|n| (n as i8, n as u16, n as i32, n as u64, n as i64, 0.5)));
}

#[test]
fn round_trip_lengths_at_tag_boundary() {
    let lengths = || [0, 1, 30, 31, 32, 127, 128, 300].into_iter();
    assert_round_trip(lengths().map(|len| "x".repeat(len)));
    assert_round_trip(lengths().map(|len| vec![vec![(); len]; len / 10]));
    assert_round_trip(
        lengths().map(|len| HashMap::<_, _>::from_iter((0..len).map(|n| ((n, 'é'), n)))),
    );
}

#[test]
fn floats_keep_their_bits() {
    for float in [-0.0, f64::INFINITY, f64::from_bits(0xFFF8_0000_0000_0001)] {
        let decoded: f64 = decode(&encode(Codec::NAMED, &float)).unwrap();
        assert_eq!(decoded.to_bits(), float.to_bits());
    }
    assert_round_trip([0.1_f32]);
}

#[test]
fn nested_options_and_units_are_distinct() {
    assert_round_trip([None, Some(None), Some(Some(None)), Some(Some(Some(0)))]);
    assert_round_trip([None, Some(None), Some(Some(()))]);
    assert_round_trip([[0_u8; 0]]);
    assert_round_trip([()]);
    assert_eq!(encode(Codec::NAMED, &()), [0_u8; 0]);
}

#[test]
fn plain_types_use_positional_codec() {
    values! {
        struct Visit { time: Duration, page: Option<String>, hits: NonZero<u8>, spent: Mean, event: Event }
        enum Event { Open, Scroll(i32, Direction), Click { x: u8, direction: Direction }, Batch(Vec<Event>) }
        enum Direction { Up, Down }
    }
    let events = [
        Event::Open,
        Event::Scroll(-3, Direction::Down),
        Event::Batch(vec![Event::Click {
            x: 1,
            direction: Direction::Up,
        }]),
    ];
    let visits = events.map(|event| Visit {
        time: Duration::from_millis(1500),
        page: Some("/".into()),
        hits: NonZero::<u8>::MIN,
        spent: 2.5.into(),
        event,
    });
    assert_eq!(assert_round_trip(visits), Codec::POSITIONAL);
    assert_eq!(
        encode(Codec::POSITIONAL, &Duration::new(1, 2)),
        [tag::SEQ + 2, 1, 2]
    );
    assert_round_trip([(
        TopK::<_, 2>::from_iter([0.5, 2.0, 1.0]),
        Distinct::from_iter([2, 1]),
    )]);
}

#[test]
fn round_trip_flattened_and_tagged_types() {
    values! {
        struct Flat { id: u8, #[serde(flatten)] inner: Inner, #[serde(flatten)] rest: BTreeMap<String, i8> }
        struct Inner { address: IpAddr, maybe: Option<Option<()>>, direction: Direction, by_id: BTreeMap<i8, char>, sum: ExactSum }
        enum Direction { Up, By(u8), To { x: f32 } }
        #[serde(untagged)]
        enum Untagged { Number(i64), Inner(Inner), Pair(u8, u8), Nothing }
        #[serde(tag = "type")]
        enum Internal { Unit, Inner(Inner), Fields { mean: Mean } }
        #[serde(tag = "t", content = "c")]
        enum Adjacent { Unit, Inner(Inner), Fields { x: u8 } }
    }
    for (direction, maybe) in [
        (Direction::Up, None),
        (Direction::By(1), Some(None)),
        (Direction::To { x: 0.1 }, Some(Some(()))),
    ] {
        let inner = || Inner {
            address: [10, 0, 0, 1].into(),
            maybe,
            direction: direction.clone(),
            by_id: [(-1, 'x')].into(),
            sum: ExactSum::from_iter([1e100, 0.1]),
        };
        assert_round_trip([Flat {
            id: 1,
            inner: inner(),
            rest: [("other".into(), -1)].into(),
        }]);
        assert_round_trip([
            Untagged::Number(-1),
            Untagged::Inner(inner()),
            Untagged::Pair(1, 2),
            Untagged::Nothing,
        ]);
        assert_round_trip([
            Internal::Unit,
            Internal::Inner(inner()),
            Internal::Fields {
                mean: Mean::from_iter([1, 2]),
            },
        ]);
        assert_round_trip([
            Adjacent::Unit,
            Adjacent::Inner(inner()),
            Adjacent::Fields { x: 1 },
        ]);
    }
}

#[test]
fn asymmetric_types_use_named_codec() {
    values! {
        struct Unwritten { #[serde(skip_serializing, default)] cache: bool, #[serde(default)] flag: bool }
        struct Unread { #[serde(skip_deserializing)] cache: u8, count: u8 }
        struct Sparse { #[serde(default, skip_serializing_if = "Option::is_none")] a: Option<u8>, b: Option<u8> }
        struct Aliased { #[serde(alias = "old")] new: u8, other: u8 }
        enum Gapped { #[serde(skip)] _Local, First, Second }
        enum Outer { Plain, Middle(Option<Middle>) }
        enum Middle { Plain, Deep(Vec<Unwritten>) }
        struct Tree { children: Vec<Tree> }
    }
    let unwritten = Unwritten {
        cache: false,
        flag: true,
    };
    let chosen = [
        assert_round_trip([unwritten.clone()]),
        assert_round_trip([Unread { cache: 0, count: 3 }]),
        assert_round_trip([Sparse {
            a: None,
            b: Some(1),
        }]),
        assert_round_trip([Aliased { new: 1, other: 2 }]),
        assert_round_trip([Gapped::First, Gapped::Second]),
        assert_round_trip([Outer::Middle(Some(Middle::Deep(vec![unwritten])))]),
        assert_round_trip([Tree {
            children: vec![Tree { children: vec![] }],
        }]),
    ];
    assert_eq!(chosen, [Codec::NAMED; 7]);
}

#[test]
fn skipped_field_falls_back_to_named_codec() {
    fn is_seven(number: &u8) -> bool {
        *number == 7
    }
    fn seven() -> u8 {
        7
    }
    values! {
        struct Rare { #[serde(default = "seven", skip_serializing_if = "is_seven")] a: u8, b: u8 }
    }
    let rare = vec![Rare { a: 1, b: 2 }, Rare { a: 7, b: 3 }];
    assert_eq!(assert_round_trip([rare]), Codec::POSITIONAL);
}

#[test]
fn field_omitted_without_skip_field_is_an_error() {
    #[derive(Deserialize, Debug, Default, PartialEq)]
    #[serde(default)]
    struct OmitsField {
        a: u8,
        b: u8,
    }
    impl Serialize for OmitsField {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let mut fields = serializer.serialize_struct("Quiet", 2)?;
            if self.a != 7 {
                fields.serialize_field("a", &self.a)?;
            }
            fields.serialize_field("b", &self.b)?;
            fields.end()
        }
    }
    let bytes = encode(
        Codec::for_type::<OmitsField>().unwrap(),
        &OmitsField { a: 7, b: 1 },
    );
    let error = decode::<OmitsField>(&bytes).unwrap_err();
    assert!(error.to_string().contains("skip_field"), "{error}");
}

#[test]
fn probe_rejects_type_that_does_not_round_trip() {
    values! {
        struct Lossy { #[serde(skip_serializing)] secret: u8 }
        struct NoDefault { #[serde(skip_serializing_if = "Vec::is_empty")] tags: Vec<u8> }
    }
    let error = Codec::for_type::<Lossy>().unwrap_err().to_string();
    assert!(
        error.contains("Lossy`") && error.contains("missing field `secret`"),
        "{error}"
    );
    assert!(Codec::for_type::<NoDefault>().is_err());
}

#[test]
fn probe_failure_falls_back_to_named_codec() {
    fn colour<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        let text = String::deserialize(deserializer)?;
        assert!(text.starts_with('#'));
        Ok(text)
    }
    values! {
        struct Validated(#[serde(deserialize_with = "colour")] String);
        enum Partly { Sent, #[serde(skip_serializing)] Kept }
    }
    assert_round_trip([Validated("#1".into())]);
    assert_round_trip([Partly::Sent]);

    let mut out = ByteBuf::default();
    assert!(Codec::NAMED.encode(&(1, Partly::Kept), &mut out).is_err());
    assert_eq!(out.len(), 0);
}

#[test]
fn exact_sum_in_flattened_enum_is_an_error() {
    values! {
        struct Flat { #[serde(flatten)] kind: Kind }
        enum Kind { Pair(ExactSum, u8) }
    }
    let flat = Flat {
        kind: Kind::Pair(ExactSum::from_iter([1e100, 0.1]), 0),
    };
    let error = Codec::NAMED
        .encode(&flat, &mut ByteBuf::default())
        .unwrap_err();
    assert!(error.to_string().contains("would be rounded"), "{error}");
}

#[test]
fn nesting_has_no_limit() {
    assert_round_trip([(0..300).fold(json!(1), |inner, _| json!([inner]))]);
}

#[test]
fn raw_json_round_trips() {
    type Raw = Box<serde_json::value::RawValue>;
    let raw: Raw = serde_json::from_str("[1, 2]").unwrap();
    let bytes = encode(Codec::for_type::<Raw>().unwrap(), &raw);
    assert_eq!(decode::<Raw>(&bytes).unwrap().get(), "[1, 2]");
}

#[test]
fn decode_borrows_strings_and_rejects_trailing_bytes() {
    let mut bytes = encode(Codec::NAMED, &("a", "b"));
    assert_eq!(decode::<(&str, &str)>(&bytes).unwrap(), ("a", "b"));
    assert!(decode::<(&str,)>(&bytes).is_err());
    bytes.push(0);
    assert!(decode::<(&str, &str)>(&bytes).is_err());
}
