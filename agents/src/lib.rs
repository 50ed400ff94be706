//! Agents on tokio, the ledger that orders their enactments, and the commitment store.
//!
//! A [`Host`] runs a protocol's agents. Your own code plays a role through a [`Player`].
//!
//! ```
//! use handsel_agents::Host;
//! use handsel_engine::Protocol;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let protocol: Protocol = "protocol Greeting {
//!     roles guest, porter
//!     message knock: guest -> porter
//!     message open: porter -> guest { requires knock }
//! }"
//! .parse()?;
//! let host = Host::builder(protocol).outside("guest").build()?;
//! let visit = host.start().await?;
//! visit.role("guest")?.send("knock", serde_json::Value::Null).await?;
//! assert_eq!(visit.ended().await?.messages, 2);
//! # Ok(())
//! # }
//! ```

mod agent;
mod beliefs;
mod circumstances;
mod clock;
mod digest;
mod edition;
mod feed;
mod hold;
mod host;
mod id;
pub mod journal;
mod ledger;
mod measure;
mod outbox;
mod record;
mod refused;
mod report;
mod rules;
mod schedule;
mod shared;
mod simulation;
mod spread;
mod summary;

pub use uuid::Uuid;

pub use crate::agent::DECISIONS_AT_ONCE;
pub use crate::circumstances::{Circumstances, Crashes, Network};
pub use crate::clock::Clock;
pub use crate::feed::{Lagged, Subscription};
pub use crate::hold::{Cause, Hold};
pub use crate::host::{
    Agent, BuildError, Builder, EnactmentHandle, Holding, Host, Player, Proposal, Query, Receipt,
    Rule, Start,
};
pub use crate::measure::{Claim, Measure, Measuring, Statistic};
pub use crate::outbox::{Effect, EffectError};
pub use crate::record::{BeliefChange, Decision, Declined, Ending, Happening, Record, Sent, Shift};
pub use crate::refused::Refused;
pub use crate::report::{Report, Wait};
pub use crate::rules::CANDIDATES_PER_RULE;
pub use crate::schedule::{Matchmaker, Meeting, Schedule};
pub use crate::simulation::{Progress, Simulation};
pub use crate::spread::Spread;
pub use crate::summary::{Digest, Summary};
