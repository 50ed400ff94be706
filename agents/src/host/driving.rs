//! Keeping a host going: ringing alarms, running enactments to their ends, and moving a manual
//! clock.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use handsel_engine::{Duration, Time};

use super::Host;
use crate::ledger::{Birth, Cell, Clerk, Desk, Lull};
use crate::record::Ending;
use crate::refused::Refused;
use crate::shared::Shared;
use crate::summary::Summary;

const STARTS_PER_FLUSH: usize = 256;

#[inline(never)]
fn begin_all(clerk: &mut Clerk<'_>, numbers: Range<u64>) {
    let (shared, count) = (clerk.shared, numbers.end - numbers.start);
    shared.store.lend_spares(count as usize, &mut clerk.post.spare);
    let first = shared.gauges.begun_by_host.fetch_add(count, Ordering::Relaxed);
    for (number, index) in numbers.zip(first..) {
        let dice = shared.dice.with(index);
        clerk.begin(Birth::new(number, dice, None, true), |_| {});
    }
}

/// Counts something for as long as it lives.
struct Counted<'a>(&'a AtomicUsize);

impl<'a> Counted<'a> {
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::AcqRel);
        Self(count)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::AcqRel);
    }
}

/// Ends the quiet enactments that wait on beliefs which nothing will change.
#[derive(Default)]
struct Stall {
    /// The oldest last.
    waiting: Vec<Arc<Cell>>,
    /// How often the clock has been moved while the same enactments were open.
    jumps: (u64, (usize, u64)),
}

impl Stall {
    /// Makes something happen in a host that is doing nothing. Says whether it could.
    fn break_lull(&mut self, clerk: &mut Clerk<'_>, open: usize) -> bool {
        let (shared, clock) = (clerk.shared, &clerk.shared.settings.clock);
        match shared.alarms.lull(shared) {
            Lull::Until(alarm) if clock.is_manual() => {
                // The timer of an enactment that does not end when quiet can go on for ever.
                let (jumps, since) = &mut self.jumps;
                let now = (open, shared.gauges.begun.load(Ordering::Relaxed));
                *jumps = if std::mem::replace(since, now) == now { *jumps + 1 } else { 0 };
                let has_others = shared.gauges.open.load(Ordering::Acquire) > open;
                if !(has_others && *jumps > shared.settings.max_moves && self.end_oldest(clerk)) {
                    clock.set(alarm.max(clock.now()));
                    shared.alarms.ring(shared);
                }
                true
            }
            Lull::None | Lull::Until(_) => false,
            Lull::ForGood => self.end_oldest(clerk),
        }
    }

    /// One at a time, since its rules `on end` may free the next. Says whether there was one.
    fn end_oldest(&mut self, clerk: &mut Clerk<'_>) -> bool {
        let agents = &clerk.shared.agents;
        let mut end = |cell| {
            let ends = |desk: &mut Desk<'_>| desk.entry.ending.is_none() && desk.is_quiet();
            clerk.attend(cell, |desk| ends(desk).then(|| desk.end(Ending::Quiet)).is_some())
        };
        let has_ended = std::iter::from_fn(|| self.waiting.pop()).any(&mut end) || {
            for beliefs in agents.iter().filter_map(|agent| agent.beliefs.as_ref()) {
                self.waiting.extend(beliefs.lock().waiters.cells().cloned());
            }
            self.waiting.sort_unstable_by_key(|cell| Reverse(cell.number));
            std::iter::from_fn(|| self.waiting.pop()).any(end)
        };
        clerk.flush();
        has_ended
    }
}

/// The task that rings alarms. When no call of [`Host::run`] does, it also ends what is quiet for
/// good.
pub(super) async fn keep_time(shared: &Shared) {
    let (alarms, gauges, mut stall) = (&shared.alarms, &shared.gauges, Stall::default());
    let has_beliefs = shared.agents.iter().any(|agent| agent.beliefs.is_some());
    while shared.ensure_running().is_ok() {
        let progress = gauges.progress.notified();
        let may_stall = has_beliefs
            && gauges.runs.load(Ordering::Acquire) == 0
            && gauges.open_until_quiet.load(Ordering::Acquire) > 0;
        let is_stalled = || may_stall && matches!(alarms.lull(shared), Lull::ForGood);
        if alarms.ring(shared) || is_stalled() && stall.end_oldest(&mut Clerk::new(shared)) {
            tokio::task::yield_now().await;
            continue;
        }
        let next = alarms.next();
        let doze = async { shared.settings.clock.doze_until(next.unwrap_or(Time::EPOCH)).await };
        tokio::select! {
            biased;
            () = shared.closed() => {}
            () = alarms.sooner.notified() => {}
            () = progress, if has_beliefs => {}
            () = doze, if next.is_some() => {}
        }
    }
}

impl Host {
    /// Plays this many enactments, `in_flight` at a time, and gives the host's [`Host::summary`].
    ///
    /// Each also ends when all its agents wait with no timer set. Whenever all are waiting, a
    /// manual clock is moved to the next deadline or timer.
    pub async fn run(&self, enactments: u64, in_flight: usize) -> Result<Summary, Refused> {
        let (shared, mut left) = (self.shared(), enactments);
        let (gauges, mut clerk, mut stall) = (&shared.gauges, Clerk::new(shared), Stall::default());
        let _running = Counted::new(&gauges.runs);
        loop {
            let progress = gauges.progress.notified();
            shared.ensure_running()?;
            let (was_busy, open) =
                (shared.is_busy(), gauges.open_until_quiet.load(Ordering::Acquire));
            let free = shared.settings.max_open.saturating_sub(gauges.open.load(Ordering::Acquire));
            let room = in_flight.max(1).saturating_sub(open).min(free).min(STARTS_PER_FLUSH);
            let count = left.min(room as u64);
            if count > 0
                && let Ok(numbers) = shared.reserve(count as usize, true)
            {
                begin_all(&mut clerk, numbers);
                left -= count;
                clerk.flush();
            } else if open == 0 && left == 0 {
                return Ok(self.summary());
            } else if open == 0 && free == 0 {
                return Err(Refused::Overloaded { limit: shared.settings.max_open });
            } else if was_busy || !stall.break_lull(&mut clerk, open) {
                progress.await;
            }
            tokio::task::coop::consume_budget().await;
        }
    }

    /// Waits until the agents have done all that they will do without time passing.
    pub async fn settle(&self) -> Result<(), Refused> {
        let shared = self.shared();
        loop {
            let progress = shared.gauges.progress.notified();
            shared.ensure_running()?;
            match shared.alarms.lull(shared) {
                Lull::None => progress.await,
                Lull::Until(alarm) if alarm <= self.now() => {
                    shared.alarms.ring(shared);
                    tokio::task::coop::consume_budget().await;
                }
                Lull::Until(_) | Lull::ForGood => return Ok(()),
            }
        }
    }

    /// Lets time pass, and then settles. A manual clock stops at each deadline and timer on the
    /// way, for the agents to act. On the system's clock, this sleeps.
    pub async fn advance(&self, duration: Duration) -> Result<(), Refused> {
        let (shared, target) = (self.shared(), self.now() + duration);
        if !shared.settings.clock.is_manual() {
            tokio::time::sleep(duration.to_std()).await;
            return self.settle().await;
        }
        loop {
            self.settle().await?;
            match shared.alarms.lull(shared) {
                _ if self.now() >= target => return Ok(()),
                Lull::None => {}
                Lull::Until(alarm) => shared.settings.clock.set(alarm.clamp(self.now(), target)),
                Lull::ForGood => shared.settings.clock.set(target),
            }
        }
    }
}
