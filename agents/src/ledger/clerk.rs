//! Beginning enactments, and opening a desk on one.

use std::sync::Arc;

use handsel_engine::{Graph, Time};
use handsel_policies::Dice;
use parking_lot::Mutex;

use super::{Cell, Desk, Entry, Post};
use crate::edition::Cast;
use crate::record::{Happening, Shift};
use crate::shared::Shared;

/// Agents' turns take little longer than reading the clock does, so one reading serves several.
const TURNS_PER_READING: u8 = 64;

/// An enactment for which room has been reserved.
pub(crate) struct Birth {
    pub number: u64,
    pub dice: Dice,
    pub cast: Option<Arc<Cast>>,
    pub until_quiet: bool,
}

impl Birth {
    #[inline(always)]
    pub fn id(&self) -> uuid::Uuid {
        let bits = u128::from(self.dice.bits()) << 64 | u128::from(self.dice.with(0).bits());
        uuid::Builder::from_random_bytes(bits.to_be_bytes()).into_uuid()
    }
}

/// One task's way into the ledger. What it has to deliver goes out at a flush, or when it is dropped.
pub(crate) struct Clerk<'a> {
    pub shared: &'a Shared,
    /// A view of each edition's graph, taken when first needed.
    graphs: Box<[Option<Graph>]>,
    pub post: Post,
    now: Time,
    /// How many more desks `now` is good for.
    uses_left: u8,
}

impl<'a> Clerk<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        let graphs = shared.editions.iter().map(|_| None).collect();
        Self { shared, graphs, post: Post::default(), now: Time::EPOCH, uses_left: 0 }
    }

    #[inline]
    fn read_clock(&mut self, is_followed: bool) -> Time {
        if self.uses_left == 0 || is_followed {
            (self.now, self.uses_left) = (self.shared.settings.clock.now(), TURNS_PER_READING);
        }
        self.uses_left -= 1;
        self.now
    }

    /// Says that time may have passed since the last desk.
    pub fn forget_time(&mut self) {
        self.uses_left = 0;
    }

    /// Passes the enactment's overdue deadlines, does `work`, and settles what follows from it.
    #[inline(always)]
    pub fn attend<T>(&mut self, cell: Arc<Cell>, work: impl FnOnce(&mut Desk<'_>) -> T) -> T {
        let (shared, edition) = (self.shared, &self.shared.editions[cell.edition]);
        let entered = cell.span.as_ref().map(|span| span.enter());
        let mut locked = cell.entry.lock();
        let (entry, is_followed) = (&mut *locked, shared.feed.is_followed());
        let now = self.read_clock(is_followed).max(entry.enactment.time());
        let graph = &*self.graphs[cell.edition].get_or_insert_with(|| edition.view());
        let (node, post) = (entry.enactment.node(graph), &mut self.post);
        let mut desk = Desk {
            shared,
            edition,
            graph,
            node,
            cell: &cell,
            entry,
            post,
            now,
            is_followed,
            moved: false,
        };
        desk.pass_deadlines();
        let done = work(&mut desk);
        let next = desk.settle();
        if let Some(audience) = desk.entry.audience().filter(|_| desk.moved) {
            audience.changed.send_replace(());
        }
        // Under the lock, so that an enactment's records are seen in order.
        self.post.publish(shared);
        drop(locked);
        drop(entered);
        self.post.forward(shared, cell, next);
        done
    }

    /// Begins an enactment under the latest edition. `work` is done before any agent sees it.
    #[inline(always)]
    pub fn begin<T>(&mut self, birth: Birth, work: impl FnOnce(&mut Desk<'_>) -> T) -> T {
        let (shared, latest) = (self.shared, self.shared.editions.len() - 1);
        let now = self.read_clock(shared.feed.is_followed());
        let graph = self.graphs[latest].get_or_insert_with(|| shared.edition().view());
        begin(shared, latest, graph, &mut self.post, birth, now, work)
    }

    pub fn flush(&mut self) {
        self.post.flush(self.shared, &mut self.graphs);
        self.graphs.iter_mut().flatten().for_each(Graph::refresh);
        self.forget_time();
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
        let family = self.entry.extras().family.clone();
        let adopt = |child: &mut Desk<'_>| child.entry.extras().family = family;
        begin(self.shared, self.cell.edition, self.graph, self.post, birth, self.now, adopt);
    }
}

#[inline(always)]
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
    let Birth { number, dice, cast, until_quiet } = birth;
    let span =
        tracing::info_span!(parent: None, "enactment", %id, protocol = %edition.protocol.name());
    let mut span = (!span.is_none()).then(|| Box::new(span));
    let renewed = post.spare.pop().and_then(|mut spare| {
        // A handle may still hold it.
        let cell = Arc::get_mut(&mut spare).filter(|cell| cell.edition == edition_number)?;
        cell.entry.get_mut().renew(graph, dice, now);
        (cell.id, cell.number, cell.span) = (id, number, span.take());
        Some(spare)
    });
    let cell = renewed.unwrap_or_else(|| {
        let entry = Mutex::new(Entry::new(graph, dice, now));
        Arc::new(Cell { id, number, edition: edition_number, span, entry })
    });
    let entered = cell.span.as_ref().map(|span| span.enter());
    let mut locked = cell.entry.lock();
    let (entry, is_followed) = (&mut *locked, shared.feed.is_followed());
    entry.until_quiet = until_quiet;
    let node = entry.open(edition, graph, cast);
    let mut desk = Desk {
        shared,
        edition,
        graph,
        node,
        cell: &cell,
        entry,
        post,
        now,
        is_followed,
        moved: true,
    };
    desk.record(|desk| {
        let names = desk.entry.cast(edition).iter().map(|party| party.name.clone());
        let players = edition.protocol.roles().iter().cloned().zip(names).collect();
        Happening::Started { players, changes: Shift::all(&edition.protocol, graph.opening()) }
    });
    let done = work(&mut desk);
    let next = desk.settle();
    shared.store.insert(&cell);
    post.publish(shared);
    drop(locked);
    drop(entered);
    post.forward(shared, cell, next);
    done
}
