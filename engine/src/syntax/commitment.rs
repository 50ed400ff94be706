//! A commitment's declaration.

use super::ast::{Commitment, Deadline, Length, Name};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::diagnostic::Fault;
use crate::value::{Period, Value};

const HELP: &str =
    "write `commitment name: debtor -> creditor if condition then condition within 3d`";
const KEEP: &str = "write `keep condition for 365d`, or `keep condition until message.field`";
/// The words that can follow a deadline.
const CLAUSES: [&str; 4] = ["then", "keep", "paused", "unless"];

impl Parser<'_> {
    pub fn commitment(&mut self) -> Parsed<Commitment> {
        let name = self.name("a name", HELP)?;
        let (per_start, per) = (self.peek().span, self.per()?);
        self.expect(Kind::Colon, "`:`", HELP)?;
        self.skip_line_break();
        let start = if per.is_some() { per_start } else { self.peek().span };
        let debtors = self.names("a debtor", HELP)?;
        self.expect(Kind::Arrow, "`->`", HELP)?;
        let creditors = self.names("a creditor", HELP)?;
        let antecedent = self.eat_continuing("if").then(|| self.expression()).transpose()?;
        let expiry = self.deadline(["within", "by"])?;
        let is_upkeep = self.eat_continuing("keep");
        if !is_upkeep {
            self.expect_word("then", HELP)?;
        }
        let consequent = self.expression()?;
        let mut unless = self.eat_continuing("unless").then(|| self.expression()).transpose()?;
        let deadline =
            self.deadline(if is_upkeep { ["for", "until"] } else { ["within", "by"] })?;
        if is_upkeep && deadline.is_none() {
            return Err(self.unexpected("`for`", KEEP));
        }
        if unless.is_none() && self.eat_continuing("unless") {
            unless = Some(self.expression()?);
        }
        let terms = self.span_from(start);
        Ok(Commitment {
            name,
            debtors,
            creditors,
            per,
            antecedent,
            expiry,
            is_upkeep,
            consequent,
            deadline,
            unless,
            terms,
        })
    }

    fn per(&mut self) -> Parsed<Option<(Name, Option<Name>)>> {
        let help = "write `commitment due per bill:`, or `per bill by number:` to match a field";
        let Some(message) = self.eat_word("per").then(|| self.name("a message", help)) else {
            return Ok(None);
        };
        Ok(Some((message?, self.eat_word("by").then(|| self.name("a field", help)).transpose()?)))
    }

    fn deadline(&mut self, [within, by]: [&str; 2]) -> Parsed<Option<Deadline>> {
        let length = if self.eat_continuing(by) {
            Length::By(self.sum()?)
        } else if self.eat_continuing(within) {
            self.length()?
        } else {
            return Ok(None);
        };
        let pause = self.eat_continuing("paused").then(|| {
            self.expect_word("while", "write `within 8h paused while condition`")?;
            self.expression()
        });
        Ok(Some(Deadline { length, pause: pause.transpose()? }))
    }

    fn length(&mut self) -> Parsed<Length> {
        let (start, unit) = (self.peek().span, self.peek_ahead(1));
        if !self.at(Kind::Number)
            || unit.kind != Kind::Name
            || CLAUSES.contains(&self.text_of(unit))
        {
            return self.sum().map(Length::Within);
        }
        let period = match self.number()? {
            Value::Int(count) => Period::of(count, self.text_of(unit)),
            _ => None,
        };
        self.advance();
        period.map(Length::Calendar).ok_or_else(|| {
            Fault::new(
                start.to(unit.span),
                "a calendar deadline is a whole number of days, weeks, months or years, up to 10,000 years",
                "for elapsed time, join the number to a unit, as in `8h`, `30m` or `60d`",
            )
        })
    }
}
