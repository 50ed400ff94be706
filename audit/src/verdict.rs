//! What an audit finds in one case, by name.

use handsel_engine::{CommitmentState, Duration, Instance, Refusal, RoleId, Roles, Time};
use serde::Serialize;
use smol_str::SmolStr;

use crate::judge::{Judge, Life};

/// What became of a commitment, as it reflects on the debtor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Kept,
    /// Violated, and then performed.
    Late,
    /// Violated and not performed, or cancelled when it was owed.
    Broken,
    Open,
    /// Expired, released, transferred, or cancelled before it was owed.
    Void,
}

impl Standing {
    pub fn is_breach(self) -> bool {
        matches!(self, Self::Late | Self::Broken)
    }

    pub fn name(self) -> &'static str {
        ["kept", "late", "broken", "open", "void"][self as usize]
    }
}

/// On one instance of a commitment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub commitment: SmolStr,
    /// With `per`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<Instance>,
    /// The players, or the roles where the log names none.
    pub debtors: Vec<SmolStr>,
    pub creditors: Vec<SmolStr>,
    pub state: CommitmentState,
    pub standing: Standing,
    pub created: Time,
    pub detached: Option<Time>,
    pub due: Option<Time>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    pub ended: Option<Time>,
    pub performed_late: Option<Time>,
    /// From the due time to its performance or, if there was none, to the audit's time.
    pub late_by: Option<Duration>,
    /// Those that show it.
    pub rows: Vec<u32>,
}

/// A message that the protocol did not allow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Deviation {
    pub row: u32,
    pub time: Time,
    pub message: SmolStr,
    pub sender: SmolStr,
    pub why: String,
    pub cause: Refusal,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Case {
    pub case: SmolStr,
    /// Counts the cases from 1, as they began. It is the enactment's number in a journal.
    pub number: u64,
    pub began: Time,
    /// It has no deviation, no late or broken commitment, and no broken constraint.
    pub complies: bool,
    /// It may end here, and `final` holds.
    pub complete: bool,
    /// Those that it earns by ending here.
    pub outcomes: Vec<SmolStr>,
    pub commitments: Vec<Verdict>,
    pub deviations: Vec<Deviation>,
    /// Those that can no longer hold.
    pub broken_constraints: Vec<String>,
    /// Rows that are tied, or have an ambiguous time, and read otherwise give another verdict.
    pub hangs_on: Vec<u32>,
}

impl Judge<'_> {
    pub fn complies(&self) -> bool {
        self.found.deviations.is_empty()
            && !self.found.lives.iter().any(|life| life.standing().is_breach())
            && self.enactment.lost_constraints(&self.graph).is_empty()
    }

    pub fn player(&self, case: usize, role: RoleId) -> SmolStr {
        let protocol = self.graph.protocol();
        self.log.party(protocol, self.log.player(protocol, case, role)).clone()
    }

    /// Of the case that it has just judged.
    pub fn report(&self, case: usize, number: u64) -> Case {
        let (protocol, node) = (self.graph.protocol(), self.enactment.node(&self.graph));
        let earned = node.earned();
        let deviations = self.found.deviations.iter().map(|(event, message, cause)| Deviation {
            row: event.row,
            time: event.time,
            message: protocol.messages()[*message].name.clone(),
            sender: self.player(case, protocol.messages()[*message].sender),
            why: cause.to_string(),
            cause: cause.clone(),
        });
        Case {
            case: self.log.traces[case].name.clone(),
            number,
            began: self.found.began,
            complies: self.complies(),
            complete: node.is_complete(),
            outcomes: earned.map(|outcome| protocol.outcomes()[outcome].clone()).collect(),
            commitments: self.found.lives.iter().map(|life| self.verdict(case, life)).collect(),
            deviations: deviations.collect(),
            broken_constraints: self.enactment.lost_constraints(&self.graph),
            hangs_on: self.hangs_on.clone(),
        }
    }

    fn verdict(&self, case: usize, life: &Life) -> Verdict {
        let declared = &self.graph.protocol().commitments()[life.commitment];
        let players = |roles: Roles| roles.iter().map(|role| self.player(case, role)).collect();
        let is_overdue = life.state == CommitmentState::Violated && !declared.is_upkeep();
        let missed = life.due.filter(|_| is_overdue);
        Verdict {
            commitment: declared.name.clone(),
            instance: life.instance,
            debtors: players(declared.debtors),
            creditors: players(declared.creditors),
            state: life.state,
            standing: life.standing(),
            created: life.created,
            detached: life.detached,
            due: life.due,
            paused: life.is_paused,
            ended: life.ended,
            performed_late: life.performed_late,
            late_by: missed.map(|due| life.performed_late.unwrap_or(self.found.until) - due),
            rows: life.rows.to_vec(),
        }
    }
}
