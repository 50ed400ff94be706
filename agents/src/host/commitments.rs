//! Asking the commitment store who owes what to whom, by when.

use handsel_engine::{CommitmentId, CommitmentState, Obligation, Roles, Time, Viewer};
use serde::Serialize;
use smol_str::SmolStr;
use uuid::Uuid;

use super::Host;
use crate::ledger::Desk;
use crate::refused::Refused;

/// Selects commitments. A party is named by its player's name, or by its role.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Query {
    debtor: Option<SmolStr>,
    creditor: Option<SmolStr>,
    party: Option<SmolStr>,
    states: Vec<CommitmentState>,
    due_by: Option<Time>,
}

impl Query {
    /// Selects every commitment.
    pub fn new() -> Self {
        Self::default()
    }

    pub fn debtor(self, party: &str) -> Self {
        Self { debtor: Some(party.into()), ..self }
    }

    pub fn creditor(self, party: &str) -> Self {
        Self { creditor: Some(party.into()), ..self }
    }

    /// On either side.
    pub fn party(self, party: &str) -> Self {
        Self { party: Some(party.into()), ..self }
    }

    /// In this state, or in another that is asked for.
    pub fn state(mut self, state: CommitmentState) -> Self {
        self.states.push(state);
        self
    }

    /// Conditional, detached or pending.
    pub fn active(self) -> Self {
        CommitmentState::ALL.into_iter().filter(|state| state.is_active()).fold(self, Self::state)
    }

    /// With a deadline, running or missed, at or before this time.
    pub fn due_by(self, time: Time) -> Self {
        Self { due_by: Some(time), ..self }
    }

    fn select(&self, desk: &Desk<'_>, found: &mut Vec<Holding>) {
        let (protocol, cast) = (&desk.edition.protocol, desk.entry.cast(desk.edition));
        let includes = |roles: Roles, party: &Option<SmolStr>| {
            let is_party = |name| {
                roles.iter().any(|role| [&cast[role].name, &protocol.roles()[role]].contains(&name))
            };
            party.as_ref().is_none_or(is_party)
        };
        let is_wanted = |id: CommitmentId, state| {
            let (debtors, creditors) =
                (protocol.commitments()[id].debtors, protocol.commitments()[id].creditors);
            (self.states.is_empty() || self.states.contains(&state))
                && includes(debtors, &self.debtor)
                && includes(creditors, &self.creditor)
                && (includes(debtors, &self.party) || includes(creditors, &self.party))
        };
        let players = |roles: &[SmolStr]| {
            roles
                .iter()
                .filter_map(|role| Some(cast[protocol.role(role).ok()?].name.clone()))
                .collect()
        };
        let obligations = desk.entry.enactment.obligations_where(protocol, Viewer::Host, is_wanted);
        let is_due =
            |each: &Obligation| self.due_by.is_none_or(|by| each.due.is_some_and(|due| due <= by));
        found.extend(obligations.into_iter().filter(is_due).map(|obligation| Holding {
            enactment: desk.cell.id,
            is_open: desk.entry.ending.is_none(),
            owed_by: players(&obligation.debtors),
            owed_to: players(&obligation.creditors),
            obligation,
        }));
    }
}

/// A commitment in one enactment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Holding {
    pub enactment: Uuid,
    pub is_open: bool,
    /// The players of its debtors, and of its creditors.
    pub owed_by: Vec<SmolStr>,
    pub owed_to: Vec<SmolStr>,
    #[serde(flatten)]
    pub obligation: Obligation,
}

impl Host {
    /// The matching commitments of open and lately ended enactments, the soonest due first.
    /// It looks at each of those enactments once.
    pub async fn commitments(&self, query: &Query) -> Result<Vec<Holding>, Refused> {
        let mut found = Vec::new();
        self.transact(|clerk| {
            let cells = self.shared().store.all().into_iter();
            cells.for_each(|cell| clerk.attend(cell, |desk| query.select(desk, &mut found)));
            Ok(())
        })
        .await?;
        found.sort_by_key(|holding| (holding.obligation.due.is_none(), holding.obligation.due));
        Ok(found)
    }
}
