//! What a host needs of the place where its journal is kept.

use serde_json::Value as Json;

use super::chain::Hash;
use super::{JournalError, Lines, Plan, Row};
use crate::outbox::Effect;

/// Says whether to go on.
pub(crate) type Visit<'a> = &'a mut dyn FnMut(&Row<'_>) -> Result<bool, JournalError>;

/// Where a journal left off.
#[derive(Default)]
pub(crate) struct Tail {
    pub position: u64,
    /// The highest number of an enactment.
    pub number: u64,
    pub editions: usize,
    /// Of the host's own chain.
    pub hash: Hash,
    pub open: Vec<u64>,
    pub effects: Vec<Effect>,
}

pub(crate) struct StoredBelief {
    /// As they are declared, such as `item: text, price: money`.
    pub columns: String,
    pub rows: Vec<Json>,
}

/// None of these takes longer as finished enactments pile up, except a scan of everything.
pub(crate) trait Backend: Send {
    /// Stores `lines` as these rows, all or none, and returns once they are synced. With each row
    /// comes whether it closes its enactment.
    fn commit(&mut self, rows: &[(Row<'_>, bool)], lines: &Lines) -> Result<(), JournalError>;

    /// The rows of these enactments, or of all, in order.
    fn scan(&mut self, only: Option<&[u64]>, visit: Visit<'_>) -> Result<(), JournalError>;

    fn tail(&mut self) -> Result<Tail, JournalError>;

    fn edition(&mut self, index: usize) -> Result<Plan, JournalError>;

    fn belief(&mut self, agent: &str, belief: &str) -> Result<Option<StoredBelief>, JournalError>;

    /// The enactment that was started under this key.
    fn keyed(&mut self, key: &str) -> Result<Option<u64>, JournalError>;

    /// The enactment that the record at this position belongs to.
    fn enactment_at(&mut self, position: u64) -> Result<Option<u64>, JournalError>;
}
