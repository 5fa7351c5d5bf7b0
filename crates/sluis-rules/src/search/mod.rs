//! A query of a logstore: a search, and after it perhaps SPL or a `SELECT`.

pub(crate) mod index;
mod sql;

use sluis_log::{Batch, Field, Log};

pub use self::index::Index;
use crate::query::{self, Fields, Query};
use crate::{Dialect, Program};

/// A query that is ready to run.
#[derive(Debug)]
pub struct Search {
    filter: Query,
    /// What is run on the logs that match.
    pub program: Option<Program>,
    /// The names of the result's columns, if it is SQL and names them.
    pub columns: Vec<String>,
    /// Whether it is SQL.
    pub is_sql: bool,
    /// The text before the pipe, and after it.
    pub parts: [String; 2],
}

impl Fields for Log<'_, '_> {
    fn get(&self, name: &str) -> Option<&[u8]> {
        Log::get(*self, name)
    }

    fn all(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.fields().iter().filter_map(|field| Some((field.name, field.value?)))
    }
}

impl Search {
    /// Checks a query against what the index makes searchable.
    pub fn compile(text: &str, index: &Index) -> Result<Self, String> {
        let (search, rest) = text.split_at(if sql::is_select(text) { 0 } else { query::search::length_in(text) });
        let filter = query::search::parse(search, Some(index)).map_err(|fault| fault.to_string())?;
        let rest = rest.strip_prefix('|').unwrap_or(rest).trim().trim_end_matches(';');
        let (is_sql, mut columns) = (sql::is_select(rest), Vec::new());
        let program = match rest {
            "" => None,
            _ if is_sql => Some(sql::compile(rest, index, &mut columns)?),
            _ => Some(Dialect::Spl.compile(&format!("* | {rest}")).map_err(|error| error.to_string())?),
        };
        Ok(Self { filter, program, columns, is_sql, parts: [search.trim().into(), rest.into()] })
    }

    /// Whether every log passes the search.
    pub fn takes_all(&self) -> bool {
        self.filter.is_trivial()
    }

    /// Whether the log passes the search.
    pub fn matches(&self, log: Log<'_, '_>) -> bool {
        // Only a regex can fail, and a search has none.
        self.filter.matches(&log).unwrap_or(false)
    }

    /// False only if no log can pass whose names and values have just the [words](crate::words) that `has_word` owns to.
    pub fn may_match(&self, has_word: impl Fn(&[u8]) -> bool) -> bool {
        self.filter.may_match(&has_word)
    }

    /// Adds a log with its fields spelt as the program spells them, since in a query their case does not count.
    pub fn push_respelt<'a>(&'a self, log: Log<'_, 'a>, logs: &mut Batch<'a>) {
        let names = self.program.as_ref().map_or(&[][..], |program| &program.named);
        logs.push(log.fields().iter().map(|&field| {
            let spelt =
                names.iter().find(|name| name.as_bytes().eq_ignore_ascii_case(field.name) && log.get(name).is_none());
            Field { name: spelt.map_or(field.name, String::as_bytes), ..field }
        }));
    }
}
