//! Counting states and transitions exactly.

use std::fmt;

use handsel_engine::compiled::{Level, Logic, Set};
use num_bigint::BigUint;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::System;

/// A whole number of any size. In JSON it is a number with all its digits.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Count(pub(crate) BigUint);

impl Count {
    pub fn to_u64(&self) -> Option<u64> {
        (&self.0).try_into().ok()
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.to_string()).expect("digits are JSON").serialize(serializer)
    }
}

impl System<'_> {
    fn levels(&self) -> impl Iterator<Item = Level> + Clone {
        (0..self.space.order.len() as Level).map(|rank| 2 * rank)
    }

    pub fn count_states(&self) -> Count {
        let visible: Vec<_> = self.levels().filter(|level| self.is_visible(*level)).collect();
        Count(self.count(self.visible_part(self.reachable), &visible))
    }

    /// With what constraints and comparisons remember.
    pub fn count_in_full(&self) -> Count {
        Count(self.count(self.reachable, &self.levels().collect::<Vec<_>>()))
    }

    pub fn count_transitions(&self) -> Count {
        let counts = self.visible(&self.moves).into_iter().map(|relation| {
            let levels = self.levels().chain(relation.written.iter().map(|level| level + 1));
            let mut levels: Vec<_> = levels.filter(|level| self.is_visible(*level)).collect();
            levels.sort_unstable();
            let pairs = self.space.and(&relation.pairs, &self.reachable);
            self.count(self.visible_part(pairs), &levels)
        });
        Count(counts.sum())
    }

    fn visible_part(&self, set: Set) -> Set {
        match self.levels().all(|level| self.is_visible(level)) {
            true => set,
            false => self.space.diagrams().forget(set, |level| !self.is_visible(level)),
        }
    }

    /// The ways to give the variables at these sorted levels, which include all of the set's, values
    /// that lie in it.
    fn count(&self, set: Set, levels: &[Level]) -> BigUint {
        let diagrams = self.space.diagrams();
        let nodes = diagrams.below(&[set]);
        let rank = |set: Set| levels.partition_point(|level| *level < diagrams.top(set).level);
        let mut counts = Vec::<BigUint>::with_capacity(nodes.len());
        let from_rank = |counts: &[BigUint], set: Set, first: usize| {
            let own =
                nodes.binary_search(&set).map_or_else(|_| set.0.into(), |at| counts[at].clone());
            own << rank(set).saturating_sub(first)
        };
        for node in &nodes {
            let (top, next) = (diagrams.top(*node), rank(*node) + 1);
            counts.push(from_rank(&counts, top.low, next) + from_rank(&counts, top.high, next));
        }
        from_rank(&counts, set, 0)
    }
}
