//! A segment: a run of one shard's groups, in a file of their bytes and an index of fixed-size entries.
//!
//! The checkpoint says how much of each file counts. What lies beyond was left by a checkpoint that did not finish,
//! and is written over by the next.

use std::ops::Range;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sluis_io::disk::{Access, File};

use super::entry::{self, ENTRY_BYTES, Entry};
use super::folder::Folder;
use crate::{Cursor, Envelope, Mark, ReadLimits, ShardAddress, StoreError};

/// Bounds the index that one read loads, whatever its limits.
const MAX_GROUPS_READ: usize = 1024;
const WRITE_BYTES: usize = 1 << 20;

/// A segment as the checkpoint stores it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Segment {
    pub(super) begin: Mark,
    pub(super) groups: u64,
    pub(super) bytes: u64,
    /// In Unix microseconds.
    pub(super) first_arrived: i64,
    pub(super) last_arrived: i64,
}

impl Segment {
    /// An empty segment that `first` will be the first entry of.
    pub(super) fn starting_with(cursor: Cursor, first: &Entry) -> Self {
        let begin = Mark { cursor, logs: first.logs_before };
        Self { begin, groups: 0, bytes: 0, first_arrived: first.arrived, last_arrived: first.arrived }
    }

    pub(super) fn end(&self) -> Cursor {
        Cursor(self.begin.cursor.0 + self.groups)
    }
}

struct NamedFile {
    path: PathBuf,
    file: Box<dyn File>,
}

impl NamedFile {
    fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>, StoreError> {
        self.file.read_at(offset, length).map_err(StoreError::disk("read", &self.path))
    }

    /// Writes `buffer` so that it ends at `end`, and empties it.
    fn write_up_to(&self, end: u64, buffer: &mut Vec<u8>) -> Result<(), StoreError> {
        let written = self.file.write_at(end - buffer.len() as u64, &[buffer]);
        buffer.clear();
        written.map_err(StoreError::disk("write", &self.path))
    }
}

/// A segment with its files open.
pub(super) struct OpenSegment {
    pub(super) segment: Segment,
    groups: NamedFile,
    index: NamedFile,
    unwritten_groups: Vec<u8>,
    unwritten_index: Vec<u8>,
}

impl OpenSegment {
    pub(super) fn open(
        folder: &Folder,
        shard: ShardAddress,
        segment: Segment,
        access: Access,
    ) -> Result<Self, StoreError> {
        let stem = folder.shard(shard).join(format!("{:020}", segment.begin.cursor.0));
        let open = |stem: &Path, extension| {
            let path = stem.with_extension(extension);
            folder.open(&path, access).map(|file| NamedFile { path, file })
        };
        let (groups, index) = (open(&stem, "groups")?, open(&stem, "index")?);
        Ok(Self { segment, groups, index, unwritten_groups: Vec::new(), unwritten_index: Vec::new() })
    }

    /// Reads from `from`, which is in the segment. A damaged group ends the page, unless it is the first.
    pub(super) fn read(&self, from: Cursor, limits: ReadLimits) -> Result<Vec<Envelope>, StoreError> {
        let first = from.0 - self.segment.begin.cursor.0;
        let wanted = limits.groups.min(MAX_GROUPS_READ) as u64;
        let mut entries = self.entries(first..self.segment.groups.min(first + wanted))?;
        entries.truncate(entry::count_within(entries.iter(), limits));
        let Some(start) = entries.first().map(|entry| entry.offset) else { return Ok(Vec::new()) };
        let length = entries.iter().map(|entry| entry.label.size as usize).sum();
        let mut bytes = Bytes::from(self.groups.read(start, length)?);
        up_to_damage((from.0..).zip(&entries).map(|(cursor, entry)| {
            entry.envelope(Cursor(cursor), bytes.split_to(entry.label.size as usize), &self.groups.path)
        }))
    }

    /// The first group that arrived at or after `time`, or else the segment's end.
    pub(super) fn cursor_at(&self, time: i64) -> Result<Cursor, StoreError> {
        let (mut low, mut high) = (0, self.segment.groups);
        while low < high {
            let middle = low.midpoint(high);
            if self.entries(middle..middle + 1)?.iter().all(|entry| entry.arrived < time) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(Cursor(self.segment.begin.cursor.0 + low))
    }

    fn entries(&self, range: Range<u64>) -> Result<Vec<Entry>, StoreError> {
        let offset = |number: u64| number * ENTRY_BYTES as u64;
        let bytes = self.index.read(offset(range.start), offset(range.end - range.start) as usize)?;
        up_to_damage(range.zip(bytes.as_chunks().0).map(|(number, bytes)| {
            let damaged = || StoreError::damaged(&self.index.path, offset(number), "an entry fails its checksum");
            Entry::decode(bytes).ok_or_else(damaged)
        }))
    }

    /// Adds a group, which is durable after [`sync`](Self::sync).
    pub(super) fn push(&mut self, entry: Entry, bytes: &[u8]) -> Result<(), StoreError> {
        Entry { offset: self.segment.bytes, ..entry }.encode(&mut self.unwritten_index);
        self.unwritten_groups.extend_from_slice(bytes);
        self.segment.groups += 1;
        self.segment.bytes += bytes.len() as u64;
        self.segment.last_arrived = entry.arrived;
        if self.unwritten_groups.len() + self.unwritten_index.len() >= WRITE_BYTES { self.write() } else { Ok(()) }
    }

    fn write(&mut self) -> Result<(), StoreError> {
        self.groups.write_up_to(self.segment.bytes, &mut self.unwritten_groups)?;
        self.index.write_up_to(self.segment.groups * ENTRY_BYTES as u64, &mut self.unwritten_index)
    }

    pub(super) fn sync(mut self) -> Result<Segment, StoreError> {
        self.write()?;
        for NamedFile { path, file } in [&self.groups, &self.index] {
            file.sync().map_err(StoreError::disk("sync", path))?;
        }
        Ok(self.segment)
    }
}

/// The items before the first error, so that what is sound can be read. An error only if it comes first.
pub(super) fn up_to_damage<T>(mut items: impl Iterator<Item = Result<T, StoreError>>) -> Result<Vec<T>, StoreError> {
    let first = items.next().transpose()?;
    Ok(first.into_iter().chain(items.map_while(Result::ok)).collect())
}
