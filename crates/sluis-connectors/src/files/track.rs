//! How far some content has been read, and which file holds it.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sluis_log::text::Place;

use super::content::{Content, Fingerprint, Sample, Stamp};

/// A track's entry in the job's position. It is stored, as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Mark {
    /// Where it was last seen.
    pub(super) path: String,
    pub(super) stamp: Stamp,
    pub(super) place: Place,
    /// Of all before `place`.
    pub(super) fingerprint: Fingerprint,
    /// It is gzip, and was read to its end. It is not unzipped again while its stamp stays.
    pub(super) is_spent: bool,
    pub(super) lane: u64,
    /// Since when, in Unix seconds, no file has held it.
    pub(super) gone_since: Option<i64>,
}

#[derive(Debug)]
pub(super) struct Track {
    pub(super) mark: Mark,
    /// What the fingerprint was made of, once a file has been found to fit it.
    pub(super) sample: Option<Sample>,
    /// Held while the file is in use, so that its last lines can be read once the patterns no longer match it.
    pub(super) file: Option<Arc<File>>,
    /// The file has been read as far as it can be, as long as it has the mark's stamp.
    pub(super) is_caught_up: bool,
}

/// A file that the patterns match.
#[derive(Clone, Debug)]
pub(super) struct Found {
    pub(super) path: PathBuf,
    pub(super) stamp: Stamp,
}

impl Found {
    /// Fails with [`io::ErrorKind::NotFound`] if another file has the name by now.
    pub(super) fn open(&self) -> io::Result<Arc<File>> {
        let file = File::open(&self.path)?;
        let is_same = Stamp::of(&file.metadata()?).inode == self.stamp.inode;
        if is_same { Ok(Arc::new(file)) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

impl Track {
    pub(super) fn stored(mark: Mark) -> Self {
        Self { is_caught_up: mark.is_spent, mark, sample: None, file: None }
    }

    pub(super) fn new(found: &Found) -> Self {
        let (path, sample) = (found.path.to_string_lossy().into_owned(), Sample::default());
        let mark = Mark {
            lane: xxhash_rust::xxh3::xxh3_64(path.as_bytes()),
            path,
            stamp: found.stamp,
            place: Place::default(),
            fingerprint: sample.fingerprint(),
            is_spent: false,
            gone_since: None,
        };
        Self { sample: Some(sample), ..Self::stored(mark) }
    }

    /// Whether the content begins with what this track has read.
    pub(super) fn is_start_of(&mut self, content: &mut Content) -> io::Result<bool> {
        let sample = content.sample(self.mark.place.offset)?;
        let fits = sample.fingerprint() == self.mark.fingerprint;
        if fits {
            self.sample = Some(sample);
        }
        Ok(fits)
    }

    /// Notes that this file holds its content.
    pub(super) fn move_to(&mut self, found: &Found) {
        self.file.take_if(|_| found.stamp.inode != self.mark.stamp.inode);
        let is_unchanged = found.stamp == self.mark.stamp;
        self.is_caught_up &= is_unchanged;
        self.mark.is_spent &= is_unchanged;
        (self.mark.path, self.mark.stamp, self.mark.gone_since) =
            (found.path.to_string_lossy().into(), found.stamp, None);
    }
}
