//! Writes a table's Parquet files and manifests.
//!
//! Data files lie side by side under random names. Manifests say which partition each belongs to, so no value of a
//! log ever becomes part of a path.

use arrow_array::RecordBatch;
use iceberg::spec::{DataFile, ManifestWriter, ManifestWriterBuilder, PartitionSpec, Struct};
use iceberg::table::Table;
use iceberg::writer::file_writer::{FileWriter, FileWriterBuilder, ParquetWriterBuilder};
use iceberg::{Error, ErrorKind, Result};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::WriterProperties;
use uuid::Uuid;

/// One file, of rows that are all in that partition. It keeps its thread busy.
pub(super) async fn write(table: &Table, partition: Struct, batches: Vec<RecordBatch>) -> Result<Vec<DataFile>> {
    let metadata = table.metadata();
    let properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
    let file = table.file_io().new_output(format!("{}/data/{}.parquet", metadata.location(), Uuid::new_v4()))?;
    let mut writer = ParquetWriterBuilder::new(properties, metadata.current_schema().clone()).build(file).await?;
    for batch in batches {
        writer.write(&batch).await?;
    }
    let described = writer.close().await?.into_iter().map(|mut file| {
        let built = file.partition(partition.clone()).partition_spec_id(metadata.default_partition_spec_id()).build();
        built.map_err(|cause| Error::new(ErrorKind::Unexpected, cause.to_string()))
    });
    described.collect()
}

pub(super) fn manifest_writer(table: &Table, snapshot_id: i64, spec: &PartitionSpec) -> Result<ManifestWriter> {
    let metadata = table.metadata();
    let file = table.file_io().new_output(format!("{}/metadata/{}-m0.avro", metadata.location(), Uuid::new_v4()))?;
    Ok(ManifestWriterBuilder::new(file, Some(snapshot_id), metadata.current_schema().clone(), spec.clone())
        .build_v2_data())
}
