//! The built-in key types.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::net::IpAddr;
use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use mapreduce_core::key::{Key, KeyReader, Place};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use crate::laws::{check_keys, decode, encode, for_all, text};

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    vec(select(&[0, 1, 2, 0xFD, 0xFE, 0xFF][..]), 0..4)
}

#[test]
fn integers_preserve_order() {
    macro_rules! check {
        ($($int:ty),*) => {$(
            check_keys(prop_oneof![any::<$int>(), select(vec![<$int>::MIN, 0, 1, <$int>::MAX])]);
        )*};
    }
    check!(
        u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
    );
    check_keys(any::<NonZero<i16>>());
}

#[test]
fn other_scalars_preserve_order() {
    check_keys(any::<bool>());
    check_keys(any::<char>());
    check_keys(Just(()));
}

#[test]
fn floats_order_as_numbers_with_one_zero_and_one_last_nan() {
    macro_rules! check {
        ($float:ident) => {
            let floats = || proptest::num::$float::ANY | proptest::num::$float::SIGNALING_NAN;
            for_all((floats(), floats()), |(a, b)| {
                let bytes = |float| encode::<$float>(float, Place::Last);
                let expected = a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()));
                assert_eq!(bytes(a).cmp(&bytes(b)), expected);
                let canonical = if a.is_nan() { $float::NAN } else { a + 0.0 };
                assert_eq!(decode::<$float>(&bytes(a)).to_bits(), canonical.to_bits());
            });
        };
    }
    check!(f32);
    check!(f64);
}

#[test]
fn strings_and_bytes_preserve_order() {
    check_keys(text());
    check_keys(text().prop_map(Box::<str>::from));
    check_keys(text().prop_map(Arc::<str>::from));
    check_keys(text().prop_map(Cow::<str>::from));
    check_keys(bytes());
}

#[test]
fn last_string_is_not_escaped() {
    assert_eq!(encode::<String>("a\0b", Place::Last), b"a\0b");
    assert_eq!(
        encode::<(String, String)>(("a", "b\0"), Place::Last),
        b"a\0b\0"
    );
}

#[test]
fn escape_is_applied_at_every_offset() {
    for len in 1..40 {
        for (position, byte) in
            (0..len).flat_map(|position| (0..3).map(move |byte| (position, byte)))
        {
            let mut key = (vec![0x80_u8; len], true);
            key.0[position] = byte;
            let bytes = encode::<(Vec<u8>, bool)>(&key, Place::Last);
            assert_eq!(bytes.len(), len + 2 + usize::from(byte < 2));
            assert_eq!(decode::<(Vec<u8>, bool)>(&bytes), key);
        }
    }
}

#[test]
fn containers_preserve_order() {
    check_keys((text(), text(), -1..2));
    check_keys((bytes(), Just(())));
    check_keys(option::of(option::of(text())));
    check_keys(vec(text(), 0..3));
    check_keys(vec(vec(Just(()), 0..3), 0..3));
    check_keys(vec(option::of(bytes()), 0..3));
    check_keys([text(), text()]);
    check_keys(any::<[u8; 3]>());
    check_keys((text().prop_map(Box::new), any::<bool>()));
    check_keys(any::<[bool; 12]>().prop_map(<(_, _, _, _, _, _, _, _, _, _, _, _)>::from));
}

#[test]
fn reversed_keys_preserve_order() {
    check_keys(text().prop_map(Reverse));
    check_keys((bytes().prop_map(Reverse), text()));
    check_keys((-2..2, text().prop_map(Reverse), text()).prop_map(Reverse));
    check_keys(vec(option::of(text()).prop_map(Reverse), 0..3).prop_map(Reverse));
}

#[test]
fn addresses_and_times_preserve_order() {
    check_keys(any::<IpAddr>());
    check_keys(any::<Duration>());
    check_keys(
        (any::<bool>(), 0..3_u64, 0..3_u32).prop_map(|(after, seconds, quarters)| {
            let distance = Duration::new(seconds, quarters * 250_000_000);
            if after {
                UNIX_EPOCH + distance
            } else {
                UNIX_EPOCH - distance
            }
        }),
    );
}

#[test]
fn decode_error_names_the_type() {
    let error = String::decode(&mut KeyReader::new(b"\xFF"), Place::Last).unwrap_err();
    assert!(error.to_string().ends_with("String`"), "{error}");
}

#[test]
fn key_containing_none_is_null() {
    assert!(None::<u8>.is_null() && (1, Reverse(None::<u8>)).is_null());
    assert!(!(1, Some(2)).is_null() && !vec![None::<u8>].is_null());
    assert_eq!(
        [<(u8, Option<u8>)>::NULLABLE, <(u8, String)>::NULLABLE],
        [true, false]
    );
}
