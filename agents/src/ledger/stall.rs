//! Ending the quiet enactments that wait on beliefs which nothing will change.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Cell, Clerk, Desk};
use crate::record::Ending;
use crate::shared::Shared;

#[derive(Default)]
pub(crate) struct Stall {
    /// The oldest last.
    waiting: Vec<Arc<Cell>>,
}

impl Stall {
    /// One at a time, since its rules `on end` may free the next. Says whether there was one.
    pub fn end_oldest(&mut self, clerk: &mut Clerk<'_>) -> bool {
        let shared = clerk.shared;
        let mut end = |cell| {
            let ends = |desk: &mut Desk<'_>| desk.entry.ending.is_none() && desk.is_quiet();
            clerk.attend(cell, |desk| ends(desk).then(|| desk.end(Ending::Quiet)).is_some())
        };
        std::iter::from_fn(|| self.waiting.pop()).any(&mut end) || {
            self.waiting = candidates(shared);
            self.waiting.sort_unstable_by_key(|cell| Reverse(cell.number));
            std::iter::from_fn(|| self.waiting.pop()).any(end)
        }
    }
}

/// By way of the enactments or of the agents, whichever are fewer.
fn candidates(shared: &Shared) -> Vec<Arc<Cell>> {
    if shared.gauges.open.load(Ordering::Acquire) + shared.settings.keep_ended < shared.agents.len()
    {
        return shared.store.all();
    }
    let mut cells = Vec::new();
    for beliefs in shared.agents.iter().filter_map(|agent| agent.beliefs.as_ref()) {
        cells.extend(beliefs.lock().waiters.cells().cloned());
    }
    cells
}
