//! What is kept of the enactments that are over: their totals, and the first that ended badly.

use std::sync::Arc;

use handsel_engine::Graph;

use super::{Cell, Entry};
use crate::measure::Total;
use crate::shared::Shared;
use crate::summary::Tally;

/// The enactments that ended badly and are kept to show.
pub(crate) const TROUBLED_KEPT: usize = 3;

#[derive(Clone, Default)]
pub(crate) struct Filed {
    /// For each edition, up to the last that has any.
    pub tallies: Vec<Option<Tally>>,
    /// For each of the host's measures, once there is an enactment.
    pub totals: Vec<Total>,
    /// The earliest begun.
    pub troubled: Vec<Arc<Cell>>,
}

impl Filed {
    #[inline(always)]
    pub fn count(&mut self, shared: &Shared, graph: &Graph, cell: &Arc<Cell>, entry: &Entry) {
        let tally = self.tally(cell.edition).get_or_insert_with(|| Tally::new(graph.protocol()));
        if tally.count(graph, entry, cell.id) {
            self.keep(cell);
        }
        let measures = &shared.settings.measures;
        if !measures.is_empty() && cell.edition == shared.latest() {
            self.totals.resize(measures.len(), Total::default());
            for (measure, total) in measures.iter().zip(&mut self.totals) {
                measure.observe(shared, graph, entry, total);
            }
        }
    }

    #[inline(always)]
    fn tally(&mut self, edition: usize) -> &mut Option<Tally> {
        if self.tallies.len() <= edition {
            self.tallies.resize(edition + 1, None);
        }
        &mut self.tallies[edition]
    }

    fn keep(&mut self, cell: &Arc<Cell>) {
        let position = self.troubled.partition_point(|kept| kept.number < cell.number);
        if position < TROUBLED_KEPT {
            self.troubled.insert(position, cell.clone());
            self.troubled.truncate(TROUBLED_KEPT);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (edition, theirs) in other.tallies.into_iter().enumerate() {
            match (self.tally(edition), theirs) {
                (Some(own), Some(theirs)) => own.absorb(&theirs),
                (own, theirs) => *own = own.take().or(theirs),
            }
        }
        self.totals.resize(self.totals.len().max(other.totals.len()), Total::default());
        self.totals.iter_mut().zip(&other.totals).for_each(|(own, theirs)| own.absorb(theirs));
        other.troubled.iter().for_each(|cell| self.keep(cell));
    }
}
