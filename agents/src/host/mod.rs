//! The host: the handle through which a program runs agents and takes part in their enactments.

mod builder;
mod casting;
mod commitments;
mod driving;
mod handle;
mod player;
mod written;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use handsel_engine::{Protocol, Time, Unknown, Value};
use serde_json::Value as Json;
use smol_str::SmolStr;
use tokio::task::JoinSet;
use uuid::Uuid;

pub use self::builder::{BuildError, Builder};
pub use self::commitments::{Holding, Query};
pub use self::handle::EnactmentHandle;
pub use self::player::{Player, Proposal, Receipt};
pub use self::written::{Agent, Rule};
use crate::beliefs::{Beliefs, Edit, Row, TableId};
use crate::feed::Subscription;
use crate::ledger::{Birth, Clerk, keep_time};
use crate::refused::Refused;
use crate::report::Report;
use crate::shared::Shared;
use crate::summary::Summary;

/// A protocol's running agents, its ledger and its commitment store. Clones share them, and the
/// agents stop when the last clone or handle is dropped.
#[derive(Clone)]
pub struct Host(Arc<Running>);

struct Running {
    shared: Arc<Shared>,
    tasks: tokio::sync::Mutex<JoinSet<()>>,
}

/// Shuts the host down when any of its tasks ends, so that a panic leaves no caller waiting.
struct CloseOnDrop(Arc<Shared>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

/// How an enactment is to begin.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Start {
    players: Vec<(SmolStr, SmolStr)>,
    until_quiet: bool,
}

impl Start {
    pub fn new() -> Self {
        Self::default()
    }

    /// Has an agent play a role. Any other name is taken by the role's usual player, in or outside.
    pub fn player(mut self, role: &str, name: &str) -> Self {
        self.players.push((role.into(), name.into()));
        self
    }

    /// Ends it once every agent waits with no timer set, as [`Host::run`] does.
    pub fn until_quiet(self) -> Self {
        Self { until_quiet: true, ..self }
    }
}

impl Host {
    pub fn builder(protocol: impl Into<Arc<Protocol>>) -> Builder {
        Builder::new(protocol.into())
    }

    fn launch(shared: Shared) -> Self {
        let (shared, mut tasks) = (Arc::new(shared), JoinSet::new());
        for mailbox in 0..shared.mailboxes.len() {
            let guard = CloseOnDrop(shared.clone());
            tasks.spawn(async move { crate::agent::serve(&{ guard }.0, mailbox).await });
        }
        let guard = CloseOnDrop(shared.clone());
        tasks.spawn(async move { keep_time(&{ guard }.0).await });
        Self(Arc::new(Running { shared, tasks: tasks.into() }))
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.0.shared
    }

