//! `handsel report`: its numbers against other counts, and its pages in a real browser.

mod browser;
mod chromium;
mod inputs;
mod journals;
mod markup;
#[allow(dead_code, reason = "the tests of the other commands use the rest")]
#[path = "../command/shell.rs"]
mod shell;
mod sweeps;
mod text;
