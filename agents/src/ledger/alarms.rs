//! When each enactment next needs looking at: for a deadline, an agent's timer or the idle timeout.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use handsel_engine::Time;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{Cell, Clerk};
use crate::shared::Shared;

const RUNG_AT_ONCE: usize = 1_024;

/// For how long a host will do nothing, unless it is prompted from outside.
pub(crate) enum Lull {
    None,
    Until(Time),
    ForGood,
}

#[derive(Default)]
pub(crate) struct Alarms {
    /// By time, then by the enactment's number.
    set: Mutex<BTreeMap<(Time, u64), Arc<Cell>>>,
    pub sooner: Notify,
}

impl Alarms {
    pub(super) fn replace(&self, cell: &Arc<Cell>, old: Option<Time>, new: Option<Time>) {
        let mut set = self.set.lock();
        if let Some(new) = new {
            if set.first_key_value().is_none_or(|((first, _), _)| new < *first) {
                self.sooner.notify_one();
            }
            set.insert((new, cell.number), cell.clone());
        }
        if let Some(old) = old {
            set.remove(&(old, cell.number));
        }
    }

    pub fn next(&self) -> Option<Time> {
        self.set.lock().first_key_value().map(|((time, _), _)| *time)
    }

    /// The next alarm, if nothing is at work. Ringing counts as work from the moment it takes an
    /// alarm.
    pub fn lull(&self, shared: &Shared) -> Lull {
        let set = self.set.lock();
        match set.first_key_value() {
            _ if shared.is_busy() => Lull::None,
            Some(((time, _), _)) => Lull::Until(*time),
            None => Lull::ForGood,
        }
    }

    /// The first alarm, if its time has come.
    pub fn take_due(&self, now: Time) -> Option<(Time, Arc<Cell>)> {
        let mut set = self.set.lock();
        let ((time, _), cell) = set.first_entry().filter(|it| it.key().0 <= now)?.remove_entry();
        Some((time, cell))
    }

    /// Rings some of the alarms whose time has come. Says whether there were any.
    pub fn ring(&self, shared: &Shared) -> bool {
        let (now, mut set) = (shared.settings.clock.now(), self.set.lock());
        let due =
            || set.first_entry().filter(|first| first.key().0 <= now).map(|it| it.remove_entry());
        let due: Vec<_> = std::iter::from_fn(due).take(RUNG_AT_ONCE).collect();
        if due.is_empty() {
            return false;
        }
        // Counted before the lock is released, or the host would seem idle with no alarm set.
        shared.gauges.busy.fetch_add(1, Ordering::AcqRel);
        drop(set);
        let mut clerk = Clerk::new(shared);
        due.into_iter().for_each(|((time, _), cell)| clerk.attend(cell, |desk| desk.ring(time)));
        clerk.post.busy -= 1;
        true
    }
}
