//! Holds the engine and the analyses against a slow, obvious reference, on random small protocols.
//!
//! The reference (`model`, `history`, `dependency` and `search`) is written from the language's
//! meaning and shares no code with the engine, so the two are unlikely to share a mistake. The seed
//! is fixed; set `PROPTEST_CASES` for a longer run.

mod advice_walks;
mod dead_messages;
mod dependency;
mod generate;
mod harness;
mod history;
mod model;
mod print;
mod properties;
mod relations;
mod search;
mod system;
mod timed_walks;
mod verifying;
