//! From a language's regex syntax to that of Rust's libraries.
//!
//! Group names are taken out and kept aside, since the languages allow names that the libraries do not.

use std::fmt::Write;

use crate::engine::{Fault, OrFault, fault};

/// Whose regex syntax a pattern is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavour {
    /// No look-around or back-references. `\w`, `\d`, `\s` and `\b` are ASCII.
    Re2,
}

pub(super) struct Translation {
    /// With `$` as the very end.
    pub(super) plain: String,
    /// With `$` also before a final newline, if that makes a difference.
    pub(super) before_newline: Option<String>,
    pub(super) names: Vec<Option<String>>,
}

struct Translator<'s> {
    rest: &'s str,
    out: String,
    names: Vec<Option<String>>,
}

pub(super) fn translate(source: &str, _flavour: Flavour) -> Result<Translation, Fault> {
    let mut translator = Translator { rest: source, out: String::new(), names: vec![None] };
    translator.pattern()?;
    Ok(Translation { plain: translator.out, before_newline: None, names: translator.names })
}

impl<'s> Translator<'s> {
    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// The text before `end`, which is taken too.
    fn until(&mut self, end: &str) -> Result<&'s str, Fault> {
        let (before, rest) = self.rest.split_once(end).or_fault(format_args!("a `{end}` is missing"))?;
        self.rest = rest;
        Ok(before)
    }

    fn literal(&mut self, character: char) {
        if character.is_alphanumeric() {
            self.out.push(character);
        } else {
            let _infallible = write!(self.out, r"\x{{{:x}}}", u32::from(character));
        }
    }

    fn pattern(&mut self) -> Result<(), Fault> {
        let mut depth = 0_usize;
        while let Some(character) = self.next() {
            match character {
                '\\' => self.escape(false)?,
                '[' => self.class()?,
                '{' => self.repetition()?,
                '(' => {
                    depth += 1;
                    self.group()?;
                }
                ')' => {
                    depth = depth.checked_sub(1).or_fault("a `)` closes no group")?;
                    self.out.push(')');
                }
                _ => self.out.push(character),
            }
        }
        Ok(())
    }

    fn group(&mut self) -> Result<(), Fault> {
        let is_look_behind = self.rest.starts_with("?<=") || self.rest.starts_with("?<!");
        if !is_look_behind && (self.take("?P<") || self.take("?<")) {
            let name = self.until(">")?;
            self.names.push(Some(name.to_owned()));
        } else if !self.rest.starts_with('?') {
            self.names.push(None);
        }
        self.out.push('(');
        Ok(())
    }

    /// A `{` that begins no count is itself.
    fn repetition(&mut self) -> Result<(), Fault> {
        let length = self.rest.bytes().take_while(|&byte| byte.is_ascii_digit() || byte == b',').count();
        let (counts, after) = self.rest.split_at(length);
        if after.starts_with('}')
            && counts.starts_with(|first: char| first.is_ascii_digit())
            && counts.matches(',').count() < 2
        {
            self.until("}")?;
            write!(self.out, "{{{counts}}}")?;
        } else {
            self.literal('{');
        }
        Ok(())
    }

    fn class(&mut self) -> Result<(), Fault> {
        let opening = if self.take("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        let start = self.out.len();
        // Whether the last item was one character, from which a range can start.
        let mut can_range = false;
        loop {
            let character = self.next().or_fault("a `[` is not closed")?;
            let is_set = |text: &str| text.strip_prefix('\\').is_some_and(|rest| rest.starts_with(SET_LETTERS));
            if character == ']' && self.out.len() > start {
                self.out.push(']');
                return Ok(());
            } else if character == '[' && self.rest.starts_with(':') && self.rest.contains(":]") {
                let name = self.until("]")?;
                write!(self.out, "[{name}]")?;
                can_range = false;
            } else if character == '-' && can_range && !self.rest.starts_with(']') && !is_set(self.rest) {
                self.out.push('-');
                let last = self.next().or_fault("a `[` is not closed")?;
                self.class_item(last)?;
                can_range = false;
            } else {
                can_range = character != '\\' || !self.rest.starts_with(SET_LETTERS);
                self.class_item(character)?;
            }
        }
    }

    fn class_item(&mut self, character: char) -> Result<(), Fault> {
        if character == '\\' {
            return self.escape(true);
        }
        self.literal(character);
        Ok(())
    }

    fn escape(&mut self, is_in_class: bool) -> Result<(), Fault> {
        let letter = self.next().or_fault("it ends in a backslash")?;
        match letter {
            'd' => self.out.push_str("[0-9]"),
            'D' => self.out.push_str("[^0-9]"),
            'w' => self.out.push_str("[0-9A-Za-z_]"),
            'W' => self.out.push_str("[^0-9A-Za-z_]"),
            's' => self.out.push_str(r"[\t\n\f\r\x20]"),
            'S' => self.out.push_str(r"[^\t\n\f\r\x20]"),
            'b' if is_in_class => self.literal('\u{8}'),
            'b' | 'B' => write!(self.out, r"(?-u:\{letter})")?,
            'Q' => {
                let quoted = self.until(r"\E").unwrap_or_else(|_| std::mem::take(&mut self.rest));
                quoted.chars().for_each(|character| self.literal(character));
            }
            'p' | 'P' | 'x' if self.take("{") => {
                let inside = self.until("}")?;
                write!(self.out, r"\{letter}{{{inside}}}")?;
            }
            '0' => {
                let digits = self.rest.bytes().take(2).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
                let (octal, rest) = self.rest.split_at(digits);
                self.rest = rest;
                self.literal(u8::from_str_radix(octal, 8).unwrap_or(0).into());
            }
            '1'..='9' => return Err(fault!("back-references are not supported")),
            _ if letter.is_ascii_alphabetic() => write!(self.out, r"\{letter}")?,
            _ => self.literal(letter),
        }
        Ok(())
    }
}

/// The escapes that stand for a set of characters.
const SET_LETTERS: [char; 8] = ['d', 'D', 'w', 'W', 's', 'S', 'p', 'P'];
