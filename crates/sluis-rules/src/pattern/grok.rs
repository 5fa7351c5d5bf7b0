//! Expands GROK's `%{NAME:field}` to a regex, with Logstash's classic patterns.

use crate::engine::{Fault, OrFault, fault};
use crate::error::{MAX_NESTING, nearest};

const MAX_BYTES: usize = 1 << 20;

/// Those that SLS adds.
const EXTRA: [(&str, &str); 2] = [
    ("CHINAID", r"[1-9]\d{5}(?:18|19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{3}[\dXx]"),
    ("EXTRACTJSON", r#"(?<json>[\[{](?>"(?:\\.|[^"\\])*"|[^{}\[\]"]+|(?&json))*[\]}])"#),
];

pub(crate) struct Grok<'p> {
    /// Patterns of the rule's own, which come before the others.
    pub(crate) own: Vec<(&'p str, &'p str)>,
    /// The text between the patterns is not a regex.
    pub(crate) is_literal: bool,
    /// The field of a `QUOTEDSTRING` is without its quotes.
    pub(crate) strips_quotes: bool,
}

impl Grok<'_> {
    pub(crate) fn expand(&self, pattern: &str) -> Result<String, Fault> {
        let mut regex = String::new();
        self.push(pattern, 0, &mut regex).map(|()| regex)
    }

    fn push(&self, mut pattern: &str, depth: usize, regex: &mut String) -> Result<(), Fault> {
        if depth > MAX_NESTING || regex.len() > MAX_BYTES {
            return Err(fault!("the GROK pattern has no end: it may refer to itself"));
        }
        loop {
            let (text, rest) = pattern.split_once("%{").map_or((pattern, None), |(text, rest)| (text, Some(rest)));
            if self.is_literal && depth == 0 {
                regex_syntax::escape_into(text, regex)
            } else {
                regex.push_str(text)
            }
            let Some(rest) = rest else { return Ok(()) };
            let reference;
            (reference, pattern) = rest.split_once('}').or_fault("a `%{` is not closed")?;
            let mut parts = reference.split(':');
            let (name, field) = (parts.next().unwrap_or_default(), parts.next());
            if let Some(field) = field.filter(|_| self.strips_quotes && ["QS", "QUOTEDSTRING"].contains(&name)) {
                regex.push_str(&format!(r#"(?:"(?<{field}>(?:\\.|[^\\"])*)"|'(?<{field}>(?:\\.|[^\\'])*)')"#));
                continue;
            }
            regex.push_str(&field.map_or("(?:".into(), |field| format!("(?<{field}>")));
            self.push(self.definition(name)?, depth + 1, regex)?;
            regex.push(')');
        }
    }

    fn definition(&self, name: &str) -> Result<&str, Fault> {
        let all = || self.own.iter().chain(&EXTRA).chain(grok::patterns());
        all().find(|known| known.0 == name).map(|known| known.1).ok_or_else(|| {
            match nearest(name, all().map(|known| known.0)) {
                Some(nearest) => fault!("there is no GROK pattern {name}; did you mean {nearest}?"),
                None => fault!("there is no GROK pattern {name}"),
            }
        })
    }
}
