//! An enactment's commitments as people ask about them: who owes what to whom, by when.

use std::fmt;

use serde::Serialize;
use smol_str::SmolStr;

use super::Enactment;
use crate::commitment::{CommitmentState, Deadline, Lapse, Timeout};
use crate::graph::Graph;
use crate::ids::{CommitmentId, MessageId, RoleId, Roles};
use crate::machine::{Checklist, Leaf, Remainder};
use crate::protocol::{Event, Protocol};
use crate::term::Term;
use crate::value::Time;

/// Whom something is shown to. A role sees only the fields of messages that it sent or received.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Viewer {
    Host,
    Role(RoleId),
}

impl Viewer {
    pub fn sees(self, protocol: &Protocol, message: MessageId) -> bool {
        match self {
            Self::Host => true,
            Self::Role(role) => protocol.messages()[message].is_shown_to(role),
        }
    }
}

/// The latest instance of a commitment, or its earlier instances that ended in one state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Obligation {
    pub name: SmolStr,
    pub debtors: Vec<SmolStr>,
    pub creditors: Vec<SmolStr>,
    pub state: CommitmentState,
    /// 1, except where it stands for earlier instances.
    pub instances: u64,
    /// What remains of the antecedent, while it is conditional.
    pub awaits: Option<String>,
    /// What remains of the consequent, while it is active.
    pub owed: Option<String>,
    /// The deadline that is running, or the one that was missed.
    pub due: Option<Time>,
    /// When it was performed after being violated.
    pub performed_late: Option<Time>,
}

impl fmt::Display for Obligation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (debtors, creditors) = (self.debtors.join(", "), self.creditors.join(", "));
        match (&self.owed, &self.awaits) {
            (Some(owed), Some(awaits)) => {
                write!(f, "{debtors} will owe {creditors} {owed} if {awaits}")
            }
            (Some(owed), None) => write!(f, "{debtors} owes {creditors} {owed}"),
            (None, _) => write!(f, "{debtors} to {creditors}, {}", self.state),
        }
    }
}

impl Enactment {
    /// Every commitment that has been created, as `viewer` may see it.
    pub fn obligations(&self, protocol: &Protocol, viewer: Viewer) -> Vec<Obligation> {
        self.obligations_where(protocol, viewer, |_, _| true)
    }

    /// Those of [`Enactment::obligations`] that `wanted` selects.
    pub fn obligations_where(
        &self,
        protocol: &Protocol,
        viewer: Viewer,
        mut wanted: impl FnMut(CommitmentId, CommitmentState) -> bool,
    ) -> Vec<Obligation> {
        let instances =
            self.instances(protocol).enumerate().filter(|(_, (id, state, _))| wanted(*id, *state));
        let obligations = instances.map(|(position, (id, state, instances))| {
            let (declared, life_cycle) =
                (&protocol.commitments()[id], &protocol.machine.life_cycles[id]);
            let is_latest = position >= self.superseded.len();
            let remains = |checklist| self.remains(protocol, viewer, checklist);
            Obligation {
                name: declared.name.clone(),
                debtors: protocol.role_names(declared.debtors),
                creditors: protocol.role_names(declared.creditors),
                state,
                instances,
                awaits: (state == CommitmentState::Conditional)
                    .then(|| remains(&life_cycle.antecedent)),
                owed: state.is_active().then(|| remains(&life_cycle.consequent)),
                due: self.due_as_shown(protocol, viewer, id).filter(|_| is_latest),
                performed_late: self.performed_late(protocol, id).filter(|_| is_latest),
            }
        });
        obligations.collect()
    }

    /// The active commitments of which `role` is a debtor.
    pub fn owed_by(&self, protocol: &Protocol, role: RoleId) -> Vec<Obligation> {
        let owes = |id: CommitmentId, state: CommitmentState| {
            state.is_active() && protocol.commitments()[id].debtors.contains(role)
        };
        self.obligations_where(protocol, Viewer::Role(role), owes)
    }

    /// The active commitments of which `role` is a creditor.
    pub fn claimable_by(&self, protocol: &Protocol, role: RoleId) -> Vec<Obligation> {
        let claims = |id: CommitmentId, state: CommitmentState| {
            state.is_active() && protocol.commitments()[id].creditors.contains(role)
        };
        self.obligations_where(protocol, Viewer::Role(role), claims)
    }

    /// The others on whom `role` waits: those who owe it something, those to whom it has made an
    /// offer, and the senders of unsent messages that its own messages' guards mention.
    pub fn awaited_by(&self, graph: &Graph, role: RoleId) -> Roles {
        let (protocol, node) = (graph.protocol(), self.node(graph));
        let counterparts =
            protocol.commitments().iter().enumerate().flat_map(|(position, each)| {
                match self.state_of(protocol, CommitmentId::new(position)) {
                    CommitmentState::Detached if each.creditors.contains(role) => each.debtors,
                    CommitmentState::Conditional if each.debtors.contains(role) => each.creditors,
                    _ => Roles::default(),
                }
                .iter()
            });
        let is_blocked = |id: &MessageId| {
            protocol.messages()[*id].sender == role
                && !self.state.get(id.index())
                && node.child(Event::Message(*id)).is_none()
        };
        let blocked = (0..protocol.messages().len()).map(MessageId::new).filter(is_blocked);
        let mentioned = blocked.flat_map(|id| protocol.machine.sending(id).guard.bits());
        let unsent = mentioned.filter(|fact| !self.holds(*fact));
        let senders = unsent.filter_map(|fact| Some(protocol.messages().get(fact.index())?.sender));
        counterparts.chain(senders).collect::<Roles>().without(role)
    }

    fn due_as_shown(
        &self,
        protocol: &Protocol,
        viewer: Viewer,
        commitment: CommitmentId,
    ) -> Option<Time> {
        let state = self.state_of(protocol, commitment);
        let lapse = Lapse::ALL
            .into_iter()
            .find(|lapse| [lapse.runs_while(), lapse.leads_to()].contains(&state))?;
        match protocol.commitments()[commitment].deadline(lapse)? {
            Deadline::By(field) | Deadline::WithinField(field)
                if !viewer.sees(protocol, field.message) =>
            {
                None
            }
            _ => self.due(protocol, Timeout { commitment, lapse }),
        }
    }

    /// An unmet comparison shows how far it has come, if the viewer may see its fields.
    fn remains(&self, protocol: &Protocol, viewer: Viewer, checklist: &Checklist) -> String {
        let readings = self.readings(protocol);
        let progress = |leaf: &Leaf| {
            let comparison = leaf.comparison.as_ref()?;
            let hidden = comparison.reads(|reading| !viewer.sees(protocol, reading.message()));
            let value = |term: &Term| term.evaluate(&readings).ok().filter(|_| !hidden);
            Some(format!(" ({} against {})", value(&comparison.left)?, value(&comparison.right)?))
        };
        let describe =
            |leaf: &Leaf| protocol.quote(leaf.span) + &progress(leaf).unwrap_or_default();
        Remainder::to_string(&checklist.remainder(&self.state, &describe))
    }
}
