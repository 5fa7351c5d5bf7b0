//! A logstore of this hub as a job's source. Its position is a mark for each shard, under the logstore's id, so a
//! logstore that is made again is read from its start.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use sluis_hub::{Action, Hub, Logstore, Principal, QualifiedName};
use sluis_log::{Arena, Chunk, Decoded, Field, Needs, Unreadable, group, reserved};
use sluis_store::{Envelope, Mark, ReadLimits, ShardAddress};

use crate::{ConnectorError, JobError, PIECE_BYTES, Piece, Position, SourceReader};

/// How long it may take to notice a new shard, or a deleted logstore.
const RECHECK: Duration = Duration::from_secs(1);

pub(crate) struct LogstoreReader {
    hub: Arc<Hub>,
    who: Principal,
    name: QualifiedName,
    position: Position,
    /// Logs are told when they arrived.
    tags_arrival: bool,
    /// The shards take turns.
    turn: usize,
}

fn key(shard: ShardAddress) -> String {
    format!("shard/{}/{}", shard.logstore, shard.shard)
}

impl LogstoreReader {
    pub(crate) fn new(
        hub: Arc<Hub>,
        who: Principal,
        name: QualifiedName,
        position: Position,
        tags_arrival: bool,
    ) -> Self {
        Self { hub, who, name, position, tags_arrival, turn: 0 }
    }

    /// Each shard, with how far it has been read, if it has been.
    fn shards(&self) -> Result<Vec<(ShardAddress, Option<Mark>)>, JobError> {
        let logstore = self.hub.logstore_for(&self.who, Action::GetCursorOrData, &self.name)?;
        let Logstore { id, shards, .. } = &*logstore;
        let with_mark =
            |shard| Ok((shard, self.position.get(&key(shard)).map(|mark| serde_json::from_str(mark)).transpose()?));
        shards.iter().map(|shard| with_mark(ShardAddress::new(*id, shard.id))).collect()
    }

    /// How many logs are still to be read.
    pub(crate) async fn backlog(&self) -> Result<u64, JobError> {
        let mut logs = 0;
        for (shard, mark) in self.shards()? {
            let bounds = self.hub.store().bounds(shard).await?;
            logs += bounds.end.logs.saturating_sub(mark.unwrap_or_default().logs.max(bounds.begin.logs));
        }
        Ok(logs)
    }
}

#[async_trait]
impl SourceReader for LogstoreReader {
    async fn next(&mut self) -> Result<Option<Piece>, ConnectorError> {
        let shards = self.shards()?;
        for _ in 0..shards.len() {
            self.turn += 1;
            let (shard, mark) = shards[self.turn % shards.len()];
            let limits = ReadLimits { groups: usize::MAX, bytes: PIECE_BYTES };
            let page = self.hub.store().read(shard, mark.unwrap_or_default().cursor, limits).await?;
            let missed = mark.map_or(0, |mark| page.bounds.begin.logs.saturating_sub(mark.logs));
            // A shard gets its mark even while it is empty, so that logs which expire unread are counted.
            let Some(end) =
                page.groups.last().map(Envelope::end).or((mark.is_none() || missed > 0).then_some(page.bounds.end))
            else {
                continue;
            };
            let (end, origin) = (serde_json::to_string(&end)?, format!("{}, shard {}", self.name, shard.shard));
            self.position.insert(key(shard), end.clone());
            let groups = Groups {
                stored: page.groups,
                raw: OnceLock::new(),
                origin: origin.clone(),
                tags_arrival: self.tags_arrival,
            };
            let (chunk, advance) = (Some(Box::new(groups) as _), vec![(key(shard), Some(end))]);
            return Ok(Some(Piece { chunk, origin, lane: shard.shard.0.into(), advance, missed }));
        }
        Ok(None)
    }

    async fn wait(&mut self) {
        let shards = self.shards().unwrap_or_default();
        let cursors: Vec<_> =
            shards.into_iter().map(|(shard, mark)| (shard, mark.unwrap_or_default().cursor)).collect();
        let _ = tokio::time::timeout(RECHECK, self.hub.store().wait(&cursors)).await;
    }
}

struct Groups {
    stored: Vec<Envelope>,
    raw: OnceLock<Vec<Result<Vec<u8>, String>>>,
    origin: String,
    tags_arrival: bool,
}

impl Chunk for Groups {
    fn decode<'a>(&'a self, arena: &'a Arena, needs: &Needs) -> Decoded<'a> {
        let unpack = |stored: &Envelope| stored.group.unpack().map(Into::into).map_err(|cause| cause.to_string());
        let mut decoded = Decoded::default();
        for (stored, raw) in self.stored.iter().zip(self.raw.get_or_init(|| self.stored.iter().map(unpack).collect())) {
            let arrival = self.tags_arrival.then(|| &*arena.alloc_str(&stored.arrived.as_second().to_string()));
            let extra = arrival.map(|seconds| Field::new(reserved::RECEIVE_TIME, seconds));
            let read = raw.as_ref().map_err(String::clone).and_then(|raw| {
                group::decode(raw, extra.as_slice(), arena, needs, &mut decoded.logs).map_err(|cause| cause.to_string())
            });
            if let Err(reason) = read {
                decoded.unreadable.push(Unreadable {
                    origin: &self.origin,
                    line: None,
                    reason,
                    bytes: &stored.group.bytes,
                });
            }
        }
        decoded
    }

    fn size(&self) -> usize {
        self.stored.iter().map(|stored| stored.group.raw_size as usize).sum()
    }
}
