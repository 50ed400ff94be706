//! Working out which agents an edition has, and who plays what.

use std::sync::Arc;

use handsel_engine::rules::Script;
use handsel_engine::{Graph, Protocol, RoleId, Roles, Source, Unknown, Value};
use handsel_policies::{Party, Policy};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::builder::BuildError;
use super::company::{Company, Member, other_columns};
use super::written::Agent;
use crate::beliefs::{Beliefs, Edit};
use crate::edition::{Edition, Part};
use crate::journal::{AgentPlan, Plan};
use crate::refused::Refused;
use crate::rules::Conduct;

#[derive(Default)]
pub(super) struct Casting {
    pub agents: Vec<Agent>,
    /// Roles, each with its agent, or none if it is played from outside. The last word counts.
    pub roles: Vec<(SmolStr, Option<SmolStr>)>,
    pub policies: Vec<(SmolStr, Arc<dyn Policy>)>,
    pub default_policy: Option<Arc<dyn Policy>>,
    pub makes_up_answers: bool,
}

/// One edition's agents, as they are gathered.
struct Troupe<'a> {
    protocol: &'a Protocol,
    company: &'a mut Company,
    /// Only the latest edition gives agents their first beliefs.
    is_latest: bool,
    plans: Vec<AgentPlan>,
    parts: Vec<Part>,
    by_name: FxHashMap<SmolStr, u32>,
}

impl Casting {
    pub fn of(plan: &Plan) -> Self {
        let (agents, roles) =
            (plan.agents.iter().cloned().map(Agent::of), plan.cast.clone().into_iter());
        Self {
            agents: agents.collect(),
            roles: roles.collect(),
            makes_up_answers: true,
            ..Self::default()
        }
    }

    /// Takes over the agents, parameters and cast of a plan, where they fit and nothing else is
    /// said.
    pub fn inherit(&mut self, plan: &Plan, protocol: &Protocol) {
        for old in plan.agents.iter().filter(|old| {
            script(protocol, old).is_ok_and(|it| roles(protocol, old, it.as_deref()).is_ok())
        }) {
            match self.agents.iter_mut().find(|agent| agent.plan.name == old.name) {
                Some(Agent { plan, .. })
                    if plan.declaration == old.declaration && plan.items == old.items =>
                {
                    plan.parameters = old
                        .parameters
                        .clone()
                        .into_iter()
                        .chain(plan.parameters.drain(..))
                        .collect();
                }
                Some(_) => {}
                None => self.agents.push(Agent::of(old.clone())),
            }
        }
        let has = |name: &SmolStr| self.agents.iter().any(|agent| agent.plan.name == *name);
        let cast = plan
            .cast
            .iter()
            .filter(|(role, agent)| protocol.role(role).is_ok() && agent.as_ref().is_some_and(has));
        let cast: Vec<_> = cast.map(|(role, agent)| (role.clone(), agent.clone())).collect();
        self.roles.splice(..0, cast);
    }

    pub fn edition(
        &self,
        graph: Graph,
        company: &mut Company,
        is_latest: bool,
    ) -> Result<(Edition, Plan), BuildError> {
        let protocol = &**graph.protocol();
        let (plans, parts, by_name) = Default::default();
        let mut troupe = Troupe { protocol, company, is_latest, plans, parts, by_name };
        for agent in &self.agents {
            let position = troupe.add(agent)?;
            troupe.company.members[position as usize].is_wanted |= is_latest && !agent.is_inherited;
        }
        for script in protocol.scripts() {
            if !troupe.by_name.contains_key(&script.name) {
                troupe.add(&Agent::declared(&script.name))?;
            }
        }
        self.roles.iter().try_for_each(|(role, _)| protocol.role(role).map(drop))?;
        let cast =
            (0..protocol.roles().len()).map(|role| self.player(RoleId::new(role), &mut troupe));
        let cast: Vec<Party> = cast.collect::<Result<_, _>>()?;
        for (name, policy) in &self.policies {
            match troupe.agent_or_player(&cast, name) {
                Ok(agent) => troupe.company.members[agent as usize].policy = Some(policy.clone()),
                Err(error) => troupe.company.unplaced.push((name.clone(), error)),
            }
        }
        for plan in &mut troupe.plans {
            let is_given = self.default_policy.is_some()
                || troupe.company.members[&plan.name].policy.is_some();
            plan.has_policy = is_given && !self.makes_up_answers;
        }
        let usual = cast.iter().map(|party| party.agent.map(|_| party.name.clone()));
        let plan = Plan::new(
            protocol,
            troupe.plans,
            protocol.roles().iter().cloned().zip(usual).collect(),
            self.makes_up_answers,
        );
        let (parts, by_name) = (troupe.parts, troupe.by_name);
        Ok((Edition::new(graph, parts, by_name, cast), plan))
    }

    fn player(&self, role: RoleId, troupe: &mut Troupe<'_>) -> Result<Party, BuildError> {
        let role_name = &troupe.protocol.roles()[role];
        let plays =
            |name: &SmolStr| troupe.parts[troupe.by_name[name] as usize].roles.contains(role);
        let known = troupe.plans.iter().map(|plan| &plan.name);
        let name =
            match self.roles.iter().rfind(|(name, _)| name == role_name).map(|(_, agent)| agent) {
                Some(None) => return Ok(Party { name: role_name.clone(), agent: None }),
                Some(Some(name)) if troupe.by_name.contains_key(name) && !plays(name) => {
                    return Err(
                        Refused::Miscast { role: role_name.clone(), agent: name.clone() }.into()
                    );
                }
                Some(Some(name)) if troupe.by_name.contains_key(name) => Some(name.clone()),
                Some(Some(name)) if name != role_name => {
                    return Err(Unknown::new(
                        "agent",
                        name,
                        known.chain([role_name]).map(SmolStr::as_str),
                    )
                    .into());
                }
                Some(Some(_)) => None,
                None => known.into_iter().find(|name| plays(name)).cloned(),
            };
        let agent = match &name {
            Some(name) => troupe.by_name[name],
            None => troupe.add(&Agent::new(role_name).plays(role_name))?,
        };
        troupe.company.members[agent as usize].is_wanted |= troupe.is_latest;
        Ok(Party { name: name.unwrap_or_else(|| role_name.clone()), agent: Some(agent) })
    }
}