    fn clerk(&self) -> Result<Clerk<'_>, Refused> {
        self.shared().ensure_running().map(|()| Clerk::new(self.shared()))
    }

    pub fn protocol(&self) -> &Arc<Protocol> {
        &self.shared().edition().protocol
    }

    pub fn now(&self) -> Time {
        self.shared().settings.clock.now()
    }

    pub async fn start(&self) -> Result<EnactmentHandle, Refused> {
        self.start_with(Start::new()).await
    }

    pub async fn start_with(&self, start: Start) -> Result<EnactmentHandle, Refused> {
        let (shared, mut clerk) = (self.shared(), self.clerk()?);
        let players =
            start.players.into_iter().map(|(role, name)| Ok((self.protocol().role(&role)?, name)));
        let cast = shared.edition().cast_with(players.collect::<Result<Vec<_>, Unknown>>()?)?;
        let number = shared.reserve(1, start.until_quiet)?.start;
        let index = shared.gauges.begun_by_host.fetch_add(1, Ordering::Relaxed);
        let birth =
            Birth { number, dice: shared.dice.with(index), cast, until_quiet: start.until_quiet };
        let cell = clerk.begin(birth, |desk| desk.cell.clone());
        Ok(EnactmentHandle { host: self.clone(), cell })
    }

    /// An enactment that is open, or among the latest to have ended.
    pub fn enactment(&self, id: Uuid) -> Result<EnactmentHandle, Refused> {
        let cell = self.shared().store.get(id).ok_or(Refused::NoSuchEnactment(id))?;
        Ok(EnactmentHandle { host: self.clone(), cell })
    }

    /// The open enactments, with the time of each one's latest move, the longest idle first.
    pub fn open(&self) -> Vec<(EnactmentHandle, Time)> {
        let open = self.shared().store.all().into_iter().filter_map(|cell| {
            let last_move =
                Some(cell.entry.lock()).filter(|it| it.ending.is_none())?.enactment.time();
            Some((EnactmentHandle { host: self.clone(), cell }, last_move))
        });
        let mut open: Vec<_> = open.collect();
        open.sort_by_key(|(_, last_move)| *last_move);
        open
    }

    /// Every enactment's records from now on, with all fields and decisions.
    pub fn subscribe(&self) -> Subscription {
        Subscription { host: self.clone(), records: self.shared().feed.subscribe(), viewer: None }
    }

    /// The totals of the enactments that are over.
    pub fn summary(&self) -> Summary {
        let (shared, mut clerk) = (self.shared(), Clerk::new(self.shared()));
        let (summary, troubled) = shared.store.summary(&shared.editions);
        Summary {
            troubled: troubled.iter().map(|cell| Report::of(&mut clerk, cell)).collect(),
            ..summary
        }
    }

    /// The rows of one of an agent's beliefs, in order, each a JSON array.
    pub async fn beliefs(&self, agent: &str, belief: &str) -> Result<Vec<Json>, Refused> {
        self.with_beliefs(agent, belief, |beliefs, table| {
            let rows = beliefs.matching(table, &[]);
            Ok(rows.map(|row| row.iter().map(Value::to_json).collect()).collect())
        })
    }

    /// Adds a row, given as a JSON array, to an agent's beliefs. Its armed rules are checked again.
    pub async fn believe(&self, agent: &str, belief: &str, row: Json) -> Result<(), Refused> {
        self.edit_beliefs(agent, belief, &row, Edit::Add)
    }

    /// Removes a row from an agent's beliefs, if it is there.
    pub async fn forget(&self, agent: &str, belief: &str, row: Json) -> Result<(), Refused> {
        self.edit_beliefs(agent, belief, &row, |table, row| {
            Edit::Remove(table, row.into_iter().map(Some).collect())
        })
    }

    fn edit_beliefs(
        &self,
        agent: &str,
        belief: &str,
        row: &Json,
        edit: impl FnOnce(TableId, Row) -> Edit,
    ) -> Result<(), Refused> {
        let (mut clerk, position) = (self.clerk()?, self.agent(agent)?);
        self.with_beliefs(agent, belief, |beliefs, table| {
            beliefs.apply(vec![edit(table, beliefs.row(table, row)?)], None);
            beliefs.announce(position, self.shared(), &mut clerk.post);
            Ok(())
        })
    }

    fn agent(&self, name: &str) -> Result<u32, Unknown> {
        let agents = &self.shared().edition().agents_by_name;
        agents.get(name).copied().ok_or_else(|| {
            let mut known: Vec<_> = agents.keys().map(SmolStr::as_str).collect();
            known.sort_unstable();
            Unknown::new("agent", name, known)
        })
    }

    fn with_beliefs<T>(
        &self,
        agent: &str,
        belief: &str,
        work: impl FnOnce(&mut Beliefs, TableId) -> Result<T, Refused>,
    ) -> Result<T, Refused> {
        let beliefs = self.shared().agents[self.agent(agent)? as usize].beliefs.as_ref();
        let mut beliefs = beliefs.ok_or_else(|| Unknown::new("belief", belief, []))?.lock();
        let table = beliefs.table(belief)?;
        work(&mut beliefs, table)
    }

    /// Stops the agents, and returns when they have stopped. Policies still at work are dropped,
    /// and callers that wait are refused. Reports, beliefs and commitments can still be read.
    pub async fn shutdown(&self) {
        self.shared().close();
        let mut tasks = self.0.tasks.lock().await;
        while tasks.join_next().await.is_some() {}
    }
}
