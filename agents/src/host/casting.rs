//! Working out which agents a host has, who plays what, and under which policy.

use std::sync::Arc;

use handsel_engine::rules::Script;
use handsel_engine::{Graph, Protocol, RoleId, Roles, Source, Unknown, Value};
use handsel_policies::{Answer, Party, Policy, Situation, Usual};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::builder::BuildError;
use super::written::Agent;
use crate::agent::Resident;
use crate::beliefs::{Beliefs, Edit};
use crate::edition::{Edition, Part};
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

struct Member {
    agent: Agent,
    part: Part,
    beliefs: Beliefs,
}

impl Casting {
    pub fn resolve(self, graph: Graph) -> Result<(Edition, Vec<Resident>), BuildError> {
        let protocol = graph.protocol();
        let mut company = Company::default();
        let added = self.agents.len();
        for agent in &self.agents {
            company.add(protocol, agent.clone())?;
        }
        for script in protocol.scripts() {
            if !company.by_name.contains_key(&script.name) {
                company.add(protocol, Agent::declared(&script.name))?;
            }
        }
        self.roles.iter().try_for_each(|(role, _)| protocol.role(role).map(drop))?;
        let roles = (0..protocol.roles().len()).map(RoleId::new);
        let cast = roles.map(|role| self.player(protocol, role, &mut company));
        let cast: Vec<Party> = cast.collect::<Result<_, _>>()?;
        for (name, policy) in &self.policies {
            let agent = company.agent_or_player(protocol, &cast, name)?;
            company.members[agent as usize].agent.policy = Some(policy.clone());
        }
        let (mut parts, mut residents) = (Vec::new(), Vec::new());
        for (position, Member { agent, part, beliefs }) in company.members.into_iter().enumerate() {
            let is_wanted =
                position < added || cast.iter().any(|it| it.agent == Some(position as u32));
            let script = part.conduct.as_ref().map(|conduct| &*conduct.script);
            let own = agent.policy.or_else(|| self.default_policy.clone());
            let chooses = own.is_some();
            let policy =
                own.map_or_else(|| self.usual_policy(&agent.name, script, is_wanted), Ok)?;
            let believes = script.is_some_and(|script| !script.beliefs.is_empty());
            residents.push(Resident::new(policy, chooses, believes.then_some(beliefs)));
            parts.push(part);
        }
        Ok((Edition::new(graph, parts, company.by_name, cast), residents))
    }

    fn player(
        &self,
        protocol: &Protocol,
        role: RoleId,
        company: &mut Company,
    ) -> Result<Party, BuildError> {
        let role_name = &protocol.roles()[role];
        let plays = |member: &Member| member.part.roles.contains(role);
        let agent =
            match self.roles.iter().rfind(|(name, _)| name == role_name).map(|(_, agent)| agent) {
                Some(None) => return Ok(Party { name: role_name.clone(), agent: None }),
                Some(Some(name)) if name != role_name || company.by_name.contains_key(name) => {
                    let known = company.members.iter().map(|member| member.agent.name.as_str());
                    let unknown = || Unknown::new("agent", name, known.chain([role_name.as_str()]));
                    let agent = *company.by_name.get(name).ok_or_else(unknown)?;
                    if !plays(&company.members[agent as usize]) {
                        return Err(Refused::Miscast {
                            role: role_name.clone(),
                            agent: name.clone(),
                        }
                        .into());
                    }
                    Some(agent)
                }
                Some(Some(_)) => None,
                None => company.members.iter().position(plays).map(|position| position as u32),
            };
        let agent = agent
            .map_or_else(|| company.add(protocol, Agent::new(role_name).plays(role_name)), Ok)?;
        Ok(Party { name: company.members[agent as usize].agent.name.clone(), agent: Some(agent) })
    }

    fn usual_policy(
        &self,
        agent: &SmolStr,
        script: Option<&Script>,
        is_wanted: bool,
    ) -> Result<Arc<dyn Policy>, BuildError> {
        let mut rules = script.iter().flat_map(|script| &script.rules);
        let asking = rules.find(|rule| rule.question.is_some() || !rule.parameters.is_empty());
        match asking.filter(|_| !self.makes_up_answers) {
            None => Ok(Arc::new(Usual)),
            Some(rule) if is_wanted => {
                Err(BuildError::NoPolicy { agent: agent.clone(), rule: rule.name.clone() })
            }
            // It plays only if a start names it.
            Some(_) => Ok(Arc::new(|_: &Situation<'_>| Answer::noop().because("it has no policy"))),
        }
    }
}

#[derive(Default)]
struct Company {
    members: Vec<Member>,
    by_name: FxHashMap<SmolStr, u32>,
}

impl Company {
    fn add(&mut self, protocol: &Protocol, agent: Agent) -> Result<u32, BuildError> {
        let position = self.members.len() as u32;
        if self.by_name.insert(agent.name.clone(), position).is_some() {
            return Err(fault(&agent, "is added twice; give one of them another name"));
        }
        let mut beliefs = Beliefs::default();
        let conduct =
            script(protocol, &agent)?.map(|script| conduct(protocol, &agent, script, &mut beliefs));
        let conduct = conduct.transpose()?;
        let roles = match &conduct {
            Some(conduct) => conduct.script.roles,
            None => {
                agent.roles.iter().map(|role| protocol.role(role)).collect::<Result<Roles, _>>()?
            }
        };
        if let Some((name, _)) = agent.parameters.first().filter(|_| conduct.is_none()) {
            return Err(Unknown::new("parameter", name, []).into());
        }
        for (belief, row) in &agent.rows {
            let table = beliefs.table(belief)?;
            beliefs.apply(vec![Edit::Add(table, beliefs.row(table, row)?)], None);
        }
        self.members.push(Member { agent, part: Part { roles, conduct }, beliefs });
        Ok(position)
    }

    fn agent_or_player(
        &self,
        protocol: &Protocol,
        cast: &[Party],
        name: &SmolStr,
    ) -> Result<u32, BuildError> {
        match (self.by_name.get(name), protocol.role(name)) {
            (Some(agent), _) => Ok(*agent),
            (None, Ok(role)) => {
                cast[role].agent.ok_or(BuildError::PolicyForOutside { role: name.clone() })
            }
            (None, Err(_)) => {
                let agents = self.members.iter().map(|member| &member.agent.name);
                let roles =
                    protocol.roles().iter().filter(|role| !self.by_name.contains_key(*role));
                Err(Unknown::new("agent or role", name, agents.chain(roles).map(SmolStr::as_str))
                    .into())
            }
        }
    }
}

fn fault(agent: &Agent, fault: &str) -> BuildError {
    BuildError::Agent { agent: agent.name.clone(), fault: fault.to_owned() }
}

fn script(protocol: &Protocol, agent: &Agent) -> Result<Option<Arc<Script>>, BuildError> {
    let Some(declared) = &agent.declaration else {
        if agent.roles.is_empty() {
            return Err(fault(agent, "plays no role"));
        }
        let source = || Source::new(format!("<agent {}>", agent.name), agent.source());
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
    agent: &Agent,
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
    let conduct = Conduct::new(protocol, script, parameters, beliefs);
    let rows = conduct.initial_beliefs();
    beliefs.apply(rows.map_err(|why| fault(agent, &format!("has no first beliefs: {why}")))?, None);
    Ok(conduct)
}
