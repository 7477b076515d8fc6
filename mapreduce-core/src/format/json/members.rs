//! A pair or a tuple from a JSON object, the inverse of how a job writes one.
//!
//! A struct's fields are members under their own names, numbered where those collide. Whatever has
//! no name is `key`, `value`, `key_1` and so on. Other names are never bound by position, because
//! JSON guarantees no order.

use std::cell::Cell;
use std::fmt;

use bumpalo::Bump;
use bumpalo::collections::Vec;
use serde::Deserialize;
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::de as json;
use crate::format::de::error::{DecodeError, Result};
use crate::format::de::{deserialize, forward};
use crate::format::probe::FieldNames;

pub(crate) fn deserialize_pair<'r, K: Deserialize<'r>, V: Deserialize<'r>>(
    arena: &'r Bump,
    text: &'r str,
) -> Result<(K, V)> {
    let Some(members) = parse_members(arena, text)? else {
        return json::parse(arena, text, |json| Deserialize::deserialize(json));
    };
    let with_stems = |stems| Members {
        arena,
        members,
        stems,
    };
    let key = K::deserialize(with_stems(&["key"]))?;
    Ok((key, V::deserialize(with_stems(&["value"]))?))
}

pub(crate) fn deserialize_tuple<'r, V: Visitor<'r>>(
    arena: &'r Bump,
    text: &'r str,
    len: usize,
    visitor: V,
) -> Result<V::Value> {
    let stems = &["key", "value"];
    match parse_members(arena, text)? {
        Some(members) => Members {
            arena,
            members,
            stems,
        }
        .deserialize_tuple(len, visitor),
        None => json::parse(arena, text, |json| json.deserialize_tuple(len, visitor)),
    }
}

/// A name, and the text of its value until that is taken.
type Member<'r> = (&'r str, Cell<Option<&'r str>>);

/// Returns `None` unless `text` is an object.
fn parse_members<'r>(arena: &'r Bump, text: &'r str) -> Result<Option<&'r [Member<'r>]>> {
    struct MemberCollector<'r>(Vec<'r, Member<'r>>);

    impl<'r> Visitor<'r> for MemberCollector<'r> {
        type Value = &'r [Member<'r>];

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'r>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
            while let Some((name, value)) = map.next_entry::<_, &RawValue>()? {
                self.0.push((name, Cell::new(Some(value.get()))));
            }
            Ok(self.0.into_bump_slice())
        }
    }

    if !text.trim_ascii_start().starts_with('{') {
        return Ok(None);
    }
    let collector = MemberCollector(Vec::new_in(arena));
    json::parse(arena, text, |json| json.deserialize_map(collector)).map(Some)
}

/// Whether `name` is `stem`, or `stem_` and a number.
pub(crate) fn is_numbered(name: &str, stem: &str) -> bool {
    let is_number = |text: &str| text.parse::<u32>().is_ok();
    (name.strip_prefix(stem))
        .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('_').is_some_and(is_number))
}

/// Deserializes a key, a value or a tuple by taking members.
#[derive(Clone, Copy)]
struct Members<'r> {
    arena: &'r Bump,
    members: &'r [Member<'r>],
    /// The names, before any number, of the members that are not struct fields.
    stems: FieldNames,
}

impl<'r> Members<'r> {
    /// The first member that is not yet taken and whose name matches.
    fn find(self, matches_name: impl Fn(&str) -> bool) -> Option<&'r Member<'r>> {
        (self.members.iter()).find(|(name, value)| value.get().is_some() && matches_name(name))
    }

    fn find_field(self, field: &str, names: FieldNames) -> Option<&'r Member<'r>> {
        self.find(|name| name == field || is_numbered(name, field) && !names.contains(&name))
    }

    /// Whether a pair's key or value is one member as a whole, as other programs write it.
    fn is_single_member(self, opening: char) -> bool {
        let member = self.find(|name| self.stems == [name]);
        member
            .and_then(|member| member.1.get())
            .is_some_and(|value| value.starts_with(opening))
    }

    fn take<T>(
        self,
        member: &Member<'r>,
        read: impl FnOnce(json::JsonDeserializer<'_, 'r>) -> serde_json::Result<T>,
    ) -> Result<T> {
        let value = member.1.take().unwrap_or_default();
        json::parse(self.arena, value, read)
            .map_err(|error| error.at(format_args!("`{}`", member.0.escape_debug())))
    }

    /// Takes the next member that is named after one of `stems`.
    fn take_unnamed<T>(
        self,
        read: impl FnOnce(json::JsonDeserializer<'_, 'r>) -> serde_json::Result<T>,
    ) -> Result<T> {
        match self.find(|name| self.stems.iter().any(|stem| is_numbered(name, stem))) {
            Some(member) => self.take(member, read),
            None => Err(DecodeError::custom(format_args!(
                "the object has too few members named `{}`; for other names, take a struct",
                self.stems.join("` or `")
            ))),
        }
    }
}

impl<'r> Deserializer<'r> for Members<'r> {
    type Error = DecodeError;

    forward! { self with take_unnamed;
        .. deserialize_ignored_any() deserialize_any() deserialize_map() deserialize_option()
        deserialize_seq()
    }

    deserialize! { self, visitor;
        deserialize_newtype_struct(_: &str) => visitor.visit_newtype_struct(self);
        deserialize_unit() deserialize_unit_struct(_: &str) => visitor.visit_unit();
        deserialize_tuple_struct(_: &str, len: usize) => self.deserialize_tuple(len, visitor);
        deserialize_tuple(len: usize) => {
            if self.is_single_member('[') {
                return self.deserialize_seq(visitor);
            }
            visitor.visit_seq(ElementAccess(self, len))
        };
        deserialize_struct(_: &str, names: FieldNames) => {
            let has_field = |name: &&str| self.find_field(name, names).is_some();
            if self.is_single_member('{') && !names.iter().any(has_field) {
                return self.deserialize_map(visitor);
            }
            let remaining_names = names.iter();
            visitor.visit_map(FieldAccess { members: self, names, remaining_names, current_member: None })
        };
    }
}

/// The elements of a tuple, and the number that remain.
struct ElementAccess<'r>(Members<'r>, usize);

impl<'r> SeqAccess<'r> for ElementAccess<'r> {
    type Error = DecodeError;

    fn next_element_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(remaining_len) = self.1.checked_sub(1) else {
            return Ok(None);
        };
        self.1 = remaining_len;
        seed.deserialize(self.0).map(Some)
    }
}

struct FieldAccess<'r> {
    members: Members<'r>,
    names: FieldNames,
    remaining_names: std::slice::Iter<'static, &'static str>,
    /// The member of the name that was returned last.
    current_member: Option<&'r Member<'r>>,
}

impl<'r> MapAccess<'r> for FieldAccess<'r> {
    type Error = DecodeError;

    fn next_key_seed<K: DeserializeSeed<'r>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        for name in self.remaining_names.by_ref() {
            self.current_member = self.members.find_field(name, self.names);
            if self.current_member.is_some() {
                return seed.deserialize(StrDeserializer::new(name)).map(Some);
            }
        }
        Ok(None)
    }

    fn next_value_seed<T: DeserializeSeed<'r>>(&mut self, seed: T) -> Result<T::Value> {
        let member = self
            .current_member
            .take()
            .ok_or_else(|| DecodeError::custom("no member is left"))?;
        self.members.take(member, |json| seed.deserialize(json))
    }
}
