//! Everything that a host's tasks and handles have in common.
//!
//! Locks are taken in this order: the store's history, an agent's beliefs, an enactment's entry,
//! the alarms. No lock is held across an `await`.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64, AtomicUsize, Ordering};

use handsel_engine::Duration;
use handsel_policies::Dice;
use tokio::sync::Notify;

use crate::agent::{Mailbox, Resident};
use crate::clock::Clock;
use crate::edition::Edition;
use crate::feed::Feed;
use crate::ledger::{Alarms, Store};
use crate::refused::Refused;

#[derive(Clone)]
pub(crate) struct Settings {
    pub clock: Clock,
    pub seed: u64,
    /// Each agent has a task and a mailbox for each lane. An enactment keeps to one lane.
    pub lanes: usize,
    pub max_open: usize,
    pub max_moves: u64,
    pub max_starts: u64,
    pub keep_ended: usize,
    pub idle_timeout: Option<Duration>,
    pub policy_timeout: Option<std::time::Duration>,
}

pub(crate) struct Shared {
    pub settings: Settings,
    pub dice: Dice,
    /// New enactments begin under the last.
    pub editions: Vec<Edition>,
    pub agents: Vec<Resident>,
    pub mailboxes: Vec<Mailbox>,
    pub store: Store,
    pub alarms: Alarms,
    pub feed: Feed,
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
    pub begun: AtomicU64,
    /// Those begun by the host. Their ids do not depend on how many the rules have begun.
    pub begun_by_host: AtomicU64,
    /// Tells of nothing being busy, and of enactments being filed.
    pub progress: Notify,
}

impl Shared {
    pub fn new(
        settings: Settings,
        editions: Vec<Edition>,
        agents: Vec<Resident>,
        feed: Feed,
    ) -> Self {
        Self {
            dice: Dice::new(settings.seed),
            mailboxes: (0..agents.len() * settings.lanes).map(|_| Mailbox::default()).collect(),
            store: Store::new(&editions),
            alarms: Alarms::default(),
            gauges: Gauges::default(),
            closed: AtomicBool::new(false),
            closing: Notify::new(),
            settings,
            editions,
            agents,
            feed,
        }
    }

    pub fn edition(&self) -> &Edition {
        self.editions.last().expect("a host has a protocol")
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

    pub fn is_busy(&self) -> bool {
        self.gauges.busy.load(Ordering::Acquire) > 0
    }

    #[inline]
    pub fn ensure_running(&self) -> Result<(), Refused> {
        if self.closed.load(Ordering::Acquire) { Err(Refused::ShutDown) } else { Ok(()) }
    }

    pub fn close(&self) {
        self.closed.store(true, Ordering::Release);
        self.closing.notify_waiters();
        self.gauges.progress.notify_waiters();
        self.mailboxes.iter().for_each(Mailbox::poke);
    }

    pub async fn closed(&self) {
        let closing = self.closing.notified();
        if self.ensure_running().is_ok() {
            closing.await;
        }
    }
}
