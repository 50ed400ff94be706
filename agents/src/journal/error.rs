//! Why a journal cannot be read or written.

use std::error::Error;

use super::FORMAT;

#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum JournalError {
    #[error("it is not a Handsel journal")]
    Foreign,
    #[error("it has format {0}, and this version of Handsel reads formats up to {FORMAT}")]
    Newer(u32),
    #[error("another host is writing to it; it can be read meanwhile")]
    Locked,
    #[error("record {position} is damaged: {why}")]
    Damaged { position: u64, why: String },
    #[error("it has no {0}")]
    Missing(String),
    #[error("its edition {edition} no longer compiles:\n{why}")]
    Edition { edition: usize, why: String },
    #[error(transparent)]
    Storage(Box<dyn Error + Send + Sync>),
}

impl JournalError {
    pub(crate) fn damaged(position: u64, why: impl ToString) -> Self {
        Self::Damaged { position, why: why.to_string() }
    }
}

impl From<std::io::Error> for JournalError {
    fn from(error: std::io::Error) -> Self {
        Self::Storage(error.into())
    }
}

// `main` prints a returned error with `Debug`.
impl std::fmt::Debug for JournalError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "journal: {self}")
    }
}
