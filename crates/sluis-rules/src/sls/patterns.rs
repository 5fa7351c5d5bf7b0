//! Tests of a log, and functions of regexes.

use crate::Function;
use crate::engine::{Answer, Fault, Machine, OwnedName, Prepared, Value, ready};
use crate::function::row;
use crate::kernels::{fields, regex};
use crate::pattern::grok::Grok;
use crate::pattern::{Extent, Flavour, Pattern};
use crate::query;

#[rustfmt::skip]
pub(super) static CHECKS: &[Function] = &[
    row("e_has(name: field) -> bool", "Whether the log has the field, even empty.", (r#"e_has("n")"#, "true"), fields::has::<true>),
    row("e_not_has(name: field) -> bool", "Whether the log lacks the field.", (r#"e_not_has("n")"#, "false"), fields::has::<false>),
    row("e_search(query: query) -> bool", "Whether the log matches a query: `word`, `f: part`, `f == whole`, `f ~= \"regex\"`, `f > 5`, `f: [1, 9]`, with `and`, `or` and `not`.", (r#"e_search("n > 9 and pair: y")"#, "true"), query::matches).reads_all(),
    row("e_match(name: field, pattern, full=True) -> bool", "Whether a field matches a regex: wholly, unless `full` is false.", (r#"e_match("n", r"\d")"#, "false"), fields_match::<true>).settings(0, field_patterns),
    row("e_match_all(name: field..., pattern..., full=True) -> bool", "Whether all these fields match.", (r#"e_match_all("n", "1", "pair", "x", full=False)"#, "true"), fields_match::<true>).settings(0, field_patterns),
    row("e_match_any(name: field..., pattern..., full=True) -> bool", "Whether one of these fields matches.", (r#"e_match_any("m", ".*", "n", "13")"#, "true"), fields_match::<false>).settings(0, field_patterns),
];

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    row("regex_select(text, pattern: regex, mi=None, gi=None)", "Of match `mi`, group `gi`; both count from 0. Without groups, the match. Empty if there is none.", (r#"regex_select(v("text"), r"(\w)=(\d)", mi=1, gi=0)"#, "b"), select),
    row("regex_findall(text, pattern: regex)", "All matches, or their group, or lists of their groups.", (r#"regex_findall(v("text"), r"\d")"#, r#"["1", "2"]"#), find_all),
    row("regex_match(text, pattern, full=False) -> bool", "Whether it matches: anywhere, unless `full`.", (r#"regex_match(v("text"), r"\d")"#, "true"), regex::is_match).settings(1, |call| ready(pattern(call, 0)?)),
    row(r#"regex_replace(text, pattern: regex, replace: template="", count=0)"#, "Replaces all matches, or the first `count`. `\\1` and `\\g<name>` are groups.", (r#"regex_replace(v("text"), r"(\w)=", r"\1:")"#, "a:1 b:2"), regex::replace),
    row("regex_split(text, pattern: regex, maxsplit=0)", "The pieces between matches.", (r#"regex_split(v("text"), "[= ]", 2)"#, r#"["a", "1", "b=2"]"#), regex::split::<true>),
    row("grok(pattern, escape=False, extend=None)", "The regex for a GROK pattern. With `escape`, the text between its names is literal.", (r#"regex_select(v("text"), grok("b=%{INT:b}"))"#, "2"), grok),
];

/// The last argument says whether it must match wholly.
fn pattern(call: &Machine<'_>, index: usize) -> Result<Pattern, Fault> {
    Pattern::new(
        call.text(index)?,
        Flavour::Python,
        if call.is_truthy(call.count() - 1) { Extent::Whole } else { Extent::Anywhere },
    )
}

fn field_patterns(call: &mut Machine<'_>) -> Result<Prepared, Fault> {
    let pairs = (0..call.count() - 1)
        .step_by(2)
        .map(|index| Ok((OwnedName::new(call.text(index)?), pattern(call, index + 1)?)));
    ready(pairs.collect::<Result<Vec<_>, Fault>>()?)
}

fn fields_match<'a, const ALL: bool>(call: &mut Machine<'a>) -> Answer<'a> {
    for (name, pattern) in call.prepared::<Vec<(OwnedName, Pattern)>>(0)? {
        if call.field_text(name.name())?.map_or(Ok(false), |text| pattern.is_match(text))? != ALL {
            return Ok((!ALL).into());
        }
    }
    Ok(ALL.into())
}

fn select<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let pattern = call.prepared::<Pattern>(1)?;
    let [nth, group] = [2, 3].map(|index| call.optional(index, Machine::size).map(Option::unwrap_or_default));
    let group = if pattern.groups() == 0 { group? } else { group?.saturating_add(1) };
    regex::select(call, nth?, group)
}

fn find_all<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let pattern = call.prepared::<Pattern>(1)?;
    let matches = call.collect(pattern.find_all(call.text(0)?, call.arena), |call, groups| {
        let groups = groups?;
        let text = |group| groups.get(group).unwrap_or_default();
        Ok(Some(if pattern.groups() > 1 {
            call.make_list((1..=pattern.groups()).map(text))?
        } else {
            text(pattern.groups()).into()
        }))
    });
    matches.map(Value::List)
}

fn grok<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let own = call.optional(2, Machine::map)?.unwrap_or_default().iter();
    let own =
        own.map(|&(name, pattern)| Ok((call.text_of(name)?, call.text_of(pattern)?))).collect::<Result<_, Fault>>()?;
    call.display(Grok { own, is_literal: call.is_truthy(1), strips_quotes: false }.expand(call.text(0)?)?)
}
