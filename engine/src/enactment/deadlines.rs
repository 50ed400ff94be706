//! When an enactment's running deadlines fall due.

use super::Enactment;
use crate::commitment::{CommitmentState, Deadline, Lapse, Timeout};
use crate::graph::Graph;
use crate::ids::CommitmentId;
use crate::machine::Consequences;
use crate::protocol::Protocol;
use crate::value::{Time, Value};

/// The times in the life of a commitment's latest instance.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    created: Time,
    /// The first time: a spell as pending does not restart the clock.
    detached: Option<Time>,
    performed_late: Option<Time>,
}

impl Clock {
    #[inline]
    pub fn started(created: Time) -> Self {
        Self { created, detached: None, performed_late: None }
    }

    #[inline]
    pub fn unset(protocol: &Protocol, at: Time) -> Box<[Self]> {
        vec![Self::started(at); protocol.vocabulary.clocks].into()
    }
}

impl Enactment {
    pub(super) fn set_clocks(&mut self, protocol: &Protocol, consequences: &Consequences) {
        let clock_of = |commitment: CommitmentId| protocol.commitments()[commitment].clock;
        for change in &consequences.changes {
            let Some(clock) = clock_of(change.commitment).map(|index| &mut self.clocks[index])
            else {
                continue;
            };
            if change.is_creation() {
                *clock = Clock::started(self.time);
            } else if change.to == CommitmentState::Detached {
                clock.detached.get_or_insert(self.time);
            }
        }
        for index in consequences.late.iter().copied().filter_map(clock_of) {
            self.clocks[index].performed_late.get_or_insert(self.time);
        }
    }

    /// The last instant at which a move is in time; `None` if it hangs on a field not yet sent.
    pub fn due(&self, protocol: &Protocol, Timeout { commitment, lapse }: Timeout) -> Option<Time> {
        let commitment = &protocol.commitments()[commitment];
        let clock = &self.clocks[commitment.clock?];
        let start = if lapse == Lapse::Expiry { clock.created } else { clock.detached? };
        match commitment.deadline(lapse)? {
            Deadline::Within(length) => Some(start + length),
            Deadline::WithinField(field) | Deadline::By(field) => {
                match self.readings(protocol).latest(field.message)[field.field] {
                    Some(Value::Duration(length)) => Some(start + length),
                    Some(Value::Time(time)) => Some(time),
                    _ => None,
                }
            }
        }
    }

    /// When a violated commitment was performed after all.
    pub fn performed_late(&self, protocol: &Protocol, commitment: CommitmentId) -> Option<Time> {
        self.clocks[protocol.commitments()[commitment].clock?].performed_late
    }

    /// The running deadline that falls due first. Of several together, the first declared.
    pub fn next_deadline(&self, graph: &Graph) -> Option<(Timeout, Time)> {
        let running = self.node(graph).timeouts().iter();
        running
            .filter_map(|timeout| Some((*timeout, self.due(graph.protocol(), *timeout)?)))
            .filter(|(_, due)| *due < Time::LAST)
            .min_by_key(|(_, due)| *due)
    }

    /// The next deadline, if `now` or the latest move is past it.
    #[inline(always)]
    pub fn overdue(&self, graph: &Graph, now: Time) -> Option<(Timeout, Time)> {
        if self.clocks.is_empty() {
            return None;
        }
        self.next_deadline(graph).filter(|(_, due)| *due < now.max(self.time))
    }
}
