//! chrono's dates and times as keys.
//!
//! `DateTime<FixedOffset>` is left out: equal ones can differ in offset, and a key keeps only one.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike, Utc};

use super::traits::impl_key_via;

impl_key_via!(
    NaiveDate,
    i32,
    |date| date.num_days_from_ce(),
    NaiveDate::from_num_days_from_ce_opt,
);

// `with_nanosecond` takes a leap second at any second, as the constructors do not.
impl_key_via!(
    NaiveTime,
    (u32, u32),
    |time| (time.num_seconds_from_midnight(), time.nanosecond()),
    |(seconds, nanos)| {
        NaiveTime::from_num_seconds_from_midnight_opt(seconds, 0)?.with_nanosecond(nanos)
    },
);

impl_key_via!(
    NaiveDateTime,
    (NaiveDate, NaiveTime),
    |date_time| (date_time.date(), date_time.time()),
    |(date, time)| Some(date.and_time(time)),
);

impl_key_via!(
    DateTime<Utc>,
    NaiveDateTime,
    |date_time| date_time.naive_utc(),
    |date_time| Some(date_time.and_utc()),
);

impl_key_via!(
    TimeDelta,
    (i64, i32),
    |delta| (delta.num_seconds(), delta.subsec_nanos()),
    |(seconds, nanos)| {
        TimeDelta::try_seconds(seconds)?.checked_add(&TimeDelta::nanoseconds(nanos.into()))
    },
);
