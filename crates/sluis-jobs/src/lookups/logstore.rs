//! A logstore of this hub as a rule's table.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use sluis_hub::{Action, Hub, Principal, QualifiedName};
use sluis_io::blocking;
use sluis_log::{Arena, Batch, Needs, group};
use sluis_rules::request::{Logstore, Schedule};
use sluis_rules::{Request, RowSelection, Supply, Table, TableBuilder};
use sluis_store::{Cursor, Envelope, LogstoreId, ReadLimits, ShardAddress};

use super::{Loader, Opened, Provider};
use crate::{ConnectorError, PIECE_BYTES};

/// Serves logstores with a job's rights, and leaves the rest to another.
pub(crate) struct WithLogstores {
    pub(crate) hub: Arc<Hub>,
    pub(crate) who: Principal,
    pub(crate) others: Arc<dyn Provider>,
}

impl Provider for WithLogstores {
    fn open(&self, request: &Request) -> Result<Opened, ConnectorError> {
        let Request::Logstore(request) = request else { return self.others.open(request) };
        let (hub, who, name) = (self.hub.clone(), self.who.clone(), request.name.parse()?);
        let from = request.from.map_or(Ok(hub.clock().now()), Timestamp::from_second)?;
        let to = request.to.map_or(Ok(Timestamp::MAX), Timestamp::from_second)?;
        Ok(Opened::Whole(Box::new(Puller { hub, who, name, request: request.clone(), arrivals: from..to, held: None })))
    }
}

struct Puller {
    hub: Arc<Hub>,
    who: Principal,
    name: QualifiedName,
    request: Logstore,
    arrivals: std::ops::Range<Timestamp>,
    held: Option<Held>,
}

#[derive(Clone)]
struct Held {
    table: Arc<Table>,
    logstore: LogstoreId,
    cursors: BTreeMap<ShardAddress, Cursor>,
    /// When the first of its logs arrived.
    oldest: Option<Timestamp>,
}

#[async_trait]
impl Loader for Puller {
    async fn load(&mut self) -> Result<Option<Supply>, ConnectorError> {
        let (logstore, store) =
            (self.hub.logstore_for(&self.who, Action::GetCursorOrData, &self.name)?, self.hub.store());
        let expired = self.request.ttl.map(|ttl| self.hub.clock().now().saturating_sub(ttl)).transpose()?;
        let from = self.arrivals.start.max(expired.unwrap_or(Timestamp::MIN));
        // Rows do not know their ages, so once one is too old the table is made anew.
        let held = self
            .held
            .clone()
            .filter(|held| held.logstore == logstore.id && held.oldest.is_none_or(|oldest| oldest >= from));
        let (mut cursors, mut groups) = (BTreeMap::new(), Vec::new());
        for shard in logstore.shards.iter().map(|shard| ShardAddress::new(logstore.id, shard.id)) {
            let mut cursor = match held.as_ref().and_then(|held| held.cursors.get(&shard)) {
                Some(cursor) => *cursor,
                None => store.cursor_at(shard, from).await?,
            };
            let end = store.cursor_at(shard, self.arrivals.end).await?;
            while cursor < end {
                let page = store.read(shard, cursor, ReadLimits { groups: usize::MAX, bytes: PIECE_BYTES }).await?;
                groups.extend(page.groups.into_iter().filter(|group| self.arrivals.contains(&group.arrived)));
                cursor = page.next;
            }
            cursors.insert(shard, cursor);
        }
        groups.sort_by_key(|group| group.arrived);
        let oldest = held.as_ref().and_then(|held| held.oldest).or(groups.first().map(|group| group.arrived));
        let (selection, old) = (self.request.selection.clone(), held.map(|held| held.table));
        let before = old.clone();
        let new = blocking(move || rows(&selection, &groups, before.as_deref())).await?.map(Arc::new);
        self.held = new.clone().or(old).map(|table| Held { table, logstore: logstore.id, cursors, oldest });
        Ok(new.map(Supply::Table))
    }

    fn schedule(&self) -> Schedule {
        let schedule = self.request.schedule;
        Schedule { interval: schedule.interval.filter(|_| self.request.to.is_none()), ..schedule }
    }
}

/// `old` with these logs, unless they change nothing.
fn rows(selection: &RowSelection, groups: &[Envelope], old: Option<&Table>) -> Result<Option<Table>, ConnectorError> {
    let mut table = TableBuilder::new(selection, &[])?;
    for stored in groups {
        let (raw, arena, mut logs) = (stored.group.unpack()?, Arena::new(), Batch::new());
        group::decode(&raw, &[], &arena, &Needs::All, &mut logs)?;
        for log in logs.iter() {
            let fields = log.fields().iter().filter_map(|field| Some((field.name, field.value?)));
            let (names, cells): (Vec<_>, Vec<_>) = fields
                .map(|(name, value)| (String::from_utf8_lossy(name).into_owned(), String::from_utf8_lossy(value)))
                .unzip();
            table.push(&names, &Vec::from_iter(cells.iter().map(AsRef::as_ref)))?;
        }
    }
    Ok(match old {
        Some(old) => table.apply_to(old)?,
        None => Some(table.finish()?),
    })
}
