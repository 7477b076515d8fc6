//! jiff's dates and times as keys.
//!
//! `Zoned` is left out: equal ones can differ in time zone, and a key keeps only one.

use jiff::civil::{Date, DateTime, Time};
use jiff::{SignedDuration, Timestamp};

use super::traits::impl_key_via;

impl_key_via!(
    Date,
    (i16, i8, i8),
    |date| (date.year(), date.month(), date.day()),
    |(year, month, day)| Date::new(year, month, day).ok(),
);

impl_key_via!(
    Time,
    (i8, i8, i8, i32),
    |time| (
        time.hour(),
        time.minute(),
        time.second(),
        time.subsec_nanosecond()
    ),
    |(hour, minute, second, nanos)| Time::new(hour, minute, second, nanos).ok(),
);

impl_key_via!(
    DateTime,
    (Date, Time),
    |date_time| (date_time.date(), date_time.time()),
    |(date, time)| Some(DateTime::from_parts(date, time)),
);

impl_key_via!(
    SignedDuration,
    (i64, i32),
    |duration| (duration.as_secs(), duration.subsec_nanos()),
    |(seconds, nanos)| {
        SignedDuration::from_secs(seconds).checked_add(SignedDuration::from_nanos(nanos.into()))
    },
);

impl_key_via!(
    Timestamp,
    SignedDuration,
    Timestamp::as_duration,
    |since_epoch| Timestamp::from_duration(since_epoch).ok(),
);
