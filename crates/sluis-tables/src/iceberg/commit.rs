//! Adds a snapshot to a table, only if the table is still as it was loaded.

use std::collections::HashMap;

use iceberg::spec::{MAIN_BRANCH, ManifestFile, ManifestListWriter, Operation, Snapshot, Summary};
use iceberg::table::Table;
use jiff::Timestamp;
use uuid::Uuid;

use super::{Catalog, TableError, expiry};

/// What a summary counts, by the ends of its keys.
const MEASURES: [&str; 3] = ["data-files", "records", "files-size"];

/// Files, rows and bytes.
pub(super) type Size = [u64; 3];

pub(super) struct NewSnapshot {
    pub(super) id: i64,
    pub(super) operation: Operation,
    /// All of them, new and old.
    pub(super) manifests: Vec<ManifestFile>,
    pub(super) added: Size,
    /// Set on the table, where they outlive the snapshot, and copied to the snapshot.
    pub(super) properties: HashMap<String, String>,
}

pub(super) fn new_snapshot_id() -> i64 {
    rand::random_range(1..i64::MAX)
}

/// Those of the current snapshot.
pub(super) async fn manifests(table: &Table) -> iceberg::Result<Vec<ManifestFile>> {
    let Some(snapshot) = table.metadata().current_snapshot() else { return Ok(Vec::new()) };
    Ok(table.manifest_list_reader(snapshot).load().await?.consume_entries().into_iter().collect())
}

/// Says whether it was done. Old snapshots expire in the same commit.
pub(super) async fn commit(catalog: &Catalog, base: &Table, new: NewSnapshot) -> Result<bool, TableError> {
    let (old, io) = (base.metadata(), base.file_io());
    let (parent, sequence_number) = (old.current_snapshot_id(), old.next_sequence_number());
    let list = format!("{}/metadata/snap-{}-0-{}.avro", old.location(), new.id, Uuid::new_v4());
    let summary = summary(base, &new);
    let mut writer = ManifestListWriter::v2(io.new_output(&list)?.writer().await?, new.id, parent, sequence_number);
    writer.add_manifests(new.manifests.into_iter())?;
    writer.close().await?;

    let now_ms = Timestamp::now().as_millisecond().max(old.last_updated_ms());
    let snapshot = Snapshot::builder()
        .with_snapshot_id(new.id)
        .with_parent_snapshot_id(parent)
        .with_sequence_number(sequence_number)
        .with_timestamp_ms(now_ms)
        .with_manifest_list(&list)
        .with_summary(summary)
        .with_schema_id(old.current_schema_id());
    let expired = expiry::expired(old, now_ms)?;
    let next = (old.clone().into_builder(base.metadata_location().map(Into::into)))
        .remove_snapshots(&Vec::from_iter(expired.iter().map(|snapshot| snapshot.snapshot_id())))
        .set_branch_snapshot(snapshot.build(), MAIN_BRANCH)?
        .set_properties(new.properties)?
        .build()?;
    if !catalog.swap(base, &next.metadata).await? {
        io.delete(&list).await?;
        return Ok(false);
    }
    let old_metadata =
        next.expired_metadata_logs.iter().filter(|_| expiry::property(old, expiry::DELETES_OLD_METADATA) == Some(true));
    for unused in old_metadata
        .map(|log| log.metadata_file.as_str())
        .chain(expired.iter().map(|snapshot| snapshot.manifest_list()))
    {
        if let Err(error) = io.delete(unused).await {
            tracing::warn!("an unused file stays: {error}");
        }
    }
    Ok(true)
}

fn summary(base: &Table, new: &NewSnapshot) -> Summary {
    let mut entries = new.properties.clone();
    let before = |key: &str| match base.metadata().current_snapshot() {
        Some(parent) => parent.summary().additional_properties.get(key)?.parse::<u64>().ok(),
        None => Some(0),
    };
    for (measure, added) in MEASURES.into_iter().zip(new.added) {
        entries.insert(format!("added-{measure}"), added.to_string());
    }
    let others = ["delete-files", "position-deletes", "equality-deletes"].map(|measure| (measure, 0));
    for (measure, added) in MEASURES.into_iter().zip(new.added).chain(others) {
        let key = format!("total-{measure}");
        entries.extend(before(&key).map(|total| (key, (total + added).to_string())));
    }
    Summary { operation: new.operation.clone(), additional_properties: entries }
}
