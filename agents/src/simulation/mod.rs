//! The same agents, desks and records as in a host, driven in virtual time with no tasks.

mod apart;
mod together;
mod turns;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use handsel_engine::rules::Action;
use parking_lot::Mutex;
use tokio::runtime::Runtime;

use crate::journal::Scribe;
use crate::ledger::Post;
use crate::refused::Refused;
use crate::schedule::{Arrivals, Schedule};
use crate::shared::Shared;
use crate::summary::Summary;

/// The records that may wait for the journal's thread.
const UNSYNCED_RECORDS: u64 = 20_000;

/// Lets another thread watch some work, and stop it.
#[derive(Debug, Default)]
pub struct Progress {
    done: AtomicU64,
    is_stopped: Arc<AtomicBool>,
}

impl Progress {
    /// The enactments that a simulation has begun, or the rows that a sweep has.
    pub fn done(&self) -> u64 {
        self.done.load(Ordering::Relaxed)
    }

    pub fn advance(&self, count: u64) {
        self.done.fetch_add(count, Ordering::Relaxed);
    }

    /// The work returns soon, with what it has so far.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    /// For a part of the work, which counts for itself and stops with the whole.
    pub fn part(&self) -> Self {
        Self { done: AtomicU64::new(0), is_stopped: self.is_stopped.clone() }
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }
}

/// See [`Builder::simulation`](crate::Builder::simulation).
pub struct Simulation<'a> {
    shared: Arc<Shared>,
    schedule: &'a Schedule,
    runtime: &'a Runtime,
    threads: Option<usize>,
}

impl<'a> Simulation<'a> {
    pub(crate) fn new(shared: Arc<Shared>, schedule: &'a Schedule, runtime: &'a Runtime) -> Self {
        Self { shared, schedule, runtime, threads: None }
    }

    /// Promises that no policy remembers anything from one question to the next. Then, if no
    /// player has beliefs or starts enactments and the schedule sets no `at_once`, each enactment
    /// is played alone from its arrival, on this many threads unless it is recorded.
    #[must_use]
    pub fn forgetful(mut self, threads: usize) -> Self {
        self.threads = Some(threads.max(1));
        self
    }

    /// Blocks until nothing more can happen, or until the schedule's horizon.
    pub fn run(self, progress: &Progress) -> Result<Summary, Refused> {
        let shared = &*self.shared;
        let arrivals = Arrivals::new(self.schedule, shared);
        match self.threads.filter(|_| self.schedule.at_once.is_none() && !self.is_entangled()) {
            None => self.play_together(arrivals, progress)?,
            Some(threads) => {
                let (arrivals, others) = (Mutex::new(arrivals), 1..threads);
                let play = || self.play_apart(&arrivals, progress);
                let latest = std::thread::scope(|scope| {
                    let others = others.filter(|_| !shared.feed.is_followed());
                    let others: Vec<_> = others.map(|_| scope.spawn(play)).collect();
                    others.into_iter().fold(play(), |latest, other| {
                        let other = other.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
                        Ok(latest?.max(other?))
                    })
                });
                shared.settings.clock.set(latest?);
            }
        }
        if let Some(scribe) = &shared.scribe {
            scribe.hold(Post::default());
            self.runtime.block_on(scribe.synced(scribe.appended()))?;
        }
        Ok(shared.summary())
    }

    /// Whether one enactment could affect another.
    fn is_entangled(&self) -> bool {
        let edition = self.shared.edition();
        let mut players = edition
            .cast
            .parties
            .iter()
            .filter_map(|party| party.agent)
            .chain(edition.crowd.clone());
        players.any(|agent| {
            let script = edition.parts[agent as usize].conduct.iter().map(|it| &it.script);
            let mut actions =
                script.flat_map(|script| &script.rules).flat_map(|rule| &rule.actions);
            self.shared.agents[agent as usize].beliefs.is_some()
                || actions.any(|action| matches!(action, Action::Start { .. }))
        })
    }

    /// Has the records so far written, and waits if the journal has fallen behind.
    fn keep_pace(&self, post: &Post) -> Result<(), Refused> {
        if let Some(scribe) = &self.shared.scribe {
            scribe.hold(Post::default());
            self.runtime.block_on(scribe.synced(post.position.saturating_sub(UNSYNCED_RECORDS)))?;
        }
        self.shared.ensure_running()
    }
}

impl Drop for Simulation<'_> {
    fn drop(&mut self) {
        self.shared.scribe.iter().for_each(Scribe::join);
    }
}
