//! The compression codecs of whole files.

use std::io::{self, BufRead, Read};

use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode::ZSTD_error_frameParameter_windowTooLarge;

use crate::error::Error;

/// The memory of a decoder's tables and buffers, excluding its window.
pub(crate) const DECODER_OVERHEAD_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl Codec {
    const ALL: [Self; 4] = [Self::Gzip, Self::Zstd, Self::Bzip2, Self::Xz];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
        }
    }

    /// The file extensions that are recognized. Part files are written with the first.
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Gzip => &[".gz", ".gzip", ".bgz"],
            Self::Zstd => &[".zst", ".zstd"],
            Self::Bzip2 => &[".bz2"],
            Self::Xz => &[".xz"],
        }
    }

    pub(super) fn extension(self) -> &'static str {
        self.extensions()[0]
    }

    /// Splits `name` into the name of the uncompressed file and the codec of its extension.
    pub(crate) fn split_extension(name: &str) -> (&str, Option<Self>) {
        let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let matches = |known: &&str| known.eq_ignore_ascii_case(extension);
        let codec = (Self::ALL.into_iter()).find(|codec| codec.extensions().iter().any(matches));
        (codec.map_or(name, |_| stem), codec)
    }

    /// The window size in bytes, or `None` if each file's header specifies it.
    pub(crate) fn fixed_window_bytes(self) -> Option<usize> {
        match self {
            Self::Gzip => Some(32 << 10),
            Self::Bzip2 => Some(4 << 20),
            Self::Zstd | Self::Xz => None,
        }
    }

    /// Decodes all the concatenated members of `compressed`. Reading a member whose window exceeds
    /// `max_window_bytes` fails with [`io::ErrorKind::OutOfMemory`].
    pub(crate) fn create_decoder(
        self,
        compressed: impl BufRead + Send + 'static,
        max_window_bytes: usize,
    ) -> io::Result<Box<dyn Read + Send>> {
        let decoder: Box<dyn Read + Send> = match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(compressed)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(compressed)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(compressed)?;
                decoder.window_log_max(max_window_bytes.ilog2())?;
                Box::new(decoder)
            }
            Self::Xz => {
                let limit_kib = ((max_window_bytes + DECODER_OVERHEAD_BYTES) >> 10) as u32;
                Box::new(lzma_rust2::XzReader::new_mem_limit(
                    compressed, true, limit_kib,
                ))
            }
        };
        Ok(Box::new(DecoderWithContext(decoder, self)))
    }
}

/// A decoder whose errors name the codec and the kind of damage.
struct DecoderWithContext(Box<dyn Read + Send>, Codec);

impl Read for DecoderWithContext {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| {
            let name = self.1.name();
            let payload = cause.get_ref();
            let is_from_reader = cause.raw_os_error().is_some()
                || cause.kind() == io::ErrorKind::Interrupted
                || payload.is_some_and(|payload| payload.is::<Error>());
            let exceeds_window = cause.kind() == io::ErrorKind::OutOfMemory
                || (payload.and_then(|payload| payload.downcast_ref::<zstd::Error>()))
                    .is_some_and(|error| error.is(ZSTD_error_frameParameter_windowTooLarge));
            if is_from_reader {
                cause
            } else if exceeds_window {
                let message = format!("its {name} window needs a higher `--memory`");
                io::Error::new(io::ErrorKind::OutOfMemory, message)
            } else if cause.kind() == io::ErrorKind::UnexpectedEof {
                io::Error::other(format!("its {name} data is truncated"))
            } else {
                io::Error::other(format!("its {name} data is corrupt: {cause}"))
            }
        })
    }
}
