//! Compression as the SLS protocol has it. Decompressing never takes more memory than the size that was declared.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Read, Write};

/// How a log group is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Codec {
    /// Not at all.
    None,
    /// One raw LZ4 block, with no frame and no size in front.
    Lz4,
    /// Zstandard frames.
    Zstd,
    /// A zlib stream.
    Deflate,
}

/// Bytes that are not what their codec and declared size say.
#[derive(Debug, thiserror::Error)]
#[error("not {codec} data of {raw_size} bytes: {cause}")]
pub struct DecompressError {
    codec: Codec,
    raw_size: usize,
    cause: io::Error,
}

impl Codec {
    /// Compresses for speed rather than size.
    pub fn compress(self, raw: &[u8]) -> Vec<u8> {
        let compressed = match self {
            Self::None => Ok(raw.to_vec()),
            Self::Lz4 => Ok(lz4_flex::block::compress(raw)),
            Self::Zstd => zstd::bulk::compress(raw, 1),
            Self::Deflate => {
                let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(raw).and_then(|()| encoder.finish())
            }
        };
        compressed.expect("compressing from memory to memory cannot fail")
    }

    /// Decompresses what does not state its size. It may fail, or give one byte more, if that is over `raw_size`.
    pub fn decompress_up_to(self, packed: &[u8], raw_size: usize) -> io::Result<Cow<'_, [u8]>> {
        match self {
            Self::None => Ok(Cow::Borrowed(packed)),
            Self::Lz4 => lz4_flex::block::decompress(packed, raw_size).map(Cow::Owned).map_err(io::Error::other),
            Self::Zstd => zstd::bulk::decompress(packed, raw_size).map(Cow::Owned),
            Self::Deflate => {
                let mut raw = Vec::with_capacity(raw_size);
                let mut decoder = flate2::read::ZlibDecoder::new(packed).take(raw_size as u64 + 1);
                decoder.read_to_end(&mut raw).map(|_| Cow::Owned(raw))
            }
        }
    }

    /// Decompresses `packed`, which must give exactly `raw_size` bytes. The caller bounds `raw_size`.
    pub fn decompress(self, packed: &[u8], raw_size: usize) -> Result<Cow<'_, [u8]>, DecompressError> {
        let sized = self.decompress_up_to(packed, raw_size).and_then(|raw| match raw.len() {
            size if size == raw_size => Ok(raw),
            size if size < raw_size => Err(io::Error::other(format!("it holds only {size}"))),
            _ => Err(io::Error::other("it holds more")),
        });
        sized.map_err(|cause| DecompressError { codec: self, raw_size, cause })
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::None => "uncompressed",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
            Self::Deflate => "deflate",
        })
    }
}
