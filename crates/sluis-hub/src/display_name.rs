//! CLS lets any text name a logset or a topic, and ignores its case. Such text is a *display name*, and the name that
//! SLS's clients use is derived from it.

use std::collections::HashSet;
use std::str::FromStr;

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// What the vendor adds to a name that is taken.
const SUFFIX: &str = "-CreateByCLSETL";
/// Leaves room for a hash.
const MAX_STEM: usize = 54;

/// The names that are in use among the projects, or among a project's logstores.
#[derive(Default)]
pub(crate) struct Names {
    derived: HashSet<String>,
    /// In lower case.
    shown: HashSet<String>,
}

impl Names {
    pub(crate) fn add(&mut self, name: &str, display_name: Option<&str>) {
        self.derived.insert(name.into());
        self.shown.insert(display_name.unwrap_or(name).to_lowercase());
    }

    /// Whether that text names one already, in either way.
    pub(crate) fn has(&self, text: &str) -> bool {
        self.derived.contains(text) || self.shown.contains(&text.to_lowercase())
    }

    /// As [`take`](Self::take), with a suffix if the text is in use.
    pub(crate) fn take_like<Name: FromStr>(&mut self, text: &str) -> (Name, Option<String>) {
        let mut free = text.to_owned();
        for number in 1.. {
            if !self.shown.contains(&free.to_lowercase()) {
                break;
            }
            free = if number == 1 { format!("{text}{SUFFIX}") } else { format!("{text}{SUFFIX}-{number}") };
        }
        self.take(&free)
    }

    /// A name that is not in use, and the text as a display name unless that is the same.
    pub(crate) fn take<Name: FromStr>(&mut self, text: &str) -> (Name, Option<String>) {
        let lower = text.to_lowercase();
        let words = lower.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem = Vec::from_iter(words).join("-");
        // Without a hash, all names in another script would look alike.
        let plain = [lower.clone(), stem.clone()].into_iter().filter(|_| text.is_ascii());
        stem.truncate(MAX_STEM);
        let hashed = (0..).map(|seed| {
            let hash = xxh3_64_with_seed(lower.as_bytes(), seed) as u32;
            format!("{}-{hash:08x}", stem.trim_end_matches('-')).trim_start_matches('-').to_owned()
        });
        let mut free = plain.chain(hashed).filter(|name| !self.derived.contains(name));
        let (name, parsed) =
            free.find_map(|name| name.parse().ok().map(|parsed| (name, parsed))).expect("any with a hash is a name");
        self.add(&name, Some(text));
        (parsed, (name != text).then(|| text.into()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{LogstoreName, ProjectName};

    #[test]
    fn a_name_is_as_near_to_the_text_as_it_can_be() {
        let mut names = Names::default();
        for (text, name, shown) in [
            ("a_b", "a_b", None),
            ("My Logs", "my-logs", Some("My Logs")),
            ("MY LOGS", "my-logs-createbyclsetl", Some("MY LOGS-CreateByCLSETL")),
            ("my logs", "my-logs-createbyclsetl-2", Some("my logs-CreateByCLSETL-2")),
        ] {
            assert_eq!(names.take_like::<LogstoreName>(text), (name.parse().unwrap(), shown.map(Into::into)));
        }
        assert!(names.take_like::<LogstoreName>("my.logs").0.as_str().starts_with("my-logs-"));
    }

    proptest! {
        #[test]
        fn any_text_gives_a_name_of_its_own(texts in prop::collection::vec("[aA_. /\0水-]{0,3}|.{0,300}", 0..30)) {
            let mut names = Names::default();
            let taken = HashSet::<ProjectName>::from_iter(texts.iter().map(|text| names.take_like(text).0));
            prop_assert_eq!(taken.len(), texts.len());
        }
    }
}
