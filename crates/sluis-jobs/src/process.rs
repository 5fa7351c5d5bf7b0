//! The part of a job that runs on the CPU pool: a piece of input is decoded, run through the rule, and encoded for its
//! targets, all on one thread. Each of its logs is accounted for in what comes out.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use sluis_hub::{Action, HashKey, Hub, Logstore, QualifiedName};
use sluis_log::group::{self, PackedGroup};
use sluis_log::{Arena, Batch, Chunk, Decoded, Needs};
use sluis_rules::{Environment, Route};

use crate::dead_letter::{DeadLetters, Sealed};
use crate::{Counts, Destination, Encoder, Job, JobError, Lookups, Payload, Piece, Target};

/// A thread keeps an arena of up to this size for its next piece.
const KEPT_ARENA_BYTES: usize = 8 << 20;

pub(crate) struct Processor {
    pub(crate) hub: Arc<Hub>,
    pub(crate) job: Arc<Job>,
    /// Of its rule.
    pub(crate) lookups: Option<Arc<Lookups>>,
    /// Of the targets outside the hub.
    pub(crate) encoders: BTreeMap<Target, Arc<dyn Encoder>>,
    /// Where a log must not be routed, because it would come back.
    pub(crate) upstream: BTreeSet<QualifiedName>,
}

/// How a turn at a piece ends.
pub(crate) enum Turn {
    Done(Processed),
    /// It takes another turn once these keys have been looked up.
    Asks(BTreeSet<(usize, String)>),
}

/// What became of a piece.
#[derive(Default)]
pub(crate) struct Processed {
    pub(crate) parcels: Vec<Parcel>,
    pub(crate) payloads: Vec<(Target, Payload)>,
    pub(crate) letters: Sealed,
    pub(crate) counts: Counts,
    pub(crate) advance: Vec<(String, Option<String>)>,
}

/// Groups for a logstore.
pub(crate) struct Parcel {
    pub(crate) logstore: Arc<Logstore>,
    pub(crate) key: Option<HashKey>,
    pub(crate) lane: u64,
    pub(crate) groups: Vec<PackedGroup>,
}

/// Where a route leads.
enum Address<'p> {
    Logstore(Arc<Logstore>, Option<HashKey>),
    Outside(&'p dyn Encoder),
    /// The log itself chose badly, so waiting would not help.
    Nowhere(String),
}

/// The work on one piece.
struct Work<'p, 'a> {
    processor: &'p Processor,
    arena: &'a Arena,
    lane: u64,
    now: u32,
    letters: DeadLetters<'a>,
    made: Processed,
}

impl Processor {
    pub(crate) fn environment(&self) -> Environment {
        self.lookups
            .as_ref()
            .map_or_else(|| Environment::new(self.hub.clock().now(), self.job.limits), |lookups| lookups.environment())
    }

    pub(crate) fn process(&self, piece: &mut Piece, environment: &Environment) -> Result<Turn, JobError> {
        thread_local! {
            static ARENA: RefCell<Arena> = RefCell::default();
        }
        let mut arena = ARENA.take();
        let turn = piece.chunk.as_deref().map(|chunk| self.work_on(chunk, piece, &arena, environment)).transpose()?;
        let mut turn = turn.unwrap_or_else(|| Turn::Done(Processed::default()));
        arena.reset();
        if arena.allocated_bytes() <= KEPT_ARENA_BYTES {
            ARENA.set(arena);
        }
        if let Turn::Done(made) = &mut turn {
            (made.advance, made.counts.missed) = (std::mem::take(&mut piece.advance), piece.missed);
        }
        Ok(turn)
    }

