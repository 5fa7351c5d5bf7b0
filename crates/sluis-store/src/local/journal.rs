//! The journal: numbered files, of which the last is written to. A record counts once its frame is synced.

use std::fmt;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use sluis_io::disk::{Access, File};

use super::folder::Folder;
use super::frame::{self, Salt};
use super::record::Record;
use crate::{CommitError, StoreError};

/// One file of the journal. Readers hold it open, so it can be removed under them.
pub(super) struct JournalFile {
    pub(super) path: PathBuf,
    pub(super) file: Box<dyn File>,
}

/// Where the groups of a record begin.
pub(super) struct Place {
    pub(super) journal: Arc<JournalFile>,
    pub(super) offset: u64,
}

/// The remains of a write that a crash cut short. It was never acknowledged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TornTail {
    /// The journal file that ended in it.
    pub path: PathBuf,
    /// How much was discarded.
    pub bytes: u64,
}

impl fmt::Display for TornTail {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bytes, path) = (self.bytes, self.path.display());
        write!(
            formatter,
            "discarded {bytes} bytes at the end of {path}: a crash cut that write short before it was acknowledged"
        )
    }
}

pub(super) struct Journal {
    folder: Folder,
    salt: Salt,
    number: u64,
    current: Arc<JournalFile>,
    /// Where the last durable frame ends.
    size: u64,
    /// A write failed and could not be taken back, so the file may hold a frame after `size`.
    is_unsettled: bool,
}

impl Journal {
    /// Makes the empty file `number`, durably.
    pub(super) fn create(folder: &Folder, number: u64, salt: Salt) -> Result<Self, StoreError> {
        let journal = Self::open(folder, number, salt)?;
        folder.sync_dir(&folder.journals())?;
        Ok(journal)
    }

    fn open(folder: &Folder, number: u64, salt: Salt) -> Result<Self, StoreError> {
        let path = Self::path(folder, number);
        let current = Arc::new(JournalFile { file: folder.open(&path, Access::Write)?, path });
        Ok(Self { folder: folder.clone(), salt, number, current, size: 0, is_unsettled: false })
    }

    fn path(folder: &Folder, number: u64) -> PathBuf {
        folder.journals().join(format!("{number:020}.journal"))
    }

    /// Hands every record from file `first` on to `replay`, discards a torn tail, and makes the rest durable.
    pub(super) fn recover(
        folder: &Folder,
        first: u64,
        salt: Salt,
        mut replay: impl FnMut(Record, Place),
    ) -> Result<(Self, Option<TornTail>), StoreError> {
        let numbers: Vec<_> = folder.numbered(&folder.journals())?.into_iter().map(|file| file.0).collect();
        let last = numbers.last().map_or(first, |&last| last.max(first));
        let mut files = Vec::new();
        for number in first..=last {
            if !numbers.contains(&number) {
                return Err(StoreError::damaged(&Self::path(folder, number), 0, "the file is missing"));
            }
            let journal = Self::open(folder, number, salt)?;
            files.push((journal.current.file.size().map_err(journal.error("read"))?, journal));
        }
        // A file that was made while the disk failed may be empty, with the one before it still in use.
        let last_written = files.iter().rposition(|(size, _)| *size > 0);
        let mut torn_tail = None;
        for (index, (size, journal)) in files.iter_mut().enumerate() {
            let last_frame = journal.replay(*size, &mut replay)?;
            if Some(index) == last_written {
                torn_tail = journal.mend_tail(*size, last_frame)?;
            } else if journal.size < *size {
                return Err(journal.damage());
            }
        }
        folder.sync_dir(&folder.journals())?;
        let (_, journal) = files.pop().expect("the range holds at least `first`");
        Ok((journal, torn_tail))
    }

    /// Reads up to the first broken frame. Returns where the last whole one begins.
    fn replay(&mut self, size: u64, replay: &mut impl FnMut(Record, Place)) -> Result<u64, StoreError> {
        let mut last_frame = 0;
        while let Some(frame) =
            frame::read(&*self.current.file, size, self.size, self.salt).map_err(self.error("read"))?
        {
            replay(frame.record, Place { journal: self.current.clone(), offset: frame.groups_offset });
            last_frame = std::mem::replace(&mut self.size, frame.end);
        }
        Ok(last_frame)
    }

    fn mend_tail(&mut self, size: u64, last_frame: u64) -> Result<Option<TornTail>, StoreError> {
        let file = &*self.current.file;
        if frame::any_after(file, size, self.size, self.salt).map_err(self.error("read"))? {
            return Err(self.damage());
        }
        // If the last frame's sync failed, it can be read and yet will never reach the disk unless written again.
        file.read_at(last_frame, (self.size - last_frame) as usize)
            .and_then(|frame| file.write_at(last_frame, &[&frame]))
            .map_err(self.error("write"))?;
        self.is_unsettled = true;
        self.settle()?;
        Ok((self.size < size).then(|| TornTail { path: self.current.path.clone(), bytes: size - self.size }))
    }

    /// Writes and syncs one frame. `groups` are the bytes that the record labels.
    pub(super) fn append(&mut self, record: &Record, groups: &[Bytes]) -> Result<Place, CommitError> {
        self.settle().map_err(CommitError::Refused)?;
        let start = frame::encode(record, self.size, self.salt);
        let parts: Vec<&[u8]> = [&start[..]].into_iter().chain(groups.iter().map(|group| &group[..])).collect();
        let file = &self.current.file;
        if let Err(error) = file.write_at(self.size, &parts).and_then(|()| file.sync()).map_err(self.error("write")) {
            self.is_unsettled = true;
            return Err(match self.settle() {
                Ok(()) => CommitError::Refused(error),
                Err(_) => CommitError::Unknown(error),
            });
        }
        let place = Place { journal: self.current.clone(), offset: self.size + start.len() as u64 };
        self.size += parts.iter().map(|part| part.len() as u64).sum::<u64>();
        Ok(place)
    }

    /// Makes sure that no failed write can come back after a restart.
    pub(super) fn settle(&mut self) -> Result<(), StoreError> {
        if self.is_unsettled {
            let file = &self.current.file;
            file.truncate(self.size).and_then(|()| file.sync()).map_err(self.error("cut"))?;
            self.is_unsettled = false;
        }
        Ok(())
    }

    /// Goes on in a new file, unless nothing was written to this one. Returns the number of the file in use.
    pub(super) fn rotate(&mut self) -> Result<u64, StoreError> {
        self.settle()?;
        if self.size > 0 {
            *self = Self::create(&self.folder, self.number + 1, self.salt)?;
        }
        Ok(self.number)
    }

    /// Of the file in use.
    pub(super) fn size(&self) -> u64 {
        self.size
    }

    fn error(&self, action: &'static str) -> impl FnOnce(io::Error) -> StoreError {
        StoreError::disk(action, &self.current.path)
    }

    fn damage(&self) -> StoreError {
        StoreError::damaged(&self.current.path, self.size, "a broken frame lies before later ones")
    }
}
