//! Whether agents' rules fit together, and fit their protocol.

use handsel_engine::compiled::{Bits, Logic, Set, Valuation, code_bits};
use handsel_engine::rules::{Condition, Test, Trigger};
use handsel_engine::{Bit, CommitmentState, Event, MessageId, Protocol, RoleId, Roles};
use indexmap::IndexMap;
use serde::Serialize;
use smol_str::SmolStr;

use super::build::{self, is_needed};
use super::markings::Markings;
use super::{Cast, Doer, Net, Subject, Transition};
use crate::budget::{Budget, OverBudget};
use crate::finding::{Finding, Kind, Trace};
use crate::system::{System, commitments};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Coherence {
    /// The agents with rules in each cast.
    pub casts: Vec<Vec<SmolStr>>,
    /// Of all the casts' nets.
    pub markings: usize,
    pub findings: Vec<Finding>,
}

/// A rule is dead only if it fires in none of the casts.
pub fn coherence(
    protocol: &Protocol,
    casts: &[Cast],
    budget: Budget,
) -> Result<Coherence, OverBudget> {
    System::explore(protocol, budget, |system| {
        let (mut coherence, mut rules) = (Coherence::default(), IndexMap::<_, bool>::new());
        let goals = Goals::of(system);
        for cast in casts {
            let net = build::net(system, cast, budget)?;
            let markings = Markings::of(&net, budget)?;
            for (transition, has_fired) in net.transitions.iter().zip(&markings.has_fired) {
                if let Doer::Rule(..) = transition.doer {
                    *rules.entry(transition.name.clone()).or_default() |= has_fired;
                }
            }
            coherence.casts.push(cast.players().map(|(_, it)| it.script.name.clone()).collect());
            coherence.markings += markings.all.len();
            for finding in (Inspector { system, goals: &goals, cast, net, markings }).findings() {
                if coherence.findings.iter().all(|known| known.message != finding.message) {
                    coherence.findings.push(finding);
                }
            }
        }
        for (rule, _) in rules.iter().filter(|(_, has_fired)| !**has_fired) {
            let finding =
                Finding::new(Kind::DeadRule, rule, format!("the rule `{rule}` never fires"), None);
            coherence.findings.push(finding);
        }
        coherence.findings.sort_by_key(|finding| !finding.is_error());
        Ok(coherence)
    })?
}

/// Where the protocol leaves a way, whatever the bits that the net lacks.
struct Goals {
    to_complete: Set,
    /// To complete it with nothing owed.
    to_settle: Set,
}

impl Goals {
    fn of(system: &System<'_>) -> Self {
        let owing =
            commitments(system.protocol).map(|it| system.having(it, CommitmentState::Detached));
        let settled = system.space.and(&system.complete, &system.not(system.space.any(owing)));
        let [to_complete, to_settle] = [system.complete, settled].map(|goal| {
            let states = system.leading_to(goal, system.reachable);
            system
                .space
                .diagrams()
                .forget(states, |level| !is_needed(system.protocol, system.bit_at(level)))
        });
        Self { to_complete, to_settle }
    }
}

struct Inspector<'a> {
    system: &'a System<'a>,
    goals: &'a Goals,
    cast: &'a Cast,
    net: Net,
    markings: Markings,
}

