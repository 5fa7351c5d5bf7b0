//! Pulls a remote logstore. The position is each shard's cursor, so every log is read exactly once.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use sluis_jobs::{ConnectorError, Mode, Piece, Position, Source, SourceReader};
use sluis_log::{Arena, Chunk, Decoded, Needs, Unreadable, group};
use sluis_protocol::client::{Client, Pulled};

use super::RemoteLogstore;

const POLL: Duration = Duration::from_millis(500);

struct Reader {
    remote: RemoteLogstore,
    client: Client,
    position: Position,
    /// The shards that are yet to have their turn in this round.
    waiting: Vec<(u32, String)>,
}

#[async_trait]
impl Source for RemoteLogstore {
    async fn open(&self, position: Position, _: Mode) -> Result<Box<dyn SourceReader>, ConnectorError> {
        Ok(Box::new(Reader { remote: self.clone(), client: self.connect()?, position, waiting: Vec::new() }))
    }
}

impl Reader {
    async fn finish_round(&mut self) -> Result<Option<Piece>, ConnectorError> {
        while let Some((shard, key)) = self.waiting.pop() {
            let cursor = match self.position.get(&key) {
                Some(cursor) => cursor.clone(),
                None => self.client.cursor(self.remote.parts(), shard, "begin").await?,
            };
            let Pulled { list, next } = self.client.pull(self.remote.parts(), shard, &cursor, None, None).await?;
            self.position.insert(key.clone(), next.clone());
            if next != cursor {
                let origin = format!("{} at {}, shard {shard}", self.remote.name, self.remote.login.endpoint);
                let chunk = Some(Box::new(GroupList { list, origin: origin.clone() }) as _);
                return Ok(Some(Piece {
                    chunk,
                    origin,
                    lane: shard.into(),
                    advance: vec![(key, Some(next))],
                    missed: 0,
                }));
            }
        }
        Ok(None)
    }
}

#[async_trait]
impl SourceReader for Reader {
    async fn next(&mut self, _: usize) -> Result<Option<Piece>, ConnectorError> {
        if let Some(piece) = self.finish_round().await? {
            return Ok(Some(piece));
        }
        // With its time of making, so that a logstore that is made again is read from its start.
        let shards = self.client.shards(self.remote.parts()).await?.into_iter().rev();
        self.waiting = shards
            .map(|shard| {
                (shard.shard_id, format!("remote/{}/{}/{}", self.remote.name, shard.shard_id, shard.create_time))
            })
            .collect();
        self.finish_round().await
    }

    async fn wait(&mut self) {
        tokio::time::sleep(POLL).await;
    }
}

struct GroupList {
    list: Bytes,
    origin: String,
}

impl Chunk for GroupList {
    fn decode<'a>(&'a self, arena: &'a Arena, needs: &Needs) -> Decoded<'a> {
        let mut decoded = Decoded::default();
        for raw in group::split_list(&self.list).unwrap_or_else(|_| vec![&self.list]) {
            let cause = group::decode(raw, &[], arena, needs, &mut decoded.logs).err();
            decoded.unreadable.extend(cause.map(|cause| Unreadable {
                origin: &self.origin,
                line: None,
                reason: cause.to_string(),
                bytes: raw,
            }));
        }
        decoded
    }

    fn size(&self) -> usize {
        self.list.len()
    }
}
