//! When an enactment's running deadlines fall due.

use super::Enactment;
use crate::commitment::{Change, Commitment, CommitmentState, Deadline, Lapse, Timeout};
use crate::graph::Graph;
use crate::ids::CommitmentId;
use crate::machine::Consequences;
use crate::protocol::Protocol;
use crate::value::{Time, Value, Zone};

/// The times in the life of a commitment's latest instance.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clock {
    /// What the deadline while it is conditional is counted from. A pause moves it on.
    conditional: Time,
    /// The same while it is detached. A spell as pending does not restart it.
    detached: Option<Time>,
    mark: Option<Mark>,
}

#[derive(Clone, Copy, Debug)]
enum Mark {
    Paused { lapse: Lapse, since: Time },
    PerformedLate(Time),
}

impl Clock {
    #[inline]
    pub fn unset(protocol: &Protocol) -> Box<[Self]> {
        vec![Self::default(); protocol.vocabulary.clocks].into()
    }

    fn start(&mut self, declared: &Commitment, change: Change, now: Time, zone: &Zone) {
        let origin = || match declared.deadline_while(change.to) {
            Some((_, Deadline::Calendar(period))) => period.end(now, zone),
            Some((_, Deadline::By(_))) => Time::EPOCH,
            _ => now,
        };
        if change.is_creation() {
            *self = Self { conditional: origin(), ..Self::default() };
        } else if change.to == CommitmentState::Detached {
            self.detached.get_or_insert_with(origin);
        }
    }

    fn resume(&mut self, now: Time) {
        if let Some(Mark::Paused { lapse, since }) = self.mark {
            match lapse {
                Lapse::Expiry => self.conditional = self.conditional + (now - since),
                _ => self.detached = self.detached.map(|origin| origin + (now - since)),
            }
            self.mark = None;
        }
    }
}

impl Enactment {
    pub(super) fn set_clocks(&mut self, graph: &Graph, consequences: &Consequences) {
        let (protocol, now) = (graph.protocol(), self.time);
        let clock_of = |commitment: CommitmentId| protocol.commitments()[commitment].clock;
        if !protocol.machine.pauses.is_empty() {
            self.clocks.iter_mut().for_each(|clock| clock.resume(now));
        }
        for change in &consequences.changes {
            let declared = &protocol.commitments()[change.commitment];
            let Some(clock) = declared.clock.map(|index| &mut self.clocks[index]) else { continue };
            clock.start(declared, *change, now, &graph.regime().zone);
        }
        for Timeout { commitment, lapse } in consequences.paused.iter().copied() {
            let Some(index) = clock_of(commitment) else { continue };
            self.clocks[index].mark = Some(Mark::Paused { lapse, since: now });
        }
        for index in consequences.late.iter().filter_map(|late| clock_of(late.commitment)) {
            self.clocks[index].mark.get_or_insert(Mark::PerformedLate(now));
        }
    }

    /// The last instant at which a move is in time; with `per`, the earliest of the instances'.
    /// `None` while it is paused, or hangs on a field not yet sent.
    pub fn due(&self, protocol: &Protocol, Timeout { commitment, lapse }: Timeout) -> Option<Time> {
        let declared = &protocol.commitments()[commitment];
        let Some(clock) = declared.clock.map(|index| &self.clocks[index]) else {
            return Some(self.table(protocol, commitment)?.first_due(lapse)?.0);
        };
        if let Some(Mark::Paused { .. }) = clock.mark {
            return None;
        }
        let origin = if lapse == Lapse::Expiry { clock.conditional } else { clock.detached? };
        match declared.deadline(lapse)? {
            Deadline::Within(length) => Some(origin + length),
            Deadline::Calendar(_) => Some(origin),
            Deadline::WithinField(field) | Deadline::By(field) => {
                match self.readings(protocol).latest(field.message)[field.field] {
                    Some(Value::Duration(length)) => Some(origin + length),
                    Some(Value::Time(time)) => Some(time + (origin - Time::EPOCH)),
                    _ => None,
                }
            }
        }
    }

    fn mark(&self, protocol: &Protocol, commitment: CommitmentId) -> Option<Mark> {
        self.clocks[protocol.commitments()[commitment].clock?].mark
    }

    pub fn is_paused(&self, protocol: &Protocol, commitment: CommitmentId) -> bool {
        matches!(self.mark(protocol, commitment), Some(Mark::Paused { .. }))
    }

    /// When a violated commitment was performed after all.
    pub fn performed_late(&self, protocol: &Protocol, commitment: CommitmentId) -> Option<Time> {
        let Mark::PerformedLate(time) = self.mark(protocol, commitment)? else { return None };
        Some(time)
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
        if self.clocks.is_empty() && self.annex.is_none() {
            return None;
        }
        self.next_deadline(graph).filter(|(_, due)| *due < now.max(self.time))
    }
}
