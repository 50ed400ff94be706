//! Findings as HTML. All text reaches the page through a template, which escapes it.

mod bars;
mod journal;
mod order;
mod sequence;
mod stepper;
mod sweep;
mod times;
mod words;

use std::fmt;

use askama::Template;
use handsel_scenarios::sweep::Estimates;

use crate::findings::Findings;

/// One HTML document that needs no other file. Its `Display` writes it.
pub struct Page(Box<dyn fmt::Display + Send + Sync>);

impl Page {
    /// `source` names the journal to the reader.
    pub fn of_journal(source: &str, findings: &Findings) -> Self {
        Self(Box::new(journal::JournalPage::new(source, findings)))
    }

    /// The page of an audit's journal, which opens with the audit's own tables.
    pub fn of_audit(source: &str, findings: &Findings, listings: Vec<Listing>) -> Self {
        Self(Box::new(journal::JournalPage::new(source, findings).opening_with(listings)))
    }

    /// `source` names the sweep's table to the reader.
    pub fn of_sweep(source: &str, estimates: &Estimates) -> Self {
        Self(Box::new(sweep::SweepPage::new(source, estimates)))
    }
}

impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

const STYLE: &str = include_str!("../../assets/page.css");

/// A table of plain text.
#[derive(Template)]
#[template(path = "listing.html")]
pub struct Listing {
    pub title: &'static str,
    pub note: String,
    pub headings: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

/// One headline figure.
#[derive(Template)]
#[template(path = "tile.html")]
struct Tile {
    label: &'static str,
    value: String,
    note: String,
    tone: &'static str,
}

impl Tile {
    fn new(label: &'static str, count: u64, note: impl Into<String>) -> Self {
        Self { label, value: words::count(count), note: note.into(), tone: "" }
    }

    /// For a count that should be 0.
    fn of_trouble(label: &'static str, count: u64, note: impl Into<String>) -> Self {
        Self { tone: if count > 0 { "broken" } else { "" }, ..Self::new(label, count, note) }
    }
}
