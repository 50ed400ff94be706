//! Counting a protocol's runs.

use std::collections::BTreeMap;

use handsel_engine::compiled::{Relation, Set};
use indexmap::IndexSet;
use num_bigint::BigUint;
use rustc_hash::FxBuildHasher;
use serde::{Serialize, Serializer};

use crate::budget::{Budget, OverBudget};
use crate::listing::Listing;
use crate::system::{Count, System};

/// Runs are counted where the states are at most this part of those that may be listed.
const SHARE_OF_BUDGET: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Runs {
    Exactly(Count),
    Unbounded,
    /// They are bounded, but the states are too many to count them over.
    Uncounted,
}

impl Runs {
    pub(super) fn is_uncounted(&self) -> bool {
        *self == Self::Uncounted
    }
}

impl Serialize for Runs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Exactly(count) => count.serialize(serializer),
            _ => serializer.serialize_none(),
        }
    }
}

pub(super) fn count(
    system: &System<'_>,
    on_runs: Set,
    reversible: &[Relation],
    budget: Budget,
) -> Runs {
    if on_runs == Set::EMPTY {
        return Runs::Exactly(Count::default());
    }
    if system.circling(on_runs, reversible, &system.visible(reversible), &[]) != Set::EMPTY {
        return Runs::Unbounded;
    }
    if system.space.is_exhausted()
        || system.count_in_full().0 > (budget.states / SHARE_OF_BUDGET).into()
    {
        return Runs::Uncounted;
    }
    let paths = Listing::of(system.protocol, budget).and_then(|it| paths(&it.keep_runs(), budget));
    paths.map_or(Runs::Uncounted, |count| Runs::Exactly(Count(count)))
}

/// Two paths that differ only in what is not visible are one. There must be no visible cycle.
fn paths(listing: &Listing, budget: Budget) -> Result<BigUint, OverBudget> {
    let mut groups = IndexSet::<_, FxBuildHasher>::from_iter([listing.unseen_closure([0])]);
    let (mut steps, mut allowance) = (Vec::<Vec<usize>>::new(), budget.allowance("states"));
    while let Some(group) = groups.get_index(steps.len()) {
        allowance.take_one(size_of_val(&**group))?;
        let mut targets = BTreeMap::<_, Vec<_>>::new();
        for (event, to) in
            listing.steps_from(group).filter(|it| !listing.look_alike(group[0], it.1))
        {
            targets.entry((event, listing.looks[to as usize])).or_default().push(to);
        }
        let targets =
            targets.into_values().map(|to| groups.insert_full(listing.unseen_closure(to)).0);
        steps.push(targets.collect());
    }
    let mut uncounted_sources = vec![0_u32; steps.len()];
    steps.iter().flatten().for_each(|to| uncounted_sources[*to] += 1);
    let (mut ways, mut ready) = (vec![BigUint::ZERO; steps.len()], vec![0]);
    let mut runs = BigUint::ZERO;
    ways[0] += 1_u8;
    while let Some(from) = ready.pop() {
        let own = std::mem::take(&mut ways[from]);
        for to in &steps[from] {
            ways[*to] += &own;
            uncounted_sources[*to] -= 1;
            ready.extend((uncounted_sources[*to] == 0).then_some(*to));
        }
        if listing.has_complete(&groups[from]) {
            runs += own;
        }
    }
    Ok(runs)
}
