//! A backtracking matcher for regular patterns, built round the one thing that log patterns mostly do: run over a
//! class of characters. It gives up when its work outgrows the text, so it is never much slower than an automaton.

use bumpalo::collections::Vec as ArenaVec;
use regex_automata::util::look::{Look, LookMatcher};
use regex_syntax::hir::ClassUnicode;
use sluis_log::Arena;

/// The budget, in bytes looked at and ways tried, for each byte between the start and the furthest one reached.
const WORK_PER_BYTE: usize = 24;
const BASE_WORK: usize = 512;

#[derive(Debug)]
pub(super) struct Scanner {
    pub(super) operations: Vec<Operation>,
    /// The bytes that a match can begin with; `None` if it can be empty.
    pub(super) first_bytes: Option<ByteSet>,
    pub(super) is_anchored: bool,
}

#[derive(Debug)]
pub(super) enum Operation {
    Byte(u8),
    Literal(Box<[u8]>),
    Run(Box<Run>),
    Look(Look),
    /// Notes the position as the start or end of a group.
    Save(usize),
    /// Goes to the first operation, and on failure to the second.
    Either(usize, usize),
    Jump(usize),
}

/// From `min` to `max` characters of a class.
#[derive(Debug)]
pub(super) struct Run {
    pub(super) class: Class,
    pub(super) min: usize,
    pub(super) max: usize,
    pub(super) is_greedy: bool,
    /// The bytes that what follows can begin with; `None` if anything goes.
    pub(super) followers: Option<ByteSet>,
    /// What follows cannot begin inside the run, so giving characters back is useless.
    pub(super) is_final: bool,
}

pub(super) type ByteSet = [bool; 256];

#[derive(Debug)]
pub(super) struct Class {
    /// The bytes of its characters. If the class has some characters beyond ASCII and not all, only of those within.
    pub(super) bytes: ByteSet,
    /// The whole class, in that case.
    pub(super) partial: Option<ClassUnicode>,
    /// The only character that it lacks, if so.
    pub(super) sole_stop: Option<u8>,
}

impl Class {
    /// Where the character at `position` ends, if it is in the class.
    #[inline]
    fn step(&self, text: &str, position: usize) -> Option<usize> {
        let &byte = text.as_bytes().get(position)?;
        if byte.is_ascii() {
            return self.bytes[usize::from(byte)].then_some(position + 1);
        }
        let character = text.get(position..)?.chars().next()?;
        let is_member = self.partial.as_ref().map_or(self.bytes[usize::from(byte)], |class| {
            let ranges = class.ranges();
            ranges
                .get(ranges.partition_point(|range| range.end() < character))
                .is_some_and(|range| range.start() <= character)
        });
        is_member.then_some(position + character.len_utf8())
    }

    /// Where the longest run from `position` ends.
    #[inline]
    fn skip(&self, text: &str, mut position: usize) -> usize {
        let bytes = text.as_bytes();
        if let Some(stop) = self.sole_stop {
            return memchr::memchr(stop, &bytes[position..]).map_or(bytes.len(), |length| position + length);
        }
        loop {
            position += bytes[position..].iter().take_while(|&&byte| self.bytes[usize::from(byte)]).count();
            match self.partial.as_ref().and_then(|_| self.step(text, position)) {
                Some(next) => position = next,
                None => return position,
            }
        }
    }
}

impl Run {
    /// The first and the last place at which the run from `position` may end. A lazy run that has no maximum is not
    /// measured, since it mostly ends long before it must.
    #[inline]
    fn ends(&self, text: &str, position: usize) -> Option<(usize, usize)> {
        let first = (0..self.min).try_fold(position, |position, _| self.class.step(text, position))?;
        if self.max == usize::MAX {
            return Some((first, if self.is_greedy { self.class.skip(text, first) } else { text.len() }));
        }
        let further = std::iter::successors(Some(first), |&position| self.class.step(text, position));
        Some((first, further.take(self.max - self.min + 1).last()?))
    }

    /// The best end from `first` to `last` at which the rest of the pattern can begin.
    #[inline]
    fn choose_end(&self, text: &str, first: usize, last: usize) -> Option<usize> {
        let can_follow = |&end: &usize| {
            let next = text.as_bytes().get(end);
            self.followers.as_ref().is_none_or(|bytes| next.is_some_and(|&next| bytes[usize::from(next)]))
        };
        if self.is_greedy {
            (first..=last).rev().filter(can_follow).find(|&end| text.is_char_boundary(end))
        } else {
            std::iter::successors(Some(first), |&end| self.class.step(text, end).filter(|&next| next <= last))
                .find(can_follow)
        }
    }
}

