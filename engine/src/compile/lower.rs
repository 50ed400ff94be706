//! Expressions to conditions: names are resolved, `define`s written out and types checked.

use std::sync::Arc;

use smol_str::SmolStr;

use super::query::RuleScope;
use crate::commitment::States;
use crate::condition::{Condition, Test};
use crate::diagnostic::Fault;
use crate::ids::Bit;
use crate::limits;
use crate::protocol::{Meaning, Vocabulary};
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::term::{Comparison, Relation, Term};
use crate::unknown::Unknown;
use crate::value::{Type, Value};

pub(crate) struct Lowerer<'a> {
    pub(super) vocabulary: &'a Vocabulary,
    /// Present while an agent's expressions are lowered.
    pub(super) rule: Option<RuleScope>,
    pub(super) faults: Vec<Fault>,
    expanding: Vec<SmolStr>,
    depth: usize,
    nodes: usize,
}

impl<'a> Lowerer<'a> {
    pub fn new(vocabulary: &'a Vocabulary) -> Self {
        Self {
            vocabulary,
            rule: None,
            faults: Vec::new(),
            expanding: Vec::new(),
            depth: 0,
            nodes: 0,
        }
    }

    /// Runs `inner` one level down, within the limits on depth and size.
    pub(super) fn descend<T>(
        &mut self,
        span: Span,
        inner: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.nodes += 1;
        if self.nodes > limits::EXPRESSION_NODES {
            let things = "expression nodes once `define`s are written out";
            return Err(Fault::too_many(span, things, limits::EXPRESSION_NODES));
        }
        if self.depth > limits::NESTING {
            return Err(Fault::too_deep(span));
        }
        self.depth += 1;
        let lowered = inner(self);
        self.depth -= 1;
        lowered
    }

    /// Lowers the body of a `define`, which cannot see a rule's variables.
    pub(super) fn expand<T>(
        &mut self,
        name: &Name,
        body: &Arc<Expr>,
        lower: impl FnOnce(&mut Self, &Expr) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if self.expanding.contains(&name.text) {
            let message = format!("`{}` is defined in terms of itself", name.text);
            return Err(Fault::new(name.span, message, "break the cycle, or use a `fact`"));
        }
        self.expanding.push(name.text.clone());
        let rule = self.rule.take();
        let lowered = lower(self, body);
        self.rule = rule;
        self.expanding.pop();
        lowered
    }

    /// Keeps a fault. Past the limit on size every expression fails, and one report is enough.
    pub(super) fn report(&mut self, fault: Fault) {
        if self.faults.len() < limits::DIAGNOSTICS && !self.faults.contains(&fault) {
            let repeats_limit =
                self.nodes > limits::EXPRESSION_NODES + 1 && !self.faults.is_empty();
            if !repeats_limit {
                self.faults.push(fault);
            }
        }
    }

    /// A faulty condition is reported, and stands as `true`.
    pub(super) fn condition(&mut self, expression: &Expr) -> Condition {
        let test = self.descend(expression.span, |lowerer| lowerer.test(expression));
        let test = test.unwrap_or_else(|fault| {
            self.report(fault);
            Test::Constant(true)
        });
        Condition { test, span: expression.span }
    }

    fn test(&mut self, expression: &Expr) -> Result<Test, Fault> {
        let misplaced = |message: &str, help: &str| Err(Fault::new(expression.span, message, help));
        match &expression.kind {
            ExprKind::Name(name) => self.named_test(name, expression),
            ExprKind::Call(name, arguments) => self.called_test(name, arguments, expression),
            ExprKind::Not(operand) => {
                Ok(Test::Not(Box::new(self.enclosed(|it| it.condition(operand)))))
            }
            ExprKind::All(operands) => {
                Ok(Test::All(operands.iter().map(|each| self.condition(each)).collect()))
            }
            ExprKind::Any(operands) => Ok(Test::Any(
                operands.iter().map(|each| self.enclosed(|it| it.condition(each))).collect(),
            )),
            ExprKind::Compare(left, relation, right) => {
                self.comparison(left, *relation, right, expression.span)
            }
            ExprKind::Never(_) => misplaced(
                "`never` belongs in a constraint or an outcome",
                "in a condition, write `not`",
            ),
            ExprKind::Before(_) => misplaced(
                "`before` belongs in a constraint or an outcome",
                "a condition reads one state; to order two messages, have the second require the first",
            ),
            _ => self.boolean_term(expression),
        }
    }

