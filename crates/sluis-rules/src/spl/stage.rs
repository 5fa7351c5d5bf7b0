//! The outline of a script: statements, their sources, and the stages between their pipes.

use super::instructions::INSTRUCTIONS;
use super::lower::Lowering;
use super::reader::{Reader, Word};
use crate::engine::{Expr, Label};
use crate::error::{Checked, Mistake, Span};
use crate::query;

/// An instruction that has been read. It is lowered once the types of the fields before it are known.
pub(super) type Stage = Box<dyn Fn(&mut Lowering<'_>) -> Checked<()>>;

/// Reads what follows an instruction's name.
pub(super) type Instruction = fn(&mut Reader<'_>, &mut Options) -> Checked<Stage>;

pub(super) struct Statement {
    /// The dataset that `.let` names. Without one, the statement's logs are output.
    pub(super) defines: Option<Word>,
    /// The dataset that it reads, if not the input.
    pub(super) source: Option<Word>,
    pub(super) stages: Vec<Stage>,
    pub(super) span: Span,
}

pub(super) fn parse_script(rule: &str) -> Checked<Vec<Statement>> {
    let reader = &mut Reader::new(rule);
    let mut statements = vec![statement(reader)?];
    while !reader.rest().is_empty() {
        if !reader.eat(";") {
            return Err(reader.unexpected("`|` or `;`"));
        }
        if !reader.rest().is_empty() && !reader.rest().starts_with(';') {
            statements.push(statement(reader)?);
        }
    }
    Ok(statements)
}

fn statement(reader: &mut Reader<'_>) -> Checked<Statement> {
    let mut defines = None;
    if reader.eat_all(&[".", "let"]) {
        defines = Some(reader.word(&[], "a dataset's name")?);
        reader.expect("=")?;
    }
    let source = reader.eat("$").then(|| reader.word(&[], "a dataset's name")).transpose()?;
    let (start, mut ahead, mut stages) = (reader.at(), reader.clone(), Vec::new());
    ahead.eat("*");
    if source.is_none() && (ahead.rest().is_empty() || ahead.rest().starts_with(['|', ';'])) {
        *reader = ahead;
    } else if source.is_none() {
        stages.push(search(reader)?);
    }
    while reader.eat("|") {
        let name = reader.word(&['-'], "an instruction")?;
        let Some((_, read)) = INSTRUCTIONS.iter().find(|known| known.0.eq_ignore_ascii_case(&name.text)) else {
            return Err(Mistake::unknown(&name.span, "instruction", &name.text, INSTRUCTIONS.map(|known| known.0)));
        };
        let mut options = Options::default();
        stages.push(read(reader, &mut options)?);
        options.finish()?;
    }
    Ok(Statement { defines, source, stages, span: reader.since(start) })
}

fn search(reader: &mut Reader<'_>) -> Checked<Stage> {
    let (start, text) = (reader.at(), reader.advance(query::search::length_in(reader.rest())));
    let mend = "what stands before the first `|` is a search; `*` is every log";
    let query = Expr::prepared(
        query::search::parse(text, None).map_err(|fault| Mistake::new(&reader.since(start), fault).mend(mend))?,
    );
    Ok(Box::new(move |Lowering { builder, .. }| {
        builder.reads_all();
        let matches = builder.call("the search", query::matches, vec![query.clone()], super::POLICY);
        builder.jump_unless(matches, Label::END);
        Ok(())
    }))
}

/// An instruction's options. One that the instruction does not ask for is a mistake.
#[derive(Default)]
pub(super) struct Options {
    given: Vec<(Word, Option<Word>)>,
    known: Vec<&'static str>,
}

impl Options {
    /// Reads those that come next.
    pub(super) fn read(&mut self, reader: &mut Reader<'_>) -> Checked<()> {
        while reader.eat("-") {
            let name = reader.word(&['-'], "an option's name")?;
            let value = reader.eat("=").then(|| reader.quoted("'")?.map_or_else(|| reader.name(), Ok)).transpose()?;
            if self.given.iter().any(|given| given.0.text.eq_ignore_ascii_case(&name.text)) {
                return Err(Mistake::new(&name.span, "this option is given twice").mend("remove one"));
            }
            self.given.push((name, value));
        }
        Ok(())
    }

    /// Reads a field's name, and the options on both sides of it.
    pub(super) fn around_name(&mut self, reader: &mut Reader<'_>) -> Checked<Word> {
        self.read(reader)?;
        let name = reader.name()?;
        self.read(reader).map(|()| name)
    }

    fn take(&mut self, name: &'static str) -> Option<(Word, Option<Word>)> {
        self.known.push(name);
        self.given.extract_if(.., |given| given.0.text.eq_ignore_ascii_case(name)).next()
    }

    pub(super) fn flag(&mut self, name: &'static str) -> Checked<bool> {
        match self.take(name) {
            Some((_, Some(value))) => {
                Err(Mistake::new(&value.span, format_args!("`-{name}` takes no value")).mend("remove the value"))
            }
            given => Ok(given.is_some()),
        }
    }

    pub(super) fn text(&mut self, name: &'static str) -> Checked<Option<Word>> {
        let lacking = |option: Word| {
            Mistake::new(&option.span, "this option needs a value").mend(format_args!("write -{name}='...'"))
        };
        self.take(name).map(|(option, value)| value.ok_or_else(|| lacking(option))).transpose()
    }

    fn finish(self) -> Checked<()> {
        let unknown = |(name, _): &(Word, _)| Err(Mistake::unknown(&name.span, "option", &name.text, self.known));
        self.given.first().map_or(Ok(()), unknown)
    }
}
