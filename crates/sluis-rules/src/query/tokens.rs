//! The tokens that log search matches: text cut at delimiters, without regard to case.

use std::borrow::Cow;

use sluis_log::reserved;

use crate::kernels::glob::Glob;

const DELIMITERS: &[u8] = b" \t\r\n,'\";=()[]{}?@&<>/:";

static IS_DELIMITER: [bool; 256] = {
    let (mut table, mut index) = ([false; 256], 0);
    while index < DELIMITERS.len() {
        table[DELIMITERS[index] as usize] = true;
        index += 1;
    }
    table
};

pub(crate) fn is_delimiter(byte: u8) -> bool {
    IS_DELIMITER[usize::from(byte)]
}

/// The tokens of text that is in lower case.
pub(crate) fn of(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    text.split(|&byte| is_delimiter(byte)).filter(|token| !token.is_empty())
}

pub(crate) fn lower_case(text: &[u8]) -> Cow<'_, [u8]> {
    match text.is_ascii() {
        true if !text.iter().any(u8::is_ascii_uppercase) => text.into(),
        true => text.to_ascii_lowercase().into(),
        false => String::from_utf8_lossy(text).to_lowercase().into_bytes().into(),
    }
}

/// What of a field a bare word is looked for in.
pub(crate) fn full_text<'f>((name, value): (&'f [u8], &'f [u8])) -> impl Iterator<Item = &'f [u8]> {
    let is_content = !reserved::is_reserved(name);
    is_content.then_some(name).into_iter().chain((is_content || name == reserved::SOURCE.as_bytes()).then_some(value))
}

/// Tokens that must stand next to each other, in order.
#[derive(Debug)]
pub(super) struct TokenTest(pub(super) Vec<Glob>);

impl TokenTest {
    pub(super) fn passes(&self, text: &[u8]) -> bool {
        let text = lower_case(text);
        let mut rest = of(&text);
        loop {
            let mut ahead = rest.clone();
            if self.0.iter().all(|glob| ahead.next().is_some_and(|token| glob.matches(token))) {
                return true;
            }
            if rest.next().is_none() {
                return false;
            }
        }
    }
}
