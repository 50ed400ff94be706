//! A cursor over tokens that recovers from an error at the next statement.

use smol_str::SmolStr;

use super::ast::Name;
use super::lexer::{Kind, Token, tokens};
use crate::diagnostic::Fault;
use crate::source::Span;
use crate::unknown::{Unknown, closest};

pub(super) type Parsed<T> = Result<T, Fault>;

pub(super) struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    position: usize,
    /// Inside parentheses a line break is white space.
    open_parentheses: usize,
    pub nesting: usize,
    /// Whether an expression may have `->` and the operators of CTL.
    pub is_temporal: bool,
    pub faults: Vec<Fault>,
    pub skipped_names: Vec<SmolStr>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, file: u16) -> Self {
        let mut tokens = tokens(text, file);
        tokens.dedup_by(|next, kept| next.kind == Kind::LineBreak && kept.kind == Kind::LineBreak);
        Self {
            text,
            tokens,
            position: 0,
            open_parentheses: 0,
            nesting: 0,
            is_temporal: false,
            faults: Vec::new(),
            skipped_names: Vec::new(),
        }
    }

    pub fn peek(&self) -> Token {
        self.peek_ahead(0)
    }

    pub fn peek_ahead(&self, distance: usize) -> Token {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    pub fn text_of(&self, token: Token) -> &'a str {
        &self.text[token.span.range()]
    }

    pub fn advance(&mut self) -> Token {
        let token = self.peek();
        if token.kind != Kind::End {
            self.position += 1;
        }
        if self.open_parentheses > 0 {
            self.skip_line_break();
        }
        token
    }

    /// From `start` to the last token taken.
    pub fn span_from(&self, start: Span) -> Span {
        let mut taken = self.tokens[..self.position].iter().rev();
        taken.find(|token| token.kind != Kind::LineBreak).map_or(start, |last| start.to(last.span))
    }

    pub fn at(&self, kind: Kind) -> bool {
        self.peek().kind == kind
    }

    pub fn at_word(&self, word: &str) -> bool {
        self.text_of(self.peek()) == word
    }

    pub fn skip_line_break(&mut self) {
        self.position += usize::from(self.at(Kind::LineBreak));
    }

    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    /// Takes `word` if it comes next, on this line or at the start of the next.
    ///
    /// No statement begins with such a word, so the line break cannot have ended one.
    pub fn eat_continuing(&mut self, word: &str) -> bool {
        let line_break = usize::from(self.at(Kind::LineBreak));
        let found = self.text_of(self.peek_ahead(line_break)) == word;
        if found {
            self.skip_line_break();
            self.advance();
            self.skip_line_break();
        }
        found
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.at_word(word) && self.eat(Kind::Name)
    }

    pub fn expect(&mut self, kind: Kind, expected: &str, help: &str) -> Parsed<()> {
        if self.eat(kind) { Ok(()) } else { Err(self.unexpected(expected, help)) }
    }

    pub fn expect_word(&mut self, word: &str, help: &str) -> Parsed<()> {
        match self.eat_continuing(word) {
            true => Ok(()),
            false => Err(self.unexpected(&format!("`{word}`"), help)),
        }
    }

    pub fn name(&mut self, expected: &str, help: &str) -> Parsed<Name> {
        let token = self.peek();
        self.expect(Kind::Name, expected, help)?;
        Ok(Name { text: self.text_of(token).into(), span: token.span })
    }

    pub fn names(&mut self, expected: &str, help: &str) -> Parsed<Vec<Name>> {
        self.separated(Kind::Comma, |parser| parser.name(expected, help))
    }

    /// The word that opens a statement, which must be one of `words`.
    pub fn keyword(&mut self, words: &[&'static str]) -> Parsed<&'static str> {
        let found = self.text_of(self.peek());
        let Some(word) = words.iter().find(|word| **word == found) else {
            let help = Unknown::new("statement", found, words.iter().copied()).help;
            return Err(self.unexpected("a statement", &help));
        };
        self.advance();
        Ok(word)
    }

    pub fn quoted(&mut self, help: &str) -> Parsed<Name> {
        let token = self.peek();
        self.expect(Kind::Text, "quoted text", help)?;
        let text: String = serde_json::from_str(self.text_of(token)).map_err(|_| {
            let help =
                r#"write a backslash as `\\`; other escapes are as in JSON: `\"`, `\n`, `\t`"#;
            Fault::new(token.span, "this text has an unknown escape or a control character", help)
        })?;
        Ok(Name { text: text.into(), span: token.span })
    }

    /// One or more items. A line may break after a separator.
    pub fn separated<T>(
        &mut self,
        separator: Kind,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            self.skip_line_break();
            if self.open_parentheses > 0 && self.at(Kind::CloseParen) {
                break;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// What stands between the `(` that comes next and its `)`.
    pub fn parenthesised<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.open_parentheses += 1;
        let opening = self.advance();
        let parsed = inner(self)?;
        self.open_parentheses -= 1;
        if self.eat(Kind::CloseParen) {
            return Ok(parsed);
        }
        if self.tokens[self.position - 1].kind == Kind::LineBreak {
            self.position -= 1;
            return Err(Fault::new(opening.span, "this `(` is never closed", "add the `)`"));
        }
        Err(self.unexpected("`)`", "close the parenthesis, or put a `,` between its items"))
    }

    /// A list in parentheses, or nothing if no parenthesis opens here.
    pub fn arguments<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if !self.at(Kind::OpenParen) {
            return Ok(Vec::new());
        }
        self.parenthesised(|parser| match parser.at(Kind::CloseParen) {
            true => Ok(Vec::new()),
            false => parser.separated(Kind::Comma, item),
        })
    }

    /// Statements in braces, or `None` if no brace opens here.
    pub fn braced<T>(&mut self, statement: impl FnMut(&mut Self) -> Parsed<T>) -> Option<Vec<T>> {
        let opening = self.peek_ahead(usize::from(self.at(Kind::LineBreak))).span;
        if !self.eat_continuing("{") {
            return None;
        }
        let statements = self.statements(Kind::CloseBrace, statement);
        if !self.eat(Kind::CloseBrace) {
            self.faults.push(Fault::new(opening, "this `{` is never closed", "add the `}`"));
        }
        Some(statements)
    }

    pub fn block<T>(&mut self, statement: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.braced(statement).ok_or_else(|| self.unexpected("`{`", "put the body in braces"))
    }

    /// Statements up to `closing`. One that does not parse is reported and left out.
    pub fn statements<T>(
        &mut self,
        closing: Kind,
        mut statement: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Vec<T> {
        let mut statements = Vec::new();
        loop {
            while self.eat(Kind::LineBreak) || self.eat(Kind::Semicolon) {}
            if self.at(closing) || self.at(Kind::End) {
                return statements;
            }
            let start = self.position;
            let parsed = statement(self).and_then(|parsed| match self.at_boundary(closing) {
                true => Ok(parsed),
                false => Err(self.unexpected("the end of the statement", self.boundary_help())),
            });
            match parsed {
                Ok(parsed) => statements.push(parsed),
                Err(fault) => self.recover(start, closing, fault),
            }
        }
    }

    fn at_boundary(&self, closing: Kind) -> bool {
        [Kind::LineBreak, Kind::Semicolon, Kind::End, closing].contains(&self.peek().kind)
    }

    fn boundary_help(&self) -> &'static str {
        let words =
            ["and", "or", "before", "within", "repeat", "retain", "after", "unless", "paused"];
        match closest(self.text_of(self.peek()), words.into_iter()) {
            Some("and") => "did you mean `and`?",
            Some("or") => "did you mean `or`?",
            Some("before") => "did you mean `before`?",
            Some("within") => "did you mean `within`?",
            Some("unless") => "`unless` comes once, at the end of a commitment",
            Some("paused") => "`paused while` comes right after a deadline",
            Some("repeat") => "`repeat` comes after a message's receivers",
            Some("retain") => "`retain` comes after `delegate c to d`",
            Some("after") => "`after` comes after one of a rule's actions",
            _ => "separate statements with a line break or `;`, and items of a list with `,`",
        }
    }

    fn recover(&mut self, start: usize, closing: Kind, fault: Fault) {
        self.faults.push(fault);
        self.open_parentheses = 0;
        self.nesting = 0;
        let mut open_braces = 0_usize;
        while !(self.at(Kind::End) || open_braces == 0 && self.at_boundary(closing)) {
            match self.advance().kind {
                Kind::OpenBrace => open_braces += 1,
                Kind::CloseBrace => open_braces = open_braces.saturating_sub(1),
                _ => {}
            }
        }
        let names =
            self.tokens[start..self.position].iter().filter(|token| token.kind == Kind::Name);
        self.skipped_names.extend(names.map(|token| SmolStr::new(&self.text[token.span.range()])));
    }

    pub fn unexpected(&self, expected: &str, help: &str) -> Fault {
        let token = self.peek();
        let text = self.text_of(token);
        let (span, found) = match token.kind {
            Kind::LineBreak => {
                (Span { end: token.span.start, ..token.span }, "the end of the line")
            }
            Kind::End => (token.span, "the end of the text"),
            _ => (token.span, &*format!("`{}`", text.chars().take(40).collect::<String>())),
        };
        let help = match (token.kind, text.chars().next()) {
            (Kind::Stray, Some('"')) => "close the text with `\"` on the same line",
            (Kind::Stray, Some('\'' | '“' | '”' | '‘' | '’')) => {
                "quote text with plain `\"`"
            }
            (Kind::Stray, Some('&' | '|' | '!')) => "write `and`, `or` and `not` as words",
            (Kind::Stray, Some('/')) => "comments start with `#`, and there is no division",
            _ => help,
        };
        Fault::new(span, format!("expected {expected}, found {found}"), help)
    }
}
