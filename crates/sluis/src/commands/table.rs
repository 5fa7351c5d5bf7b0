//! `sluis table`: looks at the tables of a data folder, also while a hub writes to them.

use std::io::{self, Write};

use anyhow::anyhow;
use serde_json::{Map, Value, json};
use sluis_tables::iceberg::{Catalog, Sample, TableError, TableName};

use super::options::DataOptions;
use crate::failure::{Failure, OrRefuse};
use crate::progress::counted;
use crate::{grid, node};

#[derive(clap::Subcommand)]
pub(crate) enum Arguments {
    /// Show a table's schema, its row count and its first rows
    Show {
        /// NAMESPACE.TABLE
        name: TableName,

        /// How many rows to show
        #[arg(long, value_name = "N", default_value_t = 10)]
        limit: usize,

        /// Print JSON
        #[arg(long)]
        json: bool,

        #[command(flatten)]
        data: DataOptions,
    },
}

pub(crate) async fn execute(Arguments::Show { name, limit, json, data }: Arguments) -> Result<(), Failure> {
    let warehouse = node::warehouse_in(data.dir());
    if !Catalog::exists_in(&warehouse) {
        return Err(anyhow!("there are no tables in {}; name the data folder with --data-dir", data.dir().display()))
            .or_refuse();
    }
    let Sample { columns, partitions, row_count, rows } =
        match Catalog::open(&warehouse).await?.sample(&name, limit).await {
            missing @ Err(TableError::Missing { .. }) => missing.or_refuse()?,
            sample => sample?,
        };
    let (out, names) = (&mut io::stdout().lock(), columns.iter().map(|column| column.0.clone()));
    if json {
        let rows = Vec::from_iter(
            rows.into_iter().map(|row| Map::from_iter(names.clone().zip(row.into_iter().map(Value::from)))),
        );
        let columns = Vec::from_iter(columns.iter().map(|(name, kind)| json!({"name": name, "type": kind})));
        return Ok(writeln!(
            out,
            "{}",
            json!({"table": name, "columns": columns, "partitions": partitions, "row_count": row_count, "rows": rows})
        )?);
    }
    let partitioned =
        if partitions.is_empty() { String::new() } else { format!(", partitioned by {}", partitions.join(", ")) };
    writeln!(out, "{name}: {}{partitioned}\n", counted(row_count, "row"))?;
    let head = [names.collect(), columns.iter().map(|column| column.1.clone()).collect()];
    let rows = rows.into_iter().map(|row| row.into_iter().map(|cell| cell.unwrap_or_else(|| "null".into())).collect());
    Ok(grid::write(out, head.into_iter().chain(rows))?)
}
