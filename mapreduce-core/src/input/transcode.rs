//! Converts text from another encoding to UTF-8.

use std::io::{self, BufRead, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};

/// Replaces input that is invalid in its encoding. This byte is invalid UTF-8, so it causes a bad
/// record, whereas the usual U+FFFD would change the data silently.
const MALFORMED: u8 = 0xFF;

pub(super) struct Transcoder<R> {
    reader: R,
    decoder: Decoder,
    decoded: Vec<u8>,
    unread: std::ops::Range<usize>,
    is_at_end: bool,
}

impl<R: BufRead> Transcoder<R> {
    pub(super) fn new(reader: R, encoding: &'static Encoding) -> Self {
        Self {
            reader,
            decoder: encoding.new_decoder_without_bom_handling(),
            decoded: vec![0; 16 << 10],
            unread: 0..0,
            is_at_end: false,
        }
    }
}

impl<R: BufRead> Read for Transcoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && !self.is_at_end {
            let input = self.reader.fill_buf()?;
            let is_last = input.is_empty();
            let capacity = self.decoded.len() - 1;
            let (result, consumed, mut written) = (self.decoder)
                .decode_to_utf8_without_replacement(input, &mut self.decoded[..capacity], is_last);
            self.reader.consume(consumed);
            if let DecoderResult::Malformed(..) = result {
                self.decoded[written] = MALFORMED;
                written += 1;
            }
            self.unread = 0..written;
            self.is_at_end = is_last && result == DecoderResult::InputEmpty;
        }
        let count = (&self.decoded[self.unread.clone()]).read(buffer)?;
        self.unread.start += count;
        Ok(count)
    }
}
