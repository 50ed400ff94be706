//! What a parser hands to the intake, in batches, so that the two can work side by side.

use std::ops::Range;
use std::sync::mpsc;

use handsel_scenarios::FIRST_COLUMNS;

use crate::AuditError;
use crate::intake::{Cells, Grouping, Intake};
use crate::layout::Layout;

const BATCH_BYTES: usize = 64 << 10;
const BATCHES_AHEAD: usize = 8;

enum Item {
    Row(u64, Range<usize>),
    Blank(u64),
    Bad(u64, String),
    Column(String, usize),
    Table { is_own: bool, presumes_point: bool },
    Trace,
    TraceEnd((u64, bool), Range<usize>),
}

#[derive(Default)]
pub(crate) struct Batch {
    items: Vec<Item>,
    /// Where each cell starts in the text. One more says where the last of a row ends.
    bounds: Vec<u32>,
    text: Vec<u8>,
}

impl Batch {
    #[inline]
    fn put<'c>(&mut self, cells: impl Iterator<Item = &'c [u8]>) -> Range<usize> {
        let first = self.bounds.len();
        self.bounds.push(self.text.len() as u32);
        for cell in cells {
            self.text.extend_from_slice(cell.trim_ascii());
            self.bounds.push(self.text.len() as u32);
        }
        first..self.bounds.len()
    }

    /// Leaves it empty.
    pub fn pour_into(&mut self, intake: &mut Intake) -> Result<(), AuditError> {
        let (bytes, text) = (&self.text[..], str::from_utf8(&self.text).unwrap_or_default());
        let cells = |range: Range<usize>| Cells { bounds: &self.bounds[range], text, bytes };
        for item in self.items.drain(..) {
            match item {
                Item::Row(row, range) => intake.row(row, &cells(range))?,
                Item::Blank(count) => intake.skip_blank(count),
                Item::Bad(row, why) => intake.reject(row, why)?,
                Item::Column(header, column) => intake.layout.offer(&header, column),
                Item::Table { is_own, presumes_point } => {
                    (intake.is_own_table, intake.numbers.presumes_point) = (is_own, presumes_point);
                }
                Item::Trace => intake.grouping = Grouping::ByTrace(None),
                Item::TraceEnd(trace, range) => intake.end_trace(trace, &cells(range)),
            }
        }
        self.bounds.clear();
        self.text.clear();
        Ok(())
    }
}

type Deliver<'a> = &'a mut dyn FnMut(&mut Batch) -> Result<(), AuditError>;

/// A row has a cell for each column that [`Feed::offer`] has accepted, in that order.
pub(crate) struct Feed<'a> {
    /// With no columns.
    pub blank: Layout,
    columns: usize,
    batch: Batch,
    batch_bytes: usize,
    deliver: Deliver<'a>,
}

impl<'a> Feed<'a> {
    /// It delivers each item at once.
    pub fn direct(blank: Layout, deliver: Deliver<'a>) -> Self {
        Self { blank, columns: 0, batch: Batch::default(), batch_bytes: 0, deliver }
    }

    #[inline]
    fn push(&mut self, item: Item) -> Result<(), AuditError> {
        let Batch { items, bounds, text } = &mut self.batch;
        items.push(item);
        match size_of_val(&items[..]) + size_of_val(&bounds[..]) + text.len() > self.batch_bytes {
            true => (self.deliver)(&mut self.batch),
            false => Ok(()),
        }
    }

    /// The column's number, if it may be of use.
    pub fn offer(&mut self, header: &str) -> Option<usize> {
        let column = self.blank.may_use(header).then_some(self.columns)?;
        self.columns += 1;
        self.batch.items.push(Item::Column(header.to_owned(), column));
        Some(column)
    }

    /// Offers a table's columns, and gives the positions of those accepted.
    pub fn header(&mut self, header: &[String], presumes_point: bool) -> Vec<usize> {
        let is_own = header.iter().map(|it| it.trim()).take(FIRST_COLUMNS.len()).eq(FIRST_COLUMNS);
        self.batch.items.push(Item::Table { is_own, presumes_point });
        (0..header.len()).filter(|at| self.offer(&header[*at]).is_some()).collect()
    }

    #[inline]
    pub fn row<'c>(
        &mut self,
        row: u64,
        cells: impl Iterator<Item = &'c [u8]>,
    ) -> Result<(), AuditError> {
        let cells = self.batch.put(cells);
        self.push(Item::Row(row, cells))
    }

    #[inline]
    pub fn skip_blank(&mut self, count: u64) -> Result<(), AuditError> {
        if count > 0 { self.push(Item::Blank(count)) } else { Ok(()) }
    }

    pub fn reject(&mut self, row: u64, why: String) -> Result<(), AuditError> {
        self.push(Item::Bad(row, why))
    }

    pub fn begin_trace(&mut self) {
        self.batch.items.push(Item::Trace);
    }

    /// `trace` is its row, and whether it had no events.
    pub fn end_trace<'c>(
        &mut self,
        trace: (u64, bool),
        cells: impl Iterator<Item = &'c [u8]>,
    ) -> Result<(), AuditError> {
        let cells = self.batch.put(cells);
        self.push(Item::TraceEnd(trace, cells))
    }
}

/// Runs `parse` on another thread. Of two errors, it gives the one that is earlier in the log.
pub(super) fn pipe(
    intake: &mut Intake,
    parse: impl FnOnce(&mut Feed<'_>) -> Result<(), AuditError> + Send,
) -> Result<(), AuditError> {
    let ((sender, full), (returner, spare)) = (mpsc::sync_channel(BATCHES_AHEAD), mpsc::channel());
    let blank = intake.layout.clone();
    std::thread::scope(|scope| {
        let parser = scope.spawn(move || {
            let mut deliver = |batch: &mut Batch| {
                let sent =
                    sender.send(std::mem::replace(batch, spare.try_recv().unwrap_or_default()));
                sent.map_err(|_| std::io::Error::from(std::io::ErrorKind::BrokenPipe).into())
            };
            let mut feed = Feed { batch_bytes: BATCH_BYTES, ..Feed::direct(blank, &mut deliver) };
            let parsed = parse(&mut feed);
            parsed.and((feed.deliver)(&mut feed.batch))
        });
        for mut batch in full {
            batch.pour_into(intake)?;
            let _ = returner.send(batch);
        }
        parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
