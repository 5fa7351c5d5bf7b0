//! Queries that need all their input: those with `stats`, `sort` or `limit`.
//!
//! A program's steps *gather* logs in place of emitting them. Its [`Summary`] holds no more of those than its result
//! needs, and that result is the input of the next program.

mod aggregate;

use std::cmp::Ordering;
use std::collections::BTreeMap;

use sluis_log::{Arena, Batch};

use self::aggregate::Accumulator;
pub(crate) use self::aggregate::{AGGREGATES, Aggregate};
use crate::engine::{Constant, Fault, TypedLog};
use crate::kernels::list::order;
use crate::{Environment, Outcome, Program};

/// What is made of all the gathered logs.
#[derive(Debug)]
pub(crate) enum Summary {
    /// A log for each value of `by`.
    Stats { by: Vec<String>, outputs: Vec<(String, Aggregate, Vec<String>)> },
    /// The logs at these places, once sorted. Each key is a field, and whether it descends.
    Window { keys: Vec<(String, bool)>, places: std::ops::Range<usize> },
}

/// Why a scan has no result.
#[derive(Debug, thiserror::Error)]
pub enum ScanError {
    /// What it must hold is too much.
    #[error("the query needs more than {0} bytes of memory")]
    Memory(usize),
    /// It failed on some log.
    #[error("{0}")]
    Failed(String),
}

impl From<Fault> for ScanError {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault.to_string())
    }
}

/// Values in their total order.
struct Key(Vec<Constant>);

fn compare(one: &Constant, other: &Constant) -> Ordering {
    let arena = Arena::new();
    order(one.value(&arena), other.value(&arena))
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0
            .iter()
            .zip(&other.0)
            .map(|(one, other)| compare(one, other))
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key {}

fn field<'l>(log: &'l TypedLog, name: &str) -> &'l Constant {
    log.iter().rfind(|field| *field.0 == *name.as_bytes()).map_or(&Constant::Null, |field| &field.1)
}

fn size(value: &Constant) -> usize {
    size_of::<Constant>()
        + match value {
            Constant::Text(text) | Constant::Json(text) => text.len(),
            Constant::Raw(bytes) | Constant::Bytes(bytes) => bytes.len(),
            Constant::List(items) => items.iter().map(size).sum(),
            Constant::Map(pairs) => pairs.iter().map(|(key, value)| size(key) + size(value)).sum(),
            _ => 0,
        }
}

fn log_size(log: &TypedLog) -> usize {
    log.iter().map(|(name, value)| 2 * size_of_val(name) + name.len() + size(value)).sum()
}

/// One run of a program over any number of batches.
pub struct Scan<'p> {
    program: &'p Program,
    max_bytes: usize,
    bytes: usize,
    logs: Vec<TypedLog>,
    groups: BTreeMap<Key, Vec<Accumulator>>,
    /// Of a program without a summary.
    emitted: Vec<Vec<(String, String)>>,
}

impl<'p> Scan<'p> {
    /// It fails if it would hold more than `max_bytes`.
    pub fn new(program: &'p Program, max_bytes: usize) -> Self {
        Self { program, max_bytes, bytes: 0, logs: Vec::new(), groups: BTreeMap::new(), emitted: Vec::new() }
    }

    /// Takes in some logs.
    pub fn feed(&mut self, logs: &Batch<'_>, environment: &Environment) -> Result<(), ScanError> {
        self.absorb(self.program.run(logs, &Arena::new(), environment))
    }

    /// Whether more logs could not change the result.
    pub fn is_full(&self) -> bool {
        matches!(self.summary(), Some(Summary::Window { keys, places }) if keys.is_empty() && self.logs.len() >= places.end)
    }

    /// The result, as names and values.
    pub fn finish(mut self, environment: &Environment) -> Result<Vec<Vec<(String, String)>>, ScanError> {
        while let Some((summary, rest)) = self.program.summary.as_deref() {
            let logs = self.result(summary)?;
            self = Self::new(rest, self.max_bytes);
            self.absorb(rest.run_typed(&logs, &Arena::new(), environment))?;
        }
        Ok(self.emitted)
    }

    fn summary(&self) -> Option<&'p Summary> {
        self.program.summary.as_deref().map(|(summary, _)| summary)
    }

    fn absorb(&mut self, mut outcome: Outcome<'_>) -> Result<(), ScanError> {
        if let Some(failure) = outcome.failures.pop() {
            return Err(ScanError::Failed(failure.message));
        }
        for emission in outcome.emissions() {
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            let log: Vec<_> =
                emission.log.fields().iter().filter_map(|field| Some((text(field.name), text(field.value?)))).collect();
            self.bytes += log.iter().map(|field| size_of_val(field) + field.0.len() + field.1.len()).sum::<usize>();
            self.emitted.push(log);
        }
        match self.summary() {
            Some(Summary::Stats { by, outputs }) => {
                for log in &outcome.gathered {
                    let key = Key(by.iter().map(|name| field(log, name).clone()).collect());
                    let key_bytes = key.0.iter().map(size).sum::<usize>() + outputs.len() * size_of::<Accumulator>();
                    let group = self.groups.entry(key).or_insert_with(|| {
                        self.bytes += key_bytes;
                        outputs.iter().map(|_| Accumulator::default()).collect()
                    });
                    for (accumulator, (_, aggregate, inputs)) in group.iter_mut().zip(outputs) {
                        let mut values = inputs.iter().map(|name| field(log, name));
                        self.bytes += accumulator.add(
                            *aggregate,
                            values.next().unwrap_or(&Constant::Bool(true)),
                            values.next(),
                        )?;
                    }
                }
            }
            Some(Summary::Window { keys, places }) => {
                self.bytes += outcome.gathered.iter().map(log_size).sum::<usize>();
                self.logs.append(&mut outcome.gathered);
                if self.logs.len() / 2 > places.end {
                    self.trim(keys, places.end);
                }
            }
            None => {}
        }
        if self.bytes > self.max_bytes { Err(ScanError::Memory(self.max_bytes)) } else { Ok(()) }
    }

    /// Nulls come last in either direction.
    fn trim(&mut self, keys: &[(String, bool)], count: usize) {
        self.logs.sort_by(|one, other| {
            let mut orders = keys.iter().map(|(name, descends)| match (field(one, name), field(other, name)) {
                (one, other) if *descends && !matches!(one, Constant::Null) && !matches!(other, Constant::Null) => {
                    compare(other, one)
                }
                (one, other) => compare(one, other),
            });
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        self.logs.truncate(count);
        self.bytes = self.logs.iter().map(log_size).sum();
    }

    fn result(&mut self, summary: &Summary) -> Result<Vec<TypedLog>, ScanError> {
        match summary {
            Summary::Window { keys, places } => {
                self.trim(keys, places.end);
                Ok(self.logs.split_off(places.start.min(self.logs.len())))
            }
            Summary::Stats { by, outputs } => {
                if by.is_empty() && self.groups.is_empty() {
                    self.groups.insert(Key(Vec::new()), outputs.iter().map(|_| Accumulator::default()).collect());
                }
                let log = |(Key(key), accumulators): (Key, Vec<Accumulator>)| {
                    let results = accumulators
                        .into_iter()
                        .zip(outputs)
                        .map(|(accumulator, output)| (&output.0, accumulator.finish(output.1)));
                    by.iter().zip(key).chain(results).map(|(name, value)| (name.as_bytes().into(), value)).collect()
                };
                Ok(std::mem::take(&mut self.groups).into_iter().map(log).collect())
            }
        }
    }
}
