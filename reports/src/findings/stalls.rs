//! Enactments that ended badly, grouped by how they stood.

use std::cmp::Reverse;
use std::mem::{Discriminant, discriminant};

use handsel_agents::journal::Standing;
use handsel_agents::{Ending, Hold};
use handsel_engine::{Child, CommitmentId, CommitmentState, MessageId, Protocol, RoleId, Roles};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Deserialize;
use smol_str::SmolStr;

use super::Specimen;

const KINDS_COUNTED: usize = 1_000;
const KINDS_SHOWN: usize = 8;
const REASONS_COUNTED: usize = 32;
const AMISS: [CommitmentState; 3] =
    [CommitmentState::Detached, CommitmentState::Violated, CommitmentState::Expired];

/// Enactments that ended alike: with the same debts and lapses, the same constraints unmet, the
/// same messages enabled, and the same roles waiting for each other.
#[derive(Clone, Debug)]
pub struct Stall {
    pub count: u64,
    /// The first of them to end.
    pub example: Specimen,
    pub protocol: SmolStr,
    pub ending: String,
    pub is_complete: bool,
    /// Counts the journal's editions from 1.
    pub edition: usize,
    /// The commitments left detached, violated or expired, each with its terms.
    pub amiss: Vec<(SmolStr, CommitmentState, String)>,
    pub unmet_constraints: Vec<String>,
    pub parts: Vec<Part>,
}

/// One role's part in a kind of stall.
#[derive(Clone, Debug)]
pub struct Part {
    pub role: SmolStr,
    pub waits_for: Vec<SmolStr>,
    /// The messages that it could have sent.
    pub enabled: Vec<SmolStr>,
    /// If there are any, the reasons of its last Noop, with how many enactments gave each. The
    /// commonest come first. An empty one says that it has no Noop on record since it last acted.
    pub reasons: IndexMap<String, u64, FxBuildHasher>,
}

#[derive(Clone, Debug, Default)]
pub struct Stalls {
    pub count: u64,
    /// The commonest, which may not account for all.
    pub kinds: Vec<Stall>,
}

#[derive(PartialEq, Eq, Hash)]
struct Likeness {
    edition: usize,
    ending: Discriminant<Ending>,
    is_complete: bool,
    amiss: Vec<(CommitmentId, CommitmentState)>,
    unmet_constraints: Vec<String>,
    awaited: Vec<Roles>,
    enabled: Vec<MessageId>,
}

impl Likeness {
    fn part(&self, protocol: &Protocol, role: RoleId) -> Part {
        let enabled = self.enabled.iter().map(|id| &protocol.messages()[*id]);
        let own = enabled.clone().filter(|message| message.sender == role);
        let own: Vec<_> = own.map(|message| message.name.clone()).collect();
        // A role with nothing to send hangs on those who have something, even if they owe it nothing.
        let awaited = match self.awaited[role] {
            none if none.is_empty() && own.is_empty() => enabled.map(|it| it.sender).collect(),
            awaited => awaited,
        };
        Part {
            role: protocol.roles()[role].clone(),
            waits_for: protocol.role_names(awaited),
            enabled: own,
            reasons: IndexMap::default(),
        }
    }
}

#[derive(Default)]
pub(super) struct StallCensus {
    count: u64,
    kinds: FxHashMap<Likeness, Stall>,
}

impl StallCensus {
    /// `noops` has the `detail` of each role's last Noop.
    pub fn add(
        &mut self,
        Standing { edition, graph, enactment, .. }: Standing<'_>,
        example: Specimen,
        ending: &Ending,
        noops: &[String],
    ) {
        self.count += 1;
        let (protocol, node) = (graph.protocol(), enactment.node(graph));
        let roles = (0..protocol.roles().len()).map(RoleId::new);
        let states = (0..protocol.commitments().len()).map(CommitmentId::new);
        let states = states.map(|id| (id, enactment.state_of(protocol, id)));
        let likeness = Likeness {
            edition,
            ending: discriminant(ending),
            is_complete: node.is_complete(),
            amiss: states.filter(|(_, state)| AMISS.contains(state)).collect(),
            unmet_constraints: enactment.unmet_constraints(protocol),
            awaited: roles.clone().map(|role| enactment.awaited_by(graph, role)).collect(),
            enabled: node.children().iter().filter_map(Child::message).collect(),
        };
        if self.kinds.len() >= KINDS_COUNTED && !self.kinds.contains_key(&likeness) {
            return;
        }
        let stall = self.kinds.entry(likeness).or_insert_with_key(|likeness| Stall {
            count: 0,
            example,
            protocol: protocol.name().clone(),
            ending: ending.to_string(),
            is_complete: likeness.is_complete,
            edition: edition + 1,
            amiss: (likeness.amiss.iter())
                .map(|&(id, state)| {
                    (protocol.commitments()[id].name.clone(), state, protocol.terms(id))
                })
                .collect(),
            unmet_constraints: likeness.unmet_constraints.clone(),
            parts: roles.map(|role| likeness.part(protocol, role)).collect(),
        });
        stall.count += 1;
        let able = stall.parts.iter_mut().zip(noops).filter(|(part, _)| !part.enabled.is_empty());
        for (part, noop) in able {
            for reason in reasons(noop) {
                if part.reasons.len() < REASONS_COUNTED || part.reasons.contains_key(&reason) {
                    *part.reasons.entry(reason).or_default() += 1;
                }
            }
        }
    }

    pub fn finish(self) -> Stalls {
        let mut kinds: Vec<_> = self.kinds.into_values().collect();
        kinds.sort_by_key(|kind| (Reverse(kind.count), kind.example.number));
        kinds.truncate(KINDS_SHOWN);
        for part in kinds.iter_mut().flat_map(|kind| &mut kind.parts) {
            part.reasons.sort_by_key(|_, count| Reverse(*count));
        }
        Stalls { count: self.count, kinds }
    }
}

fn reasons(noop: &str) -> IndexSet<String> {
    #[derive(Default, Deserialize)]
    struct Detail {
        holds: Vec<Hold>,
    }
    let Detail { holds } = serde_json::from_str(noop).unwrap_or_default();
    holds.iter().map(ToString::to_string).chain(holds.is_empty().then(String::new)).collect()
}
