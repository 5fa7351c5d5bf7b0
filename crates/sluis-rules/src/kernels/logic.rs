//! Conditions. Those that take deferred arguments evaluate no more of them than decide the result.

use std::cmp::Ordering;

use crate::engine::{Answer, Machine, Value};

/// `(conditions...)` in three-valued logic: one that is `DECISIVE` settles it, and otherwise a null leaves it open.
pub(crate) fn connect<'a, const DECISIVE: bool>(call: &mut Machine<'a>) -> Answer<'a> {
    let mut result = Value::Bool(!DECISIVE);
    for index in 0..call.count() {
        match call.force(index)? {
            Value::Null => result = Value::Null,
            value if value.is_true() == DECISIVE => return Ok(Value::Bool(DECISIVE)),
            _ => {}
        }
    }
    Ok(result)
}

/// `(condition, then, condition, then, ...[, otherwise])`
pub(crate) fn choose<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    first_branch(call, 0, Value::is_true)
}

/// `(subject, candidate, then, candidate, then, ...[, otherwise])`
pub(crate) fn switch<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let subject = call.force(0)?;
    first_branch(call, 1, |candidate| !subject.is_null() && subject.equals(candidate))
}

fn first_branch<'a>(call: &mut Machine<'a>, mut index: usize, is_taken: impl Fn(Value<'a>) -> bool) -> Answer<'a> {
    while index + 1 < call.count() {
        if is_taken(call.force(index)?) {
            return call.force(index + 1);
        }
        index += 2;
    }
    call.force(index)
}

/// `(values...)`: the first that is not null.
pub(crate) fn coalesce<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    for index in 0..call.count() {
        let value = call.force(index)?;
        if !value.is_null() {
            return Ok(value);
        }
    }
    Ok(Value::Null)
}

/// `(one, other)`: whether their order is as `holds` wants. It is not if they have none.
#[inline]
pub(crate) fn ordered<'a>(call: &Machine<'a>, holds: fn(Ordering) -> bool) -> Answer<'a> {
    Ok(call.value(0).compare(call.value(1)).is_some_and(holds).into())
}

/// `(value, low, high)`, in three-valued logic.
pub(crate) fn between<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let sides = [(call.value(1), call.value(0)), (call.value(0), call.value(2))].map(|(lower, higher)| {
        (!lower.is_null() && !higher.is_null()).then(|| lower.compare(higher).is_some_and(Ordering::is_le))
    });
    Ok(if sides.contains(&Some(false)) { false.into() } else { sides[0].and(sides[1]).into() })
}

/// Whether a value is among others, in three-valued logic.
pub(crate) fn among<'a>(value: Value<'a>, others: &[Value<'a>]) -> Value<'a> {
    match others.iter().any(|&other| value.equals(other)) {
        _ if value.is_null() => Value::Null,
        false if others.iter().any(|other| other.is_null()) => Value::Null,
        is_found => is_found.into(),
    }
}

/// The value that is furthest to that side. Null if there is none, or if one is null.
pub(crate) fn extreme<'a>(values: &[Value<'a>], side: Ordering) -> Value<'a> {
    let further = |best: Value<'a>, value: Value<'a>| {
        let wins = value.is_null() || !best.is_null() && super::list::order(value, best) == side;
        if wins { value } else { best }
    };
    values.iter().copied().reduce(further).unwrap_or(Value::Null)
}
