//! Beginning enactments, and opening a desk on one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use handsel_engine::{Graph, Time};
use handsel_policies::{Dice, Party};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Cell, Desk, Entry, Post};
use crate::record::{Happening, Shift};
use crate::shared::Shared;

/// An enactment for which room has been reserved.
pub(crate) struct Birth {
    pub dice: Dice,
    pub cast: Option<Arc<[Party]>>,
    pub until_quiet: bool,
    pub family: Option<Arc<AtomicU64>>,
}

impl Birth {
    pub fn id(&self) -> uuid::Uuid {
        let bits = u128::from(self.dice.bits()) << 64 | u128::from(self.dice.with(0).bits());
        uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid()
    }
}

/// One task's way into the ledger. What it has to deliver goes out at a flush, or when it is dropped.
pub(crate) struct Clerk<'a> {
    pub shared: &'a Shared,
    /// A view of each edition's graph, taken when first needed.
    graphs: SmallVec<[Option<Graph>; 1]>,
    pub post: Post,
    /// Where no deadline, rule or record needs better, one reading serves until the next flush.
    now: Option<Time>,
}

impl<'a> Clerk<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        let graphs = shared.editions.iter().map(|_| None).collect();
        Self { shared, graphs, post: Post::default(), now: None }
    }

    #[inline]
    fn read_clock(&mut self, edition: usize) -> Time {
        let exact = self.shared.editions[edition].is_timed || self.shared.feed.is_followed();
        match self.now {
            Some(now) if !exact => now,
            _ => *self.now.insert(self.shared.settings.clock.now()),
        }
    }

    /// Passes the enactment's overdue deadlines, does `work`, and settles what follows from it.
    #[inline]
    pub fn attend<T>(&mut self, cell: Arc<Cell>, work: impl FnOnce(&mut Desk<'_>) -> T) -> T {
        let (shared, edition) = (self.shared, &self.shared.editions[cell.edition]);
        let entered = cell.span.enter();
        let mut entry = cell.entry.lock();
        let now = self.read_clock(cell.edition).max(entry.enactment.time());
        let graph = self.graphs[cell.edition].get_or_insert_with(|| edition.view());
        let (entry_at_desk, post) = (&mut *entry, &mut self.post);
        let mut desk = Desk {
            shared,
            edition,
            graph,
            cell: &cell,
            entry: entry_at_desk,
            post,
            now,
            moved: false,
        };
        desk.pass_deadlines();
        let done = work(&mut desk);
        let (next, moved) = (desk.settle(), desk.moved);
        // Under the lock, so that an enactment's records are seen in order.
        self.post.publish(shared);
        if let Some(audience) = entry.audience.as_ref().filter(|_| moved) {
            audience.changed.send_replace(());
        }
        drop((entry, entered));
        self.post.forward(shared, cell, next);
        done
    }

    /// Begins an enactment under the latest edition. `work` is done before any agent sees it.
    #[inline]
    pub fn begin<T>(&mut self, birth: Birth, work: impl FnOnce(&mut Desk<'_>) -> T) -> T {
        let (shared, latest) = (self.shared, self.shared.editions.len() - 1);
        let now = self.read_clock(latest);
        let graph = self.graphs[latest].get_or_insert_with(|| shared.edition().view());
        begin(shared, latest, graph, &mut self.post, birth, now, work)
    }

    pub fn flush(&mut self) {
        self.post.flush(self.shared, &mut self.graphs);
        self.graphs.iter_mut().flatten().for_each(Graph::refresh);
        self.now = None;
    }
}

impl Drop for Clerk<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Desk<'_> {
    /// Begins an enactment that a rule of this one starts, under the same edition.
    pub fn begin_child(&mut self, birth: Birth) {
        begin(self.shared, self.cell.edition, self.graph, self.post, birth, self.now, |_| {});
    }
}

#[inline]
fn begin<T>(
    shared: &Shared,
    edition_number: usize,
    graph: &Graph,
    post: &mut Post,
    birth: Birth,
    now: Time,
    work: impl FnOnce(&mut Desk<'_>) -> T,
) -> T {
    let (id, edition) = (birth.id(), &shared.editions[edition_number]);
    let Birth { dice, cast, until_quiet, family } = birth;
    let number = shared.gauges.begun.fetch_add(1, Ordering::Relaxed) + 1;
    let span =
        tracing::info_span!(parent: None, "enactment", %id, protocol = %edition.protocol.name());
    let entry = Mutex::new(Entry::begin(edition, graph, cast, dice, now));
    let cell = Arc::new(Cell { id, number, edition: edition_number, span, entry });
    if until_quiet {
        shared.gauges.open_until_quiet.fetch_add(1, Ordering::AcqRel);
    }
    let entered = cell.span.enter();
    let mut entry = cell.entry.lock();
    (entry.until_quiet, entry.family) = (until_quiet, family);
    let mut desk =
        Desk { shared, edition, graph, cell: &cell, entry: &mut entry, post, now, moved: true };
    desk.record(|desk| {
        let names = desk.entry.cast(edition).iter().map(|party| party.name.clone());
        let players = edition.protocol.roles().iter().cloned().zip(names).collect();
        Happening::Started { players, changes: Shift::all(&edition.protocol, graph.opening()) }
    });
    let done = work(&mut desk);
    let next = desk.settle();
    shared.store.insert(&cell);
    post.publish(shared);
    drop((entry, entered));
    post.forward(shared, cell, next);
    done
}