    fn named_test(&mut self, name: &Name, expression: &Expr) -> Result<Test, Fault> {
        if self.rule.as_ref().is_some_and(|rule| rule.value_named(&name.text).is_some()) {
            return self.boolean_term(expression);
        }
        if let Some(test) = self.rule_test(name, &[]) {
            return test;
        }
        match (self.vocabulary.meanings.get(&name.text), name.text.as_str()) {
            (Some(Meaning::Message(message)), _) => Ok(Test::Fact(Bit::new(message.index()))),
            (Some(Meaning::Fact(bit)), _) => Ok(Test::Fact(*bit)),
            (Some(Meaning::Define(body)), _) => {
                self.expand(name, body, |it, body| Ok(it.condition(body).test))
            }
            (None, "true" | "false") => Ok(Test::Constant(name.text == "true")),
            (None, _) => Err(self.unknown_name(name, "fact")),
        }
    }

    fn called_test(
        &mut self,
        name: &Name,
        arguments: &[Expr],
        expression: &Expr,
    ) -> Result<Test, Fault> {
        if let Some(test) = self.rule_test(name, arguments) {
            return test;
        }
        if let Some(states) = States::named(&name.text) {
            return Ok(Test::State(self.commitment_argument(name, arguments)?, states));
        }
        if ["sum", "count", "min", "max"].contains(&name.text.as_str()) {
            return self.boolean_term(expression);
        }
        let rule_names = self.rule.iter().flat_map(RuleScope::test_names);
        let known: Vec<&str> =
            rule_names.chain(States::names().map(|state| state as &str)).collect();
        Err(Fault::unknown(name.span, Unknown::new("condition", &name.text, known)))
    }

    /// The `c` of `detached(c)`.
    pub(super) fn commitment_argument(
        &self,
        call: &Name,
        arguments: &[Expr],
    ) -> Result<crate::ids::CommitmentId, Fault> {
        match arguments {
            [Expr { kind: ExprKind::Name(name), .. }] => {
                name.resolve(|text| self.vocabulary.commitment(text))
            }
            _ => {
                let message = format!("`{}` takes one commitment", call.text);
                Err(Fault::new(call.span, message, format!("write `{}(name)`", call.text)))
            }
        }
    }

    fn boolean_term(&mut self, expression: &Expr) -> Result<Test, Fault> {
        match self.term(expression)? {
            (left, Type::Bool) => {
                let right = Term::Literal(Value::Bool(true));
                Ok(Test::Compare(Box::new(Comparison { left, relation: Relation::Equal, right })))
            }
            (_, ty) => {
                let message = format!("expected a condition, found a value of type {ty}");
                Err(Fault::new(expression.span, message, "compare it with `==`, `<` or `>`"))
            }
        }
    }

    fn comparison(
        &mut self,
        left: &Expr,
        relation: Relation,
        right: &Expr,
        span: Span,
    ) -> Result<Test, Fault> {
        let ((mut left_term, left_type), (mut right_term, right_type)) =
            (self.term(left)?, self.term(right)?);
        let alike = left_type == right_type || left_type.is_number() && right_type.is_number();
        if !alike {
            let literal = |term: &Term| matches!(term, Term::Literal(_));
            if literal(&right_term) {
                right_term = self.fit(right_term, right_type, left_type, right.span)?;
            } else if literal(&left_term) {
                left_term = self.fit(left_term, left_type, right_type, left.span)?;
            } else {
                let message = format!("{left_type} cannot be compared with {right_type}");
                return Err(Fault::new(span, message, "give both sides the same type"));
            }
        }
        if left_type == Type::Bool && !matches!(relation, Relation::Equal | Relation::Unequal) {
            return Err(Fault::new(span, "bool has no order", "compare with `==` or `!=`"));
        }
        Ok(Test::Compare(Box::new(Comparison { left: left_term, relation, right: right_term })))
    }

    pub(super) fn unknown_name(&self, name: &Name, kind: &'static str) -> Fault {
        let text = name.text.as_str();
        let rule_names = self.rule.iter().flat_map(RuleScope::names);
        let known = rule_names.chain(self.vocabulary.meanings.keys().map(SmolStr::as_str));
        let mut unknown = Unknown::new(kind, text, known);
        if self.vocabulary.commitments.iter().any(|each| each.name == text) {
            unknown.help =
                format!("`{text}` is a commitment; name a state, as in `violated({text})`");
        }
        let owns_field = |message: &&crate::protocol::Message| {
            message.fields.iter().any(|field| field.name == text)
        };
        if let Some(message) = self.vocabulary.messages.iter().find(owns_field) {
            unknown.help = format!("did you mean `{}.{text}`?", message.name);
        }
        Fault::unknown(name.span, unknown)
    }
}
