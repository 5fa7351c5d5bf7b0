//! The syntax of log search. A value matches whole tokens, and neighbours must all match.

use std::ops::Bound;

use sluis_log::reserved::TAG_PREFIX;

use super::tokens::{self, TokenTest};
use super::{COMPARISONS, Node, Query, Test, Text, unescaped};
use crate::engine::{Fault, fault};
use crate::kernels::glob::{Glob, Wildcards};

const WILDCARDS: Wildcards = Wildcards { any_run: '*', any_one: Some('?'), escape: None };

/// How much of a rule is its search: all before the first `|` outside quotes, and before a `;` that ends a statement.
pub(crate) fn length_in(rule: &str) -> usize {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let end = rule.char_indices().find(|&(at, next)| {
        is_quoted ^= next == '"' && !is_escaped;
        is_escaped = next == '\\' && !is_escaped;
        let ends_statement = || rule[at + 1..].trim_start().chars().next().is_none_or(|after| ".$*".contains(after));
        !is_quoted && (next == '|' || next == ';' && ends_statement())
    });
    end.map_or(rule.len(), |(at, _)| at)
}

pub(crate) fn parse(source: &str) -> Result<Query, Fault> {
    let mut text = Text::new(source);
    let root = if text.rest.is_empty() { Node::All(Vec::new()) } else { alternatives(&mut text, None)? };
    text.finish(source, root)
}

/// Bare values are looked for under `key`, or else in the full text.
fn alternatives(text: &mut Text<'_>, key: Option<&str>) -> Result<Node, Fault> {
    let (mut any, mut all) = (Vec::new(), Vec::new());
    loop {
        all.push(item(text, key)?);
        let is_last = text.is_at_end();
        if is_last || text.eat("or") {
            any.push(Node::joined(std::mem::take(&mut all), Node::All));
        } else {
            text.eat("and");
        }
        if is_last {
            return Ok(Node::joined(any, Node::Any));
        }
    }
}

fn item(text: &mut Text<'_>, key: Option<&str>) -> Result<Node, Fault> {
    if text.eat("not") {
        return text.nested(|text| item(text, key)).map(|node| Node::Not(node.into()));
    }
    if text.eat("(") {
        return text.nested(|text| alternatives(text, key)).and_then(|node| text.expect(")").map(|()| node));
    }
    let mut ahead = *text;
    if let Some(key) = name(&mut ahead)
        && let Some(clause) = clause(&mut ahead, key)?
    {
        *text = ahead;
        return Ok(clause);
    }
    value(text, key)
}

fn name(text: &mut Text<'_>) -> Option<String> {
    let prefix = if text.eat(TAG_PREFIX) { TAG_PREFIX } else { "" };
    let name = text.quoted().ok()?.or_else(|| text.bare("():=<>\"").ok())?;
    Some(format!("{prefix}{}", unescaped(name)))
}

/// `None` if no operator comes next.
fn clause(text: &mut Text<'_>, key: String) -> Result<Option<Node>, Fault> {
    let test = if let Some(operator) = COMPARISONS.into_iter().find(|operator| text.eat(operator)) {
        Test::comparison(operator, text.number()?)
    } else if text.eat(":") {
        return if text.rest.starts_with('(') { item(text, Some(&key)) } else { value(text, Some(&key)) }.map(Some);
    } else if text.eat("in") && text.rest.starts_with(['[', '(']) {
        let bound = |is_closed| if is_closed { Bound::Included } else { Bound::Excluded };
        let low = bound(text.take(1) == "[")(text.number()?);
        text.eat(",");
        let (high, is_closed) = (text.number()?, text.eat("]"));
        if !is_closed {
            text.expect(")")?;
        }
        Test::Range(low, bound(is_closed)(high))
    } else {
        return Ok(None);
    };
    Ok(Some(Node::Key(key, test)))
}

fn value(text: &mut Text<'_>, key: Option<&str>) -> Result<Node, Fault> {
    let place = |test| match key {
        Some(key) => Node::Key(key.into(), test),
        None => Node::FullText(test),
    };
    let is_phrase = text.rest.starts_with("#\"") && text.eat("#");
    let quoted = text.quoted()?;
    let written = unescaped(quoted.map_or_else(|| text.bare("()"), Ok)?).to_lowercase();
    let globs: Vec<_> = match quoted {
        Some(_) => {
            tokens::of(written.as_bytes()).map(|token| Glob::Exact(String::from_utf8_lossy(token).into())).collect()
        }
        None if written == "*" && key.is_none() => return Ok(Node::All(Vec::new())),
        None if written == "*" => Vec::new(),
        None => {
            let words = written.split(|next: char| next != '?' && next.is_ascii() && tokens::is_delimiter(next as u8));
            let glob = |word: &str| match word.starts_with(['*', '?']) {
                true => Err(fault!("`{word}` begins with a wildcard, which a search cannot")),
                false => Glob::new(word, WILDCARDS),
            };
            words.filter(|word| !word.is_empty()).map(glob).collect::<Result<_, _>>()?
        }
    };
    if is_phrase || globs.is_empty() {
        return Ok(place(Test::Tokens(TokenTest(globs))));
    }
    Ok(Node::joined(globs.into_iter().map(|glob| place(Test::Tokens(TokenTest(vec![glob])))).collect(), Node::All))
}
