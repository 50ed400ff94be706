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

use super::{Cell, Filed, Phase};
use crate::shared::Shared;

const SPARES_KEPT: usize = 1_024;

#[derive(Default)]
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
    filed: Filed,
}

impl Store {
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
            history.filed.count(shared, graph, &cell, &entry);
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

    /// Takes in enactments that were never in the store.
    pub fn absorb(&self, filed: Filed) {
        self.history.lock().filed.absorb(filed);
    }

    pub fn filed(&self) -> Filed {
        self.history.lock().filed.clone()
    }

    pub fn failures(&self) -> (u64, Option<String>) {
        self.failures.lock().clone()
    }
}
