//! Every borrowed form of a key has the key's own bytes.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use mapreduce_core::key::{AsKey, Key, Place};

use crate::laws::{encode, for_all, text};

#[track_caller]
fn assert_same_encoding<K: Key>(key: &K, form: impl AsKey<K>) {
    for position in [Place::Inner, Place::Last] {
        assert_eq!(encode(&form, position), encode::<K>(key, position));
    }
}

#[test]
fn borrowed_strings_encode_as_owned() {
    for_all((text(), text()), |(head, tail)| {
        let key = format!("{head}{tail}");
        let text = key.as_str();
        assert_same_encoding(&key, text);
        assert_same_encoding::<String>(&key, [text].first().unwrap());
        assert_same_encoding(&key, key.clone());
        assert_same_encoding(&key, Cow::Borrowed(text));
        assert_same_encoding(&key, Arc::<str>::from(text));
        assert_same_encoding(&key, format_args!("{head}{tail}"));
        assert_same_encoding(&Box::<str>::from(text), text);
        assert_same_encoding(&Arc::<str>::from(text), &key);
        key.chars()
            .for_each(|letter| assert_same_encoding(&letter.to_string(), letter));
    });
}

#[test]
fn borrowed_containers_encode_as_owned() {
    for_all((text(), text()), |(a, b)| {
        let (x, y) = (a.as_str(), b.as_str());
        assert_same_encoding(&(a.clone(), b.clone()), (x, y));
        assert_same_encoding(
            &(a.clone(), b.clone()),
            (format_args!("{x}"), format_args!("{y}")),
        );
        assert_same_encoding(
            &(Reverse(a.clone()), Some(b.clone())),
            (Reverse(x), Some(y)),
        );
        assert_same_encoding(&[a.clone(), b.clone()], [x, y]);
        assert_same_encoding(&a.clone().into_bytes(), x.as_bytes());

        let list = vec![a.clone(), b.clone()];
        assert_same_encoding(&list, list.as_slice());
        assert_same_encoding(&list, [x, y]);
        assert_same_encoding(&list, [x, y].as_slice());
        assert_same_encoding(&list, vec![x, y]);
    });
    assert_same_encoding(&b"\0a".to_vec(), b"\0a");
    assert_same_encoding(&None::<String>, None::<&str>);
}

#[test]
fn literals_take_the_type_of_the_key() {
    assert_same_encoding(&1_u64, 1);
    assert_same_encoding(&-1_i8, -1);
    assert_same_encoding(&1.5_f32, 1.5);
    assert_same_encoding(&("a".to_owned(), 7_u16), ("a", 7));
    assert_same_encoding(&Some(Reverse(7_usize)), Some(Reverse(7)));
    assert_same_encoding(&vec![1_u64, 2], [1, 2]);
}

#[test]
fn generic_code_can_emit_any_key_owned_or_borrowed() {
    fn assert_pair_encodes<K: Key + Clone>(key: &K) {
        assert_same_encoding(&(key.clone(), key.clone()), (key, key.clone()));
    }
    assert_pair_encodes(&("a".to_owned(), 1));
}
