//! The open enactments, the latest ended ones, and the totals of all that have ended.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use dashmap::DashMap;
use handsel_engine::Graph;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use uuid::Uuid;

use super::{Cell, Phase};
use crate::edition::Edition;
use crate::shared::Shared;
use crate::summary::{Summary, Tally};

/// The enactments that ended badly and are kept to show.
const TROUBLED_KEPT: usize = 3;

const SPARES_KEPT: usize = 1_024;

pub(crate) struct Store {
    cells: DashMap<u128, Arc<Cell>, FxBuildHasher>,
    history: Mutex<History>,
    /// How often a policy has failed, and how the first did.
    failures: Mutex<(u64, Option<String>)>,
}

struct History {
    /// Those still in `cells`, oldest first.
    ended: VecDeque<u128>,
    spare: Vec<Arc<Cell>>,
    /// For each edition.
    tallies: Vec<Tally>,
    /// The earliest begun.
    troubled: Vec<Arc<Cell>>,
}

impl Store {
    pub fn new(editions: &[Edition]) -> Self {
        let tallies = editions.iter().map(|edition| Tally::new(&edition.protocol)).collect();
        let history =
            History { ended: VecDeque::new(), spare: Vec::new(), tallies, troubled: Vec::new() };
        Self { cells: DashMap::default(), history: Mutex::new(history), failures: Mutex::default() }
    }

    #[inline(always)]
    pub(super) fn insert(&self, cell: &Arc<Cell>) {
        self.cells.insert(cell.id.as_u128(), cell.clone());
    }

    pub fn get(&self, id: Uuid) -> Option<Arc<Cell>> {
        self.cells.get(&id.as_u128()).map(|cell| cell.clone())
    }

    /// In the order in which they began. They are copied out, since no entry may be locked under the map's locks.
    pub fn all(&self) -> Vec<Arc<Cell>> {
        let mut cells: Vec<_> = self.cells.iter().map(|cell| cell.clone()).collect();
        cells.sort_unstable_by_key(|cell| cell.number);
        cells
    }

    /// Counts retired enactments in, frees their room, and forgets the oldest.
    pub(super) fn file(
        &self,
        shared: &Shared,
        graphs: &mut [Option<Graph>],
        retired: &mut Vec<Arc<Cell>>,
    ) {
        let (mut history, mut until_quiet) = (self.history.lock(), 0);
        shared.release(retired.len());
        for cell in retired.drain(..) {
            let graph =
                graphs[cell.edition].get_or_insert_with(|| shared.editions[cell.edition].view());
            let mut entry = cell.entry.lock();
            let is_troubled = history.tallies[cell.edition].count(graph, &entry, cell.id);
            until_quiet += usize::from(entry.until_quiet);
            // Dropping the audience wakes those who wait, and ends their subscriptions.
            entry.extras.iter_mut().for_each(|extras| extras.audience = None);
            entry.phase = Phase::Filed;
            drop(entry);
            history.ended.push_back(cell.id.as_u128());
            if history.ended.len() > shared.settings.keep_ended {
                let forgotten =
                    history.ended.pop_front().and_then(|oldest| self.cells.remove(&oldest));
                if let Some((_, spare)) = forgotten.filter(|_| history.spare.len() < SPARES_KEPT) {
                    history.spare.push(spare);
                }
            }
            if is_troubled {
                let position = history.troubled.partition_point(|kept| kept.number < cell.number);
                history.troubled.insert(position, cell);
                history.troubled.truncate(TROUBLED_KEPT);
            }
        }
        shared.gauges.open_until_quiet.fetch_sub(until_quiet, Ordering::AcqRel);
    }

    pub fn lend_spares(&self, count: usize, into: &mut Vec<Arc<Cell>>) {
        let spare = &mut self.history.lock().spare;
        into.extend(spare.drain(spare.len().saturating_sub(count)..));
    }

    pub fn count_failure(&self, describe: impl FnOnce() -> String) {
        let (count, first) = &mut *self.failures.lock();
        *count += 1;
        first.get_or_insert_with(describe);
    }

    /// The totals, and the troubled enactments to report on.
    pub fn summary(&self, editions: &[Edition]) -> (Summary, Vec<Arc<Cell>>) {
        let (history, mut summary) = (self.history.lock(), Summary::default());
        for (tally, edition) in history.tallies.iter().zip(editions) {
            tally.add_to(&mut summary, &edition.protocol);
        }
        (summary.policy_failures, summary.first_policy_failure) = self.failures.lock().clone();
        (summary, history.troubled.clone())
    }
}
