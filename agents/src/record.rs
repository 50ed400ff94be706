//! What happened in an enactment, by name.

use std::fmt;

use handsel_engine::{
    Choice, CommitmentState, Consequences, Duration, Instance, MessageId, Protocol, Time, Value,
};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use smol_str::SmolStr;
use uuid::Uuid;

use crate::hold::Hold;
use crate::outbox::Effect;

/// One thing that the ledger noted. The types in it that can be deserialized are part of the
/// journal's format.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    pub enactment: Uuid,
    /// Counts a host's enactments from 1, in the order in which they began.
    pub number: u64,
    /// The messages and timeouts so far, this one included.
    pub sequence: u64,
    pub time: Time,
    #[serde(flatten)]
    pub happening: Happening,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Happening {
    Started {
        /// Who plays each role.
        players: IndexMap<SmolStr, SmolStr>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        changes: Vec<Shift>,
        /// The caller's, which makes a repeated start find this one.
        #[serde(skip_serializing_if = "Option::is_none")]
        key: Option<SmolStr>,
        until_quiet: bool,
    },
    Sent(Sent),
    /// A deadline passed. It took effect when it was `due`, and was noticed at the record's time.
    TimedOut {
        timeout: SmolStr,
        due: Time,
        changes: Vec<Shift>,
    },
    /// A rule that sends nothing fired.
    Fired {
        role: SmolStr,
        decision: Decision,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        effects: Vec<Effect>,
    },
    /// An agent made no move.
    Noop {
        role: SmolStr,
        holds: Vec<Hold>,
        /// `None` if its policy was not asked.
        #[serde(skip_serializing_if = "Option::is_none")]
        declined: Option<Declined>,
    },
    PolicyFailed {
        role: SmolStr,
        error: String,
    },
    Refused {
        role: SmolStr,
        message: SmolStr,
        why: String,
    },
    Ended {
        ending: Ending,
        complete: bool,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        outcomes: Vec<SmolStr>,
        /// Whether rules that send nothing may still fire. If so, `Closed` follows.
        lingers: bool,
    },
    /// The last rule has fired. One that reached a limit has changed the ending.
    Closed {
        ending: Ending,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sent {
    pub message: SmolStr,
    pub sender: SmolStr,
    /// Empty for a subscriber whose role is neither sender nor receiver.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub fields: Map<String, Json>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Shift>,
    /// The violated commitments that it performed after all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub late: Vec<SmolStr>,
    /// Why it was not enabled. Only an audit takes such a message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deviation: Option<String>,
    /// `None` if it came from outside, or for a subscriber in another role.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// The caller's message id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<SmolStr>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
}

impl Sent {
    /// Without what only its sender knows.
    pub(crate) fn of(
        protocol: &Protocol,
        message: MessageId,
        fields: &[Option<Value>],
        consequences: &Consequences,
    ) -> Self {
        let message = &protocol.messages()[message];
        let named = message.fields.iter().zip(fields);
        let late =
            consequences.late.iter().map(|late| &protocol.commitments()[late.commitment].name);
        Self {
            message: message.name.clone(),
            sender: protocol.roles()[message.sender].clone(),
            fields: named
                .filter_map(|(typed, value)| {
                    Some((typed.name.to_string(), value.as_ref()?.to_json()))
                })
                .collect(),
            changes: Shift::all(protocol, consequences),
            late: late.cloned().collect(),
            deviation: consequences.deviation.as_ref().map(ToString::to_string),
            decision: None,
            id: None,
            effects: Vec::new(),
        }
    }
}

/// A policy's answer that led to no move.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declined {
    /// A fingerprint of the rules' candidates that it was shown.
    pub offered: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<SmolStr>,
    /// When it is to be asked again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// A commitment's change of state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shift {
    pub commitment: SmolStr,
    /// Which instance it is, with `per`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance: Option<Instance>,
    pub from: CommitmentState,
    pub to: CommitmentState,
}

impl Shift {
    /// The commitment's name, and its instance's number if it has one.
    pub fn subject(&self) -> String {
        let number = self.instance.map(|number| format!(" #{number}"));
        format!("{}{}", self.commitment, number.unwrap_or_default())
    }

    pub fn all(protocol: &Protocol, consequences: &Consequences) -> Vec<Self> {
        let shifts = consequences.changes.iter().map(|change| Self {
            commitment: protocol.commitments()[change.commitment].name.clone(),
            instance: change.instance,
            from: change.from,
            to: change.to,
        });
        shifts.collect()
    }
}

/// Why an agent acted, and what that did besides sending.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<SmolStr>,
    /// Counts the times that the role's rules have been armed in the enactment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arming: Option<u64>,
    /// A timer's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub period: Option<Duration>,
    pub choice: Choice,
    /// The best children of the state that it acted in.
    pub best: Vec<SmolStr>,
    /// The candidates that the policy admitted, in its order. Empty if it was not asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub admitted: Vec<SmolStr>,
    /// The values of the rule's `gives` variables that are not fields of the message.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub given: Map<String, Json>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<SmolStr>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beliefs: Vec<BeliefChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub started: Vec<Uuid>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BeliefChange {
    pub agent: SmolStr,
    pub belief: SmolStr,
    pub row: Vec<Json>,
    /// Otherwise it was removed.
    pub added: bool,
}

