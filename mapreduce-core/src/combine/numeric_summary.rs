//! Serde for summaries that are written as numbers in a job's output, but keep their full state in
//! its shuffle.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, Deserializer, Unexpected, Visitor};
use serde::{Serialize, Serializer};

pub(super) trait NumericSummary: Sized {
    const EXPECTING: &str;

    /// Serializes what a job's output shows.
    fn serialize_output<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error>;

    /// `None` if the state cannot be restored from a number.
    fn from_number(_number: f64) -> Option<Self> {
        None
    }

    /// Calls `use_state` with the encoding that `from_state` decodes.
    fn with_state<R>(&self, use_state: impl FnOnce(&[u8]) -> R) -> R;

    /// An empty `state` decodes as the default.
    fn from_state(state: &[u8]) -> Option<Self>;
}

/// The content of the newtype struct that a summary serializes as.
pub(super) struct NumberOrState<'a, T>(pub(super) &'a T);

impl<T: NumericSummary> Serialize for NumberOrState<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            self.0.serialize_output(serializer)
        } else {
            self.0.with_state(|state| serializer.serialize_bytes(state))
        }
    }
}

pub(super) struct SummaryVisitor<T>(pub(super) PhantomData<T>);

impl<'de, T: NumericSummary> Visitor<'de> for SummaryVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTING)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, content: D) -> Result<T, D::Error> {
        if content.is_human_readable() {
            content.deserialize_any(self)
        } else {
            content.deserialize_bytes(self)
        }
    }

    fn visit_bytes<E: de::Error>(self, state: &[u8]) -> Result<T, E> {
        T::from_state(state).ok_or_else(|| E::invalid_value(Unexpected::Bytes(state), &self))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        T::from_number(number).ok_or_else(|| E::invalid_type(Unexpected::Float(number), &self))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_f64(number as f64)
    }

    // A CSV cell is untyped text.
    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        match text.trim().parse() {
            Ok(number) => self.visit_f64(number),
            Err(_) => Err(E::invalid_value(Unexpected::Str(text), &self)),
        }
    }
}

/// Implements serde's traits, `Summable`, `Total` and `FromIterator` for a type that has
/// [`NumericSummary`], `Merge` and `Default`. With `display`, it is displayed as its `value()`.
macro_rules! impl_numeric_summary {
    ($name:ident, display) => {
        impl_numeric_summary!($name);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&self.value(), f)
            }
        }
    };
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let content = super::numeric_summary::NumberOrState(self);
                serializer.serialize_newtype_struct(crate::value::tag::WHOLE_STATE, &content)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let visitor = super::numeric_summary::SummaryVisitor(std::marker::PhantomData);
                deserializer.deserialize_newtype_struct(crate::value::tag::WHOLE_STATE, visitor)
            }
        }

        impl super::sum::Summable for $name {
            #[inline]
            fn accumulate(&mut self, other: Self) -> crate::error::JobResult {
                self.merge(other);
                Ok(())
            }
        }

        impl super::total::Total for $name {
            type Running = Self;

            fn start() -> Self {
                Self::default()
            }

            #[inline]
            fn add_to(self, running: &mut Self) {
                running.merge(self);
            }

            fn finish(running: Self) -> Option<Self> {
                Some(running)
            }
        }

        impl<T: Into<$name>> FromIterator<T> for $name {
            fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
                let mut summary = Self::default();
                values
                    .into_iter()
                    .for_each(|value| summary.merge(value.into()));
                summary
            }
        }
    };
}
pub(super) use impl_numeric_summary;
