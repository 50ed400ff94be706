//! A run's figures, the measures that add to them, and the expectations that they must meet.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use handsel_agents::{Claim, Measure, Measuring, Statistic, Summary};
use handsel_engine::rules::Script;
use handsel_engine::{CommitmentState, Decimal, Duration, Graph, Protocol, Source, Unknown};
use indexmap::IndexMap;
use serde::Serialize;

use super::document::Scenario;
use super::error::{Key, ScenarioError};
use super::population::Population;
use super::schema::{Gauge, Written};
use crate::sweep::is_fixed_column;

const TOTALS: [&str; 5] = ["enactments", "messages", "complete", "open", "limited"];

/// What a run of a scenario gave.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Findings {
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub expectations: Vec<Expectation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Expectation {
    pub expect: String,
    pub holds: bool,
    /// The figures that decided it, such as `welfare is 12`.
    pub because: Vec<String>,
}

impl Findings {
    pub fn unmet(&self) -> impl Iterator<Item = &Expectation> {
        self.expectations.iter().filter(|expectation| !expectation.holds)
    }

    /// A measure, a total such as `messages`, `outcome.NAME`, or `COMMITMENT.STATE`. A count of
    /// something that never happened is 0.
    pub fn figure(&self, name: &str) -> Option<Decimal> {
        figure(&self.summary, name)
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.expect)?;
        if self.because.is_empty() { Ok(()) } else { write!(f, " ({})", self.because.join(", ")) }
    }
}

fn figure(summary: &Summary, name: &str) -> Option<Decimal> {
    let Summary { enactments, messages, complete, open, limited, .. } = summary;
    let count = match name.split_once('.') {
        None => match TOTALS.iter().position(|total| *total == name) {
            Some(position) => Some([enactments, messages, complete, open, limited][position]),
            None => return *summary.measures.get(name)?,
        },
        Some((owner, part)) => {
            let in_state =
                || summary.commitments.get(owner)?.get(&part.parse::<CommitmentState>().ok()?);
            summary.outcomes.get(part).filter(|_| owner == "outcome").or_else(in_state)
        }
    };
    Some(count.copied().unwrap_or(0).into())
}

/// The measures first.
fn figure_names(written: &Written, protocol: &Protocol) -> Vec<String> {
    let outcomes = protocol.outcomes().iter().map(|outcome| format!("outcome.{outcome}"));
    let commitments = protocol.commitments().iter().flat_map(|commitment| {
        let states =
            CommitmentState::ALL.into_iter().filter(|state| *state != CommitmentState::Null);
        states.map(|state| format!("{}.{state}", commitment.name))
    });
    let own = written.measures.keys().cloned().chain(TOTALS.map(String::from));
    own.chain(outcomes).chain(commitments).collect()
}

pub(super) struct Figures {
    pub measures: Vec<Arc<Measure>>,
    pub names: Vec<String>,
    claims: Vec<(String, Claim)>,
}

impl Figures {
    pub fn new(
        scenario: &Scenario,
        written: &Written,
        populations: &[Population],
        protocol: &Protocol,
    ) -> Result<Self, ScenarioError> {
        let measures = written.measures.iter().map(|(name, gauge)| {
            measure(scenario, name, gauge, populations, protocol).map(Arc::new)
        });
        let (measures, names) =
            (measures.collect::<Result<_, _>>()?, figure_names(written, protocol));
        let claims =
            written.expect.iter().flat_map(|texts| &texts.0).enumerate().map(|(position, text)| {
                let compile = |place: String| {
                    Claim::compile(Source::new(place, &**text), names.iter().map(String::as_str))
                };
                let claim = compile(String::new())
                    .or_else(|_| compile(scenario.place(&scenario.expectations.at(position))));
                Ok((text.split_whitespace().collect::<Vec<_>>().join(" "), claim?))
            });
        Ok(Self { measures, claims: claims.collect::<Result<_, ScenarioError>>()?, names })
    }

    pub fn judge(&self, graph: &Graph, summary: Summary) -> Result<Findings, ScenarioError> {
        if let Some(name) = summary.inexact.first() {
            return Err(ScenarioError::Inexact(name.to_string()));
        }
        let expectations = self.claims.iter().map(|(text, claim)| {
            let read = RefCell::new(IndexMap::new());
            let holds = claim.holds(graph, |position| {
                let name = &self.names[position];
                *read.borrow_mut().entry(name).or_insert_with(|| figure(&summary, name))
            });
            let because = read.into_inner().into_iter().map(|(name, value)| match value {
                Some(value) => format!("{name} is {value}"),
                None => format!("{name} has no value"),
            });
            Expectation { expect: text.clone(), holds, because: because.collect() }
        });
        Ok(Findings { expectations: expectations.collect(), summary })
    }
}