/// Why an enactment ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// No message was enabled, and no deadline was running.
    Exhausted,
    /// Every agent waited, with no timer set.
    Quiet,
    /// There was no move within the host's idle timeout.
    Idle,
    /// The host ended it.
    Closed,
    /// The log that it was audited from says no more. It may have gone on.
    LogEnds,
    /// Its agents reached the limit of moves. `by` is the rule, message or role that went on.
    MoveLimit { limit: u64, by: SmolStr },
    /// Its rules, and those of the enactments that they started, reached the limit of starts.
    StartLimit { limit: u64, by: SmolStr },
}

impl Ending {
    pub fn is_limit(&self) -> bool {
        matches!(self, Self::MoveLimit { .. } | Self::StartLimit { .. })
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exhausted => f.write_str("nothing more is enabled"),
            Self::Quiet => f.write_str("every agent waits"),
            Self::Idle => f.write_str("it was idle for too long"),
            Self::Closed => f.write_str("the host ended it"),
            Self::LogEnds => f.write_str("the log says no more"),
            Self::MoveLimit { limit, by } => write!(f, "`{by}` reached the limit of {limit} moves"),
            Self::StartLimit { limit, by } => {
                write!(f, "`{by}` reached the limit of {limit} enactments started")
            }
        }
    }
}

impl Record {
    /// What `role` may see of it: every move, its own fields, and its own decisions.
    pub(crate) fn shown_to(mut self, protocol: &Protocol, viewer: &str) -> Option<Self> {
        match &mut self.happening {
            Happening::Sent(sent) if sent.sender != viewer => {
                let known = protocol.message(&sent.message).ok().zip(protocol.role(viewer).ok());
                if !known.is_some_and(|(id, role)| protocol.messages()[id].is_shown_to(role)) {
                    sent.fields.clear();
                }
                (sent.decision, sent.id, sent.effects) = (None, None, Vec::new());
            }
            Happening::Started { key, .. } => *key = None,
            Happening::Closed { .. } => return None,
            Happening::Fired { role, .. }
            | Happening::PolicyFailed { role, .. }
            | Happening::Noop { role, .. }
            | Happening::Refused { role, .. }
                if role != viewer =>
            {
                return None;
            }
            // The names of an agent's rules are its own business.
            Happening::Ended {
                ending: Ending::MoveLimit { by, .. } | Ending::StartLimit { by, .. },
                ..
            } => *by = SmolStr::new_static("an agent"),
            _ => {}
        }
        Some(self)
    }
}
