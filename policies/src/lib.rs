//! Local policies: how an agent chooses among the moves that its rules and the protocol allow.
//!
//! A [`Policy`] is shown a [`Situation`] and gives an [`Answer`]: the candidates that it admits,
//! in the order that it likes them, with their parameters. Preferences then decide among those,
//! and the policy's order breaks ties. A closure is a policy, and [`PolicyExt`] wraps any policy.
//!
//! ```
//! use handsel_engine::Duration;
//! use handsel_policies::{Answer, PolicyExt, Situation};
//!
//! let never_refunds = |situation: &Situation| -> Answer {
//!     let others = situation.candidates().filter(|candidate| candidate.name() != "refund");
//!     others.map(|candidate| candidate.admit()).collect()
//! };
//! let policy = never_refunds.patient(Duration::hours(1));
//! ```

mod answer;
mod dice;
mod person;
mod policy;
mod program;
mod simple;
mod situation;
mod wrappers;

pub use async_trait::async_trait;

pub use crate::answer::{Admission, Answer};
pub use crate::dice::Dice;
pub use crate::person::Person;
pub use crate::policy::{FromAsync, Policy, PolicyError, ask, ask_at_once, from_async};
pub use crate::program::Program;
pub use crate::simple::{Cooperative, Eager, Indifferent, Random, Scripted, Usual};
pub use crate::situation::{Candidate, Occasion, Party, Ready, Situation};
pub use crate::wrappers::{
    Adjusted, Adjustment, Defecting, Fallback, Patient, PolicyExt, Priority, TimeLimit,
};
