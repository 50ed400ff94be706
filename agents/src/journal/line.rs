//! A record on its way to the journal, with what it changes in the tables that recovery reads.

use handsel_engine::Time;
use serde::Serialize;
use smol_str::SmolStr;

use super::Plan;
use super::row::{Detail, Kind, Row};
use crate::outbox::Effect;
use crate::record::{BeliefChange, Happening, Record, Sent};

pub(crate) struct Line {
    enactment: u64,
    sequence: u64,
    time: Time,
    kind: Kind,
    role: SmolStr,
    name: SmolStr,
    fields: String,
    detail: String,
    /// Whether it is the last of its enactment's chain.
    pub closes: bool,
    pub beliefs: Vec<BeliefChange>,
    pub effects: Vec<Effect>,
}

/// Empty for an empty object.
fn json(object: &impl Serialize) -> String {
    let text = serde_json::to_string(object).expect("records have only text for keys");
    if text == "{}" { String::new() } else { text }
}

impl Line {
    fn of_host(kind: Kind, role: &str, name: &str, detail: String, time: Time) -> Self {
        Self {
            enactment: 0,
            sequence: 0,
            time,
            kind,
            role: role.into(),
            name: name.into(),
            fields: String::new(),
            detail,
            closes: false,
            beliefs: Vec::new(),
            effects: Vec::new(),
        }
    }

    /// An edition's number, from 1, is its `sequence`.
    pub fn edition(index: usize, plan: &Plan, now: Time) -> Self {
        Self {
            sequence: index as u64 + 1,
            ..Self::of_host(Kind::Edition, "", &plan.protocol, json(plan), now)
        }
    }

    /// With `columns`, it declares the belief.
    pub fn believed(
        agent: &str,
        belief: &str,
        columns: Option<String>,
        beliefs: Vec<BeliefChange>,
        now: Time,
    ) -> Self {
        let kind = if columns.is_some() { Kind::Declared } else { Kind::Believed };
        let detail = Detail { columns: columns.unwrap_or_default(), beliefs, ..Detail::default() };
        let line = Self::of_host(kind, agent, belief, json(&detail), now);
        Self { beliefs: detail.beliefs, ..line }
    }

    pub fn confirmed(key: &str, now: Time) -> Self {
        Self::of_host(Kind::Confirmed, "", key, String::new(), now)
    }

    /// A refusal or a failure after the end may come when the enactment's chain is closed, so it joins the host's.
    pub fn of(record: Record, edition: usize, has_ended: bool) -> Self {
        let Record { enactment: id, mut number, sequence, time, happening } = record;
        let (mut detail, mut fields_text, none) =
            (Detail::default(), String::new(), SmolStr::default());
        if has_ended
            && matches!(happening, Happening::Refused { .. } | Happening::PolicyFailed { .. })
        {
            (number, detail.id) = (0, Some(id));
        }
        let (kind, role, name) = match happening {
            Happening::Started { players, changes, key, until_quiet } => {
                (detail.id, detail.edition, detail.players) =
                    (Some(id), edition + 1, Some(players));
                (detail.changes, detail.until_quiet) = (changes, until_quiet);
                (Kind::Started, none, key.unwrap_or_default())
            }
            Happening::Sent(Sent {
                message,
                sender,
                fields,
                changes,
                late,
                decision,
                id,
                effects,
            }) => {
                if !fields.is_empty() {
                    fields_text = json(&fields);
                }
                (detail.changes, detail.late, detail.decision) = (changes, late, decision);
                (detail.message_id, detail.effects) = (id, effects);
                (Kind::Sent, sender, message)
            }
            Happening::TimedOut { timeout, due, changes } => {
                (detail.due, detail.changes) = (Some(due), changes);
                (Kind::TimedOut, none, timeout)
            }
            Happening::Fired { role, decision, effects } => {
                let rule = decision.rule.clone().unwrap_or_default();
                (detail.decision, detail.effects) = (Some(decision), effects);
                (Kind::Fired, role, rule)
            }
            Happening::Noop { role, holds, declined } => {
                (detail.holds, detail.declined) = (holds, declined);
                (Kind::Noop, role, none)
            }
            Happening::Refused { role, message, why } => {
                detail.why = why;
                (Kind::Refused, role, message)
            }
            Happening::PolicyFailed { role, error } => {
                detail.why = error;
                (Kind::PolicyFailed, role, none)
            }
            Happening::Ended { ending, complete, outcomes, lingers } => {
                (detail.ending, detail.complete) = (Some(ending), complete);
                (detail.outcomes, detail.lingers) = (outcomes, lingers);
                (Kind::Ended, none.clone(), none)
            }
            Happening::Closed { ending } => {
                detail.ending = Some(ending);
                (Kind::Closed, none.clone(), none)
            }
        };
        Self {
            enactment: number,
            sequence,
            time,
            kind,
            role,
            name,
            fields: fields_text,
            detail: json(&detail),
            closes: kind == Kind::Closed || kind == Kind::Ended && !detail.lingers,
            beliefs: detail.decision.map_or_else(Vec::new, |decision| decision.beliefs),
            effects: detail.effects,
        }
    }

    pub fn row<'a>(&'a self, position: u64, hash: &'a [u8]) -> Row<'a> {
        let Self {
            enactment,
            sequence,
            time,
            kind,
            ref role,
            ref name,
            ref fields,
            ref detail,
            ..
        } = *self;
        Row { position, enactment, sequence, time, kind, role, name, fields, detail, hash }
    }
}
