//! The thread that owns the segment files: it moves groups from the journal into them, and removes them.
//!
//! A file is written and synced before a checkpoint names it, and removed only after a durable record or checkpoint
//! has ceased to. What a crash leaves in between is swept at the next start.

use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use sluis_io::Backoff;
use sluis_io::disk::Access;

use super::Shared;
use super::checkpoint::Checkpoint;
use super::committer::Reply;
use super::entry::Entry;
use super::ledger::Shard;
use super::record::Operation;
use super::segment::{OpenSegment, Segment};
use crate::{CommitError, Cursor, LogstoreId, ShardAddress, StoreError};

/// A segment spans at most six hours of arrivals, which is therefore how late retention can be.
const SEGMENT_MICROSECONDS: i64 = 6 * 3600 * 1_000_000;

pub(super) enum Chore {
    CheckpointIfDue,
    Checkpoint(Reply<(), StoreError>),
    /// With the time in Unix microseconds.
    Trim(LogstoreId, i64, Reply<(), StoreError>),
    Delete(LogstoreId, Reply<(), StoreError>),
    Stop,
}

pub(super) struct Keeper(pub(super) Arc<Shared>);

impl Keeper {
    /// Does chores until it is told to stop.
    pub(super) fn run(&self, chores: &Receiver<Chore>) {
        let (mut backoff, mut next_attempt) = (Backoff::default(), Instant::now());
        for chore in chores {
            match chore {
                Chore::CheckpointIfDue if self.0.needs_checkpoint() && Instant::now() >= next_attempt => {
                    if let Err(error) = self.checkpoint() {
                        tracing::warn!("the journal keeps growing until a checkpoint succeeds: {error}");
                        next_attempt = Instant::now() + backoff.next_delay();
                    } else {
                        backoff.reset();
                    }
                }
                Chore::CheckpointIfDue => {}
                Chore::Checkpoint(reply) => drop(reply.send(self.checkpoint())),
                Chore::Trim(logstore, before, reply) => drop(reply.send(self.trim(logstore, before))),
                Chore::Delete(logstore, reply) => drop(reply.send(self.delete(logstore))),
                Chore::Stop => return,
            }
        }
    }

    /// Empties the journal. Commits go on meanwhile, into its next file.
    fn checkpoint(&self) -> Result<(), StoreError> {
        let Shared { folder, journal, ledger, salt, .. } = &*self.0;
        let mut checkpoint = {
            let mut journal = journal.lock();
            Checkpoint { salt: salt.0, journal: journal.rotate()?, ledger: ledger.read().clone() }
        };
        for (address, shard) in &mut checkpoint.ledger.shards {
            self.move_tail(*address, shard)?;
        }
        // Before saving, which can fail and yet take effect: later trims must know of these segments either way.
        ledger.write().adopt_segments(&checkpoint.ledger);
        checkpoint.save(folder)?;
        self.remove_journals_before(checkpoint.journal)
    }

    fn move_tail(&self, address: ShardAddress, shard: &mut Shard) -> Result<(), StoreError> {
        let Shared { folder, options, .. } = &*self.0;
        let takes = |segment: &Segment, entry: &Entry| {
            segment.groups == 0
                || segment.bytes < options.segment_bytes && entry.arrived - segment.first_arrived < SEGMENT_MICROSECONDS
        };
        while let Some((_, first)) = shard.tail.front() {
            let unfinished = shard.segments.pop_if(|last| takes(last, first));
            if shard.segments.is_empty() && unfinished.is_none() {
                folder.create_dir(&folder.shard(address))?;
            }
            let segment = unfinished.unwrap_or(Segment::starting_with(shard.tail_begin(), first));
            let mut open = OpenSegment::open(folder, address, segment, Access::Write)?;
            while let Some((journal, entry)) = shard.tail.pop_front_if(|(_, entry)| takes(&open.segment, entry)) {
                let bytes = journal.file.read_at(entry.offset, entry.label.size as usize);
                open.push(entry, &bytes.map_err(StoreError::disk("read", &journal.path))?)?;
            }
            shard.segments.push(open.sync()?);
            if unfinished.is_none() {
                folder.sync_dir(&folder.shard(address))?;
            }
        }
        Ok(())
    }

    fn trim(&self, logstore: LogstoreId, before: i64) -> Result<(), StoreError> {
        let is_tail_due = |shard: &Shard| shard.tail.front().is_some_and(|(_, entry)| entry.arrived < before);
        if self.0.ledger.read().shards_of(logstore).any(|(_, shard)| is_tail_due(shard)) {
            self.checkpoint()?;
        }
        let cut =
            |shard: &Shard| shard.segments.iter().rfind(|segment| segment.last_arrived < before).map(Segment::end);
        let cuts: Vec<(ShardAddress, Cursor)> = self
            .0
            .ledger
            .read()
            .shards_of(logstore)
            .filter_map(|(address, shard)| Some((*address, cut(shard)?)))
            .collect();
        if !cuts.is_empty() {
            self.record(cuts.iter().map(|&(address, cursor)| Operation::Trim(address, cursor)).collect())?;
        }
        cuts.into_iter().try_for_each(|(address, _)| self.sweep_shard(address))
    }

    fn delete(&self, logstore: LogstoreId) -> Result<(), StoreError> {
        self.record(vec![Operation::DeleteLogstore(logstore)])?;
        self.sweep_logstores()
    }

    fn record(&self, operations: Vec<Operation>) -> Result<(), StoreError> {
        self.0.write(operations, &[]).map_err(CommitError::into_cause)
    }

    /// Removes every file that the ledger does not name. `journal` is the checkpoint's.
    pub(super) fn sweep(&self, journal: u64) -> Result<(), StoreError> {
        self.remove_journals_before(journal)?;
        self.sweep_logstores()?;
        let addresses: Vec<_> = self.0.ledger.read().shards.keys().copied().collect();
        addresses.into_iter().try_for_each(|address| self.sweep_shard(address))
    }

    fn remove_journals_before(&self, first: u64) -> Result<(), StoreError> {
        let folder = &self.0.folder;
        let files = folder.numbered(&folder.journals())?;
        files.iter().filter(|(number, _)| *number < first).try_for_each(|(_, path)| folder.remove_file(path))
    }

    fn sweep_logstores(&self) -> Result<(), StoreError> {
        let folder = &self.0.folder;
        for (id, path) in folder.numbered(&folder.logstores())? {
            if self.0.ledger.read().shards_of(LogstoreId(id)).next().is_none() {
                folder.disk.remove_dir_all(&path).map_err(StoreError::disk("remove", &path))?;
            }
        }
        Ok(())
    }

    fn sweep_shard(&self, address: ShardAddress) -> Result<(), StoreError> {
        let folder = &self.0.folder;
        let kept: Vec<u64> = {
            let ledger = self.0.ledger.read();
            let segments = ledger.shards.get(&address).into_iter().flat_map(|shard| &shard.segments);
            segments.map(|segment| segment.begin.cursor.0).collect()
        };
        let files = folder.numbered(&folder.shard(address))?;
        files
            .iter()
            .filter(|(begin, _)| kept.binary_search(begin).is_err())
            .try_for_each(|(_, path)| folder.remove_file(path))
    }
}
