//! Bringing an enactment back from its records: to recover it, to look at it, or to play on from
//! it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use handsel_engine::{Event, Move, RoleId};
use parking_lot::Mutex;
use serde_json::Value as Json;
use uuid::Uuid;

use super::desk::Next;
use super::{Cell, Clerk, Desk, Entry, Verdict};
use crate::edition::Cast;
use crate::hold::Hold;
use crate::host::{Receipt, typed_fields};
use crate::journal::Past;
use crate::record::{Decision, Declined, Happening, Record, Sent, Shift};

/// Why an enactment's past is gone through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To be as it was. Nothing is recorded again.
    Restore,
    /// To go on otherwise. Its moves are recorded anew, and its agents' Noops do not bind them.
    Fork,
}

impl Clerk<'_> {
    /// The enactment is in no store yet, and nobody has a turn in it. An error has the position of
    /// the record that could not be taken.
    pub fn relive(
        &mut self,
        past: &Past,
        (id, edition): (Uuid, usize),
        cast: Option<Arc<Cast>>,
        purpose: Purpose,
    ) -> Result<Arc<Cell>, (u64, String)> {
        let (shared, start) = (self.shared, past.start());
        let (of_edition, graph) = (shared.edition_at(edition), self.graph(edition));
        let mut entry = Entry::new(graph, crate::id::dice(id), start.time);
        entry.open(of_edition, graph, cast);
        if let Happening::Started { key, until_quiet, .. } = &start.happening {
            entry.until_quiet = *until_quiet || purpose == Purpose::Fork;
            if key.is_some() && purpose == Purpose::Restore {
                entry.extras().key.clone_from(key);
            }
        }
        let (number, span) = (crate::id::number_of(id), super::span(id, of_edition));
        let cell = Arc::new(Cell { id, number, edition, span, entry: Mutex::new(entry) });
        self.at_desk(cell.clone(), |desk| {
            desk.is_followed &= purpose == Purpose::Fork;
            let relived = past.records.iter().try_for_each(|(position, record)| {
                desk.now = record.time;
                desk.relive(record, purpose).map_err(|why| (*position, why))
            });
            (relived, Next::Nothing)
        })?;
        Ok(cell)
    }

    /// Lets relived enactments go on. The deadlines that have passed meanwhile go first, in order
    /// across all.
    pub fn resume(&mut self, cells: Vec<Arc<Cell>>) {
        let mut overdue: BinaryHeap<_> = (0..cells.len()).map(|at| Reverse((None, at))).collect();
        while let Some(Reverse((due, at))) = overdue.pop() {
            let next = self.at_desk(cells[at].clone(), |desk| {
                if due.is_some() {
                    desk.pass_first_overdue();
                }
                let next = desk.entry.enactment.overdue(desk.graph, desk.now);
                (next.filter(|_| desk.entry.ending.is_none()), Next::Nothing)
            });
            overdue.extend(next.map(|(_, due)| Reverse((Some(due), at))));
        }
        for cell in cells {
            self.shared.store.adopt(&cell);
            self.attend(cell, |_| {});
        }
    }
}

