//! Byte buffers tuned for many short appends.

use std::ops::Range;

/// Readable bytes that a [`ByteBuf`] keeps past its end.
pub(crate) const PADDING_BYTES: usize = 32;

/// Each worker's base memory covers a record of this length. Longer ones are counted against `--memory`.
pub(crate) const LONG_RECORD_BYTES: usize = 256 << 10;
/// How many copies of a record a worker may have while it passes through a stage.
pub(crate) const RECORD_COPY_COUNT: usize = 6;

/// A growable byte buffer whose spare capacity is initialized.
///
/// A writer can therefore store a whole word and keep part of it, and a reader can load a whole
/// word at any position, with no branch on the length and no `unsafe`.
#[derive(Clone, Debug)]
pub struct ByteBuf {
    /// At least `len + PADDING_BYTES` long.
    data: Vec<u8>,
    len: usize,
}

impl Default for ByteBuf {
    fn default() -> Self {
        Self {
            data: vec![0; 4 * PADDING_BYTES],
            len: 0,
        }
    }
}

impl ByteBuf {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn as_slice(&self) -> &[u8] {
        &self.data[..self.len]
    }

    #[inline]
    pub(crate) fn as_mut_slice(&mut self) -> &mut [u8] {
        &mut self.data[..self.len]
    }

    /// The contents, then at least [`PADDING_BYTES`] arbitrary bytes.
    #[inline]
    pub(crate) fn padded(&self) -> &[u8] {
        &self.data
    }

    #[inline]
    pub(crate) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.len = 0;
    }

    /// Clears the buffer, and frees the capacity that a long record needed.
    #[inline]
    pub(crate) fn reset(&mut self) {
        if self.data.len() > 2 * LONG_RECORD_BYTES {
            *self = Self::default();
        } else {
            self.clear();
        }
    }

    /// The next `count` bytes, to be filled and then kept by [`advance`](Self::advance).
    #[inline(always)]
    pub(crate) fn spare_capacity_mut(&mut self, count: usize) -> &mut [u8] {
        // A loop, so that the compiler knows the capacity at its exit and checks no bounds.
        while (self.data.len().checked_sub(self.len))
            .is_none_or(|capacity| capacity < count + PADDING_BYTES)
        {
            self.grow(count);
        }
        &mut self.data[self.len..][..count]
    }

    /// Keeps `count` of the bytes that [`Self::spare_capacity_mut`] returned.
    #[inline(always)]
    pub(crate) fn advance(&mut self, count: usize) {
        self.len += count;
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, byte: u8) {
        self.spare_capacity_mut(1)[0] = byte;
        self.len += 1;
    }

    #[inline(always)]
    pub(crate) fn extend(&mut self, bytes: &[u8]) {
        copy(self.spare_capacity_mut(bytes.len()), bytes);
        self.len += bytes.len();
    }

    /// Appends `source[range]`, which must have [`PADDING_BYTES`] bytes after it.
    #[inline(always)]
    pub(crate) fn extend_padded(&mut self, source: &[u8], range: Range<usize>) {
        let len = range.end - range.start;
        copy_padded(self.spare_capacity_mut(len + PADDING_BYTES), source, range);
        self.len += len;
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        // `Vec` doubles its capacity; touching only a little more than is needed keeps the rest
        // out of the resident set.
        let needed = self.len + count + PADDING_BYTES;
        self.data.resize(needed + (needed / 8).max(256), 0);
    }
}

impl AsRef<[u8]> for ByteBuf {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self.as_slice()
    }
}

