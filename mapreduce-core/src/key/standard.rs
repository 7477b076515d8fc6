//! The standard library's addresses and times as keys.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::place::Place;
use super::reader::KeyReader;
use super::traits::{AsKey, Key, impl_key_via};
use crate::error::Result;
use crate::util::buffer::ByteBuf;

const NANOS_PER_SECOND: u32 = 1_000_000_000;

impl_key_via!(Ipv4Addr, u32, u32::from, |bits| Some(bits.into()));
impl_key_via!(Ipv6Addr, u128, u128::from, |bits| Some(bits.into()));

impl AsKey<IpAddr> for IpAddr {
    #[inline]
    fn encode_as(&self, out: &mut ByteBuf, position: Place) {
        self.is_ipv6().encode(out, Place::Inner);
        match self {
            Self::V4(address) => address.encode(out, position),
            Self::V6(address) => address.encode(out, position),
        }
    }
}

impl Key for IpAddr {
    #[inline]
    fn decode(input: &mut KeyReader<'_>, position: Place) -> Result<Self> {
        if bool::decode(input, Place::Inner)? {
            Key::decode(input, position).map(Self::V6)
        } else {
            Key::decode(input, position).map(Self::V4)
        }
    }
}

impl_key_via!(
    Duration,
    (u64, u32),
    |duration| (duration.as_secs(), duration.subsec_nanos()),
    |(seconds, nanos)| (nanos < NANOS_PER_SECOND).then(|| Duration::new(seconds, nanos)),
);

// Whether it is at or after the epoch, then its distance from it, counted down for earlier times.
impl_key_via!(
    SystemTime,
    (bool, Duration),
    |time| match time.duration_since(UNIX_EPOCH) {
        Ok(after) => (true, after),
        Err(before) => (false, Duration::MAX - before.duration()),
    },
    |(is_after, distance)| if is_after {
        UNIX_EPOCH.checked_add(distance)
    } else {
        UNIX_EPOCH.checked_sub(Duration::MAX - distance)
    },
);
