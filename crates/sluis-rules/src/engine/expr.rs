//! Expressions: trees of calls to kernels.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Answer, Constant, Fault, Machine, OwnedName, Prepared};

/// The work of a function. It finds its arguments in the machine.
pub(crate) type Kernel = for<'a> fn(&mut Machine<'a>) -> Answer<'a>;

/// Turns arguments into the form that a kernel wants: once if they are constant, and else once for each distinct
/// value in a batch. It must depend on nothing but them.
pub(crate) type Preparer = for<'a> fn(&mut Machine<'a>) -> Result<Prepared, Fault>;

/// What a language makes of nulls and faults in one call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    /// A null argument gives null, and the kernel is not run.
    pub(crate) null_gives_null: bool,
    /// A fault gives null, where it would otherwise fail the log.
    pub(crate) fault_gives_null: bool,
}

impl Policy {
    /// The kernel sees every argument, and its fault fails the log.
    pub(crate) const STRICT: Self = Self { null_gives_null: false, fault_gives_null: false };
}

#[derive(Clone, Debug)]
pub(crate) enum Expr {
    Constant(Constant),
    /// Null if the log lacks it.
    Field(OwnedName),
    /// A lambda's parameter, by its place among those of all the lambdas around it.
    Local(usize),
    /// A table, a file or the like, by its place among those that the program declares.
    Resource(usize),
    /// It depends on nothing but constants and resources, and is kept in this slot until one of those changes.
    Derived(usize, Box<Expr>),
    /// Evaluates to its own code.
    Deferred(Box<Expr>),
    Call {
        name: &'static str,
        kernel: Kernel,
        arguments: Box<[Expr]>,
        policy: Policy,
    },
    Prepare {
        preparer: Preparer,
        arguments: Box<[Expr]>,
        policy: Policy,
    },
}

impl Expr {
    pub(crate) const NULL: Self = Self::Constant(Constant::Null);

    pub(crate) fn text(text: &str) -> Self {
        Self::Constant(Constant::Text(text.into()))
    }

    /// Whether it has one value for all logs, for as long as the resources stay as they are.
    pub(crate) fn is_stable(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::Resource(_) | Self::Derived(..))
    }

    /// Adds the resources that it reads.
    pub(super) fn find_resources(&self, found: &mut BTreeSet<usize>) {
        match self {
            Self::Resource(place) => drop(found.insert(*place)),
            Self::Derived(_, inner) | Self::Deferred(inner) => inner.find_resources(found),
            Self::Call { arguments, .. } | Self::Prepare { arguments, .. } => {
                arguments.iter().for_each(|argument| argument.find_resources(found));
            }
            _ => {}
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Constant(Constant::Null))
    }

    pub(crate) fn prepared(prepared: impl Any + Send + Sync) -> Self {
        Self::Constant(Constant::Prepared(Arc::new(prepared)))
    }

    /// Left to the kernel to evaluate, unless there is nothing to save.
    pub(crate) fn deferred(self) -> Self {
        if self.is_stable() { self } else { Self::Deferred(Box::new(self)) }
    }

    pub(crate) fn as_constant(&self) -> Option<&Constant> {
        if let Self::Constant(constant) = self { Some(constant) } else { None }
    }
}
