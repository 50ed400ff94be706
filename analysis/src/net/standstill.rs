//! Finding where agents wait for each other, or stop short.

use handsel_engine::compiled::{Bits, Logic, Set, Valuation};
use handsel_engine::{Bit, CommitmentState, Event, RoleId, Roles};
use indexmap::IndexMap;

use super::build::is_needed;
use super::coherence::Inspector;
use super::{Doer, Subject, Transition};
use crate::finding::{Finding, Kind};
use crate::system::{System, commitments};

/// Where the protocol leaves a way, whatever the bits that the net lacks.
pub(super) struct Goals {
    to_complete: Set,
    /// To complete it with nothing owed.
    to_settle: Set,
}

impl Goals {
    pub fn of(system: &System<'_>) -> Self {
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

impl Inspector<'_> {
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
    pub fn standstill(&self) -> Option<Finding> {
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
