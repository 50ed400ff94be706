//! Running many enactments to their ends, and moving a manual clock.

use std::ops::Range;
use std::sync::atomic::Ordering;

use handsel_engine::Duration;

use super::Host;
use crate::ledger::{Birth, Clerk, Lull};
use crate::record::Ending;
use crate::refused::Refused;
use crate::summary::Summary;

const STARTS_PER_FLUSH: usize = 256;

#[inline(never)]
fn begin_all(clerk: &mut Clerk<'_>, numbers: Range<u64>) {
    let (shared, count) = (clerk.shared, numbers.end - numbers.start);
    shared.store.lend_spares(count as usize, &mut clerk.post.spare);
    let first = shared.gauges.begun_by_host.fetch_add(count, Ordering::Relaxed);
    for (number, index) in numbers.zip(first..) {
        let dice = shared.dice.with(index);
        clerk.begin(Birth { number, dice, cast: None, until_quiet: true }, |_| {});
    }
}

impl Host {
    /// Plays this many enactments, `in_flight` at a time, and gives the host's [`Host::summary`].
    ///
    /// Each also ends when all its agents wait with no timer set. Whenever all are waiting, a
    /// manual clock is moved to the next deadline or timer.
    pub async fn run(&self, enactments: u64, in_flight: usize) -> Result<Summary, Refused> {
        let (shared, mut left) = (self.shared(), enactments);
        let (gauges, mut clerk) = (&shared.gauges, self.clerk()?);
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
            } else if was_busy || !self.break_lull(&mut clerk) {
                progress.await;
            }
            tokio::task::coop::consume_budget().await;
        }
    }

    /// Makes something happen in a host that is doing nothing. Says whether it could.
    fn break_lull(&self, clerk: &mut Clerk<'_>) -> bool {
        let (shared, clock) = (self.shared(), &self.shared().settings.clock);
        match shared.alarms.lull(shared) {
            Lull::Until(alarm) if clock.is_manual() => {
                clock.set(alarm.max(clock.now()));
                shared.alarms.ring(shared);
                true
            }
            Lull::None | Lull::Until(_) => false,
            // Nothing is left that could change the beliefs on which these wait.
            Lull::ForGood => {
                let beliefs = shared.agents.iter().filter_map(|agent| agent.beliefs.as_ref());
                let waiting =
                    beliefs.flat_map(|it| it.lock().waiters.cells().cloned().collect::<Vec<_>>());
                let mut waiting: Vec<_> = waiting.collect();
                waiting.sort_unstable_by_key(|cell| cell.number);
                let ended = waiting.into_iter().filter_map(|cell| {
                    clerk.attend(cell, |desk| desk.is_quiet().then(|| desk.end(Ending::Quiet)))
                });
                let any_ended = ended.count() > 0;
                clerk.flush();
                any_ended
            }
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