impl std::io::Write for ByteBuf {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.extend(bytes);
        Ok(bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        self.extend(bytes);
        Ok(())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// `copy_from_slice`, with short lengths done inline by two overlapping moves.
#[inline(always)]
pub(crate) fn copy(destination: &mut [u8], source: &[u8]) {
    #[inline(always)]
    fn copy_ends<const N: usize>(destination: &mut [u8], source: &[u8]) {
        // Array assignments: the compiler may merge slice copies of two sizes into one `memcpy` call.
        for offset in [0, source.len() - N] {
            destination[offset..].as_chunks_mut::<N>().0[0] = source[offset..].as_chunks().0[0];
        }
    }
    let destination = &mut destination[..source.len()];
    match source.len() {
        0 => {}
        len @ 1..4 => {
            destination[0] = source[0];
            destination[len / 2] = source[len / 2];
            destination[len - 1] = source[len - 1];
        }
        4..8 => copy_ends::<4>(destination, source),
        8..=16 => copy_ends::<8>(destination, source),
        _ => copy_long(destination, source),
    }
}

fn copy_long(destination: &mut [u8], source: &[u8]) {
    match overlapping_chunk_offsets(source.len()) {
        Some(starts) if destination.len() == source.len() => {
            for offset in starts {
                destination[offset..offset + 16].copy_from_slice(&source[offset..offset + 16]);
            }
        }
        _ => destination.copy_from_slice(source),
    }
}

/// The offsets of four 16-byte chunks that cover `len` bytes, and may overlap. Work on those has
/// no branch on the length, which for URLs and the like would be mispredicted.
#[inline(always)]
pub(crate) fn overlapping_chunk_offsets(len: usize) -> Option<[usize; 4]> {
    let last = len.checked_sub(16).filter(|&last| last <= 48)?;
    Some([0, last.min(16), last.min(32), last])
}

/// Copies `source[range]` to the start of `destination`, and may read and write [`PADDING_BYTES`] bytes to do so.
#[inline(always)]
pub(crate) fn copy_padded(destination: &mut [u8], source: &[u8], range: Range<usize>) {
    let len = range.end - range.start;
    // Not an `else`: the compiler would merge the two copies into one call of `memcpy`.
    destination[..PADDING_BYTES].copy_from_slice(&source[range.start..][..PADDING_BYTES]);
    if len > PADDING_BYTES {
        destination[..len].copy_from_slice(&source[range]);
    }
}

/// Appends to the capacity that [`ByteStringArray::gather`] has reserved.
pub(crate) struct GatherWriter<'a>(&'a mut [u8]);

impl GatherWriter<'_> {
    /// Adds the first `len` bytes of `word`, if they fit.
    #[inline(always)]
    pub(crate) fn add_word(&mut self, word: [u8; 8], len: usize) -> bool {
        let Some(destination) = self.0.first_chunk_mut() else {
            return false;
        };
        *destination = word;
        self.0 = &mut std::mem::take(&mut self.0)[len..];
        true
    }

    /// Adds `source[range]`, which must have [`PADDING_BYTES`] bytes after it, if it fits.
    #[inline(always)]
    pub(crate) fn add(&mut self, source: &[u8], range: Range<usize>) -> bool {
        let len = range.end - range.start;
        if self.0.len() < PADDING_BYTES || self.0.len() < len {
            return false;
        }
        copy_padded(self.0, source, range);
        self.0 = &mut std::mem::take(&mut self.0)[len..];
        true
    }
}

/// A list of byte strings in one buffer.
#[derive(Clone, Debug, Default)]
pub(crate) struct ByteStringArray {
    bytes: ByteBuf,
    ends: Vec<usize>,
}

impl ByteStringArray {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    /// The concatenated strings. Write a new one here, then [`close`](Self::close) it.
    #[inline(always)]
    pub(crate) fn bytes_mut(&mut self) -> &mut ByteBuf {
        &mut self.bytes
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> &ByteBuf {
        &self.bytes
    }

    #[inline(always)]
    pub(crate) fn close(&mut self) {
        self.ends.push(self.bytes.len());
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        self.close();
    }

    /// Adds `source[range]`, which must have [`PADDING_BYTES`] bytes after it.
    #[inline(always)]
    pub(crate) fn push_padded(&mut self, source: &[u8], range: Range<usize>) {
        self.bytes.extend_padded(source, range);
        self.close();
    }

    /// Adds a string for each item, as `write` encodes it.
    #[inline(always)]
    pub(crate) fn write_each<T>(&mut self, items: &[T], mut write: impl FnMut(&T, &mut ByteBuf)) {
        let bytes = &mut self.bytes;
        self.ends.extend(items.iter().map(|item| {
            write(item, bytes);
            bytes.len()
        }));
    }

    /// Adds a string for each of the first items, up to `max_bytes` in all. `add` writes one
    /// item's string, and returns whether it fitted.
    #[inline(always)]
    pub(crate) fn gather<'a, T>(
        &mut self,
        items: &'a [T],
        max_bytes: usize,
        add: impl Fn(&'a T, &mut GatherWriter<'_>) -> bool,
    ) {
        let old_count = self.ends.len();
        let capacity_end = self.bytes.len() + max_bytes + PADDING_BYTES;
        self.ends.resize(old_count + items.len(), 0);
        let ends = &mut self.ends[old_count..][..items.len()];
        let mut writer = GatherWriter(self.bytes.spare_capacity_mut(max_bytes + PADDING_BYTES));
        let mut count = 0;
        while count < items.len() && add(&items[count], &mut writer) {
            ends[count] = capacity_end - writer.0.len();
            count += 1;
        }
        self.bytes.len = capacity_end - writer.0.len();
        self.ends.truncate(old_count + count);
    }

