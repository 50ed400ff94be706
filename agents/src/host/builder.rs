//! Setting up a host.

use std::sync::Arc;

use handsel_engine::{
    DEFAULT_CACHE_BYTES, Diagnostics, Duration, Graph, Protocol, Time, Unknown, Zone,
};
use handsel_policies::Policy;
use smol_str::SmolStr;
use tokio::runtime::{Handle, Runtime};

use super::casting::Casting;
use super::recovery::Journal;
use super::written::Agent;
use super::{EnactmentHandle, Host};
use crate::circumstances::Circumstances;
use crate::clock::Clock;
use crate::feed::Feed;
use crate::journal::{History, JournalError};
use crate::ledger::Cell;
use crate::measure::Measure;
use crate::outbox::{Effect, EffectError, Handlers};
use crate::record::Record;
use crate::refused::Refused;
use crate::schedule::Schedule;
use crate::shared::Settings;
use crate::simulation::Simulation;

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
    #[error("journal: {0}")]
    Journal(#[from] JournalError),
    #[error(
        "the journal's enactment {0} is open and belongs to a program's host; agents that make up answers must not play in it"
    )]
    LiveJournal(u64),
    #[error("the journal cannot be forked: {0}")]
    Fork(String),
    #[error("a simulation is recorded only in a new journal")]
    UsedJournal,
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
    pub(super) protocol: Arc<Protocol>,
    pub(super) casting: Casting,
    pub(super) settings: Settings,
    pub(super) feed: Feed,
    pub(super) effects: Handlers,
    pub(super) cache_bytes: usize,
    pub(super) graph: Option<Graph>,
    pub(super) zone: Option<Zone>,
    pub(super) fork: Option<History>,
    pub(super) is_seeded: bool,
    #[cfg(feature = "sqlite")]
    journal: (Option<std::path::PathBuf>, Option<u64>),
}

impl Builder {
    pub(super) fn new(protocol: Arc<Protocol>) -> Self {
        Self {
            protocol,
            casting: Casting::default(),
            settings: Settings::default(),
            feed: Feed::default(),
            effects: Handlers::default(),
            cache_bytes: DEFAULT_CACHE_BYTES,
            graph: None,
            zone: None,
            fork: None,
            is_seeded: false,
            #[cfg(feature = "sqlite")]
            journal: (None, None),
        }
    }

    /// Keeps a journal in this SQLite file. A move is acknowledged and delivered only once it is
    /// synced there. If the file exists, the host carries on with what is open in it.
    #[cfg(feature = "sqlite")]
    pub fn journal(mut self, path: impl Into<std::path::PathBuf>) -> Self {
        self.journal.0 = Some(path.into());
        self
    }

    /// Treats the disk as full once the journal has grown to this size.
    #[cfg(feature = "sqlite")]
    pub fn journal_limit(mut self, bytes: u64) -> Self {
        self.journal.1 = Some(bytes);
        self
    }

