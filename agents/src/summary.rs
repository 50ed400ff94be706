//! Totals over ended enactments.

use std::fmt;

use handsel_engine::{CommitmentState, Graph, Protocol};
use handsel_policies::Dice;
use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use smol_str::SmolStr;
use uuid::Uuid;

use crate::ledger::{Entry, is_complete};
use crate::record::Ending;
use crate::report::Report;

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
    pub digest: Digest,
    /// How often a policy gave an error, panicked or timed out.
    pub policy_failures: u64,
    pub first_policy_failure: Option<String>,
    /// The first few that were incomplete, reached a limit or left a commitment detached.
    pub troubled: Vec<Report>,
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
#[derive(Default)]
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
        let is_complete = is_complete(node);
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
