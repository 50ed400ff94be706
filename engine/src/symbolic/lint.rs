//! Warnings: things that have a meaning, but hardly the one intended.

use std::collections::BTreeSet;

use super::diagram::Set;
use super::relation::{Direction, Moving, Relation};
use super::saturation::Saturation;
use super::space::Space;
use crate::commitment::{CommitmentState, States};
use crate::diagnostic::Fault;
use crate::ids::{CommitmentId, RoleId};
use crate::limits;
use crate::machine::{Logic, Variable, code_bits};
use crate::protocol::{Event, Protocol};

impl Protocol {
    pub(crate) fn lint(&self) -> Vec<Fault> {
        let linted = Space::within_budget(&self.machine, limits::DIAGRAM_STEPS, |space| {
            Linter::new(self, space).warnings()
        });
        linted.unwrap_or_else(|exhausted| vec![exhausted.blame(self.span)])
    }
}

struct Linter<'a> {
    protocol: &'a Protocol,
    space: &'a Space,
    /// For each transition, its steps that are enabled.
    legal: Vec<Relation>,
    start: Set,
    reachable: Set,
}

impl<'a> Linter<'a> {
    fn new(protocol: &'a Protocol, space: &'a Space) -> Self {
        let machine = &protocol.machine;
        let legal = space.legal_relations(machine, &space.hopes(protocol));
        let start = space.only(&machine.opened().state);
        let reachable = Saturation::new(space, &legal, Direction::Forward).close(start, Set::FULL);
        Self { protocol, space, legal, start, reachable }
    }

    fn warnings(&self) -> Vec<Fault> {
        let kinds = [
            Self::dead_messages,
            Self::births,
            Self::hopeless_dependencies,
            Self::delegations_without_consent,
        ];
        kinds.into_iter().flat_map(|kind| kind(self)).collect()
    }

    fn warning(&self, span: crate::source::Span, message: String, help: &str) -> Fault {
        Fault::new(span, format!("in `{}`, {message}", self.protocol.name), help)
    }

    fn dead_messages(&self) -> Vec<Fault> {
        let messages = self.protocol.messages().iter().zip(&self.legal);
        let dead = messages.filter(|(_, legal)| !self.space.meet(&[legal.pairs, self.reachable]));
        let help = "its guards never hold, or sending it always breaks a constraint";
        dead.map(|(message, _)| {
            self.warning(message.span, format!("`{}` can never be sent", message.name), help)
        })
        .collect()
    }

    fn births(&self) -> Vec<Fault> {
        let (machine, space) = (&self.protocol.machine, self.space);
        let (mut born, mut born_discharged) = (BTreeSet::new(), BTreeSet::new());
        for change in machine.opened().consequences.changes {
            born.insert(change.commitment);
            born_discharged
                .extend((change.to == CommitmentState::Discharged).then_some(change.commitment));
        }
        for ((_, transition), legal) in machine.transitions.iter().zip(&self.legal) {
            let moved = Moving::through(space, machine, transition);
            let guard = transition.guard.run(space)[0];
            let happens = |when: Set| space.meet(&[when, guard, legal.pairs, self.reachable]);
            for commitment in &transition.stirred {
                let birth = moved.enters(*commitment, States::Active);
                let code = code_bits(machine.life_cycles[*commitment].first_bit);
                let code = code.map(|bit| moved.read(Variable::State(bit)));
                let discharged = space.coded(&code, States::Exactly(CommitmentState::Discharged));
                born.extend(happens(birth).then_some(*commitment));
                born_discharged
                    .extend(happens(space.and(&birth, &discharged)).then_some(*commitment));
            }
        }
        let warnings = self.protocol.commitments().iter().enumerate().filter_map(|(index, commitment)| {
            let (message, help) = match CommitmentId::new(index) {
                id if !born.contains(&id) => ("is never created", "`create` it in a message from its debtor, or in `initially`"),
                id if born_discharged.contains(&id) => (
                    "can be born discharged",
                    "what it promises may already hold when it is created; guard the message, or the `create` with `if`",
                ),
                _ => return None,
            };
            Some(self.warning(commitment.span, format!("`{}` {message}", commitment.name), help))
        });
        warnings.collect()
    }

    fn hopeless_dependencies(&self) -> Vec<Fault> {
        let Protocol { machine, prospects, .. } = self.protocol;
        let start = machine.opened().state;
        let (hopes, live) = (prospects.hopes(&start), prospects.live(&start));
        let hopeless =
            machine.constraints.iter().enumerate().filter(|(index, _)| !hopes.get(index + 1));
        let help = "no run that the guards allow satisfies it, so no enactment may end";
        let mut warnings: Vec<_> = hopeless
            .map(|(_, each)| self.warning(each.span, "this constraint cannot hold".into(), help))
            .collect();
        if !machine.constraints.is_empty() && !hopes.get(0) {
            let help =
                "each can hold alone, but no run satisfies them all, so no enactment may end";
            let together = self.warning(
                self.protocol.span,
                "the constraints cannot hold together".into(),
                help,
            );
            return if warnings.is_empty() { vec![together] } else { warnings };
        }
        for (index, outcome) in
            machine.outcomes.iter().enumerate().filter(|(index, _)| !live.get(*index))
        {
            let help = "no legal run satisfies it without satisfying a preferred outcome too";
            warnings.push(self.warning(
                outcome.span,
                format!("`{}` can never be earned", self.protocol.outcomes()[index]),
                help,
            ));
        }
        warnings
    }

    fn delegations_without_consent(&self) -> Vec<Fault> {
        let (protocol, space) = (self.protocol, self.space);
        let sender = |event: Event| match event {
            Event::Message(message) => Some(protocol.messages()[message].sender),
            Event::Timeout(_) => None,
        };
        let unheard_from = |role: RoleId| {
            let transitions = protocol.machine.transitions.iter().zip(&self.legal);
            let others = transitions.filter(|((event, _), _)| sender(*event) != Some(role));
            let mut forward =
                Saturation::new(space, others.map(|(_, legal)| legal), Direction::Forward);
            forward.close(self.start, Set::FULL)
        };
        let mut warnings = Vec::new();
        for delegation in &protocol.machine.delegations {
            let Event::Message(message) = delegation.event else { continue };
            let moved =
                Moving::through(space, &protocol.machine, protocol.machine.sending(message));
            let birth = moved.enters(delegation.successor, States::Active);
            let delegates = space.and(&birth, &self.legal[message].pairs);
            let debtors = protocol.commitments()[delegation.successor].debtors;
            for debtor in debtors.iter().filter(|debtor| sender(delegation.event) != Some(*debtor))
            {
                if space.meet(&[delegates, unheard_from(debtor)]) {
                    let message = format!(
                        "this needs no message from the new debtor `{}`",
                        protocol.roles()[debtor]
                    );
                    warnings.push(self.warning(
                        delegation.span,
                        message,
                        "require a message in which the new debtor agrees",
                    ));
                }
            }
        }
        warnings
    }
}
