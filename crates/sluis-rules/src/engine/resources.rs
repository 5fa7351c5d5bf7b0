//! One version of each resource of a program, and what the program has derived from them.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::{Answer, Constant, Fault, Program, Value};
use crate::Table;

/// What is supplied for a [`Request`](crate::Request).
#[derive(Clone, Debug)]
pub enum Supply {
    /// There is no such parameter.
    Nothing,
    /// A parameter, or a file that is text.
    Text(Arc<str>),
    /// Any other file.
    Bytes(Arc<[u8]>),
    /// Rows.
    Table(Arc<Table>),
    /// It is asked for each batch's keys, by its place.
    ByKey(usize),
}

impl Supply {
    /// How many rows it has if it is a table, and about how much memory it takes.
    pub fn size(&self) -> (Option<usize>, usize) {
        match self {
            Self::Nothing | Self::ByKey(_) => (None, 0),
            Self::Text(text) => (None, text.len()),
            Self::Bytes(bytes) => (None, bytes.len()),
            Self::Table(table) => (Some(table.row_count()), table.memory()),
        }
    }
}

/// `None` if it cannot be kept, because it looked at the log or the clock.
type Derived = OnceLock<Result<Option<Constant>, String>>;

/// Cheap to clone. A batch holds one throughout, and so sees one version of each resource.
#[derive(Clone, Debug, Default)]
pub struct Resources(Arc<Versions>);

#[derive(Clone, Debug, Default)]
struct Versions {
    supplied: Vec<Option<Supply>>,
    /// Each with the resources that it comes from.
    derived: Vec<(BTreeSet<usize>, Arc<Derived>)>,
}

impl Resources {
    /// With nothing supplied yet.
    pub fn of(program: &Program) -> Self {
        let derived = program.derived.iter().map(|sources| (sources.clone(), Arc::default())).collect();
        Self(Arc::new(Versions { supplied: vec![None; program.requests.len()], derived }))
    }

    /// Gives a resource a new version. What was derived from the others is kept.
    pub fn supply(&mut self, place: usize, supply: Supply) {
        let Versions { supplied, derived } = Arc::make_mut(&mut self.0);
        if let Some(version) = supplied.get_mut(place) {
            *version = Some(supply);
        }
        derived
            .iter_mut()
            .filter(|(sources, _)| sources.contains(&place))
            .for_each(|(_, value)| *value = Arc::default());
    }

    pub(super) fn value(&self, place: usize) -> Answer<'_> {
        Ok(
            match self
                .0
                .supplied
                .get(place)
                .and_then(Option::as_ref)
                .ok_or_else(|| Fault::limit("a resource is not loaded"))?
            {
                Supply::Nothing => Value::Null,
                Supply::Text(text) => Value::Text(text),
                Supply::Bytes(bytes) => Value::Bytes(bytes),
                Supply::Table(table) => Value::Prepared(&**table),
                Supply::ByKey(place) => (*place).into(),
            },
        )
    }

    pub(super) fn derived(&self, slot: usize) -> Option<&Derived> {
        self.0.derived.get(slot).map(|(_, value)| &**value)
    }
}