    /// Adds one of `other`'s strings.
    #[inline(always)]
    pub(crate) fn push_from(&mut self, other: &Self, index: usize) {
        self.push_padded(&other.bytes.data, other.range(index));
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> &[u8] {
        &self.bytes.data[self.range(index)]
    }

    #[inline(always)]
    pub(crate) fn range(&self, index: usize) -> Range<usize> {
        self.start(index)..self.ends[index]
    }

    #[inline(always)]
    fn start(&self, index: usize) -> usize {
        self.ends.get(index.wrapping_sub(1)).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub(crate) fn ends(&self) -> &[usize] {
        &self.ends
    }

    /// The range of each string in [`bytes`](Self::bytes).
    #[inline(always)]
    pub(crate) fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        let mut start = 0;
        self.ends
            .iter()
            .map(move |&end| std::mem::replace(&mut start, end)..end)
    }

    #[inline(always)]
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.ranges().map(|range| &self.bytes.data[range])
    }

    /// Serializes the strings at `indices`: their count, whether each length takes a byte or a word,
    /// the lengths, and the contents.
    pub(crate) fn pack(&self, indices: Range<usize>, out: &mut ByteBuf) {
        let contents = self.start(indices.start)..self.start(indices.end);
        let count = indices.len();
        let mut start = contents.start;
        let lengths =
            (self.ends[indices].iter()).map(move |&end| end - std::mem::replace(&mut start, end));
        let is_short = lengths.clone().fold(0, |bits, len| bits | len) <= u8::MAX.into();
        out.extend(&count.to_ne_bytes());
        out.push(is_short.into());
        if is_short {
            let slots = out.spare_capacity_mut(count).iter_mut();
            slots.zip(lengths).for_each(|(slot, len)| *slot = len as u8);
            out.advance(count);
        } else {
            lengths.for_each(|len| out.extend(&len.to_ne_bytes()));
        }
        out.extend(&self.bytes.data[contents]);
    }

    /// Adds the strings that [`pack`](Self::pack) wrote at the start of `packed`, and advances it.
    pub(crate) fn unpack(&mut self, packed: &mut &[u8]) {
        const WORD: usize = size_of::<usize>();
        let mut take = |len| {
            packed
                .split_off(..len)
                .expect("`packed` has all that `pack` wrote")
        };
        let count = usize::from_ne_bytes(take(WORD).as_chunks().0[0]);
        let start = self.bytes.len();
        let mut end = start;
        let mut end_of = |len| {
            end += len;
            end
        };
        if take(1) == [1] {
            self.ends
                .extend(take(count).iter().map(|&len| end_of(len.into())));
        } else {
            let lengths = take(count * WORD).as_chunks().0.iter();
            self.ends
                .extend(lengths.map(|&len| end_of(usize::from_ne_bytes(len))));
        }
        self.bytes.extend(take(end - start));
    }

    /// Keeps the first `len` strings. `len` must not exceed [`Self::len`].
    pub(crate) fn truncate(&mut self, len: usize) {
        self.bytes.truncate(self.start(len));
        self.ends.truncate(len);
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.bytes.reset();
        self.ends.clear();
    }
}
