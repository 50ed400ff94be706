//! Setting up a host.

use std::sync::Arc;

use handsel_engine::{DEFAULT_CACHE_BYTES, Diagnostics, Duration, Graph, Protocol, Unknown};
use handsel_policies::Policy;
use smol_str::SmolStr;
use tokio::runtime::Handle;

use super::Host;
use super::casting::Casting;
use super::written::Agent;
use crate::clock::Clock;
use crate::feed::Feed;
use crate::record::Record;
use crate::refused::Refused;
use crate::shared::{Settings, Shared};

/// Why a host cannot be built.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    #[error(transparent)]
    Unknown(#[from] Unknown),
    /// An agent made in Rust does not compile.
    #[error(transparent)]
    Invalid(#[from] Diagnostics),
    #[error(transparent)]
    Refused(#[from] Refused),
    #[error("the agent `{agent}` {fault}")]
    Agent { agent: SmolStr, fault: String },
    #[error(
        "the agent `{agent}` has no policy, and its rule `{rule}` needs one; `Eager` admits every rule and makes up values"
    )]
    NoPolicy { agent: SmolStr, rule: SmolStr },
    #[error("`{role}` is played from outside, so it takes no policy")]
    PolicyForOutside { role: SmolStr },
    #[error("a host must be built within a tokio runtime")]
    NoRuntime,
}

// `main` prints a returned error with `Debug`.
impl std::fmt::Debug for BuildError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n{self}")
    }
}

/// See [`Host::builder`].
///
/// A role is played by the agent that [`Builder::cast`] names; or else by the first for it that was
/// given to [`Builder::agent`]; or the first that the protocol's files declare; or a default agent.
#[must_use]
pub struct Builder {
    protocol: Arc<Protocol>,
    casting: Casting,
    settings: Settings,
    feed: Feed,
    cache_bytes: usize,
}

impl Builder {
    pub(super) fn new(protocol: Arc<Protocol>) -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        let settings = Settings {
            clock: Clock::system(),
            seed: high ^ low,
            lanes: 1,
            max_open: 1_000_000,
            max_moves: 100_000,
            max_starts: 100_000,
            keep_ended: 1_000,
            idle_timeout: None,
            policy_timeout: Some(std::time::Duration::from_secs(60)),
        };
        let (casting, feed) = Default::default();
        Self { protocol, casting, settings, feed, cache_bytes: DEFAULT_CACHE_BYTES }
    }

    /// Leaves a role to your own code, which sends through a [`Player`](crate::Player).
    pub fn outside(mut self, role: &str) -> Self {
        self.casting.roles.push((role.into(), None));
        self
    }

    /// Has this agent play a role. The role's own name stands for its default agent.
    pub fn cast(mut self, role: &str, agent: &str) -> Self {
        self.casting.roles.push((role.into(), Some(agent.into())));
        self
    }

    pub fn agent(mut self, agent: Agent) -> Self {
        self.casting.agents.push(agent);
        self
    }

    /// Gives a policy to an agent, named by its own name or by a role that it plays.
    pub fn policy(mut self, agent_or_role: &str, policy: impl Policy) -> Self {
        self.casting.policies.push((agent_or_role.into(), Arc::new(policy)));
        self
    }

    /// The policy of every agent that is given none. Without it, an agent with rules admits them
    /// all, and one without is [`Cooperative`](handsel_policies::Cooperative).
    pub fn default_policy(mut self, policy: impl Policy) -> Self {
        self.casting.default_policy = Some(Arc::new(policy));
        self
    }

    /// Lets agents with no policy admit rules that put a question to one, and make up the values.
    pub fn make_up_answers(mut self) -> Self {
        self.casting.makes_up_answers = true;
        self
    }

    /// Calls `observer` with every record, in each enactment's order, and with the Noops of agents
    /// that had nothing to consider too. It runs under a lock, so it must not call into the host.
    pub fn observer(mut self, observer: impl Fn(&Record) + Send + Sync + 'static) -> Self {
        self.feed.observers.push(Box::new(observer));
        self
    }

    pub fn clock(mut self, clock: Clock) -> Self {
        self.settings.clock = clock;
        self
    }

    /// Ids and chance follow from the seed. By default it is random.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Refuses starts past this many open enactments, which also bounds each mailbox. By default 1,000,000.
    pub fn max_open(mut self, enactments: usize) -> Self {
        self.settings.max_open = enactments;
        self
    }

    /// Ends an enactment whose agents make this many moves with no message from outside and no
    /// pause. In one that ends when quiet, pauses do not start the count again. By default 100,000.
    pub fn max_moves(mut self, moves: u64) -> Self {
        self.settings.max_moves = moves;
        self
    }

    /// Bounds how many enactments rules can start from one that ends when quiet, directly or not.
    /// By default 100,000.
    pub fn max_starts(mut self, starts: u64) -> Self {
        self.settings.max_starts = starts;
        self
    }

    /// How many ended enactments can still be looked up and queried. By default 1,000.
    pub fn keep_ended(mut self, enactments: usize) -> Self {
        self.settings.keep_ended = enactments;
        self
    }

    /// Ends an enactment that has no deadline running and has had no move for this long.
    pub fn idle_timeout(mut self, idle: Duration) -> Self {
        self.settings.idle_timeout = Some(idle);
        self
    }

    /// How long any policy may take, in real time. By default 60 seconds.
    pub fn policy_timeout(mut self, limit: impl Into<Option<std::time::Duration>>) -> Self {
        self.settings.policy_timeout = limit.into();
        self
    }

    /// Bounds the evolution graph's cache. By default 64 MiB.
    pub fn cache_bytes(self, cache_bytes: usize) -> Self {
        Self { cache_bytes, ..self }
    }

    /// Starts the agents on the current tokio runtime, which needs its time driver.
    pub fn build(self) -> Result<Host, BuildError> {
        let runtime = Handle::try_current().map_err(|_| BuildError::NoRuntime)?;
        let (edition, agents) =
            self.casting.resolve(Graph::with_cache_bytes(self.protocol, self.cache_bytes))?;
        let settings = Settings { lanes: runtime.metrics().num_workers(), ..self.settings };
        Ok(Host::launch(Shared::new(settings, vec![edition], agents, self.feed)))
    }
}
