//! What replaces a match: text, with references to groups.

use super::{Groups, Pattern};
use crate::engine::{Fault, OrFault, TextBuffer, fault};

/// How a template refers to a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// `$1` and `${name}`, and `\1` as well.
    DollarOrBackslash,
    /// `$1` and `${name}`. A backslash makes the next character itself.
    Java,
    /// `\1` and `\g<name>`, and the usual escapes.
    Python,
}

#[derive(Debug)]
pub(crate) struct Template(Vec<Part>);

#[derive(Debug)]
enum Part {
    Text(String),
    Group(usize),
}

impl Template {
    pub(crate) fn new(mut source: &str, syntax: Syntax, pattern: &Pattern) -> Result<Self, Fault> {
        let mut template = Self(Vec::new());
        while let Some(character) = source.chars().next() {
            source = &source[character.len_utf8()..];
            let digits = source.bytes().take_while(u8::is_ascii_digit).count();
            let (reference, rest) = match character {
                '\\' if syntax == Syntax::Python && source.starts_with("g<") => {
                    source[2..].split_once('>').or_fault("a `\\g<` is not closed")?
                }
                '\\' if syntax == Syntax::Python
                    && let Some(place) = source.get(..1).and_then(|letter| "nrt".find(letter)) =>
                {
                    template.push_text(&"\n\r\t"[place..=place]);
                    source = &source[1..];
                    continue;
                }
                '\\' if syntax == Syntax::Java
                    && let Some(next) = source.chars().next() =>
                {
                    template.push_text(&source[..next.len_utf8()]);
                    source = &source[next.len_utf8()..];
                    continue;
                }
                '$' if syntax == Syntax::Python => {
                    template.push_text("$");
                    continue;
                }
                // As many digits as still name a group.
                '$' | '\\' if digits > 0 => {
                    let names_a_group =
                        |&length: &usize| source[..length].parse().is_ok_and(|group: usize| group <= pattern.groups());
                    source.split_at((1..=digits.min(3)).rfind(names_a_group).unwrap_or(1))
                }
                '$' if source.starts_with('{') => source[1..].split_once('}').or_fault("a `${` is not closed")?,
                '\\' if source.starts_with(['\\', '$']) => {
                    template.push_text(&source[..1]);
                    source = &source[1..];
                    continue;
                }
                _ => {
                    template.push_text(character.encode_utf8(&mut [0; 4]));
                    continue;
                }
            };
            let named = || pattern.named_groups().find(|(_, name)| *name == reference).map(|(group, _)| group);
            let group = reference.parse().ok().filter(|&group| group <= pattern.groups()).or_else(named);
            template.0.push(Part::Group(group.ok_or_else(|| fault!("the regex has no group `{reference}`"))?));
            source = rest;
        }
        Ok(template)
    }

    fn push_text(&mut self, text: &str) {
        match self.0.last_mut() {
            Some(Part::Text(last)) => last.push_str(text),
            _ => self.0.push(Part::Text(text.to_owned())),
        }
    }

    pub(crate) fn write(&self, groups: &Groups<'_>, out: &mut TextBuffer<'_>) {
        for part in &self.0 {
            out.push(match part {
                Part::Text(text) => text,
                Part::Group(group) => groups.get(*group).unwrap_or_default(),
            });
        }
    }
}
