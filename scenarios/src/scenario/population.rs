//! Populations: what their members have in common, checked against the protocol.

use std::ops::Range;
use std::sync::Arc;

use handsel_agents::Agent;
use handsel_engine::rules::Script;
use handsel_engine::{Protocol, Roles, Type, Unknown};
use handsel_policies::Dice;
use indexmap::IndexMap;
use toml::{Table, Value};

use super::drawn::Drawn;
use super::error::{Fault, Key};
use super::quantities::dice_of;
use super::schema::{Group, Written};

/// The agents in all of a scenario's populations.
pub const MOST_AGENTS: u64 = 10_000_000;
/// The rows that a scenario gives to all its agents.
pub const MOST_BELIEFS: u64 = 20_000_000;

pub(super) struct Population {
    pub name: String,
    pub roles: Roles,
    /// Its members' places in the crowd.
    pub places: Range<usize>,
    /// The last is the rest, and has the population's own name.
    pub kinds: Vec<Kind>,
}

pub(super) struct Kind {
    pub name: String,
    pub key: Key,
    pub count: usize,
    pub script: Option<Arc<Script>>,
    /// As it is written, over what its population says.
    pub written: Group,
    pub parameters: Parameters,
    pub rows: Vec<(String, Vec<Cell>)>,
}

pub(super) type Parameters = Vec<(String, Drawn)>;

pub(super) enum Cell {
    Drawn(Drawn),
    /// The row is there once for each member of this population or kind.
    Each(String),
    /// One of them, at random.
    Any(String),
}

pub(super) fn script<'a>(protocol: &'a Protocol, name: &str) -> Result<&'a Arc<Script>, Unknown> {
    let known = protocol.scripts().iter().map(|script| script.name.as_str());
    let found = protocol.scripts().iter().find(|script| script.name == name);
    found.ok_or_else(|| Unknown::new("agent", name, known))
}

/// Later tables take the place of earlier ones.
pub(super) fn parameters<'a>(
    script: Option<&Script>,
    tables: impl IntoIterator<Item = (Key, &'a Table)>,
) -> Result<Parameters, Fault> {
    let mut all = IndexMap::new();
    for (key, table) in tables {
        for (name, value) in table {
            let key = key.at(name);
            let script = script.ok_or_else(|| key.fault("only an `agent` has parameters"))?;
            let ty = script.parameters[script.parameter(name).map_err(key.blame())?].0.ty;
            all.insert(name.clone(), Drawn::read(value, ty).map_err(key.blame())?);
        }
    }
    Ok(all.into_iter().collect())
}

pub(super) fn with_parameters(agent: Agent, parameters: &Parameters, dice: Dice) -> Agent {
    parameters
        .iter()
        .fold(agent, |agent, (name, drawn)| agent.set(name, drawn.draw(dice_of(dice, name))))
}

pub(super) fn populations(
    written: &Written,
    protocol: &Protocol,
) -> Result<Vec<Population>, Fault> {
    let mut all = Vec::<Population>::new();
    for (name, group) in &written.population {
        let first = all.last().map_or(0, |last| last.places.end);
        all.push(Population::new(name, group, first, written, protocol)?);
    }
    let kinds = || all.iter().flat_map(|population| &population.kinds);
    let mut beliefs = 0_u64;
    for (position, kind) in kinds().enumerate() {
        if kinds().take(position).any(|other| other.name == kind.name) {
            return Err(kind.key.fault("another population or kind has this name"));
        }
        for (belief, cells) in &kind.rows {
            let key = kind.key.at("beliefs").at(belief);
            let mut rows = kind.count as u64;
            for cell in cells {
                if let Cell::Each(name) | Cell::Any(name) = cell {
                    let size = headcount(&all, name).map_err(key.blame())? as u64;
                    rows = rows.saturating_mul(if let Cell::Each(_) = cell { size } else { 1 });
                }
            }
            beliefs = beliefs.saturating_add(rows);
            if beliefs > MOST_BELIEFS {
                return Err(
                    key.fault(format!("the agents are given more than {MOST_BELIEFS} rows"))
                );
            }
        }
    }
    Ok(all)
}

/// The members of a population, or of a kind.
pub(super) fn headcount(all: &[Population], name: &str) -> Result<usize, Unknown> {
    let kinds = all.iter().flat_map(|population| &population.kinds);
    let whole = all.iter().find(|it| it.name == name).map(|it| it.places.len());
    let size = whole.or_else(|| kinds.clone().find(|it| it.name == name).map(|it| it.count));
    size.ok_or_else(|| Unknown::new("population or kind", name, kinds.map(|it| it.name.as_str())))
}

