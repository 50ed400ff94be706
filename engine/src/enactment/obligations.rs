//! An enactment's commitments as people ask about them: who owes what to whom, by when.

use std::fmt;

use serde::Serialize;
use smol_str::SmolStr;

use super::Enactment;
use crate::commitment::{CommitmentState, Instance, Lapse, Timeout};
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

/// An instance of a commitment, or its earlier instances that ended in one state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Obligation {
    pub name: SmolStr,
    /// Which instance it is, with `per`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<Instance>,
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
    /// Whether its deadline is paused, and so has no due time.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// When it was performed after being violated.
    pub performed_late: Option<Time>,
}

impl fmt::Display for Obligation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (debtors, creditors) = (self.debtors.join(", "), self.creditors.join(", "));
        self.instance.iter().try_for_each(|number| write!(f, "#{number}, "))?;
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
        let earlier = self.superseded().iter().map(|it| (it.commitment, it.state, it.count, None));
        let followed =
            self.followed(protocol).map(|(id, instance, state)| (id, state, 1, Some(instance)));
        let selected = earlier.chain(followed).filter(|(id, state, ..)| wanted(*id, *state));
        let obligations = selected.map(|(id, state, instances, followed)| {
            let declared = &protocol.commitments()[id];
            let mut obligation = Obligation {
                name: declared.name.clone(),
                instance: followed.flatten(),
                debtors: protocol.role_names(declared.debtors),
                creditors: protocol.role_names(declared.creditors),
                state,
                instances,
                awaits: None,
                owed: None,
                due: None,
                paused: false,
                performed_late: None,
            };
            if let Some((home, protocol, id)) =
                followed.and_then(|it| self.locate(protocol, id, it))
            {
                home.detail(protocol, viewer, id, &mut obligation);
            }
            obligation
        });
        obligations.collect()
    }

    fn detail(&self, protocol: &Protocol, viewer: Viewer, id: CommitmentId, it: &mut Obligation) {
        let (declared, life_cycle) =
            (&protocol.commitments()[id], &protocol.machine.life_cycles[id]);
        let remains = |checklist| self.remains(protocol, viewer, checklist);
        let owed = || match declared.kept {
            Some(kept) => format!("to keep {}", protocol.quote(kept)),
            None if declared.per.is_some() => protocol.terms(id),
            None => remains(&life_cycle.consequent),
        };
        let is_awaiting = it.state == CommitmentState::Conditional && declared.per.is_none();
        it.awaits = is_awaiting.then(|| remains(&life_cycle.antecedent));
        it.owed = it.state.is_active().then(owed);
        it.due = self.due_as_shown(protocol, viewer, id);
        it.paused = self.is_paused(protocol, id);
        it.performed_late = self.performed_late(protocol, id);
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
        let (lapse, deadline) = Lapse::ALL
            .into_iter()
            .filter(|lapse| [lapse.runs_while(), lapse.leads_to()].contains(&state))
            .find_map(|lapse| Some((lapse, protocol.commitments()[commitment].deadline(lapse)?)))?;
        let is_shown = deadline.field().is_none_or(|field| viewer.sees(protocol, field.message));
        self.due(protocol, Timeout { commitment, lapse }).filter(|_| is_shown)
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
