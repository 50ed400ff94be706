//! A protocol together with the agents that can play it.

use std::ops::Range;
use std::sync::Arc;

use handsel_engine::{Graph, Protocol, RoleId, Roles};
use handsel_policies::Party;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::journal::Plan;
use crate::refused::Refused;
use crate::rules::Conduct;

/// What one agent does in an edition.
#[derive(Default)]
pub(crate) struct Part {
    pub roles: Roles,
    /// `None` for an agent without rules.
    pub conduct: Option<Conduct>,
}

/// Who plays each role.
pub(crate) struct Cast {
    pub parties: SmallVec<[Party; 2]>,
    /// The roles played by agents that have rules, and by agents that have none.
    pub with_rules: Roles,
    pub without_rules: Roles,
}

impl Cast {
    fn new(parties: SmallVec<[Party; 2]>, parts: &[Part]) -> Arc<Self> {
        let roles = |has_rules: bool| {
            let fits = |agent: u32| parts[agent as usize].conduct.is_some() == has_rules;
            let positions =
                (0..parties.len()).filter(|role| parties[*role].agent.is_some_and(fits));
            positions.map(RoleId::new).collect()
        };
        Arc::new(Self { with_rules: roles(true), without_rules: roles(false), parties })
    }

    /// For a role that is known to have one.
    #[inline(always)]
    pub fn agent(&self, role: RoleId) -> u32 {
        self.parties[role.index()].agent.unwrap_or(0)
    }
}

pub(crate) struct Edition {
    pub protocol: Arc<Protocol>,
    graph: Mutex<Graph>,
    /// By the agent's place among the host's, up to the last that it has.
    pub parts: Vec<Part>,
    pub agents_by_name: FxHashMap<SmolStr, u32>,
    /// The agents among whom a schedule's matchmaker picks.
    pub crowd: Range<u32>,
    /// Who plays each role unless a start says otherwise.
    pub cast: Arc<Cast>,
}

impl Edition {
    pub fn new(
        graph: Graph,
        parts: Vec<Part>,
        agents_by_name: FxHashMap<SmolStr, u32>,
        parties: Vec<Party>,
    ) -> Self {
        let (protocol, cast) = (graph.protocol().clone(), Cast::new(parties.into(), &parts));
        Self { protocol, graph: Mutex::new(graph), parts, agents_by_name, crowd: 0..0, cast }
    }

    /// With every role played from outside, for enactments that are only looked at.
    pub fn bare(graph: Graph, plan: &Plan) -> Self {
        let usual =
            |role: &SmolStr| plan.cast.get(role).and_then(Option::as_ref).unwrap_or(role).clone();
        let parties = graph
            .protocol()
            .roles()
            .iter()
            .map(|role| Party { name: usual(role), agent: None })
            .collect();
        Self::new(graph, Vec::new(), FxHashMap::default(), parties)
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
    ) -> Result<Option<Arc<Cast>>, Refused> {
        self.cast_among(players.into_iter().map(|(role, name)| {
            let agent = self.agents_by_name.get(&name).copied();
            (role, name, agent)
        }))
    }

    /// The same, where it is known which agent each name is.
    pub fn cast_among(
        &self,
        players: impl IntoIterator<Item = (RoleId, SmolStr, Option<u32>)>,
    ) -> Result<Option<Arc<Cast>>, Refused> {
        let mut parties = self.cast.parties.clone();
        let cast = parties.as_mut_slice();
        for (role, name, agent) in players {
            cast[role].agent = match agent {
                Some(agent) if self.parts[agent as usize].roles.contains(role) => Some(agent),
                Some(_) => {
                    let role = self.protocol.roles()[role].clone();
                    return Err(Refused::Miscast { role, agent: name });
                }
                None => self.cast.parties[role.index()].agent,
            };
            cast[role].name = name;
        }
        Ok((parties != self.cast.parties).then(|| Cast::new(parties, &self.parts)))
    }
}
