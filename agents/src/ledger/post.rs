//! What a clerk has yet to hand over: records, turns, and enactments to file.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use handsel_engine::Graph;

use super::Cell;
use super::desk::Next;
use crate::agent::Turn;
use crate::feed::Channel;
use crate::record::Record;
use crate::shared::Shared;

#[derive(Default)]
pub(crate) struct Post {
    pub records: Vec<(Record, Option<Channel>)>,
    turns: Vec<Turn>,
    /// The mailbox of each run of `turns`, and its length.
    runs: Vec<(usize, usize)>,
    retired: Vec<Arc<Cell>>,
    /// Forgotten enactments, whose memory new ones can have.
    pub spare: Vec<Arc<Cell>>,
    /// Agents whose beliefs have changed.
    pub pokes: Vec<u32>,
    /// The change in the host's count of work. A turn that is taken and passed on cancels out.
    pub busy: isize,
}

impl Post {
    #[inline]
    pub(super) fn publish(&mut self, shared: &Shared) {
        if !self.records.is_empty() {
            shared.feed.publish(&mut self.records);
        }
    }

    #[inline(always)]
    pub(super) fn forward(&mut self, shared: &Shared, cell: Arc<Cell>, next: Next) {
        match next {
            Next::Nothing => {}
            Next::File => self.retired.push(cell),
            Next::Turn { agent, role } => {
                let lanes = shared.settings.lanes;
                let lane = if lanes == 1 { 0 } else { cell.number as usize % lanes };
                let mailbox = agent as usize * lanes + lane;
                match self.runs.last_mut() {
                    Some((last, length)) if *last == mailbox => *length += 1,
                    _ => self.runs.push((mailbox, 1)),
                }
                self.turns.push(Turn { cell, role });
                self.busy += 1;
            }
        }
    }

    pub(super) fn flush(&mut self, shared: &Shared, graphs: &mut [Option<Graph>]) {
        // New work is counted before it is sent, and finished work after, so the host never seems idle early.
        let (gauges, change) = (&shared.gauges, std::mem::take(&mut self.busy));
        if change > 0 {
            gauges.busy.fetch_add(change, Ordering::AcqRel);
        }
        let mut progressed = !self.retired.is_empty();
        if progressed {
            shared.store.file(shared, graphs, &mut self.retired);
        }
        let mut turns = self.turns.drain(..);
        for (mailbox, length) in self.runs.drain(..) {
            shared.mailboxes[mailbox].deliver(turns.by_ref().take(length));
        }
        for agent in self.pokes.drain(..) {
            shared.mailboxes[agent as usize * shared.settings.lanes].poke();
        }
        if change < 0 {
            progressed |= gauges.busy.fetch_add(change, Ordering::AcqRel) + change <= 0;
        }
        if progressed {
            gauges.progress.notify_waiters();
        }
    }
}
