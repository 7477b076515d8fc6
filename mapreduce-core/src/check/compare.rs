//! Comparing the results of two runs.

/// The most characters of a key or value that a message shows.
const MAX_SHOWN_CHARS: usize = 200;

/// A pair of the result, as JSON.
pub(super) struct ResultRow {
    pub(super) key: String,
    pub(super) value: String,
}

/// Describes the first row that differs. With `tolerates_rounding`, floats may differ as they do
/// when they are added in another order.
pub(super) fn find_difference(
    expected: &[ResultRow],
    actual: &[ResultRow],
    tolerates_rounding: bool,
) -> Option<String> {
    let is_equal =
        |a: &str, b: &str| a == b || (tolerates_rounding && is_equal_after_rounding(a, b));
    let index = std::iter::zip(expected, actual)
        .take_while(|(a, b)| is_equal(&a.key, &b.key) && is_equal(&a.value, &b.value))
        .count();
    let row = index + 1;
    Some(match (expected.get(index), actual.get(index)) {
        (None, None) => return None,
        (Some(a), Some(b)) if is_equal(&a.key, &b.key) => {
            let [key, expected, actual] = [&a.key, &a.value, &b.value].map(|text| truncate(text));
            format!("key {key} has {expected}, but {actual}")
        }
        (Some(a), Some(b)) => {
            let [expected, actual] = [&a.key, &b.key].map(|text| truncate(text));
            format!("row {row} has key {expected}, but key {actual}")
        }
        (Some(a), None) => format!("key {} is missing at row {row}", truncate(&a.key)),
        (None, Some(b)) => format!("unexpected key {} is at row {row}", truncate(&b.key)),
    })
}

fn truncate(text: &str) -> String {
    match text.char_indices().nth(MAX_SHOWN_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

/// Whether two texts differ only in the last digits of their floats.
fn is_equal_after_rounding(a: &str, b: &str) -> bool {
    tokenize(a).count() == tokenize(b).count()
        && std::iter::zip(tokenize(a), tokenize(b)).all(|(a, b)| a == b || are_close_floats(a, b))
}

/// Splits `text` into runs of the characters that a number can contain, and runs of all others.
fn tokenize(text: &str) -> impl Iterator<Item = &[u8]> {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || b"+-.e".contains(byte);
    text.as_bytes()
        .chunk_by(move |a, b| is_numeric(a) == is_numeric(b))
}

fn are_close_floats(a: &[u8], b: &[u8]) -> bool {
    let parse_float = |token| {
        let text = str::from_utf8(token).ok()?;
        text.parse::<f64>()
            .ok()
            .filter(|_| text.contains(['.', 'e']))
    };
    // The text of an `f32` is unchanged by a round trip through `f32`.
    let is_f32 = |number: f64| (number as f32).to_string().parse() == Ok(number);
    parse_float(a).zip(parse_float(b)).is_some_and(|(a, b)| {
        let tolerance = if is_f32(a) && is_f32(b) { 1e-4 } else { 1e-9 };
        // The absolute tolerance is for sums whose terms cancel.
        (a - b).abs() <= (tolerance * a.abs().max(b.abs())).max(1e-10)
    })
}

#[cfg(test)]
mod tests {
    use super::is_equal_after_rounding as is_equal;

    #[test]
    fn compare_tolerates_only_float_rounding() {
        assert!(is_equal("[0.30000000000000004,7]", "[0.3,7]"));
        assert!(is_equal(r#"{"mean":1234.5677}"#, r#"{"mean":1234.5679}"#));
        assert!(is_equal("-5.5e-17", "0.0"));
        assert!(!is_equal("1000000000001", "1000000000002"));
        assert!(!is_equal("1234.56781234", "1234.56791234"));
        assert!(!is_equal("[0.3]", "[0.3,0.3]"));
        assert!(!is_equal(r#""a0.3""#, r#""b0.3""#));
    }
}
