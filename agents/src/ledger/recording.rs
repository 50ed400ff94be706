//! Making records of what is done at a desk, for the journal and for those who follow.

use handsel_engine::{Consequences, MessageId, RoleId, Value};

use super::Desk;
use crate::record::{Happening, Record, Sent, Shift};
use crate::refused::Refused;

/// A caller's name for a message that does not exist is kept to this many characters.
const NAME_CHARACTERS: usize = 200;
const REASON_CHARACTERS: usize = 2_000;

impl Desk<'_> {
    /// Records are made only if something will see them.
    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.is_followed || self.entry.audience().is_some_and(|audience| audience.channel.is_some())
    }

    #[inline]
    pub fn record(&mut self, happening: impl FnOnce(&Self) -> Happening) {
        if self.is_recorded() {
            self.note(happening, true);
        }
    }

    /// `is_stored` is false for what the journal can do without, since it follows from the state.
    #[cold]
    #[inline(never)]
    pub fn note(&mut self, happening: impl FnOnce(&Self) -> Happening, is_stored: bool) {
        let (enactment, number, happening) = (self.cell.id, self.cell.number, happening(self));
        let record =
            Record { enactment, number, sequence: self.entry.sequence, time: self.now, happening };
        let channel = self.entry.audience().and_then(|audience| audience.channel.clone());
        let (edition, has_ended) = (self.cell.edition, self.entry.ending.is_some());
        let is_stored = is_stored && self.shared.scribe.is_some();
        if is_stored && channel.is_none() && !self.shared.feed.is_watched() {
            return self.post.lines.record(record, edition, has_ended);
        }
        if is_stored {
            self.post.lines.record(record.clone(), edition, has_ended);
        }
        self.post.shown.push((record, channel));
    }

    #[inline]
    pub fn record_start(&mut self) {
        self.record(|Desk { entry, edition, graph, .. }| {
            let names = entry.cast(edition).iter().map(|party| party.name.clone());
            Happening::Started {
                players: edition.protocol.roles().iter().cloned().zip(names).collect(),
                changes: Shift::all(&edition.protocol, graph.opening()),
                key: entry.extras.as_ref().and_then(|extras| extras.key.clone()),
                until_quiet: entry.until_quiet,
            }
        });
    }

    /// `amend` adds what only the sender knows.
    #[inline]
    pub fn record_sent(
        &mut self,
        message: MessageId,
        fields: &[Option<Value>],
        consequences: &Consequences,
        amend: impl FnOnce(&mut Sent),
    ) {
        self.record(|desk| {
            let mut sent = Sent::of(&desk.edition.protocol, message, fields, consequences);
            amend(&mut sent);
            Happening::Sent(sent)
        });
    }

    pub fn record_refusal(&mut self, role: RoleId, message: &str, refused: &Refused) {
        let message: smol_str::SmolStr = message.chars().take(NAME_CHARACTERS).collect();
        let why: String = refused.to_string().chars().take(REASON_CHARACTERS).collect();
        tracing::debug!(refused = %message, %why, "a refusal");
        self.record(|desk| Happening::Refused { role: desk.role_name(role), message, why });
    }
}
