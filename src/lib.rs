//! Enacts commitment protocols: async agents play roles, fire rules under local policies and
//! follow live preferences, while a commitment store tracks who owes what to whom by when.
//!
//! ```
#![doc = include_str!("../examples/first.rs")]
//! ```
//!
//! Start from [`Host::builder`]. The [`policies`] decide for agents, and the [`engine`] is the pure
//! core underneath: the language, the step function and the evolution graph.

pub use handsel_agents::*;
#[cfg(feature = "analysis")]
pub use handsel_analysis as analysis;
#[cfg(feature = "audit")]
pub use handsel_audit as audit;
pub use handsel_engine::{
    self as engine, Advice, Choice, CommitmentState, Decimal, Duration, Obligation, Protocol,
    Refusal, Time, Type, Value, Zone,
};
pub use handsel_policies::{self as policies, Answer, Policy, PolicyError, PolicyExt, Situation};
#[cfg(feature = "reports")]
pub use handsel_reports as reports;
pub use handsel_scenarios::*;
pub use serde_json::json;

#[cfg(doctest)]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/policies.md")]
#[cfg_attr(feature = "sqlite", doc = include_str!("../docs/journal.md"))]
#[cfg_attr(feature = "simulate", doc = include_str!("../docs/scenarios.md"))]
#[cfg_attr(feature = "analysis", doc = include_str!("../docs/verification.md"))]
#[cfg_attr(feature = "audit", doc = include_str!("../docs/audit.md"))]
struct Manual;
