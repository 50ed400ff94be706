//! A host's agents across its editions: each one's policy and beliefs.

use std::sync::{Arc, OnceLock};

use handsel_policies::{Answer, Policy, Situation, Usual};
use indexmap::{IndexMap, IndexSet};
use parking_lot::Mutex;
use smol_str::SmolStr;

use super::builder::BuildError;
use super::casting::Casting;
use crate::agent::Resident;
use crate::beliefs::{Beliefs, Edit};
use crate::circumstances::Circumstances;
use crate::journal::{JournalError, Plan, StoredBelief};
use crate::record::BeliefChange;

/// An agent across editions: it has one policy and one set of beliefs.
pub(super) struct Member {
    pub policy: Option<Arc<dyn Policy>>,
    pub groups: Option<Arc<[SmolStr; 2]>>,
    pub circumstances: Option<Arc<Circumstances>>,
    /// `None` if it declares none.
    pub beliefs: Option<Box<Mutex<Beliefs>>>,
    pub has_rules: bool,
    /// A rule of its that needs a policy.
    pub asking: Option<SmolStr>,
    /// Whether it was added or cast, and so is sure to play.
    pub is_wanted: bool,
    /// Whether it had a policy in an earlier edition that still has open enactments.
    pub had_policy: bool,
}

#[derive(Default)]
pub(super) struct Company {
    pub members: IndexMap<SmolStr, Member>,
    /// Policies for names that no agent of the latest edition answers to, and why. An earlier one
    /// may.
    pub unplaced: Vec<(SmolStr, BuildError)>,
}

/// An agent, one of its beliefs, that belief's columns, and its rows.
type Unstored = (SmolStr, SmolStr, String, Vec<BeliefChange>);

impl Company {
    pub fn residents(mut self, casting: &Casting) -> Result<Vec<Resident>, BuildError> {
        if let Some((_, error)) = self.unplaced.pop() {
            return Err(error);
        }
        let usual: Arc<dyn Policy> = Arc::new(Usual);
        let mut habitual = IndexSet::new();
        let mut residents = Vec::with_capacity(self.members.len());
        for (agent, member) in self.members {
            let own = member.policy.or_else(|| casting.default_policy.clone());
            let chooses = own.is_some();
            let policy = match (own, member.asking.filter(|_| !casting.makes_up_answers)) {
                (Some(own), _) => own,
                (None, _) if member.had_policy && !member.is_wanted => {
                    let fault = "had a policy, and may have open enactments in the journal; give it one by this name".to_owned();
                    return Err(BuildError::Agent { agent, fault });
                }
                (None, None) => usual.clone(),
                (None, Some(rule)) if member.is_wanted => {
                    return Err(BuildError::NoPolicy { agent, rule });
                }
                // It plays only if a start names it.
                (None, Some(_)) => {
                    Arc::new(|_: &Situation<'_>| Answer::noop().because("it has no policy"))
                }
            };
            let circumstances =
                member.circumstances.or_else(|| casting.default_circumstances.clone());
            let circumstances = circumstances.filter(|it| **it != Circumstances::default());
            let is_habitual =
                !member.has_rules && circumstances.is_none() && policy.depends_only_on_state();
            residents.push(Resident {
                name: agent,
                groups: member.groups,
                habit: is_habitual
                    .then(|| habitual.insert_full(Arc::as_ptr(&policy).addr()).0 as u32),
                policy,
                chooses,
                beliefs: member.beliefs,
                circumstances,
                decisions: OnceLock::new(),
            });
        }
        Ok(residents)
    }

    pub fn has_unplaced_policies(&self) -> bool {
        !self.unplaced.is_empty()
    }

    /// Accepts the policies for an earlier edition's agents and roles, which may no longer play.
    pub fn excuse_policies(&mut self, plan: &Plan) {
        let is_known = |name| {
            plan.agents.iter().any(|agent| agent.name == name)
                || plan.cast.get(&name).is_some_and(Option::is_some)
        };
        self.unplaced.retain(|(name, _)| !is_known(name.clone()));
    }

    /// Gives the agents of an earlier edition, if they have none, the policies for their names or
    /// roles.
    pub fn hand_down(&mut self, policies: &[(SmolStr, Arc<dyn Policy>)], plan: &Plan) {
        for agent in &plan.agents {
            let is_for = |name: &SmolStr| {
                *name == agent.name
                    || plan.cast.get(name).is_some_and(|it| it.as_ref() == Some(&agent.name))
            };
            let member = &mut self.members[&agent.name];
            member.had_policy |= agent.has_policy;
            if member.policy.is_none() && !member.is_wanted {
                member.policy = policies
                    .iter()
                    .rfind(|(name, _)| is_for(name))
                    .map(|(_, policy)| policy.clone());
            }
        }
    }

    /// Replaces the rows of each belief that `stored` knows of. Gives the others.
    pub fn load_beliefs(
        &mut self,
        mut stored: impl FnMut(&str, &str) -> Result<Option<StoredBelief>, JournalError>,
    ) -> Result<Vec<Unstored>, BuildError> {
        let mut unstored = Vec::new();
        for (agent, Member { beliefs, .. }) in &mut self.members {
            let Some(beliefs) = beliefs.as_deref_mut().map(Mutex::get_mut) else { continue };
            for (table, belief, columns) in beliefs.tables().collect::<Vec<_>>() {
                let Some(stored) = stored(agent, &belief)? else {
                    unstored.push((agent.clone(), belief, columns, beliefs.as_additions(table)));
                    continue;
                };
                if stored.columns != columns {
                    return Err(other_columns(agent, &belief, &stored.columns));
                }
                let rows = stored
                    .rows
                    .iter()
                    .map(|row| beliefs.row(table, row).map(|row| Edit::Add(table, row)));
                let edits = [Ok(Edit::Remove(table, Vec::new()))].into_iter().chain(rows);
                beliefs.apply(edits.collect::<Result<_, _>>()?, None);
            }
        }
        Ok(unstored)
    }
}

pub(super) fn other_columns(agent: &SmolStr, belief: &str, columns: &str) -> BuildError {
    let fault = format!(
        "has `{belief}({columns})` in the journal; a belief with other columns needs another name"
    );
    BuildError::Agent { agent: agent.clone(), fault }
}
