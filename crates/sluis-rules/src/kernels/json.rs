//! Functions of JSON text.

use sluis_log::json::{self, Kind, Node};

use super::json_path::JsonPath;
use crate::engine::{Answer, Fault, Machine, Number, Value};

/// `(json)`
pub(crate) fn root<'a>(call: &Machine<'a>) -> Result<Node<'a>, Fault> {
    Ok(json::parse(call.text(0)?)?)
}

/// `(json, path)`
pub(crate) fn at_path<'a>(call: &Machine<'a>) -> Result<Option<Node<'a>>, Fault> {
    Ok(call.prepared::<JsonPath>(1)?.find(root(call)?, call.arena))
}

pub(crate) fn is_container(node: Node<'_>) -> bool {
    matches!(node.kind(), Kind::Array | Kind::Object)
}

/// A scalar as a value of its kind. An array or an object stays JSON.
pub(crate) fn scalar<'a>(call: &Machine<'a>, node: Node<'a>) -> Value<'a> {
    match node.kind() {
        Kind::Null => Value::Null,
        Kind::Boolean => Value::Bool(node.raw() == "true"),
        Kind::Number => Number::parse(node.raw()).into(),
        Kind::String => Value::Text(node.text(call.arena)),
        Kind::Array | Kind::Object => Value::Json(node.raw()),
    }
}

/// `(json, path)`: the text of a string, a number or a boolean.
pub(crate) fn extract_scalar<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let node = at_path(call)?.filter(|&node| node.kind() != Kind::Null && !is_container(node));
    Ok(node.map(|node| node.text(call.arena)).into())
}

/// The node as a JSON value, with no white space between its parts.
pub(crate) fn compact<'a>(call: &mut Machine<'a>, node: Option<Node<'a>>) -> Answer<'a> {
    let Some(text) = node.map(Node::raw) else { return Ok(Value::Null) };
    if !text.contains([' ', '\n', '\r', '\t']) {
        return Ok(Value::Json(text));
    }
    let (mut out, mut is_in_string, mut is_escaped) = (call.buffer(), false, false);
    out.push_chars(text.chars().filter(|&character| {
        is_in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        is_in_string || !character.is_ascii_whitespace()
    }));
    call.finish_text(out).map(Value::Json)
}

/// `(json array, value)`, comparing by kind.
pub(crate) fn array_contains<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let (array, wanted) = (root(call)?, call.value(1));
    let is_boolean = |value| matches!(value, Value::Bool(_));
    let is_wanted = |element| wanted.equals(element) && is_boolean(wanted) == is_boolean(element);
    Ok((array.kind() == Kind::Array).then(|| array.elements().any(|node| is_wanted(scalar(call, node)))).into())
}
