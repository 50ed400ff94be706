//! Scenarios: a protocol with its populations, their circumstances, and what to measure.

#[cfg(feature = "analysis")]
mod casts;
mod circumstances;
mod conduct;
mod document;
mod drawn;
mod error;
mod figures;
mod meeting;
mod model;
mod policies;
mod population;
mod quantities;
mod roster;
mod schema;

pub use self::document::Scenario;
pub(crate) use self::document::value_of;
pub use self::error::ScenarioError;
pub(crate) use self::error::{Fault, Key};
pub use self::figures::{Expectation, Findings};
pub(crate) use self::model::new_runtime;
pub use self::model::{MOST_OPEN, Model, START, Simulating};
pub use self::policies::{POLICY_HELP, Policies, PolicyFault};
pub use self::population::{MOST_AGENTS, MOST_BELIEFS};
pub(crate) use self::quantities::{dice_of, text_of};
