//! The catalog that says where each table's current metadata is.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use iceberg::spec::TableMetadata;
use iceberg::table::Table;
use iceberg::{Catalog as _, CatalogBuilder, ErrorKind, MetadataLocation, NamespaceIdent, TableCreation, TableIdent};
use iceberg_catalog_sql::{SqlBindStyle, SqlCatalog, SqlCatalogBuilder};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use sluis_io::{RealDisk, disk};
use sqlx::AnyPool;

use super::local_storage::LocalStorage;
use super::{Layout, TableError, expiry};

const NAME: &str = "sluis";
const DATABASE: &str = "catalog.db";
/// The property that says in which warehouse Sluis made a table.
const HOME: &str = "sluis.warehouse";

/// `NAMESPACE.TABLE`. Its parts are safe as the names of folders.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TableName(String);

impl FromStr for TableName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_part = |part: &str| {
            (1..=128).contains(&part.len()) && part.chars().all(|next| next.is_alphanumeric() || "_-".contains(next))
        };
        let is_valid = text.contains('.') && text.split('.').all(is_part);
        is_valid.then(|| Self(text.into())).ok_or_else(|| {
            format!("{text:?} cannot name a table: write NAMESPACE.TABLE, of letters, digits, `_` and `-`")
        })
    }
}

impl TryFrom<String> for TableName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl TableName {
    fn ident(&self) -> iceberg::Result<TableIdent> {
        TableIdent::from_strs(self.0.split('.'))
    }
}

/// An SQL catalog in a warehouse folder, as pyiceberg's `SqlCatalog` reads it.
pub struct Catalog {
    tables: SqlCatalog,
    /// For commits. The library's own would rebase a stale one, and so write its rows twice.
    database: AnyPool,
    warehouse: String,
}

impl Catalog {
    /// Whether this folder has a catalog.
    pub fn exists_in(warehouse: &Path) -> bool {
        warehouse.join(DATABASE).exists()
    }

    /// Opens the catalog in this folder, or makes it.
    pub async fn open(warehouse: &Path) -> Result<Self, TableError> {
        // Two that make the catalog's tables at once would get in each other's way.
        static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let _turn = ONE_AT_A_TIME.lock().await;
        disk::create_dir_all(&RealDisk, warehouse)?;
        let warehouse = warehouse.canonicalize()?.into_os_string().into_string();
        let warehouse =
            warehouse.map_err(|path| std::io::Error::other(format!("the path {} is not UTF-8", path.display())))?;
        let uri =
            format!("sqlite:{}?mode=rwc", utf8_percent_encode(&format!("{warehouse}/{DATABASE}"), NON_ALPHANUMERIC));
        let builder =
            SqlCatalogBuilder::default().uri(&uri).warehouse_location(&warehouse).sql_bind_style(SqlBindStyle::QMark);
        let tables = builder.with_storage_factory(Arc::new(LocalStorage)).load(NAME, HashMap::new()).await?;
        let database = sqlx::any::AnyPoolOptions::new().max_connections(1).connect(&uri).await?;
        // SQLite commits by deleting its journal, and only at this level does it sync that.
        sqlx::query("PRAGMA synchronous = EXTRA").execute(&database).await?;
        Ok(Self { tables, database, warehouse })
    }

    pub(super) async fn load(&self, name: &TableName) -> Result<Table, TableError> {
        match self.tables.load_table(&name.ident()?).await {
            Err(error) if error.kind() == ErrorKind::TableNotFound => {
                let listed = "SELECT table_namespace || '.' || table_name FROM iceberg_tables WHERE catalog_name = $1 ORDER BY 1";
                let known = sqlx::query_scalar(listed).bind(NAME).fetch_all(&self.database).await?;
                Err(TableError::Missing { name: name.clone(), known })
            }
            loaded => Ok(loaded?),
        }
    }

    /// The table, to write to. If there is none it is made, with its namespace.
    pub(super) async fn load_or_create(&self, name: &TableName, layout: &Layout) -> Result<Table, TableError> {
        let table = match self.load(name).await {
            Err(TableError::Missing { .. }) => self.create(name, layout).await?,
            loaded => loaded?,
        };
        let is_elsewhere =
            |home: &&String| Path::new(home).canonicalize().ok().is_none_or(|home| home != self.warehouse);
        match table.metadata().properties().get(HOME).filter(is_elsewhere) {
            Some(home) => Err(TableError::Moved { table: name.clone(), home: home.clone() }),
            None => Ok(table),
        }
    }

    async fn create(&self, name: &TableName, layout: &Layout) -> Result<Table, TableError> {
        let ident = name.ident()?;
        let namespace: &NamespaceIdent = ident.namespace();
        if !self.tables.namespace_exists(namespace).await? {
            self.tables.create_namespace(namespace, HashMap::new()).await?;
        }
        let properties = expiry::PROPERTIES.into_iter().chain([(HOME, self.warehouse.as_str())]);
        let creation = TableCreation::builder()
            .name(ident.name().into())
            .schema(layout.schema.clone())
            .partition_spec(layout.partitioning.clone())
            .properties(properties.map(|(key, value)| (key.into(), value.into())));
        Ok(self.tables.create_table(namespace, creation.build()).await?)
    }

    /// Makes `metadata` the table's, if `base` still is. Says whether it was.
    pub(super) async fn swap(&self, base: &Table, metadata: &TableMetadata) -> Result<bool, TableError> {
        let (old, ident) = (base.metadata_location_result()?, base.identifier());
        let new = MetadataLocation::from_str(old)?.with_next_version().try_with_new_metadata(metadata)?;
        metadata.write_to(base.file_io(), &new).await?;
        let update = "UPDATE iceberg_tables SET metadata_location = $1, previous_metadata_location = $2 \
                      WHERE catalog_name = $3 AND table_namespace = $4 AND table_name = $5 AND metadata_location = $2";
        let update = sqlx::query(update)
            .bind(new.to_string())
            .bind(old)
            .bind(NAME)
            .bind(ident.namespace().join("."))
            .bind(ident.name());
        let is_done = update.execute(&self.database).await?.rows_affected() == 1;
        if !is_done {
            base.file_io().delete(new.to_string()).await?;
        }
        Ok(is_done)
    }
}
