//! Reachability over sets of states, held as binary decision diagrams.

mod diagram;
mod lint;
mod order;
mod prospects;
mod relation;
mod saturation;
mod space;
mod ways;

pub(crate) use self::prospects::Prospects;
pub(crate) use self::ways::{Way, ways};
