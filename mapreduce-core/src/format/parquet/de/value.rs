//! The logical value of a cell, and its conversions to text and numbers.
//!
//! A field can read a column of another type wherever it could read the same table from CSV.

use std::any::type_name;
use std::fmt::{Display, Write};
use std::str::FromStr;

use bumpalo::Bump;
use chrono::DateTime;
use serde::de::Error;

use crate::batch::columns::{Column, ColumnValues, LogicalType, TemporalType};
use crate::format::de::error::{DecodeError, Result};
use crate::format::de::number;
use crate::util::swar;

const SECONDS_PER_DAY: i128 = 86_400;
const NANOS_PER_SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy)]
pub(super) enum CellValue<'r> {
    Null,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f32),
    Double(f64),
    /// Not yet validated as UTF-8.
    Text(&'r [u8]),
    Bytes(&'r [u8]),
    Json(&'r [u8]),
    Uuid(u128),
    /// The unscaled value and the scale.
    Decimal(i128, u8),
    Temporal(i128, TemporalType),
    /// A list, map or struct.
    Nested,
}

impl<'r> CellValue<'r> {
    #[inline]
    pub(super) fn read(column: &'r Column, index: usize) -> Result<Self> {
        let from_integer = |signed: i64, unsigned: u64| match column.logical_type {
            LogicalType::Unsigned => Self::Unsigned(unsigned),
            LogicalType::Decimal { scale } => Self::Decimal(signed.into(), scale),
            LogicalType::Temporal(temporal_type) => Self::Temporal(signed.into(), temporal_type),
            _ => Self::Signed(signed),
        };
        Ok(match &column.values {
            _ if column.is_null(index) => Self::Null,
            ColumnValues::Bool(values) => Self::Bool(values.value(index)),
            ColumnValues::Int32(values) => {
                from_integer(values[index].into(), values[index].cast_unsigned().into())
            }
            ColumnValues::Int64(values) => from_integer(values[index], values[index] as u64),
            ColumnValues::Float(values) => Self::Float(values[index]),
            ColumnValues::Double(values) => Self::Double(values[index]),
            ColumnValues::Binary(values) => Self::from_bytes(values.value(index), column)?,
            ColumnValues::FixedBinary(values) => Self::from_bytes(values.value(index), column)?,
            _ => Self::Nested,
        })
    }

    #[inline]
    fn from_bytes(bytes: &'r [u8], column: &Column) -> Result<Self> {
        Ok(match column.logical_type {
            LogicalType::Text => Self::Text(bytes),
            LogicalType::Json => Self::Json(bytes),
            LogicalType::Uuid if let Ok(bytes) = bytes.try_into() => {
                Self::Uuid(u128::from_be_bytes(bytes))
            }
            LogicalType::Decimal { scale } => Self::Decimal(decode_big_endian(bytes)?, scale),
            LogicalType::Temporal(temporal_type) if let Ok(bytes) = bytes.try_into() => {
                Self::Temporal(decode_int96(bytes), temporal_type)
            }
            _ => Self::Bytes(bytes),
        })
    }

    /// Dates and times are in ISO 8601, and a decimal has all of its digits.
    pub(super) fn to_text(self, arena: &'r Bump) -> Result<&'r str> {
        let mut out = bumpalo::collections::String::new_in(arena);
        let result = match self {
            Self::Text(bytes) | Self::Bytes(bytes) | Self::Json(bytes) => {
                return decode_utf8(bytes);
            }
            Self::Null => return Err(null_error()),
            Self::Nested => {
                return Err(DecodeError::custom(
                    "expected a scalar, found a list, map or struct",
                ));
            }
            Self::Bool(value) => write!(out, "{value}"),
            Self::Signed(value) => out.write_str(itoa::Buffer::new().format(value)),
            Self::Unsigned(value) => out.write_str(itoa::Buffer::new().format(value)),
            Self::Float(value) => out.write_str(zmij::Buffer::new().format(value)),
            Self::Double(value) => out.write_str(zmij::Buffer::new().format(value)),
            Self::Uuid(value) => write!(out, "{value:032x}")
                .map(|()| [20, 16, 12, 8].map(|index| out.insert(index, '-')))
                .map(drop),
            Self::Decimal(unscaled, 0) => write!(out, "{unscaled}"),
            Self::Decimal(unscaled, scale) => {
                let sign = if unscaled < 0 { "-" } else { "" };
                let scale = usize::from(scale);
                write!(out, "{sign}{:01$}", unscaled.unsigned_abs(), scale + 1)
                    .map(|()| out.insert(out.len() - scale, '.'))
            }
            Self::Temporal(count, temporal_type) => {
                let (seconds, nanos) = to_seconds_and_nanos(count, temporal_type);
                let is_within_day = (0..SECONDS_PER_DAY).contains(&seconds.into());
                match (temporal_type, DateTime::from_timestamp(seconds, nanos)) {
                    (TemporalType::Date, Some(utc)) => write!(out, "{:?}", utc.date_naive()),
                    (TemporalType::Time(_), Some(utc)) if is_within_day => {
                        write!(out, "{:?}", utc.time())
                    }
                    (TemporalType::LocalTimestamp(_), Some(utc)) => {
                        write!(out, "{:?}", utc.naive_utc())
                    }
                    (TemporalType::UtcTimestamp(_), Some(utc)) => write!(out, "{utc:?}"),
                    _ => {
                        let message = format_args!("the date or time {count} is out of range");
                        return Err(DecodeError::custom(message));
                    }
                }
            }
        };
        result.map_err(DecodeError::custom)?;
        Ok(out.into_bump_str())
    }

    /// Fails unless `T` holds the value exactly. A temporal value is its stored count.
    pub(super) fn to_integer<T: FromStr + TryFrom<i128>>(self, arena: &Bump) -> Result<T> {
        let from_float = |float: f64| {
            (float.fract() == 0.0 && float.abs() < i128::MAX as f64).then_some(float as i128)
        };
        let integer = match self {
            Self::Signed(value) => Some(value.into()),
            Self::Unsigned(value) => Some(value.into()),
            Self::Float(value) => from_float(value.into()),
            Self::Double(value) => from_float(value),
            Self::Temporal(count, _) => Some(count),
            Self::Decimal(unscaled, scale) => (10_i128.checked_pow(scale.into()))
                .and_then(|divisor| (unscaled % divisor == 0).then(|| unscaled / divisor)),
            _ => return number::parse(self.to_text(arena)?, self.decimal_comma()),
        };
        match integer.map(T::try_from) {
            Some(Ok(integer)) => Ok(integer),
            _ => Err(conversion_error(type_name::<T>(), self.to_text(arena)?)),
        }
    }

    /// Rounds to the nearest `f64`. A temporal value is its stored count.
    pub(super) fn to_f64(self, arena: &Bump) -> Result<f64> {
        Ok(match self {
            Self::Double(value) => value,
            Self::Float(value) => value.into(),
            Self::Signed(value) => value as f64,
            Self::Unsigned(value) => value as f64,
            Self::Temporal(count, _) => count as f64,
            Self::Decimal(unscaled, scale)
                if let Some(value) = short_decimal_to_f64(unscaled, scale) =>
            {
                value
            }
            _ => number::parse_float(self.to_text(arena)?, self.decimal_comma())?,
        })
    }

    /// Rounds to the nearest `f32`, and fails if that would make a finite value infinite.
    pub(super) fn to_f32(self, arena: &Bump) -> Result<f32> {
        let value = self.to_f64(arena)?;
        if value.is_finite() && (value as f32).is_infinite() {
            return Err(conversion_error("f32", self.to_text(arena)?));
        }
        Ok(value as f32)
    }

    /// Text may have a decimal comma. Any other value is formatted with a point.
    fn decimal_comma(self) -> Option<bool> {
        (!matches!(self, Self::Text(_) | Self::Bytes(_))).then_some(false)
    }
}

#[inline(always)]
pub(super) fn decode_utf8(bytes: &[u8]) -> Result<&str> {
    swar::to_str(bytes).map_err(DecodeError::custom)
}

fn decode_big_endian(bytes: &[u8]) -> Result<i128> {
    let sign_extension = bytes.first().map_or(0, |first| first.cast_signed() >> 7);
    let append_byte = |high: i128, &byte| Some(high.checked_mul(256)? + i128::from(byte));
    let value = bytes.iter().try_fold(sign_extension.into(), append_byte);
    value.ok_or_else(|| DecodeError::custom("the decimal has more than 38 digits"))
}

/// Converts nanoseconds of the day and a Julian day number to nanoseconds since 1970.
fn decode_int96([nanos @ .., day_0, day_1, day_2, day_3]: [u8; 12]) -> i128 {
    const JULIAN_DAY_OF_1970: i128 = 2_440_588;
    let days = i128::from(i32::from_le_bytes([day_0, day_1, day_2, day_3])) - JULIAN_DAY_OF_1970;
    days * SECONDS_PER_DAY * NANOS_PER_SECOND + i128::from(i64::from_le_bytes(nanos))
}

/// The time since 1970, or since midnight for a `Time`.
pub(super) fn to_seconds_and_nanos(count: i128, temporal_type: TemporalType) -> (i64, u32) {
    use TemporalType::{LocalTimestamp, Time, UtcTimestamp};
    // Every physical type's range fits `i64` in seconds.
    let (Time(digits) | LocalTimestamp(digits) | UtcTimestamp(digits)) = temporal_type else {
        return ((count * SECONDS_PER_DAY) as i64, 0);
    };
    let units_per_second = 10_i128.pow(digits.into());
    let nanos = count.rem_euclid(units_per_second) * (NANOS_PER_SECOND / units_per_second);
    (count.div_euclid(units_per_second) as i64, nanos as u32)
}

/// The nearest `f64` to a decimal of at most 15 digits, which a round trip through `f64` preserves.
#[inline]
pub(super) fn short_decimal_to_f64(unscaled: i128, scale: u8) -> Option<f64> {
    // Both operands are exact, so the division rounds once.
    (unscaled.unsigned_abs() < 10_u128.pow(15) && scale <= 18)
        .then(|| unscaled as i64 as f64 / 10_u64.pow(scale.into()) as f64)
}

#[cold]
pub(super) fn conversion_error(target_type: &str, value: impl Display) -> DecodeError {
    DecodeError::custom(format_args!(
        "`{target_type}` cannot hold the value `{value}`"
    ))
}

#[cold]
pub(super) fn null_error() -> DecodeError {
    DecodeError::custom("the value is null; an `Option` would allow that")
}
