//! What can be learnt of a protocol before any agent runs it.
//!
//! Everything here reads the engine's own compiled form, and stops at a [`Budget`].
//!
//! ```
//! use handsel_analysis::{Budget, verify};
//!
//! let protocol = "protocol Standoff {
//!   roles a, b
//!   message pay: a -> b { requires ship }
//!   message ship: b -> a { requires pay }
//! }";
//! let verified = verify(&protocol.parse()?, Budget::default())?;
//! assert_eq!(verified.dead_messages, ["pay", "ship"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod budget;
mod compare;
mod export;
mod finding;
mod listing;
mod net;
mod refine;
mod system;
mod verify;

pub use crate::budget::{Budget, OverBudget};
pub use crate::compare::{
    ByCommitments, ByFacts, Change, Comparison, Compliance, Difference, Labeller, Side, Similarity,
    Standing, State, compare,
};
pub use crate::export::{ispl, promela, svg, transition_system};
pub use crate::finding::{Finding, Kind, Trace};
pub use crate::net::{Cast, Coherence, Net, Player, coherence};
pub use crate::refine::{
    Check, Failure, Hierarchy, Refinement, Refines, composes, hierarchy, is_as_strong, refine,
};
pub use crate::system::Count;
pub use crate::verify::{Checked, Runs, Verification, verify, verify_in};
