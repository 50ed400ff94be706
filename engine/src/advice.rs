//! What the evolution graph says to one role in one state, by name.

use indexmap::IndexMap;
use serde::Serialize;
use smol_str::SmolStr;

use crate::commitment::CommitmentState;
use crate::enactment::{Enactment, Obligation};
use crate::graph::{Child, Choice, Graph};
use crate::ids::{CommitmentId, OutcomeId, RoleId};
use crate::machine::Remainder;
use crate::value::Typed;

#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub role: SmolStr,
    pub facts: Vec<SmolStr>,
    pub commitments: IndexMap<SmolStr, CommitmentState>,
    /// The enabled messages, whoever sends them.
    pub enabled: Vec<SmolStr>,
    pub live: Vec<SmolStr>,
    /// What remains of each live outcome.
    pub residuals: IndexMap<SmolStr, Remainder>,
    pub children: Vec<Prospect>,
    /// Pairs of children, the preferred one first.
    pub edges: Vec<(SmolStr, SmolStr)>,
    pub best: Vec<SmolStr>,
    pub choice: Choice,
    pub owes: Vec<Obligation>,
    pub claims: Vec<Obligation>,
}

/// One child of the state: an enabled message, a timeout or `end`.
#[derive(Clone, Debug, Serialize)]
pub struct Prospect {
    pub name: SmolStr,
    pub sender: Option<SmolStr>,
    pub fields: Vec<Typed>,
    /// The outcomes that are live after it; for `end`, those earned.
    pub live: Vec<SmolStr>,
    pub best: bool,
}

impl Enactment {
    pub fn advise(&self, graph: &Graph, role: RoleId) -> Advice {
        let (protocol, node) = (graph.protocol(), self.node(graph));
        let name = |child: &Child| child.step.name(protocol);
        let outcome = |outcome: OutcomeId| protocol.outcomes()[outcome].clone();
        let children = node.children();
        let states = protocol.commitments().iter().enumerate();
        let edges = children.iter().flat_map(|better| {
            let worse = children.iter().filter(|worse| better.is_preferred_to(worse, protocol));
            worse.map(|worse| (name(better), name(worse)))
        });
        let prospects = children.iter().map(|child| Prospect {
            name: name(child),
            sender: child.sender.map(|sender| protocol.roles()[sender].clone()),
            fields: child
                .message()
                .map_or_else(Vec::new, |message| protocol.messages()[message].fields.clone()),
            live: child.live().map(outcome).collect(),
            best: child.is_best,
        });
        Advice {
            role: protocol.roles()[role].clone(),
            facts: self.facts(protocol),
            commitments: states
                .map(|(at, each)| {
                    (each.name.clone(), self.state_of(protocol, CommitmentId::new(at)))
                })
                .collect(),
            enabled: children.iter().filter(|child| child.sender.is_some()).map(name).collect(),
            live: node.live().map(outcome).collect(),
            residuals: node
                .live()
                .map(|live| (outcome(live), self.residual(protocol, live)))
                .collect(),
            children: prospects.collect(),
            edges: edges.collect(),
            best: node.best().map(name).collect(),
            choice: node.choice(role),
            owes: self.owed_by(protocol, role),
            claims: self.claimable_by(protocol, role),
        }
    }
}
