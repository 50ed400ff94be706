//! Enactments that ended badly, grouped by how they stood.

use std::cmp::Reverse;
use std::mem::{Discriminant, discriminant};

use handsel_agents::journal::Standing;
use handsel_agents::{Ending, Hold};
use handsel_engine::{CommitmentId, CommitmentState, RoleId, Roles};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Deserialize;
use smol_str::SmolStr;

use super::Specimen;

const KINDS_COUNTED: usize = 1_000;
const KINDS_SHOWN: usize = 8;
const REASONS_COUNTED: usize = 32;

/// Enactments that ended alike: with the same debts, the same constraints unmet, and the same
/// roles waiting for each other.
#[derive(Clone, Debug)]
pub struct Stall {
    pub count: u64,
    /// The first of them to end.
    pub example: Specimen,
    pub protocol: SmolStr,
    pub ending: String,
    pub is_complete: bool,
    /// The commitments left detached, each with its terms.
    pub detached: Vec<(SmolStr, String)>,
    pub unmet_constraints: Vec<String>,
    pub parts: Vec<Part>,
}

/// One role's part in a kind of stall.
#[derive(Clone, Debug)]
pub struct Part {
    pub role: SmolStr,
    pub waits_for: Vec<SmolStr>,
    /// Whether it had an enabled message.
    pub could_move: bool,
    /// If so, the reasons of its last Noop, with how many enactments gave them. The commonest
    /// come first. An empty reason says that no Noop was recorded since it last acted.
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
    detached: Vec<CommitmentId>,
    unmet_constraints: Vec<String>,
    awaited: Vec<Roles>,
    senders: Roles,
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
        let owed = enactment.instances(protocol).filter(|it| it.1 == CommitmentState::Detached);
        let likeness = Likeness {
            edition,
            ending: discriminant(ending),
            is_complete: node.is_final() && node.end().is_some(),
            detached: owed.map(|(id, ..)| id).collect(),
            unmet_constraints: enactment.unmet_constraints(protocol),
            awaited: roles.clone().map(|role| enactment.awaited_by(graph, role)).collect(),
            senders: node.senders(),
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
            detached: (likeness.detached.iter())
                .map(|id| (protocol.commitments()[*id].name.clone(), protocol.terms(*id)))
                .collect(),
            unmet_constraints: likeness.unmet_constraints.clone(),
            parts: roles
                .map(|role| Part {
                    role: protocol.roles()[role].clone(),
                    waits_for: protocol.role_names(likeness.awaited[role]),
                    could_move: likeness.senders.contains(role),
                    reasons: IndexMap::default(),
                })
                .collect(),
        });
        stall.count += 1;
        for (part, noop) in stall.parts.iter_mut().zip(noops).filter(|(part, _)| part.could_move) {
            let reason = reason(noop);
            if part.reasons.len() < REASONS_COUNTED || part.reasons.contains_key(&reason) {
                *part.reasons.entry(reason).or_default() += 1;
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

fn reason(noop: &str) -> String {
    #[derive(Default, Deserialize)]
    struct Detail {
        holds: Vec<Hold>,
    }
    let Detail { holds } = serde_json::from_str(noop).unwrap_or_default();
    holds.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
