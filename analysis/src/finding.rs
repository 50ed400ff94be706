//! A fault, and the events that show it.

use std::fmt;

use handsel_engine::compiled::Bits;
use handsel_engine::rules::Term;
use handsel_engine::{Event, Protocol, Severity};
use serde::Serialize;
use smol_str::SmolStr;

/// Events from the start, as `advise --after` takes them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Trace {
    pub events: Vec<SmolStr>,
    /// The comparisons that hold at its end, which the events' fields would have to bring about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holding: Vec<String>,
    /// Those that are taken not to hold, though it sends a message that they mention.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failing: Vec<String>,
    /// What then repeats for ever.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cycle: Vec<SmolStr>,
    /// Where agents bring it about, what each does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub firings: Vec<String>,
}

impl Trace {
    pub(crate) fn of(protocol: &Protocol, events: impl IntoIterator<Item = Event>) -> Self {
        let events = events.into_iter().map(|event| protocol.event_name(event)).collect();
        Self { events, ..Self::default() }
    }

    pub(crate) fn ending_in(self, protocol: &Protocol, state: &Bits) -> Self {
        let (mut holding, mut failing) = (Vec::new(), Vec::new());
        for (bit, comparison) in protocol.machine().comparisons() {
            let is_sent = |term: &Term| matches!(term, Term::Read(read) if self.events.contains(&protocol.messages()[read.message()].name));
            match state.get(bit.index()) {
                true => holding.push(protocol.as_written(comparison)),
                false if comparison.any_leaf(is_sent) => {
                    failing.push(protocol.as_written(comparison))
                }
                false => {}
            }
        }
        Self { holding, failing, ..self }
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.events.is_empty() {
            true => f.write_str("at the start")?,
            false => write!(f, "after {}", self.events.join(", "))?,
        }
        let denied = self.failing.iter().map(|comparison| format!("not ({comparison})"));
        let supposed: Vec<_> = self.holding.iter().cloned().chain(denied).collect();
        if !supposed.is_empty() {
            write!(f, ", supposing {}", supposed.join(" and "))?;
        }
        match self.cycle.is_empty() {
            true => Ok(()),
            false => write!(f, "; then for ever {}", self.cycle.join(", ")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    NoRun,
    DeadEnd,
    DeadMessage,
    EmptyOutcome,
    NeverDischarged,
    BrokenByTimeout,
    Property,
    /// A complete run that earns no outcome.
    Unranked,
    /// A commitment that is detached where it can no longer be discharged.
    Stranded,
    /// Fair properties hold, or fail, only because no path is fair.
    NoFairPath,
    Deadlock,
    Stall,
    DeadRule,
    NeverKept,
    Unbounded,
    Unsent,
    Unreceived,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    /// The name of what is at fault.
    pub subject: String,
    pub message: String,
    /// A shortest one. There is none for something that no run comes near.
    pub trace: Option<Trace>,
}

impl Finding {
    pub(crate) fn new(kind: Kind, subject: &str, message: String, trace: Option<Trace>) -> Self {
        use Kind::{NoFairPath, Stranded, Unranked, Unreceived, Unsent};
        let severity = match kind {
            Unranked | Stranded | NoFairPath | Unsent | Unreceived => Severity::Warning,
            _ => Severity::Error,
        };
        Self { kind, severity, subject: subject.to_owned(), message, trace }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
