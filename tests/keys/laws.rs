//! Property checks for key types and combiners.

use std::fmt::Debug;

use mapreduce_core::key::{AsKey, ByteBuf, Key, KeyReader, Place};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `test` on the same 256 values every time.
#[track_caller]
pub fn for_all<S: Strategy>(values: S, test: impl Fn(S::Value)) {
    let mut runner = TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let outcome = runner.run(&values, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap();
}

/// Strings that often share a prefix, and hold the bytes that need an escape.
pub fn text() -> impl Strategy<Value = String> + Clone {
    let letters = || select(&['\0', '\u{1}', '\u{2}', 'a', 'b', 'é', char::MAX][..]);
    (select(&[0, 0, 3, 7, 15][..]), vec(letters(), 0..4))
        .prop_map(|(prefix, tail)| "a".repeat(prefix) + &String::from_iter(tail))
}

pub fn encode<K>(form: impl AsKey<K>, position: Place) -> Vec<u8> {
    let mut out = ByteBuf::default();
    form.encode_as(&mut out, position);
    out.as_ref().to_vec()
}

pub fn decode<K: Key>(bytes: &[u8]) -> K {
    let mut input = KeyReader::new(bytes);
    let key = K::decode(&mut input, Place::Last).unwrap();
    assert!(input.rest().is_empty());
    key
}

#[track_caller]
pub fn check_keys<K: Key + Ord + Clone + Debug>(keys: impl Strategy<Value = K>) {
    for_all(
        (&keys, &keys, any::<(Index, u8)>()),
        |(a, b, corruption)| {
            for position in [Place::Inner, Place::Last] {
                check_pair(&a, &b, position);
                check_corruption(&a, corruption, position);
            }
        },
    );
}

fn check_pair<K: Key + Ord + Clone + Debug>(a: &K, b: &K, position: Place) {
    let (a_bytes, b_bytes) = (encode::<K>(a, position), encode::<K>(b, position));
    assert_eq!(a_bytes.cmp(&b_bytes), a.cmp(b));
    if position == Place::Inner {
        assert_eq!(a_bytes.starts_with(&b_bytes), a == b);
    }

    let input = || KeyReader::new(&a_bytes);
    assert_eq!(&K::decode(&mut input(), position).unwrap(), a);

    let (mut reused, mut read) = (b.clone(), input());
    reused.decode_into(&mut read, position).unwrap();
    assert_eq!((&reused, read.rest()), (a, &[][..]));

    let view = K::view(&mut input(), position).unwrap();
    assert_eq!(
        serde_json::to_string(&view).ok(),
        serde_json::to_string(a).ok()
    );
}

/// Corrupt bytes give an error or some other key, and never a panic.
fn check_corruption<K: Key + PartialEq>(key: &K, (offset, xor_mask): (Index, u8), position: Place) {
    let mut bytes = encode::<K>(key, position);
    if bytes.is_empty() {
        return;
    }
    let offset = offset.index(bytes.len());
    let truncated = K::decode(&mut KeyReader::new(&bytes[..offset]), position);
    assert!(!truncated.is_ok_and(|decoded| position == Place::Inner || decoded == *key));

    bytes[offset] ^= xor_mask.max(1);
    let changed = K::decode(&mut KeyReader::new(&bytes), position);
    assert!(!changed.is_ok_and(|decoded| decoded == *key));
}

/// Combines `values` two at a time, in an order and grouping that `picks` decides.
pub fn regroup<V>(mut values: Vec<V>, picks: &[Index], combine: impl Fn(&mut V, V)) -> V {
    let mut picks = picks.iter().cycle();
    let mut take =
        |values: &mut Vec<V>| values.swap_remove(picks.next().unwrap().index(values.len()));
    loop {
        let mut left = take(&mut values);
        if values.is_empty() {
            return left;
        }
        combine(&mut left, take(&mut values));
        values.push(left);
    }
}

pub fn picks() -> impl Strategy<Value = Vec<Index>> {
    vec(any::<Index>(), 31)
}
