//! The ledger orders each enactment.
//!
//! A [`Clerk`] locks an enactment's [`Cell`] and opens a [`Desk`] on it, which passes overdue
//! deadlines, checks and applies moves, and then says whose turn it is. The turn goes by [`Post`]
//! to that agent's mailbox once the lock is released. An enactment has one turn in the mail at a
//! time, so no mailbox holds more than the limit of open enactments, and no sender ever waits.

mod alarms;
mod clerk;
mod desk;
mod entry;
mod filed;
mod post;
mod recording;
mod relive;
mod seats;
mod stall;
mod store;

use parking_lot::Mutex;
use tracing::Span;
use uuid::Uuid;

pub(crate) use self::alarms::{Alarms, Lull};
pub(crate) use self::clerk::{Birth, Clerk, seat};
pub(crate) use self::desk::{Desk, Next};
pub(crate) use self::entry::{Entry, Phase, outcomes};
pub(crate) use self::filed::{Filed, TROUBLED_KEPT};
pub(crate) use self::post::Post;
pub(crate) use self::relive::Purpose;
pub(crate) use self::seats::{Notes, Seats, Verdict};
pub(crate) use self::stall::Stall;
pub(crate) use self::store::Store;
use crate::edition::Edition;

/// One enactment.
pub(crate) struct Cell {
    pub id: Uuid,
    pub number: u64,
    pub edition: usize,
    /// `None` if no tracing subscriber wants it.
    pub span: Option<Box<Span>>,
    pub entry: Mutex<Entry>,
}

#[inline(always)]
fn span(id: Uuid, edition: &Edition) -> Option<Box<Span>> {
    let span =
        tracing::info_span!(parent: None, "enactment", %id, protocol = %edition.protocol.name());
    (!span.is_none()).then(|| Box::new(span))
}
