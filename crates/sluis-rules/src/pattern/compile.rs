//! From a parsed pattern to the [scanner](super::scan)'s operations.

use regex_automata::util::look::Look;
use regex_syntax::hir::{self, ClassUnicode, Hir, HirKind};

use super::scan::{ByteSet, Class, Operation, Run, Scanner};

const MAX_OPERATIONS: usize = 2000;

impl Scanner {
    /// `None` for a pattern that is better left to the automaton.
    pub(super) fn compile(hir: &Hir) -> Option<Self> {
        let mut compiler = Compiler(Vec::new());
        compiler.add(hir)?;
        let mut operations = compiler.0;
        for index in 0..operations.len() {
            if !matches!(operations[index], Operation::Run(_)) {
                continue;
            }
            let next = beginnings(&operations, index + 1);
            if let Operation::Run(run) = &mut operations[index] {
                let own = run.class.first_bytes();
                let overlaps = (0..own.len()).any(|byte| own[byte] && next.bytes[byte]);
                run.is_final = run.min == run.max || run.is_greedy && !overlaps && !next.needs_nothing;
                run.followers = next.required();
            }
        }
        let is_anchored = hir.properties().look_set_prefix().contains(hir::Look::Start);
        Some(Self { first_bytes: beginnings(&operations, 0).required(), operations, is_anchored })
    }
}

struct Compiler(Vec<Operation>);

impl Compiler {
    fn add(&mut self, hir: &Hir) -> Option<()> {
        match hir.kind() {
            HirKind::Empty => {}
            HirKind::Literal(hir::Literal(bytes)) => self.0.push(match **bytes {
                [byte] => Operation::Byte(byte),
                _ => Operation::Literal(bytes.clone()),
            }),
            HirKind::Class(_) => self.add_run(class_of(hir)?, 1, 1, true),
            HirKind::Look(look) => self.0.push(Operation::Look(Look::from_repr(look.as_repr())?)),
            HirKind::Capture(capture) => {
                let slot = 2 * capture.index as usize;
                self.0.push(Operation::Save(slot));
                self.add(&capture.sub)?;
                self.0.push(Operation::Save(slot + 1));
            }
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.add(part))?,
            HirKind::Alternation(branches) => self.add_alternation(branches)?,
            HirKind::Repetition(repetition) => self.add_repetition(repetition)?,
        }
        (self.0.len() <= MAX_OPERATIONS).then_some(())
    }

    fn add_run(&mut self, class: ClassUnicode, min: usize, max: usize, is_greedy: bool) {
        let run = Run { class: Class::new(class), min, max, is_greedy, followers: None, is_final: false };
        self.0.push(Operation::Run(Box::new(run)));
    }

    /// Leaves room for an operation whose targets are not known yet.
    fn reserve(&mut self) -> usize {
        self.0.push(Operation::Jump(usize::MAX));
        self.0.len() - 1
    }

    fn add_alternation(&mut self, branches: &[Hir]) -> Option<()> {
        let (last, others) = branches.split_last()?;
        let mut exits = Vec::new();
        for branch in others {
            let choice = self.reserve();
            self.add(branch)?;
            exits.push(self.reserve());
            self.0[choice] = Operation::Either(choice + 1, self.0.len());
        }
        self.add(last)?;
        for exit in exits {
            self.0[exit] = Operation::Jump(self.0.len());
        }
        Some(())
    }

    fn add_repetition(&mut self, hir::Repetition { min, max, greedy, sub }: &hir::Repetition) -> Option<()> {
        if let Some(class) = class_of(sub) {
            self.add_run(class, *min as usize, max.map_or(usize::MAX, |max| max as usize), *greedy);
            return Some(());
        }
        // Engines disagree on a loop whose body can be empty, and the automaton's reading must be the only one.
        if max.is_none() && sub.properties().minimum_len().is_none_or(|length| length == 0) {
            return None;
        }
        (0..*min).try_for_each(|_| self.add(sub))?;
        let mut choices = Vec::new();
        for _ in 0..max.map_or(1, |max| max - min) {
            choices.push(self.reserve());
            self.add(sub)?;
        }
        if max.is_none() {
            self.0.push(Operation::Jump(choices[0]));
        }
        let after = self.0.len();
        for choice in choices {
            self.0[choice] =
                if *greedy { Operation::Either(choice + 1, after) } else { Operation::Either(after, choice + 1) };
        }
        Some(())
    }
}

/// The characters that a pattern matches, if it matches exactly one.
fn class_of(hir: &Hir) -> Option<ClassUnicode> {
    match hir.kind() {
        HirKind::Class(hir::Class::Unicode(class)) => Some(class.clone()),
        HirKind::Class(hir::Class::Bytes(class)) => class.to_unicode_class(),
        HirKind::Literal(hir::Literal(bytes)) => {
            let character = str::from_utf8(bytes).ok()?.parse().ok()?;
            Some(ClassUnicode::new([hir::ClassUnicodeRange::new(character, character)]))
        }
        _ => None,
    }
}

impl Class {
    fn new(class: ClassUnicode) -> Self {
        let covers =
            |first: char, last: char| class.ranges().iter().any(|range| range.start() <= first && last <= range.end());
        let has_all_wide = covers('\u{80}', char::MAX);
        let bytes: ByteSet = std::array::from_fn(|byte| match char::from(byte as u8) {
            character if character.is_ascii() => covers(character, character),
            _ => has_all_wide,
        });
        let mut stops = (0..=u8::MAX).filter(|&byte| !bytes[usize::from(byte)]);
        let sole_stop = stops.next().filter(|_| stops.next().is_none());
        Self { bytes, sole_stop, partial: (!has_all_wide && !class.is_ascii()).then_some(class) }
    }

    /// At least the bytes that its characters begin with.
    fn first_bytes(&self) -> ByteSet {
        std::array::from_fn(|byte| self.bytes[byte] || byte >= 0x80 && self.partial.is_some())
    }
}

/// How the rest of a pattern can begin.
struct Beginnings {
    bytes: ByteSet,
    /// It can match at the end of the text.
    takes_end: bool,
    /// It may match whatever comes next.
    needs_nothing: bool,
}

impl Beginnings {
    fn required(&self) -> Option<ByteSet> {
        (!self.takes_end && !self.needs_nothing).then_some(self.bytes)
    }
}

fn beginnings(operations: &[Operation], start: usize) -> Beginnings {
    let mut found = Beginnings { bytes: [false; 256], takes_end: false, needs_nothing: false };
    let (mut pending, mut seen) = (vec![start], vec![false; operations.len() + 1]);
    while let Some(index) = pending.pop() {
        if std::mem::replace(&mut seen[index], true) {
            continue;
        }
        match operations.get(index) {
            None => found.needs_nothing = true,
            Some(Operation::Byte(byte)) => found.bytes[usize::from(*byte)] = true,
            Some(Operation::Literal(bytes)) => found.bytes[usize::from(bytes[0])] = true,
            Some(Operation::Run(run)) => {
                found.bytes.iter_mut().zip(run.class.first_bytes()).for_each(|(byte, is_first)| *byte |= is_first);
                pending.extend((run.min == 0).then_some(index + 1));
            }
            Some(Operation::Look(Look::End)) => found.takes_end = true,
            Some(Operation::Look(_) | Operation::Save(_)) => pending.push(index + 1),
            Some(Operation::Either(first, second)) => pending.extend([first, second]),
            Some(Operation::Jump(to)) => pending.push(*to),
        }
    }
    found
}
