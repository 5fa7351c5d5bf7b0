//! A function of a rule language is a row of plain data. The row checks calls, runs them, is the reference manual's
//! entry, and carries an example that is run as a test.

use crate::engine::{Answer, Kernel, Machine, Preparer};

/// The log that examples are run on.
pub const SAMPLE_LOG: [(&str, &str); 4] =
    [("n", "13"), ("pair", "x,y"), ("text", "a=1 b=2"), ("doc", r#"{"k":{"m":[5,6]}}"#)];
/// What stands in for an external table or file in examples.
pub const SAMPLE_TABLE: &str = "id,name\n13,Ada\n";

/// Functions of one subject.
#[derive(Debug)]
pub struct Family {
    /// The subject.
    pub title: &'static str,
    /// A name has several rows if it takes several kinds of argument.
    pub functions: &'static [Function],
}

/// One function.
#[derive(Debug)]
pub struct Function {
    /// Its name and parameters, in the notation of its language's manual.
    pub signature: &'static str,
    /// What it does, in a line.
    pub help: &'static str,
    /// A use of it.
    pub example: &'static str,
    /// What the example gives.
    pub result: &'static str,
    pub(crate) kernel: Kernel,
    pub(crate) arguments: Arguments,
    pub(crate) form: Form,
    /// Its arguments from this place on are folded into one by the preparer.
    pub(crate) settings: Option<(usize, Preparer)>,
    /// It may look at fields that its arguments do not name.
    pub(crate) reads_all: bool,
}

/// Where a function may stand.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Form {
    /// As an argument.
    Value,
    /// On its own: its kernel changes the log.
    Statement,
    /// On its own, and it takes more than a call: it decides what runs next, or where logs may go.
    Flow(crate::script::Flow),
    /// As an argument. Its preparer makes a [`Request`](crate::Request), and its kernel is handed what was supplied
    /// for that, and then its arguments.
    Resource,
    /// As an argument. It is what was supplied for the request that its preparer makes.
    Table,
    /// As an argument. It is what its preparer makes.
    Prepared,
    /// Nowhere. Its help says why.
    Refused,
}

/// What a kernel is handed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arguments {
    /// Values, treated as is usual in the language.
    Usual,
    /// Values, even null ones.
    EvenNull,
    /// Code, which the kernel runs if it needs to.
    Deferred,
}

pub(crate) const fn row(
    signature: &'static str,
    help: &'static str,
    (example, result): (&'static str, &'static str),
    kernel: Kernel,
) -> Function {
    Function {
        signature,
        help,
        example,
        result,
        kernel,
        arguments: Arguments::Usual,
        form: Form::Value,
        settings: None,
        reads_all: false,
    }
}

pub(crate) const fn statement(
    signature: &'static str,
    help: &'static str,
    example: (&'static str, &'static str),
    kernel: Kernel,
) -> Function {
    Function { form: Form::Statement, ..row(signature, help, example, kernel) }
}

pub(crate) const fn flow(
    signature: &'static str,
    help: &'static str,
    example: (&'static str, &'static str),
    lower: crate::script::Flow,
) -> Function {
    Function { form: Form::Flow(lower), ..row(signature, help, example, first_argument) }
}

pub(crate) const fn prepared(
    signature: &'static str,
    help: &'static str,
    example: (&'static str, &'static str),
    preparer: Preparer,
) -> Function {
    Function { form: Form::Prepared, ..row(signature, help, example, first_argument).settings(0, preparer) }
}

pub(crate) const fn table(
    signature: &'static str,
    help: &'static str,
    example: (&'static str, &'static str),
    request: Preparer,
) -> Function {
    Function { form: Form::Table, ..prepared(signature, help, example, request) }
}

pub(crate) const fn refused(signature: &'static str, why: &'static str) -> Function {
    Function { form: Form::Refused, ..row(signature, why, ("", ""), first_argument) }
}

pub(crate) fn first_argument<'a>(call: &mut Machine<'a>) -> Answer<'a> {
    Ok(call.value(0))
}

impl Function {
    pub(crate) const fn even_null(self) -> Self {
        Self { arguments: Arguments::EvenNull, ..self }
    }

    pub(crate) const fn deferred(self) -> Self {
        Self { arguments: Arguments::Deferred, ..self }
    }

    pub(crate) const fn settings(self, from: usize, preparer: Preparer) -> Self {
        Self { settings: Some((from, preparer)), ..self }
    }

    pub(crate) const fn resource(self, from: usize, request: Preparer) -> Self {
        Self { form: Form::Resource, ..self.settings(from, request).even_null() }
    }

    pub(crate) const fn reads_all(self) -> Self {
        Self { reads_all: true, ..self }
    }

    /// Whether it stands on its own. If so its example is run on [`SAMPLE_LOG`], and its result lists the changes.
    pub fn is_statement(&self) -> bool {
        matches!(self.form, Form::Statement | Form::Flow(_))
    }

    /// Whether a rule that calls it is refused. If so its help says why, and it has no example.
    pub fn is_refused(&self) -> bool {
        matches!(self.form, Form::Refused)
    }

    /// Its name, and then any others that it goes by.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.signature.split('(').next().unwrap_or_default().split('|')
    }
}

pub(crate) fn all(families: &'static [Family]) -> impl Iterator<Item = &'static Function> + Clone {
    families.iter().flat_map(|family| family.functions)
}