    fn work_on(
        &self,
        chunk: &dyn Chunk,
        piece: &Piece,
        arena: &Arena,
        environment: &Environment,
    ) -> Result<Turn, JobError> {
        let (job, now) = (&*self.job, self.hub.clock().now());
        let letters = DeadLetters::new(&job.name, &piece.origin, arena);
        let mut work = Work {
            processor: self,
            arena,
            lane: piece.lane,
            now: now.as_second() as u32,
            letters,
            made: Processed::default(),
        };
        let needs = match &job.rule {
            Some(rule) => rule.needs().clone(),
            None => self.encoders.get(&Target::default()).map_or(Needs::All, |encoder| encoder.needs()),
        };
        let Decoded { logs, unreadable } = chunk.decode(arena, &needs);
        // A dead letter holds the whole log, and not only what was needed of it.
        let whole = std::cell::LazyCell::new(|| chunk.decode(arena, &Needs::All).logs);
        unreadable.iter().for_each(|record| work.letters.unreadable(record));

        let (passed, dropped) = match &job.rule {
            None => work.deliver(Route::default(), &logs, || &whole).map(|()| (logs.len(), 0))?,
            Some(rule) => {
                let outcome = rule.run(&logs, arena, environment);
                if !outcome.questions.is_empty() {
                    return Ok(Turn::Asks(outcome.questions));
                }
                for failure in &outcome.failures {
                    whole.get(failure.index).inspect(|&log| work.letters.failed(log, &failure.message));
                }
                for output in &outcome.outputs {
                    work.deliver(output.route, &output.logs, || &output.logs)?;
                }
                (outcome.passed, outcome.dropped)
            }
        };
        let (Work { mut made, letters, now, .. }, read) = (work, logs.len() + unreadable.len());
        let [read, passed, dropped, failed] =
            [read, passed, dropped, read - passed - dropped].map(|count| count as u64);
        made.counts = Counts { read, passed, dropped, failed, ..made.counts };
        Ok(Turn::Done(Processed { letters: letters.seal(now)?, ..made }))
    }

    fn address(&self, target: &Target, route: Route<'_>) -> Result<Address<'_>, JobError> {
        let open =
            |name: &QualifiedName| self.hub.logstore_for(self.job.writer(target), Action::PostLogStoreLogs, name);
        let base = match self.job.targets.get(target) {
            Some(Destination::Logstore(name)) => Some(name),
            _ => None,
        };
        let key = match route.hash_key.map(str::parse::<HashKey>).transpose() {
            Ok(key) => key,
            Err(invalid) => return Ok(Address::Nowhere(invalid.to_string())),
        };
        if route.project.or(route.logstore).is_none() {
            return Ok(match (base, self.encoders.get(target)) {
                (Some(name), _) => Address::Logstore(open(name)?, key),
                (_, Some(encoder)) => Address::Outside(&**encoder),
                _ => Address::Nowhere(format!("the job has no {target}")),
            });
        }
        let project = route.project.or(base.or(self.job.reads()).map(|name| name.project.as_str()));
        let logstore = route.logstore.or(base.map(|name| name.logstore.as_str()));
        Ok(match format!("{}/{}", project.unwrap_or_default(), logstore.unwrap_or_default()).parse() {
            _ if self.encoders.contains_key(target) => {
                Address::Nowhere(format!("the {target} is outside the hub, so a log cannot choose its logstore"))
            }
            Ok(name) if self.upstream.contains(&name) => {
                Address::Nowhere(format!("from {name} the log would come back to this job"))
            }
            Ok(name) => open(&name)
                .map_or_else(|cause| Address::Nowhere(cause.to_string()), |logstore| Address::Logstore(logstore, key)),
            Err(invalid) => Address::Nowhere(invalid.to_string()),
        })
    }
}

impl<'a> Work<'_, 'a> {
    /// `whole` gives the same logs with all their fields.
    fn deliver<'w>(
        &mut self,
        route: Route<'_>,
        logs: &Batch<'a>,
        whole: impl Fn() -> &'w Batch<'a>,
    ) -> Result<(), JobError>
    where
        'a: 'w,
    {
        if logs.is_empty() {
            return Ok(());
        }
        let target = Target::new(route.target);
        let rejected: Vec<_> = match self.processor.address(&target, route)? {
            Address::Logstore(logstore, key) => {
                let group::Encoded { groups, rejected } = group::encode(logs, self.now, self.processor.hub.limits());
                self.made.parcels.push(Parcel { logstore, key, lane: self.lane, groups });
                rejected.into_iter().map(|(index, reason)| (index, reason.to_string())).collect()
            }
            Address::Outside(encoder) => {
                let encoded = encoder.encode(logs, self.arena)?;
                if encoded.rejected.len() < logs.len() {
                    self.made.payloads.push((target.clone(), encoded.payload));
                }
                encoded.rejected.into_iter().map(|rejection| (rejection.index, rejection.reason)).collect()
            }
            Address::Nowhere(reason) => (0..logs.len()).map(|index| (index, reason.clone())).collect(),
        };
        for (index, reason) in &rejected {
            whole().get(*index).inspect(|&log| self.letters.rejected(log, &target, reason));
        }
        self.made.counts.count_output(&target, logs.len(), rejected.len());
        Ok(())
    }
}
