//! A scenario that has been checked, and can be simulated or played live from any seed.

use std::sync::Arc;

use handsel_agents::{Agent, Builder, Host, Progress, Schedule, Summary};
use handsel_engine::{Graph, Protocol, Regime, Time, Unknown};
use handsel_policies::Dice;
use tokio::runtime::Runtime;

use super::circumstances::circumstances;
use super::conduct::{ALL, Conducts};
use super::document::Scenario;
use super::error::{Fault, Key, ScenarioError};
use super::figures::{Figures, Findings};
use super::meeting::Meetings;
use super::policies::Policies;
use super::population::{self, Parameters, Population, with_parameters};
use super::roster::{Roster, agent_dice};
use super::schema::{Keyed, Written};

/// When a simulation starts unless its scenario says otherwise: 2026-01-01T00:00:00Z.
pub const START: Time = Time::from_micros(1_767_225_600_000_000);

/// The enactments that a scenario can have open at once.
pub const MOST_OPEN: usize = 5_000_000;

const MAX_MOVES: u64 = 10_000;

/// See [`Scenario::prepare`].
pub struct Model {
    scenario: Scenario,
    pub(super) written: Written,
    graph: Graph,
    schedule: Schedule,
    pub(super) populations: Arc<[Population]>,
    /// For each agent that the protocol's files declare.
    declared: Vec<Parameters>,
    pub(super) meetings: Meetings,
    conducts: Conducts,
    figures: Figures,
}

/// How to go about a simulation. None of it changes what happens there.
#[derive(Default)]
pub struct Simulating<'a> {
    /// For enactments that cannot affect each other. 0 means one.
    pub threads: usize,
    pub progress: Option<&'a Progress>,
    /// A last word on the builder, to add a journal or an observer.
    pub amend: Option<&'a (dyn Fn(Builder) -> Builder + Sync)>,
}

impl Scenario {
    /// Compiles the protocol, and checks everything that the scenario says against it.
    pub fn prepare(&self, policies: &Policies) -> Result<Model, ScenarioError> {
        let (written, locate) = (self.written()?, |fault| self.locate(fault));
        let regime = Regime { zone: written.zone.clone().unwrap_or_default(), is_lenient: false };
        let graph = self.graph(&written)?.under(regime);
        let protocol = &**graph.protocol();
        let declared = declared(&written, protocol).map_err(locate)?;
        let populations: Arc<[_]> =
            population::populations(&written, protocol).map_err(locate)?.into();
        let kinds = populations
            .iter()
            .flat_map(|it| &it.kinds)
            .map(|kind| Some((&kind.key, &kind.written)));
        for own in kinds.chain([None]) {
            circumstances(&written, own, START).map_err(locate)?;
        }
        Ok(Model {
            scenario: self.clone(),
            schedule: schedule(&written).map_err(locate)?,
            meetings: Meetings::new(&written, &populations, protocol).map_err(locate)?,
            conducts: Conducts::new(&written, &populations, protocol, policies).map_err(locate)?,
            figures: Figures::new(self, &written, &populations, protocol)?,
            declared,
            populations,
            graph,
            written,
        })
    }
}

fn declared(written: &Written, protocol: &Protocol) -> Result<Vec<Parameters>, Fault> {
    let agents = || protocol.scripts().iter().map(|script| script.name.as_str());
    if let Some(name) =
        written.params.keys().find(|name| population::script(protocol, name).is_err())
    {
        // It may be a slip for any other first part of a key.
        let groups = written.population.iter().flat_map(|(name, it)| it.kinds.keys().chain([name]));
        let known = agents().chain(groups.map(String::as_str)).chain(Written::KEYS.iter().copied());
        return Err(Key::of("params").at(name).fault(Unknown::new("agent or key", name, known)));
    }
    for (role, agent) in &written.cast {
        let key = Key::of("cast").at(role);
        let id = protocol.role(role).map_err(key.blame())?;
        let is_default = agent == "default" || agent == role;
        if !is_default
            && !population::script(protocol, agent).map_err(key.blame())?.roles.contains(id)
        {
            return Err(key.fault(format!("the agent `{agent}` does not play `{role}`")));
        }
    }
    let own = protocol.scripts().iter().map(|script| {
        let table = written.params.get(script.name.as_str());
        population::parameters(
            Some(script),
            table.map(|it| (Key::of("params").at(&script.name), it)),
        )
    });
    own.collect()
}

fn schedule(written: &Written) -> Result<Schedule, Fault> {
    let gap = written.arrivals.every.as_ref().map(|every| every.0.clone());
    let at_once = written.arrivals.at_once.as_ref().map(|count| count.0);
    if at_once.is_some_and(|count| !(1..=MOST_OPEN as u64).contains(&count)) {
        return Err(Key::of("arrivals.at_once").fault(format!("it is from 1 to {MOST_OPEN}")));
    }
    let enactments = match (&written.enactments, &gap, &written.until) {
        (Some(count), ..) => count.0,
        (None, Some(gap), Some(_)) if (0..64).all(|key| gap.draw(Dice::new(key)) < 1.0) => {
            return Err(Key::of("arrivals.every")
                .fault("with no number of `enactments`, it must be longer than zero"));
        }
        (None, Some(_), Some(_)) => u64::MAX,
        (None, ..) => written.meetings.len().max(1) as u64,
    };
    let horizon = written.until.as_ref().map(|until| until.0);
    Ok(Schedule {
        enactments,
        gap,
        at_once: at_once.map(|it| it as usize),
        horizon,
        matchmaker: None,
    })
}

impl Model {
    pub fn protocol(&self) -> &Arc<Protocol> {
        self.graph.protocol()
    }

    pub fn seed(&self) -> u64 {
        self.written.seed.as_ref().map_or(0, |seed| seed.0)
    }

