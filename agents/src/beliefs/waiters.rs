//! The seats whose armed rules hang on beliefs.
//!
//! A change is shown to them one at a time, oldest enactment first, and only while it lasts. So
//! when one copy comes back to a library with a thousand readers waiting, one of them is woken.

use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;
use std::ops::Bound::{self, Excluded, Included};
use std::sync::Arc;

use handsel_engine::{RoleId, Value};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Row, TableId};
use crate::ledger::Cell;

pub(crate) type Waiter = (Arc<Cell>, RoleId);

/// An enactment's number, and below that a role in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place(u64);

impl Place {
    const ROLES: u64 = 64;

    fn new(cell: &Cell, role: RoleId) -> Self {
        Self(cell.number.wrapping_mul(Self::ROLES) + role.index() as u64)
    }

    fn role(self) -> RoleId {
        RoleId::new((self.0 % Self::ROLES) as usize)
    }
}

/// The hash of a kind of change that could free a rule. A collision only costs a needless look.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Interest(u64);

impl Interest {
    /// `first` is the value that the row must start with.
    fn new(table: TableId, first: Option<&Value>, added: bool) -> Self {
        Self(FxBuildHasher.hash_one((table, first, added)))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Interests(SmallVec<[Interest; 2]>);

impl Interests {
    /// A seat with more than this waits on whole tables instead.
    const PRECISE: usize = 16;

    pub fn add(&mut self, table: TableId, first: Option<&Value>, added: bool) {
        let mut interest = Interest::new(table, first, added);
        if !self.0.contains(&interest) && self.0.len() >= Self::PRECISE {
            interest = Interest::new(table, None, added);
        }
        if !self.0.contains(&interest) {
            self.0.push(interest);
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn without<'a>(&'a self, others: &'a Self) -> impl Iterator<Item = Interest> {
        self.0.iter().copied().filter(|interest| !others.0.contains(interest))
    }
}

struct Recheck {
    interest: Interest,
    table: TableId,
    row: Row,
    added: bool,
    shown_up_to: Bound<Place>,
}

#[derive(Default)]
pub(crate) struct Waiters {
    waiting: BTreeMap<(Interest, Place), Arc<Cell>>,
    rechecks: VecDeque<Recheck>,
    /// Whether the agent has been told of the rechecks, and the host counts them as work.
    pub announced: bool,
}

impl Waiters {
    /// Replaces what a seat waits for.
    pub fn replace(&mut self, cell: &Arc<Cell>, role: RoleId, old: &Interests, new: &Interests) {
        let place = Place::new(cell, role);
        self.waiting.extend(new.without(old).map(|interest| ((interest, place), cell.clone())));
        for interest in old.without(new) {
            self.waiting.remove(&(interest, place));
        }
        if self.waiting.is_empty() {
            // An empty map keeps its node, which a million agents cannot afford.
            self.waiting.clear();
        }
    }

    fn first(&self, interest: Interest, from: Bound<Place>) -> Option<(Place, &Arc<Cell>)> {
        let places = (from.map(|place| (interest, place)), Included((interest, Place(u64::MAX))));
        self.waiting.range(places).next().map(|((_, place), cell)| (*place, cell))
    }

    pub(super) fn changed(&mut self, table: TableId, row: Row, added: bool) {
        if self.waiting.is_empty() {
            return;
        }
        for first in row.first().map(Some).into_iter().chain([None]) {
            let (interest, shown_up_to) = (Interest::new(table, first, added), Included(Place(0)));
            if self.first(interest, shown_up_to).is_some() {
                let row = row.clone();
                self.rechecks.push_back(Recheck { interest, table, row, added, shown_up_to });
            }
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &Arc<Cell>> {
        self.waiting.values()
    }

    pub fn have_rechecks(&self) -> bool {
        !self.rechecks.is_empty()
    }

    pub(super) fn next(&mut self, is_believed: impl Fn(TableId, &Row) -> bool) -> Option<Waiter> {
        while let Some(Recheck { interest, table, row, added, shown_up_to }) = self.rechecks.front()
        {
            let lasts = is_believed(*table, row) == *added;
            if let Some((place, cell)) = self.first(*interest, *shown_up_to).filter(|_| lasts) {
                let waiter = (cell.clone(), place.role());
                self.rechecks[0].shown_up_to = Excluded(place);
                return Some(waiter);
            }
            self.rechecks.pop_front();
        }
        self.rechecks.shrink_to_fit();
        None
    }
}
