//! Keeping a host going: ringing alarms, running enactments to their ends, and moving a manual
//! clock.

use std::sync::atomic::{AtomicUsize, Ordering};

use handsel_engine::{Duration, Time};

use super::Host;
use crate::ledger::{Birth, Clerk, Lull, Stall};
use crate::refused::Refused;
use crate::schedule::{Arrivals, Schedule};
use crate::shared::Shared;
use crate::summary::Summary;

const STARTS_PER_FLUSH: usize = 256;

/// Begins all of `arrivals`, or none if there is no room. Says which.
#[inline(never)]
fn begin_all(clerk: &mut Clerk<'_>, mut arrivals: Arrivals<'_>) -> Result<bool, Refused> {
    let (shared, count) = (clerk.shared, arrivals.len());
    let Ok(numbers) = shared.reserve(count as usize, true) else { return Ok(false) };
    shared.store.lend_spares(count as usize, &mut clerk.post.spare);
    let first = shared.gauges.begun_by_host.fetch_add(count, Ordering::Relaxed);
    for (number, index) in numbers.zip(first..) {
        let cast = arrivals.cast().inspect_err(|_| shared.give_back(arrivals.len() as usize))?;
        clerk.begin(Birth::new(number, shared.dice.with(index), cast, true), |_| {});
        arrivals.advance();
    }
    Ok(true)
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

/// Makes something happen in a host that is doing nothing.
#[derive(Default)]
struct Prompter {
    stall: Stall,
    /// How often the clock has been moved while the same enactments were open.
    jumps: (u64, (usize, u64)),
}

impl Prompter {
    /// Says whether it could. `next` is when the caller has something to do itself, and it is sure
    /// to begin an enactment then if it `will_begin`.
    fn break_lull(
        &mut self,
        clerk: &mut Clerk<'_>,
        open: usize,
        (next, will_begin): (Time, bool),
    ) -> bool {
        let (shared, clock) = (clerk.shared, &clerk.shared.settings.clock);
        let wake = match shared.alarms.lull(shared) {
            Lull::None => return false,
            Lull::ForGood if !will_begin => return self.end_oldest(clerk),
            _ if !clock.is_manual() => return false,
            Lull::ForGood => next,
            Lull::Until(alarm) => alarm.min(next),
        };
        // The timer of an enactment that does not end when quiet can go on for ever.
        let (jumps, since) = &mut self.jumps;
        let now = (open, shared.gauges.begun.load(Ordering::Relaxed));
        *jumps = if std::mem::replace(since, now) == now { *jumps + 1 } else { 0 };
        let has_others = shared.gauges.open.load(Ordering::Acquire) > open;
        if !(has_others && *jumps > shared.settings.max_moves && self.end_oldest(clerk)) {
            clock.set(wake.max(clock.now()));
            shared.alarms.ring(shared);
        }
        true
    }

    fn end_oldest(&mut self, clerk: &mut Clerk<'_>) -> bool {
        let has_ended = self.stall.end_oldest(clerk);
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
        self.play(&Schedule { at_once: Some(in_flight), ..Schedule::of(enactments) }).await
    }

    /// The same for a schedule, which counts its times from now.
    pub async fn play(&self, schedule: &Schedule) -> Result<Summary, Refused> {
        let (shared, clock) = (self.shared(), &self.shared().settings.clock);
        let (gauges, mut arrivals) = (&shared.gauges, Arrivals::new(schedule, shared));
        let (mut clerk, mut prompter) = (Clerk::new(shared), Prompter::default());
        let _running = Counted::new(&gauges.runs);
        loop {
            let progress = gauges.progress.notified();
            shared.ensure_running()?;
            let is_timed = schedule.gap.is_some() || schedule.horizon.is_some();
            let now =
                if is_timed { clock.now() } else { arrivals.next_time().unwrap_or(Time::EPOCH) };
            let (was_busy, open) =
                (shared.is_busy(), gauges.open_until_quiet.load(Ordering::Acquire));
            let free = shared.settings.max_open.saturating_sub(gauges.open.load(Ordering::Acquire));
            let room = schedule.most_open().saturating_sub(open).min(free).min(STARTS_PER_FLUSH);
            let arrival = arrivals.next_time().filter(|_| room > 0);
            let next = arrival.map_or(arrivals.horizon, |it| it.min(arrivals.horizon));
            let mut rest = arrivals.clone();
            if room > 0
                && arrivals.is_due(now)
                && begin_all(&mut clerk, rest.split_off(room as u64, now))?
            {
                arrivals = rest;
                clerk.flush();
            } else if open == 0 && arrivals.next_time().is_none() {
                return Ok(self.summary());
            } else if now >= arrivals.horizon && !was_busy && !shared.alarms.ring(shared) {
                self.settle().await?;
                return Ok(self.summary());
            } else if open == 0 && free == 0 {
                return Err(Refused::Overloaded { limit: shared.settings.max_open });
            } else if was_busy || !prompter.break_lull(&mut clerk, open, (next, arrival.is_some()))
            {
                let is_waiting = is_timed && !clock.is_manual() && next > now;
                tokio::select! {
                    biased;
                    () = progress => {}
                    () = clock.doze_until(next), if is_waiting => {}
                }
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
