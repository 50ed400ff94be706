//! Records on their way to the journal, with what they change in the tables that recovery reads.

use handsel_engine::Time;
use serde::Serialize;
use smol_str::SmolStr;

use super::Plan;
use super::packed::Packed;
use super::row::{Detail, Kind, Row, StoredShift};
use crate::outbox::Effect;
use crate::record::{BeliefChange, Happening, Record, Sent};

#[derive(Default)]
pub(crate) struct Lines {
    /// Each with whether it is the last of its enactment's chain.
    heads: Vec<(Packed, bool)>,
    text: Vec<u8>,
    /// In order.
    pub beliefs: Vec<BeliefChange>,
    pub effects: Vec<Effect>,
}

const NOTHING: &Option<()> = &None;

impl Lines {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    pub fn clear(&mut self) {
        self.heads.clear();
        self.text.clear();
        self.beliefs.clear();
        self.effects.clear();
    }

    /// Moves all of `later` to the end.
    pub fn append(&mut self, later: &mut Self) {
        self.heads.append(&mut later.heads);
        self.text.append(&mut later.text);
        self.beliefs.append(&mut later.beliefs);
        self.effects.append(&mut later.effects);
    }

    /// Each as a row with no hash yet, and whether it closes its chain.
    pub fn rows(&self, first: u64) -> impl Iterator<Item = (Row<'_>, bool)> {
        let mut rest = str::from_utf8(&self.text).expect("only text is written to it");
        let heads = self.heads.iter().zip(first..);
        heads
            .map(move |((head, closes), position)| (head.unpack(position, &mut rest, &[]), *closes))
    }

    /// Gives its length. An empty object, like none, takes no room.
    fn json(&mut self, object: &impl Serialize) -> usize {
        let start = self.text.len();
        serde_json::to_writer(&mut self.text, object).expect("records have only text for keys");
        if matches!(&self.text[start..], b"{}" | b"null") {
            self.text.truncate(start);
        }
        self.text.len() - start
    }

    fn push(
        &mut self,
        (head, closes): (Packed, bool),
        (role, name): (&str, &str),
        fields: &impl Serialize,
        detail: &impl Serialize,
    ) {
        self.text.extend_from_slice(role.as_bytes());
        self.text.extend_from_slice(name.as_bytes());
        let lengths = [role.len(), name.len(), self.json(fields), self.json(detail)];
        self.heads.push((Packed { lengths, ..head }, closes));
    }

    /// An edition's number, from 1, is its `sequence`.
    pub fn edition(&mut self, index: usize, plan: &Plan, now: Time) {
        self.push(
            of_host(Kind::Edition, index as u64 + 1, now),
            ("", &plan.protocol),
            NOTHING,
            plan,
        );
    }

    /// With `columns`, it declares the belief.
    pub fn believed(
        &mut self,
        agent: &str,
        belief: &str,
        columns: Option<String>,
        beliefs: Vec<BeliefChange>,
        now: Time,
    ) {
        let kind = if columns.is_some() { Kind::Declared } else { Kind::Believed };
        let detail = Detail { columns: columns.unwrap_or_default(), beliefs, ..Detail::default() };
        self.push(of_host(kind, 0, now), (agent, belief), NOTHING, &detail);
        self.beliefs.extend(detail.beliefs);
    }

    pub fn confirmed(&mut self, key: &str, now: Time) {
        self.push(of_host(Kind::Confirmed, 0, now), ("", key), NOTHING, NOTHING);
    }

    /// A refusal or a failure after the end may come when the enactment's chain is closed, so it
    /// joins the host's.
    pub fn record(&mut self, record: Record, edition: usize, has_ended: bool) {
        let Record { enactment: id, mut number, sequence, time, happening } = record;
        let (mut detail, mut sent_fields, none) = (Detail::default(), None, SmolStr::default());
        if has_ended
            && matches!(happening, Happening::Refused { .. } | Happening::PolicyFailed { .. })
        {
            (number, detail.id) = (0, Some(id));
        }
        let (kind, role, name) = match happening {
            Happening::Started { players, changes, key, until_quiet } => {
                (detail.id, detail.edition, detail.players) =
                    (Some(id), edition + 1, Some(players));
                (detail.changes, detail.until_quiet) = (StoredShift::all(changes), until_quiet);
                (Kind::Started, none, key.unwrap_or_default())
            }
            Happening::Sent(Sent {
                message,
                sender,
                fields,
                changes,
                late,
                deviation,
                decision,
                id,
                effects,
            }) => {
                (sent_fields, detail.changes, detail.late) =
                    (Some(fields), StoredShift::all(changes), late);
                (detail.decision, detail.message_id, detail.effects) = (decision, id, effects);
                detail.why = deviation.unwrap_or_default();
                // That the policy admitted just the message sent goes without saying.
                if let Some(decision) =
                    detail.decision.as_mut().filter(|it| it.admitted == [message.clone()])
                {
                    decision.admitted.clear();
                }
                (Kind::Sent, sender, message)
            }
            Happening::TimedOut { timeout, due, changes } => {
                (detail.due, detail.changes) = (Some(due), StoredShift::all(changes));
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
        let closes = kind == Kind::Closed || kind == Kind::Ended && !detail.lingers;
        let head = Packed { enactment: number, sequence, time, kind, lengths: [0; 4] };
        self.push((head, closes), (&role, &name), &sent_fields, &detail);
        detail.decision.iter_mut().for_each(|decision| self.beliefs.append(&mut decision.beliefs));
        self.effects.append(&mut detail.effects);
    }
}

fn of_host(kind: Kind, sequence: u64, time: Time) -> (Packed, bool) {
    (Packed { enactment: 0, sequence, time, kind, lengths: [0; 4] }, false)
}
