//! Stages rows, and publishes them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use iceberg::spec::{
    FieldSummary, FormatVersion, ManifestContentType, ManifestFile, Operation, Schema, UNASSIGNED_SEQUENCE_NUMBER,
};
use iceberg::table::Table;
use serde::{Deserialize, Serialize};
use sluis_io::{Backoff, blocking};

use super::commit::{self, NewSnapshot, Size};
use super::{Catalog, Encoder, Layout, PartitionedRows, TableError, TableName, data_files, layout};

const COMMIT_ATTEMPTS: usize = 12;
/// How many files are written at once.
const PARALLEL_FILES: usize = 2;

/// Rows that are durable, and not yet in their table. It is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Staged {
    version: u32,
    table: TableName,
    table_id: String,
    /// Of the snapshot that it becomes.
    id: i64,
    /// What the table must say was published last.
    after: Option<i64>,
    manifest: String,
    manifest_bytes: i64,
    spec_id: i32,
    partitions: Option<Vec<FieldSummary>>,
    size: Size,
    /// How far the source has been read, for those who read the table.
    position: String,
}

/// Writes to one table under one name.
pub struct TableWriter {
    catalog: Catalog,
    name: TableName,
    /// As it was when the encoder was made.
    table: Table,
    encoder: Arc<Encoder>,
    /// The table's property that names what this writer published last.
    key: String,
    last: Option<i64>,
    held: Vec<PartitionedRows>,
    held_bytes: usize,
}

impl TableWriter {
    /// Makes the table, or adds to it the columns that it lacks. `published` is what this writer last published,
    /// as far as it knows.
    pub async fn open(
        catalog: Catalog,
        name: TableName,
        layout: Arc<Layout>,
        writer: &str,
        published: Option<&Staged>,
    ) -> Result<Self, TableError> {
        let mut table = catalog.load_or_create(&name, &layout).await?;
        if table.metadata().format_version() != FormatVersion::V2 {
            return Err(TableError::Misfit {
                table: name.to_string(),
                cause: "only format version 2 can be written".into(),
            });
        }
        // First, so that a mapping which does not fit changes nothing.
        Encoder::new(layout.clone(), &table)?;
        while let Some(schema) = widened(&table, &layout)? {
            let next = table.metadata().clone().into_builder(table.metadata_location().map(Into::into));
            catalog.swap(&table, &next.add_current_schema(schema)?.build()?.metadata).await?;
            table = catalog.load(&name).await?;
        }
        let (encoder, key) = (Arc::new(Encoder::new(layout, &table)?), format!("sluis.commit.{writer}"));
        let known = published.filter(|staged| staged.table_id == table.metadata().uuid().to_string());
        let last = known.map(|staged| staged.id).or_else(|| super::expiry::property(table.metadata(), &key));
        Ok(Self { catalog, name, table, encoder, key, last, held: Vec::new(), held_bytes: 0 })
    }

    /// What makes the rows.
    pub fn encoder(&self) -> &Arc<Encoder> {
        &self.encoder
    }

    /// Holds rows in memory until they are staged.
    pub fn hold(&mut self, rows: PartitionedRows) {
        self.held_bytes += rows.batch.get_array_memory_size() + 128 * rows.partitions.len();
        self.held.push(rows);
    }

    /// How much memory they take.
    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    /// Writes the rows that are held, a file for each partition.
    pub async fn stage(&mut self, position: String) -> Result<Staged, TableError> {
        let mut partitions: HashMap<_, Vec<_>> = HashMap::new();
        for PartitionedRows { batch, partitions: parts } in self.held.drain(..) {
            let batch = Arc::new(batch);
            parts
                .into_iter()
                .for_each(|(partition, rows)| partitions.entry(partition).or_default().push((batch.clone(), rows)));
        }
        self.held_bytes = 0;
        let (metadata, id) = (self.table.metadata(), commit::new_snapshot_id());
        let writes = futures::stream::iter(partitions).map(|(partition, parts)| {
            let (table, runtime) = (self.table.clone(), tokio::runtime::Handle::current());
            let batches = parts.into_iter().map(|(batch, rows)| batch.slice(rows.start, rows.len())).collect();
            blocking(move || runtime.block_on(data_files::write(&table, partition, batches)))
        });
        let files: Vec<_> = writes.buffer_unordered(PARALLEL_FILES).try_concat().await?;

        let (mut manifest, mut size) =
            (data_files::manifest_writer(&self.table, id, metadata.default_partition_spec())?, [0; 3]);
        for file in files {
            size = [size[0] + 1, size[1] + file.record_count(), size[2] + file.file_size_in_bytes()];
            manifest.add_file(file, UNASSIGNED_SEQUENCE_NUMBER)?;
        }
        let manifest = manifest.write_manifest_file().await?;
        Ok(Staged {
            version: 1,
            table: self.name.clone(),
            table_id: metadata.uuid().to_string(),
            id,
            after: self.last,
            manifest: manifest.manifest_path,
            manifest_bytes: manifest.manifest_length,
            spec_id: manifest.partition_spec_id,
            partitions: manifest.partitions,
            size,
            position,
        })
    }

