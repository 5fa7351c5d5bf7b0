//! Searches of part of a text: `(text, sought[, start[, end]])`. Positions count code points from 0, or from the end
//! if they are negative.

use super::text::{skip, take};
use crate::engine::{Answer, Fault, Machine, Value};

/// A place between `length` items, as near as there is one.
pub(crate) fn gap(index: i64, length: usize) -> usize {
    if index < 0 { length.saturating_add_signed(index as isize) } else { length.min(index as usize) }
}

/// Where it begins, and what is in it. `None` if it ends before it begins.
#[inline]
fn window<'a>(call: &Machine<'a>) -> Result<Option<(usize, &'a str)>, Fault> {
    let text = call.text(0)?;
    let (start, end) = match (call.optional(2, Machine::int)?.unwrap_or(0), call.optional(3, Machine::int)?) {
        (0, None) => return Ok(Some((0, text))),
        (start, end) => (start, end.unwrap_or(i64::MAX)),
    };
    let length = text.chars().count();
    let size = gap(end, length).checked_sub(gap(start, length)).filter(|_| start <= length as i64);
    Ok(size.map(|size| (gap(start, length), take(skip(text, gap(start, length)), size))))
}

/// Without overlap.
pub(crate) fn count<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let sought = call.text(1)?;
    Ok(window(call)?.map_or(0, |(_, text)| text.matches(sought).count()).into())
}

/// In the whole text, or -1.
pub(crate) fn find<'a, const LAST: bool>(call: &mut Machine<'a>) -> Answer<'a> {
    let sought = call.text(1)?;
    let position = |(start, text): (usize, &str)| {
        Some(start + text[..if LAST { text.rfind(sought) } else { text.find(sought) }?].chars().count())
    };
    Ok(window(call)?.and_then(position).map_or(Value::Int(-1), Value::from))
}

/// What is sought may be any of a list.
pub(crate) fn has_edge<'a, const END: bool>(call: &mut Machine<'a>) -> Answer<'a> {
    let Some((_, text)) = window(call)? else { return Ok(false.into()) };
    let is_edge =
        |sought| call.text_of(sought).map(|sought| if END { text.ends_with(sought) } else { text.starts_with(sought) });
    match call.value(1) {
        Value::List(all) => all.iter().try_fold(false, |is_found, &sought| Ok(is_found || is_edge(sought)?)),
        sought => is_edge(sought),
    }
    .map(Value::Bool)
}