impl Population {
    fn new(
        name: &str,
        group: &Group,
        first: usize,
        written: &Written,
        protocol: &Protocol,
    ) -> Result<Self, Fault> {
        let key = Key::of("population").at(name);
        let size = group.count.as_ref().map_or(1, |count| count.0);
        if size > MOST_AGENTS - first as u64 {
            return Err(key.at("count").fault(format!("there are more than {MOST_AGENTS} agents")));
        }
        if group.share.is_some() {
            return Err(key
                .at("share")
                .fault("a population has a `count`; its `kinds` have shares"));
        }
        let (mut kinds, mut taken) = (Vec::new(), 0.0_f64);
        for (kind, own) in &group.kinds {
            let key = key.at("kinds").at(kind);
            // Rounding the running total keeps shares that make a whole from making more.
            let before = taken.round();
            taken += match (&own.share, &own.count) {
                _ if !own.kinds.is_empty() => {
                    return Err(key.at("kinds").fault("a kind has no kinds"));
                }
                (Some(share), None) => share.0 * size as f64,
                (None, Some(count)) => count.0 as f64,
                (None, None) => return Err(key.fault("give it a `share` or a `count`")),
                _ => return Err(key.fault("it has both a `share` and a `count`; keep one")),
            };
            if taken.round() > size as f64 {
                return Err(
                    key.fault(format!("the kinds come to more than the {size} of `{name}`"))
                );
            }
            kinds.push((kind.as_str(), key, (taken.round() - before) as usize, Some(own)));
        }
        kinds.push((name, key.clone(), size as usize - taken.round() as usize, None));
        let kinds = kinds.into_iter().map(|(name, own_key, count, own)| {
            let layers: Vec<_> =
                [(key.clone(), group)].into_iter().chain(own.map(|it| (own_key, it))).collect();
            Kind::new(name, count, &layers, written, protocol)
        });
        let kinds: Vec<Kind> = kinds.collect::<Result<_, _>>()?;
        let roles = kinds[kinds.len() - 1].roles(protocol)?;
        for kind in &kinds {
            if kind.roles(protocol)? != roles {
                return Err(kind.key.fault("a kind plays the same roles as its population"));
            }
        }
        Ok(Self { name: name.to_owned(), roles, places: first..first + size as usize, kinds })
    }
}

impl Kind {
    /// `layers` are its population's table, and then its own if it has one.
    fn new(
        name: &str,
        count: usize,
        layers: &[(Key, &Group)],
        all: &Written,
        protocol: &Protocol,
    ) -> Result<Self, Fault> {
        let ((key, own), group) = (&layers[layers.len() - 1], layers[0].1);
        if !handsel_engine::is_name(name) {
            return Err(key.fault("a name has letters, digits and `_`, and starts with a letter"));
        }
        let follows = if own.agent.is_some() || own.plays.is_some() { own } else { group };
        let written = Group {
            agent: follows.agent.clone(),
            plays: follows.plays.clone(),
            weight: own.weight.clone().or(group.weight.clone()),
            think: own.think.clone().or(group.think.clone()),
            network: own.network.clone().or(group.network.clone()),
            crash: own.crash.clone().or(group.crash.clone()),
            ..Group::default()
        };
        let declared = written.agent.as_ref().map(|agent| script(protocol, agent).cloned());
        let named_in = if own.agent.is_some() { key } else { &layers[0].0 };
        let script = declared.transpose().map_err(named_in.at("agent").blame())?;
        // What the population says of its own agent is not for a kind that follows another.
        let layers = layers.iter().filter(|(at, _)| at == key || group.agent == written.agent);
        let common = written
            .agent
            .iter()
            .filter_map(|it| Some((Key::of("params").at(it), all.params.get(it)?)));
        let tables =
            common.chain(layers.clone().map(|(key, layer)| (key.at("params"), &layer.params)));
        let parameters = parameters(script.as_deref(), tables)?;
        let mut beliefs = IndexMap::new();
        for (key, layer) in layers {
            beliefs.extend(
                layer
                    .beliefs
                    .iter()
                    .map(|(belief, rows)| (belief, (key.at("beliefs").at(belief), rows))),
            );
        }
        let mut rows = Vec::new();
        for (belief, (key, given)) in beliefs {
            let script = script.as_ref().ok_or_else(|| key.fault("only an `agent` has beliefs"))?;
            let columns = &script.beliefs[script.belief(belief).map_err(key.blame())?].columns;
            for (position, row) in given.iter().enumerate() {
                rows.push((belief.clone(), cells(row, columns).map_err(key.at(position).blame())?));
            }
        }
        Ok(Self {
            name: name.to_owned(),
            key: key.clone(),
            count,
            script,
            written,
            parameters,
            rows,
        })
    }

    fn roles(&self, protocol: &Protocol) -> Result<Roles, Fault> {
        match (&self.script, &self.written.plays) {
            (Some(script), None) => Ok(script.roles),
            (None, Some(roles)) if !roles.0.is_empty() => {
                let roles = roles.0.iter().map(|role| protocol.role(role));
                roles.collect::<Result<_, _>>().map_err(self.key.at("plays").blame())
            }
            _ => Err(self.key.fault("give it either the `agent` that it follows, or the role that it `plays` by default")),
        }
    }
}

fn cells(row: &Value, columns: &[handsel_engine::Typed]) -> Result<Vec<Cell>, String> {
    let values = row.as_array().map_or(std::slice::from_ref(row), Vec::as_slice);
    if values.len() != columns.len() {
        let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
        return Err(format!("a row is a list of {} values: {}", names.len(), names.join(", ")));
    }
    let cells = values.iter().zip(columns).map(|(value, column)| {
        let member =
            |word| value.get(word).and_then(Value::as_str).filter(|_| column.ty == Type::Text);
        Ok(match (member("each"), member("any")) {
            (Some(name), _) => Cell::Each(name.to_owned()),
            (_, Some(name)) => Cell::Any(name.to_owned()),
            _ => Cell::Drawn(
                Drawn::read(value, column.ty)
                    .map_err(|why| format!("for `{}`, {why}", column.name))?,
            ),
        })
    });
    cells.collect()
}
