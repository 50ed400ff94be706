//! The other ways in which a case could be read, and whether they matter.

use handsel_engine::{CommitmentId, CommitmentState, Instance, Move};

use super::{Judge, put_in_order};
use crate::log::{Event, What};

/// What must be the same for two verdicts to be.
pub(super) type Gist =
    (Vec<(CommitmentId, Option<Instance>, CommitmentState, bool)>, usize, Vec<usize>);

impl Judge<'_> {
    /// Other orders of the events that the log allows, each with the rows that it moves. Up to
    /// three rows at one time are tried in every order.
    pub(super) fn other_readings(&self, events: &[Event]) -> Vec<(Vec<Event>, Vec<u32>)> {
        let (protocol, mut others) = (self.graph.protocol(), Vec::new());
        let sent = |event| self.log.move_of(protocol, event).map(Move::parts);
        let is_message = |event: &Event| matches!(event.what, What::Message { .. });
        let are_tied = |one: &Event, other: &Event| {
            one.time == other.time && is_message(one) && is_message(other)
        };
        let ties = || {
            events
                .chunk_by(are_tied)
                .filter(|tie| tie[1..].iter().any(|it| sent(it) != sent(&tie[0])))
        };
        let orders = match ties().map(<[_]>::len).max() {
            None => 0,
            Some(2) => 1,
            Some(_) => 5,
        };
        for order in 1..=orders {
            let mut other = events.to_vec();
            for tie in other.chunk_by_mut(are_tied) {
                tie.rotate_left([0, 1, tie.len() - 1][order / 2] % tie.len());
                (order % 2 == 1).then(|| tie.reverse());
            }
            others.push((other, ties().flatten().map(|event| event.row).collect()));
        }
        let later = |event: &Event| self.log.later_times.get(&event.row).copied();
        if !self.log.later_times.is_empty() && events.iter().any(|event| later(event).is_some()) {
            let doubtful: Vec<_> =
                events.iter().filter(|it| later(it).is_some()).map(|it| it.row).collect();
            // All of them, and the first and the last alone.
            for rows in [&doubtful[..1], &doubtful[doubtful.len() - 1..], &doubtful] {
                let moved = |event: &Event| {
                    Event::at(event, later(event).filter(|_| rows.contains(&event.row)))
                };
                let mut other: Vec<_> = events.iter().map(moved).collect();
                put_in_order(&mut other);
                others.push((other, rows.to_vec()));
            }
        }
        others
    }

    pub(super) fn gist(&self) -> Gist {
        let lives = self.found.lives.iter();
        let mut lives: Vec<_> = lives
            .map(|it| (it.commitment, it.instance, it.state, it.performed_late.is_some()))
            .collect();
        lives.sort_unstable();
        let earned = self.enactment.node(&self.graph).earned();
        (lives, self.found.deviations.len(), earned.map(|outcome| outcome.index()).collect())
    }
}
