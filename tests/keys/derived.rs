//! `#[derive(Key)]` orders as `#[derive(Ord)]` does.

#![deny(clippy::pedantic)]

use std::cmp::Reverse;

use mapreduce_core::Key;
use mapreduce_core::key::{KeyReader, Place};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde::Serialize;

use crate::laws::{check_keys, encode, text};

macro_rules! keys {
    ($($item:item)*) => {$(
        #[derive(Key, Serialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
        $item
    )*};
}

keys! {
    struct Visit { position: String, out: Reverse<i8>, r#type: Option<String> }
    struct Word(String);
    struct UnitKey;
    struct Tagged<T, const N: usize>(T, Vec<T>) where T: Clone;
    enum Shape { Point, Named(String, bool), Group { members: Vec<Shape> }, Moved(Box<Shape>) }
    enum Level { High = 1 << 20, Higher, Low = -3, Middling }
    #[repr(u8)]
    enum Message { Text(String) = 255, Ping = Self::FIRST, Count(u8) }
    enum Never {}
}

impl Message {
    const FIRST: u8 = 7;
}

#[test]
fn structs_sort_by_fields() {
    let visits = (text(), -1..2_i8, option::of(text()));
    check_keys(visits.prop_map(|(position, out, r#type)| Visit {
        position,
        out: Reverse(out),
        r#type,
    }));
    check_keys(text().prop_map(Word));
    check_keys(Just(UnitKey));
    check_keys((text(), vec(text(), 0..3)).prop_map(|(one, more)| Tagged::<_, 1>(one, more)));
    assert_eq!(encode::<Word>(Word("raw\0".into()), Place::Last), b"raw\0");
}

#[test]
fn recursive_enums_preserve_order() {
    let named = (text(), any::<bool>()).prop_map(|(name, flag)| Shape::Named(name, flag));
    let shapes = prop_oneof![Just(Shape::Point), named].prop_recursive(3, 8, 2, |shape| {
        prop_oneof![
            vec(shape.clone(), 0..3).prop_map(|members| Shape::Group { members }),
            shape.prop_map(|shape| Shape::Moved(Box::new(shape))),
        ]
    });
    check_keys(shapes);
}

#[test]
fn enums_sort_by_discriminant() {
    check_keys(select(vec![
        Level::High,
        Level::Higher,
        Level::Low,
        Level::Middling,
    ]));
    check_keys(prop_oneof![
        text().prop_map(Message::Text),
        Just(Message::Ping),
        any::<u8>().prop_map(Message::Count),
    ]);
    assert!(Never::decode(&mut KeyReader::new(&[0]), Place::Last).is_err());
}

#[test]
fn struct_containing_none_is_null() {
    let visit = |r#type| Visit {
        position: String::new(),
        out: Reverse(0),
        r#type,
    };
    assert!(visit(None).is_null() && !visit(Some(String::new())).is_null());
    assert_eq!([Visit::NULLABLE, Word::NULLABLE], [true, false]);
}

mod renamed {
    #![no_implicit_prelude]

    use ::mapreduce_core as engine;

    #[derive(engine::Key, ::serde::Serialize)]
    #[key(crate = engine)]
    pub enum Result {
        Ok { input: u8 },
    }
}

#[test]
fn the_crate_can_be_renamed_and_the_prelude_absent() {
    let key = renamed::Result::Ok { input: 9 };
    assert_eq!(encode::<renamed::Result>(key, Place::Last), [0, 9]);
}
