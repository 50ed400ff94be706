//! Running a scenario over a grid of parameters, and the table that comes of it.

mod estimates;
mod grid;
mod output;
mod plan;
mod row;
mod run;
mod table;

pub use self::estimates::{Estimate, Estimates, Point};
pub use self::output::merge;
pub use self::plan::Sweep;
pub(crate) use self::row::is_fixed_column;
pub use self::row::{Columns, MOST_ROWS, Mark, Status, SweepRow};
pub use self::run::{Shard, SweepError, Sweeping};
pub use self::table::{SweepTable, TableError};
