//! Checks calls, and turns them into the engine's steps and expressions.

use std::collections::HashMap;

use super::Language;
use super::signature::{Kind, Parameter, Signature};
use super::syntax::{Node, Parser, Syntax};
use crate::engine::{Builder, Constant, Expr, Policy, Preparer, Value};
use crate::error::{Checked, Mistake, Span};
use crate::function::{Arguments, Form};
use crate::kernels::{map, places, regex};
use crate::query::Query;
use crate::{Function, Program, Request};

/// Lowers a statement that is more than a call, and says whether a log can get past it.
pub(crate) type Flow = fn(&mut Lowering<'_>, &Call<'_>) -> Checked<bool>;

/// A call whose arguments have been bound.
pub(crate) struct Call<'s> {
    pub(crate) name: &'static str,
    pub(crate) span: Span,
    signature: &'s Signature,
    arguments: Vec<(&'s Parameter, Node)>,
}

impl Call<'_> {
    pub(crate) fn nodes(&self) -> Vec<&Node> {
        self.arguments.iter().map(|argument| &argument.1).collect()
    }

    fn function(&self) -> &'static Function {
        self.signature.function
    }
}

pub(crate) struct Lowering<'r> {
    pub(crate) builder: Builder,
    language: &'static Language,
    rule: &'r str,
    /// How many conditions the statement in hand is under.
    pub(crate) conditions: usize,
    /// Parameters that the rule has set itself.
    pub(crate) parameters: HashMap<String, Constant>,
}

impl<'r> Lowering<'r> {
    pub(super) fn new(language: &'static Language, rule: &'r str) -> Self {
        Self { builder: Builder::new(language.style), language, rule, conditions: 0, parameters: HashMap::new() }
    }

    pub(super) fn program(mut self, statements: &[Node]) -> Checked<Program> {
        if self.block(statements)? {
            (self.language.end)(&mut self);
        }
        Ok(self.builder.finish())
    }

