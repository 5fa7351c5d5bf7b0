//! The types of columns, spelled as MaxCompute spells them.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

const MAX_DECIMAL_DIGITS: u8 = 38;

/// What a column holds.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
#[expect(missing_docs, reason = "they are SQL's")]
pub enum ColumnType {
    Boolean,
    /// Of so many bits.
    Int(u8),
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    /// Cut to so many code points, if a length is given.
    Text(Option<usize>),
    Binary,
    Json,
    Date,
    /// An instant, in whole seconds.
    Datetime,
    /// An instant.
    Timestamp,
    /// A clock reading.
    TimestampNtz,
}

const NAMED: [(&str, ColumnType); 19] = [
    ("boolean", ColumnType::Boolean),
    ("tinyint", ColumnType::Int(8)),
    ("smallint", ColumnType::Int(16)),
    ("int", ColumnType::Int(32)),
    ("integer", ColumnType::Int(32)),
    ("bigint", ColumnType::Int(64)),
    ("long", ColumnType::Int(64)),
    ("float", ColumnType::Float),
    ("double", ColumnType::Double),
    ("decimal", ColumnType::Decimal { precision: MAX_DECIMAL_DIGITS, scale: 18 }),
    ("string", ColumnType::Text(None)),
    ("varchar", ColumnType::Text(None)),
    ("binary", ColumnType::Binary),
    ("json", ColumnType::Json),
    ("date", ColumnType::Date),
    ("datetime", ColumnType::Datetime),
    ("timestamp", ColumnType::Timestamp),
    ("timestamptz", ColumnType::Timestamp),
    ("timestamp_ntz", ColumnType::TimestampNtz),
];

impl FromStr for ColumnType {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let text = written.to_lowercase().replace(' ', "");
        let parsed = match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
            Some(("char" | "varchar", length)) => {
                length.parse().ok().filter(|&length| length > 0).map(|length| Self::Text(Some(length)))
            }
            Some(("decimal", digits)) => {
                let (precision, scale) = digits.split_once(',').unwrap_or((digits, "0"));
                let fits = |&(precision, scale): &(u8, u8)| {
                    (1..=MAX_DECIMAL_DIGITS).contains(&precision) && scale <= precision
                };
                precision
                    .parse()
                    .ok()
                    .zip(scale.parse().ok())
                    .filter(fits)
                    .map(|(precision, scale)| Self::Decimal { precision, scale })
            }
            _ => NAMED.iter().find(|named| named.0 == text).map(|named| named.1.clone()),
        };
        let names = NAMED.map(|named| named.0).join(", ");
        parsed.ok_or_else(|| {
            format!("{written:?} is no type; use {names}, char(N), varchar(N), or decimal(P,S) with P up to 38")
        })
    }
}

impl TryFrom<String> for ColumnType {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(formatter, "decimal({precision},{scale})"),
            Self::Text(Some(length)) => write!(formatter, "varchar({length})"),
            _ => formatter.write_str(NAMED.iter().find(|named| named.1 == *self).map_or("", |named| named.0)),
        }
    }
}