    /// Carries out the side effects of this name, each after its move is safe. One that fails, or
    /// takes over a minute, is tried again under the same key until it succeeds, across restarts
    /// too.
    pub fn effect<Attempt>(
        mut self,
        name: &str,
        carry_out: impl Fn(Effect) -> Attempt + Send + Sync + 'static,
    ) -> Self
    where
        Attempt: Future<Output = Result<(), EffectError>> + Send + 'static,
    {
        self.effects.insert(name.into(), Arc::new(move |effect| Box::pin(carry_out(effect))));
        self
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

    /// Adds many agents, after those of [`Builder::agent`]. Each is made when it is needed, and a
    /// [`Schedule`] knows it by its place here.
    pub fn crowd(mut self, agents: impl Iterator<Item = Agent> + Send + 'static) -> Self {
        self.casting.crowd = Some(Box::new(agents));
        self
    }

    /// The circumstances of every agent that is given none.
    pub fn default_circumstances(mut self, circumstances: Circumstances) -> Self {
        self.casting.default_circumstances = Some(Arc::new(circumstances));
        self
    }

    /// Adds a figure to the summary. It must have been compiled for this protocol.
    pub fn measure(mut self, measure: impl Into<Arc<Measure>>) -> Self {
        self.settings.measures.push(measure.into());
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
    /// Such a host refuses a journal in which another kind of host's enactment is open.
    pub fn make_up_answers(mut self) -> Self {
        self.casting.makes_up_answers = true;
        self
    }

    /// Calls `observer` with every record, in each enactment's order, and with the Noops of agents
    /// that had nothing to consider too. It runs under a lock, or on the journal's thread, so it
    /// must not call into the host.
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
        (self.settings.seed, self.is_seeded) = (seed, true);
        self
    }

    /// Refuses starts past this many open enactments, which also bounds each mailbox. By default
    /// 1,000,000.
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

    /// Where deadlines such as `within 60 days` are counted. By default, in UTC.
    pub fn zone(self, zone: Zone) -> Self {
        Self { zone: Some(zone), ..self }
    }

    /// Bounds the evolution graph's cache. By default 64 MiB.
    pub fn cache_bytes(self, cache_bytes: usize) -> Self {
        Self { cache_bytes, ..self }
    }

    /// Takes a graph's protocol, and the nodes that it has made so far, in place of its own.
    pub fn graph(self, graph: Graph) -> Self {
        Self { protocol: graph.protocol().clone(), graph: Some(graph), ..self }
    }

    /// Sets up the agents to be played in virtual time from `start`, with no tasks.
    ///
    /// Policies that await something do so on `runtime`, so the simulation must be run outside any
    /// async code. A journal must be new, and no side effect is carried out or recorded.
    pub fn simulation<'a>(
        mut self,
        start: Time,
        schedule: &'a Schedule,
        runtime: &'a Runtime,
    ) -> Result<Simulation<'a>, BuildError> {
        (self.settings.lanes, self.settings.keep_ended) = (0, 0);
        let (shared, _) = self.clock(Clock::manual(start)).assemble()?;
        Ok(Simulation::new(shared, schedule, runtime))
    }

    /// Starts the agents on the current tokio runtime, which needs its time driver.
    pub fn build(self) -> Result<Host, BuildError> {
        self.launch().map(|(host, _)| host)
    }

    /// Builds a host that has one enactment, as it stood in `history`, to play on until it is
    /// quiet.
    ///
    /// The agents, their parameters and their beliefs are the history's, unless they are replaced.
    /// A role that was played from outside goes to an agent, unless it is marked again. A manual
    /// clock should start at [`History::time`].
    pub fn fork(self, history: History) -> Result<(Host, EnactmentHandle), BuildError> {
        let (host, cell) = Self { fork: Some(history), ..self }.launch()?;
        Ok((host.clone(), EnactmentHandle { host, cell: cell.expect("a fork has its enactment") }))
    }

    fn launch(mut self) -> Result<(Host, Option<Arc<Cell>>), BuildError> {
        self.settings.lanes =
            Handle::try_current().map_err(|_| BuildError::NoRuntime)?.metrics().num_workers();
        let (shared, forked) = self.assemble()?;
        Ok((Host::launch(shared), forked))
    }

    pub(super) fn has_journal(&self) -> bool {
        #[cfg(feature = "sqlite")]
        return self.journal.0.is_some();
        #[cfg(not(feature = "sqlite"))]
        false
    }

    pub(super) fn open_journal(&self) -> Result<Option<Journal>, JournalError> {
        #[cfg(feature = "sqlite")]
        if let (Some(path), limit) = &self.journal {
            use crate::journal::Sqlite;
            let writer = Box::new(Sqlite::write(path, *limit)?);
            return Ok(Some(Journal { archive: Box::new(Sqlite::read(path)?), writer }));
        }
        Ok(None)
    }
}