impl Inspector<'_> {
    fn findings(&self) -> Vec<Finding> {
        let messages = (0..self.system.protocol.messages().len()).map(MessageId::new);
        let mut findings = Vec::from_iter(self.standstill());
        findings.extend(self.never_kept());
        findings.extend(self.unbounded());
        findings.extend(
            messages
                .filter_map(|message| self.unsent(message).or_else(|| self.unreceived(message))),
        );
        findings
    }

    fn firings_to(&self, marking: usize) -> Vec<&Transition> {
        let back = self.markings.way_back(self.markings.all[marking]);
        let mut firings: Vec<_> = back.map(|(_, fired)| &self.net.transitions[fired]).collect();
        firings.reverse();
        firings
    }

    fn trace_to(&self, marking: usize) -> Trace {
        let firings = self.firings_to(marking);
        let trace = Trace::of(self.system.protocol, firings.iter().filter_map(|it| it.event));
        Trace { firings: firings.iter().map(|it| it.name.clone()).collect(), ..trace }
    }

    fn first_with(&self, subject: &Subject) -> Option<usize> {
        let place = self.net.places.get_index_of(subject)?;
        self.markings.all.keys().position(|marking| marking[place] > 0)
    }

    fn unsent(&self, id: MessageId) -> Option<Finding> {
        let message = &self.system.protocol.messages()[id];
        let sender = &self.cast.0[message.sender].as_ref()?.script.name;
        let is_sent = self.net.transitions.iter().any(|it| it.event == Some(Event::Message(id)));
        let text = format!("no rule of {sender} sends `{}`", message.name);
        (!is_sent).then(|| Finding::new(Kind::Unsent, &message.name, text, None))
    }

    /// A rule receives a message that arms it, or whose fact or fields it reads.
    fn unreceived(&self, id: MessageId) -> Option<Finding> {
        let message = &self.system.protocol.messages()[id];
        let sent = self.first_with(&Subject::Bit(Bit::new(id.index())))?;
        let receivers =
            message.receivers.iter().map(|role| Some(&self.cast.0[role].as_ref()?.script));
        let receivers: Vec<_> = receivers.collect::<Option<_>>()?;
        let sendings =
            self.net.transitions.iter().filter(|it| it.event == Some(Event::Message(id)));
        let mut given =
            sendings.flat_map(|it| it.arcs.iter()).filter(|(_, touch)| touch.gives > touch.takes);
        let arms = given.any(|(place, _)| {
            matches!(self.net.places.get_index(place), Some((Subject::Armed(role, _), _)) if message.receivers.contains(*role))
        });
        let mut rules = receivers.iter().flat_map(|script| &script.rules);
        let is_read = rules.any(|rule| {
            rule.trigger == Trigger::Message(id)
                || rule.condition.as_ref().is_some_and(|it| reads(it, id))
        });
        let names: Vec<_> = receivers.iter().map(|script| script.name.as_str()).collect();
        let text = format!("no rule of {} receives `{}`", names.join(" or "), message.name);
        (!arms && !is_read)
            .then(|| Finding::new(Kind::Unreceived, &message.name, text, Some(self.trace_to(sent))))
    }

    fn never_kept(&self) -> impl Iterator<Item = Finding> {
        commitments(self.system.protocol).filter_map(|id| {
            let commitment = &self.system.protocol.commitments()[id];
            let debtor = commitment.debtors.iter().find_map(|role| self.cast.0[role].as_ref())?;
            let owed = self.first_with(&Subject::State(id, CommitmentState::Detached))?;
            let text = format!(
                "{} comes to owe `{}`, and no rule ever discharges it",
                debtor.script.name, commitment.name
            );
            let is_kept =
                self.first_with(&Subject::State(id, CommitmentState::Discharged)).is_some();
            (!is_kept).then(|| {
                Finding::new(Kind::NeverKept, &commitment.name, text, Some(self.trace_to(owed)))
            })
        })
    }

    fn unbounded(&self) -> impl Iterator<Item = Finding> {
        self.markings.unbounded.iter().map(|(place, (since, until))| {
            let (name, round) = (&self.net.places[*place].name, self.firings_to(*until));
            let round = round.get(self.firings_to(*since).len()..).unwrap_or_default();
            let rules: Vec<_> = round.iter().map(|it| it.name.as_str()).collect();
            let text =
                format!("the place `{name}` grows without bound, by `{}`", rules.join("`, `"));
            let cycle =
                Trace::of(self.system.protocol, round.iter().filter_map(|it| it.event)).events;
            Finding::new(
                Kind::Unbounded,
                name,
                text,
                Some(Trace { cycle, ..self.trace_to(*since) }),
            )
        })
    }

    fn state(&self, marking: &[u16]) -> Bits {
        let machine = self.system.protocol.machine();
        let mut state = Bits::new(machine.width);
        for (subject, _) in self.net.places.keys().zip(marking).filter(|(_, tokens)| **tokens > 0) {
            match subject {
                Subject::Bit(bit) => state.set(bit.index(), true),
                Subject::State(id, coded) => {
                    let bits =
                        code_bits(machine.life_cycles[*id].first_bit).into_iter().enumerate();
                    bits.for_each(|(position, bit)| {
                        state.set(bit.index(), coded.code_bit(position))
                    });
                }
                _ => {}
            }
        }
        state
    }

    /// Whether something is left undone that the protocol still allows.
    fn falls_short(&self, state: &Bits) -> bool {
        let System { protocol, space, .. } = *self.system;
        let is_done = protocol.machine().is_final.run(&Valuation::of(state))[0]
            && protocol.machine().constraints.iter().all(|it| it.checklist.holds(state));
        let is_owing = commitments(protocol)
            .any(|it| protocol.state_in(state, it) == CommitmentState::Detached);
        !is_done && space.contains(self.goals.to_complete, state)
            || is_owing && space.contains(self.goals.to_settle, state)
    }

    /// The nearest marking at which agents wait for each other, or else at which they stop short.
    fn standstill(&self) -> Option<Finding> {
        let (protocol, open) = (self.system.protocol, self.net.places.get_index_of(&Subject::Open));
        let mut stall = None;
        for (position, marking) in self.markings.all.keys().enumerate() {
            let enabled = || self.net.transitions.iter().filter(|it| it.is_enabled(marking));
            if open.is_some_and(|open| marking[open] == 0)
                || enabled().any(|it| it.role().is_some())
                || !self.falls_short(&self.state(marking))
            {
                continue;
            }
            let waits = self.waits(marking);
            if let Some(circle) = circle(&waits) {
                let links = circle.iter().map(|role| {
                    let awaited = protocol.role_names(waits[role].shared_with(circle));
                    format!("{} waits for {}", protocol.roles()[role], awaited.join(" or "))
                });
                let text = format!(
                    "agents wait for each other: {}",
                    links.collect::<Vec<_>>().join(", and ")
                );
                let subject = protocol.role_names(circle).join(", ");
                return Some(Finding::new(
                    Kind::Deadlock,
                    &subject,
                    text,
                    Some(self.trace_to(position)),
                ));
            }
            // While a deadline runs, an agent may be waiting for that.
            stall =
                stall.or(enabled().all(|it| it.doer != Doer::Time).then_some((position, marking)));
        }
        let (position, marking) = stall?;
        let state = self.state(marking);
        let mut enabled: Vec<_> =
            protocol.successors(&state).map(|(it, _)| protocol.event_name(it)).collect();
        enabled.dedup();
        let text = format!("the agents stop short, and no rule sends `{}`", enabled.join("` or `"));
        Some(Finding::new(Kind::Stall, protocol.name(), text, Some(self.trace_to(position))))
    }

    /// For each role, the others whose messages would give its unsent ones a token that they lack.
    fn waits(&self, marking: &[u16]) -> Vec<Roles> {
        let is_unsent = |transition: &&Transition| match transition.event {
            Some(Event::Message(id)) => self
                .net
                .places
                .get_index_of(&Subject::Bit(Bit::new(id.index())))
                .is_some_and(|at| marking[at] == 0),
            _ => false,
        };
        let lacks = |transition: &Transition| {
            let unmet = transition.arcs.iter().filter(|(at, touch)| {
                marking[*at] < touch.takes || touch.needs_none && marking[*at] > 0
            });
            unmet.map(|(place, _)| place).collect::<Vec<_>>()
        };
        let mut nearest = IndexMap::<_, Vec<usize>>::new();
        for transition in self.net.transitions.iter().filter(is_unsent) {
            let (own, known) =
                (lacks(transition), nearest.entry((transition.role(), &transition.name)));
            known
                .and_modify(|known| {
                    if own.len() < known.len() {
                        known.clone_from(&own)
                    }
                })
                .or_insert(own);
        }
        let mut waits = vec![Roles::default(); self.cast.0.len()];
        for ((role, _), lacking) in nearest {
            let gives = |it: &&Transition| {
                it.arcs.iter().any(|(at, touch)| {
                    touch.gives > touch.takes && marking[at] == 0 && lacking.contains(&at)
                })
            };
            let givers = self
                .net
                .transitions
                .iter()
                .filter(is_unsent)
                .filter(gives)
                .filter_map(Transition::role);
            let Some(role) = role else { continue };
            waits[role] = givers.fold(waits[role], Roles::with).without(role);
        }
        waits
    }
}

impl Transition {
    fn role(&self) -> Option<RoleId> {
        match self.doer {
            Doer::Rule(role, _) | Doer::Role(role) => Some(role),
            Doer::Time | Doer::Others => None,
        }
    }
}

/// The roles that wait for themselves, by way of others.
fn circle(waits: &[Roles]) -> Option<Roles> {
    let onward =
        |roles: Roles| roles.iter().flat_map(|role| waits[role].iter()).fold(roles, Roles::with);
    let roles = (0..waits.len()).map(RoleId::new);
    let circle: Roles = roles
        .filter(|role| waits.iter().fold(waits[*role], |all, _| onward(all)).contains(*role))
        .collect();
    (!circle.is_empty()).then_some(circle)
}

fn reads(condition: &Condition, message: MessageId) -> bool {
    use handsel_engine::rules::Term;
    match &condition.test {
        Test::Fact(bit) => bit.index() == message.index(),
        Test::Compare(comparison) => {
            comparison.any_leaf(|leaf| matches!(leaf, Term::Read(it) if it.message() == message))
        }
        Test::Not(operand) => reads(operand, message),
        Test::All(operands) | Test::Any(operands) => operands.iter().any(|it| reads(it, message)),
        _ => false,
    }
}