fn measure(
    scenario: &Scenario,
    name: &str,
    gauge: &Gauge,
    populations: &[Population],
    protocol: &Protocol,
) -> Result<Measure, ScenarioError> {
    let key = Key::of("measures").at(name);
    let invalid = |key: &Key, why: &str| scenario.locate(key.fault(why));
    if !handsel_engine::is_name(name) || TOTALS.contains(&name) || is_fixed_column(name) {
        return Err(invalid(&key, "choose another name, of letters, digits and `_`"));
    }
    let statistics = [
        ("count", &gauge.count, Statistic::Count),
        ("share", &gauge.share, Statistic::Share),
        ("sum", &gauge.sum, Statistic::Sum),
        ("mean", &gauge.mean, Statistic::Mean),
        ("min", &gauge.min, Statistic::Least),
        ("max", &gauge.max, Statistic::Greatest),
    ];
    let mut given = statistics
        .into_iter()
        .filter_map(|(word, text, statistic)| Some((word, text.as_ref()?, statistic)));
    let (Some((word, text, statistic)), None) = (given.next(), given.next()) else {
        return Err(invalid(
            &key,
            "give it one of `count`, `share`, `sum`, `mean`, `min` and `max`",
        ));
    };
    let is_count = matches!(statistic, Statistic::Count | Statistic::Share);
    if is_count && gauge.condition.is_some() {
        return Err(invalid(
            &key.at("if"),
            &format!("`{word}` is itself a condition; join the two with `and`"),
        ));
    }
    for (word, text) in
        [(word, text)].into_iter().chain(gauge.condition.iter().map(|it| ("if", it)))
    {
        check_groups(text, populations, protocol)
            .map_err(|why| invalid(&key.at(word), &why.to_string()))?;
    }
    let unit = gauge.unit.as_ref().map_or(Duration::seconds(1), |unit| unit.0);
    if unit == Duration::ZERO {
        return Err(invalid(&key.at("unit"), "it must be longer than zero"));
    }
    let script = gauge.of.as_ref().map(|who| followed_by(who, populations, protocol)).transpose();
    let script = script.map_err(|why| invalid(&key.at("of"), &why))?;
    let compile = |place: &dyn Fn(&Key) -> String| {
        let source = |word: &str, text: &String| Source::new(place(&key.at(word)), &**text);
        let (first, second) =
            (Some(source(word, text)), gauge.condition.as_ref().map(|it| source("if", it)));
        let (condition, quantity) = if is_count { (first, None) } else { (second, first) };
        let measuring = Measuring { name: name.into(), statistic, condition, quantity, unit };
        match gauge.of.as_ref().zip(script) {
            Some((who, script)) => Measure::of_agents(who, script, measuring),
            None => Measure::of_enactments(protocol, measuring),
        }
    };
    // Finding a key's line parses the file again, which only an error is worth.
    Ok(compile(&|_| String::new()).or_else(|_| compile(&|key| scenario.place(key)))?)
}

/// A slip in `seller.kind == "cheats"` would otherwise count nothing.
fn check_groups(
    text: &str,
    populations: &[Population],
    protocol: &Protocol,
) -> Result<(), Unknown> {
    let kinds = populations.iter().flat_map(|it| &it.kinds).map(|kind| kind.name.as_str());
    let agents = protocol.scripts().iter().map(|script| script.name.as_str());
    let known = kinds.chain(agents).chain(protocol.roles().iter().map(|role| role.as_str()));
    let pieces: Vec<_> = text.split('"').collect();
    for [before, quoted] in pieces.as_chunks().0 {
        let subject = before.trim_end_matches([' ', '=', '!']);
        let is_group = subject.ends_with(".kind") || subject.ends_with(".group");
        if is_group && !known.clone().any(|name| name == *quoted) {
            return Err(Unknown::new("population or kind", quoted, known));
        }
    }
    Ok(())
}

/// The declaration that a population, a kind or a declared agent follows.
fn followed_by<'a>(
    who: &str,
    populations: &'a [Population],
    protocol: &'a Protocol,
) -> Result<&'a Script, String> {
    let kinds = populations.iter().flat_map(|it| it.kinds.iter().map(move |kind| (it, kind)));
    let mut meant =
        kinds.clone().filter(|(it, kind)| it.name == who || kind.name == who).map(|(_, kind)| kind);
    let Some(first) = meant.next() else {
        if let Some((population, _)) =
            kinds.clone().find(|(_, kind)| kind.written.agent.as_deref() == Some(who))
        {
            return Err(format!("name the population, such as `{}`", population.name));
        }
        let known = kinds
            .map(|(_, kind)| kind.name.as_str())
            .chain(protocol.scripts().iter().map(|it| it.name.as_str()));
        let script = super::population::script(protocol, who).map(|script| &**script);
        return script.map_err(|_| Unknown::new("population or agent", who, known).to_string());
    };
    if meant.any(|kind| kind.written.agent != first.written.agent) {
        return Err(format!(
            "the kinds of `{who}` follow different agents; make them populations of their own"
        ));
    }
    first
        .script
        .as_deref()
        .ok_or_else(|| format!("`{who}` follows no `agent`, so it has no beliefs or parameters"))
}
