//! The syntax of expressions.

use super::reader::Reader;
use super::types::Type;
use crate::engine::Constant;
use crate::error::{Checked, MAX_NESTING, Mistake, Span};

#[derive(Debug)]
pub(super) struct Node {
    pub(super) syntax: Syntax,
    pub(super) span: Span,
    height: usize,
}

#[derive(Debug)]
pub(super) enum Syntax {
    Literal(Constant, Type),
    Field(String),
    Call(String, Vec<Node>),
    Operator(&'static str, Vec<Node>),
    Cast(Box<Node>, Type),
    Lambda(Vec<String>, Box<Node>),
}

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Or,
    And,
    Not,
    Comparison,
    Concatenation,
    Sum,
    Product,
    Sign,
}

/// Each with its level and that of its right side. A symbol comes before those that begin it.
const INFIX: [(&str, Level, Level); 15] = [
    ("or", Level::Or, Level::And),
    ("and", Level::And, Level::Not),
    ("=", Level::Comparison, Level::Concatenation),
    ("!=", Level::Comparison, Level::Concatenation),
    ("<>", Level::Comparison, Level::Concatenation),
    ("<=", Level::Comparison, Level::Concatenation),
    (">=", Level::Comparison, Level::Concatenation),
    ("<", Level::Comparison, Level::Concatenation),
    (">", Level::Comparison, Level::Concatenation),
    ("||", Level::Concatenation, Level::Sum),
    ("+", Level::Sum, Level::Product),
    ("-", Level::Sum, Level::Product),
    ("*", Level::Product, Level::Sign),
    ("/", Level::Product, Level::Sign),
    ("%", Level::Product, Level::Sign),
];

/// Words that are no field unless they are quoted.
const RESERVED: [&str; 12] = ["and", "or", "not", "as", "when", "then", "else", "end", "in", "is", "like", "between"];

