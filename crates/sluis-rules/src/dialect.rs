//! The rule languages, and the way into each one's front end.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Family, Program, RuleError, spl};

/// A rule language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// The pipelines of Simple Log Service: `* | where ...`.
    Spl,
}

impl Dialect {
    /// Every language.
    pub const ALL: [Self; 1] = [Self::Spl];

    /// Checks a rule and compiles it.
    pub fn compile(self, rule: &str) -> Result<Program, RuleError> {
        let rule = rule.strip_prefix('\u{feff}').unwrap_or(rule);
        let compiled = match self {
            Self::Spl => spl::compile(rule),
        };
        compiled.map_err(|mistake| mistake.locate(rule))
    }

    /// The language's functions.
    pub fn families(self) -> &'static [Family] {
        match self {
            Self::Spl => spl::FAMILIES,
        }
    }

    /// As flags and configs spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Spl => "spl",
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Dialect {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|dialect| dialect.name() == name);
        found.ok_or_else(|| format!("the dialects are {}", Self::ALL.map(Self::name).join(", ")))
    }
}
