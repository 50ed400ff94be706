//! Holds an event log that another system recorded against a protocol: who broke which promise,
//! when, and on what evidence.
//!
//! [`Audit::of`] reads the log. [`Audit::totals`] and [`Audit::cases`] put its rows through the
//! engine's step function. [`follow`] does so as a log grows.

mod activities;
mod audit;
mod error;
mod follow;
mod intake;
mod judge;
mod layout;
pub mod limits;
mod log;
mod options;
mod read;
mod sheet;
mod spelling;
mod totals;
mod verdict;

pub use crate::audit::Audit;
pub use crate::error::AuditError;
pub use crate::follow::{Notice, follow};
pub use crate::log::{Remark, Rows};
pub use crate::options::{Columns, DateOrder, DecimalMark, Options};
pub use crate::sheet::write_csv;
pub use crate::totals::{Conduct, DeviationKind, Totals};
pub use crate::verdict::{Case, Deviation, Standing, Verdict};
