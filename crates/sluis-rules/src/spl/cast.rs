//! `cast(x as T)`, and the widening that happens by itself.

use sluis_log::json::{self, Kind, Node};

use super::POLICY;
use super::types::Type;
use crate::engine::{Answer, Builder, Expr, Machine, Number, OrFault, Value};
use crate::kernels::{self, map, number};
use crate::time::Moment;

pub(super) fn is_possible(from: &Type, to: &Type) -> bool {
    use Type::*;
    let is_numeric = |kind: &Type| kind.is_number() || *kind == Boolean;
    match (from, to) {
        (Null, _) | (Varbinary | Timestamp | Date, Varchar) | (Timestamp | Date, Timestamp | Date) | (_, Json) => true,
        (Array(from), Array(to)) => is_possible(from, to),
        (Map(key, value), Map(to_key, to_value)) => is_possible(key, to_key) && is_possible(value, to_value),
        (Json, Array(element)) => is_possible(from, element),
        (Json, Map(key, value)) => is_possible(&Varchar, key) && is_possible(from, value),
        (Json, _) => is_numeric(to) || *to == Varchar,
        (Varchar, _) => !matches!(to, Array(_) | Map(..) | Row),
        _ => from == to || is_numeric(from) && (is_numeric(to) || *to == Varchar),
    }
}

pub(super) fn lower(builder: &mut Builder, value: Expr, to: &Type) -> Expr {
    match to {
        &Type::BIGINT => builder.call("cast", |call| cast(call, call.value(0), &Type::BIGINT), vec![value], POLICY),
        _ => {
            let arguments = vec![value, Expr::prepared(to.clone())];
            builder.call("cast", |call| cast(call, call.value(0), call.prepared(1)?), arguments, POLICY)
        }
    }
}

#[inline]
fn cast<'a>(call: &mut Machine<'a>, value: Value<'a>, to: &Type) -> Answer<'a> {
    match (value, to) {
        (Value::Text(text), &Type::BIGINT) if let Ok(number) = text.parse() => Ok(Value::Int(number)),
        _ => convert(call, value, to),
    }
}

fn convert<'a>(call: &mut Machine<'a>, value: Value<'a>, to: &Type) -> Answer<'a> {
    Ok(match (value, to) {
        (Value::Null, _) | (Value::Raw(_), Type::Varchar) | (_, Type::Null | Type::Row | Type::Variable(_)) => value,
        (_, Type::Json) => Value::Json(call.json_of(value)?),
        (Value::Json(text), _) => from_json(call, json::parse(text)?, to)?,
        (_, Type::Varchar) => Value::Text(call.text_of(value)?),
        (Value::Bytes(bytes) | Value::Raw(bytes), Type::Varbinary) => Value::Bytes(bytes),
        (Value::Text(text), Type::Varbinary) => Value::Bytes(text.as_bytes()),
        (Value::Text(text), Type::Boolean) => match text.trim().to_ascii_lowercase().as_str() {
            "true" | "t" | "1" => true.into(),
            "false" | "f" | "0" => false.into(),
            _ => return Err(value.is_not("a boolean")),
        },
        (_, Type::Boolean) => (value.number()?.float() != 0.0).into(),
        (_, Type::Int(bits)) => {
            let whole = match value {
                Value::Float(number) => number::whole(number.round())?,
                _ => value.int()?,
            };
            matches!(whole >> (bits - 1), 0 | -1).then_some(whole).or_fault("it is out of range")?.into()
        }
        (_, Type::Double) => value.number()?.float().into(),
        // By way of its digits, so that it is written as a real would be.
        (_, Type::Real) => (value.number()?.float() as f32).to_string().parse::<f64>()?.into(),
        (_, Type::Timestamp) => call.make_time(match value {
            Value::Text(text) => Moment::parse(text).and_then(|moment| instant(moment.whole_milliseconds())),
            Value::Time(moment) | Value::Date(moment) => Some(*moment),
            _ => from_seconds(value.number()?),
        })?,
        (Value::Time(moment) | Value::Date(moment), Type::Date) => Value::Date(call.arena.alloc(moment.date())),
        (Value::Text(text), Type::Date) => Value::Date(call.arena.alloc(Moment::parse_date(text).or_fault("no date")?)),
        (Value::List(items), Type::Array(element)) => {
            Value::List(call.collect(items, |call, &item| convert(call, item, element).map(Some))?)
        }
        (Value::Map(pairs), Type::Map(to_key, to_value)) => map::of_distinct(call.collect(pairs, |call, pair| {
            Ok(Some((convert(call, pair.0, to_key)?, convert(call, pair.1, to_value)?)))
        })?)?,
        _ => return Err(value.is_not(&to.to_string())),
    })
}

fn from_json<'a>(call: &mut Machine<'a>, node: Node<'a>, to: &Type) -> Answer<'a> {
    match (node.kind(), to) {
        (_, Type::Json) => Ok(Value::Json(node.raw())),
        (Kind::Null, _) => Ok(Value::Null),
        (Kind::Array, Type::Array(element)) => {
            call.collect(node.elements(), |call, item| from_json(call, item, element).map(Some)).map(Value::List)
        }
        (Kind::Object, Type::Map(to_key, to_value)) => {
            map::of_distinct(call.collect(node.members(), |call, pair| {
                Ok(Some((from_json(call, pair.0, to_key)?, from_json(call, pair.1, to_value)?)))
            })?)
        }
        (Kind::Array | Kind::Object, _) => Err(Value::Json(node.raw()).is_not(&to.to_string())),
        (_, Type::Varchar) => Ok(node.text(call.arena).into()),
        _ => convert(call, kernels::json::scalar(call, node), to),
    }
}

/// The same instant, with no zone.
fn instant(moment: Moment) -> Option<Moment> {
    Moment::from_unix(moment.seconds(), moment.nanoseconds())
}

/// Unix seconds, to the nearest millisecond.
pub(super) fn from_seconds(seconds: Number) -> Option<Moment> {
    match seconds {
        Number::Int(seconds) => Moment::from_unix(seconds, 0),
        Number::Float(seconds) => {
            let milliseconds = number::whole((seconds * 1e3).round()).ok()?;
            Moment::from_unix(milliseconds.div_euclid(1000), milliseconds.rem_euclid(1000) as u32 * 1_000_000)
        }
    }
}
