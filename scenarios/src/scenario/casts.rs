//! The combinations of agents that a scenario can bring together.

use handsel_analysis::{Cast, OverBudget, Player};
use handsel_engine::RoleId;

use super::Model;
use super::population::{Kind, script};

const MOST_CASTS: usize = 256;

impl Model {
    /// Kinds count as one if they follow the same agent, with the same beliefs.
    pub fn casts(&self) -> Result<Vec<Cast>, OverBudget> {
        let mut casts = vec![Vec::new()];
        for (role, usual) in Cast::usual(self.protocol()).0.into_iter().enumerate() {
            let players = self.players(RoleId::new(role), usual);
            if casts.len() * players.len() > MOST_CASTS {
                return Err(OverBudget::Listed { limit: MOST_CASTS, things: "casts" });
            }
            let longer = |cast: &Vec<_>| {
                Vec::from_iter(
                    players.iter().map(|it| [&cast[..], std::slice::from_ref(it)].concat()),
                )
            };
            casts = casts.iter().flat_map(longer).collect();
        }
        Ok(casts.into_iter().map(Cast).collect())
    }

    fn players(&self, role: RoleId, usual: Option<Player>) -> Vec<Option<Player>> {
        let protocol = self.protocol();
        if let Some(agent) = self.written.cast.get(protocol.roles()[role].as_str()) {
            let script = script(protocol, agent).ok().cloned();
            return vec![script.map(|script| Player { script, believes: Vec::new() })];
        }
        let from = self.meetings.pools(role);
        let kinds = self.populations.iter().flat_map(|population| {
            let is_picked =
                move |kind: &&Kind| from.contains(&population.name) || from.contains(&kind.name);
            population.kinds.iter().filter(is_picked).filter(|kind| kind.count > 0)
        });
        let mut players = Vec::<Option<Player>>::new();
        for kind in kinds {
            let player = kind.script.clone().map(|script| Player {
                believes: kind
                    .rows
                    .iter()
                    .filter_map(|(belief, _)| script.belief(belief).ok())
                    .collect(),
                script,
            });
            let key = |it: &Option<Player>| {
                it.as_ref().map(|it| (it.script.name.clone(), it.believes.clone()))
            };
            if players.iter().all(|known| key(known) != key(&player)) {
                players.push(player);
            }
        }
        if players.is_empty() { vec![usual] } else { players }
    }
}
