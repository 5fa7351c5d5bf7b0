//! The tokens that log search matches: text cut at delimiters.

use std::borrow::Cow;
use std::sync::Arc;

use crate::kernels::glob::Glob;

pub(crate) const USUAL_DELIMITERS: &str = " \t\r\n,'\";=()[]{}?@&<>/:";
/// Stands for any delimiter outside ASCII, and is in no UTF-8.
const WIDE: u8 = 0xff;

/// How a text is cut.
#[derive(Debug)]
pub(crate) struct Tokenizer {
    is_delimiter: [bool; 256],
    wide: Vec<char>,
    keeps_case: bool,
}

impl Default for Tokenizer {
    fn default() -> Self {
        Self::new(USUAL_DELIMITERS.chars(), false)
    }
}

impl Tokenizer {
    pub(crate) fn new(delimiters: impl Iterator<Item = char>, keeps_case: bool) -> Self {
        let (narrow, wide): (Vec<_>, _) = delimiters.partition(char::is_ascii);
        let is_delimiter =
            std::array::from_fn(|byte| byte == usize::from(WIDE) || narrow.contains(&char::from(byte as u8)));
        Self { is_delimiter, wide, keeps_case }
    }

    /// Whether each of its tokens is made of whole [`words`].
    pub(crate) fn respects_words(&self) -> bool {
        self.wide.is_empty() && (0..=127).all(|byte| !self.is_delimiter[usize::from(byte)] || !is_in_word(byte))
    }

    /// The text as [`cut`](Self::cut) takes it.
    fn prepared<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        let text = if self.keeps_case { text.into() } else { lower_case(text) };
        if self.wide.is_empty() || text.is_ascii() {
            return text;
        }
        Vec::from_iter(String::from_utf8_lossy(&text).split(&self.wide[..]).map(str::as_bytes)).join(&WIDE).into()
    }

    /// With `spared` as no delimiters.
    fn cut<'t>(&self, prepared: &'t [u8], spared: &'static [u8]) -> impl Iterator<Item = &'t [u8]> + Clone {
        prepared
            .split(|byte| self.is_delimiter[usize::from(*byte)] && !spared.contains(byte))
            .filter(|token| !token.is_empty())
    }

    /// The tokens of a value in a query.
    pub(super) fn of_query(&self, value: &str, has_wildcards: bool) -> Vec<String> {
        let prepared = self.prepared(value.as_bytes());
        self.cut(&prepared, if has_wildcards { b"*?" } else { b"" })
            .map(|token| String::from_utf8_lossy(token).into())
            .collect()
    }
}

/// A character at a time, so that a part of a text is folded as it is within the whole.
fn lower_case(text: &[u8]) -> Cow<'_, [u8]> {
    match text.is_ascii() {
        true if !text.iter().any(u8::is_ascii_uppercase) => text.into(),
        true => text.to_ascii_lowercase().into(),
        false => {
            String::from_iter(String::from_utf8_lossy(text).chars().flat_map(char::to_lowercase)).into_bytes().into()
        }
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

/// The runs of letters and digits in a text, in lower case. They are the same under any usual index, so a summary of
/// them outlives a change of its settings.
pub fn words(text: &[u8], take: impl FnMut(&[u8])) {
    lower_case(text).split(|&byte| !is_in_word(byte)).filter(|word| !word.is_empty()).for_each(take);
}

/// Tokens that must stand next to each other, in order.
#[derive(Debug)]
pub(super) struct TokenTest {
    pub(super) globs: Vec<Glob>,
    pub(super) tokenizer: Arc<Tokenizer>,
}

impl TokenTest {
    pub(super) fn passes(&self, text: &[u8]) -> bool {
        let text = self.tokenizer.prepared(text);
        let mut rest = self.tokenizer.cut(&text, b"");
        loop {
            let mut ahead = rest.clone();
            if self.globs.iter().all(|glob| ahead.next().is_some_and(|token| glob.matches(token))) {
                return true;
            }
            if rest.next().is_none() {
                return false;
            }
        }
    }

    /// False only if no text made of such words could pass.
    pub(super) fn may_pass(&self, has_word: &impl Fn(&[u8]) -> bool) -> bool {
        let mut has_all = true;
        for glob in self.globs.iter().filter(|_| self.tokenizer.respects_words()) {
            if let Glob::Exact(token) = glob {
                words(token.as_bytes(), |word| has_all &= has_word(word));
            }
        }
        has_all
    }
}
