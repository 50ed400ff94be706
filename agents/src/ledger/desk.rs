//! What can be done to a locked enactment: moves, deadlines, the end, and passing on the turn.

use std::sync::Arc;

use handsel_engine::{
    Consequences, Duration, Event, Graph, Move, Node, Refusal, RoleId, Routine, Time,
};

use super::{Cell, Entry, Phase, Post, outcomes};
use crate::edition::Edition;
use crate::record::{Ending, Happening, Shift};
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
    /// The enactment's node, kept up as it moves.
    pub node: &'a Node,
    pub cell: &'a Arc<Cell>,
    pub entry: &'a mut Entry,
    pub post: &'a mut Post,
    pub now: Time,
    /// Whether the host has a journal, observers or subscribers.
    pub is_followed: bool,
    /// Whether it has begun, moved or ended at this desk, or its rules have run since the end.
    pub moved: bool,
}

impl<'a> Desk<'a> {
    /// On an enactment that has just been seated.
    #[inline(always)]
    pub fn on_new(
        shared: &'a Shared,
        graph: &'a Graph,
        cell: &'a Arc<Cell>,
        entry: &'a mut Entry,
        post: &'a mut Post,
        now: Time,
    ) -> Self {
        let (edition, node) = (shared.edition_at(cell.edition), entry.enactment.node(graph));
        let is_followed = shared.feed.is_followed();
        Self { shared, edition, graph, node, cell, entry, post, now, is_followed, moved: true }
    }

    pub fn role_name(&self, role: RoleId) -> smol_str::SmolStr {
        self.edition.protocol.roles()[role].clone()
    }

    #[inline]
    pub fn pass_deadlines(&mut self) {
        if !self.node.timeouts().is_empty() {
            self.pass_overdue();
        }
    }

    fn pass_overdue(&mut self) {
        let may_move = self.entry.phase == Phase::Live && self.shared.ensure_running().is_ok();
        while may_move && self.pass_first_overdue() {}
    }

    /// Says whether there was one.
    pub(super) fn pass_first_overdue(&mut self) -> bool {
        let overdue = self.entry.enactment.overdue(self.graph, self.now);
        let Some((timeout, due)) = overdue.filter(|_| self.entry.ending.is_none()) else {
            return false;
        };
        let consequences =
            self.make(Move::Timeout(timeout)).expect("the first overdue deadline can pass");
        let protocol = &self.edition.protocol;
        self.record(|_| Happening::TimedOut {
            timeout: protocol.event_name(Event::Timeout(timeout)),
            due,
            changes: Shift::all(protocol, consequences),
        });
        true
    }

