//! A field's text as a value of its column's type.

use jiff::{Timestamp, civil};
use sluis_log::{Arena, json};
use sluis_rules::time::{Moment, Zone};

use super::decimal::{self, Overflow};
use super::{Column, ColumnType};

const SECONDS_PER_DAY: i64 = 86_400;

/// One value of a row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Cell<'a> {
    Null,
    Boolean(bool),
    Int(i64),
    /// Of a float column, one that 32 bits hold.
    Float(f64),
    /// Times ten to the power of its column's scale.
    Decimal(i128),
    Text(&'a str),
    Binary(&'a [u8]),
    /// Days since 1970.
    Date(i32),
    /// Seconds since 1970, and nanoseconds.
    Time(i64, u32),
}

impl Column {
    /// Null if the text is empty or is no such value. A clock reading without an offset is one of `zone`.
    #[inline]
    pub(super) fn cast<'a>(&self, bytes: &'a [u8], zone: Zone, arena: &'a Arena) -> Result<Cell<'a>, Overflow> {
        let text = match (simdutf8::basic::from_utf8(bytes), &self.kind) {
            _ if bytes.is_empty() => return Ok(Cell::Null),
            (_, ColumnType::Binary) => return Ok(Cell::Binary(bytes)),
            (Ok(text), _) => text,
            (Err(_), _) => arena.alloc_str(&String::from_utf8_lossy(bytes)),
        };
        let moment = || self.format.as_ref().map_or_else(|| Moment::parse(text), |format| format.parse(text));
        let time = |moment: Moment| Cell::Time(moment.seconds(), moment.nanoseconds());
        let cell = match self.kind {
            ColumnType::Text(None) | ColumnType::Binary => Some(Cell::Text(text)),
            ColumnType::Text(Some(length)) => {
                Some(Cell::Text(text.char_indices().nth(length).map_or(text, |(end, _)| &text[..end])))
            }
            ColumnType::Int(bits) => {
                text.parse().ok().filter(|&number: &i64| matches!(number >> (bits - 1), 0 | -1)).map(Cell::Int)
            }
            ColumnType::Boolean => [false, true]
                .into_iter()
                .find(|&truth| text.eq_ignore_ascii_case(if truth { "true" } else { "false" }))
                .map(Cell::Boolean),
            ColumnType::Float => {
                text.parse::<f32>().ok().filter(|number| number.is_finite()).map(|number| Cell::Float(number.into()))
            }
            ColumnType::Double => text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Cell::Float),
            ColumnType::Decimal { precision, scale } => {
                decimal::parse(text, precision, scale).transpose()?.map(Cell::Decimal)
            }
            ColumnType::Json => json::parse(text).ok().map(|_| Cell::Text(text)),
            ColumnType::Date => {
                self.format.as_ref().map_or_else(|| Moment::parse_date(text), |format| format.parse(text)).map(date)
            }
            ColumnType::Datetime => {
                moment().and_then(|moment| moment.or_zone(zone)).map(|moment| Cell::Time(moment.seconds(), 0))
            }
            ColumnType::Timestamp => moment().and_then(|moment| moment.or_zone(zone)).map(time),
            ColumnType::TimestampNtz => moment().and_then(|moment| Moment::from_clock(moment.clock(), None)).map(time),
        };
        Ok(cell.unwrap_or(Cell::Null))
    }

    /// An instant, as a value of a column of dates or times. `None` for any other column.
    pub(super) fn of_instant(&self, instant: Moment, zone: Zone) -> Option<Cell<'static>> {
        match self.kind {
            ColumnType::Date => instant.in_zone(zone).map(date),
            ColumnType::Datetime => Some(Cell::Time(instant.seconds(), 0)),
            ColumnType::Timestamp => Some(Cell::Time(instant.seconds(), instant.nanoseconds())),
            ColumnType::TimestampNtz => Moment::from_clock(instant.in_zone(zone)?.clock(), None)
                .map(|clock| Cell::Time(clock.seconds(), clock.nanoseconds())),
            _ => None,
        }
    }
}

fn date(moment: Moment) -> Cell<'static> {
    Cell::Date(moment.date().seconds().div_euclid(SECONDS_PER_DAY) as i32)
}

impl Cell<'_> {
    /// The one way to write it, given its column's type. `None` for null.
    pub fn canonical(self, kind: &ColumnType) -> Option<String> {
        let clock = |seconds, nanoseconds| {
            Timestamp::new(seconds, nanoseconds).ok().map(|time| jiff::tz::Offset::UTC.to_datetime(time))
        };
        Some(match (self, kind) {
            (Self::Null, _) => return None,
            (Self::Boolean(truth), _) => truth.to_string(),
            (Self::Int(number), _) => number.to_string(),
            (Self::Float(number), ColumnType::Float) => format!("{:?}", number as f32),
            (Self::Float(number), _) => format!("{number:?}"),
            (Self::Decimal(scaled), &ColumnType::Decimal { scale, .. }) => decimal::display(scaled, scale),
            (Self::Decimal(scaled), _) => scaled.to_string(),
            (Self::Text(text), _) => text.into(),
            (Self::Binary(bytes), _) => hex::encode(bytes),
            (Self::Date(days), _) => {
                clock(i64::from(days) * SECONDS_PER_DAY, 0).map(civil::DateTime::date)?.to_string()
            }
            (Self::Time(seconds, nanoseconds), _) => {
                let clock = clock(seconds, nanoseconds as i32)?;
                match kind {
                    ColumnType::Datetime => format!("{clock:.3}Z"),
                    ColumnType::Timestamp => format!("{clock:.9}Z"),
                    _ => format!("{clock:.9}"),
                }
            }
        })
    }
}
