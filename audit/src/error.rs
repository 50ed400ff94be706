//! Why a log cannot be audited.

use handsel_engine::Unknown;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// An option names something that the protocol or the workbook does not have.
    #[error(transparent)]
    Unknown(#[from] Unknown),
    /// A row is a line of the file, or a row of the sheet.
    #[error("row {row}: {why}")]
    Row { row: u64, why: String },
    #[error("{0}")]
    Log(String),
}

impl AuditError {
    pub(crate) fn at(row: impl Into<u64>, why: impl ToString) -> Self {
        Self::Row { row: row.into(), why: why.to_string() }
    }
}

/// A cell in a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", handsel_scenarios::shortened(text, 60))
}
