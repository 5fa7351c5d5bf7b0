//! Which field goes to which column, and as what.
//!
//! A value that does not cast is null, and its row is kept. A log is *dirty*, and gets no row, only if a decimal
//! overflows, a column that may not be null would be, or a partition has no value.

mod cell;
mod column_type;
mod decimal;
mod rows;

use std::collections::HashSet;

use serde::Deserialize;
use sluis_log::{Arena, Needs, reserved};
use sluis_rules::time::{TimeFormat, Zone};

pub use self::cell::Cell;
pub use self::column_type::ColumnType;
pub use self::rows::Rows;

/// Partition times are rounded down to a multiple of this many seconds.
const PARTITION_SECONDS: i64 = 1800;

/// A mapping, as a user writes it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MappingSpec {
    /// In the table's order.
    pub columns: Vec<ColumnSpec>,
    /// Columns too, after the others.
    pub partitions: Vec<ColumnSpec>,
    /// How `__partition_time__` and `__receive_time__` are written, in strftime's directives.
    pub time_format: Option<String>,
    /// The zone of those, and of times that name none. UTC unless given.
    pub time_zone: Option<String>,
}

/// One column, as a user writes it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ColumnSpec {
    /// The log's field.
    pub field: String,
    /// The column's name; the field's unless given.
    pub name: Option<String>,
    /// The column's type.
    #[serde(rename = "type")]
    pub kind: ColumnType,
    /// What stands for the field if it is absent.
    pub default: Option<String>,
    /// True unless given.
    pub nullable: Option<bool>,
    /// How the field writes a date or a time, in strftime's directives.
    pub format: Option<String>,
    /// Of a partition: what the table is partitioned by, such as `day`, if not the value itself.
    pub transform: Option<String>,
}

/// Why a mapping is refused.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MappingError(pub(crate) String);

/// A column of a [`Mapping`].
#[derive(Debug)]
pub struct Column {
    /// Its name in the table.
    pub name: String,
    /// What it holds.
    pub kind: ColumnType,
    /// Whether it may be null.
    pub is_nullable: bool,
    /// What the table is partitioned by, of this column: `identity` for the value itself.
    pub partitions: Vec<String>,
    origin: Origin,
    default: Option<String>,
    format: Option<TimeFormat>,
}

/// Where a column's text comes from. A number is a place in [`Mapping::fields`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Field(usize),
    /// A time in seconds, rounded down and written by the time format.
    Period(usize),
    /// The fields that no column has, as JSON. If true, with the topic, the source and the tags.
    Others(bool),
}

/// A [`MappingSpec`] that has been checked.
#[derive(Debug)]
pub struct Mapping {
    columns: Vec<Column>,
    /// Those that the columns read. The first two are the parts of the log's time.
    fields: Vec<String>,
    time_format: Option<TimeFormat>,
    zone: Zone,
}

impl Mapping {
    /// Checks a mapping.
    pub fn new(spec: &MappingSpec) -> Result<Self, MappingError> {
        let refuse = |what: &str, cause: &dyn ToString| MappingError(format!("{what}: {}", cause.to_string()));
        let time_format = spec
            .time_format
            .as_deref()
            .map(TimeFormat::strftime)
            .transpose()
            .map_err(|cause| refuse("time_format", &cause))?;
        let zone =
            spec.time_zone.as_deref().map_or(Ok(Zone::UTC), str::parse).map_err(|cause| refuse("time_zone", &cause))?;
        let mut mapping = Self {
            columns: Vec::new(),
            fields: vec![reserved::TIME.into(), reserved::NANOS.into()],
            time_format,
            zone,
        };
        if spec.columns.is_empty() {
            return Err(MappingError("there are no columns".into()));
        }
        for (list, is_partition) in [(&spec.columns, false), (&spec.partitions, true)] {
            for column in list {
                let name = column.name.as_ref().unwrap_or(&column.field);
                mapping
                    .add(name, column, is_partition)
                    .map_err(|cause| refuse(&format!("the column `{name}`"), &cause))?;
            }
        }
        let mut names = HashSet::new();
        if let Some(column) = mapping.columns.iter().find(|column| !names.insert(column.name.to_lowercase())) {
            return Err(MappingError(format!("there are two columns named `{}`", column.name)));
        }
        let has_period = mapping.columns.iter().any(|column| matches!(column.origin, Origin::Period(_)));
        if mapping.time_format.is_some() && !has_period {
            return Err(MappingError(
                "time_format is for __partition_time__, which no column has; a column's own is `format`".into(),
            ));
        }
        Ok(mapping)
    }

