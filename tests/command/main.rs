//! The `handsel` command, run as a user runs it.

mod advise;
mod analysis;
mod cases;
mod check;
mod journal;
mod run;
mod shell;
mod simulate;