    /// Checks a move and applies it. The caller records it, with whatever else it did.
    pub fn make(&mut self, step: Move<'_>) -> Result<&'a Consequences, Refusal> {
        let (consequences, node) = self.entry.advance(self.edition, self.graph, step, self.now)?;
        self.arrive(node, step);
        Ok(consequences)
    }

    /// Makes a routine move, if it applies. `fingerprint` is the move's.
    #[inline(always)]
    pub fn repeat(&mut self, routine: &Routine, fingerprint: u64) -> bool {
        let Some(consequences) = self.entry.enactment.repeat(self.graph, routine, self.now) else {
            return false;
        };
        let step = Move::Send(routine.message(), routine.fields());
        let node = self.entry.follow_up(self.edition, self.graph, step, consequences, fingerprint);
        self.arrive(node, step);
        true
    }

    #[inline(always)]
    fn arrive(&mut self, node: &'a Node, step: Move<'_>) {
        (self.node, self.moved) = (node, true);
        if self.cell.span.is_some() {
            self.trace(step.parts().0);
        }
    }

    #[cold]
    fn trace(&self, event: Event) {
        let event = self.edition.protocol.event_name(event);
        tracing::debug!(%event, sequence = self.entry.sequence, "a move");
    }

    pub fn ensure_open(&self) -> Result<(), Refused> {
        self.entry.ending.clone().map_or(Ok(()), |ending| Err(Refused::Ended(ending)))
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

    #[inline(always)]
    pub fn end(&mut self, ending: Ending) {
        if self.entry.ending.is_some() {
            return;
        }
        if self.cell.span.is_some() {
            tracing::debug!(%ending, "the end");
        }
        self.entry.end(self.edition, ending, self.now);
        self.record(|Desk { entry, node, graph, .. }| Happening::Ended {
            ending: entry.ending.clone().expect("it has just ended"),
            complete: node.is_complete(),
            outcomes: outcomes(graph, node),
            lingers: entry.lingers(),
        });
        self.moved = true;
    }

    /// Wakes the seats whose timers have run out.
    pub fn ring(&mut self, alarm: Time) {
        let entry = &mut *self.entry;
        entry.alarm.take_if(|set| *set == alarm);
        if !entry.until_quiet {
            entry.forgive_moves();
        }
        for role in entry.seats.with_notes().iter() {
            if entry.seats.notes_mut(role).wake.take_if(|wake| *wake <= self.now).is_some() {
                entry.due = entry.due.with(role);
            }
        }
    }

    /// Whether only a change of beliefs could still make something happen.
    pub fn is_quiet(&self) -> bool {
        let entry = &*self.entry;
        let is_outside = |role: RoleId| entry.cast(self.edition)[role].agent.is_none();
        entry.until_quiet
            && entry.is_at_rest()
            && entry.seats.next_wake().is_none()
            && entry.enactment.next_deadline(self.graph).is_none()
            && !self.node.senders().iter().any(is_outside)
    }

    /// Ends the enactment if it is over, sets its alarm, and passes on the turn.
    #[inline(always)]
    pub(super) fn settle(&mut self) -> Next {
        if self.entry.phase != Phase::Live {
            return Next::Nothing;
        }
        let alarm = self.review();
        self.set_alarm(alarm);
        self.pass_turn(alarm)
    }

    /// Ends the enactment if it is over. Gives the time at which it next needs looking at.
    #[inline(always)]
    pub fn review(&mut self) -> Option<Time> {
        // A deadline can be in the past from the moment that it starts to run.
        self.pass_deadlines();
        let limit = if self.entry.ending.is_none() { self.end_or_await() } else { None };
        if self.is_followed && self.moved {
            self.record_bystanders();
        }
        match self.entry.seats.with_notes().is_empty() {
            true => limit,
            false => limit.into_iter().chain(self.entry.seats.next_wake()).min(),
        }
    }

    /// To the next seat that has something to consider. With none, and no `alarm`, an enactment
    /// that has ended retires.
    #[inline(always)]
    pub fn pass_turn(&mut self, alarm: Option<Time>) -> Next {
        let entry = &mut *self.entry;
        if entry.turn_in_mail {
            return Next::Nothing;
        }
        if let Some(role) = entry.due.next_after(entry.last_turn) {
            (entry.last_turn, entry.turn_in_mail) = (role, true);
            let agent = entry.casting(self.edition).agent(role);
            return Next::Turn { agent, role };
        }
        if let Some(ending) =
            entry.ending.as_ref().filter(|_| entry.is_at_rest() && alarm.is_none())
        {
            if entry.lingers() {
                let ending = ending.clone();
                self.record(|_| Happening::Closed { ending });
            }
            self.entry.phase = Phase::Retired;
            return Next::File;
        }
        Next::Nothing
    }

    #[inline(always)]
    pub fn set_alarm(&mut self, wanted: Option<Time>) {
        if wanted != self.entry.alarm {
            self.move_alarm(wanted);
        }
    }

    fn move_alarm(&mut self, wanted: Option<Time>) {
        let alarm = &mut self.entry.alarm;
        // An alarm that rings too early costs less than moving it at every step.
        if alarm.zip(wanted).is_none_or(|(set, wanted)| wanted < set) {
            self.shared.alarms.replace(self.cell, std::mem::replace(alarm, wanted), wanted);
        }
    }

    /// The time at which a deadline, or the idle timeout, will have passed.
    #[inline(always)]
    fn end_or_await(&mut self) -> Option<Time> {
        if !self.node.timeouts().is_empty()
            && let Some((_, due)) = self.entry.enactment.next_deadline(self.graph)
        {
            return Some(due + Duration::TICK);
        }
        if self.node.senders().is_empty() {
            self.end(Ending::Exhausted);
        } else if self.entry.is_at_rest() {
            return self.end_or_idle();
        }
        None
    }

    fn end_or_idle(&mut self) -> Option<Time> {
        let idle_at =
            self.shared.settings.idle_timeout.map(|idle| self.entry.enactment.time() + idle);
        if self.is_quiet() && !self.entry.seats.await_beliefs() {
            self.end(Ending::Quiet);
        } else if idle_at.is_some_and(|idle_at| idle_at <= self.now) {
            self.end(Ending::Idle);
        }
        idle_at.filter(|_| self.entry.ending.is_none())
    }
}
