//! A batch of logs as rows.

use sluis_log::{Arena, Batch, Field, Log, json, reserved};
use sluis_rules::time::Moment;

use super::{Cell, Column, Mapping, Origin, PARTITION_SECONDS};

/// What a [`Mapping`] makes of a batch.
#[derive(Debug)]
pub struct Rows<'a> {
    cells: Vec<Cell<'a>>,
    width: usize,
    /// The logs that have no row, each by its place in the batch, with the column and the value that are to blame.
    pub dirty: Vec<(usize, String)>,
}

impl<'a> Rows<'a> {
    /// Each row, with a cell for each of the mapping's columns.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Cell<'a>]> + Clone {
        self.cells.chunks_exact(self.width)
    }
}

/// What is kept from one log to the next.
struct Mapper<'a> {
    mapping: &'a Mapping,
    arena: &'a Arena,
    /// Logs mostly have the same fields in the same order. For each place in the last log: the field's name, and
    /// its place among those of the mapping.
    shape: Vec<(&'a [u8], Option<usize>)>,
    /// Of the mapping's fields, in the log in hand.
    values: Vec<Option<&'a [u8]>>,
    others: Vec<Field<'a>>,
    last_period: Option<(i64, &'a str)>,
    json: Vec<u8>,
}

impl Mapping {
    /// Gives each log a row, or says why it has none.
    pub fn rows<'a>(&'a self, logs: &Batch<'a>, arena: &'a Arena) -> Rows<'a> {
        let (width, values) = (self.columns.len(), vec![None; self.fields.len()]);
        let mut mapper = Mapper {
            mapping: self,
            arena,
            shape: Vec::new(),
            values,
            others: Vec::new(),
            last_period: None,
            json: Vec::new(),
        };
        let mut rows = Rows { cells: Vec::with_capacity(width * logs.len()), width, dirty: Vec::new() };
        for (index, log) in logs.iter().enumerate() {
            let before = rows.cells.len();
            mapper.sort_fields(log);
            if let Err(reason) =
                self.columns.iter().try_for_each(|column| mapper.cell(column).map(|cell| rows.cells.push(cell)))
            {
                rows.cells.truncate(before);
                rows.dirty.push((index, reason));
            }
        }
        rows
    }
}

impl<'a> Mapper<'a> {
    #[inline]
    fn sort_fields(&mut self, log: Log<'_, 'a>) {
        self.values.fill(None);
        self.others.clear();
        for (place, field) in log.fields().iter().enumerate() {
            if self.shape.get(place).is_none_or(|known| known.0 != field.name) {
                self.shape.truncate(place);
                self.shape
                    .push((field.name, self.mapping.fields.iter().position(|name| name.as_bytes() == field.name)));
            }
            match self.shape[place].1 {
                Some(slot) => self.values[slot] = field.value,
                None => self.others.push(*field),
            }
        }
    }

    #[inline]
    fn cell(&mut self, column: &'a Column) -> Result<Cell<'a>, String> {
        let zone = self.mapping.zone;
        let text = match column.origin {
            Origin::Field(0)
                if column.format.is_none()
                    && let Some(cell) = self.log_time().and_then(|time| column.of_instant(time, zone)) =>
            {
                return Ok(cell);
            }
            Origin::Field(slot) => self.values[slot].or(column.default.as_deref().map(str::as_bytes)),
            Origin::Others(has_metadata) => Some(self.others_as_json(has_metadata)),
            Origin::Period(slot) => {
                let start = self.integer(slot).and_then(|seconds: i64| {
                    Moment::from_unix(seconds.checked_sub(seconds.rem_euclid(PARTITION_SECONDS))?, 0)
                });
                match (&self.mapping.time_format, start.and_then(|start| column.of_instant(start, zone))) {
                    (None, Some(cell)) => return Ok(cell),
                    _ => start.and_then(|start| self.period(start)).map(str::as_bytes),
                }
            }
        };
        let blame = |what: &str| match text {
            Some(text) => {
                format!("{:?} {what} the {} column `{}`", String::from_utf8_lossy(text), column.kind, column.name)
            }
            None => format!("the log has no value for the column `{}`, which cannot be null", column.name),
        };
        match column.cast(text.unwrap_or_default(), zone, self.arena) {
            Err(_) => Err(blame("has too many digits for")),
            Ok(Cell::Null) if !column.is_nullable || !column.partitions.is_empty() => {
                Err(blame("gives a null, which is not allowed in"))
            }
            Ok(cell) => Ok(cell),
        }
    }

    fn integer<T: std::str::FromStr>(&self, slot: usize) -> Option<T> {
        str::from_utf8(self.values[slot]?).ok()?.parse().ok()
    }

    fn log_time(&self) -> Option<Moment> {
        Moment::from_unix(self.integer(0)?, self.integer(1).unwrap_or(0))
    }

    fn period(&mut self, start: Moment) -> Option<&'a str> {
        if self.last_period.is_none_or(|last| last.0 != start.seconds()) {
            let text = self.mapping.time_format.as_ref()?.display(start.in_zone(self.mapping.zone)?).to_string();
            self.last_period = Some((start.seconds(), self.arena.alloc_str(&text)));
        }
        self.last_period.map(|last| last.1)
    }

    /// Of repeated names, a reader of JSON takes the last, as the mapping does.
    fn others_as_json(&mut self, has_metadata: bool) -> &'a [u8] {
        let wanted = self
            .others
            .iter()
            .filter(|field| field.value.is_some() && (has_metadata || !reserved::is_reserved(field.name)));
        self.json.clear();
        json::write_object(&mut self.json, wanted);
        self.arena.alloc_slice_copy(&self.json)
    }
}
