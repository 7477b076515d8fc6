use std::cmp::Reverse;

use super::*;
use crate::value;
use crate::value::codec::Codec;

fn encode<K: Key>(key: &K) -> Vec<u8> {
    let mut out = ByteBuf::default();
    key.encode(&mut out, Place::Last);
    out.as_slice().to_vec()
}

fn show_key<K: Key>(key: K) -> String {
    show::<K>(&encode(&key))
}

#[test]
fn decode_rejects_trailing_bytes() {
    assert_eq!(decode::<u16>(&[1, 2]).unwrap(), 258);
    assert!(decode::<u16>(&[1, 2, 3]).is_err());
    assert!(decode_into(&[1, 2, 3], &mut 0_u16).is_err());
}

#[test]
fn encoded_key_deserializes_as_value() {
    type Mixed = (String, Reverse<String>, Option<Vec<u8>>, f64);
    let key: Mixed = ("a\0".into(), Reverse("b".into()), Some(vec![0, 255]), 1.5);
    let mut out = ByteBuf::default();
    Codec::NAMED
        .encode(&Encoded::<Mixed>::new(&encode(&key)), &mut out)
        .unwrap();
    assert_eq!(value::codec::decode::<Mixed>(out.as_slice()).unwrap(), key);
}

#[test]
fn show_formats_and_truncates_keys() {
    assert_eq!(
        show_key(("a\tb".to_owned(), -1, None::<u8>, f64::NAN)),
        r#"["a\tb",-1,null,NaN]"#
    );
    assert_eq!(show_key(b"line\xFF".to_vec()), r#"b"line\xff""#);
    assert_eq!(show_key(()), "()");
    assert_eq!(
        show_key("é".repeat(500)),
        format!("\"{}...", "é".repeat(199))
    );
    assert_eq!(show::<String>(b"\xFF"), r#"b"\xff""#);
}

#[cfg(any(feature = "chrono", feature = "jiff"))]
fn assert_ascending<K: Key + Ord + std::fmt::Debug>(keys: impl IntoIterator<Item = K>) {
    let keys = Vec::from_iter(keys);
    assert!(
        keys.is_sorted_by(|a, b| a < b && encode(a) < encode(b)),
        "{keys:?}"
    );
    for key in keys {
        assert_eq!(decode::<K>(&encode(&key)).unwrap(), key);
    }
}

#[cfg(feature = "chrono")]
#[test]
fn chrono_types_keep_their_order() {
    use ::chrono::{DateTime, TimeDelta, Utc};

    let date_times = [
        "1969-12-31T23:59:59.5Z",
        "2016-12-31T23:59:59Z",
        "2016-12-31T23:59:60.5Z",
        "2017-01-01T00:00:00Z",
    ];
    let date_times = date_times.map(|text| text.parse::<DateTime<Utc>>().unwrap());
    assert_ascending(
        [
            &[DateTime::<Utc>::MIN_UTC],
            &date_times[..],
            &[DateTime::<Utc>::MAX_UTC],
        ]
        .concat(),
    );

    let deltas = [-1500, -1000, -500, 0, 500, 1500].map(TimeDelta::milliseconds);
    assert_ascending([&[TimeDelta::MIN], &deltas[..], &[TimeDelta::MAX]].concat());
}

#[cfg(feature = "jiff")]
#[test]
fn jiff_types_keep_their_order() {
    use ::jiff::civil::{DateTime, datetime};
    use ::jiff::{SignedDuration, Timestamp};

    let date_times = [
        datetime(-1, 12, 31, 23, 0, 0, 0),
        datetime(2024, 2, 29, 0, 0, 1, 5),
        datetime(2024, 2, 29, 0, 1, 0, 0),
    ];
    assert_ascending([&[DateTime::MIN], &date_times[..], &[DateTime::MAX]].concat());

    let stamps =
        [-1500, -1000, -500, 0, 500].map(|millis| Timestamp::from_millisecond(millis).unwrap());
    assert_ascending([&[Timestamp::MIN], &stamps[..], &[Timestamp::MAX]].concat());
    assert_ascending([
        SignedDuration::MIN,
        SignedDuration::ZERO,
        SignedDuration::MAX,
    ]);
}