    /// Adds staged rows to their table, unless they are in it already.
    pub async fn publish(&mut self, staged: &Staged) -> Result<(), TableError> {
        let mut backoff = Backoff::new(Duration::from_millis(10), Duration::from_secs(1));
        for _ in 0..COMMIT_ATTEMPTS {
            let table = self.catalog.load(&staged.table).await?;
            let last = super::expiry::property(table.metadata(), &self.key);
            let is_same_table = table.metadata().uuid().to_string() == staged.table_id;
            if is_same_table && last != Some(staged.id) && last != staged.after {
                return Err(TableError::Fenced(staged.table.clone()));
            }
            if last == Some(staged.id)
                || commit::commit(&self.catalog, &table, self.snapshot(&table, staged).await?).await?
            {
                self.last = if staged.table == self.name { Some(staged.id) } else { self.last };
                return Ok(());
            }
            backoff.wait().await;
        }
        Err(TableError::Contended(staged.table.clone()))
    }

    async fn snapshot(&self, table: &Table, staged: &Staged) -> Result<NewSnapshot, TableError> {
        if table.metadata().uuid().to_string() != staged.table_id {
            // It was dropped and made again. The files may be gone, and their columns may mean others now.
            let schema = table.manifest_reader().read(&staged.manifest_file()).await?.metadata().schema().clone();
            if schema.as_struct() != table.metadata().current_schema().as_struct() {
                let cause = format!("it was replaced while {} rows were on their way to it", staged.size[1]);
                return Err(TableError::Misfit { table: staged.table.to_string(), cause });
            }
        }
        let manifests = [staged.manifest_file()].into_iter().chain(commit::manifests(table).await?).collect();

        let properties =
            [(self.key.clone(), staged.id.to_string()), (format!("{}.position", self.key), staged.position.clone())];
        Ok(NewSnapshot {
            id: staged.id,
            operation: Operation::Append,
            manifests,
            added: staged.size,
            properties: properties.into(),
        })
    }
}

impl Staged {
    fn manifest_file(&self) -> ManifestFile {
        ManifestFile {
            manifest_path: self.manifest.clone(),
            manifest_length: self.manifest_bytes,
            partition_spec_id: self.spec_id,
            content: ManifestContentType::Data,
            sequence_number: UNASSIGNED_SEQUENCE_NUMBER,
            min_sequence_number: UNASSIGNED_SEQUENCE_NUMBER,
            added_snapshot_id: self.id,
            added_files_count: Some(self.size[0] as u32),
            existing_files_count: Some(0),
            deleted_files_count: Some(0),
            added_rows_count: Some(self.size[1]),
            existing_rows_count: Some(0),
            deleted_rows_count: Some(0),
            partitions: self.partitions.clone(),
            key_metadata: None,
            first_row_id: None,
        }
    }
}

/// The table's schema with the columns that it lacks, if it lacks any. They are optional, as older rows lack them too.
fn widened(table: &Table, layout: &Layout) -> Result<Option<Schema>, TableError> {
    let (schema, next_id) = (table.metadata().current_schema(), table.metadata().last_column_id() + 1);
    let lacking = layout.mapping.columns().iter().filter(|column| schema.field_by_name(&column.name).is_none());
    let added = lacking
        .zip(next_id..)
        .map(|(column, id)| iceberg::spec::NestedField { required: false, ..layout::field(column, id) });
    let added: Vec<_> = added.map(Arc::new).collect();
    Ok((!added.is_empty()).then(|| Schema::clone(schema).into_builder().with_fields(added).build()).transpose()?)
}
