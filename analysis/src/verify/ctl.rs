//! Checking properties.
//!
//! A path goes on for ever. It may rest in a state where the enactment may end, and must in one
//! where nothing can happen. It is fair if no commitment stays detached on it.

use handsel_engine::CommitmentState;
use handsel_engine::compiled::{Logic, Relation, Set, Temporal};
use serde::Serialize;
use smol_str::SmolStr;

use crate::finding::{Finding, Kind};
use crate::system::{Path, System, commitments};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Checked {
    pub name: SmolStr,
    pub fair: bool,
    pub holds: bool,
}

pub(super) fn check(
    system: &System<'_>,
    reversible: &[Relation],
    findings: &mut Vec<Finding>,
) -> Vec<Checked> {
    let mut checkers = [None, None];
    let checked = system.protocol.properties().iter().map(|property| {
        let checker = checkers[usize::from(property.is_fair)]
            .get_or_insert_with(|| Checker::new(system, reversible, property.is_fair));
        let (name, denial) = (&property.name, checker.claim(&property.formula).denied(system));
        let holds = !system.space.contains(denial.states, &system.start);
        if !holds {
            let mut witness =
                Witness { path: Path::at(&system.start), cycle_from: None, rests: false };
            checker.show(&denial, &mut witness);
            let mut trace = witness.path.trace(system.protocol);
            trace.cycle = witness.cycle_from.map_or_else(Vec::new, |at| trace.events.split_off(at));
            let how = if witness.rests { " if nothing more happens" } else { "" };
            let message = format!("the property `{name}` fails{how}");
            findings.push(Finding::new(Kind::Property, name, message, Some(trace)));
        }
        Checked { name: name.clone(), fair: property.is_fair, holds }
    });
    let checked = checked.collect();
    if checkers[1].as_ref().is_some_and(|fair| fair.has_path == Set::EMPTY) {
        let message =
            "no path resolves all its commitments, so a fair property says nothing".to_owned();
        findings.push(Finding::new(Kind::NoFairPath, system.protocol.name(), message, None));
    }
    checked
}

/// Where a formula holds, and why.
struct Claim {
    states: Set,
    form: Form,
}

/// With only the operators that speak of some path.
enum Form {
    Plain,
    Not(Box<Claim>),
    Any(Vec<Claim>),
    Next(Box<Claim>),
    Until(Set, Box<Claim>),
    /// Where a path can stay within the claim's states by resting, or by going round.
    Globally {
        resting: Set,
        circling: Set,
    },
}

impl Claim {
    fn denied(self, system: &System<'_>) -> Self {
        match self.form {
            Form::Not(claim) => *claim,
            _ => Self { states: system.not(self.states), form: Form::Not(Box::new(self)) },
        }
    }
}

struct Witness {
    path: Path,
    /// The position of the first event that repeats.
    cycle_from: Option<usize>,
    rests: bool,
}

struct Checker<'a> {
    system: &'a System<'a>,
    reversible: &'a [Relation],
    may_rest: Set,
    /// A path is in each of these again and again.
    stations: Vec<Set>,
    has_path: Set,
}

impl<'a> Checker<'a> {
    fn new(system: &'a System<'a>, reversible: &'a [Relation], is_fair: bool) -> Self {
        let may_rest =
            system.space.any([system.may_end, system.not(system.before(system.reachable))]);
        let stations = commitments(system.protocol).filter(|_| is_fair);
        let stations = stations.map(|it| system.not(system.having(it, CommitmentState::Detached)));
        let (stations, has_path) = (stations.collect(), system.reachable);
        let checker = Self { system, reversible, may_rest, stations, has_path };
        Self {
            has_path: if is_fair { checker.globally(has_path).states } else { has_path },
            ..checker
        }
    }

    fn claim(&self, formula: &Temporal) -> Claim {
        let System { space, protocol, .. } = self.system;
        let plain = |states| Claim { states, form: Form::Plain };
        // `AX p` is `not EX not p`, and so on.
        let flipped =
            |claim: Claim, flips: bool| if flips { claim.denied(self.system) } else { claim };
        let operand = |formula, flips| flipped(self.claim(formula), flips);
        match formula {
            Temporal::Holds(program) => plain(self.system.holding(program)[0]),
            Temporal::Complete => plain(self.system.complete),
            Temporal::MayEnd => plain(self.system.may_end),
            Temporal::Enabled(message) => {
                plain(space.and(&self.system.enabled(message.index()), &self.system.reachable))
            }
            Temporal::Earns(outcome) => {
                plain(self.system.holding(&protocol.machine().earnings)[*outcome])
            }
            Temporal::Not(formula) => operand(formula, true),
            Temporal::Any(all) => self.any(all.iter().map(|it| operand(it, false)).collect()),
            Temporal::All(all) => {
                flipped(self.any(all.iter().map(|it| operand(it, true)).collect()), true)
            }
            Temporal::Next { always, then } => flipped(self.next(operand(then, *always)), *always),
            Temporal::Finally { always: false, then } => {
                self.until(self.system.reachable, operand(then, false))
            }
            Temporal::Globally { always: true, then } => {
                flipped(self.until(self.system.reachable, operand(then, true)), true)
            }
            Temporal::Finally { always, then } | Temporal::Globally { always, then } => {
                flipped(self.globally(operand(then, *always).states), *always)
            }
            Temporal::Until { always: false, meanwhile, then } => {
                self.until(operand(meanwhile, false).states, operand(then, false))
            }
            Temporal::Until { meanwhile, then, .. } => {
                let not_yet = operand(then, true).states;
                let neither = flipped(
                    self.any(vec![operand(meanwhile, false), plain(self.system.not(not_yet))]),
                    true,
                );
                flipped(self.any(vec![self.until(not_yet, neither), self.globally(not_yet)]), true)
            }
        }
    }

