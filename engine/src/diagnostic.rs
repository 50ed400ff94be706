//! Errors and warnings that point at source text.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Serialize;

use crate::limits;
use crate::source::{Source, Span};
use crate::unknown::Unknown;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// A fault found while compiling, before its span is resolved to a line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fault {
    pub span: Span,
    pub message: String,
    pub help: String,
    /// Whether the span is a name that nothing declares.
    pub undeclared: bool,
}

impl Fault {
    pub fn new(span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: help.into(), undeclared: false }
    }

    pub fn too_deep(span: Span) -> Self {
        let message = format!("this is nested more than {} deep", limits::NESTING);
        Self::new(span, message, "flatten it, or split it into several statements")
    }

    pub fn too_many(span: Span, things: &str, limit: usize) -> Self {
        Self::new(
            span,
            format!("there are more than {limit} {things}"),
            "use fewer; this is a limit",
        )
    }

    pub fn unknown(span: Span, unknown: Unknown) -> Self {
        let message = format!("unknown {} `{}`", unknown.kind, unknown.name);
        Self { undeclared: true, ..Self::new(span, message, unknown.help) }
    }
}

/// One error or warning: where it is, its cause, and what to do about it.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub help: String,
    #[serde(skip)]
    source: Source,
    #[serde(skip)]
    span: Span,
}

impl Diagnostic {
    fn new(severity: Severity, fault: Fault, sources: &[Source]) -> Self {
        let source = sources[usize::from(fault.span.file)].clone();
        let before = &source.text[..fault.span.start as usize];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            severity,
            file: source.name.to_string(),
            line: before.matches('\n').count() + 1,
            column: before[line_start..].chars().count() + 1,
            message: fault.message,
            help: fault.help,
            span: fault.span,
            source,
        }
    }

    /// The diagnostic with its source line, for a terminal.
    pub fn render(&self, colour: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let snippet = Snippet::source(&*self.source.text)
            .path(&self.file)
            .annotation(AnnotationKind::Primary.span(self.span.range()));
        let report = Group::with_title(level.primary_title(&self.message))
            .element(snippet)
            .element(Level::HELP.message(&self.help));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[report])
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// Diagnostics in source order.
#[derive(Clone, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub(crate) fn new(severity: Severity, mut faults: Vec<Fault>, sources: &[Source]) -> Self {
        // Protocols share items, so one fault may be found once for each of them.
        faults.sort();
        faults.dedup();
        faults.truncate(limits::DIAGNOSTICS);
        Self(faults.into_iter().map(|fault| Diagnostic::new(severity, fault, sources)).collect())
    }

    pub(crate) fn errors(faults: Vec<Fault>, sources: &[Source]) -> Self {
        Self::new(Severity::Error, faults, sources)
    }

    pub fn render(&self, colour: bool) -> String {
        let rendered: Vec<_> = self.iter().map(|diagnostic| diagnostic.render(colour)).collect();
        rendered.join("\n\n")
    }
}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

// `main` prints a returned error with `Debug`, and should show the source lines too.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Diagnostics {}
