//! Expressions to typed terms.

use super::Lowerer;
use crate::diagnostic::Fault;
use crate::protocol::Meaning;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::term::{Closed, FieldRef, Reading, Term, Undefined};
use crate::unknown::Unknown;
use crate::value::{Operator, Type, Value};

pub(super) type Lowered = Result<(Term, Type), Fault>;

impl Lowerer<'_> {
    pub fn term(&mut self, expression: &Expr) -> Lowered {
        let lowered =
            self.descend(expression.span, |lowerer| lowerer.unchecked_term(expression))?;
        if let Some(rule) = &mut self.rule
            && matches!(
                expression.kind,
                ExprKind::Name(_) | ExprKind::Field(..) | ExprKind::Call(..)
            )
        {
            rule.note_fields_read(&lowered.0, expression.span);
        }
        Ok(lowered)
    }

    /// A term whose value will be stored as a `wanted`.
    pub fn term_of(&mut self, expression: &Expr, wanted: Type) -> Result<Term, Fault> {
        let (term, ty) = self.term(expression)?;
        self.fit(term, ty, wanted, expression.span)
    }

    /// A value that is known without an enactment.
    pub fn constant(&mut self, expression: &Expr, wanted: Type) -> Result<Value, Fault> {
        let value = self.term_of(expression, wanted)?.evaluate(&Closed).ok();
        value.and_then(|value| value.convert(wanted).ok()).ok_or_else(|| {
            Fault::new(
                expression.span,
                "this is not a constant",
                "write a number, a duration, quoted text, `true` or `false`",
            )
        })
    }

    pub(super) fn fit(
        &self,
        term: Term,
        ty: Type,
        wanted: Type,
        span: Span,
    ) -> Result<Term, Fault> {
        let help = match wanted {
            Type::Text => "put text in quotes",
            Type::Time => "write a time in quotes, as in \"2026-03-02T09:00:00Z\"",
            Type::Duration => "give the number a unit, as in `3d` or `90m`",
            _ => "change the value, or the declared type",
        };
        match term {
            _ if ty == wanted => Ok(term),
            // Numbers travel in JSON as strings, but in source a quoted number is a mistake.
            Term::Literal(value)
                if wanted != Type::Text && !(ty == Type::Text && wanted.is_number()) =>
            {
                value
                    .convert(wanted)
                    .map(Term::Literal)
                    .map_err(|why| Fault::new(span, why.to_string(), help))
            }
            _ if wanted == Type::Json || (ty, wanted) == (Type::Int, Type::Money) => Ok(term),
            _ => Err(Fault::new(span, format!("expected {wanted}, found {ty}"), help)),
        }
    }

    fn unchecked_term(&mut self, expression: &Expr) -> Lowered {
        match &expression.kind {
            ExprKind::Literal(value) => Ok((Term::Literal(value.clone()), value.type_of())),
            ExprKind::Name(name) => self.named_term(name),
            ExprKind::Field(message, field) => {
                if let Some(lowered) = self.dotted_parameter(message, field) {
                    return lowered;
                }
                let field = self.field(message, field)?;
                Ok((Term::Read(Reading::Latest(field)), self.vocabulary.field(field).ty))
            }
            ExprKind::Call(name, arguments) => self.function(name, arguments, expression.span),
            ExprKind::Arithmetic(left, operator, right) => {
                self.arithmetic(left, *operator, right, expression.span)
            }
            ExprKind::Binding(name) => {
                let help = format!(
                    "`?` binds a variable to a belief's column; afterwards write `{}`",
                    name.text
                );
                Err(Fault::new(expression.span, "a variable cannot be bound here", help))
            }
            _ => Err(Fault::new(
                expression.span,
                "expected a value, found a condition",
                "write a field such as `quote.price`, a literal, `sum(m.f)` or `count(m)`",
            )),
        }
    }

    fn named_term(&mut self, name: &Name) -> Lowered {
        if let Some(lowered) = self.rule_term(name) {
            return Ok(lowered);
        }
        match (self.vocabulary.meanings.get(&name.text), name.text.as_str()) {
            (Some(Meaning::Define(body)), _) => self.expand(name, body, Self::term),
            (_, "true" | "false") => {
                Ok((Term::Literal(Value::Bool(name.text == "true")), Type::Bool))
            }
            (Some(_), text) => {
                let help = format!(
                    "read a message's field as `{text}.field`, or count it with `count({text})`"
                );
                Err(Fault::new(name.span, format!("`{text}` is a fact, not a value"), help))
            }
            (None, _) => Err(self.unknown_name(name, "value")),
        }
    }

    fn field(&self, message: &Name, field: &Name) -> Result<FieldRef, Fault> {
        let message = message.resolve(|text| self.vocabulary.message(text))?;
        let field = field.resolve(|text| self.vocabulary.messages[message].field(text))?;
        Ok(FieldRef { message, field })
    }

    fn function(&mut self, name: &Name, arguments: &[Expr], span: Span) -> Lowered {
        if let Some(aggregate) = self.aggregate(name, arguments) {
            return aggregate;
        }
        let usage =
            |help: &str| Err(Fault::new(span, format!("`{}` cannot take this", name.text), help));
        match (name.text.as_str(), arguments) {
            ("count", [Expr { kind: ExprKind::Name(message), .. }]) => {
                let message = message.resolve(|text| self.vocabulary.message(text))?;
                Ok((Term::Read(Reading::Count(message)), Type::Int))
            }
            ("sum", [Expr { kind: ExprKind::Field(message, field), .. }]) => {
                let field = self.field(message, field)?;
                match self.vocabulary.field(field).ty {
                    ty if ty.zero().is_some() => Ok((Term::Read(Reading::Sum(field)), ty)),
                    _ => usage("only int, money and duration fields can be summed"),
                }
            }
            ("min", [first, rest @ ..]) if !rest.is_empty() => {
                self.extreme(first, rest, Term::Least)
            }
            ("max", [first, rest @ ..]) if !rest.is_empty() => {
                self.extreme(first, rest, Term::Greatest)
            }
            ("count", _) => usage("write `count(message)`, or in a rule `count(belief(_))`"),
            ("sum", _) => usage("write `sum(message.field)`, or in a rule `sum(x, belief(?x))`"),
            ("min" | "max", _) => usage("write `min(a, b)`, or in a rule `min(x, belief(?x))`"),
            (text, _) => Err(Fault::unknown(
                name.span,
                Unknown::new("function", text, ["sum", "count", "min", "max"]),
            )),
        }
    }

    fn extreme(&mut self, first: &Expr, rest: &[Expr], join: fn(Vec<Term>) -> Term) -> Lowered {
        let (first, mut ty) = self.term(first)?;
        let mut terms = vec![first];
        for expression in rest {
            let (term, found) = self.term(expression)?;
            if (ty, found) == (Type::Int, Type::Money) {
                ty = found;
            }
            terms.push(self.fit(term, found, ty, expression.span)?);
        }
        Ok((join(terms), ty))
    }

    fn arithmetic(&mut self, left: &Expr, operator: Operator, right: &Expr, span: Span) -> Lowered {
        let ((left, left_type), (right, right_type)) = (self.term(left)?, self.term(right)?);
        let ty = operator.result_type(left_type, right_type).ok_or_else(|| {
            let help = "numbers combine with numbers; a duration adds to a time, or multiplies by a number";
            Fault::new(span, format!("`{left_type} {operator} {right_type}` has no meaning"), help)
        })?;
        let term = Term::Arithmetic(Box::new(left), operator, Box::new(right));
        match term.evaluate(&Closed) {
            Ok(value) => Ok((Term::Literal(value), ty)),
            Err(Undefined::Missing) => Ok((term, ty)),
            Err(overflow) => Err(Fault::new(span, overflow.to_string(), "use smaller numbers")),
        }
    }
}