    /// The time that the scenario names, if it does.
    pub fn start(&self) -> Option<Time> {
        self.written.start.as_ref().map(|start| start.0)
    }

    /// How many are to arrive, unless they go on until a time.
    pub fn enactments(&self) -> Option<u64> {
        Some(self.schedule.enactments).filter(|count| *count < u64::MAX)
    }

    /// What [`Findings::figure`] can give: the measures, and then the counts.
    pub fn figure_names(&self) -> &[String] {
        &self.figures.names
    }

    /// A builder with the agents that this seed draws, and the schedule for [`Host::play`]. The
    /// caller gives it the seed and a clock that stands at `start`.
    pub fn stage(&self, seed: u64, start: Time) -> Result<(Builder, Schedule), ScenarioError> {
        let roster = Arc::new(Roster::draw(self.populations.clone(), seed));
        let mut schedule =
            Schedule { matchmaker: self.meetings.matchmaker(&roster), ..self.schedule.clone() };
        schedule.at_once = schedule.at_once.or(self.conducts.ask_a_person().then_some(1));
        let builder =
            self.cast(roster, seed, start).map_err(|fault| self.scenario.locate(fault))?;
        Ok((self.figures.measures.iter().cloned().fold(builder, Builder::measure), schedule))
    }

    fn cast(&self, roster: Arc<Roster>, seed: u64, start: Time) -> Result<Builder, Fault> {
        let (Self { written, conducts, .. }, protocol) = (self, self.protocol());
        let mut builder = Host::builder(protocol.clone())
            .graph(self.graph.clone())
            .make_up_answers()
            .policy_timeout(None)
            .max_open(MOST_OPEN)
            .max_moves(written.max_moves.as_ref().map_or(MAX_MOVES, |it| it.0))
            .default_circumstances(circumstances(written, None, start)?);
        builder = written.max_starts.iter().map(|it| it.0).fold(builder, Builder::max_starts);
        let is_member = |name: &str| population::headcount(&self.populations, name).is_ok();
        // All of them and in order, so that setting a parameter changes nobody's role.
        for (script, parameters) in protocol.scripts().iter().zip(&self.declared) {
            if !is_member(&script.name) {
                let dice = agent_dice(seed, &script.name);
                builder =
                    builder.agent(with_parameters(Agent::declared(&script.name), parameters, dice));
            }
        }
        for (role, agent) in &written.cast {
            builder = builder.cast(role, if agent == "default" { role } else { agent });
        }
        let seated: Vec<_> = self.meetings.usual(&roster).collect();
        for (role, place) in &seated {
            builder = builder.cast(&protocol.roles()[*role], &roster.name(*place));
        }
        let is_seated = |name: &str| seated.iter().any(|(role, _)| protocol.roles()[*role] == name);
        let is_followed = |name: &str| {
            let mut kinds = self.populations.iter().flat_map(|it| &it.kinds);
            kinds.any(|kind| kind.written.agent.as_deref() == Some(name))
                && !written.cast.values().any(|it| it == name)
        };
        for name in
            conducts.names().filter(|it| !is_member(it) && !is_seated(it) && !is_followed(it))
        {
            builder = match name {
                ALL if protocol.role(ALL).is_err() => builder.default_policy(conducts.make(name)?),
                _ => builder.policy(name, conducts.make(name)?),
            };
        }
        let models = self.populations.iter().map(|population| {
            population.kinds.iter().map(|kind| self.model_agent(population, kind, start)).collect()
        });
        Ok(builder.crowd(roster.into_crowd(models.collect::<Result<_, _>>()?)))
    }

    /// What each member of a kind starts from.
    fn model_agent(
        &self,
        population: &Population,
        kind: &population::Kind,
        start: Time,
    ) -> Result<Agent, Fault> {
        let protocol = self.protocol();
        let agent = match &kind.script {
            Some(script) => Agent::declared(&script.name),
            None => protocol
                .role_names(population.roles)
                .iter()
                .fold(Agent::new(""), |it, role| it.plays(role)),
        };
        let agent = agent.member_of(&population.name, &kind.name).circumstances(circumstances(
            &self.written,
            Some((&kind.key, &kind.written)),
            start,
        )?);
        Ok(match self.conducts.nearest(population, kind, protocol).filter(|_| kind.count > 0) {
            Some(name) => agent.policy(self.conducts.make(name)?),
            None => agent,
        })
    }

    /// Holds a live run's summary against the scenario's expectations.
    pub fn judge(&self, summary: Summary) -> Result<Findings, ScenarioError> {
        self.figures.judge(&self.graph, summary)
    }

    /// Blocks until it is over. The work is done on other threads, so async code may call it too.
    pub fn simulate(
        &self,
        seed: u64,
        simulating: &Simulating<'_>,
    ) -> Result<Findings, ScenarioError> {
        let work = || self.simulate_on(&new_runtime()?, seed, simulating);
        let done = std::thread::scope(|scope| scope.spawn(work).join());
        done.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    pub(crate) fn simulate_on(
        &self,
        runtime: &Runtime,
        seed: u64,
        how: &Simulating<'_>,
    ) -> Result<Findings, ScenarioError> {
        let (start, _entered) = (self.start().unwrap_or(START), runtime.enter());
        let (builder, schedule) = self.stage(seed, start)?;
        let builder =
            how.amend.into_iter().fold(builder.seed(seed), |builder, amend| amend(builder));
        let mut simulation = builder.simulation(start, &schedule, runtime)?;
        if self.conducts.are_forgetful() {
            simulation = simulation.forgetful(how.threads);
        }
        self.judge(simulation.run(how.progress.unwrap_or(&Progress::default()))?)
    }
}

pub(crate) fn new_runtime() -> std::io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
