//! Backslash escapes. What looks like one and is not is left as it is.

use crate::engine::{Answer, Machine};

const NAMED: [(u8, u8); 6] = [(b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'b', 8), (b'f', 12), (b'\\', b'\\')];

/// The number that the first `digits` characters spell.
fn number(text: &[u8], digits: usize, radix: u32) -> Option<u32> {
    text.get(..digits)?.iter().try_fold(0, |number, &digit| Some(number * radix + char::from(digit).to_digit(radix)?))
}

/// Decodes `\n` and its kin, `\xHH` and, if `octal`, `\11`.
pub(crate) fn unescape_bytes(text: &str, octal: bool) -> Vec<u8> {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::with_capacity(text.len()));
    while let [first, tail @ ..] = rest {
        let escape = match (first, tail) {
            (b'\\', [b'x', digits @ ..]) => number(digits, 2, 16).map(|byte| (byte as u8, 3)),
            (b'\\', [b'0'..=b'7', ..]) if octal => {
                (1..=3).rev().find_map(|digits| Some((number(tail, digits, 8)?.try_into().ok()?, digits)))
            }
            (b'\\', [letter, ..]) => NAMED.iter().find(|named| named.0 == *letter).map(|named| (named.1, 1)),
            _ => None,
        };
        let (byte, length) = escape.unwrap_or((*first, 0));
        bytes.push(byte);
        rest = &tail[length..];
    }
    bytes
}

/// `(text)`
pub(crate) fn unescape_ascii<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let bytes = unescape_bytes(call.text(0)?, false);
    call.display(String::from_utf8_lossy(&bytes))
}

/// `(text)`: escapes the backslash and control characters.
pub(crate) fn escape_ascii<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let text = call.text(0)?;
    call.make_text(|out| {
        for character in text.chars() {
            match NAMED.iter().find(|named| char::from(named.1) == character) {
                Some(&(letter, _)) => out.push_chars(['\\', letter.into()]),
                None if character.is_ascii_control() => out.push_shown(format_args!("\\x{:02x}", character as u8)),
                None => out.push_char(character),
            }
        }
    })
}

/// `(text)`: decodes `\uHHHH`.
pub(crate) fn unescape_unicode<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let mut rest = call.text(0)?;
    call.make_text(|out| {
        loop {
            let units = std::iter::from_fn(|| {
                let unit = number(rest.strip_prefix("\\u")?.as_bytes(), 4, 16)?;
                rest = &rest[6..];
                Some(unit as u16)
            });
            out.push_chars(char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)));
            let Some(character) = rest.chars().next() else { return };
            out.push_char(character);
            rest = &rest[character.len_utf8()..];
        }
    })
}
