//! When enactments begin, and who plays in each.

use std::sync::Arc;

use handsel_engine::{Duration, RoleId, Time};
use handsel_policies::Dice;
use smallvec::SmallVec;

use crate::edition::Cast;
use crate::refused::Refused;
use crate::shared::Shared;
use crate::spread::Spread;

/// Keys that set these draws apart from the enactments' own.
const GAP_DICE: u64 = u64::MAX - 1;
const MEETING_DICE: u64 = u64::MAX - 2;

/// Roles, each with a place in the [crowd](crate::Builder::crowd). Other roles have their usual
/// players.
pub type Meeting = SmallVec<[(RoleId, usize); 4]>;

/// Says who meets in the enactment with this index, from 0, and these dice.
pub type Matchmaker = dyn Fn(u64, Dice) -> Meeting + Send + Sync;

/// The enactments that a host or a simulation is to begin. Each ends when it is quiet.
#[derive(Clone, Default)]
pub struct Schedule {
    pub enactments: u64,
    /// From each arrival to the next. Without it, all arrive at the start.
    pub gap: Option<Spread>,
    /// Arrivals wait while this many are open. See [`Schedule::AT_ONCE`].
    pub at_once: Option<usize>,
    /// Everything stops this long after the start. What is open then stays open.
    pub horizon: Option<Duration>,
    pub matchmaker: Option<Arc<Matchmaker>>,
}

impl Schedule {
    /// How many are open at once by default, if all arrive at the start.
    pub const AT_ONCE: usize = 1_000;

    pub fn of(enactments: u64) -> Self {
        Self { enactments, ..Self::default() }
    }

    pub(crate) fn most_open(&self) -> usize {
        let usual = if self.gap.is_some() { usize::MAX } else { Self::AT_ONCE };
        self.at_once.unwrap_or(usual).max(1)
    }
}

/// The part of a schedule that is still to come.
#[derive(Clone)]
pub(crate) struct Arrivals<'a> {
    schedule: &'a Schedule,
    shared: &'a Shared,
    pub index: u64,
    end: u64,
    time: Time,
    pub horizon: Time,
}

impl<'a> Arrivals<'a> {
    pub fn new(schedule: &'a Schedule, shared: &'a Shared) -> Self {
        let time = shared.settings.clock.now();
        let horizon =
            schedule.horizon.map_or(Time::LAST, |horizon| (time + horizon).min(Time::LAST));
        Self { schedule, shared, index: 0, end: schedule.enactments, time, horizon }
    }

    /// It may lie past the horizon.
    #[inline]
    pub fn next_time(&self) -> Option<Time> {
        (self.index < self.end).then_some(self.time)
    }

    #[inline]
    pub fn is_due(&self, now: Time) -> bool {
        self.index < self.end && self.time <= now.min(self.horizon)
    }

    /// The cast of the next, if it is not the usual one.
    #[inline]
    pub fn cast(&self) -> Result<Option<Arc<Cast>>, Refused> {
        let Some(matchmaker) = &self.schedule.matchmaker else { return Ok(None) };
        let (shared, edition) = (self.shared, self.shared.edition());
        let meeting = matchmaker(self.index, shared.dice.with(MEETING_DICE).with(self.index));
        let players = meeting.into_iter().map(|(role, place)| {
            let agent = edition
                .crowd
                .clone()
                .nth(place)
                .filter(|_| role.index() < edition.cast.parties.len());
            let agent = agent.ok_or(Refused::NotInCrowd { place })?;
            Ok((role, shared.agents[agent as usize].name.clone(), Some(agent)))
        });
        edition.cast_among(players.collect::<Result<SmallVec<[_; 4]>, Refused>>()?)
    }

    #[inline]
    pub fn advance(&mut self) {
        if let Some(gap) = &self.schedule.gap {
            self.time = self.time + gap.duration(self.shared.dice.with(GAP_DICE).with(self.index));
            // Nothing arrives at the horizon itself, so thirty days have thirty daily arrivals.
            if self.time == self.horizon {
                self.time = self.horizon + Duration::TICK;
            }
        }
        self.index += 1;
    }

    /// Takes off up to `most` of those that are due by `now`.
    pub fn split_off(&mut self, most: u64, now: Time) -> Self {
        let (first, end) = (self.clone(), self.index.saturating_add(most).min(self.end));
        if self.schedule.gap.is_none() && self.is_due(now) {
            self.index = end;
        }
        while self.index < end && self.is_due(now) {
            self.advance();
        }
        Self { end: self.index, ..first }
    }

    pub fn len(&self) -> u64 {
        self.end - self.index
    }
}