    fn any(&self, claims: Vec<Claim>) -> Claim {
        Claim {
            states: self.system.space.any(claims.iter().map(|it| it.states)),
            form: Form::Any(claims),
        }
    }

    fn on_paths(&self, claim: &Claim) -> Set {
        self.system.space.and(&claim.states, &self.has_path)
    }

    fn next(&self, then: Claim) -> Claim {
        let (space, goal) = (self.system.space, self.on_paths(&then));
        let states = space.any([self.system.before(goal), space.and(&goal, &self.may_rest)]);
        Claim { states, form: Form::Next(Box::new(then)) }
    }

    fn until(&self, meanwhile: Set, then: Claim) -> Claim {
        let states = self.system.leading_to(self.on_paths(&then), meanwhile);
        Claim { states, form: Form::Until(meanwhile, Box::new(then)) }
    }

    fn globally(&self, within: Set) -> Claim {
        let space = self.system.space;
        let resting = space.all(self.stations.iter().copied().chain([within, self.may_rest]));
        let circling =
            self.system.circling(within, self.reversible, self.reversible, &self.stations);
        let states = self.system.leading_to(space.any([resting, circling]), within);
        Claim { states, form: Form::Globally { resting, circling } }
    }

    /// Leads the witness on from its end, where `claim` holds, as far as one path can show that.
    fn show(&self, claim: &Claim, witness: &mut Witness) -> Option<()> {
        let (system, here) = (self.system, witness.path.end().clone());
        let is_here = |states: Set| system.space.contains(states, &here);
        match &claim.form {
            Form::Plain => None,
            Form::Any(claims) => {
                let holding = || claims.iter().filter(|claim| is_here(claim.states));
                let evident = holding().find(|claim| !claim.needs_a_path(true));
                evident.map_or_else(|| self.show(holding().next()?, witness), |_| None)
            }
            Form::Not(denied) => self.refute(denied, witness),
            Form::Next(then) => {
                if !(is_here(self.on_paths(then)) && is_here(self.may_rest)) {
                    witness.path.extend(system.step_from(&here, self.on_paths(then))?);
                }
                self.show(then, witness)
            }
            Form::Until(meanwhile, then) => {
                witness.path.extend(system.path_from(&here, *meanwhile, self.on_paths(then))?);
                self.show(then, witness)
            }
            Form::Globally { resting, circling } => {
                let to_rest = system.path_from(&here, claim.states, *resting);
                witness.rests = to_rest.is_some();
                witness
                    .path
                    .extend(to_rest.or_else(|| system.path_from(&here, claim.states, *circling))?);
                if witness.rests { None } else { self.go_round(*circling, witness) }
            }
        }
    }

    /// The same where `claim` does not hold.
    fn refute(&self, claim: &Claim, witness: &mut Witness) -> Option<()> {
        match &claim.form {
            Form::Not(denied) => self.show(denied, witness),
            Form::Any(claims) => {
                self.refute(claims.iter().find(|it| it.needs_a_path(false))?, witness)
            }
            _ => None,
        }
    }

    /// If there is no way back, the path has sunk into a later component, so this ends.
    fn go_round(&self, circling: Set, witness: &mut Witness) -> Option<()> {
        let (system, path) = (self.system, &mut witness.path);
        loop {
            let (first, from) = (system.space.only(path.end()), path.events.len());
            for station in &self.stations {
                path.extend(system.path_from(
                    path.end(),
                    circling,
                    system.space.and(station, &circling),
                )?);
            }
            path.extend(system.step_from(path.end(), circling)?);
            if let Some(back) = system.path_from(path.end(), circling, first) {
                path.extend(back);
                witness.cycle_from = Some(from);
                return None;
            }
        }
    }
}

impl Claim {
    /// Whether a path could help to show that it has this value.
    fn needs_a_path(&self, value: bool) -> bool {
        match &self.form {
            Form::Plain => false,
            Form::Not(denied) => denied.needs_a_path(!value),
            Form::Any(claims) => claims.iter().any(|claim| claim.needs_a_path(value)),
            _ => value,
        }
    }
}
