//! Enactments that cannot affect each other: each is played to its end in a time of its own.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use handsel_engine::{Graph, Time};
use parking_lot::Mutex;

use super::turns::Understudy;
use super::{Progress, Simulation};
use crate::ledger::{Birth, Cell, Desk, Filed, Next, Post, seat};
use crate::refused::Refused;
use crate::schedule::Arrivals;
use crate::shared::Shared;

/// The enactments that a thread takes at a time.
const BATCH: u64 = 512;

struct Stage<'a> {
    shared: &'a Shared,
    understudy: Understudy<'a>,
    graph: Graph,
    post: Post,
    filed: Filed,
    /// The last enactment, whose memory the next can have.
    spare: Option<Arc<Cell>>,
    left_open: usize,
    latest: Time,
}

impl Simulation<'_> {
    /// Plays batches of `arrivals` until there are none. Gives the latest time that it came to.
    pub(super) fn play_apart(
        &self,
        arrivals: &Mutex<Arrivals<'_>>,
        progress: &Progress,
    ) -> Result<Time, Refused> {
        let shared = &*self.shared;
        let mut stage = Stage {
            shared,
            understudy: Understudy::new(shared, self.runtime),
            graph: shared.edition().view(),
            post: Post::default(),
            filed: Filed::default(),
            spare: None,
            left_open: 0,
            latest: shared.settings.clock.now(),
        };
        while !progress.is_stopped() {
            let batch = arrivals.lock().split_off(BATCH, Time::LAST);
            let count = batch.len();
            if count == 0 {
                break;
            }
            stage.play_all(batch)?;
            progress.advance(count);
            self.keep_pace(&stage.post)?;
        }
        shared.gauges.open.fetch_add(stage.left_open, Ordering::AcqRel);
        shared.store.absorb(stage.filed);
        Ok(stage.latest)
    }
}

impl Stage<'_> {
    #[inline(never)]
    fn play_all(&mut self, mut batch: Arrivals<'_>) -> Result<(), Refused> {
        while let Some(now) = batch.next_time() {
            let birth = Birth::new(
                batch.index + 1,
                self.shared.dice.with(batch.index),
                batch.cast()?,
                true,
            );
            self.play(birth, now, batch.horizon);
            batch.advance();
        }
        Ok(())
    }

    #[inline(always)]
    fn play(&mut self, birth: Birth, now: Time, horizon: Time) {
        self.graph.refresh();
        let (shared, graph) = (self.shared, &self.graph);
        let cell = seat(shared, shared.latest(), graph, self.spare.take(), birth, now);
        let mut entry = cell.entry.lock();
        let mut desk = Desk::on_new(shared, graph, &cell, &mut entry, &mut self.post, now);
        desk.record_start();
        let is_over = loop {
            match self.understudy.take_turns(&mut desk) {
                (_, Next::File) => break true,
                (Some(alarm), _) if alarm <= horizon => {
                    (desk.now, desk.moved) = (desk.now.max(alarm), false);
                    desk.pass_deadlines();
                    desk.ring(alarm);
                }
                _ => break false,
            }
        };
        self.latest = self.latest.max(desk.now);
        self.post.publish(shared, &mut entry);
        match is_over {
            true => self.filed.count(shared, graph, &cell, &entry),
            false => self.left_open += 1,
        }
        drop(entry);
        // One that was cut off may still have a seat due.
        self.spare = is_over.then_some(cell);
    }
}
