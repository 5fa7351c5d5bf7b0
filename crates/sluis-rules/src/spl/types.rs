//! SPL's types, and the one that two of them share.

use std::fmt;

use super::reader::Reader;
use crate::error::{Checked, Mistake};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Type {
    /// Of `null`, which fits everywhere.
    Null,
    Boolean,
    /// Of so many bits.
    Int(u32),
    Real,
    Double,
    Varchar,
    Varbinary,
    Timestamp,
    Date,
    Json,
    Array(Box<Type>),
    Map(Box<Type>, Box<Type>),
    /// Held as a list.
    Row,
    /// In a signature: any type, but the same throughout. `N` is a number.
    Variable(char),
}

const NAMED: [(&str, Type); 14] = [
    ("boolean", Type::Boolean),
    ("tinyint", Type::Int(8)),
    ("smallint", Type::Int(16)),
    ("integer", Type::Int(32)),
    ("int", Type::Int(32)),
    ("bigint", Type::BIGINT),
    ("real", Type::Real),
    ("double", Type::Double),
    ("varchar", Type::Varchar),
    ("varbinary", Type::Varbinary),
    ("timestamp", Type::Timestamp),
    ("date", Type::Date),
    ("json", Type::Json),
    ("row", Type::Row),
];

impl Type {
    pub(super) const BIGINT: Self = Self::Int(64);

    /// A capital letter is a variable if `in_signature`.
    pub(super) fn parse(reader: &mut Reader<'_>, in_signature: bool) -> Checked<Self> {
        let name = reader.word(&[], "a type")?;
        let inner = |reader: &mut Reader<'_>, before| {
            reader.expect(before)?;
            reader.nested(|reader| Self::parse(reader, in_signature)).map(Box::new)
        };
        let parsed = match name.text.to_lowercase().as_str() {
            _ if in_signature && let Ok(letter) = name.text.parse() => return Ok(Self::Variable(letter)),
            "array" => Self::Array(inner(reader, "(")?),
            "map" => Self::Map(inner(reader, "(")?, inner(reader, ",")?),
            word => {
                let known = || NAMED.iter().map(|named| named.0).chain(["array", "map"]);
                let found = NAMED.iter().find(|named| named.0 == word).map(|named| named.1.clone());
                return found.ok_or_else(|| Mistake::unknown(&name.span, "type", word, known()));
            }
        };
        reader.expect(")").map(|()| parsed)
    }

    /// How many types it is made of.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Array(element) => 1 + element.size(),
            Self::Map(key, value) => 1 + key.size() + value.size(),
            _ => 1,
        }
    }

    pub(super) fn is_number(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Real | Self::Double)
    }

    /// The narrowest type that both widen to. Text never becomes anything else by itself.
    pub(super) fn common(&self, other: &Self) -> Option<Self> {
        let inner = |one: &Self, other| one.common(other).map(Box::new);
        Some(match (self, other) {
            (Self::Null, any) | (any, Self::Null) => any.clone(),
            (Self::Int(one), Self::Int(other)) => Self::Int(*one.max(other)),
            (Self::Array(one), Self::Array(other)) => Self::Array(inner(one, other)?),
            (Self::Map(key, value), Self::Map(other_key, other_value)) => {
                Self::Map(inner(key, other_key)?, inner(value, other_value)?)
            }
            (Self::Date, Self::Timestamp) | (Self::Timestamp, Self::Date) => Self::Timestamp,
            _ if self.is_number() && other.is_number() => Self::Double,
            _ => return (self == other).then(|| self.clone()),
        })
    }

    /// Whether a value of this type is, as it is, one of the other.
    pub(super) fn is_held_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, _) | (Self::Real, Self::Double) => true,
            (Self::Int(one), Self::Int(other)) => one <= other,
            (Self::Array(one), Self::Array(other)) => one.is_held_as(other),
            (Self::Map(key, value), Self::Map(other_key, other_value)) => {
                key.is_held_as(other_key) && value.is_held_as(other_value)
            }
            _ => self == other,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Array(element) => write!(formatter, "array({element})"),
            Self::Map(key, value) => write!(formatter, "map({key}, {value})"),
            Self::Variable(letter) => letter.fmt(formatter),
            _ => formatter.write_str(NAMED.iter().find(|named| named.1 == *self).map_or("null", |named| named.0)),
        }
    }
}
