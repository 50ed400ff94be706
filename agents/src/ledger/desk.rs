//! What can be done to a locked enactment: moves, deadlines, the end, and passing on the turn.

use std::sync::Arc;

use handsel_engine::{
    Consequences, Duration, Event, Graph, MessageId, Move, Refusal, RoleId, Time, Value,
};

use super::{Cell, Entry, Phase, Post};
use crate::edition::Edition;
use crate::record::{Decision, Ending, Happening, Record, Sent, Shift};
use crate::refused::Refused;
use crate::shared::Shared;

/// What becomes of an enactment when its lock is released.
#[derive(Clone, Copy)]
pub(crate) enum Next {
    Nothing,
    Turn { agent: u32, role: RoleId },
    File,
}

pub(crate) struct Desk<'a> {
    pub shared: &'a Shared,
    pub edition: &'a Edition,
    pub graph: &'a Graph,
    pub cell: &'a Arc<Cell>,
    pub entry: &'a mut Entry,
    pub post: &'a mut Post,
    pub now: Time,
    /// Whether it has begun, moved or ended at this desk, or its rules have run since the end.
    pub moved: bool,
}

impl<'a> Desk<'a> {
    /// Records are made only if somebody will see them.
    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.shared.feed.is_followed()
            || self.entry.audience.as_ref().is_some_and(|audience| audience.channel.is_some())
    }

    #[inline]
    pub fn record(&mut self, happening: impl FnOnce(&Self) -> Happening) {
        if self.is_recorded() {
            let happening = happening(self);
            self.note(happening);
        }
    }

    #[cold]
    fn note(&mut self, happening: Happening) {
        let (enactment, number) = (self.cell.id, self.cell.number);
        let record =
            Record { enactment, number, sequence: self.entry.sequence, time: self.now, happening };
        let channel = self.entry.audience.as_ref().and_then(|audience| audience.channel.clone());
        self.post.records.push((record, channel));
    }

    pub fn role_name(&self, role: RoleId) -> smol_str::SmolStr {
        self.edition.protocol.roles()[role].clone()
    }

    #[inline]
    pub fn pass_deadlines(&mut self) {
        while let Some((timeout, due)) = self.entry.enactment.overdue(self.graph, self.now)
            && self.entry.ending.is_none()
        {
            let passed =
                self.entry.advance(self.edition, self.graph, Move::Timeout(timeout), self.now);
            let consequences = passed.expect("the first overdue deadline can pass");
            let protocol = &self.edition.protocol;
            let timeout = protocol.event_name(Event::Timeout(timeout));
            tracing::debug!(%timeout, %due, "a deadline passed");
            self.record(|_| Happening::TimedOut {
                timeout,
                due,
                changes: Shift::all(protocol, consequences),
            });
            self.moved = true;
        }
    }

    /// Checks a message and applies it. The caller records it, with whatever else it did.
    #[inline]
    pub fn send(
        &mut self,
        message: MessageId,
        fields: &[Option<Value>],
    ) -> Result<&'a Consequences, Refusal> {
        let step = Move::Send(message, fields);
        let consequences = self.entry.advance(self.edition, self.graph, step, self.now)?;
        tracing::debug!(sent = %self.edition.protocol.messages()[message].name, "a message");
        self.moved = true;
        Ok(consequences)
    }

    #[inline]
    pub fn record_sent(
        &mut self,
        message: MessageId,
        fields: &[Option<Value>],
        consequences: &Consequences,
        decision: Option<Decision>,
    ) {
        self.record(|desk| {
            let protocol = &desk.edition.protocol;
            let message = &protocol.messages()[message];
            let named = message.fields.iter().zip(fields.iter().flatten());
            let late =
                consequences.late.iter().map(|late| protocol.commitments()[*late].name.clone());
            Happening::Sent(Sent {
                message: message.name.clone(),
                sender: desk.role_name(message.sender),
                fields: named
                    .map(|(typed, value)| (typed.name.to_string(), value.to_json()))
                    .collect(),
                changes: Shift::all(protocol, consequences),
                late: late.collect(),
                decision,
            })
        });
    }

    pub fn ensure_open(&self) -> Result<(), Refused> {
        self.entry.ending.clone().map_or(Ok(()), |ending| Err(Refused::Ended(ending)))
    }

    pub fn record_refusal(&mut self, role: RoleId, message: &str, refused: &Refused) {
        let (message, why) = (message.into(), refused.to_string());
        tracing::debug!(refused = %message, %why, "a refusal");
        self.record(|desk| Happening::Refused { role: desk.role_name(role), message, why });
    }

    #[inline]
    pub fn give_up_turn(&mut self) {
        self.entry.turn_in_mail = false;
        self.post.busy -= 1;
    }

    /// A rule can reach a limit after the end too, and the report must then say so.
    pub fn end_at_limit(&mut self, ending: Ending) {
        self.end(ending.clone());
        self.entry.ending = Some(ending);
    }

    pub fn end(&mut self, ending: Ending) {
        if self.entry.ending.is_some() {
            return;
        }
        tracing::debug!(%ending, "the end");
        self.record(|Desk { entry, graph, .. }| Happening::Ended {
            ending: ending.clone(),
            complete: entry.is_complete(graph),
            outcomes: entry.outcomes(graph),
        });
        self.entry.end(self.edition, self.graph, ending, self.now);
        self.moved = true;
    }

    /// Wakes the seats whose timers have run out.
    pub fn ring(&mut self, alarm: Time) {
        let entry = &mut *self.entry;
        entry.alarm.take_if(|set| *set == alarm);
        if !entry.until_quiet {
            (entry.moves, entry.waits) = (0, 0);
        }
        for (position, seat) in entry.seats.iter_mut().enumerate() {
            if seat.wake.take_if(|wake| *wake <= self.now).is_some() {
                entry.due = entry.due.with(RoleId::new(position));
            }
        }
    }

    /// Whether only a change of beliefs could still make something happen.
    pub fn is_quiet(&self) -> bool {
        let entry = &*self.entry;
        let is_outside = |role: RoleId| entry.cast(self.edition)[role].agent.is_none();
        entry.until_quiet
            && entry.is_at_rest()
            && entry.next_wake().is_none()
            && entry.enactment.next_deadline(self.graph).is_none()
            && !entry.enactment.node(self.graph).senders().iter().any(is_outside)
    }

    /// Ends the enactment if it is over, sets its alarm, and passes on the turn.
    #[inline]
    pub(super) fn settle(&mut self) -> Next {
        if self.entry.phase != Phase::Live {
            return Next::Nothing;
        }
        // A deadline can be in the past from the moment that it starts to run.
        self.pass_deadlines();
        let limit = if self.entry.ending.is_none() { self.end_or_await() } else { None };
        if self.moved && self.entry.ending.is_none() && !self.shared.feed.observers.is_empty() {
            self.record_bystanders();
        }
        let alarm = limit.into_iter().chain(self.entry.next_wake()).min();
        // An alarm that rings too early costs less than moving it at every step.
        let stands = self.entry.alarm.zip(alarm).is_some_and(|(set, wanted)| set <= wanted);
        if !stands && alarm != self.entry.alarm {
            self.shared.alarms.replace(self.cell, self.entry.alarm, alarm);
            self.entry.alarm = alarm;
        }
        let entry = &mut *self.entry;
        if entry.turn_in_mail {
            return Next::Nothing;
        }
        if let Some(role) = entry.due.minus(entry.asking).next_after(entry.last_turn) {
            (entry.last_turn, entry.turn_in_mail) = (role, true);
            let agent = entry.cast(self.edition)[role].agent.expect("only an agent's seat is due");
            return Next::Turn { agent, role };
        }
        if entry.ending.is_some() && entry.is_at_rest() && alarm.is_none() {
            entry.phase = Phase::Retired;
            return Next::File;
        }
        Next::Nothing
    }

    /// The time at which a deadline, or the idle timeout, will have passed.
    #[inline]
    fn end_or_await(&mut self) -> Option<Time> {
        let enactment = &self.entry.enactment;
        if let Some((_, due)) = enactment.next_deadline(self.graph) {
            return Some(due + Duration::TICK);
        }
        let idle_at = self.shared.settings.idle_timeout.map(|idle| enactment.time() + idle);
        let ending = if enactment.node(self.graph).senders().is_empty() {
            Ending::Exhausted
        } else if !self.entry.is_at_rest() {
            return None;
        } else if self.is_quiet() && !self.entry.seats.iter().any(|seat| seat.awaits_beliefs()) {
            Ending::Quiet
        } else if idle_at.is_some_and(|idle_at| idle_at <= self.now) {
            Ending::Idle
        } else {
            return idle_at;
        };
        self.end(ending);
        None
    }
}
