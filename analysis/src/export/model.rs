//! A protocol as Boolean variables and guarded assignments, which model checkers have in common.

use handsel_engine::compiled::{Extra, Level, Logic, Meaning, Moving, Set, Temporal, Variable};
use handsel_engine::{Bit, CommitmentState, Event, Protocol, States};
use indexmap::IndexMap;

use super::formula::Formula;
use crate::budget::{Budget, OverBudget};
use crate::system::{System, commitments};

/// A name that any tool takes. The prefix keeps it from the tool's own words.
fn identifier(prefix: &str, name: &str, position: usize) -> String {
    let spelt = name
        .chars()
        .map(|it| if it.is_ascii() { it.into() } else { format!("U{:04X}", u32::from(it)) });
    // The position keeps it apart from a name that is written just so.
    let position = if name.is_ascii() { String::new() } else { position.to_string() };
    format!("{prefix}{position}_{}", String::from_iter(spelt))
}

pub(super) struct Declared {
    pub name: String,
    pub is_first_true: bool,
    /// What it stands for, where its name does not say. It has no line break and no `*/`.
    pub remark: Option<String>,
}

/// One event, with one outcome of the comparisons that decide the next state.
pub(super) struct Step {
    pub name: String,
    /// It is false where the step would change nothing.
    pub guard: Formula,
    pub writes: Vec<(Level, Formula)>,
}

/// A property, with a name for each part that speaks of one state.
pub(super) enum Claim {
    Atom(String),
    Not(Box<Self>),
    Joined {
        is_all: bool,
        parts: Vec<Self>,
    },
    /// `X`, `F` or `G`, on all paths or on some.
    Path {
        always: bool,
        operator: char,
        then: Box<Self>,
    },
    Until {
        always: bool,
        meanwhile: Box<Self>,
        then: Box<Self>,
    },
}

pub(super) struct Model {
    /// By level, in the order of the protocol's bits.
    pub variables: IndexMap<Level, Declared>,
    pub steps: Vec<Step>,
    /// Each with its value at the start.
    pub atoms: IndexMap<String, (Formula, bool)>,
    /// The atoms that hold where a message is enabled, or an outcome earned.
    pub possibilities: Vec<String>,
    /// The atoms that hold where a commitment is detached.
    pub debts: Vec<String>,
    /// Each with its name, and whether it is fair.
    pub claims: Vec<(String, bool, Claim)>,
}

impl Model {
    pub fn of(protocol: &Protocol, budget: Budget) -> Result<Self, OverBudget> {
        System::explore(protocol, budget, |system| {
            let (space, machine) = (system.space, protocol.machine());
            let variables = (0..machine.width).map(Bit::new);
            let mut model = Self {
                variables: variables
                    .map(|bit| (space.level(Variable::State(bit)), declare(system, bit)))
                    .collect(),
                steps: (0..machine.transitions.len())
                    .flat_map(|position| steps(system, position))
                    .collect(),
                atoms: IndexMap::new(),
                possibilities: Vec::new(),
                debts: Vec::new(),
                claims: Vec::new(),
            };
            model.atom(system, "complete".to_owned(), timeless(system, &Temporal::Complete));
            model.atom(system, "may_end".to_owned(), timeless(system, &Temporal::MayEnd));
            for (position, message) in protocol.messages().iter().enumerate() {
                let name = model.atom(
                    system,
                    identifier("enabled", &message.name, position),
                    system.enabled(position),
                );
                model.possibilities.push(name);
            }
            for (position, earned) in machine.earnings.run(space).into_iter().enumerate() {
                let name = model.atom(
                    system,
                    identifier("earns", &protocol.outcomes()[position], position),
                    earned,
                );
                model.possibilities.push(name);
            }
            for id in commitments(protocol) {
                let name = identifier("detached", &protocol.commitments()[id].name, id.index());
                let name = model.atom(
                    system,
                    name,
                    system.coded(space, id, States::Exactly(CommitmentState::Detached)),
                );
                model.debts.push(name);
            }
            for (position, property) in protocol.properties().iter().enumerate() {
                let claim = model.claim(system, &property.formula);
                model.claims.push((
                    identifier("property", &property.name, position),
                    property.is_fair,
                    claim,
                ));
            }
            model
        })
    }

    fn atom(&mut self, system: &System<'_>, name: String, set: Set) -> String {
        let is_first_true = system.space.contains(set, &system.start);
        self.atoms
            .insert(name.clone(), (Formula::of(&mut system.space.diagrams(), set), is_first_true));
        name
    }

