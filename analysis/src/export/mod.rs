//! Protocols and nets in the languages of other tools.

mod drawing;
mod formula;
mod ispl;
mod model;
mod pnml;
mod promela;

pub use self::drawing::{svg, transition_system};
pub use self::ispl::ispl;
pub use self::promela::promela;
