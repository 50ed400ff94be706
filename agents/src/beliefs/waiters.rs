//! The seats whose armed rules hang on beliefs.
//!
//! A change is shown to them one at a time, oldest enactment first, and only while it lasts. So
//! when one copy comes back to a library with a thousand readers waiting, one of them is woken.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

use handsel_engine::{RoleId, Value};
use rustc_hash::FxHashMap;

use super::{Row, TableId};
use crate::ledger::Cell;

pub(crate) type Waiter = (Arc<Cell>, RoleId);

/// An enactment's number, and a role in it.
type Place = (u64, RoleId);

/// A kind of change that could free a rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interest {
    pub table: TableId,
    /// The value that the row must start with.
    pub first: Option<Value>,
    pub added: bool,
}

impl Interest {
    /// A seat with more interests than this waits on whole tables instead.
    const PRECISE: usize = 16;

    pub fn add_to(mut self, interests: &mut Vec<Self>) {
        if !interests.contains(&self) && interests.len() >= Self::PRECISE {
            self.first = None;
        }
        if !interests.contains(&self) {
            interests.push(self);
        }
    }
}

struct Recheck {
    interest: Interest,
    row: Row,
    shown_up_to: Bound<Place>,
}

#[derive(Default)]
pub(crate) struct Waiters {
    by_interest: FxHashMap<Interest, BTreeMap<Place, Arc<Cell>>>,
    rechecks: VecDeque<Recheck>,
    /// Whether the agent has been told of the rechecks, and the host counts them as work.
    pub announced: bool,
}

impl Waiters {
    /// Replaces what a seat waits for.
    pub fn replace(&mut self, cell: &Arc<Cell>, role: RoleId, old: &[Interest], new: &[Interest]) {
        let place = (cell.number, role);
        for interest in old.iter().filter(|interest| !new.contains(interest)) {
            let waiting = self.by_interest.get_mut(interest);
            if waiting.is_some_and(|waiting| waiting.remove(&place).is_some() && waiting.is_empty())
            {
                self.by_interest.remove(interest);
            }
        }
        for interest in new.iter().filter(|interest| !old.contains(interest)) {
            self.by_interest.entry(interest.clone()).or_default().insert(place, cell.clone());
        }
    }

    pub(super) fn changed(&mut self, table: TableId, row: Row, added: bool) {
        if self.by_interest.is_empty() {
            return;
        }
        for first in row.first().cloned().map(Some).into_iter().chain([None]) {
            let interest = Interest { table, first, added };
            if self.by_interest.contains_key(&interest) {
                let (row, shown_up_to) = (row.clone(), Bound::Unbounded);
                self.rechecks.push_back(Recheck { interest, row, shown_up_to });
            }
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &Arc<Cell>> {
        self.by_interest.values().flat_map(BTreeMap::values)
    }

    pub fn have_rechecks(&self) -> bool {
        !self.rechecks.is_empty()
    }

    pub(super) fn next(&mut self, is_believed: impl Fn(TableId, &Row) -> bool) -> Option<Waiter> {
        loop {
            let Recheck { interest, row, shown_up_to } = self.rechecks.front_mut()?;
            let lasts = is_believed(interest.table, row) == interest.added;
            let waiting = self.by_interest.get(interest).filter(|_| lasts);
            match waiting.and_then(|waiting| waiting.range((*shown_up_to, Bound::Unbounded)).next())
            {
                Some((place, cell)) => {
                    *shown_up_to = Bound::Excluded(*place);
                    return Some((cell.clone(), place.1));
                }
                None => drop(self.rechecks.pop_front()),
            }
        }
    }
}
