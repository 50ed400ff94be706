//! The `handsel` command, run as a user runs it.

mod advise;
mod cases;
mod check;
mod run;
mod shell;
