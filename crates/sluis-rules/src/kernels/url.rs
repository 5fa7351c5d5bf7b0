//! URLs, cut into their parts as they were written. A browser's parser would normalise them, and needs a base.

use percent_encoding::percent_decode_str;

use crate::engine::{Answer, Fault, Machine, OrFault};

/// A part that the URL lacks is empty.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Url<'a> {
    pub(crate) scheme: &'a str,
    /// `user:password@host:port`
    pub(crate) authority: &'a str,
    pub(crate) path: &'a str,
    pub(crate) query: &'a str,
    pub(crate) fragment: &'a str,
}

impl<'a> Url<'a> {
    /// Takes any text.
    pub(crate) fn split(text: &'a str) -> Self {
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        let (text, query) = text.split_once('?').unwrap_or((text, ""));
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|first: char| first.is_ascii_alphabetic())
                && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        };
        let (scheme, text) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (authority, path) =
            text.strip_prefix("//").map_or(("", text), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
        Self { scheme, authority, path, query, fragment }
    }

    /// `(url)`, which must be valid.
    pub(crate) fn of(call: &Machine<'a>) -> Result<Self, Fault> {
        let text = call.text(0)?;
        let is_forbidden = |byte: u8| byte <= b' ' || b"\"<>\\^`{|}".contains(&byte);
        (!text.bytes().any(is_forbidden) && has_whole_escapes(text))
            .then(|| Self::split(text))
            .or_fault("it is not a URL")
    }

    pub(crate) fn host_and_port(self) -> (&'a str, &'a str) {
        let place = self.authority.rsplit('@').next().unwrap_or_default();
        place.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((place, ""))
    }
}

fn has_whole_escapes(text: &str) -> bool {
    let mut escapes = text.split('%').skip(1);
    escapes.all(|after| after.as_bytes().get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)))
}

/// Text with its `%HH` decoded.
pub(crate) fn percent_decoded<'a>(call: &mut Machine<'a>, text: &str) -> Answer<'a> {
    call.display(percent_decode_str(text).decode_utf8_lossy())
}

/// `(url, name)`: the first value of that name.
pub(crate) fn parameter<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let wanted = call.text(1)?;
    let found = form_urlencoded::parse(Url::of(call)?.query.as_bytes()).find(|(name, _)| name == wanted);
    found.map(|(_, value)| call.display(value)).transpose().map(Into::into)
}

/// `(text)`, as a form would send it.
pub(crate) fn form_encode<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let pieces = form_urlencoded::byte_serialize(call.bytes(0)?);
    call.make_text(|out| pieces.for_each(|piece| out.push(piece)))
}

/// `(text)`, as a form sent it.
pub(crate) fn form_decode<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    let text = Some(call.text(0)?).filter(|text| has_whole_escapes(text)).or_fault("a `%` lacks its two digits")?;
    percent_decoded(call, &text.replace('+', " "))
}
