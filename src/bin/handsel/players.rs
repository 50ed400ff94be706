//! The flags that say who plays, and how.

use std::sync::Arc;

use anyhow::Context;
use handsel::engine::Unknown;
use handsel::{Agent, Builder, Duration, Policy, PolicyExt, Protocol, Type};
use serde_json::Value as Json;

use crate::policy::{Assigned, Maker, Named};

const POLICY_TIMEOUT: Duration = Duration::seconds(60);

#[derive(clap::Args)]
#[command(next_help_heading = "Players")]
pub struct Players {
    /// A policy for all agents, or for one role or agent
    #[arg(long, value_name = "[WHO=]POLICY")]
    policy: Vec<Assigned>,
    /// How long a policy may take [default: 60s, and no limit for a person]
    #[arg(long, value_name = "DURATION")]
    policy_timeout: Option<Duration>,
    /// The policy to ask when another fails or times out
    #[arg(long, value_name = "POLICY")]
    fallback: Option<Named>,
    /// The agent to play a role; `default` is the default agent
    #[arg(long, value_name = "ROLE=AGENT", value_parser = pair)]
    agent: Vec<(String, String)>,
    /// A value for an agent's parameter
    #[arg(long, value_name = "AGENT.PARAM=VALUE", value_parser = pair)]
    set: Vec<(String, String)>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(left, right)| (left.trim().to_owned(), right.to_owned()))
        .ok_or("`=` is missing")
}

impl Players {
    pub fn asks_a_person(&self) -> bool {
        let mut named = self.policy.iter().map(|assigned| &assigned.policy).chain(&self.fallback);
        named.any(|policy| matches!(policy, Named::Person))
    }

    pub fn cast(&self, protocol: &Protocol, builder: Builder) -> anyhow::Result<Builder> {
        // Each policy gets a limit of its own, inside its fallback.
        let mut builder = builder.make_up_answers().policy_timeout(None);
        for agent in self.agents(protocol)? {
            builder = builder.agent(agent);
        }
        for (role, agent) in &self.agent {
            builder = builder.cast(role, if agent == "default" { role } else { agent });
        }
        let mut maker = Maker::new(protocol);
        let fallback =
            self.fallback.as_ref().map(|named| self.limited(&mut maker, named)).transpose()?;
        for Assigned { to, policy } in &self.policy {
            let mut policy = self.limited(&mut maker, policy)?;
            if let Some(fallback) = &fallback {
                policy = Arc::new(policy.fallback(fallback.clone()));
            }
            builder = match to {
                Some(to) => builder.policy(to, policy),
                None => builder.default_policy(policy),
            };
        }
        Ok(builder)
    }

    fn limited(&self, maker: &mut Maker<'_>, named: &Named) -> anyhow::Result<Arc<dyn Policy>> {
        let policy = maker.make(named)?;
        Ok(
            match self
                .policy_timeout
                .or((!matches!(named, Named::Person)).then_some(POLICY_TIMEOUT))
            {
                Some(limit) => Arc::new(policy.timeout(limit.to_std())),
                None => policy,
            },
        )
    }

    /// Every declared agent, in order, so that setting a parameter changes nobody's role.
    fn agents(&self, protocol: &Protocol) -> anyhow::Result<Vec<Agent>> {
        let scripts = protocol.scripts();
        let mut agents: Vec<_> =
            scripts.iter().map(|script| Agent::declared(&script.name)).collect();
        for (target, value) in &self.set {
            let (agent, parameter) =
                target.split_once('.').context("write --set AGENT.PARAM=VALUE")?;
            let unknown =
                || Unknown::new("agent", agent, scripts.iter().map(|script| script.name.as_str()));
            let position =
                scripts.iter().position(|script| script.name == agent).ok_or_else(unknown)?;
            let (typed, _) =
                &scripts[position].parameters[scripts[position].parameter(parameter)?];
            let value = match typed.ty {
                Type::Bool | Type::Json => serde_json::from_str(value)
                    .with_context(|| format!("`{target}` takes a value of type {}", typed.ty))?,
                _ => Json::from(value.as_str()),
            };
            agents[position] = agents[position].clone().set(parameter, value);
        }
        Ok(agents)
    }
}
