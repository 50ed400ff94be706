//! Expressions, loosest first: `->`, `or`, `and`, `before`, `not` and `never`, comparisons, `+ -`, `*`.

use rust_decimal::Decimal;

use super::ast::{Call, Expr, ExprKind};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::diagnostic::Fault;
use crate::limits;
use crate::source::Span;
use crate::term::Relation;
use crate::value::{Operator, Value};

const TEMPORAL: [&str; 6] = ["AG", "AF", "AX", "EG", "EF", "EX"];
const HELP: &str = "write a fact such as `pay`, a state such as `detached(c)`, or a comparison";

impl Parser<'_> {
    pub fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let premise = parser.joined("or", ExprKind::Any, Self::conjunction)?;
            if !(parser.is_temporal && parser.eat_continuing("->")) {
                return Ok(premise);
            }
            let start = premise.span;
            let denied = Expr { kind: ExprKind::Not(Box::new(premise)), span: start };
            let either = vec![denied, parser.expression()?];
            Ok(parser.finish(start, ExprKind::Any(either)))
        })
    }

    /// `name` or `name(label: value, ...)`.
    pub fn call(&mut self, expected: &str) -> Parsed<Call> {
        let help = "name each value, as in `quote(price: 10)`";
        let name = self.name(expected, help)?;
        let arguments = self.arguments(|parser| {
            let label = parser.name("a name", help)?;
            parser.expect(Kind::Colon, "`:`", help)?;
            Ok((label, parser.expression()?))
        })?;
        Ok(Call { name, arguments })
    }

    /// Whether the clause `policy name` comes `distance` tokens ahead.
    pub fn policy_clause_at(&self, distance: usize) -> bool {
        let name = self.peek_ahead(distance + 1);
        self.text_of(self.peek_ahead(distance)) == "policy"
            && name.kind == Kind::Name
            && !["do", "then", "within", "by"].contains(&self.text_of(name))
    }

    fn conjunction(&mut self) -> Parsed<Expr> {
        self.joined("and", ExprKind::All, |parser| {
            parser.joined("before", ExprKind::Before, Self::negation)
        })
    }

    fn joined(
        &mut self,
        operator: &str,
        join: fn(Vec<Expr>) -> ExprKind,
        operand: fn(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Expr> {
        let start = self.peek().span;
        let mut operands = vec![operand(self)?];
        while !self.before_policy_clause() && self.eat_continuing(operator) {
            operands.push(operand(self)?);
        }
        Ok(match operands.len() {
            1 => operands.remove(0),
            _ => self.finish(start, join(operands)),
        })
    }

    fn before_policy_clause(&self) -> bool {
        let past_break = |at: usize| at + usize::from(self.peek_ahead(at).kind == Kind::LineBreak);
        let operator = past_break(0);
        self.peek_ahead(operator).kind == Kind::And
            && self.policy_clause_at(past_break(operator + 1))
    }

    fn negation(&mut self) -> Parsed<Expr> {
        if self.is_temporal && TEMPORAL.contains(&self.text_of(self.peek())) {
            let operator = self.name("an operator", HELP)?;
            let (start, operand) = (operator.span, self.nested(Self::negation)?);
            return Ok(self.finish(start, ExprKind::Call(operator, vec![operand])));
        }
        let negate = match self.peek().kind {
            Kind::Not => ExprKind::Not,
            Kind::Never => ExprKind::Never,
            _ => return self.comparison(),
        };
        let start = self.advance().span;
        let operand = self.nested(Self::negation)?;
        Ok(self.finish(start, negate(Box::new(operand))))
    }

    fn comparison(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        let left = self.sum()?;
        let relation = match self.peek().kind {
            Kind::Equal | Kind::Assign => Relation::Equal,
            Kind::Unequal => Relation::Unequal,
            Kind::Less => Relation::Less,
            Kind::AtMost => Relation::AtMost,
            Kind::Greater => Relation::Greater,
            Kind::AtLeast => Relation::AtLeast,
            _ => return Ok(left),
        };
        self.advance();
        self.skip_line_break();
        let right = self.sum()?;
        Ok(self.finish(start, ExprKind::Compare(Box::new(left), relation, Box::new(right))))
    }

    pub fn sum(&mut self) -> Parsed<Expr> {
        let operators = [(Kind::Plus, Operator::Add), (Kind::Minus, Operator::Subtract)];
        self.arithmetic(&operators, |parser| {
            parser.arithmetic(&[(Kind::Star, Operator::Multiply)], Self::atom)
        })
    }

    fn arithmetic(
        &mut self,
        operators: &[(Kind, Operator)],
        operand: fn(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Expr> {
        let (start, outer_nesting) = (self.peek().span, self.nesting);
        let mut left = operand(self)?;
        while let Some((_, operator)) = operators.iter().find(|(kind, _)| self.at(*kind)) {
            // Each operator pushes the first operand one level further down the tree.
            self.deepen()?;
            self.advance();
            self.skip_line_break();
            let right = operand(self)?;
            left = self.finish(start, ExprKind::Arithmetic(left.into(), *operator, right.into()));
        }
        self.nesting = outer_nesting;
        Ok(left)
    }

    fn atom(&mut self) -> Parsed<Expr> {
        let token = self.peek();
        let kind = match token.kind {
            Kind::OpenParen => self.parenthesised(Self::expression)?.kind,
            Kind::Number => ExprKind::Literal(self.number()?),
            Kind::Duration => {
                let help = "the units are w, d, h, m (minutes), s, ms and us; a year is `365d`";
                self.advance();
                let duration = self.text_of(token).parse();
                let duration =
                    duration.map_err(|why| Fault::new(token.span, format!("{why}"), help));
                ExprKind::Literal(Value::Duration(duration?))
            }
            Kind::Text => ExprKind::Literal(Value::Text(self.quoted(HELP)?.text)),
            Kind::Minus => {
                self.advance();
                let minus_one = Expr { kind: ExprKind::Literal(Value::Int(-1)), span: token.span };
                let operand = self.nested(Self::atom)?;
                ExprKind::Arithmetic(minus_one.into(), Operator::Multiply, operand.into())
            }
            Kind::Question => {
                self.advance();
                ExprKind::Binding(self.name("a variable's name", "write `?price`")?)
            }
            _ => {
                let name = self.name("an expression", HELP)?;
                if self.eat(Kind::Dot) {
                    ExprKind::Field(name, self.name("a field's name", "write `message.field`")?)
                } else if self.at(Kind::OpenParen) {
                    ExprKind::Call(name, self.arguments(Self::expression)?)
                } else {
                    ExprKind::Name(name)
                }
            }
        };
        Ok(self.finish(token.span, kind))
    }

    pub fn number(&mut self) -> Parsed<Value> {
        let token = self.advance();
        let digits = self.text_of(token).replace('_', "");
        let exact = || Decimal::from_str_exact(&digits).map(Value::Money);
        digits.parse().map(Value::Int).or_else(|_| exact()).map_err(|_| {
            Fault::new(token.span, "this number has too many digits", "use at most 28 digits")
        })
    }

    fn finish(&self, start: Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.span_from(start) }
    }

    fn nested(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        self.deepen()?;
        let expression = inner(self)?;
        self.nesting -= 1;
        Ok(expression)
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.nesting += 1;
        match self.nesting > limits::NESTING {
            true => Err(Fault::too_deep(self.peek().span)),
            false => Ok(()),
        }
    }
}
