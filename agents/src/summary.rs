//! Totals over ended enactments.

use std::fmt;
use std::sync::atomic::Ordering;

use handsel_engine::{CommitmentState, Decimal, Graph, Protocol};
use handsel_policies::Dice;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::Number;
use smol_str::SmolStr;
use uuid::Uuid;

use crate::ledger::{Clerk, Entry, Filed};
use crate::record::Ending;
use crate::report::Report;
use crate::shared::Shared;

/// Counts of 0 are left out of its maps.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    pub enactments: u64,
    pub messages: u64,
    /// Those that ended where they may end, with `final` holding.
    pub complete: u64,
    /// Those that are not over, and are in none of the other counts.
    pub open: u64,
    /// Those that reached a limit of moves or starts.
    pub limited: u64,
    pub outcomes: IndexMap<SmolStr, u64>,
    /// The instances of each commitment that ended in each state.
    pub commitments: IndexMap<SmolStr, IndexMap<CommitmentState, u64>>,
    /// A mean of nothing has no value.
    #[serde(skip_serializing_if = "IndexMap::is_empty", serialize_with = "as_numbers")]
    pub measures: IndexMap<SmolStr, Option<Decimal>>,
    /// The measures that were too large, or too fine, to compute exactly, and so have no value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inexact: Vec<SmolStr>,
    pub digest: Digest,
    /// How often a policy gave an error, panicked or timed out.
    pub policy_failures: u64,
    pub first_policy_failure: Option<String>,
    /// The first few that were incomplete, reached a limit or left a commitment detached.
    pub troubled: Vec<Report>,
}

fn as_numbers<S: Serializer>(
    measures: &IndexMap<SmolStr, Option<Decimal>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let number =
        |value: &Option<Decimal>| value.and_then(|it| it.to_string().parse::<Number>().ok());
    serializer.collect_map(measures.iter().map(|(name, value)| (name, number(value))))
}

impl Shared {
    pub fn summary(&self) -> Summary {
        let (Filed { tallies, totals, troubled }, mut summary) =
            (self.store.filed(), Summary::default());
        for (edition, tally) in tallies.iter().enumerate() {
            tally.iter().for_each(|it| it.add_to(&mut summary, &self.edition_at(edition).protocol));
        }
        for (position, measure) in self.settings.measures.iter().enumerate() {
            let (value, is_exact) =
                measure.conclude(self, totals.get(position).copied().unwrap_or_default());
            summary.measures.insert(measure.name().clone(), value);
            summary.inexact.extend((!is_exact).then(|| measure.name().clone()));
        }
        summary.open = self.gauges.open.load(Ordering::Acquire) as u64;
        (summary.policy_failures, summary.first_policy_failure) = self.store.failures();
        let mut clerk = Clerk::new(self);
        summary.troubled = troubled.iter().map(|cell| Report::of(&mut clerk, cell)).collect();
        summary
    }
}

/// A fingerprint of each enactment's id, moves and fields. It does not depend on how enactments
/// interleave, or on when they ran. It is no defence against forgery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Digest(u64);

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

const STATE_CODES: usize = 16;

/// The totals of one protocol, by position.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    enactments: u64,
    messages: u64,
    complete: u64,
    limited: u64,
    outcomes: Vec<u64>,
    commitments: Vec<[u64; STATE_CODES]>,
    digest: u64,
}

impl Tally {
    pub fn new(protocol: &Protocol) -> Self {
        Self {
            outcomes: vec![0; protocol.outcomes().len()],
            commitments: vec![[0; STATE_CODES]; protocol.commitments().len()],
            ..Self::default()
        }
    }

    /// Counts in an ended enactment, and says whether it ended badly.
    #[inline]
    pub fn count(&mut self, graph: &Graph, entry: &Entry, id: Uuid) -> bool {
        let node = entry.enactment.node(graph);
        let is_complete = node.is_complete();
        let is_limited = entry.ending.as_ref().is_some_and(Ending::is_limit);
        self.enactments += 1;
        self.messages += entry.messages;
        self.complete += u64::from(is_complete);
        self.limited += u64::from(is_limited);
        self.digest = self.digest.wrapping_add(Dice::new(entry.digest ^ id.as_u64_pair().0).bits());
        if let Some(end) = node.end() {
            end.live().for_each(|outcome| self.outcomes[outcome] += 1);
        }
        let mut is_owed = false;
        entry.enactment.instances(graph.protocol()).for_each(|(commitment, state, instances)| {
            self.commitments[commitment][state as usize] += instances;
            is_owed |= state == CommitmentState::Detached;
        });
        !is_complete || is_limited || is_owed
    }

    pub fn absorb(&mut self, other: &Self) {
        let add = |own: &mut [u64], theirs: &[u64]| {
            own.iter_mut().zip(theirs).for_each(|(own, theirs)| *own += theirs);
        };
        self.enactments += other.enactments;
        self.messages += other.messages;
        self.complete += other.complete;
        self.limited += other.limited;
        self.digest = self.digest.wrapping_add(other.digest);
        add(&mut self.outcomes, &other.outcomes);
        add(self.commitments.as_flattened_mut(), other.commitments.as_flattened());
    }

    pub fn add_to(&self, summary: &mut Summary, protocol: &Protocol) {
        summary.enactments += self.enactments;
        summary.messages += self.messages;
        summary.complete += self.complete;
        summary.limited += self.limited;
        summary.digest = Digest(summary.digest.0.wrapping_add(self.digest));
        for (name, count) in
            protocol.outcomes().iter().zip(&self.outcomes).filter(|(_, it)| **it > 0)
        {
            *summary.outcomes.entry(name.clone()).or_default() += count;
        }
        for (commitment, counts) in protocol.commitments().iter().zip(&self.commitments) {
            for state in
                CommitmentState::ALL.into_iter().filter(|state| counts[*state as usize] > 0)
            {
                let states = summary.commitments.entry(commitment.name.clone()).or_default();
                *states.entry(state).or_default() += counts[state as usize];
            }
        }
    }
}
