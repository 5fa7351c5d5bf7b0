//! Small files that people write by hand: rules, mappings and configs.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};

const MAX_BYTES: u64 = 16 << 20;

pub(crate) fn read(path: &Path) -> anyhow::Result<String> {
    let text = std::fs::File::open(path).map_err(Into::into).and_then(|file| decode(&bytes_of(file)?));
    text.with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn bytes_of(input: impl Read) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than {MAX_BYTES} bytes");
    Ok(bytes)
}

/// UTF-8, or what a byte-order mark says. Lines end in LF.
pub(crate) fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        let line = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().split('\n').count();
        bail!("line {line} is not valid {}; save it as UTF-8", encoding.name());
    }
    Ok(text.replace("\r\n", "\n"))
}
