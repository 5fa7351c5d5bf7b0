//! A JSON value that is known to be valid, and is still its text.

use bumpalo::collections::String as ArenaString;

use super::JsonError;
use super::scan::{Scanner, for_each_member};
use crate::{Arena, Batch, Field, Needs};

/// The six kinds of JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are JSON's")]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

/// A valid JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node<'a> {
    raw: &'a str,
    is_escaped_string: bool,
}

impl<'a> Node<'a> {
    #[inline]
    pub(super) fn new(raw: &'a str, is_escaped_string: bool) -> Self {
        Self { raw, is_escaped_string }
    }

    /// What kind of value it is.
    #[inline]
    pub fn kind(self) -> Kind {
        match self.raw.as_bytes().first() {
            Some(b'"') => Kind::String,
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b't' | b'f') => Kind::Boolean,
            Some(b'n') => Kind::Null,
            _ => Kind::Number,
        }
    }

    /// Its JSON text, as written.
    #[inline]
    pub fn raw(self) -> &'a str {
        self.raw
    }

    /// What a string says, or the JSON text of any other value. Half a surrogate pair becomes U+FFFD.
    #[inline]
    pub fn text(self, arena: &'a Arena) -> &'a str {
        match self.raw.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) if self.is_escaped_string => unescape(inner, arena),
            Some(inner) => inner,
            None => self.raw,
        }
    }

    /// The keys and values of an object; nothing for any other value.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut scanner = self.inside(Kind::Object);
        std::iter::from_fn(move || Some((scanner.next_inside()?, scanner.next_inside()?)))
    }

    /// The elements of an array; nothing for any other value.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        let mut scanner = self.inside(Kind::Array);
        std::iter::from_fn(move || scanner.next_inside())
    }

    fn inside(self, kind: Kind) -> Scanner<'a> {
        Scanner::new(if self.kind() == kind { self.raw } else { "" })
    }
}

/// Adds the members of a JSON object to the log being built, without ending it. A value that is not a string becomes
/// its JSON text. On failure the whole of that log is discarded.
#[inline]
pub fn decode_object<'a>(
    text: &'a str,
    arena: &'a Arena,
    needs: &Needs,
    batch: &mut Batch<'a>,
) -> Result<(), JsonError> {
    let decoded = for_each_member(text, |key, value| {
        let name = key.text(arena);
        if needs.includes(name.as_bytes()) {
            batch.push_field(Field::new(name, value.text(arena)));
        }
    });
    decoded.inspect_err(|_| batch.discard_log())
}

/// `escaped` has been validated, so every escape in it is whole.
fn unescape<'a>(mut escaped: &str, arena: &'a Arena) -> &'a str {
    let mut text = ArenaString::with_capacity_in(escaped.len(), arena);
    while let Some(backslash) = memchr::memchr(b'\\', escaped.as_bytes()) {
        text.push_str(&escaped[..backslash]);
        escaped = &escaped[backslash..];
        if escaped.starts_with("\\u") {
            let units = std::iter::from_fn(|| {
                let (digits, rest) = escaped.strip_prefix("\\u")?.split_at(4);
                escaped = rest;
                u16::from_str_radix(digits, 16).ok()
            });
            for decoded in char::decode_utf16(units) {
                text.push(decoded.unwrap_or(char::REPLACEMENT_CHARACTER));
            }
        } else {
            text.push(match escaped.as_bytes()[1] {
                b'b' => '\u{8}',
                b'f' => '\u{c}',
                b'n' => '\n',
                b'r' => '\r',
                b't' => '\t',
                itself => itself.into(),
            });
            escaped = &escaped[2..];
        }
    }
    text.push_str(escaped);
    text.into_bump_str()
}
