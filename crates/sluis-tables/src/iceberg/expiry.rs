//! Which snapshots a table no longer keeps. The table's own properties decide, as for any other engine.

use std::collections::{HashMap, HashSet};

use iceberg::spec::{SnapshotRef, SnapshotReference, TableMetadata};
use serde::Deserialize;

use super::TableError;

const MIN_SNAPSHOTS: &str = "history.expire.min-snapshots-to-keep";
const MAX_AGE: &str = "history.expire.max-snapshot-age-ms";
pub(super) const DELETES_OLD_METADATA: &str = "write.metadata.delete-after-commit.enabled";
const DEFAULT_MAX_AGE_MS: i64 = 5 * 24 * 3_600_000;

/// Those of a table that Sluis makes. It commits so often that history is better bounded by count than by age.
pub(super) const PROPERTIES: [(&str, &str); 4] = [
    (MIN_SNAPSHOTS, "50"),
    (MAX_AGE, "1"),
    (DELETES_OLD_METADATA, "true"),
    ("write.metadata.previous-versions-max", "10"),
];

pub(super) fn property<T: std::str::FromStr>(metadata: &TableMetadata, name: &str) -> Option<T> {
    metadata.properties().get(name)?.to_lowercase().parse().ok()
}

/// The snapshots to drop as one more is added. All that a tag or another branch leads to is kept.
pub(super) fn expired(metadata: &TableMetadata, now_ms: i64) -> Result<Vec<SnapshotRef>, TableError> {
    #[derive(Deserialize)]
    struct References {
        #[serde(default)]
        refs: HashMap<String, SnapshotReference>,
    }
    let count = property(metadata, MIN_SNAPSHOTS).unwrap_or(1_usize).saturating_sub(1).max(1);
    let oldest_ms = now_ms.saturating_sub(property(metadata, MAX_AGE).unwrap_or(DEFAULT_MAX_AGE_MS));
    if metadata.snapshots().len() <= count || property(metadata, "gc.enabled") == Some(false) {
        return Ok(Vec::new());
    }
    let mut kept = HashSet::new();
    // The library shows the references in no other way.
    for (name, reference) in References::deserialize(serde_json::to_value(metadata)?)?.refs {
        let parent = |child: &&SnapshotRef| metadata.snapshot_by_id(child.parent_snapshot_id()?);
        let line = std::iter::successors(metadata.snapshot_by_id(reference.snapshot_id), parent);
        let length = if name == iceberg::spec::MAIN_BRANCH {
            count
        } else if reference.is_branch() {
            usize::MAX
        } else {
            1
        };
        kept.extend(line.take(length).map(|snapshot| snapshot.snapshot_id()));
    }
    let is_expired =
        |snapshot: &&SnapshotRef| snapshot.timestamp_ms() < oldest_ms && !kept.contains(&snapshot.snapshot_id());
    Ok(metadata.snapshots().filter(is_expired).cloned().collect())
}
