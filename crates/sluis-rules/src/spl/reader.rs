//! The words of SPL, read as the parser asks for them: `parse-json` is one word after a pipe, and three elsewhere.

use crate::error::{Checked, MAX_NESTING, Mistake, Span};

/// A name or a text, and where it was written.
#[derive(Clone, Debug)]
pub(super) struct Word {
    pub(super) text: String,
    pub(super) span: Span,
}

/// Always stands at the start of a word, past white space and comments.
#[derive(Clone)]
pub(super) struct Reader<'t> {
    text: &'t str,
    at: usize,
    /// Where the last word ended.
    end: usize,
    depth: usize,
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl<'t> Reader<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let mut reader = Self { text, at: 0, end: 0, depth: 0 };
        reader.advance(0);
        reader
    }

    pub(super) fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    pub(super) fn at(&self) -> usize {
        self.at
    }

    /// From `start` to the end of the last word.
    pub(super) fn since(&self, start: usize) -> Span {
        start..self.end
    }

    /// Takes so many bytes.
    pub(super) fn advance(&mut self, length: usize) -> &'t str {
        let (taken, mut rest) = self.rest().split_at(length);
        self.end = self.at + length;
        loop {
            rest = rest.trim_start();
            rest = match (rest.strip_prefix("--"), rest.strip_prefix("/*").and_then(|rest| rest.split_once("*/"))) {
                (Some(comment), _) => comment.split_once('\n').map_or("", |(_, after)| after),
                (_, Some((_, after))) => after,
                _ => break,
            };
        }
        self.at = self.text.len() - rest.len();
        taken
    }

    /// The letters, digits and underscores that come next, and any of `others` between them.
    pub(super) fn peek_word(&self, others: &[char]) -> &'t str {
        let rest = self.rest();
        let word = &rest[..rest.find(|next| !is_in_word(next) && !others.contains(&next)).unwrap_or(rest.len())];
        word.split("--").next().unwrap_or_default()
    }

    /// Takes a keyword, in any case, or a symbol, if it comes next.
    pub(super) fn eat(&mut self, expected: &str) -> bool {
        let is_next = if expected.starts_with(is_in_word) {
            self.peek_word(&[]).eq_ignore_ascii_case(expected)
        } else {
            self.rest().starts_with(expected)
        };
        is_next.then(|| self.advance(expected.len())).is_some()
    }

    /// Takes all of these words, or none.
    pub(super) fn eat_all(&mut self, expected: &[&str]) -> bool {
        let mut ahead = self.clone();
        expected.iter().all(|word| ahead.eat(word)).then(|| *self = ahead).is_some()
    }

    pub(super) fn expect(&mut self, expected: &str) -> Checked<()> {
        if self.eat(expected) { Ok(()) } else { Err(self.unexpected(&format!("`{expected}`"))) }
    }

    pub(super) fn unexpected(&self, wanted: &str) -> Mistake {
        let rest = self.rest();
        let found = &rest[..self.peek_word(&[]).len().max(rest.ceil_char_boundary(1))];
        let mistake = |message: String| Mistake::new(&(self.at..self.at + found.len()), message);
        match found {
            "" => mistake(format!("the rule ends where {wanted} should come")).mend(format_args!("add {wanted}")),
            "/" if rest.starts_with("/*") => mistake("this comment is never closed".into()).mend("end it with `*/`"),
            _ => mistake(format!("expected {wanted}, not `{found}`")).mend(match found {
                ":" | "." | "-" | "@" => {
                    "a field with such a character in its name needs double quotes: \"a:b\"".into()
                }
                "‘" | "’" | "“" | "”" => "use straight quotes: 'text', \"field\"".into(),
                _ => format!("put {wanted} here"),
            }),
        }
    }

    /// What stands between two `quote`s, if one comes next. Inside, it is doubled.
    pub(super) fn quoted(&mut self, quote: &str) -> Checked<Option<Word>> {
        let (start, whole) = (self.at, self.rest());
        let (mut rest, mut pieces) = (whole, Vec::new());
        while let Some(inside) = rest.strip_prefix(quote) {
            let unclosed = || Mistake::new(&(start..start + 1), "this quote is never closed");
            let mend = format_args!("close it with {quote}, and write one inside it as {quote}{quote}");
            let (piece, after) = inside.split_once(quote).ok_or_else(|| unclosed().mend(mend))?;
            pieces.push(piece);
            rest = after;
        }
        if pieces.is_empty() {
            return Ok(None);
        }
        self.advance(whole.len() - rest.len());
        Ok(Some(Word { text: pieces.join(quote), span: self.since(start) }))
    }

    pub(super) fn text(&mut self, wanted: &str) -> Checked<Word> {
        self.quoted("'")?.ok_or_else(|| self.unexpected(&format!("{wanted} in single quotes")))
    }

    pub(super) fn word(&mut self, others: &[char], wanted: &str) -> Checked<Word> {
        let start = self.at;
        match self.peek_word(others).len() {
            0 => Err(self.unexpected(wanted)),
            length => Ok(Word { text: self.advance(length).into(), span: self.since(start) }),
        }
    }

    /// A field's name, bare or in double quotes.
    pub(super) fn name(&mut self) -> Checked<Word> {
        self.quoted("\"")?.map_or_else(|| self.word(&[], "a field's name"), Ok)
    }

    /// One or more, with commas between.
    pub(super) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// None or more, and then `close`.
    pub(super) fn list_to<T>(&mut self, close: &str, item: impl FnMut(&mut Self) -> Checked<T>) -> Checked<Vec<T>> {
        let items = if self.rest().starts_with(close) { Vec::new() } else { self.list(item)? };
        self.expect(close).map(|()| items)
    }

    /// Reads something that can hold its own kind.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        if self.depth == MAX_NESTING {
            return Err(Mistake::too_deep(&(self.at..self.at)));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}
