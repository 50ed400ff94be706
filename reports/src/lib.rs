//! Self-contained HTML pages about a journal or a sweep.
//!
//! [`findings`] gathers what a journal comes to, as data, and a [`Page`] shows it.
//!
//! ```no_run
//! use handsel_agents::journal::Reader;
//! use handsel_reports::{Page, findings::Findings};
//!
//! let findings = Findings::gather(&mut Reader::open("orders.db")?, &[])?;
//! std::fs::write("orders.html", Page::of_journal("orders.db", &findings).to_string())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod findings;
mod page;

pub use crate::page::{Listing, Page};
