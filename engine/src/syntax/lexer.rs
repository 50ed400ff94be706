//! Source text to tokens. Only the operators are keywords; the parser reads the rest by position.

use logos::Logos;

use crate::source::Span;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\f\u{a0}\u{feff}]+")]
#[logos(skip(r"#[^\r\n]*", allow_greedy = true))]
pub(super) enum Kind {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Name,
    #[regex(r"[0-9][0-9_]*(\.[0-9]+)?")]
    Number,
    #[regex(r"[0-9][0-9_]*(\.[0-9]+)?[a-zA-Z][a-zA-Z0-9]*")]
    Duration,
    #[regex(r#""([^"\\\r\n]|\\[^\r\n])*""#)]
    Text,
    #[regex(r"[\r\n]+")]
    LineBreak,
    #[token("not")]
    Not,
    #[token("never")]
    Never,
    #[token("before")]
    Before,
    #[token("and")]
    And,
    #[token("or")]
    Or,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(";")]
    Semicolon,
    #[token(".")]
    Dot,
    #[token("?")]
    Question,
    #[token("->")]
    #[token("→")]
    Arrow,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("=")]
    Assign,
    #[token("==")]
    Equal,
    #[token("!=")]
    Unequal,
    #[token("<")]
    Less,
    #[token("<=")]
    AtMost,
    #[token(">")]
    Greater,
    #[token(">=")]
    AtLeast,
    /// Text that is no token; the parser reports it where it meets it.
    Stray,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// The tokens of `text`, closed by [`Kind::End`].
pub(super) fn tokens(text: &str, file: u16) -> Vec<Token> {
    let span = |start: usize, end: usize| Span {
        file,
        start: text.floor_char_boundary(start) as u32,
        end: text.ceil_char_boundary(end) as u32,
    };
    let mut tokens: Vec<_> = Kind::lexer(text)
        .spanned()
        .map(|(kind, at)| Token { kind: kind.unwrap_or(Kind::Stray), span: span(at.start, at.end) })
        .collect();
    let end = text.trim_end().len();
    tokens.push(Token { kind: Kind::End, span: span(end, end) });
    tokens
}

/// `text` with comments dropped and each run of white space made one space.
pub(crate) fn on_one_line(text: &str) -> String {
    let mut line = String::new();
    let mut previous_end = 0;
    for token in tokens(text, 0) {
        if matches!(token.kind, Kind::LineBreak | Kind::End) {
            continue;
        }
        if token.span.start > previous_end && !line.is_empty() {
            line.push(' ');
        }
        line.push_str(&text[token.span.range()]);
        previous_end = token.span.end;
    }
    line
}

/// Whether `text` is a single name.
pub fn is_name(text: &str) -> bool {
    let mut lexer = Kind::lexer(text);
    lexer.next() == Some(Ok(Kind::Name)) && lexer.slice() == text
}
