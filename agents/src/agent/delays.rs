//! An agent in its [`Circumstances`]: it may be down, be thinking, or have a message on its way.

use handsel_engine::{Duration, Time};
use handsel_policies::{Answer, Dice, Ready};
use smol_str::SmolStr;

use super::decide::Sitting;
use crate::beliefs::Interests;
use crate::circumstances::{Circumstances, Network};
use crate::hold::{Cause, Hold};
use crate::ledger::Notes;
use crate::refused::Refused;

/// Keys that set these draws apart from those of rules and policies.
const SEAT_DICE: u64 = u64::MAX - 2;
const CRASH_DICE: u64 = u64::MAX;

/// A policy's answer on its way to the ledger.
#[derive(Clone)]
struct Flight {
    arrives: Time,
    /// The copies of one message have the same.
    packet: u32,
    /// The sequence number that its sender saw.
    saw: u64,
    message: SmolStr,
    answer: Answer,
    ready: Vec<Ready>,
}

/// One seat's dealings with the network.
#[derive(Default)]
pub(crate) struct Wire {
    /// The soonest last.
    flights: Vec<Flight>,
    /// The packet of which no copy has arrived yet.
    awaited: Option<u32>,
    /// The latest loss, and the sequence number at which it stands.
    loss: Option<(u64, Hold)>,
    pub lost: u64,
    pub refused: u64,
}

impl Wire {
    pub fn next_arrival(&self) -> Option<Time> {
        self.flights.last().map(|flight| flight.arrives).filter(|arrives| *arrives < Time::LAST)
    }
}

impl Sitting<'_, '_> {
    fn notes(&mut self) -> &mut Notes {
        self.desk.entry.seats.notes_mut(self.role)
    }

    fn wire(&mut self) -> &mut Wire {
        self.notes().wire.get_or_insert_default()
    }

    fn has_wire(&self) -> bool {
        self.desk.entry.seats.notes(self.role).is_some_and(|notes| notes.wire.is_some())
    }

    fn draw(&mut self) -> Dice {
        let dice = self.desk.entry.dice.with(self.role.index() as u64).with(SEAT_DICE);
        let draws = &mut self.notes().draws;
        *draws = draws.wrapping_add(1);
        dice.with((*draws).into())
    }

    /// Takes in the messages that have arrived, and after the end all of them. Says whether one
    /// has taken effect, which uses up the turn.
    pub(super) fn land(&mut self) -> bool {
        if !self.has_wire() {
            return false;
        }
        let (now, sequence) = (self.desk.now, self.desk.entry.sequence);
        let ending = self.desk.entry.ending.clone();
        let has_arrived = |flight: &mut Flight| flight.arrives <= now || ending.is_some();
        while let Some(flight) = self.wire().flights.pop_if(has_arrived) {
            let was_awaited = self.wire().awaited.take_if(|it| *it == flight.packet).is_some();
            self.notes().reset_wake();
            let stale = || Refused::Stale { saw: flight.saw, current: sequence };
            match ending
                .clone()
                .map(Refused::Ended)
                .or_else(|| (flight.saw != sequence).then(stale))
            {
                Some(refused) => {
                    self.wire().refused += 1;
                    self.desk.record_refusal(self.role, &flight.message, &refused);
                }
                // Its first copy found that the sender's beliefs no longer bore it out.
                None if !was_awaited => {}
                None => {
                    if let Some(ready) = self.offered_again(&flight.ready, &flight.answer) {
                        self.enact(flight.answer, &ready);
                        return true;
                    }
                }
            }
        }
        false
    }

    pub(super) fn is_down(&mut self, Circumstances { crashes, .. }: &Circumstances) -> bool {
        let dice = self.desk.shared.dice.with(CRASH_DICE).with(self.agent.into());
        let Some(until) = crashes.as_ref().and_then(|it| it.down_until(dice, self.desk.now)) else {
            return false;
        };
        self.stop_thinking();
        self.await_beliefs(Interests::default());
        let until = Some(until).filter(|until| *until < Time::LAST);
        self.hold_up(Cause::Down { until }.into());
        true
    }

    /// Whether its latest message is on its way, or is lost and not yet to be sent again.
    pub(super) fn awaits_arrival(&mut self) -> bool {
        if !self.has_wire() {
            return false;
        }
        let (now, sequence) = (self.desk.now, self.desk.entry.sequence);
        let Wire { flights, awaited, loss, .. } = self.wire();
        loss.take_if(|(at, hold)| {
            *at != sequence || hold.cause.until().is_some_and(|it| it <= now)
        });
        let flight = flights.iter().rfind(|flight| Some(flight.packet) == *awaited);
        let hold = flight.map(|it| Hold::on(&it.message, Cause::OnItsWay { until: it.arrives }));
        let hold = hold.or_else(|| loss.as_ref().map(|(_, hold)| hold.clone()));
        hold.filter(|_| self.desk.entry.ending.is_none()).map(|hold| self.hold_up(hold)).is_some()
    }

    pub(super) fn is_thinking(&mut self, Circumstances { think, .. }: &Circumstances) -> bool {
        let Some(think) = think.as_ref().filter(|_| self.desk.entry.ending.is_none()) else {
            return false;
        };
        let (now, begun) = (self.desk.now, self.notes().thinks_until);
        let until = begun.unwrap_or_else(|| now + think.duration(self.draw()));
        self.notes().thinks_until = Some(until);
        if until > now {
            self.notes().wake_by(Some(until));
            self.record_noop(false);
        }
        until > now
    }

    #[inline]
    pub(super) fn stop_thinking(&mut self) {
        self.desk.entry.seats.amend(self.role, |notes| notes.thinks_until = None);
    }

    /// Puts an answer that sends `message` on the network.
    pub(super) fn transmit(
        &mut self,
        network: &Network,
        message: SmolStr,
        answer: Answer,
        ready: &[Ready],
    ) {
        let (now, saw, dice) = (self.desk.now, self.desk.entry.sequence, self.draw());
        let (packet, wire) = (self.notes().draws, self.wire());
        let sent = Flight { arrives: now, packet, saw, message, answer, ready: ready.into() };
        for transit in network.transits(dice) {
            let arrives = now + transit;
            let place = wire.flights.partition_point(|flight| flight.arrives > arrives);
            wire.flights.insert(place, Flight { arrives, ..sent.clone() });
            wire.awaited = Some(sent.packet);
        }
        if wire.awaited.is_none() {
            let until = network.resend.map(|resend| now + resend.max(Duration::TICK));
            wire.loss = Some((saw, Hold::on(&sent.message, Cause::Lost { until })));
            wire.lost += 1;
        }
        self.awaits_arrival();
        self.count_wait();
    }

    /// A Noop that is none of the agent's choosing.
    fn hold_up(&mut self, hold: Hold) {
        let entry = &mut *self.desk.entry;
        let (is_open, lingers) = (entry.ending.is_none(), entry.lingers());
        let notes = entry.seats.notes_mut(self.role);
        notes.wake_by(hold.cause.until().filter(|_| is_open || lingers));
        if is_open {
            notes.verdict.get_or_insert_default().hindrance = Some(Box::new(hold));
            self.record_noop(false);
        }
    }
}
