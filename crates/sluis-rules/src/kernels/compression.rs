//! Deflate, in its two wrappers.

use std::io::Read;

use flate2::Compression;
use flate2::bufread::{GzEncoder, MultiGzDecoder, ZlibDecoder, ZlibEncoder};

use crate::engine::{Fault, Machine};

const STEP_BYTES: u64 = 1 << 16;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Wrapper {
    Gzip,
    Zlib,
}

pub(crate) fn pack<'a>(call: &mut Machine<'a>, wrapper: Wrapper, bytes: &[u8], level: u32) -> Result<&'a [u8], Fault> {
    match wrapper {
        Wrapper::Gzip => drain(call, GzEncoder::new(bytes, Compression::new(level))),
        Wrapper::Zlib => drain(call, ZlibEncoder::new(bytes, Compression::new(level))),
    }
}

pub(crate) fn unpack<'a>(call: &mut Machine<'a>, wrapper: Wrapper, bytes: &[u8]) -> Result<&'a [u8], Fault> {
    match wrapper {
        Wrapper::Gzip => drain(call, MultiGzDecoder::new(bytes)),
        Wrapper::Zlib => drain(call, ZlibDecoder::new(bytes)),
    }
}

/// In steps that count as the log's work, so that a few bytes cannot fill the memory.
fn drain<'a>(call: &mut Machine<'a>, mut reader: impl Read) -> Result<&'a [u8], Fault> {
    let mut bytes = Vec::new();
    while let count @ 1.. = reader.by_ref().take(STEP_BYTES).read_to_end(&mut bytes)? {
        call.spend(count)?;
    }
    Ok(call.arena.alloc_slice_copy(&bytes))
}
