//! The host: the handle through which a program runs agents and takes part in their enactments.

mod builder;
mod casting;
mod commitments;
mod company;
mod driving;
mod handle;
mod player;
mod recovery;
mod starting;
mod written;

use std::sync::Arc;

use handsel_engine::{Protocol, Time, Unknown, Value};
use serde_json::Value as Json;
use smol_str::SmolStr;
use tokio::task::JoinSet;

pub use self::builder::{BuildError, Builder};
pub use self::commitments::{Holding, Query};
pub use self::handle::EnactmentHandle;
pub(crate) use self::player::typed_fields;
pub use self::player::{Player, Proposal, Receipt};
pub(crate) use self::recovery::stage;
pub use self::starting::Start;
pub use self::written::{Agent, Rule};
use crate::beliefs::{Beliefs, Edit, Row, TableId};
use crate::feed::Subscription;
use crate::journal::Scribe;
use crate::ledger::Clerk;
use crate::refused::Refused;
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

impl Drop for Running {
    fn drop(&mut self) {
        self.shared.close();
        self.shared.scribe.iter().for_each(Scribe::join);
    }
}

impl Host {
    pub fn builder(protocol: impl Into<Arc<Protocol>>) -> Builder {
        Builder::new(protocol.into())
    }

    fn launch(shared: Arc<Shared>) -> Self {
        let mut tasks = JoinSet::new();
        for mailbox in 0..shared.mailboxes.len() {
            let guard = CloseOnDrop(shared.clone());
            tasks.spawn(async move { crate::agent::serve(&{ guard }.0, mailbox).await });
        }
        let guard = CloseOnDrop(shared.clone());
        tasks.spawn(async move { driving::keep_time(&{ guard }.0).await });
        let guard = CloseOnDrop(shared.clone());
        tasks.spawn(async move { crate::outbox::serve(&{ guard }.0).await });
        Self(Arc::new(Running { shared, tasks: tasks.into() }))
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.0.shared
    }

    /// Gives the result of `work` once all that it saw and did is safe in the journal.
    async fn transact<T>(
        &self,
        work: impl FnOnce(&mut Clerk<'_>) -> Result<T, Refused>,
    ) -> Result<T, Refused> {
        let (done, position) = {
            let mut clerk = Clerk::new(self.shared());
            (work(&mut clerk), clerk.post.position)
        };
        if let Some(scribe) = &self.shared().scribe {
            scribe.synced(position).await?;
        }
        done
    }

    pub fn protocol(&self) -> &Arc<Protocol> {
        &self.shared().edition().protocol
    }

    pub fn now(&self) -> Time {
        self.shared().settings.clock.now()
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

    /// The totals of the enactments that have come to their ends in this host.
    pub fn summary(&self) -> Summary {
        self.shared().summary()
    }

    /// The rows of one of an agent's beliefs, in order, each a JSON array.
    pub async fn beliefs(&self, agent: &str, belief: &str) -> Result<Vec<Json>, Refused> {
        self.with_beliefs(agent, belief, |_, beliefs, table| {
            let rows = beliefs.matching(table, &[]);
            Ok(rows.map(|row| row.iter().map(Value::to_json).collect()).collect())
        })
        .await
    }

    /// Adds a row, given as a JSON array, to an agent's beliefs. Its armed rules are checked again.
    pub async fn believe(&self, agent: &str, belief: &str, row: Json) -> Result<(), Refused> {
        self.edit_beliefs(agent, belief, &row, Edit::Add).await
    }

    /// Removes a row from an agent's beliefs, if it is there.
    pub async fn forget(&self, agent: &str, belief: &str, row: Json) -> Result<(), Refused> {
        self.edit_beliefs(agent, belief, &row, |table, row| {
            Edit::Remove(table, row.into_iter().map(Some).collect())
        })
        .await
    }

    async fn edit_beliefs(
        &self,
        agent: &str,
        belief: &str,
        row: &Json,
        edit: impl FnOnce(TableId, Row) -> Edit,
    ) -> Result<(), Refused> {
        self.shared().ensure_running()?;
        self.with_beliefs(agent, belief, |clerk, beliefs, table| {
            let mut changes = Vec::new();
            beliefs.apply(vec![edit(table, beliefs.row(table, row)?)], Some(&mut changes));
            if !changes.is_empty() {
                clerk.write(|lines, now| lines.believed(agent, belief, None, changes, now));
            }
            beliefs.announce(self.agent(agent)?, self.shared(), &mut clerk.post);
            Ok(())
        })
        .await
    }

    fn agent(&self, name: &str) -> Result<u32, Unknown> {
        let editions = || {
            self.shared().editions.iter().filter_map(|edition| Some(&edition.get()?.agents_by_name))
        };
        editions().find_map(|agents| agents.get(name).copied()).ok_or_else(|| {
            let mut known: Vec<_> =
                editions().flat_map(|agents| agents.keys()).map(SmolStr::as_str).collect();
            known.sort_unstable();
            known.dedup();
            Unknown::new("agent", name, known)
        })
    }

    async fn with_beliefs<T>(
        &self,
        agent: &str,
        belief: &str,
        work: impl FnOnce(&mut Clerk<'_>, &mut Beliefs, TableId) -> Result<T, Refused>,
    ) -> Result<T, Refused> {
        self.transact(|clerk| {
            let beliefs = self.shared().agents[self.agent(agent)? as usize].beliefs.as_ref();
            let mut beliefs = beliefs.ok_or_else(|| Unknown::new("belief", belief, []))?.lock();
            // Any record so far may have changed them.
            clerk.post.position = self.shared().scribe.as_ref().map_or(0, Scribe::appended);
            let table = beliefs.table(belief)?;
            work(clerk, &mut beliefs, table)
        })
        .await
    }

    /// Stops the agents, and returns when they have stopped and the journal is closed. Policies
    /// still at work are dropped, and callers that wait are refused. Reports, beliefs and
    /// commitments can still be read.
    pub async fn shutdown(&self) {
        self.shared().close();
        let mut tasks = self.0.tasks.lock().await;
        while tasks.join_next().await.is_some() {}
        self.shared().scribe.iter().for_each(Scribe::stop);
        self.shared().stopped().await;
    }
}
