//! Determines, before a job starts, whether a type's values can be encoded without names.
//!
//! Positions are correct when `Serialize` writes exactly the fields and variants that `Deserialize`
//! lists, in the same order. `alias`, `skip_serializing` and a skipped variant each break that, and
//! `flatten` and `untagged` hide the list. So the probe uses the type's `Deserialize` to build
//! samples ([`Sampler`]) until every variant has appeared, and serializes each to compare the two
//! directions. Any mismatch, or a sample that cannot be built, selects the named codec.

use std::any::type_name;

use super::codec::{Codec, decode};
use super::decoder::Decoder;
use super::encoder::Encoder;
use super::error::CodecError;
use super::sampler::{SamplePlan, Sampler};
use super::traits::Value;
use crate::error::{Error, ErrorKind, Result};
use crate::util::buffer::ByteBuf;
use crate::util::panic::catch_panic;

impl Codec {
    /// Returns the fastest codec that round-trips a `V`.
    pub(crate) fn for_type<V: Value>() -> Result<Self> {
        // The samples are synthetic, so a `Deserialize` impl that unwraps may panic on them.
        catch_panic(try_samples::<V>)
            .unwrap_or(Ok(Self::NAMED))
            .map_err(|cause| round_trip_error(type_name::<V>(), cause))
    }
}

fn try_samples<V: Value>() -> Result<Codec, CodecError> {
    let mut codec = Codec::POSITIONAL;
    let mut plan = SamplePlan::new();
    while let Some(mut sampler) = plan.next_sampler() {
        let agrees = match V::deserialize(&mut sampler) {
            Ok(sample) => positions_agree(&sample, &sampler)?,
            // Types such as `NonZero` have no empty sample, and the full ones reach every part.
            Err(_) => sampler.is_empty(),
        };
        if !agrees {
            codec = Codec::NAMED;
        }
    }
    Ok(codec)
}

/// Returns whether `sample` round-trips by position. Fails if it does not even deserialize by name.
fn positions_agree<V: Value>(sample: &V, sampler: &Sampler<'_>) -> Result<bool, CodecError> {
    let (mut named, mut labels) = (ByteBuf::default(), Vec::new());
    if sample
        .serialize(&mut Encoder::with_label_log(&mut named, &mut labels))
        .is_err()
    {
        // The job may never emit such a value. If it does, `emit` fails.
        return Ok(false);
    }
    V::deserialize(&mut Decoder::new(named.as_slice()))?;

    let (mut positional, mut reencoded) = (ByteBuf::default(), ByteBuf::default());
    let round_trips = Codec::POSITIONAL
        .encode(sample, &mut positional)
        .and_then(|()| decode::<V>(positional.as_slice()))
        .is_ok_and(|decoded| {
            decoded
                .serialize(&mut Encoder::new(&mut reencoded, true))
                .is_ok()
        });
    Ok(labels == sampler.labels() && round_trips && reencoded.as_slice() == named.as_slice())
}

fn round_trip_error(type_name: &str, cause: CodecError) -> Error {
    let context = format_args!(
        "values of type `{type_name}` cannot be shuffled, because its `Deserialize` does not \
         read what its `Serialize` writes"
    );
    Error::with_source(ErrorKind::Encoding, context, cause)
}
