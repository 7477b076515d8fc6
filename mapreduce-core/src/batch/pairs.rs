//! Keys and values in the value codec, as one job passes them to the next job's mapper.

use crate::error::{Error, ErrorKind, Result};
use crate::util::buffer::ByteBuf;

#[derive(Default)]
pub(crate) struct EncodedPairs {
    bytes: ByteBuf,
    /// For each pair, the offsets in `bytes` of its key, its value and its end.
    offsets: Vec<[u32; 3]>,
}

impl EncodedPairs {
    pub(super) fn len(&self) -> usize {
        self.offsets.len()
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.offsets.clear();
    }

    #[inline]
    pub(crate) fn push(
        &mut self,
        encode_key: impl FnOnce(&mut ByteBuf) -> Result<()>,
        encode_value: impl FnOnce(&mut ByteBuf) -> Result<()>,
    ) -> Result<()> {
        let key_start = self.bytes.len() as u32;
        encode_key(&mut self.bytes)?;
        let value_start = self.bytes.len() as u32;
        encode_value(&mut self.bytes)?;
        let end = u32::try_from(self.bytes.len())
            .map_err(|_| Error::new(ErrorKind::Encoding, "a record is larger than 4 GiB"))?;
        self.offsets.push([key_start, value_start, end]);
        Ok(())
    }

    /// Returns the encoded key and value.
    #[inline]
    pub(crate) fn get(&self, index: usize) -> [&[u8]; 2] {
        let [key_start, value_start, end] = self.offsets[index].map(|offset| offset as usize);
        let bytes = self.bytes.as_slice();
        [&bytes[key_start..value_start], &bytes[value_start..end]]
    }
}
