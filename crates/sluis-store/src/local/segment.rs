//! A segment: a run of one shard's groups, in a file of their bytes and an index of fixed-size entries.
//!
//! The checkpoint says how much of each file counts. What lies beyond was left by a checkpoint that did not finish,
//! and is written over by the next.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sluis_io::disk::{Access, File};

use super::Shared;
use super::entry::{self, ENTRY_BYTES, Entry};
use super::folder::Folder;
use crate::{Cursor, Envelope, Mark, ReadLimits, ShardAddress, StoreError};

/// Bounds the index that one read loads, whatever its limits.
const MAX_GROUPS_READ: usize = 1024;
const WRITE_BYTES: usize = 1 << 20;
/// A segment spans at most six hours of arrivals, which is therefore how late retention and tiering can be.
pub(super) const SEGMENT_MICROSECONDS: i64 = 6 * 3600 * 1_000_000;

/// A segment as the checkpoint stores it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Segment {
    pub(super) begin: Mark,
    pub(super) groups: u64,
    pub(super) bytes: u64,
    /// In Unix microseconds.
    pub(super) first_arrived: i64,
    pub(super) last_arrived: i64,
    /// It is in the [cold](super::cold) tier.
    pub(super) is_cold: bool,
}

impl Segment {
    /// An empty segment that `first` will be the first entry of.
    pub(super) fn starting_with(cursor: Cursor, first: &Entry) -> Self {
        let begin = Mark { cursor, logs: first.logs_before };
        Self { begin, groups: 0, bytes: 0, first_arrived: first.arrived, last_arrived: first.arrived, is_cold: false }
    }

    pub(super) fn end(&self) -> Cursor {
        Cursor(self.begin.cursor.0 + self.groups)
    }
}

/// The paths of a hot segment's groups and index.
fn paths(folder: &Folder, shard: ShardAddress, segment: &Segment) -> [PathBuf; 2] {
    ["groups", "index"].map(|extension| folder.shard(shard).join(format!("{:020}.{extension}", segment.begin.cursor.0)))
}

type ReadAt<'s> = Box<dyn Fn(u64, usize) -> io::Result<Vec<u8>> + 's>;

/// A file, or a stretch of an object.
struct Part<'s> {
    path: PathBuf,
    read_at: ReadAt<'s>,
}

impl Part<'_> {
    fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>, StoreError> {
        (self.read_at)(offset, length).map_err(StoreError::disk("read", &self.path))
    }
}

/// A segment of either tier, open for reading.
pub(super) struct SegmentReader<'s> {
    pub(super) segment: Segment,
    groups: Part<'s>,
    index: Part<'s>,
}

impl<'s> SegmentReader<'s> {
    pub(super) fn open(shared: &'s Shared, shard: ShardAddress, segment: Segment) -> Result<Self, StoreError> {
        if segment.is_cold {
            let [groups, index] = [0, segment.bytes].map(|start| {
                let key = shared.cold_key(shard, segment.begin.cursor);
                let path = shared.cold.place(&key);
                Part {
                    path,
                    read_at: Box::new(move |offset, length| shared.cold.read_at(&key, start + offset, length)),
                }
            });
            return Ok(Self { segment, groups, index });
        }
        let [groups, index] = paths(&shared.folder, shard, &segment).map(|path| {
            let file = shared.folder.open(&path, Access::Read)?;
            Ok::<_, StoreError>(Part { path, read_at: Box::new(move |offset, length| file.read_at(offset, length)) })
        });
        Ok(Self { segment, groups: groups?, index: index? })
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
}

/// A file, and what is yet to be written to it.
struct BufferedFile {
    path: PathBuf,
    file: Box<dyn File>,
    unwritten: Vec<u8>,
}

impl BufferedFile {
    /// Writes what waits so that it ends at `end`.
    fn write_up_to(&mut self, end: u64) -> Result<(), StoreError> {
        let written = self.file.write_at(end - self.unwritten.len() as u64, &[&self.unwritten]);
        self.unwritten.clear();
        written.map_err(StoreError::disk("write", &self.path))
    }
}

/// A hot segment, open for adding to.
pub(super) struct SegmentWriter {
    pub(super) segment: Segment,
    groups: BufferedFile,
    index: BufferedFile,
}

impl SegmentWriter {
    pub(super) fn open(folder: &Folder, shard: ShardAddress, segment: Segment) -> Result<Self, StoreError> {
        let [groups, index] = paths(folder, shard, &segment).map(|path| {
            folder.open(&path, Access::Write).map(|file| BufferedFile { path, file, unwritten: Vec::new() })
        });
        Ok(Self { segment, groups: groups?, index: index? })
    }

    /// Adds a group, which is durable after [`sync`](Self::sync).
    pub(super) fn push(&mut self, entry: Entry, bytes: &[u8]) -> Result<(), StoreError> {
        Entry { offset: self.segment.bytes, ..entry }.encode(&mut self.index.unwritten);
        self.groups.unwritten.extend_from_slice(bytes);
        self.segment.groups += 1;
        self.segment.bytes += bytes.len() as u64;
        self.segment.last_arrived = entry.arrived;
        if self.groups.unwritten.len() + self.index.unwritten.len() >= WRITE_BYTES { self.write() } else { Ok(()) }
    }

    fn write(&mut self) -> Result<(), StoreError> {
        self.groups.write_up_to(self.segment.bytes)?;
        self.index.write_up_to(self.segment.groups * ENTRY_BYTES as u64)
    }

    pub(super) fn sync(mut self) -> Result<Segment, StoreError> {
        self.write()?;
        for BufferedFile { path, file, .. } in [&self.groups, &self.index] {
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