/// What to do when the way in hand fails.
#[derive(Clone, Copy)]
enum Fallback {
    Resume {
        operation: usize,
        position: usize,
    },
    /// Ends the run that is this operation somewhere else, from `first` to `last`.
    Rerun {
        operation: usize,
        first: usize,
        last: usize,
    },
    Restore {
        slot: usize,
        offset: usize,
    },
}

struct Search<'s, 'a> {
    operations: &'s [Operation],
    text: &'s str,
    offsets: &'s mut [usize],
    fallbacks: ArenaVec<'a, Fallback>,
    start: usize,
    furthest: usize,
    work: usize,
}

impl Scanner {
    /// Whether there is a match at or after `start`, whose groups are then in `offsets`. `None` if it gives up.
    pub(super) fn find(&self, text: &str, start: usize, offsets: &mut [usize], arena: &Arena) -> Option<bool> {
        let fallbacks = ArenaVec::new_in(arena);
        let mut search =
            Search { operations: &self.operations, text, offsets, fallbacks, start, furthest: start, work: 0 };
        let last = if self.is_anchored { 0 } else { text.len() };
        for position in start..=last {
            let next = text.as_bytes().get(position);
            let can_begin =
                self.first_bytes.as_ref().is_none_or(|bytes| next.is_some_and(|&next| bytes[usize::from(next)]));
            if can_begin && text.is_char_boundary(position) {
                if search.attempt(position)? {
                    return Some(true);
                }
                search.offsets.fill(super::UNSET);
            }
        }
        Some(false)
    }
}

impl Search<'_, '_> {
    fn attempt(&mut self, start: usize) -> Option<bool> {
        let (mut operation, mut position) = (0, start);
        loop {
            if let Some(end) = self.advance(operation, position) {
                (self.offsets[0], self.offsets[1]) = (start, end);
                return Some(true);
            }
            (operation, position) = loop {
                self.work += 1;
                if self.work > BASE_WORK + WORK_PER_BYTE * (self.furthest.max(start) - self.start) {
                    return None;
                }
                match self.fallbacks.pop() {
                    None => return Some(false),
                    Some(Fallback::Resume { operation, position }) => break (operation, position),
                    Some(Fallback::Restore { slot, offset }) => self.offsets[slot] = offset,
                    Some(Fallback::Rerun { operation, first, last }) => {
                        if let Operation::Run(run) = &self.operations[operation]
                            && let Some(end) = self.end_run(run, operation, first, last)
                        {
                            break (operation + 1, end);
                        }
                    }
                }
            };
        }
    }

    /// Follows one way to the end of the pattern, and gives the end of the match.
    #[inline]
    fn advance(&mut self, mut next: usize, mut position: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        while let Some(operation) = self.operations.get(next) {
            next += 1;
            match operation {
                Operation::Byte(byte) => position = (bytes.get(position)? == byte).then_some(position + 1)?,
                Operation::Literal(literal) => {
                    let is_there = bytes.get(position..position + literal.len())?.iter().eq(literal);
                    position = is_there.then_some(position + literal.len())?;
                }
                Operation::Run(run) => {
                    let (first, last) = run.ends(self.text, position)?;
                    if run.is_greedy {
                        self.looked_at(position, last);
                    }
                    position = if run.is_final { last } else { self.end_run(run, next - 1, first, last)? };
                }
                Operation::Look(look) => LookMatcher::new().matches(*look, bytes, position).then_some(())?,
                Operation::Save(slot) => {
                    let offset = std::mem::replace(&mut self.offsets[*slot], position);
                    if !self.fallbacks.is_empty() {
                        self.fallbacks.push(Fallback::Restore { slot: *slot, offset });
                    }
                }
                Operation::Either(first, second) => {
                    self.fallbacks.push(Fallback::Resume { operation: *second, position });
                    self.furthest = self.furthest.max(position);
                    next = *first;
                }
                Operation::Jump(to) => next = *to,
            }
        }
        Some(position)
    }

    fn end_run(&mut self, run: &Run, operation: usize, first: usize, last: usize) -> Option<usize> {
        let end = run.choose_end(self.text, first, last);
        let (first, last) = if run.is_greedy {
            let end = end?;
            (Some(first).filter(|&first| first < end), end.saturating_sub(1))
        } else {
            self.looked_at(first, end.unwrap_or(last));
            (run.class.step(self.text, end?).filter(|&next| next <= last), last)
        };
        self.fallbacks.extend(first.map(|first| Fallback::Rerun { operation, first, last }));
        end
    }

    #[inline]
    fn looked_at(&mut self, from: usize, to: usize) {
        self.work += to - from;
        self.furthest = self.furthest.max(to);
    }
}
