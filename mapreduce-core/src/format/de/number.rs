//! Parsing numbers that have digit groups, a decimal comma or an exponent.

use std::any::type_name;
use std::str::FromStr;

use serde::de::Error;

use super::error::{DecodeError, Result};
use crate::batch::bad_record::excerpt;

/// Parses a number with any surrounding spaces and digit grouping.
pub(crate) fn parse<T: FromStr>(text: &str, decimal_comma: Option<bool>) -> Result<T> {
    let text = text.trim();
    if decimal_comma != Some(true)
        && let Ok(number) = text.parse()
    {
        return Ok(number);
    }
    let number = normalize(text, decimal_comma).and_then(|normalized| {
        let parse_integer = || {
            normalized
                .trim_end_matches('0')
                .strip_suffix('.')?
                .parse()
                .ok()
        };
        normalized.parse().ok().or_else(parse_integer)
    });
    let number = number.or_else(|| expand_exponent(text, decimal_comma)?.parse().ok());
    number.ok_or_else(|| parse_error(text, decimal_comma, type_name::<T>()))
}

/// As [`parse`], but a number beyond the range of `T` is an error and not infinity.
pub(crate) fn parse_float<T: FromStr + Into<f64> + Copy>(
    text: &str,
    decimal_comma: Option<bool>,
) -> Result<T> {
    let number: T = parse(text, decimal_comma)?;
    if is_overflow(number.into(), text) {
        return Err(DecodeError::custom(format_args!(
            "the number `{}` is out of range for {}",
            excerpt(text.as_bytes(), 40),
            type_name::<T>()
        )));
    }
    Ok(number)
}

/// Whether `value` is infinite although it was parsed from digits, and not from `inf`.
#[inline]
pub(super) fn is_overflow(value: f64, text: &str) -> bool {
    value.is_infinite() && text.bytes().any(|byte| byte.is_ascii_digit())
}

/// Returns the digits of an integer such as `2.500E+03` or `1e+05`. A program writes every nonzero
/// digit; a spreadsheet writes a long id as `1.23457E+11`, which loses its other digits.
fn expand_exponent(text: &str, decimal_comma: Option<bool>) -> Option<String> {
    let (mantissa, exponent) = text.split_once(['e', 'E'])?;
    let (decimal_mark, _) = get_separators(decimal_comma);
    let (integer, fraction) = mantissa.split_once(decimal_mark).unwrap_or((mantissa, ""));
    let exponent = usize::from(exponent.parse::<u8>().ok()?);
    let is_exact = text.contains('e') && integer.len() + exponent <= f64::DIGITS as usize;
    let fraction = format!("{fraction:0<0$}", if is_exact { exponent } else { 0 });
    let (digits, remainder) = fraction.split_at_checked(exponent)?;
    let is_integer = remainder.bytes().all(|byte| byte == b'0');
    (is_integer && integer.ends_with(|char: char| char.is_ascii_digit()))
        .then(|| [integer, digits].concat())
}

/// Returns the decimal mark and the thousands separator.
fn get_separators(decimal_comma: Option<bool>) -> (char, char) {
    match decimal_comma {
        Some(true) => (',', '.'),
        _ => ('.', ','),
    }
}

/// Converts `text` to Rust's number syntax, unless it is ambiguous.
pub(super) fn normalize(text: &str, decimal_comma: Option<bool>) -> Option<String> {
    let (decimal_mark, group_separator) = get_separators(decimal_comma);
    let text = text.replace('\u{2212}', "-");
    let (integer, fraction) = match text.split_once(decimal_mark) {
        Some((integer, fraction)) => (integer, Some(fraction)),
        None => (&*text, None),
    };
    let groups: Vec<_> = integer
        .split([group_separator, ' ', '\u{A0}', '\u{202F}', '\'', '\u{2019}'])
        .collect();
    let is_full_group =
        |group: &&str| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit());
    let first_group = groups[0].trim_start_matches(['-', '+']);
    let is_valid_first_group =
        (1..=3).contains(&first_group.len()) && !first_group.starts_with('0');
    let is_grouped = is_valid_first_group && groups[1..].iter().all(is_full_group);
    // `1,234` and `1.000` differ by a factor of a thousand between locales.
    let is_ambiguous = decimal_comma.is_none()
        && match (groups.len(), fraction) {
            (1, Some(fraction)) => is_valid_first_group && fraction.len() == 3,
            (2, None) => integer.contains(','),
            _ => false,
        };
    if is_ambiguous || groups.len() > 1 && !is_grouped {
        return None;
    }
    Some(groups.concat() + &fraction.map_or(String::new(), |fraction| format!(".{fraction}")))
}

#[cold]
fn parse_error(text: &str, decimal_comma: Option<bool>, expected_type: &str) -> DecodeError {
    if text.is_empty() {
        return DecodeError::custom(format_args!(
            "expected a number ({expected_type}), found nothing; an `Option` would allow that"
        ));
    }
    let parses_with = |decimal_comma| {
        let normalized = normalize(text, Some(decimal_comma));
        text.contains([',', '.']) && normalized.is_some_and(|text| text.parse::<f64>().is_ok())
    };
    let hint = match (decimal_comma, parses_with(true), parses_with(false)) {
        _ if text.contains(['e', 'E']) && text.parse::<f64>().is_ok() => {
            "; a spreadsheet may have rounded it, so save the column with all its digits"
        }
        (None, true, true) => {
            "; pass `--decimal-comma` or `--decimal-point` to name its decimal mark"
        }
        (None | Some(false), true, false) => "; pass `--decimal-comma` if that is its decimal mark",
        (Some(true), false, true) => "; with `--decimal-comma` a point only groups thousands",
        _ => "",
    };
    let text = excerpt(text.as_bytes(), 40);
    DecodeError::custom(format_args!(
        "expected a number ({expected_type}), found `{text}`{hint}"
    ))
}
