//! Writing results and errors, as text or as JSON.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use handsel::engine::{CompileError, Diagnostics};
use handsel::{LoadError, ScenarioError};
use serde::Serialize;
use serde_json::json;

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Fine = 0,
    Negative = 1,
    BadInput = 2,
    Interrupted = 130,
}

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` as JSON, or else the text.
    pub fn result(
        self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        print(&if self.json { serde_json::to_string(value)? + "\n" } else { text() });
        Ok(())
    }

    pub fn error(self, error: &anyhow::Error) {
        let diagnostics = diagnostics(error);
        match diagnostics {
            Some(diagnostics) => warn(&diagnostics.render(true)),
            None => warn(&format!("{BAD}error{BAD:#}: {}", plain(&format!("{error:#}")))),
        }
        if self.json {
            let listed = diagnostics.map_or(&[][..], |diagnostics| diagnostics);
            print(&format!(
                "{}\n",
                json!({ "error": format!("{error:#}"), "diagnostics": listed })
            ));
        }
    }
}

fn diagnostics(error: &anyhow::Error) -> Option<&Diagnostics> {
    let loading = match error.downcast_ref() {
        Some(ScenarioError::Formula(diagnostics)) => return Some(diagnostics),
        Some(ScenarioError::Load(loading)) => Some(loading),
        _ => error.downcast_ref(),
    };
    let compiling = match loading {
        Some(LoadError::Compile(compiling)) => Some(compiling),
        _ => error.downcast_ref(),
    };
    match compiling {
        Some(CompileError::Invalid(diagnostics)) => Some(diagnostics),
        _ => error.downcast_ref(),
    }
}

/// Colour is taken out where it is not wanted.
pub fn print(text: &str) {
    if let Err(error) = anstream::stdout().write_all(text.as_bytes()) {
        leave_if_unread(&error);
        warn(&format!("{BAD}error{BAD:#}: cannot write the output: {error}"));
        std::process::exit(Verdict::BadInput as i32)
    }
}

/// A reader that has gone, as `head` does, ends the command quietly.
pub fn leave_if_unread(error: &io::Error) {
    if error.kind() == io::ErrorKind::BrokenPipe {
        std::process::exit(Verdict::Fine as i32)
    }
}

pub fn warn(text: &str) {
    // There is nowhere left to report a failure.
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Text from users, with the characters that could command a terminal spelt out.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let spelt =
        |each: char| if each.is_control() { each.escape_debug().to_string() } else { each.into() };
    text.chars().map(spelt).collect::<String>().into()
}

pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    joined(items, ", ")
}

pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".to_owned() } else { plain(&items.join(separator)).into_owned() }
}

pub fn counted(count: impl Display, thing: &str) -> String {
    let count = count.to_string();
    format!("{count} {thing}{}", if count == "1" { "" } else { "s" })
}

/// Appends a line to a `String`, which cannot fail.
macro_rules! push_line {
    ($text:expr, $($format:tt)*) => {{
        $text.push_str(&format!($($format)*));
        $text.push('\n');
    }};
}

pub(crate) use push_line;
