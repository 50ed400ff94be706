//! The journal: what a host writes before it acknowledges or delivers a move, and how it is read.

// Without a backend, nothing reaches the code that writes.
#![cfg_attr(not(feature = "sqlite"), allow(dead_code))]

mod ahead;
mod backend;
mod chain;
mod error;
mod history;
mod jsonl;
mod lines;
mod packed;
mod plan;
mod reader;
mod replay;
mod row;
mod scribe;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(feature = "sqlite")]
mod transcript;

pub(crate) use self::backend::{Backend, StoredBelief};
pub(crate) use self::chain::Chains;
pub use self::error::JournalError;
pub(crate) use self::history::Past;
pub use self::history::{History, Scene};
pub use self::jsonl::Cut;
pub(crate) use self::lines::Lines;
pub(crate) use self::plan::{AgentPlan, Plan};
pub use self::reader::Reader;
pub use self::replay::{Moment, Replayed, Selection, Standing};
pub use self::row::{Kind, Row};
pub(crate) use self::scribe::Scribe;
#[cfg(feature = "sqlite")]
pub(crate) use self::sqlite::Sqlite;
#[cfg(feature = "sqlite")]
pub use self::transcript::{Particulars, Transcript};
pub use crate::id::number_of;

/// The version of the stored format that this build writes, and the latest that it reads.
pub const FORMAT: u32 = 1;
