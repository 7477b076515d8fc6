//! Parsing and formatting human-readable sizes, counts and durations.

use std::fmt::{self, Display};
use std::time::Duration;

/// Parses `128MiB`, `1.5G` or `500MB`. A lone letter is a power of 1024, as for `sort` and Java.
pub(crate) fn parse_size(text: &str) -> Result<usize, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let scale = match unit.as_bytes() {
        b"" | b"b" => Some(1.0),
        [prefix, rest @ ..] => {
            let power = b"kmgt".iter().position(|candidate| candidate == prefix);
            let base = match rest {
                b"" | b"i" | b"ib" => Some(1024_f64),
                b"b" => Some(1000_f64),
                _ => None,
            };
            base.zip(power)
                .map(|(base, power)| base.powi(power as i32 + 1))
        }
    };
    match scale.zip(number.trim().parse::<f64>().ok()) {
        Some((scale, number)) if number * scale >= 1.0 => Ok((number * scale).round() as usize),
        _ => Err("write a size above zero, such as 128MiB, 1.5G or 500MB".into()),
    }
}

/// `812 B`, `1.5 MiB`.
pub(crate) struct Bytes(pub(crate) u64);

impl Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = self.0.max(1).ilog(1024);
        let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize];
        let number = self.0 as f64 / 1024_u64.pow(power) as f64;
        write!(f, "{number:.0$} {unit}", usize::from(power > 0))
    }
}

/// `1,234,567`.
pub(crate) struct Count(pub(crate) u64);

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..1000 => write!(f, "{}", self.0),
            count => write!(f, "{},{:03}", Self(count / 1000), count % 1000),
        }
    }
}

/// `12 ms`, `1.52 s`, `3 min 20 s`, `2 h 5 min`. With `{:#}`, nothing finer than seconds.
pub(crate) struct Time(pub(crate) Duration);

impl Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_secs() {
            seconds @ ..60 if f.alternate() => write!(f, "{seconds} s"),
            0 => write!(f, "{} ms", self.0.as_millis()),
            1..60 => write!(f, "{:.2} s", self.0.as_secs_f64()),
            seconds @ 60..3600 => write!(f, "{} min {} s", seconds / 60, seconds % 60),
            seconds => write!(f, "{} h {} min", seconds / 3600, seconds / 60 % 60),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_size_accepts_units() {
        let sizes = [
            "7", "7B", "2k", "128MiB", "128Mi", "500MB", "1.5G", "64 mib",
        ];
        let bytes = [
            7,
            7,
            2048,
            128 << 20,
            128 << 20,
            500_000_000,
            3 << 29,
            64 << 20,
        ];
        assert_eq!(sizes.map(parse_size), bytes.map(Ok));
        for text in [
            "", "0", "0G", "-1G", "MiB", "1X", "1Mx", "1,5G", "nan", "inf", "1é",
        ] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn quantities_are_formatted() {
        let bytes = [0, 1023, 1536, u64::MAX].map(|bytes| Bytes(bytes).to_string());
        assert_eq!(bytes, ["0 B", "1023 B", "1.5 KiB", "16.0 EiB"]);
        let counts = [999, 1000, 12_000_034].map(|count| Count(count).to_string());
        assert_eq!(counts, ["999", "1,000", "12,000,034"]);
        let times = [12, 1520, 200_000, 7_500_000];
        let times = times.map(|millis| Time(Duration::from_millis(millis)).to_string());
        assert_eq!(times, ["12 ms", "1.52 s", "3 min 20 s", "2 h 5 min"]);
    }
}