impl Reader<'_> {
    pub(super) fn expression(&mut self) -> Checked<Node> {
        self.operand(Level::Or)
    }

    fn node(&self, start: usize, syntax: Syntax) -> Checked<Node> {
        let below = match &syntax {
            Syntax::Literal(..) | Syntax::Field(_) => 0,
            Syntax::Call(_, parts) | Syntax::Operator(_, parts) => {
                parts.iter().map(|part| part.height).max().unwrap_or(0)
            }
            Syntax::Cast(part, _) | Syntax::Lambda(_, part) => part.height,
        };
        let span = self.since(start);
        if below == MAX_NESTING { Err(Mistake::too_deep(&span)) } else { Ok(Node { syntax, span, height: below + 1 }) }
    }

    /// An expression whose operators bind at least as tightly as `level`.
    fn operand(&mut self, level: Level) -> Checked<Node> {
        let start = self.at();
        let syntax = self.nested(Self::prefixed)?;
        let mut left = self.node(start, syntax)?;
        loop {
            let is_comment = self.rest().starts_with("/*");
            let infix = INFIX.iter().find(|(symbol, own, _)| *own >= level && !is_comment && self.eat(symbol));
            let syntax = if let Some(&(symbol, _, right_level)) = infix {
                let right = self.nested(|reader| reader.operand(right_level))?;
                match (symbol, &mut left.syntax) {
                    // A chain of these is one node, so it may be of any length.
                    ("or" | "and", Syntax::Operator(same, parts)) if *same == symbol => {
                        left.height = left.height.max(right.height + 1);
                        left.span.end = right.span.end;
                        parts.push(right);
                        continue;
                    }
                    ("||", _) => Syntax::Call("concat".into(), vec![left, right]),
                    _ => Syntax::Operator(symbol, vec![left, right]),
                }
            } else if self.eat("[") {
                let index = self.nested(Self::expression)?;
                self.expect("]")?;
                Syntax::Operator("subscript", vec![left, index])
            } else if level <= Level::Comparison && self.is_at_predicate() {
                self.nested(|reader| reader.predicate(left))?
            } else {
                return Ok(left);
            };
            left = self.node(start, syntax)?;
        }
    }

    fn is_at_predicate(&self) -> bool {
        ["is", "not", "between", "in", "like"].iter().any(|word| self.clone().eat(word))
    }

    fn predicate(&mut self, subject: Node) -> Checked<Syntax> {
        let start = subject.span.start;
        let (is_null_test, is_negated) = (self.eat("is"), self.eat("not"));
        let mut parts = vec![subject];
        let operator = if is_null_test {
            self.expect("null").map(|()| "is_null")?
        } else if self.eat("between") {
            parts.push(self.operand(Level::Concatenation)?);
            self.expect("and")?;
            parts.push(self.operand(Level::Concatenation)?);
            "between"
        } else if self.eat_all(&["in", "("]) {
            parts.extend(self.list_to(")", Self::expression)?);
            "in"
        } else if self.eat("like") {
            parts.push(self.operand(Level::Concatenation)?);
            if self.eat("escape") {
                parts.push(self.operand(Level::Concatenation)?);
            }
            "like"
        } else {
            return Err(self.unexpected("`between`, `in (...)` or `like`"));
        };
        let test = Syntax::Operator(operator, parts);
        Ok(if is_negated { Syntax::Operator("not", vec![self.node(start, test)?]) } else { test })
    }

    fn prefixed(&mut self) -> Checked<Syntax> {
        if let Some(parameters) = self.lambda_parameters() {
            Ok(Syntax::Lambda(parameters, self.expression()?.into()))
        } else if let Some(number) = self.number()? {
            Ok(number)
        } else if self.eat("not") {
            Ok(Syntax::Operator("not", vec![self.operand(Level::Not)?]))
        } else if self.eat("-") {
            Ok(Syntax::Operator("-", vec![self.operand(Level::Sign)?]))
        } else if self.eat("+") {
            Ok(Syntax::Operator("+", vec![self.operand(Level::Sign)?]))
        } else if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")").map(|()| inner.syntax)
        } else if let Some(text) = self.quoted("'")? {
            Ok(Syntax::Literal(Constant::Text(text.text.into()), Type::Varchar))
        } else if let Some(name) = self.quoted("\"")? {
            Ok(Syntax::Field(name.text))
        } else {
            self.worded()
        }
    }

    fn lambda_parameters(&mut self) -> Option<Vec<String>> {
        let mut ahead = self.clone();
        let names = if ahead.eat("(") { ahead.list_to(")", Self::name) } else { ahead.name().map(|name| vec![name]) };
        let names = names.ok().filter(|_| ahead.eat("->"))?;
        *self = ahead;
        Some(names.into_iter().map(|name| name.text).collect())
    }

    fn number(&mut self) -> Checked<Option<Syntax>> {
        let (start, rest) = (self.at(), self.rest());
        let digits = |from: usize| from + rest[from..].bytes().take_while(u8::is_ascii_digit).count();
        let sign = usize::from(rest.starts_with('-'));
        let whole = digits(sign);
        let mut end = if rest[whole..].starts_with('.') { digits(whole + 1) } else { whole };
        if !rest[..end].contains(|digit: char| digit.is_ascii_digit()) {
            return Ok(None);
        }
        if rest[end..].starts_with(['e', 'E']) {
            let exponent = end + 1 + usize::from(rest[end + 1..].starts_with(['+', '-']));
            end = if digits(exponent) > exponent { digits(exponent) } else { end };
        }
        if rest[end..].starts_with(|next: char| next.is_alphabetic() || next == '_') {
            return Ok(None);
        }
        let text = self.advance(end);
        let literal = match text.parse::<i64>() {
            Ok(number) => Some(Syntax::Literal(
                Constant::Int(number),
                Type::Int(if number as i32 as i64 == number { 32 } else { 64 }),
            )),
            Err(_) if end == whole => None,
            Err(_) => text.parse().ok().map(|number| Syntax::Literal(Constant::Float(number), Type::Double)),
        };
        let too_large = || Mistake::new(&self.since(start), "this integer does not fit 64 bits").mend("add `.0` to it");
        literal.map(Some).ok_or_else(too_large)
    }

    /// What begins with a bare word.
    fn worded(&mut self) -> Checked<Syntax> {
        if RESERVED.iter().any(|word| self.clone().eat(word)) {
            return Err(self.unexpected("a value").mend("a field of that name needs double quotes"));
        }
        let word = self.word(&[], "a value")?;
        let keyword = word.text.to_lowercase();
        Ok(match keyword.as_str() {
            "null" => Syntax::Literal(Constant::Null, Type::Null),
            "true" | "false" => Syntax::Literal(Constant::Bool(keyword == "true"), Type::Boolean),
            "case" => self.case()?,
            "array" if self.eat("[") => Syntax::Operator("array", self.list_to("]", Self::expression)?),
            "timestamp" | "date" if self.rest().starts_with('\'') => {
                let kind = if keyword == "date" { Type::Date } else { Type::Timestamp };
                Syntax::Cast(self.operand(Level::Sign)?.into(), kind)
            }
            "cast" | "try_cast" if self.eat("(") => {
                let value = self.expression()?;
                self.expect("as")?;
                let kind = Type::parse(self, false)?;
                self.expect(")").map(|()| Syntax::Cast(value.into(), kind))?
            }
            "position" if self.eat("(") => {
                let part = self.operand(Level::Concatenation)?;
                self.expect("in")?;
                let text = self.expression()?;
                self.expect(")").map(|()| Syntax::Call("strpos".into(), vec![text, part]))?
            }
            _ if self.eat("(") => Syntax::Call(keyword, self.list_to(")", Self::expression)?),
            "current_date" | "current_timestamp" => Syntax::Call(keyword, Vec::new()),
            _ => Syntax::Field(word.text),
        })
    }

    fn case(&mut self) -> Checked<Syntax> {
        let start = self.at();
        let has_subject = !self.clone().eat("when");
        let mut parts = if has_subject { vec![self.expression()?] } else { Vec::new() };
        self.expect("when")?;
        loop {
            parts.push(self.expression()?);
            self.expect("then")?;
            parts.push(self.expression()?);
            if !self.eat("when") {
                break;
            }
        }
        let null = Syntax::Literal(Constant::Null, Type::Null);
        parts.push(if self.eat("else") { self.expression()? } else { self.node(start, null)? });
        self.expect("end").map(|()| Syntax::Operator(if has_subject { "case_of" } else { "case" }, parts))
    }
}
