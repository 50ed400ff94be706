//! The `.hsl` language's front end: text to a syntax tree.

mod agent;
pub(crate) mod ast;
mod commitment;
mod expression;
mod file;
mod lexer;
mod parser;
mod protocol;

pub(crate) use self::file::{parse_events, parse_expression, parse_file};
pub use self::lexer::is_name;
pub(crate) use self::lexer::on_one_line;
