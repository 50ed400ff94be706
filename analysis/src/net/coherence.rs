//! Whether agents' rules fit together, and fit their protocol.

use handsel_engine::compiled::{Bits, code_bits};
use handsel_engine::rules::{Condition, Term, Test, Trigger};
use handsel_engine::{Bit, CommitmentState, Event, MessageId, Protocol};
use indexmap::IndexMap;
use serde::Serialize;
use smol_str::SmolStr;

use super::build;
use super::markings::Markings;
use super::standstill::Goals;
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

pub(super) struct Inspector<'a> {
    pub system: &'a System<'a>,
    pub goals: &'a Goals,
    pub cast: &'a Cast,
    pub net: Net,
    pub markings: Markings,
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

    pub fn trace_to(&self, marking: usize) -> Trace {
        let firings = self.firings_to(marking);
        let trace = Trace::of(self.system.protocol, firings.iter().filter_map(|it| it.event));
        let (tokens, _) = self.markings.all.get_index(marking).expect("it has been met");
        let trace = trace.ending_in(self.system.protocol, &self.state(tokens));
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

    pub fn state(&self, marking: &[u16]) -> Bits {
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
}

fn reads(condition: &Condition, message: MessageId) -> bool {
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
