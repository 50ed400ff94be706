//! The declarations at the top of a file, lists of events, and lone expressions.

use super::ast::{Block, Expr, File, Happening, Map};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};
use crate::diagnostic::Fault;

/// Everything in `text` that parses, and a fault for each statement that does not.
pub(crate) fn parse_file(text: &str, number: u16) -> (File, Vec<Fault>) {
    let mut parser = Parser::new(text, number);
    let mut file = File::default();
    parser.statements(Kind::End, |parser| {
        match parser.keyword(&["protocol", "transformer", "agent", "use", "map"])? {
            "use" => file.uses.push(parser.quoted("write `use \"other.hsl\"`")?),
            "agent" => file.agents.push(parser.agent()?),
            "map" => file.maps.push(parser.map()?),
            word => file.blocks.push(parser.protocol(word == "protocol")?),
        }
        Ok(())
    });
    file.skipped_names = parser.skipped_names;
    (file, parser.faults)
}

pub(crate) fn parse_events(text: &str) -> Result<Vec<Happening>, Vec<Fault>> {
    let mut parser = Parser::new(text, 0);
    let lines =
        parser.statements(Kind::End, |parser| parser.separated(Kind::Comma, Parser::happening));
    if parser.faults.is_empty() {
        Ok(lines.into_iter().flatten().collect())
    } else {
        Err(parser.faults)
    }
}

pub(crate) fn parse_expression(text: &str, number: u16) -> Parsed<Expr> {
    let mut parser = Parser::new(text, number);
    parser.skip_line_break();
    let expression = parser.expression()?;
    parser.skip_line_break();
    let help = "there are `+`, `-` and `*`, comparisons, `not`, `and` and `or`";
    parser.expect(Kind::End, "the end of the expression", help).map(|()| expression)
}

impl Parser<'_> {
    fn protocol(&mut self, is_protocol: bool) -> Parsed<Block> {
        let help = "write `protocol Name { ... }` or `protocol Name = Base + Transformer`";
        let name = self.name("a name", help)?;
        let spanned = |parser: &mut Self| {
            let start = parser.peek().span;
            Ok((parser.item()?, parser.span_from(start)))
        };
        let (parts, items) = if self.eat(Kind::Assign) {
            let parts = self.separated(Kind::Plus, |parser| parser.name("a name", help))?;
            (parts, self.braced(spanned).unwrap_or_default())
        } else {
            (Vec::new(), self.block(spanned)?)
        };
        let (items, spans) = items.into_iter().unzip();
        Ok(Block { name, is_protocol, parts, items, spans })
    }

    fn map(&mut self) -> Parsed<Map> {
        let help = "write `map Name: Super -> Sub { name = expression }`";
        let name = self.name("a name", help)?;
        self.expect(Kind::Colon, "`:`", help)?;
        let from = self.name("a protocol", help)?;
        self.expect(Kind::Arrow, "`->`", help)?;
        let to = self.name("a protocol", help)?;
        let entries = self.block(|parser| {
            let name = parser.name("a name", help)?;
            parser.expect(Kind::Assign, "`=`", help)?;
            Ok((name, parser.separated(Kind::Comma, Self::expression)?))
        })?;
        Ok(Map { name, from, to, entries })
    }

    fn happening(&mut self) -> Parsed<Happening> {
        let shape = [1, 2, 3].map(|distance| self.peek_ahead(distance).kind);
        let is_timeout = crate::commitment::Lapse::named(self.text_of(self.peek())).is_some();
        if !is_timeout || shape != [Kind::OpenParen, Kind::Name, Kind::CloseParen] {
            return self.call("an event").map(Happening::Message);
        }
        let help = "write `violated(c)` or `expired(c)`";
        let kind = self.name("a timeout", help)?;
        let commitment = self.parenthesised(|parser| parser.name("a commitment", help))?;
        Ok(Happening::Timeout { kind, commitment })
    }
}
