//! Beginning enactments, and opening a desk on one.

use std::sync::Arc;

use handsel_engine::{Graph, Time};
use handsel_policies::Dice;
use parking_lot::Mutex;
use uuid::Uuid;

use super::desk::Next;
use super::{Cell, Desk, Entry, Post};
use crate::edition::Cast;
use crate::journal::Lines;
use crate::shared::Shared;

/// Agents' turns take little longer than reading the clock does, so one reading serves several.
const TURNS_PER_READING: u8 = 64;

/// An enactment for which room has been reserved.
pub(crate) struct Birth {
    pub id: Uuid,
    pub number: u64,
    pub cast: Option<Arc<Cast>>,
    pub until_quiet: bool,
}

impl Birth {
    #[inline(always)]
    pub fn new(number: u64, dice: Dice, cast: Option<Arc<Cast>>, until_quiet: bool) -> Self {
        Self { id: crate::id::new(dice.bits(), number), number, cast, until_quiet }
    }
}

/// One task's way into the ledger. What it has to deliver goes out at a flush, or when it is
/// dropped.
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
        self.at_desk(
            cell,
            #[inline(always)]
            |desk| {
                desk.pass_deadlines();
                (work(desk), desk.settle())
            },
        )
    }

    #[inline(always)]
    pub fn at_desk<T>(
        &mut self,
        cell: Arc<Cell>,
        work: impl FnOnce(&mut Desk<'_>) -> (T, Next),
    ) -> T {
        let (shared, edition) = (self.shared, self.shared.edition_at(cell.edition));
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
        let (done, next) = work(&mut desk);
        if let Some(audience) = desk.entry.audience().filter(|_| desk.moved) {
            audience.changed.send_replace(());
        }
        self.post.publish(shared, &mut locked);
        drop(locked);
        drop(entered);
        self.post.forward(shared, cell, next);
        done
    }

    /// Begins an enactment under the latest edition. `work` is done before it is recorded.
    #[inline(always)]
    pub fn begin<T>(&mut self, birth: Birth, work: impl FnOnce(&mut Desk<'_>) -> T) -> T {
        let (shared, latest) = (self.shared, self.shared.latest());
        let now = self.read_clock(shared.feed.is_followed());
        let graph = self.graphs[latest].get_or_insert_with(|| shared.edition().view());
        begin(shared, latest, graph, &mut self.post, birth, now, work)
    }

    pub(super) fn graph(&mut self, edition: usize) -> &Graph {
        self.graphs[edition].get_or_insert_with(|| self.shared.edition_at(edition).view())
    }

    /// Adds one of the host's own records to its journal, if it has one.
    pub fn write(&mut self, write: impl FnOnce(&mut Lines, Time)) {
        if self.shared.scribe.is_some() {
            write(&mut self.post.lines, self.shared.settings.clock.now());
            self.post.append(self.shared);
        }
    }

    /// Delivers another clerk's post, whose records are now synced.
    pub fn deliver(&mut self, mut post: Post) {
        post.deliver(self.shared, &mut self.graphs);
        self.graphs.iter_mut().flatten().for_each(Graph::refresh);
    }

    /// Files what has retired now, and not at the next flush.
    pub fn file(&mut self) {
        self.post.file(self.shared, &mut self.graphs);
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
        // First, or its records would go out as the child's, and it would not wait for their sync.
        self.post.publish(self.shared, self.entry);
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
    let cell = seat(shared, edition_number, graph, post.spare.pop(), birth, now);
    let entered = cell.span.as_ref().map(|span| span.enter());
    let mut locked = cell.entry.lock();
    let mut desk = Desk::on_new(shared, graph, &cell, &mut locked, post, now);
    let done = work(&mut desk);
    desk.record_start();
    let next = desk.settle();
    shared.store.insert(&cell);
    post.publish(shared, &mut locked);
    drop(locked);
    drop(entered);
    post.forward(shared, cell, next);
    done
}

/// A new enactment with its players seated, in the memory of a `spare` one if nothing holds that.
#[inline(always)]
pub(crate) fn seat(
    shared: &Shared,
    edition: usize,
    graph: &Graph,
    spare: Option<Arc<Cell>>,
    Birth { id, number, cast, until_quiet }: Birth,
    now: Time,
) -> Arc<Cell> {
    let (dice, span) = (crate::id::dice(id), super::span(id, shared.edition_at(edition)));
    let open = |entry: &mut Entry| {
        entry.until_quiet = until_quiet;
        entry.open(shared.edition_at(edition), graph, cast);
    };
    if let Some(mut spare) = spare
        && let Some(cell) = Arc::get_mut(&mut spare).filter(|cell| cell.edition == edition)
    {
        cell.entry.get_mut().renew(graph, dice, now);
        (cell.id, cell.number, cell.span) = (id, number, span);
        open(cell.entry.get_mut());
        return spare;
    }
    let mut entry = Entry::new(graph, dice, now);
    open(&mut entry);
    Arc::new(Cell { id, number, edition, span, entry: Mutex::new(entry) })
}