    /// Says whether a log can get past all of them.
    pub(crate) fn block<'n>(&mut self, statements: impl IntoIterator<Item = &'n Node>) -> Checked<bool> {
        statements.into_iter().try_fold(true, |goes_on, statement| Ok(self.statement(statement)? && goes_on))
    }

    /// Says whether a log can get past it. `None` does nothing.
    pub(crate) fn statement(&mut self, node: &Node) -> Checked<bool> {
        let not_one = |what: &str| {
            Mistake::new(&node.span, format_args!("{what} gives a value, and changes no log"))
                .mend("use it as an argument")
        };
        match &node.syntax {
            Syntax::Literal(Constant::Null) => Ok(true),
            Syntax::Word(word) => self.constant(word, &node.span).and_then(|node| self.statement(&node)),
            Syntax::Call(name, arguments) => {
                let call = self.bind(name, arguments, &node.span)?;
                match call.function().form {
                    Form::Flow(lower) => lower(self, &call),
                    Form::Statement => {
                        let arguments = self.arguments(&call)?;
                        self.builder.run(call.name, call.function().kernel, arguments, Policy::STRICT);
                        Ok(true)
                    }
                    _ => Err(not_one(&format!("`{name}`"))),
                }
            }
            _ => Err(not_one("this")),
        }
    }

    pub(crate) fn expression(&mut self, node: &Node) -> Checked<Expr> {
        let mut all = |nodes: &[Node]| nodes.iter().map(|node| self.expression(node)).collect::<Checked<Vec<_>>>();
        match &node.syntax {
            Syntax::Literal(constant) => Ok(Expr::Constant(constant.clone())),
            Syntax::List(items) => all(items)
                .map(|items| self.builder.call("a list", |call| Ok(Value::List(call.rest(0))), items, Policy::STRICT)),
            Syntax::Dict(items) => {
                all(items).map(|items| self.builder.call("a dictionary", map::of_arguments, items, Policy::STRICT))
            }
            Syntax::Word(word) => self.constant(word, &node.span).and_then(|node| self.expression(&node)),
            Syntax::Call(name, arguments) => {
                let call = self.bind(name, arguments, &node.span)?;
                let value = self.value(&call)?;
                let may_be_null = call.signature.is_predicate && self.policy(&call).null_gives_null;
                Ok(if may_be_null { self.truth(value) } else { value })
            }
        }
    }

    /// An expression that is true exactly if the node counts as true.
    pub(crate) fn condition(&mut self, node: &Node) -> Checked<Expr> {
        if let Syntax::Call(name, arguments) = &node.syntax {
            let call = self.bind(name, arguments, &node.span)?;
            let value = self.value(&call)?;
            return Ok(if call.signature.is_predicate { value } else { self.truth(value) });
        }
        self.expression(node).map(|value| self.truth(value))
    }

    fn truth(&mut self, value: Expr) -> Expr {
        self.builder.call("a condition", self.language.truth, vec![value], Policy::STRICT)
    }

    /// What a bare word stands for.
    fn constant(&self, word: &str, span: &Span) -> Checked<Node> {
        let unknown = || {
            Mistake::new(span, format_args!("unknown name `{word}`"))
                .mend("text goes in quotes, and a field's value is v(\"name\")")
        };
        let mut node = Parser::new(&(self.language.constants)(word).ok_or_else(unknown)?, true).expression()?;
        node.span = span.clone();
        Ok(node)
    }

    fn bind(&self, name: &str, arguments: &[(Option<String>, Node)], span: &Span) -> Checked<Call<'static>> {
        let is_written = self.rule.get(span.clone()).is_some_and(|text| text.starts_with(name));
        let name_span = if is_written { span.start..span.start + name.len() } else { span.clone() };
        let known = || crate::function::all(self.language.families).flat_map(Function::names);
        let (name, signature) =
            self.language.signature(name).ok_or_else(|| Mistake::unknown(&name_span, "function", name, known()))?;
        if signature.function.is_refused() {
            return Err(
                Mistake::new(&name_span, format_args!("`{name}` is not supported")).mend(signature.function.help)
            );
        }
        Ok(Call { name, span: span.clone(), signature, arguments: signature.bind(arguments, span)? })
    }

    fn policy(&self, call: &Call<'_>) -> Policy {
        if call.function().arguments == Arguments::Usual { self.language.policy } else { Policy::STRICT }
    }

    fn value(&mut self, call: &Call<'_>) -> Checked<Expr> {
        let function = call.function();
        if function.is_statement() {
            let mistake = Mistake::new(&call.span, format_args!("`{}` changes the log, and gives no value", call.name));
            return Err(mistake.mend("put it on a line of its own"));
        }
        let looks = self.builder.looks;
        let mut arguments = self.arguments(call)?;
        let first = arguments.first().and_then(Expr::as_constant).and_then(Constant::as_text).map(str::to_owned);
        match (function.form, first) {
            // The commonest call of all needs no kernel.
            (_, Some(name))
                if call.name == "v" && arguments[1..].iter().all(Expr::is_null) && !name.starts_with("__") =>
            {
                return Ok(self.builder.field(&name));
            }
            (Form::Prepared, _) => return Ok(arguments.swap_remove(0)),
            // It may depend on the clock, which is read when the job starts.
            (Form::Table, _) if self.builder.looks == looks => {
                return Ok(self.builder.resource(arguments.swap_remove(0)));
            }
            (Form::Table, _) => return self.resource(call, arguments.swap_remove(0)),
            (Form::Resource, first) => {
                let own =
                    first.filter(|_| call.name == "res_local").and_then(|name| self.parameters.get(&name).cloned());
                let request = arguments.pop().unwrap_or(Expr::NULL);
                arguments.insert(0, own.map_or_else(|| self.resource(call, request), |own| Ok(Expr::Constant(own)))?);
            }
            _ => {}
        }
        if function.arguments == Arguments::Deferred {
            arguments = arguments.into_iter().map(Expr::deferred).collect();
        }
        let policy = self.policy(call);
        Ok(self.builder.call(call.name, function.kernel, arguments, policy))
    }

    pub(crate) fn resource(&mut self, call: &Call<'_>, request: Expr) -> Checked<Expr> {
        if !request.is_stable() {
            return Err(Mistake::new(&call.span, "a resource cannot depend on the log")
                .mend("give it constants, or `res_local(...)`"));
        }
        Ok(self.builder.resource(request))
    }

    /// As the call's kernel takes them. A resource keeps the arguments that make its request, which comes last.
    pub(crate) fn arguments(&mut self, call: &Call<'_>) -> Checked<Vec<Expr>> {
        let (function, mut arguments) = (call.function(), Vec::new());
        for (parameter, node) in &call.arguments {
            let value =
                if let Kind::Condition = parameter.kind { self.condition(node) } else { self.expression(node) }?;
            arguments.push(match parameter.kind {
                Kind::Compiled(preparer) if !value.is_null() => {
                    self.prepare(call, &node.span, preparer, vec![value])?
                }
                Kind::Template => {
                    let regex = arguments.last().cloned().unwrap_or(Expr::NULL);
                    let preparer = if self.language.is_python { regex::python_template } else { regex::java_template };
                    self.prepare(call, &node.span, preparer, vec![regex, value])?
                }
                Kind::Places => {
                    let is_operators = value.as_constant().and_then(Constant::as_text).is_some();
                    let bytes =
                        if is_operators { self.builder.resource(Expr::prepared(Request::Places)) } else { value };
                    self.prepare(call, &node.span, places::open, vec![bytes])?
                }
                _ => value,
            });
            match (parameter.kind, arguments.last().and_then(Expr::as_constant)) {
                (Kind::Field, Some(names)) => self.reads(names),
                (Kind::Field, None) => self.builder.reads_all(),
                _ => {}
            }
        }
        if function.reads_all {
            match arguments.as_slice() {
                [Expr::Constant(Constant::Prepared(only))]
                    if let Some(names) = only.downcast_ref().and_then(Query::field_names) =>
                {
                    names.into_iter().for_each(|name| self.builder.reads(name));
                }
                _ => self.builder.reads_all(),
            }
        }
        if let Some((from, preparer)) = function.settings {
            let settings = self.prepare(call, &call.span, preparer, arguments[from..].to_vec())?;
            arguments.truncate(if let Form::Resource = function.form { arguments.len() } else { from });
            arguments.push(settings);
        }
        Ok(arguments)
    }

    pub(crate) fn prepare(
        &mut self,
        call: &Call<'_>,
        span: &Span,
        preparer: Preparer,
        arguments: Vec<Expr>,
    ) -> Checked<Expr> {
        let refused =
            |fault| Mistake::new(span, fault).mend(format_args!("it is `{}`", super::usage(call.function().signature)));
        self.builder.prepare(preparer, arguments, Policy::STRICT).map_err(refused)
    }

    fn reads(&mut self, names: &Constant) {
        match names {
            Constant::Text(name) => {
                [&**name].into_iter().chain(name.split(',').map(str::trim)).for_each(|name| self.builder.reads(name))
            }
            Constant::List(items) => items.iter().for_each(|item| self.reads(item)),
            _ => {}
        }
    }
}
