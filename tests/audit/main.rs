//! Auditing logs, through the library and the command.

mod command;
mod exports;
mod faults;
mod following;
mod formats;
mod rig;
#[allow(dead_code)]
#[path = "../command/shell.rs"]
mod shell;
mod spellings;
mod verdicts;
