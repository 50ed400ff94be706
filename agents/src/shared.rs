//! Everything that a host's tasks and handles have in common.
//!
//! Locks are taken in this order: the store's history, its keys, an agent's beliefs, an
//! enactment's entry, the alarms, the journal's queue. No lock is held across an `await`.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use handsel_engine::Duration;
use handsel_policies::Dice;
use tokio::sync::Notify;

use crate::agent::{Mailbox, Resident};
use crate::clock::Clock;
use crate::edition::Edition;
use crate::feed::Feed;
use crate::journal::Scribe;
use crate::ledger::{Alarms, Store};
use crate::measure::Measure;
use crate::outbox::{Handlers, Outbox};
use crate::refused::Refused;

#[derive(Clone)]
pub(crate) struct Settings {
    pub clock: Clock,
    pub seed: u64,
    /// Each agent has a task and a mailbox for each lane. An enactment keeps to one lane. A
    /// simulation has none.
    pub lanes: usize,
    pub max_open: usize,
    pub max_moves: u64,
    pub max_starts: u64,
    pub keep_ended: usize,
    pub idle_timeout: Option<Duration>,
    pub policy_timeout: Option<std::time::Duration>,
    pub measures: Vec<Arc<Measure>>,
}

impl Default for Settings {
    fn default() -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        Self {
            clock: Clock::system(),
            seed: high ^ low,
            lanes: 1,
            max_open: 1_000_000,
            max_moves: 100_000,
            max_starts: 100_000,
            keep_ended: 1_000,
            idle_timeout: None,
            policy_timeout: Some(std::time::Duration::from_secs(60)),
            measures: Vec::new(),
        }
    }
}

pub(crate) struct Shared {
    pub settings: Settings,
    pub dice: Dice,
    /// New enactments begin under the last. A journal's earlier ones are compiled when needed.
    pub editions: Vec<OnceLock<Edition>>,
    pub agents: Vec<Resident>,
    pub mailboxes: Vec<Mailbox>,
    pub store: Store,
    pub alarms: Alarms,
    pub feed: Feed,
    pub outbox: Outbox,
    /// `None` without a journal.
    pub scribe: Option<Scribe>,
    pub gauges: Gauges,
    closed: AtomicBool,
    closing: Notify,
}

#[derive(Default)]
pub(crate) struct Gauges {
    /// Turns in the mail, policies at work, and agents with beliefs to recheck.
    pub busy: AtomicIsize,
    pub open: AtomicUsize,
    /// Those of the open enactments that end when quiet.
    pub open_until_quiet: AtomicUsize,
    /// The calls of `Host::run` that are under way.
    pub runs: AtomicUsize,
    pub begun: AtomicU64,
    /// Those begun by the host. Their ids do not depend on how many the rules have begun.
    pub begun_by_host: AtomicU64,
    /// Tells of nothing being busy, and of enactments being filed.
    pub progress: Notify,
}

impl Shared {
    pub fn new(
        settings: Settings,
        editions: Vec<OnceLock<Edition>>,
        agents: Vec<Resident>,
        feed: Feed,
        effects: Handlers,
        scribe: Option<Scribe>,
    ) -> Self {
        Self {
            dice: Dice::new(settings.seed),
            mailboxes: (0..agents.len() * settings.lanes).map(|_| Mailbox::default()).collect(),
            store: Store::default(),
            alarms: Alarms::default(),
            gauges: Gauges::default(),
            closed: AtomicBool::new(false),
            closing: Notify::new(),
            settings,
            editions,
            agents,
            feed: feed.recording_all(scribe.is_some()),
            outbox: Outbox::new(effects),
            scribe,
        }
    }

    #[inline]
    pub fn is_simulated(&self) -> bool {
        self.settings.lanes == 0
    }

    /// The journal, if agents must wait for it. Nobody is told of a simulated move.
    #[inline]
    pub fn awaited_scribe(&self) -> Option<&Scribe> {
        self.scribe.as_ref().filter(|_| !self.is_simulated())
    }

    pub fn latest(&self) -> usize {
        self.editions.len() - 1
    }

    pub fn edition(&self) -> &Edition {
        self.edition_at(self.latest())
    }

    #[inline(always)]
    pub fn edition_at(&self, index: usize) -> &Edition {
        self.editions[index].get().expect("an edition is loaded before its enactments")
    }

    /// Takes room for new enactments, and so for their turns in the mailboxes. Gives their numbers.
    pub fn reserve(&self, count: usize, until_quiet: bool) -> Result<Range<u64>, Refused> {
        let (gauges, limit) = (&self.gauges, self.settings.max_open);
        let within_limit = |open: usize| open.checked_add(count).filter(|open| *open <= limit);
        let taken = gauges.open.fetch_update(Ordering::AcqRel, Ordering::Acquire, within_limit);
        taken.map_err(|_| Refused::Overloaded { limit })?;
        gauges.open_until_quiet.fetch_add(if until_quiet { count } else { 0 }, Ordering::AcqRel);
        let first = gauges.begun.fetch_add(count as u64, Ordering::Relaxed) + 1;
        Ok(first..first + count as u64)
    }

    pub fn release(&self, count: usize) {
        self.gauges.open.fetch_sub(count, Ordering::AcqRel);
    }

    /// Frees room that was reserved for enactments that end when quiet, and is not used.
    pub fn give_back(&self, count: usize) {
        self.release(count);
        self.gauges.open_until_quiet.fetch_sub(count, Ordering::AcqRel);
    }

    pub fn is_busy(&self) -> bool {
        self.gauges.busy.load(Ordering::Acquire) > 0
    }

    #[inline]
    pub fn ensure_running(&self) -> Result<(), Refused> {
        if !self.closed.load(Ordering::Acquire) {
            return Ok(());
        }
        Err(self.scribe.as_ref().and_then(Scribe::stopped).cloned().unwrap_or(Refused::ShutDown))
    }

    pub fn close(&self) {
        self.closed.store(true, Ordering::Release);
        self.closing.notify_waiters();
        self.gauges.progress.notify_waiters();
        self.mailboxes.iter().for_each(Mailbox::poke);
    }

    /// Returns once it has closed, and its last records are out.
    pub async fn stopped(&self) {
        self.closed().await;
        if let Some(scribe) = &self.scribe {
            let _ = scribe.synced(u64::MAX).await;
        }
    }

    pub async fn closed(&self) {
        let closing = self.closing.notified();
        if self.ensure_running().is_ok() {
            closing.await;
        }
    }
}
