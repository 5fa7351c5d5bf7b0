//! A compiled rule.

use sluis_log::{Arena, Batch, Needs};

use super::{Environment, Expr, Machine, Outcome, Style};

/// What is done with the log in hand. A log that runs off the end of the steps is done with.
#[derive(Clone, Debug)]
pub(super) enum Step {
    /// Evaluates for the effect.
    Do(Expr),
    /// Goes to a step, unless the condition is true.
    JumpUnless(Expr, usize),
    Jump(usize),
    /// Goes on; afterwards, the log as it is now is also run from that step.
    Fork(usize),
}

/// A rule that is ready to run, on any number of threads at once.
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) steps: Vec<Step>,
    pub(super) style: &'static Style,
    pub(super) needs: Needs,
    pub(super) targets: Vec<Option<String>>,
}

impl Program {
    /// The fields that can matter to the outcome. A decoder may leave the others out.
    pub fn needs(&self) -> &Needs {
        &self.needs
    }

    /// The targets that the rule names, with `None` if it can send a log to the default one.
    pub fn targets(&self) -> &[Option<String>] {
        &self.targets
    }

    /// Runs the rule on each log.
    pub fn run<'a>(&'a self, logs: &Batch<'a>, arena: &'a Arena, environment: &'a Environment) -> Outcome<'a> {
        let mut machine = Machine::new(self.style, arena, environment);
        for (index, log) in logs.iter().enumerate() {
            machine.run(&self.steps, index, log);
        }
        machine.finish()
    }
}
