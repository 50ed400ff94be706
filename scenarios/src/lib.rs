//! Handsel's bundled protocols, the loading of `.hsl` files, scenarios and sweeps, and what can be
//! done with a journal: replaying it under another protocol, explaining it and exporting it.

mod bundled;
#[cfg(feature = "analysis")]
mod compliance;
mod explain;
mod export;
mod files;
#[cfg(feature = "simulate")]
mod scenario;
#[cfg(feature = "simulate")]
pub mod sweep;
mod what_if;

pub use crate::bundled::{BUNDLED, Bundled};
#[cfg(feature = "analysis")]
pub use crate::compliance::{JudgeError, Judged, judge_compliance};
pub use crate::explain::{ExplainError, Explanation, Loss, explain, why_sent};
pub use crate::export::{
    END_MARK, FIRST_COLUMNS, Format, START_MARK, caption, export, inert, shortened,
};
pub use crate::files::{LoadError, Opened, load, open};
#[cfg(feature = "simulate")]
pub use crate::scenario::*;
pub use crate::what_if::{Divergence, Redefinition, WhatIf, what_if};
