//! Why a host does not do what it is asked.

use std::sync::Arc;

use handsel_engine::{Refusal, Unknown, ValueError};
use smol_str::SmolStr;
use uuid::Uuid;

use crate::journal::JournalError;
use crate::record::Ending;

/// A refusal changes nothing.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refused {
    /// The protocol does not allow the move.
    #[error(transparent)]
    Move(#[from] Refusal),
    #[error(transparent)]
    Unknown(#[from] Unknown),
    #[error("`{owner}.{name}`: {error}")]
    Value { owner: SmolStr, name: SmolStr, error: ValueError },
    #[error("the fields of `{message}` must be a JSON object")]
    NotAnObject { message: SmolStr },
    #[error("a row of `{belief}` must be a JSON array of {columns} values")]
    NotARow { belief: SmolStr, columns: usize },
    #[error("only `{sender}` sends `{message}`")]
    WrongSender { message: SmolStr, sender: SmolStr },
    #[error("`{role}` is played by the agent `{agent}`; mark the role `outside` to send as it")]
    PlayedByAgent { role: SmolStr, agent: SmolStr },
    #[error("the agent `{agent}` does not play `{role}`")]
    Miscast { role: SmolStr, agent: SmolStr },
    #[error("a meeting names place {place} of the crowd, or a role, and there is no such")]
    NotInCrowd { place: usize },
    #[error("the proposal saw sequence number {saw}, and the enactment is at {current}")]
    Stale { saw: u64, current: u64 },
    #[error("the enactment has ended: {0}")]
    Ended(Ending),
    #[error("there is no enactment {0}, or it ended too long ago")]
    NoSuchEnactment(Uuid),
    #[error("the host is at its limit of {limit} open enactments")]
    Overloaded { limit: usize },
    #[error("`{id}` has been used before, for something else")]
    Conflict { id: SmolStr },
    #[error("a message id or a start's key has 1 to {ID_BYTES} bytes")]
    BadId,
    #[error("the host has shut down")]
    ShutDown,
    /// If the journal cannot be written, the host stops. All that it acknowledged is stored, and a
    /// new host recovers it.
    #[error("the journal failed: {0}")]
    Journal(Arc<str>),
}

const ID_BYTES: usize = 256;

pub(crate) fn check_id(id: Option<&SmolStr>) -> Result<(), Refused> {
    if id.is_none_or(|id| (1..=ID_BYTES).contains(&id.len())) {
        Ok(())
    } else {
        Err(Refused::BadId)
    }
}

impl From<JournalError> for Refused {
    fn from(error: JournalError) -> Self {
        Self::Journal(error.to_string().into())
    }
}

// `main` and `unwrap` print with `Debug`.
impl std::fmt::Debug for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "refused: {self}")
    }
}
