//! Fetching rows on a second thread, a little ahead of the one that checks and replays them.

use std::sync::mpsc;

use super::backend::Visit;
use super::packed::Packed;
use super::{JournalError, Row};

const BATCH_BYTES: usize = 128 << 10;
const BATCHES_AHEAD: usize = 4;

/// Rows whose text and hashes lie end to end in two buffers.
struct Batch {
    /// Each with its position, and the length of its hash.
    rows: Vec<(Packed, u64, usize)>,
    text: String,
    hashes: Vec<u8>,
}

impl Batch {
    fn new() -> Self {
        Self { rows: Vec::new(), text: String::with_capacity(2 * BATCH_BYTES), hashes: Vec::new() }
    }

    fn push(&mut self, row: &Row<'_>) {
        let Row { enactment, sequence, time, kind, .. } = *row;
        let texts = [row.role, row.name, row.fields, row.detail];
        self.text.extend(texts);
        self.hashes.extend_from_slice(row.hash);
        let packed = Packed { enactment, sequence, time, kind, lengths: texts.map(str::len) };
        self.rows.push((packed, row.position, row.hash.len()));
    }

    fn is_full(&self) -> bool {
        self.text.len() + size_of_val(self.rows.as_slice()) >= BATCH_BYTES
    }

    fn visit(&self, visit: Visit<'_>) -> Result<bool, JournalError> {
        let (mut text, mut hashes) = (self.text.as_str(), self.hashes.as_slice());
        for (packed, position, hash_length) in &self.rows {
            let hash;
            (hash, hashes) = hashes.split_at(*hash_length);
            if !visit(&packed.unpack(*position, &mut text, hash))? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// What `scan(visit)` does. If `visit` stops early, what lies beyond is not reported.
pub(super) fn read_ahead<T: Default + Send>(
    scan: impl FnOnce(Visit<'_>) -> Result<T, JournalError> + Send,
    visit: Visit<'_>,
) -> Result<T, JournalError> {
    let (fetched, batches) = mpsc::sync_channel(BATCHES_AHEAD);
    let fetch = move || {
        let mut batch = Batch::new();
        let scanned = scan(&mut |row| {
            batch.push(row);
            Ok(!batch.is_full()
                || fetched.send(std::mem::replace(&mut batch, Batch::new())).is_ok())
        });
        // If nobody takes it, nobody wants it.
        drop(fetched.send(batch));
        scanned
    };
    std::thread::scope(|scope| {
        let fetcher = std::thread::Builder::new().spawn_scoped(scope, fetch)?;
        for batch in batches {
            if !batch.visit(visit)? {
                return Ok(T::default());
            }
        }
        fetcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
