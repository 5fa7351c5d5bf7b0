//! The Iceberg sink.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sluis_jobs::{
    ConnectorError, Encoded, Encoder, Intent, Payload, Position, Rejection, Sink, SinkContext, SinkWriter,
};
use sluis_log::{Arena, Batch, Needs};
use sluis_tables::iceberg::{self, Catalog, Layout, Staged, TableName, TableWriter};

/// A position that is longer, such as that of many files, is not copied to the table.
const MAX_POSITION_BYTES: usize = 4096;

/// An Iceberg table.
#[derive(Clone, Debug)]
pub struct IcebergSink {
    /// The folder of the catalog and its tables.
    pub warehouse: PathBuf,
    /// It is made if it does not exist.
    pub table: TableName,
    /// Its columns and partitions.
    pub layout: Arc<Layout>,
    /// How long rows may wait for more.
    pub commit_delay: Duration,
    /// How much memory they may take meanwhile.
    pub commit_bytes: usize,
}

struct Writer {
    table: TableWriter,
    commit_delay: Duration,
    commit_bytes: usize,
}

struct RowEncoder(Arc<iceberg::Encoder>);

fn staged(intent: &Intent) -> serde_json::Result<Staged> {
    serde_json::from_slice(&intent.0)
}

#[async_trait]
impl Sink for IcebergSink {
    async fn open(&self, context: SinkContext<'_>) -> Result<Box<dyn SinkWriter>, ConnectorError> {
        let Self { warehouse, table, layout, commit_delay, commit_bytes } = self.clone();
        // If it does not parse, the target was another kind of sink then.
        let published = context.published.and_then(|intent| staged(intent).ok());
        let table =
            TableWriter::open(Catalog::open(&warehouse).await?, table, layout, context.writer, published.as_ref())
                .await?;
        Ok(Box::new(Writer { table, commit_delay, commit_bytes }))
    }
}

#[async_trait]
impl SinkWriter for Writer {
    fn encoder(&self) -> Arc<dyn Encoder> {
        Arc::new(RowEncoder(self.table.encoder().clone()))
    }

    fn max_delay(&self) -> Duration {
        self.commit_delay
    }

    async fn write(&mut self, payload: Payload) -> Result<(), ConnectorError> {
        payload.into_inner().map(|rows| self.table.hold(rows))
    }

    fn is_full(&self) -> bool {
        self.table.held_bytes() >= self.commit_bytes
    }

    async fn prepare(&mut self, position: &Position) -> Result<Intent, ConnectorError> {
        let position = Some(serde_json::to_string(position)?).filter(|json| json.len() <= MAX_POSITION_BYTES);
        Ok(Intent(serde_json::to_vec(&self.table.stage(position.unwrap_or_default()).await?)?))
    }

    async fn publish(&mut self, intent: &Intent) -> Result<(), ConnectorError> {
        Ok(self.table.publish(&staged(intent)?).await?)
    }
}

impl Encoder for RowEncoder {
    fn needs(&self) -> Needs {
        self.0.mapping().needs()
    }

    fn needs_arrival(&self) -> bool {
        self.0.mapping().needs_arrival()
    }

    fn encode<'a>(&self, logs: &Batch<'a>, arena: &'a Arena) -> Result<Encoded, ConnectorError> {
        let (rows, dirty) = self.0.encode(logs, arena)?;
        let rejected = dirty.into_iter().map(|(index, reason)| Rejection { index, reason }).collect();
        Ok(Encoded { payload: Payload::new(rows), rejected })
    }
}
