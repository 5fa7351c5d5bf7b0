//! Functions of a text and a [`Pattern`].

use crate::engine::{Answer, Fault, Machine, Value, fault};
use crate::pattern::{Pattern, Template};

/// `(text, pattern)`
pub(crate) fn is_match<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    call.prepared::<Pattern>(1)?.is_match(call.text(0)?).map(Value::Bool)
}

fn pattern_and_group<'a>(call: &Machine<'a>) -> Result<(&'a Pattern, usize), Fault> {
    let (pattern, group) = (call.prepared::<Pattern>(1)?, call.optional(2, Machine::size)?.unwrap_or(0));
    if group > pattern.groups() { Err(fault!("the regex has no group {group}")) } else { Ok((pattern, group)) }
}

/// `(text, pattern[, group])`, of the first match.
pub(crate) fn extract<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let (pattern, group) = pattern_and_group(call)?;
    Ok(pattern.find(call.text(0)?, 0, call.arena)?.and_then(|groups| groups.get(group)).into())
}

/// `(text, pattern[, group])`, of every match.
pub(crate) fn extract_all<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let (pattern, group) = pattern_and_group(call)?;
    let matches = pattern.find_all(call.text(0)?, call.arena);
    call.collect(matches, |_, groups| Ok(Some(groups?.get(group).into()))).map(Value::List)
}

/// `(text, pattern[, template[, count]])`. A count of 0 is all.
pub(crate) fn replace<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let (text, pattern) = (call.text(0)?, call.prepared::<Pattern>(1)?);
    let template = call.optional(2, Machine::prepared::<Template>)?;
    let count = call.optional(3, Machine::size)?.filter(|&count| count > 0).unwrap_or(usize::MAX);
    let (mut out, mut copied) = (call.buffer(), 0);
    out.reserve(text.len());
    for groups in pattern.find_all(text, call.arena).take(count) {
        let groups = groups?;
        out.push(&text[copied..groups.range().start]);
        template.inspect(|template| template.write(&groups, &mut out));
        copied = groups.range().end;
    }
    out.push(&text[copied..]);
    call.finish_text(out).map(Value::Text)
}

/// `(text, pattern[, most cuts])`. A limit of 0 is none.
pub(crate) fn split<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let (text, pattern) = (call.text(0)?, call.prepared::<Pattern>(1)?);
    let limit = call.optional(2, Machine::size)?.filter(|&limit| limit > 0).unwrap_or(usize::MAX);
    let cuts = pattern.find_all(text, call.arena).take(limit).map(|groups| groups.map(|groups| groups.range()));
    let mut start = 0;
    let pieces = call.collect(cuts.chain([Ok(text.len()..text.len())]), |_, cut| {
        let cut = cut?;
        Ok(Some(text[std::mem::replace(&mut start, cut.end)..cut.start].into()))
    });
    pieces.map(Value::List)
}
