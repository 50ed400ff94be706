//! A record as it is stored. This file and `sqlite/schema.sql` are the format.

use handsel_engine::{CommitmentState, Instance, Time, Unknown};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use smol_str::SmolStr;
use uuid::Uuid;

use super::JournalError;
use crate::hold::Hold;
use crate::outbox::Effect;
use crate::record::{BeliefChange, Decision, Declined, Ending, Happening, Record, Sent, Shift};

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[$doc])* $kind,)*
        }

        impl Kind {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name,)*
                }
            }
        }

        impl std::str::FromStr for Kind {
            type Err = Unknown;

            #[inline]
            fn from_str(name: &str) -> Result<Self, Unknown> {
                match name {
                    $($name => Ok(Self::$kind),)*
                    _ => Err(Unknown::new("kind", name, [$($name),*])),
                }
            }
        }
    };
}

kinds! {
    Sent = "sent",
    Started = "started",
    Ended = "ended",
    Noop = "noop",
    TimedOut = "timed_out",
    Fired = "fired",
    Refused = "refused",
    PolicyFailed = "policy_failed",
    Closed = "closed",
    /// A protocol's source, and the agents that play it.
    Edition = "edition",
    /// An agent's belief is first met, with the rows that it starts with.
    Declared = "declared",
    /// The host changed an agent's beliefs.
    Believed = "believed",
    /// An effect succeeded.
    Confirmed = "confirmed",
}

/// Text that does not apply is empty. `fields` and `detail` are JSON objects.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// Counts the journal's records from 1.
    pub position: u64,
    /// The enactment's number, or 0 for a record of the host's own.
    pub enactment: u64,
    pub sequence: u64,
    pub time: Time,
    pub kind: Kind,
    pub role: &'a str,
    pub name: &'a str,
    pub fields: &'a str,
    pub detail: &'a str,
    pub hash: &'a [u8],
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A commitment, its old and its new state and, with `per`, its instance.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct StoredShift(
    SmolStr,
    CommitmentState,
    CommitmentState,
    #[serde(default, skip_serializing_if = "Option::is_none")] Option<Instance>,
);

impl StoredShift {
    pub fn all(changes: Vec<Shift>) -> Vec<Self> {
        changes.into_iter().map(|it| Self(it.commitment, it.from, it.to, it.instance)).collect()
    }
}

macro_rules! detail {
    ($($field:ident: $type:ty,)*) => {
        /// Every key that the `detail` of an enactment's record, or of a belief's, can have.
        #[derive(Default, Serialize, Deserialize)]
        #[serde(default)]
        pub(super) struct Detail {
            $(#[serde(skip_serializing_if = "is_default")] pub $field: $type,)*
        }
    };
}

detail! {
    id: Option<Uuid>,
    edition: usize,
    players: Option<IndexMap<SmolStr, SmolStr>>,
    until_quiet: bool,
    message_id: Option<SmolStr>,
    due: Option<Time>,
    changes: Vec<StoredShift>,
    late: Vec<SmolStr>,
    decision: Option<Decision>,
    effects: Vec<Effect>,
    holds: Vec<Hold>,
    declined: Option<Declined>,
    why: String,
    ending: Option<Ending>,
    complete: bool,
    outcomes: Vec<SmolStr>,
    lingers: bool,
    columns: String,
    beliefs: Vec<BeliefChange>,
}

/// The keys of a `detail` that replay needs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Gist {
    pub id: Option<Uuid>,
    pub edition: usize,
    pub ending: Option<Ending>,
    pub lingers: bool,
}

impl Row<'_> {
    pub(crate) fn damaged(&self, why: impl ToString) -> JournalError {
        JournalError::damaged(self.position, why)
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, json: &str) -> Result<T, JournalError> {
        serde_json::from_str(if json.is_empty() { "{}" } else { json })
            .map_err(|why| self.damaged(why))
    }

    /// The changes of belief in it, whoever made them.
    pub fn beliefs(&self) -> Result<Vec<BeliefChange>, JournalError> {
        // Most records have none, and are not worth parsing.
        if self.kind == Kind::Edition || !self.detail.contains("\"beliefs\"") {
            return Ok(Vec::new());
        }
        let Detail { beliefs, decision, .. } = self.parse(self.detail)?;
        Ok(decision.map_or(beliefs, |decision| decision.beliefs))
    }

    /// The record of the enactment with this id, which a `started` row gives itself.
    /// `None` for the kinds that belong to no enactment.
    pub(crate) fn record(&self, id: Uuid) -> Result<Option<Record>, JournalError> {
        if let Kind::Edition | Kind::Declared | Kind::Believed | Kind::Confirmed = self.kind {
            return Ok(None);
        }
        let mut detail: Detail = self.parse(self.detail)?;
        if let Some(decision) =
            detail.decision.as_mut().filter(|it| self.kind == Kind::Sent && it.admitted.is_empty())
        {
            decision.admitted.push(self.name.into());
        }
        let (role, name) = (SmolStr::new(self.role), SmolStr::new(self.name));
        let lacks = |key: &str| self.damaged(format!("its detail has no `{key}`"));
        let Detail { changes, effects, why, .. } = detail;
        let changes = changes
            .into_iter()
            .map(|StoredShift(commitment, from, to, instance)| Shift {
                commitment,
                instance,
                from,
                to,
            })
            .collect();
        let happening = match self.kind {
            Kind::Started => Happening::Started {
                players: detail.players.unwrap_or_default(),
                changes,
                key: Some(name).filter(|key| !key.is_empty()),
                until_quiet: detail.until_quiet,
            },
            Kind::Sent => Happening::Sent(Sent {
                message: name,
                sender: role,
                fields: self.parse::<Map<String, Json>>(self.fields)?,
                changes,
                late: detail.late,
                deviation: Some(why).filter(|why| !why.is_empty()),
                decision: detail.decision,
                id: detail.message_id,
                effects,
            }),
            Kind::TimedOut => Happening::TimedOut {
                timeout: name,
                due: detail.due.ok_or_else(|| lacks("due"))?,
                changes,
            },
            Kind::Fired => Happening::Fired {
                role,
                decision: detail.decision.ok_or_else(|| lacks("decision"))?,
                effects,
            },
            Kind::Noop => Happening::Noop { role, holds: detail.holds, declined: detail.declined },
            Kind::Refused => Happening::Refused { role, message: name, why },
            Kind::PolicyFailed => Happening::PolicyFailed { role, error: why },
            Kind::Ended => Happening::Ended {
                ending: detail.ending.ok_or_else(|| lacks("ending"))?,
                complete: detail.complete,
                outcomes: detail.outcomes,
                lingers: detail.lingers,
            },
            _ => Happening::Closed { ending: detail.ending.ok_or_else(|| lacks("ending"))? },
        };
        let (enactment, Self { sequence, time, .. }) = (detail.id.unwrap_or(id), *self);
        Ok(Some(Record {
            enactment,
            number: crate::id::number_of(enactment),
            sequence,
            time,
            happening,
        }))
    }
}