    fn add(&mut self, name: &str, spec: &ColumnSpec, is_partition: bool) -> Result<(), String> {
        let origin = match spec.field.as_str() {
            "__extract_others__" | "_extract_others_" => Origin::Others(false),
            "__extract_others_all__" => Origin::Others(true),
            "__partition_time__" => Origin::Period(self.place_of(reserved::TIME)),
            "__receive_time__" => Origin::Period(self.place_of(reserved::RECEIVE_TIME)),
            field => Origin::Field(self.place_of(field)),
        };
        let is_temporal = matches!(
            spec.kind,
            ColumnType::Date | ColumnType::Datetime | ColumnType::Timestamp | ColumnType::TimestampNtz
        );
        let faults = [
            (name.is_empty() || spec.field.is_empty(), "its name and its field cannot be empty"),
            (is_partition && matches!(origin, Origin::Others(_)), "the other fields cannot be a partition"),
            (is_partition && spec.default.is_some(), "a partition has no default; set the field in a rule"),
            (is_partition && spec.nullable == Some(true), "a partition cannot be null"),
            (!is_partition && spec.transform.is_some(), "a transform is for a partition"),
            (!is_temporal && spec.format.is_some(), "a format is for a date or a time"),
            (
                !is_temporal && matches!(origin, Origin::Period(_)) && self.time_format.is_none(),
                "its field needs a time_format",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|fault| fault.0) {
            return Err(fault.into());
        }
        let partitions =
            Vec::from_iter(is_partition.then(|| spec.transform.clone().unwrap_or_else(|| "identity".into())));
        let is_same = |column: &&mut Column| {
            is_partition && column.name == name && column.origin == origin && column.kind == spec.kind
        };
        if let Some(column) = self.columns.iter_mut().find(is_same) {
            column.partitions.extend(partitions);
            return Ok(());
        }
        let format = spec.format.as_deref().map(TimeFormat::strftime).transpose().map_err(|cause| cause.to_string())?;
        let (kind, is_nullable, default) = (spec.kind.clone(), spec.nullable.unwrap_or(true), spec.default.clone());
        let column = Column { name: name.into(), kind, is_nullable, partitions, origin, default, format };
        if let Some(text) = &column.default
            && !column.cast(text.as_bytes(), self.zone, &Arena::new()).is_ok_and(|cell| cell != Cell::Null)
        {
            return Err(format!("its default {text:?} is no {}", column.kind));
        }
        self.columns.push(column);
        Ok(())
    }

    fn place_of(&mut self, field: &str) -> usize {
        self.fields.iter().position(|known| known == field).unwrap_or_else(|| {
            self.fields.push(field.into());
            self.fields.len() - 1
        })
    }

    /// In the table's order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The fields that it reads.
    pub fn needs(&self) -> Needs {
        let has_others = self.columns.iter().any(|column| matches!(column.origin, Origin::Others(_)));
        if has_others { Needs::All } else { Needs::Only(self.fields.clone()) }
    }

    /// Whether it reads the time at which a log arrived in its logstore.
    pub fn needs_arrival(&self) -> bool {
        self.fields.iter().any(|field| field == reserved::RECEIVE_TIME)
    }
}