    fn claim(&mut self, system: &System<'_>, formula: &Temporal) -> Claim {
        if formula.is_timeless() {
            return Claim::Atom(self.atom(
                system,
                format!("part{}", self.atoms.len()),
                timeless(system, formula),
            ));
        }
        let mut part = |formula: &Temporal| Box::new(self.claim(system, formula));
        match formula {
            Temporal::Not(operand) => Claim::Not(part(operand)),
            Temporal::All(parts) | Temporal::Any(parts) => Claim::Joined {
                is_all: matches!(formula, Temporal::All(_)),
                parts: parts.iter().map(|it| *part(it)).collect(),
            },
            Temporal::Next { always, then } => {
                Claim::Path { always: *always, operator: 'X', then: part(then) }
            }
            Temporal::Finally { always, then } => {
                Claim::Path { always: *always, operator: 'F', then: part(then) }
            }
            Temporal::Globally { always, then } => {
                Claim::Path { always: *always, operator: 'G', then: part(then) }
            }
            Temporal::Until { always, meanwhile, then } => {
                Claim::Until { always: *always, meanwhile: part(meanwhile), then: part(then) }
            }
            _ => unreachable!("the others are timeless"),
        }
    }
}

/// Reachable or not, so that the other tool owes nothing to our search.
fn timeless(system: &System<'_>, formula: &Temporal) -> Set {
    let (space, machine) = (system.space, system.protocol.machine());
    let each = |parts: &[Temporal]| Vec::from_iter(parts.iter().map(|part| timeless(system, part)));
    match formula {
        Temporal::Holds(program) => program.run(space)[0],
        Temporal::MayEnd => machine.hopes.run(space)[0],
        Temporal::Complete => {
            space.and(&machine.hopes.run(space)[0], &machine.is_final.run(space)[0])
        }
        Temporal::Enabled(message) => system.enabled(message.index()),
        Temporal::Earns(outcome) => machine.earnings.run(space)[*outcome],
        Temporal::Not(operand) => space.not(&timeless(system, operand)),
        Temporal::All(parts) => space.all(each(parts)),
        Temporal::Any(parts) => space.any(each(parts)),
        _ => unreachable!("it is timeless"),
    }
}

fn declare(System { protocol, start, .. }: &System<'_>, bit: Bit) -> Declared {
    let (name, remark) = match protocol.meaning(bit) {
        Meaning::Fact(name) => (identifier("fact", name, bit.index()), None),
        Meaning::Code(id, digit) => (
            identifier(&format!("code{digit}_of"), &protocol.commitments()[id].name, id.index()),
            None,
        ),
        Meaning::Extra(extra) => {
            let remark = match extra {
                Extra::Count(id, digit) => {
                    format!("digit {digit} of count({})", protocol.messages()[*id].name)
                }
                Extra::Comparison(comparison) => protocol.spell(comparison).replace("*/", "* /"),
                Extra::Gauge(id, gauge) => gauge.describe(&protocol.commitments()[*id].name),
                Extra::Memory(event) => {
                    format!("what a dependency remembers of {}", protocol.event_name(*event))
                }
            };
            (format!("extra{}", bit.index()), Some(remark))
        }
    };
    Declared { name, is_first_true: start.get(bit.index()), remark }
}

fn steps(system: &System<'_>, position: usize) -> Vec<Step> {
    let System { protocol, space, .. } = *system;
    let (event, transition) = &protocol.machine().transitions[position];
    let moved = Moving::through(space, protocol.machine(), transition);
    let flips = moved.changes().flat_map(|(bit, new)| {
        let old = space.read(Variable::State(bit));
        [space.without(old, new), space.without(new, old)]
    });
    let enabled =
        space.and(&system.enabled_by_inputs(*event, transition, &moved), &space.any(flips));
    let mut outcomes = vec![Set::FULL];
    for input in (0..transition.inputs.len()).filter(|input| transition.branching >> input & 1 == 1)
    {
        let holds = space.read(Variable::Input(input));
        outcomes = outcomes
            .iter()
            .flat_map(|it| [space.without(*it, holds), space.and(it, &holds)])
            .collect();
    }
    let name = match event {
        Event::Message(id) => identifier("send", &protocol.messages()[*id].name, position),
        Event::Timeout(it) => identifier(
            it.lapse.leads_to().name(),
            &protocol.commitments()[it.commitment].name,
            position,
        ),
    };
    let steps =
        outcomes.iter().enumerate().filter(|(_, outcome)| space.meet(&[**outcome, enabled]));
    let steps = steps.map(|(number, outcome)| {
        let given = |set: Set| {
            let set = space.for_some_inputs(space.and(&set, outcome));
            Formula::of(&mut space.diagrams(), set)
        };
        Step {
            name: if outcomes.len() == 1 { name.clone() } else { format!("way{number}_{name}") },
            guard: given(enabled),
            writes: moved
                .changes()
                .map(|(bit, new)| (space.level(Variable::State(bit)), given(new)))
                .collect(),
        }
    });
    steps.collect()
}
