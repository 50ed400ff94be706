//! The items of a protocol or a transformer.

use smol_str::SmolStr;

use super::ast::{Effect, Field, Item, Message, Name, Statement, Verb};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::diagnostic::Fault;
use crate::limits;
use crate::protocol::Repeat;
use crate::value::Value;

const ITEMS: [&str; 15] = [
    "roles",
    "fact",
    "define",
    "commitment",
    "message",
    "extend",
    "initially",
    "final",
    "constraint",
    "outcome",
    "prefer",
    "property",
    "fair",
    "role",
    "facts",
];
const STATEMENTS: [&str; 10] = [
    "requires", "set", "clear", "create", "revive", "cancel", "release", "delegate", "update",
    "assign",
];
const MESSAGE: &str =
    "write `message name(field: type): sender -> receiver { requires condition }`";

impl Parser<'_> {
    pub fn item(&mut self) -> Parsed<Item> {
        Ok(match self.keyword(&ITEMS)? {
            "roles" | "role" => Item::Roles(self.names("a role", "write `roles buyer, seller`")?),
            "fact" | "facts" => Item::Facts(self.names("a name", "write `fact insured`")?),
            "define" => {
                let name =
                    self.introduced(Kind::Assign, "`=`", "write `define name = condition`")?;
                Item::Define(name, self.expression()?.into())
            }
            "commitment" => Item::Commitment(Box::new(self.commitment()?)),
            "message" => Item::Message(self.message()?),
            "extend" => {
                let name =
                    self.name("a message", "write `extend message { requires condition }`")?;
                Item::Extend(name, self.block(Self::statement)?)
            }
            "initially" => Item::Initially(self.block(Self::statement)?),
            "final" => Item::Final(self.expression()?),
            "constraint" => Item::Constraint(self.expression()?),
            "outcome" => {
                let name =
                    self.introduced(Kind::Colon, "`:`", "write `outcome name: a before b`")?;
                Item::Outcome(name, self.expression()?)
            }
            word @ ("property" | "fair") => {
                let help = "write `property name: AG (pay -> AF goods)`, with `fair` before it if you like";
                if word == "fair" {
                    self.expect_word("property", help)?;
                }
                let name = self.introduced(Kind::Colon, "`:`", help)?;
                self.is_temporal = true;
                let formula = self.expression();
                self.is_temporal = false;
                Item::Property { name, is_fair: word == "fair", formula: formula? }
            }
            _ => {
                let help = "write `prefer best > middling, fair > worst`";
                let ranks =
                    self.separated(Kind::Greater, |parser| parser.names("an outcome", help))?;
                if ranks.len() < 2 {
                    return Err(self.unexpected("`>`", help));
                }
                Item::Prefer(ranks)
            }
        })
    }

    /// A name and the mark that follows it.
    fn introduced(&mut self, mark: Kind, expected: &str, help: &str) -> Parsed<Name> {
        let name = self.name("a name", help)?;
        self.expect(mark, expected, help)?;
        self.skip_line_break();
        Ok(name)
    }

    fn message(&mut self) -> Parsed<Message> {
        let name = self.name("a name", MESSAGE)?;
        let fields = self.arguments(Self::field)?;
        let alias = self.alias()?;
        self.expect(Kind::Colon, "`:`", MESSAGE)?;
        let sender = self.name("a sender", MESSAGE)?;
        self.expect(Kind::Arrow, "`->`", "a message has one sender: `sender -> receiver, other`")?;
        let receivers = self.names("a receiver", MESSAGE)?;
        let repeat = self.repeat()?;
        let body = self.braced(Self::statement).unwrap_or_default();
        Ok(Message { name, alias, fields, sender, receivers, repeat, body })
    }

    pub fn field(&mut self) -> Parsed<Field> {
        let help = "write `name: type`, as in `price: money`";
        let name = self.name("a name", help)?;
        let alias = self.alias()?;
        self.expect(Kind::Colon, "`:`", help)?;
        let ty = self.name("a type", help)?;
        Ok(Field { name, ty, alias: alias.or(self.alias()?) })
    }

    fn alias(&mut self) -> Parsed<Option<SmolStr>> {
        let alias = self.eat_word("as").then(|| self.quoted("write `as \"Goods Issue\"`"));
        Ok(alias.transpose()?.map(|alias| alias.text))
    }

    fn repeat(&mut self) -> Parsed<Repeat> {
        if !self.eat_word("repeat") {
            return Ok(Repeat::Once);
        }
        if !self.at(Kind::Number) {
            return Ok(Repeat::Freely);
        }
        let span = self.peek().span;
        match self.number()? {
            Value::Int(times) if times <= limits::REPEATS.into() => Ok(Repeat::Times(times as u32)),
            _ => {
                let message = format!("`repeat` takes a whole number up to {}", limits::REPEATS);
                Err(Fault::new(span, message, "leave the number out to allow any number of sends"))
            }
        }
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let start = self.peek().span;
        let mut verb = match self.keyword(&STATEMENTS)? {
            "requires" => return Ok(Statement::Requires(self.expression()?)),
            "set" => Verb::Set,
            "clear" => Verb::Clear,
            "create" => Verb::Create,
            "revive" => Verb::Revive,
            "cancel" => Verb::Cancel,
            "release" => Verb::Release,
            "delegate" => Verb::Delegate,
            "update" => Verb::Update,
            _ => Verb::Assign,
        };
        let targets = self.names("a name", "name the fact or commitment that this acts on")?;
        let mut successor = None;
        if matches!(verb, Verb::Delegate | Verb::Update | Verb::Assign) {
            let help = "name the commitment that takes over, as in `delegate c to d`";
            self.expect_word("to", help)?;
            successor = Some(self.name("a commitment", help)?);
        }
        if verb == Verb::Delegate && self.eat_word("retain") {
            verb = Verb::DelegateAndRetain;
        }
        let span = self.span_from(start);
        let condition = self.eat_continuing("if").then(|| self.expression()).transpose()?;
        Ok(Statement::Effect(Effect { verb, targets, successor, condition, span }))
    }
}
