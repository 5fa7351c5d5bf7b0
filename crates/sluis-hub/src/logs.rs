//! Writing log groups to a logstore, and reading them from its shards.

use std::net::IpAddr;
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use sluis_log::group::PackedGroup;
use sluis_store::{Append, Cursor, Page, ReadLimits, ShardAddress, ShardId};

use crate::{Action, HashKey, Hub, HubError, Principal, QualifiedName};

/// Where in a shard to begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// At the oldest group kept.
    Begin,
    /// At the next group to be written.
    End,
    /// At the first group that arrived then or later.
    At(Timestamp),
}

impl Hub {
    /// Stores a group durably, in the shard that holds the key, or else in any.
    pub async fn write(
        &self,
        who: &Principal,
        name: &QualifiedName,
        key: Option<HashKey>,
        group: PackedGroup,
        client: Option<IpAddr>,
    ) -> Result<(), HubError> {
        let logstore = self.logstore_for(who, Action::PostLogStoreLogs, name)?;
        let shard = logstore.shard_for(key, self.turn.fetch_add(1, Ordering::Relaxed));
        Ok(self.store.append(Append { shard, group, client }).await?)
    }

    /// The cursor of a place in a shard.
    pub async fn cursor(
        &self,
        who: &Principal,
        name: &QualifiedName,
        shard: ShardId,
        start: Start,
    ) -> Result<Cursor, HubError> {
        let shard = self.readable(who, name, shard)?;
        Ok(match start {
            Start::Begin => self.store.bounds(shard).await?.begin.cursor,
            Start::End => self.store.bounds(shard).await?.end.cursor,
            Start::At(time) => self.store.cursor_at(shard, time).await?,
        })
    }

    /// When the group at the cursor arrived. At the shard's end, that is now.
    pub async fn cursor_time(
        &self,
        who: &Principal,
        name: &QualifiedName,
        shard: ShardId,
        cursor: Cursor,
    ) -> Result<Timestamp, HubError> {
        let page = self.read(who, name, shard, cursor, ReadLimits { groups: 1, bytes: 0 }).await?;
        match page.groups.first() {
            Some(group) if group.cursor == cursor => Ok(group.arrived),
            None if cursor == page.bounds.end.cursor => Ok(self.clock.now()),
            _ => Err(HubError::NoCursor(cursor)),
        }
    }

    /// The groups from the cursor on, or from the oldest kept if that is later.
    pub async fn read(
        &self,
        who: &Principal,
        name: &QualifiedName,
        shard: ShardId,
        from: Cursor,
        limits: ReadLimits,
    ) -> Result<Page, HubError> {
        Ok(self.store.read(self.readable(who, name, shard)?, from, limits).await?)
    }

    fn readable(&self, who: &Principal, name: &QualifiedName, shard: ShardId) -> Result<ShardAddress, HubError> {
        self.logstore_for(who, Action::GetCursorOrData, name)?.address(shard)
    }
}
