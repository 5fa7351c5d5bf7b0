//! The files that a command is given, one after another, in chunks.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use sluis_jobs::PIECE_BYTES;
use sluis_log::text::{Ending, TextChunk, TextFormat, TextReader, unzipped};

pub(crate) const STANDARD_INPUT: &str = "-";

/// Without opening it, which would disturb a named pipe.
fn check(path: &Path) -> anyhow::Result<()> {
    ensure!(!path.metadata()?.is_dir(), "it is a folder");
    Ok(())
}

pub(crate) struct Inputs<'p> {
    paths: std::slice::Iter<'p, PathBuf>,
    format: TextFormat,
    open: Option<(TextReader<Box<dyn Read + Send>>, String)>,
}

impl<'p> Inputs<'p> {
    /// It fails if a file is plainly unreadable.
    pub(crate) fn new(paths: &'p [PathBuf], format: TextFormat) -> anyhow::Result<Self> {
        for path in paths.iter().filter(|&path| path != STANDARD_INPUT) {
            check(path).with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(Self { paths: paths.iter(), format, open: None })
    }

    /// The next chunk, and the name of its file.
    pub(crate) fn next(&mut self) -> anyhow::Result<Option<(TextChunk, String)>> {
        loop {
            if let Some((reader, origin)) = &mut self.open
                && let Some(chunk) = reader.next(Ending::Final).with_context(|| format!("cannot read {origin}"))?
            {
                return Ok(Some((chunk, origin.clone())));
            }
            let Some(path) = self.paths.next() else { return Ok(None) };
            let (input, origin) = if path == STANDARD_INPUT {
                (unzipped(io::stdin()), "standard input".into())
            } else {
                (File::open(path).and_then(unzipped), path.display().to_string())
            };
            let input = input.with_context(|| format!("cannot read {origin}"))?;
            self.open = Some((TextReader::new(input, &self.format, origin.clone(), PIECE_BYTES), origin));
        }
    }
}