impl Troupe<'_> {
    fn add(&mut self, Agent { plan, rows, policy, .. }: &Agent) -> Result<u32, BuildError> {
        let new = || Member {
            policy: policy.clone(),
            beliefs: Beliefs::of(plan.name.clone()),
            asking: None,
            is_wanted: false,
            had_policy: false,
        };
        let entry = self.company.members.entry(plan.name.clone());
        let (position, member) = (entry.index(), entry.or_insert_with(new));
        if self.by_name.insert(plan.name.clone(), position as u32).is_some() {
            return Err(fault(plan, "is added twice; give one of them another name"));
        }
        let script = script(self.protocol, plan)?;
        let roles = roles(self.protocol, plan, script.as_deref())?;
        let mut rules = script.iter().flat_map(|script| &script.rules);
        let asking = rules.find(|rule| rule.question.is_some() || !rule.parameters.is_empty());
        member.asking = member.asking.take().or(asking.map(|rule| rule.name.clone()));
        let beliefs = &mut member.beliefs;
        let conduct =
            script.map(|script| conduct(self.protocol, plan, script, beliefs)).transpose()?;
        if let Some((name, _)) = plan.parameters.first().filter(|_| conduct.is_none()) {
            return Err(Unknown::new("parameter", name, []).into());
        }
        if let Some(conduct) = conduct.as_ref().filter(|_| self.is_latest) {
            let first = conduct
                .initial_beliefs()
                .map_err(|why| fault(plan, &format!("has no first beliefs: {why}")))?;
            beliefs.apply(first, None);
        }
        for (belief, row) in rows {
            let table = beliefs.table(belief)?;
            beliefs.apply(vec![Edit::Add(table, beliefs.row(table, row)?)], None);
        }
        self.parts.resize_with(self.parts.len().max(position + 1), Part::default);
        self.parts[position] = Part { roles, conduct };
        self.plans.push(plan.clone());
        Ok(position as u32)
    }

    fn agent_or_player(&self, cast: &[Party], name: &SmolStr) -> Result<u32, BuildError> {
        match (self.by_name.get(name), self.protocol.role(name)) {
            (Some(agent), _) => Ok(*agent),
            (None, Ok(role)) => {
                cast[role].agent.ok_or(BuildError::PolicyForOutside { role: name.clone() })
            }
            (None, Err(_)) => {
                let roles =
                    self.protocol.roles().iter().filter(|role| !self.by_name.contains_key(*role));
                let known = self.plans.iter().map(|plan| &plan.name).chain(roles);
                Err(Unknown::new("agent or role", name, known.map(SmolStr::as_str)).into())
            }
        }
    }
}

fn fault(agent: &AgentPlan, fault: &str) -> BuildError {
    BuildError::Agent { agent: agent.name.clone(), fault: fault.to_owned() }
}

fn roles(
    protocol: &Protocol,
    agent: &AgentPlan,
    script: Option<&Script>,
) -> Result<Roles, Unknown> {
    script.map_or_else(
        || agent.roles.iter().map(|role| protocol.role(role)).collect(),
        |script| Ok(script.roles),
    )
}

fn script(protocol: &Protocol, agent: &AgentPlan) -> Result<Option<Arc<Script>>, BuildError> {
    let Some(declared) = &agent.declaration else {
        if agent.roles.is_empty() {
            return Err(fault(agent, "plays no role"));
        }
        // Its own name need not be one that the language allows.
        let text = || {
            format!(
                "agent Built plays {} {{\n  {}\n}}\n",
                agent.roles.join(", "),
                agent.items.join("\n  ")
            )
        };
        let source = || Source::new(format!("<agent {}>", agent.name), text());
        let script = (!agent.items.is_empty()).then(|| protocol.compile_agent(source()));
        return Ok(script.transpose()?.map(Arc::new));
    };
    if !agent.roles.is_empty() || !agent.items.is_empty() {
        return Err(fault(
            agent,
            "is declared in a file, and takes its roles and rules from there",
        ));
    }
    let names = protocol.scripts().iter().map(|script| script.name.as_str());
    let script = protocol.scripts().iter().find(|script| script.name == *declared);
    Ok(Some(script.ok_or_else(|| Unknown::new("agent", declared, names))?.clone()))
}

fn conduct(
    protocol: &Protocol,
    agent: &AgentPlan,
    script: Arc<Script>,
    beliefs: &mut Beliefs,
) -> Result<Conduct, BuildError> {
    let mut parameters: Vec<_> =
        script.parameters.iter().map(|(_, default)| default.clone()).collect();
    for (name, value) in &agent.parameters {
        let position = script.parameter(name)?;
        parameters[position] =
            Value::from_json(value, script.parameters[position].0.ty).map_err(|error| {
                Refused::Value { owner: agent.name.clone(), name: name.clone(), error }
            })?;
    }
    let tables = script.beliefs.iter().map(|belief| {
        beliefs.declare(belief).ok_or_else(|| {
            other_columns(&agent.name, &belief.name, &crate::beliefs::columns(belief))
        })
    });
    let tables = tables.collect::<Result<_, _>>()?;
    Ok(Conduct::new(protocol, script, parameters, tables))
}
