//! An agent's channel. Turns go in and come out in batches, at one lock for each batch.

use std::sync::Arc;
use std::task::{Poll, Waker};

use handsel_engine::RoleId;
use parking_lot::Mutex;

use crate::ledger::Cell;

/// Word that something has happened in an enactment, and that this role may answer it.
pub(crate) struct Turn {
    pub cell: Arc<Cell>,
    pub role: RoleId,
}

#[derive(Default)]
pub(crate) struct Mailbox(Mutex<Inbox>);

#[derive(Default)]
struct Inbox {
    turns: Vec<Turn>,
    poked: bool,
    reader: Option<Waker>,
}

impl Mailbox {
    #[inline]
    pub fn deliver(&self, turns: impl Iterator<Item = Turn>) {
        self.change(|inbox| inbox.turns.extend(turns));
    }

    /// Wakes the reader with nothing to read.
    pub fn poke(&self) {
        self.change(|inbox| inbox.poked = true);
    }

    #[inline]
    fn change(&self, change: impl FnOnce(&mut Inbox)) {
        let mut inbox = self.0.lock();
        change(&mut inbox);
        let reader = inbox.reader.take();
        drop(inbox);
        reader.into_iter().for_each(Waker::wake);
    }

    /// Waits for turns, and swaps them for the empty `batch`. Says whether it was poked.
    pub async fn receive(&self, batch: &mut Vec<Turn>) -> bool {
        std::future::poll_fn(|context| {
            let mut inbox = self.0.lock();
            if inbox.turns.is_empty() && !inbox.poked {
                inbox.reader = Some(context.waker().clone());
                return Poll::Pending;
            }
            std::mem::swap(&mut inbox.turns, batch);
            Poll::Ready(std::mem::take(&mut inbox.poked))
        })
        .await
    }
}
