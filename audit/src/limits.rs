//! The sizes past which a log is refused.

/// Bytes in one row, or one XES event.
pub const ROW_BYTES: u64 = 16 << 20;
/// Lines in a log, and so rows.
pub const ROWS: u64 = 1_000_000_000;
/// Lines that are searched for the header.
pub const TITLE_LINES: usize = 100;
/// Bytes that are searched for it.
pub const HEAD_BYTES: u64 = 1 << 20;
/// Unknown activities that are counted by name, and rows that are listed as rejected or ambiguous.
pub const LISTED: usize = 1_000;
