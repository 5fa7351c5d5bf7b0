//! How headers name a body's codec and its size before compression.

use http::HeaderMap;
use http::header::ACCEPT_ENCODING;
use sluis_log::Codec;

use crate::{ApiError, ErrorCode, header};

/// `gzip` is zlib too, despite its name.
const CODECS: [(&str, Codec); 4] =
    [("lz4", Codec::Lz4), ("zstd", Codec::Zstd), ("deflate", Codec::Deflate), ("gzip", Codec::Deflate)];

/// A codec, under the name that the other end knows it by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedCodec {
    /// As `x-log-compresstype` spells it.
    pub name: &'static str,
    /// Never [`Codec::None`].
    pub codec: Codec,
}

impl NamedCodec {
    /// `None` for no compression.
    pub fn of(codec: Codec) -> Option<Self> {
        CODECS.into_iter().find(|known| known.1 == codec).map(|(name, codec)| Self { name, codec })
    }

    /// By its name, in any case.
    pub fn find(wanted: &str) -> Option<Self> {
        let (name, codec) = CODECS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        Some(Self { name, codec })
    }

    /// The codec that a request wants its reply in: the first that is known, if any is.
    pub fn accepted_by(headers: &HeaderMap) -> Option<Self> {
        header::text(headers, ACCEPT_ENCODING)?.split(',').map(str::trim).find_map(Self::find)
    }
}

/// What headers claim of a compressed body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compression {
    /// Never [`Codec::None`].
    pub codec: Codec,
    /// The size before compression. Bound it before taking that much memory.
    pub raw_size: usize,
}

impl Compression {
    /// `None` if the body is not compressed. Its stated size then means nothing: clients send 0 beside JSON.
    pub fn claimed_by(headers: &HeaderMap) -> Result<Option<Self>, ApiError> {
        let Some(name) = header::text(headers, header::COMPRESS_TYPE) else { return Ok(None) };
        let NamedCodec { codec, .. } = NamedCodec::find(&name).ok_or_else(|| {
            let known = CODECS.map(|(name, _)| name).join(", ");
            ErrorCode::InvalidCompressType.because(format!("the codec {name:?} is not one of {known}"))
        })?;
        let size = header::text(headers, header::BODY_RAW_SIZE).ok_or_else(|| {
            ErrorCode::MissingBodyRawSize
                .because(format!("a compressed body needs the header {}", header::BODY_RAW_SIZE))
        })?;
        let raw_size = size.parse().map_err(|_| {
            ErrorCode::InvalidBodyRawSize
                .because(format!("{} must be a number of bytes, not {size:?}", header::BODY_RAW_SIZE))
        })?;
        Ok(Some(Self { codec, raw_size }))
    }
}
