//! Vector's `get_enrichment_table_record`, which the `vrl` crate lacks, at its cheapest: the rows
//! are built once, with only the selected columns, so a call is one hash look-up and one clone.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use vrl::compiler::prelude::*;

type Rows = HashMap<Bytes, Value>;

/// The function. The table `NAME` is the file `NAME.csv` in `table_folder`.
#[derive(Debug)]
pub(crate) struct GetEnrichmentTableRecord {
    pub(crate) table_folder: PathBuf,
}

impl Function for GetEnrichmentTableRecord {
    fn identifier(&self) -> &'static str {
        "get_enrichment_table_record"
    }

    fn description(&self) -> &'static str {
        "Finds the row of a table that has a given value in one column."
    }

    fn category(&self) -> &'static str {
        "Enrichment"
    }

    fn return_kind(&self) -> u16 {
        kind::OBJECT
    }

    fn examples(&self) -> &'static [Example] {
        &[]
    }

    fn parameters(&self) -> &'static [Parameter] {
        const PARAMETERS: &[Parameter] = &[
            Parameter::required("table", kind::BYTES, "The table's name."),
            Parameter::required("condition", kind::OBJECT, "One column, and the value to find."),
            Parameter::required("select", kind::ARRAY, "The columns to return."),
        ];
        PARAMETERS
    }

    fn compile(
        &self,
        state: &TypeState,
        _context: &mut FunctionCompileContext,
        arguments: ArgumentList,
    ) -> Compiled {
        let table = arguments.required_literal("table", state)?;
        let select = arguments.required_literal("select", state)?;
        let mut condition = arguments.required_object("condition")?.into_iter();
        let (Some((key_column, key)), None) = (condition.next(), condition.next()) else {
            return Err(Box::new(ExpressionError::from("the condition must name one column")));
        };

        let path = self.table_folder.join(format!("{}.csv", table.to_string_lossy()));
        let rows = load(&path, &key_column, select.as_array().unwrap_or_default())
            .map_err(|error| ExpressionError::from(format!("{}: {error}", path.display())))
            .map_err(|error| Box::new(error) as Box<dyn DiagnosticMessage>)?;
        Ok(Lookup { key: Box::new(key), rows: Arc::new(rows) }.as_expr())
    }
}

fn load(path: &Path, key_column: &str, selected: &[Value]) -> anyhow::Result<Rows> {
    let mut reader = csv::Reader::from_path(path)?;
    let header = reader.headers()?.clone();
    let position = |name: &str| {
        let found = header.iter().position(|column| column == name);
        found.with_context(|| format!("there is no column {name}"))
    };
    let key_position = position(key_column)?;
    let selected_positions = selected
        .iter()
        .map(|name| position(&name.to_string_lossy()))
        .collect::<anyhow::Result<Vec<usize>>>()?;

    let mut rows = Rows::new();
    for record in reader.records() {
        // The reader refuses a record that is shorter than the header, so every position is valid.
        let record = record?;
        let row: ObjectMap = selected_positions
            .iter()
            .map(|&position| (header[position].into(), record[position].into()))
            .collect();
        rows.insert(Bytes::copy_from_slice(record[key_position].as_bytes()), Value::Object(row));
    }
    Ok(rows)
}

#[derive(Clone, Debug)]
struct Lookup {
    key: Box<dyn Expression>,
    rows: Arc<Rows>,
}

impl FunctionExpression for Lookup {
    fn resolve(&self, context: &mut Context) -> Resolved {
        let key = self.key.resolve(context)?.try_bytes()?;
        self.rows.get(&key).cloned().ok_or_else(|| "no rows found".into())
    }

    fn type_def(&self, _state: &TypeState) -> TypeDef {
        TypeDef::object(Collection::any()).fallible()
    }
}
