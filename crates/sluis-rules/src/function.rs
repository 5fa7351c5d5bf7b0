//! A function of a rule language is a row of plain data. The row checks calls, runs them, is the reference manual's
//! entry, and carries an example that is run as a test.

use crate::engine::Kernel;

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
    Function { signature, help, example, result, kernel, arguments: Arguments::Usual }
}

impl Function {
    pub(crate) const fn even_null(self) -> Self {
        Self { arguments: Arguments::EvenNull, ..self }
    }

    pub(crate) const fn deferred(self) -> Self {
        Self { arguments: Arguments::Deferred, ..self }
    }

    /// Its name, and then any others that it goes by.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.signature.split('(').next().unwrap_or_default().split('|')
    }
}

pub(crate) fn all(families: &'static [Family]) -> impl Iterator<Item = &'static Function> + Clone {
    families.iter().flat_map(|family| family.functions)
}
