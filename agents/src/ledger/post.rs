//! What a clerk has yet to hand over: records, turns, effects, and enactments to file.
//!
//! With a journal, all of it waits until the records are synced.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use handsel_engine::Graph;

use super::desk::Next;
use super::{Cell, Entry};
use crate::agent::Turn;
use crate::feed::Shown;
use crate::journal::Lines;
use crate::outbox::Effect;
use crate::shared::Shared;

#[derive(Default)]
pub(crate) struct Post {
    pub lines: Lines,
    pub shown: Vec<Shown>,
    /// The journal's position that must be synced before what the clerk saw or did is told.
    pub position: u64,
    /// Whether lines have been appended since the last flush.
    has_appended: bool,
    effects: Vec<Effect>,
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
    /// Hands on an enactment's new records. It is done under the entry's lock, which keeps them in
    /// order.
    #[inline(always)]
    pub fn publish(&mut self, shared: &Shared, entry: &mut Entry) {
        if shared.scribe.is_some() {
            let written = &mut entry.extras().written;
            *written = self.append(shared).unwrap_or(*written);
            self.position = self.position.max(*written);
        } else if !self.shown.is_empty() {
            shared.feed.publish(&mut self.shown);
        }
    }

    #[inline(never)]
    pub(super) fn append(&mut self, shared: &Shared) -> Option<u64> {
        let scribe =
            shared.scribe.as_ref().filter(|_| !self.lines.is_empty() || !self.shown.is_empty())?;
        (self.position, self.has_appended) =
            (scribe.append(&mut self.lines, &mut self.shown), true);
        Some(self.position)
    }

    pub fn effect(&mut self, effect: Effect) {
        self.effects.push(effect);
        self.busy += 1;
    }

    #[inline(always)]
    pub(super) fn forward(&mut self, shared: &Shared, cell: Arc<Cell>, next: Next) {
        match next {
            Next::Nothing => {}
            Next::File => self.retired.push(cell),
            Next::Turn { agent, role } => {
                let lanes = shared.settings.lanes;
                let lane = if lanes <= 1 { 0 } else { cell.number as usize % lanes };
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

    /// For a simulation, which has no mailboxes.
    pub fn take_turns(&mut self) -> impl Iterator<Item = Turn> {
        self.runs.clear();
        self.turns.drain(..)
    }

    /// Says whether anything had retired.
    pub(super) fn file(&mut self, shared: &Shared, graphs: &mut [Option<Graph>]) -> bool {
        let has_retired = !self.retired.is_empty();
        if has_retired {
            shared.store.file(shared, graphs, &mut self.retired);
        }
        has_retired
    }

    pub(super) fn flush(&mut self, shared: &Shared, graphs: &mut [Option<Graph>]) {
        if shared.is_simulated() {
            return;
        }
        // New work is counted before it is sent, and finished work after, so the host never seems
        // idle early.
        if self.busy > 0 {
            shared.gauges.busy.fetch_add(std::mem::take(&mut self.busy), Ordering::AcqRel);
        }
        let Some(scribe) = &shared.scribe else { return self.deliver(shared, graphs) };
        let is_empty = self.turns.is_empty()
            && self.retired.is_empty()
            && self.pokes.is_empty()
            && self.effects.is_empty();
        if self.has_appended || self.busy < 0 || !is_empty {
            let kept = Self {
                spare: std::mem::take(&mut self.spare),
                lines: std::mem::take(&mut self.lines),
                position: self.position,
                ..Self::default()
            };
            scribe.hold(std::mem::replace(self, kept));
        }
    }

    pub(super) fn deliver(&mut self, shared: &Shared, graphs: &mut [Option<Graph>]) {
        let (gauges, change) = (&shared.gauges, std::mem::take(&mut self.busy));
        let mut progressed = self.file(shared, graphs);
        let mut turns = self.turns.drain(..);
        for (mailbox, length) in self.runs.drain(..) {
            shared.mailboxes[mailbox].deliver(turns.by_ref().take(length));
        }
        for agent in self.pokes.drain(..) {
            shared.mailboxes[agent as usize * shared.settings.lanes].poke();
        }
        // The queue is open for as long as the host is.
        self.effects.drain(..).for_each(|effect| drop(shared.outbox.queue.send(effect)));
        if change < 0 {
            progressed |= gauges.busy.fetch_add(change, Ordering::AcqRel) + change <= 0;
        }
        if progressed {
            gauges.progress.notify_waiters();
        }
    }
}
