//! Enactments that may affect each other, in one queue of virtual time.
//!
//! At one instant, an enactment's turns come first, then those of the enactments that it started,
//! then rules freed by a change of beliefs, then alarms by enactment number, and then arrivals.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use handsel_engine::Time;

use super::turns::Understudy;
use super::{Progress, Simulation};
use crate::agent::Turn;
use crate::ledger::{Birth, Clerk, Next, Phase, Stall};
use crate::refused::Refused;
use crate::schedule::Arrivals;

/// The alarms and arrivals between looks at the journal and at the caller.
const EVENTS_PER_BATCH: usize = 512;

struct World<'a> {
    clerk: Clerk<'a>,
    understudy: Understudy<'a>,
    arrivals: Arrivals<'a>,
    most_open: usize,
    stall: Stall,
    turns: VecDeque<Turn>,
    /// The agents that have rules to recheck.
    changed: VecDeque<u32>,
}

impl Simulation<'_> {
    pub(super) fn play_together(
        &self,
        arrivals: Arrivals<'_>,
        progress: &Progress,
    ) -> Result<(), Refused> {
        let mut world = World {
            clerk: Clerk::new(&self.shared),
            understudy: Understudy::new(&self.shared, self.runtime),
            arrivals,
            most_open: self.schedule.most_open(),
            stall: Stall::default(),
            turns: VecDeque::new(),
            changed: VecDeque::new(),
        };
        let mut goes_on = true;
        while goes_on && !progress.is_stopped() {
            let before = world.arrivals.index;
            for _ in 0..EVENTS_PER_BATCH {
                goes_on = goes_on && world.next_event()?;
                world.come_to_rest();
            }
            progress.advance(world.arrivals.index - before);
            self.keep_pace(&world.clerk.post)?;
            world.clerk.flush();
        }
        Ok(())
    }
}

impl World<'_> {
    /// Says whether there was one.
    fn next_event(&mut self) -> Result<bool, Refused> {
        let shared = self.clerk.shared;
        let has_room = shared.gauges.open.load(Ordering::Relaxed) < self.most_open;
        let (alarm, arrival) =
            (shared.alarms.next(), self.arrivals.next_time().filter(|_| has_room));
        let Some(time) = alarm.into_iter().chain(arrival).min() else {
            return Ok(self.stall.end_oldest(&mut self.clerk));
        };
        self.pass_time(time.min(self.arrivals.horizon));
        if time > self.arrivals.horizon {
            return Ok(false);
        }
        if let Some((time, cell)) = shared.alarms.take_due(shared.settings.clock.now()) {
            self.clerk.attend(cell, |desk| desk.ring(time));
        } else {
            let (cast, dice) = (self.arrivals.cast()?, shared.dice.with(self.arrivals.index));
            self.clerk.begin(Birth::new(shared.reserve(1, true)?.start, dice, cast, true), |_| {});
            self.arrivals.advance();
        }
        Ok(true)
    }

    fn pass_time(&mut self, until: Time) {
        let clock = &self.clerk.shared.settings.clock;
        if until > clock.now() {
            clock.set(until);
            self.clerk.forget_time();
        }
    }

    fn come_to_rest(&mut self) {
        while let Some(Turn { cell, role }) = self.next_turn() {
            let understudy = &mut self.understudy;
            self.clerk.at_desk(cell, |desk| {
                if desk.entry.phase != Phase::Live {
                    return ((), Next::Nothing);
                }
                desk.pass_deadlines();
                understudy.take(desk, desk.entry.casting(desk.edition).agent(role), role);
                let (alarm, next) = understudy.take_turns(desk);
                desk.set_alarm(alarm);
                ((), next)
            });
        }
        self.clerk.file();
    }

    fn next_turn(&mut self) -> Option<Turn> {
        self.turns.extend(self.clerk.post.take_turns());
        self.changed.extend(self.clerk.post.pokes.drain(..));
        self.turns.pop_front().or_else(|| {
            loop {
                let resident = &self.clerk.shared.agents[*self.changed.front()? as usize];
                let mut beliefs = resident.beliefs.as_ref().expect("they have changed").lock();
                if let Some((cell, role)) = beliefs.next_waiter() {
                    return Some(Turn { cell, role });
                }
                beliefs.waiters.announced = false;
                self.changed.pop_front();
            }
        })
    }
}
