//! A query string, decoded once, so that a call acts on the very values that were signed.

use std::str::FromStr;

use crate::{ApiError, ErrorCode};

/// A request's parameters, sorted by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Query(Vec<(String, String)>);

impl FromIterator<(String, String)> for Query {
    fn from_iter<Pairs: IntoIterator<Item = (String, String)>>(pairs: Pairs) -> Self {
        let mut pairs = Vec::from_iter(pairs);
        pairs.sort_by(|(one, _), (other, _)| one.cmp(other));
        Self(pairs)
    }
}

impl Query {
    /// Decodes the form-encoded text after the `?`.
    pub fn decode(encoded: &str) -> Self {
        form_urlencoded::parse(encoded.as_bytes()).into_owned().collect()
    }

    /// Every name and value, the empty values included.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// A parameter's value. Clients send an empty one where they mean none, so that is `None` too.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.pairs().find(|&(key, value)| key == name && !value.is_empty()).map(|(_, value)| value)
    }

    /// Whether a parameter is `true`, in any case.
    pub fn flag(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// Whether a parameter that filters a list is absent, or is part of this text.
    pub fn is_part_of(&self, name: &str, text: &str) -> bool {
        self.get(name).is_none_or(|part| text.contains(part))
    }

    /// The value of a parameter that the call cannot do without.
    pub fn required(&self, name: &str) -> Result<&str, ApiError> {
        self.get(name).ok_or_else(|| ErrorCode::ParameterInvalid.because(format!("the parameter `{name}` is missing")))
    }

    /// A parameter that is a count or an offset, if it is there.
    pub fn whole_number(&self, name: &str) -> Result<Option<usize>, ApiError> {
        let Some(value) = self.get(name) else { return Ok(None) };
        usize::from_str(value).map(Some).map_err(|_| {
            ErrorCode::ParameterInvalid.because(format!("`{name}` must be a whole number, 0 or more, not {value:?}"))
        })
    }
}
