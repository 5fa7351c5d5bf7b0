//! Keeps the passwords that are written in a rule out of sight.

use super::Language;
use super::signature::Kind;
use super::syntax::{Node, Syntax, parse_rule};
use crate::error::Span;

const MASK: &str = "\"******\"";

/// A password in a rule.
struct Secret {
    span: Span,
    /// Its function and the other text that it is given, such as the host that it is sent to.
    context: Vec<String>,
}

impl Language {
    /// In order. `None` if the rule has a call with a password and cannot be read.
    fn secrets(&self, rule: &str) -> Option<Vec<Secret>> {
        let mut functions =
            crate::function::all(self.families).filter(|function| function.signature.contains(": secret"));
        if !functions.any(|function| function.names().any(|name| rule.contains(name))) {
            return Some(Vec::new());
        }
        let (mut secrets, mut open) = (Vec::new(), parse_rule(rule, self.is_python).ok()?);
        while let Some(Node { syntax, span }) = open.pop() {
            match syntax {
                Syntax::List(items) | Syntax::Dict(items) => open.extend(items),
                Syntax::Call(name, arguments) => {
                    let bound = self.signature(&name)?.1.bind(&arguments, &span).ok()?;
                    let is_address =
                        |name: &str| ["address", "endpoint", "host", "port", "username", "ak_id"].contains(&name);
                    let address =
                        bound.iter().filter(|(parameter, node)| is_address(parameter.name) && node.span != span);
                    let context: Vec<_> =
                        address.map(|(_, node)| rule[node.span.clone()].to_owned()).chain([name]).collect();
                    let written = bound.iter().filter(|(parameter, node)| {
                        matches!((parameter.kind, &node.syntax), (Kind::Secret, Syntax::Literal(_)))
                            && node.span != span
                    });
                    secrets
                        .extend(written.map(|(_, node)| Secret { span: node.span.clone(), context: context.clone() }));
                    open.extend(arguments.into_iter().map(|argument| argument.1));
                }
                _ => {}
            }
        }
        secrets.sort_by_key(|secret| secret.span.start);
        Some(secrets)
    }

    /// With a star for each byte of a password, so that places in the rule stay where they are. If the passwords
    /// cannot be told, all quoted text is starred.
    pub(crate) fn starred(&self, rule: &str) -> String {
        let (secrets, mut quote, mut is_escaped, mut shown) = (self.secrets(rule), None, false, String::new());
        for (at, character) in rule.char_indices() {
            let was_quoted = quote.is_some();
            quote = match (quote, character) {
                (None, '"' | '\'') => Some(character),
                (Some(open), _) if character == open && !is_escaped || character == '\n' => None,
                _ => quote,
            };
            is_escaped = character == '\\' && !is_escaped;
            let is_secret = secrets.as_ref().map_or(was_quoted && quote.is_some(), |secrets| {
                secrets.iter().any(|secret| secret.span.contains(&at))
            });
            shown.extend(if is_secret {
                std::iter::repeat_n('*', character.len_utf8())
            } else {
                std::iter::repeat_n(character, 1)
            });
        }
        shown
    }

    pub(crate) fn masked(&self, rule: &str) -> String {
        let Some(secrets) = self.secrets(rule) else { return self.starred(rule) };
        let mut shown = rule.to_owned();
        secrets.into_iter().rev().for_each(|secret| shown.replace_range(secret.span, MASK));
        shown
    }

    pub(crate) fn unmasked(&self, edited: &str, old: &str) -> String {
        let (known, mut rule) = (self.secrets(old).unwrap_or_default(), edited.to_owned());
        for masked in self
            .secrets(edited)
            .unwrap_or_default()
            .into_iter()
            .rev()
            .filter(|secret| edited[secret.span.clone()] == *MASK)
        {
            if let Some(original) = known.iter().find(|secret| secret.context == masked.context) {
                rule.replace_range(masked.span, &old[original.span.clone()]);
            }
        }
        rule
    }
}
