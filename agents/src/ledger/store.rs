//! The open enactments, the latest ended ones, and the totals of all that have ended.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use dashmap::DashMap;
use handsel_engine::Graph;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;
use uuid::Uuid;

use super::{Cell, Phase};
use crate::shared::Shared;
use crate::summary::{Summary, Tally};

/// The enactments that ended badly and are kept to show.
pub(crate) const TROUBLED_KEPT: usize = 3;

const SPARES_KEPT: usize = 1_024;

pub(crate) struct Store {
    cells: DashMap<u128, Arc<Cell>, FxBuildHasher>,
    /// Those of `cells` that were started under a key.
    pub keyed: Mutex<HashMap<SmolStr, Arc<Cell>>>,
    history: Mutex<History>,
    /// How often a policy has failed, and how the first did.
    failures: Mutex<(u64, Option<String>)>,
}

#[derive(Default)]
struct History {
    /// Those still in `cells`, oldest first.
    ended: VecDeque<u128>,
    ended_keys: VecDeque<(u128, SmolStr)>,
    spare: Vec<Arc<Cell>>,
    /// For each edition.
    tallies: Vec<Option<Tally>>,
    /// The earliest begun.
    troubled: Vec<Arc<Cell>>,
}

impl Store {
    pub fn new(editions: usize) -> Self {
        let tallies = std::iter::repeat_with(|| None).take(editions).collect();
        let history = Mutex::new(History { tallies, ..History::default() });
        Self {
            cells: DashMap::default(),
            keyed: Mutex::default(),
            history,
            failures: Mutex::default(),
        }
    }

    /// Takes in an enactment that began before the host did.
    pub(super) fn adopt(&self, cell: &Arc<Cell>) {
        let key = cell.entry.lock().extras.as_ref().and_then(|extras| extras.key.clone());
        self.keyed.lock().extend(key.map(|key| (key, cell.clone())));
        self.insert(cell);
    }

    #[inline(always)]
    pub(super) fn insert(&self, cell: &Arc<Cell>) {
        self.cells.insert(cell.id.as_u128(), cell.clone());
    }

    pub fn get(&self, id: Uuid) -> Option<Arc<Cell>> {
        self.cells.get(&id.as_u128()).map(|cell| cell.clone())
    }

    /// In the order in which they began. They are copied out, since no entry may be locked under
    /// the map's locks.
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
                graphs[cell.edition].get_or_insert_with(|| shared.edition_at(cell.edition).view());
            let mut entry = cell.entry.lock();
            let tally =
                history.tallies[cell.edition].get_or_insert_with(|| Tally::new(graph.protocol()));
            let is_troubled = tally.count(graph, &entry, cell.id);
            until_quiet += usize::from(entry.until_quiet);
            // Dropping the audience wakes those who wait, and ends their subscriptions.
            if let Some(extras) = &mut entry.extras {
                extras.audience = None;
                history.ended_keys.extend(extras.key.clone().map(|key| (cell.id.as_u128(), key)));
            }
            entry.phase = Phase::Filed;
            drop(entry);
            history.ended.push_back(cell.id.as_u128());
            if history.ended.len() > shared.settings.keep_ended {
                let oldest = history.ended.pop_front().expect("one has just ended");
                if let Some((_, key)) = history.ended_keys.pop_front_if(|(id, _)| *id == oldest) {
                    self.keyed.lock().remove(&key);
                }
                let forgotten = self.cells.remove(&oldest);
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

    pub fn count_failure(&self, description: &str) {
        let (count, first) = &mut *self.failures.lock();
        *count += 1;
        first.get_or_insert_with(|| description.to_owned());
    }

    /// The totals, and the troubled enactments to report on.
    pub fn summary(&self, shared: &Shared) -> (Summary, Vec<Arc<Cell>>) {
        let (history, mut summary) = (self.history.lock(), Summary::default());
        for (edition, tally) in history.tallies.iter().enumerate() {
            tally
                .iter()
                .for_each(|tally| tally.add_to(&mut summary, &shared.edition_at(edition).protocol));
        }
        summary.open = shared.gauges.open.load(Ordering::Acquire) as u64;
        (summary.policy_failures, summary.first_policy_failure) = self.failures.lock().clone();
        (summary, history.troubled.clone())
    }
}
