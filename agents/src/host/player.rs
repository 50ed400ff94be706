//! One role in one enactment: sending as it, and seeing what it may see.

use handsel_engine::{Advice, Fields, Message, MessageId, Move, RoleId, Time, Value};
use serde::Serialize;
use serde_json::{Map, Value as Json};
use smol_str::SmolStr;

use super::EnactmentHandle;
use crate::feed::Subscription;
use crate::hold::Hold;
use crate::ledger::Desk;
use crate::record::Shift;
use crate::refused::{Refused, check_id};

/// A cloneable handle that acts and sees only as one role.
#[derive(Clone, Debug)]
pub struct Player {
    pub(super) enactment: EnactmentHandle,
    pub(super) role: RoleId,
}

/// A message to send, and the terms on which to send it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Proposal {
    message: SmolStr,
    fields: Json,
    saw: Option<u64>,
    id: Option<SmolStr>,
    effects: Vec<(SmolStr, Json)>,
}

impl Proposal {
    /// `fields` is a JSON object, or null for a message without any. Money, times and durations
    /// can be strings: `"19.90"`, `"2026-03-02T09:00:00Z"`, `"3d"`.
    pub fn new(message: &str, fields: Json) -> Self {
        Self { message: message.into(), fields, saw: None, id: None, effects: Vec::new() }
    }

    /// Makes a retry safe: within one role of one enactment, a second proposal with this id gets
    /// the first one's receipt, or a conflict if its message or fields differ.
    pub fn id(self, id: &str) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// If the message is sent, puts a side effect in the host's outbox with it.
    pub fn effect(mut self, name: &str, data: Json) -> Self {
        self.effects.push((name.into(), data));
        self
    }

    /// Has it refused as stale unless the enactment is still at this sequence number.
    pub fn only_at(self, sequence: u64) -> Self {
        Self { saw: Some(sequence), ..self }
    }
}

/// The ledger's word that a message has taken effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Receipt {
    pub sequence: u64,
    pub time: Time,
    pub changes: Vec<Shift>,
}

impl Player {
    pub fn role(&self) -> &SmolStr {
        &self.enactment.protocol().roles()[self.role]
    }

    /// Sends a message with these fields, as [`Proposal::new`] takes them.
    pub async fn send(&self, message: &str, fields: Json) -> Result<Receipt, Refused> {
        self.propose(Proposal::new(message, fields)).await
    }

    pub async fn propose(&self, proposal: Proposal) -> Result<Receipt, Refused> {
        self.enactment.host.shared().ensure_running()?;
        self.enactment
            .attend(|desk| {
                let accepted = self.accept(desk, &proposal);
                accepted.inspect_err(|refused| {
                    desk.record_refusal(self.role, &proposal.message, refused)
                })
            })
            .await
    }

    fn accept(&self, desk: &mut Desk<'_>, proposal: &Proposal) -> Result<Receipt, Refused> {
        let (protocol, player) =
            (&desk.edition.protocol, &desk.entry.cast(desk.edition)[self.role]);
        if player.agent.is_some() {
            return Err(Refused::PlayedByAgent {
                role: self.role().clone(),
                agent: player.name.clone(),
            });
        }
        let id = protocol.message(&proposal.message)?;
        let message = &protocol.messages()[id];
        if message.sender != self.role {
            let (message, sender) = (message.name.clone(), desk.role_name(message.sender));
            return Err(Refused::WrongSender { message, sender });
        }
        let fields = typed_fields(message, &proposal.fields)?;
        check_id(proposal.id.as_ref())?;
        let key = proposal.id.clone().map(|id| (self.role, id));
        if let Some(key) = &key
            && let Some((sent, sent_fields, receipt)) = desk.entry.extras().receipts.get(key)
        {
            let is_retry = *sent == id && *sent_fields == fields;
            return is_retry
                .then(|| receipt.clone())
                .ok_or_else(|| Refused::Conflict { id: key.1.clone() });
        }
        desk.ensure_open()?;
        desk.shared.outbox.check(&proposal.effects)?;
        if let Some(saw) = proposal.saw.filter(|saw| *saw != desk.entry.sequence) {
            return Err(Refused::Stale { saw, current: desk.entry.sequence });
        }
        let consequences = desk.make(Move::Send(id, &fields))?;
        let effects = desk.post_effects(&proposal.effects);
        desk.record_sent(id, &fields, consequences, |sent| {
            (sent.id, sent.effects) = (proposal.id.clone(), effects)
        });
        desk.entry.forgive_moves();
        let receipt = Receipt {
            sequence: desk.entry.sequence,
            time: desk.now,
            changes: Shift::all(protocol, consequences),
        };
        if let Some(key) = key {
            desk.entry.extras().receipts.insert(key, (id, fields, receipt.clone()));
        }
        Ok(receipt)
    }

