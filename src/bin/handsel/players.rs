//! The flags that name a scenario and change its keys.

use std::path::PathBuf;

use handsel::engine::CompileError;
use handsel::{LoadError, Model, Policies, Scenario, ScenarioError, json};

#[derive(clap::Args)]
pub struct Setting {
    /// A .toml scenario, a .hsl file, or the name of a bundled study or protocol
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// The protocol to use, where the file has several
    #[arg(short, long, value_name = "NAME")]
    protocol: Option<String>,
    /// How many arrive [default: the scenario's, or 1]
    #[arg(short = 'n', long, value_name = "N")]
    enactments: Option<u64>,
    /// Ids and chance follow from it [default: the scenario's, or 0]
    #[arg(long)]
    seed: Option<u64>,
    /// How many are open at once [default: 1000 if all arrive together, and 1 for a person]
    #[arg(long, value_name = "N")]
    in_flight: Option<u64>,
    #[command(flatten)]
    pub players: Players,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Players")]
pub struct Players {
    /// A policy for all agents, or for one role, agent or population
    #[arg(long, value_name = "[WHO=]POLICY")]
    policy: Vec<String>,
    /// How long a policy may take [default: 60s, and no limit for a person]
    #[arg(long, value_name = "DURATION")]
    policy_timeout: Option<String>,
    /// The policy to ask when another fails or times out
    #[arg(long, value_name = "POLICY")]
    fallback: Option<String>,
    /// The agent to play a role; `default` is the default agent
    #[arg(long, value_name = "ROLE=AGENT", value_parser = pair)]
    agent: Vec<(String, String)>,
    /// End an enactment after this many moves [default: 10000]
    #[arg(long, value_name = "N")]
    max_moves: Option<u64>,
    /// A value for a scenario's key, such as network.drop, or for AGENT.PARAM
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub set: Vec<(String, String)>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(left, right)| (left.trim().to_owned(), right.to_owned()))
        .ok_or("`=` is missing")
}

impl Setting {
    /// With every flag but `--set`, which a sweep reads in its own way.
    pub fn open(&self) -> anyhow::Result<Scenario> {
        let mut scenario = Scenario::open(&self.file)?;
        let counts = [
            ("enactments", self.enactments),
            ("seed", self.seed),
            ("arrivals.at_once", self.in_flight),
        ];
        for (key, count) in counts {
            count.inspect(|count| _ = scenario.set(key, &count.to_string()));
        }
        self.protocol
            .iter()
            .for_each(|name| _ = scenario.set("protocol", &json!(name).to_string()));
        self.players.apply_flags(&mut scenario);
        Ok(scenario)
    }

    pub fn model(&self) -> anyhow::Result<Model> {
        let mut scenario = self.open()?;
        self.players.apply_settings(&mut scenario);
        prepare(&scenario)
    }
}

impl Players {
    pub fn apply(&self, scenario: &mut Scenario) {
        self.apply_flags(scenario);
        self.apply_settings(scenario);
    }

    fn apply_flags(&self, scenario: &mut Scenario) {
        for assigned in &self.policy {
            let named = assigned.split_once('=').filter(|(who, _)| !who.contains(':'));
            let (who, policy) = named.unwrap_or(("all", assigned));
            scenario.set(&format!("policies.{who}"), policy);
        }
        for (role, agent) in &self.agent {
            scenario.set(&format!("cast.{role}"), agent);
        }
        let max_moves = self.max_moves.map(|moves| moves.to_string());
        let others = [
            ("policy_timeout", &self.policy_timeout),
            ("fallback", &self.fallback),
            ("max_moves", &max_moves),
        ];
        for (key, value) in others {
            value.iter().for_each(|value| _ = scenario.set(key, value));
        }
    }

    fn apply_settings(&self, scenario: &mut Scenario) {
        self.set.iter().for_each(|(key, value)| _ = scenario.set(key, value));
    }
}

pub fn prepare(scenario: &Scenario) -> anyhow::Result<Model> {
    scenario.prepare(&Policies::new()).map_err(with_remedy)
}

pub fn with_remedy(error: ScenarioError) -> anyhow::Error {
    match error {
        ScenarioError::Load(LoadError::Compile(CompileError::Ambiguous { .. })) => {
            anyhow::anyhow!("{error}, with -p NAME")
        }
        other => other.into(),
    }
}
