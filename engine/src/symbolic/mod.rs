//! Reachability over sets of states, held as binary decision diagrams.

mod diagram;
mod lint;
mod order;
mod prospects;
mod relation;
mod saturation;
mod space;
mod ways;

pub use self::diagram::{Branching, Diagrams, Level, Set};
pub(crate) use self::prospects::Prospects;
pub use self::relation::{Direction, Moving, Recoding, Relation};
pub use self::saturation::Saturation;
pub use self::space::{Exhausted, Space, Within};
pub(crate) use self::ways::{Way, ways};
