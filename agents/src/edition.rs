//! A protocol together with the agents that can play it.

use std::sync::Arc;

use handsel_engine::{Graph, Lapse, Protocol, RoleId, Roles};
use handsel_policies::Party;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::refused::Refused;
use crate::rules::Conduct;

/// What one agent does in an edition.
pub(crate) struct Part {
    pub roles: Roles,
    /// `None` for an agent without rules.
    pub conduct: Option<Conduct>,
}

pub(crate) struct Edition {
    pub protocol: Arc<Protocol>,
    graph: Mutex<Graph>,
    /// By the agent's place among the host's.
    pub parts: Vec<Part>,
    pub agents_by_name: FxHashMap<SmolStr, u32>,
    /// Who plays each role unless a start says otherwise.
    pub cast: Arc<[Party]>,
    /// Whether deadlines or rules make the exact time of a move matter.
    pub is_timed: bool,
}

impl Edition {
    pub fn new(
        graph: Graph,
        parts: Vec<Part>,
        agents_by_name: FxHashMap<SmolStr, u32>,
        cast: Arc<[Party]>,
    ) -> Self {
        let protocol = graph.protocol().clone();
        let mut deadlines = protocol.commitments().iter().flat_map(|commitment| {
            [Lapse::Expiry, Lapse::Violation].map(|lapse| commitment.deadline(lapse))
        });
        let is_timed = deadlines.any(|deadline| deadline.is_some())
            || parts.iter().any(|part| part.conduct.is_some());
        Self { protocol, graph: Mutex::new(graph), parts, agents_by_name, cast, is_timed }
    }

    /// A view of the evolution graph, for one task to use.
    pub fn view(&self) -> Graph {
        let mut graph = self.graph.lock();
        graph.refresh();
        graph.clone()
    }

    #[inline]
    pub fn conduct(&self, party: &Party) -> Option<&Conduct> {
        self.parts[party.agent? as usize].conduct.as_ref()
    }

    /// The cast with these players. A name that is no agent's is taken by the role's usual player.
    pub fn cast_with(
        &self,
        players: impl IntoIterator<Item = (RoleId, SmolStr)>,
    ) -> Result<Option<Arc<[Party]>>, Refused> {
        let mut cast = self.cast.to_vec();
        for (role, name) in players {
            cast[role].agent = match self.agents_by_name.get(&name) {
                Some(agent) if self.parts[*agent as usize].roles.contains(role) => Some(*agent),
                Some(_) => {
                    let role = self.protocol.roles()[role].clone();
                    return Err(Refused::Miscast { role, agent: name });
                }
                None => self.cast[role].agent,
            };
            cast[role].name = name;
        }
        Ok((cast != *self.cast).then(|| cast.into()))
    }
}