    /// What is enabled, live and best, and what the role owes and can claim.
    pub async fn advice(&self) -> Result<Advice, Refused> {
        self.advice_at().await.map(|(_, advice)| advice)
    }

    /// The advice, and the sequence number at which it holds, for [`Proposal::only_at`].
    pub async fn advice_at(&self) -> Result<(u64, Advice), Refused> {
        let advise = |desk: &mut Desk<'_>| Some(Ok((desk.entry.sequence, self.advise(desk))));
        self.enactment.until(advise).await
    }

    fn advise(&self, desk: &Desk<'_>) -> Advice {
        desk.entry.enactment.advise(desk.graph, self.role)
    }

    /// Why the role's player is making no move.
    pub async fn why(&self) -> Result<Vec<Hold>, Refused> {
        let EnactmentHandle { host, cell } = &self.enactment;
        let holds = |desk: &mut Desk<'_>, beliefs: Option<&_>| Ok(desk.holds(self.role, beliefs));
        host.transact(|clerk| clerk.attend_as(cell.clone(), self.role, holds)).await
    }

    /// Waits until a message's fact holds, and gives those of its latest fields that the role may
    /// see. It is refused if the enactment ends first.
    pub async fn wait_for(&self, message: &str) -> Result<Map<String, Json>, Refused> {
        let protocol = self.enactment.protocol();
        let (id, fact) = (protocol.message(message)?, protocol.fact(message)?);
        let seen = |desk: &mut Desk<'_>| match desk.entry.enactment.holds(fact) {
            true => Some(Ok(self.fields(desk, id))),
            false => desk.ensure_open().err().map(Err),
        };
        self.enactment.until(seen).await
    }

    /// Waits until the advice is as wanted. It is refused if the enactment ends first.
    /// `is_wanted` runs under the enactment's lock, so it must not call into the host.
    pub async fn wait_until(&self, is_wanted: impl Fn(&Advice) -> bool) -> Result<Advice, Refused> {
        let seen = |desk: &mut Desk<'_>| {
            Some(self.advise(desk))
                .filter(&is_wanted)
                .map(Ok)
                .or_else(|| desk.ensure_open().err().map(Err))
        };
        self.enactment.until(seen).await
    }

    fn fields(&self, desk: &Desk<'_>, id: MessageId) -> Map<String, Json> {
        let (protocol, message) = (&desk.edition.protocol, &desk.edition.protocol.messages()[id]);
        let values = desk.entry.enactment.readings(protocol).latest(id);
        let shown = message.fields.iter().zip(values).filter(|_| message.is_shown_to(self.role));
        shown
            .filter_map(|(typed, value)| Some((typed.name.to_string(), value.as_ref()?.to_json())))
            .collect()
    }

    /// Records from now on: every move, the fields meant for this role, and its own decisions.
    pub fn subscribe(&self) -> Subscription {
        self.enactment.subscribe_as(Some(self.role().clone()))
    }
}

/// A field that is left out stays empty, and the step function names it.
pub(crate) fn typed_fields(message: &Message, given: &Json) -> Result<Fields, Refused> {
    let mut fields: Fields = message.fields.iter().map(|_| None).collect();
    if !given.is_null() && !given.is_object() {
        return Err(Refused::NotAnObject { message: message.name.clone() });
    }
    for (name, value) in given.as_object().into_iter().flatten() {
        let position = message.field(name)?;
        let value = Value::from_json(value, message.fields[position].ty).map_err(|error| {
            Refused::Value { owner: message.name.clone(), name: name.into(), error }
        })?;
        fields[position] = Some(value);
    }
    Ok(fields)
}
