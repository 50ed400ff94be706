//! Agents: their parameters, beliefs and rules.

use super::ast::{Action, Agent, AgentItem, Expr, Name, Question, Rule, Trigger};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::source::Span;

const RULE: &str = "write `on event if condition do message(field: value)`";

impl Parser<'_> {
    pub fn agent(&mut self) -> Parsed<Agent> {
        let help =
            "write `agent Name plays role { ... }` or `agent Name plays role in Protocol { ... }`";
        let name = self.name("a name", help)?;
        self.expect_word("plays", help)?;
        let roles = self.names("a role", help)?;
        let protocols = self.eat_word("in").then(|| self.names("a protocol", help)).transpose()?;
        let items = self.block(Self::agent_item)?;
        Ok(Agent { name, roles, protocols: protocols.unwrap_or_default(), items })
    }

    fn agent_item(&mut self) -> Parsed<AgentItem> {
        let start = self.peek().span;
        Ok(match self.keyword(&["on", "rule", "belief", "param", "initially"])? {
            "param" => {
                let help = "write `param budget = 100` or `param budget: money = 100`";
                let (name, ty) = self.maybe_typed(help)?;
                self.expect(Kind::Assign, "`=`", help)?;
                AgentItem::Parameter(name, ty, self.expression()?)
            }
            "belief" => {
                let name = self.name("a name", "write `belief stock(item: text, price: money)`")?;
                AgentItem::Belief(name, self.arguments(Self::field)?)
            }
            "initially" => AgentItem::Initially(self.block(|parser| {
                parser.keyword(&["add"])?;
                parser.belief()
            })?),
            "rule" => {
                let help = "write `rule name: on event do ...`";
                let name = self.name("a name", help)?;
                self.expect(Kind::Colon, "`:`", help)?;
                self.expect_word("on", help)?;
                self.rule(Some(name), start)?
            }
            _ => self.rule(None, start)?,
        })
    }

    fn maybe_typed(&mut self, help: &str) -> Parsed<(Name, Option<Name>)> {
        let name = self.name("a name", help)?;
        Ok((name, self.eat(Kind::Colon).then(|| self.name("a type", help)).transpose()?))
    }

    fn rule(&mut self, name: Option<Name>, start: Span) -> Parsed<AgentItem> {
        let trigger = if self.at_verb("every", &["if", "do", "as"]) {
            self.advance();
            Trigger::Every(self.sum()?)
        } else {
            Trigger::Event(self.sum()?)
        };
        let role = self.eat_word("as").then(|| self.name("a role", RULE)).transpose()?;
        let (mut condition, mut question) = (None, None);
        if self.eat_continuing("if") {
            if !self.policy_clause_at(0) {
                condition = Some(self.expression()?);
            }
            if condition.is_none() || self.eat_continuing("and") {
                question = Some(self.question()?);
            }
        }
        let help =
            if question.is_some() { "the `policy` clause comes last before `do`" } else { RULE };
        self.expect_word("do", help)?;
        let mut delay = None;
        let actions = self.separated(Kind::Comma, |parser| {
            let action = parser.action()?;
            if delay.is_none() && parser.eat_continuing("after") {
                delay = Some(parser.sum()?);
            }
            Ok(action)
        })?;
        let span = self.span_from(start);
        let rule = Rule { name, role, trigger, condition, question, actions, delay, span };
        Ok(AgentItem::Rule(Box::new(rule)))
    }

    fn question(&mut self) -> Parsed<Question> {
        let help = "write `policy name(arguments) gives variable`";
        self.expect_word("policy", help)?;
        let name = self.name("a name", help)?;
        let arguments = self.arguments(Self::expression)?;
        let gives = match self.eat_continuing("gives") {
            true => self.separated(Kind::Comma, |parser| parser.maybe_typed(help))?,
            false => Vec::new(),
        };
        Ok(Question { name, arguments, gives })
    }

    fn action(&mut self) -> Parsed<Action> {
        for (verb, action) in [("add", Action::Add as fn(_, _) -> _), ("remove", Action::Remove)] {
            if self.at_verb(verb, &["after"]) {
                self.advance();
                let (belief, values) = self.belief()?;
                return Ok(action(belief, values));
            }
        }
        let call = self.call("a message, `add`, `remove` or `start`")?;
        if call.name.text != "start" {
            return Ok(Action::Send(call));
        }
        let for_each = self.eat_continuing("for").then(|| {
            self.expect_word("each", "write `start(role: name) for each belief(?name)`")?;
            self.expression()
        });
        Ok(Action::Start { cast: call, for_each: for_each.transpose()? })
    }

    fn belief(&mut self) -> Parsed<(Name, Vec<Expr>)> {
        let name = self.name("a belief", "write `add stock(\"lamp\", 12.50)`")?;
        Ok((name, self.arguments(Self::expression)?))
    }

    /// Whether `word` comes next as a keyword with an operand, rather than as a message's name.
    fn at_verb(&self, word: &str, after_a_message: &[&str]) -> bool {
        let next = self.peek_ahead(1);
        self.at_word(word)
            && matches!(next.kind, Kind::Name | Kind::Duration | Kind::Number)
            && !after_a_message.contains(&self.text_of(next))
    }
}
