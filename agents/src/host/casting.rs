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
use crate::circumstances::Circumstances;
use crate::edition::{Edition, Part};
use crate::journal::{AgentPlan, Plan};
use crate::refused::Refused;
use crate::rules::{Conduct, Wiring};

#[derive(Default)]
pub(super) struct Casting {
    pub agents: Vec<Agent>,
    pub crowd: Option<Box<dyn Iterator<Item = Agent> + Send>>,
    /// Roles, each with its agent, or none if it is played from outside. The last word counts.
    pub roles: Vec<(SmolStr, Option<SmolStr>)>,
    pub policies: Vec<(SmolStr, Arc<dyn Policy>)>,
    pub default_policy: Option<Arc<dyn Policy>>,
    pub default_circumstances: Option<Arc<Circumstances>>,
    pub makes_up_answers: bool,
    /// Whether the plan is to list the agents, as a journal needs it to.
    pub keeps_plans: bool,
}

/// One edition's agents, as they are gathered.
struct Troupe<'a> {
    protocol: &'a Protocol,
    company: &'a mut Company,
    /// Only the latest edition gives agents their first beliefs.
    is_latest: bool,
    plans: Option<Vec<AgentPlan>>,
    /// The agents' places in the company, in the order in which they were added.
    order: Vec<u32>,
    /// For the agents that follow one declaration to share.
    wirings: Vec<(Arc<Script>, Arc<Wiring>)>,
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
        &mut self,
        graph: Graph,
        company: &mut Company,
        is_latest: bool,
    ) -> Result<(Edition, Plan), BuildError> {
        let protocol = &**graph.protocol();
        let (plans, (order, wirings, parts, by_name)) =
            (self.keeps_plans.then(Vec::new), Default::default());
        let mut troupe =
            Troupe { protocol, company, is_latest, plans, order, wirings, parts, by_name };
        for agent in &self.agents {
            let position = troupe.add(agent)?;
            troupe.company.members[position as usize].is_wanted |= is_latest && !agent.is_inherited;
        }
        let first = troupe.company.members.len() as u32;
        if let Some(mut crowd) = self.crowd.take() {
            troupe.reserve(crowd.size_hint().0);
            crowd.try_for_each(|agent| {
                troupe.add(&agent).map(|it| troupe.company.members[it as usize].is_wanted = true)
            })?;
        }
        let crowd = first..troupe.company.members.len() as u32;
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
        for plan in troupe.plans.iter_mut().flatten() {
            let is_given = self.default_policy.is_some()
                || troupe.company.members[&plan.name].policy.is_some();
            plan.has_policy = is_given && !self.makes_up_answers;
        }
        let usual = cast.iter().map(|party| party.agent.map(|_| party.name.clone()));
        let plan = Plan::new(
            &graph,
            troupe.plans.unwrap_or_default(),
            protocol.roles().iter().cloned().zip(usual).collect(),
            self.makes_up_answers,
        );
        let (parts, by_name) = (troupe.parts, troupe.by_name);
        let mut edition = Edition::new(graph, parts, by_name, cast);
        edition.crowd = crowd;
        Ok((edition, plan))
    }

    fn player(&self, role: RoleId, troupe: &mut Troupe<'_>) -> Result<Party, BuildError> {
        let role_name = &troupe.protocol.roles()[role];
        let plays =
            |name: &SmolStr| troupe.parts[troupe.by_name[name] as usize].roles.contains(role);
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
                        troupe.names().chain([role_name]).map(SmolStr::as_str),
                    )
                    .into());
                }
                Some(Some(_)) => None,
                None => troupe.names().find(|name| plays(name)).cloned(),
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
    fn names(&self) -> impl Iterator<Item = &SmolStr> {
        let name = |place: &u32| self.company.members.get_index(*place as usize);
        self.order.iter().filter_map(name).map(|(name, _)| name)
    }

    fn reserve(&mut self, more: usize) {
        // Room is left for the declared and default agents, or the last of them would double it.
        let more = more + self.protocol.scripts().len() + self.protocol.roles().len();
        self.company.members.reserve(more);
        self.by_name.reserve(more);
        self.parts.reserve(more);
    }

    fn add(&mut self, agent: &Agent) -> Result<u32, BuildError> {
        let Agent { plan, rows, .. } = agent;
        let new = || Member {
            policy: agent.policy.clone(),
            groups: agent.groups.clone(),
            circumstances: agent.circumstances.clone(),
            beliefs: None,
            has_rules: false,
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
        member.has_rules |= script.is_some();
        let mut none = Beliefs::default();
        let beliefs = match script.as_ref().is_some_and(|script| !script.beliefs.is_empty()) {
            true => member
                .beliefs
                .get_or_insert_with(|| Box::new(Beliefs::of(plan.name.clone()).into()))
                .get_mut(),
            false => &mut none,
        };
        let follow = |script| conduct(self.protocol, plan, script, beliefs, &mut self.wirings);
        let conduct = script.map(follow).transpose()?;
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
        self.plans.iter_mut().for_each(|plans| plans.push(plan.clone()));
        self.order.push(position as u32);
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
                let known = self.names().chain(roles);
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
    wirings: &mut Vec<(Arc<Script>, Arc<Wiring>)>,
) -> Result<Conduct, BuildError> {
    let mut parameters: Box<[_]> =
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
    let tables: Vec<_> = tables.collect::<Result<_, _>>()?;
    let known =
        wirings.iter().find(|(it, wiring)| Arc::ptr_eq(it, &script) && wiring.tables == tables);
    let wiring = known.map(|(_, wiring)| wiring.clone()).unwrap_or_else(|| {
        let wiring = Arc::new(Wiring::new(protocol, &script, tables));
        // An agent that is written in Rust has a script of its own.
        wirings.extend(agent.declaration.as_ref().map(|_| (script.clone(), wiring.clone())));
        wiring
    });
    Ok(Conduct { script, parameters, wiring })
}
