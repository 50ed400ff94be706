//! Running a scenario over a grid of parameters, and the table that comes of it.

mod estimates;
mod row;
mod table;

pub use self::estimates::{Estimate, Estimates, Point};
pub use self::row::{Columns, MOST_ROWS, Mark, Status, SweepRow};
pub use self::table::{SweepTable, TableError};
