//! How one enactment stands.

use std::sync::Arc;

use handsel_engine::{CommitmentState, Obligation, RoleId, Time, Viewer};
use indexmap::IndexMap;
use serde::Serialize;
use smol_str::SmolStr;
use uuid::Uuid;

use crate::hold::Hold;
use crate::ledger::{Cell, Clerk, Desk, outcomes};
use crate::record::Ending;

/// An enactment as its host sees it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub enactment: Uuid,
    pub number: u64,
    pub players: IndexMap<SmolStr, SmolStr>,
    /// The messages and timeouts so far.
    pub sequence: u64,
    pub messages: u64,
    pub last_move: Time,
    /// `None` while it is open.
    pub ending: Option<Ending>,
    /// Whether it may end here, and `final` holds.
    pub complete: bool,
    /// Those that it earned, or would earn by ending now.
    pub outcomes: Vec<SmolStr>,
    pub commitments: Vec<Obligation>,
    pub unmet_constraints: Vec<String>,
    /// Empty if it is complete, and no commitment is detached.
    pub waits: Vec<Wait>,
}

/// One role's part in a stall.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Wait {
    pub role: SmolStr,
    /// The roles that owe it something, or whose move its own offers or messages hang on.
    pub waits_for: Vec<SmolStr>,
    /// Why it makes no move itself.
    pub holds: Vec<Hold>,
}

impl Report {
    /// The commitments that are owed outright.
    pub fn detached(&self) -> impl Iterator<Item = &Obligation> {
        self.commitments.iter().filter(|each| each.state == CommitmentState::Detached)
    }

    pub(crate) fn of(clerk: &mut Clerk<'_>, cell: &Arc<Cell>) -> Self {
        let mut report = clerk.attend(cell.clone(), |desk| desk.report());
        if !report.complete || report.detached().next().is_some() {
            let roles = (0..report.players.len()).map(RoleId::new);
            let waits = roles.map(|role| {
                clerk.attend_as(cell.clone(), role, |desk, beliefs| Wait {
                    role: desk.role_name(role),
                    waits_for: desk.awaited_by(role),
                    holds: desk.holds(role, beliefs),
                })
            });
            report.waits = waits.collect();
        }
        report
    }
}

impl Desk<'_> {
    fn report(&self) -> Report {
        let (protocol, entry) = (&self.edition.protocol, &*self.entry);
        let names = entry.cast(self.edition).iter().map(|party| party.name.clone());
        Report {
            enactment: self.cell.id,
            number: self.cell.number,
            players: protocol.roles().iter().cloned().zip(names).collect(),
            sequence: entry.sequence,
            messages: entry.messages,
            last_move: entry.enactment.time(),
            ending: entry.ending.clone(),
            complete: self.node.is_complete(),
            outcomes: outcomes(self.graph, self.node),
            commitments: entry.enactment.obligations(protocol, Viewer::Host),
            unmet_constraints: entry.enactment.unmet_constraints(protocol),
            waits: Vec::new(),
        }
    }

    fn awaited_by(&self, role: RoleId) -> Vec<SmolStr> {
        self.edition.protocol.role_names(self.entry.enactment.awaited_by(self.graph, role))
    }
}