impl Desk<'_> {
    fn relive(&mut self, record: &Record, purpose: Purpose) -> Result<(), String> {
        let protocol = &self.edition.protocol;
        match &record.happening {
            Happening::Started { .. } => self.record_start(),
            Happening::Sent(sent) => self.relive_sent(sent, purpose)?,
            Happening::TimedOut { timeout, .. } => {
                let overdue = self.entry.enactment.overdue(self.graph, self.now);
                if overdue
                    .is_none_or(|(first, _)| protocol.event_name(Event::Timeout(first)) != *timeout)
                {
                    return Err(format!("`{timeout}` is not the first deadline to pass"));
                }
                self.pass_first_overdue();
            }
            Happening::Fired { role, decision, effects } => {
                let role = protocol.role(role).map_err(|why| why.to_string())?;
                self.relive_decision(role, None, Some(decision), effects.len());
                // The policy has not answered about what is left.
                self.entry.seats.amend(role, |notes| (notes.verdict, notes.told) = (None, None));
                let decision = bare(decision);
                self.record(|desk| Happening::Fired {
                    role: desk.role_name(role),
                    decision,
                    effects: Vec::new(),
                });
            }
            _ if purpose == Purpose::Fork => {}
            Happening::Noop { role, holds, declined } => {
                self.recall(
                    protocol.role(role).map_err(|why| why.to_string())?,
                    holds,
                    declined.as_ref(),
                );
            }
            Happening::Ended { ending, .. } => self.end(ending.clone()),
            Happening::Closed { ending } => self.entry.ending = Some(ending.clone()),
            Happening::Refused { .. } | Happening::PolicyFailed { .. } => {}
        }
        Ok(())
    }

    fn relive_sent(&mut self, sent: &Sent, purpose: Purpose) -> Result<(), String> {
        let protocol = &self.edition.protocol;
        let id = protocol.message(&sent.message).map_err(|why| why.to_string())?;
        let message = &protocol.messages()[id];
        let fields = typed_fields(message, &Json::from(sent.fields.clone()))
            .map_err(|why| why.to_string())?;
        self.relive_decision(message.sender, Some(id), sent.decision.as_ref(), sent.effects.len());
        let consequences = self.make(Move::Send(id, &fields)).map_err(|why| why.to_string())?;
        self.record_sent(id, &fields, consequences, |again| {
            again.decision = sent.decision.as_ref().map(bare)
        });
        if let Some(key) = sent.id.clone().filter(|_| purpose == Purpose::Restore) {
            let receipt = Receipt {
                sequence: self.entry.sequence,
                time: self.now,
                changes: Shift::all(protocol, consequences),
            };
            self.entry.extras().receipts.insert((message.sender, key), (id, fields, receipt));
        }
        Ok(())
    }

    /// Disarms the rule that made a move, and counts what it started and did.
    fn relive_decision(
        &mut self,
        role: RoleId,
        message: Option<handsel_engine::MessageId>,
        decision: Option<&Decision>,
        effects: usize,
    ) {
        if let Some(conduct) = self.edition.conduct(&self.entry.cast(self.edition)[role]) {
            let armed = &mut self.entry.seats.notes_mut(role).armed;
            let rule = decision.and_then(|decision| decision.rule.as_deref().zip(decision.arming));
            if let Some(arming) = armed.accounting_for(conduct, rule, message) {
                armed.fired(arming, decision.and_then(|decision| decision.period), self.now);
            }
        }
        let started = decision.map_or(0, |decision| decision.started.len());
        if started + effects > 0 {
            self.entry.extras().children += started as u64;
            self.entry.extras().effects += effects as u64;
        }
        // Where pauses start the count again, the time that the host was down is one.
        self.entry.moves =
            if decision.is_some() && self.entry.until_quiet { self.entry.moves + 1 } else { 0 };
    }

    fn recall(&mut self, role: RoleId, holds: &[Hold], declined: Option<&Declined>) {
        let notes = self.entry.seats.notes_mut(role);
        notes.told = Some(holds.into());
        notes.verdict = declined.map(|Declined { offered, reason, until, failure }| {
            Box::new(Verdict {
                is_policys: true,
                is_recalled: failure.is_none(),
                offered: *offered,
                reason: reason.clone(),
                until: *until,
                failure: failure.clone(),
                obstacles: holds.iter().filter(|hold| hold.cause.is_obstacle()).cloned().collect(),
                ..Verdict::default()
            })
        });
        if let Some(hold) = holds.iter().find(|hold| hold.cause.is_hindrance()) {
            notes.verdict.get_or_insert_default().hindrance = Some(Box::new(hold.clone()));
        }
    }
}

/// What a decision did elsewhere is not done again in a fork.
fn bare(decision: &Decision) -> Decision {
    Decision { beliefs: Vec::new(), started: Vec::new(), ..decision.clone() }
}
