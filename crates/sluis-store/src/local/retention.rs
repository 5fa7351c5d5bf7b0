//! Which segments of a logstore may go.

use std::collections::BTreeMap;

use super::ledger::Ledger;
use crate::{Cursor, LogstoreId, Retention, ShardAddress};

/// For each shard that loses any, where it will begin.
pub(super) fn cuts(ledger: &Ledger, logstore: LogstoreId, retention: &Retention) -> BTreeMap<ShardAddress, Cursor> {
    let (mut size, mut expired) = (0, Vec::new());
    for (address, shard) in ledger.shards_of(logstore) {
        size += shard.tail.iter().map(|(_, entry)| u64::from(entry.label.size)).sum::<u64>();
        for segment in &shard.segments {
            size += segment.bytes;
            if segment.last_arrived < retention.arrived_before.as_microsecond() {
                let is_awaited = retention.unread.get(&address.shard).is_some_and(|&from| from < segment.end());
                expired.push((is_awaited, segment.last_arrived, segment.end(), *address, segment.bytes));
            }
        }
    }
    // Within a shard, that is the order of its segments.
    expired.sort_unstable();
    let mut cuts = BTreeMap::new();
    for (is_awaited, _, end, address, bytes) in expired {
        if is_awaited && size <= retention.max_bytes {
            break;
        }
        cuts.insert(address, end);
        size -= bytes;
    }
    cuts
}
