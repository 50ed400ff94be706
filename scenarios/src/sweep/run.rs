//! Running a sweep's rows on several threads, and handing them over in order.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::Path;
use std::str::FromStr;

use handsel_agents::Progress;
use parking_lot::{Condvar, Mutex};

use super::estimates::Estimates;
use super::output::{Appender, line_of};
use super::plan::{Prepared, Sweep};
use super::row::SweepRow;
use super::table::TableError;
use crate::scenario::{ScenarioError, new_runtime};

/// The rows that may be finished ahead of one that is slow.
const AHEAD: u64 = 4_096;

#[derive(Debug, thiserror::Error)]
pub enum SweepError {
    #[error(transparent)]
    Scenario(#[from] ScenarioError),
    #[error(transparent)]
    Table(#[from] TableError),
}

/// Every `count`th row. It is written `i/n`, where shard 0 is shard n, so that an array of jobs
/// may count from either 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    first: u64,
    count: u64,
}

impl Default for Shard {
    fn default() -> Self {
        Self { first: 1, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (first, count) = text.split_once('/')?;
            let (first, count) =
                (first.trim().parse().ok()?, count.trim().parse::<NonZeroU64>().ok()?.get());
            (first <= count)
                .then_some(Self { first: if first == 0 { count } else { first }, count })
        };
        read().ok_or("write i/n, such as 3/8, with i at most n")
    }
}

impl Shard {
    /// Its row at this position, from 0.
    pub(super) fn row(self, position: u64) -> u64 {
        position.saturating_mul(self.count).saturating_add(self.first)
    }

    /// How many of a sweep's rows it has.
    pub fn share_of(self, rows: u64) -> u64 {
        rows.checked_sub(self.first).map_or(0, |later| later / self.count + 1)
    }
}

/// How to go about a sweep. None of it changes a row.
#[derive(Default)]
pub struct Sweeping<'a> {
    /// 0 means one.
    pub threads: usize,
    pub shard: Shard,
    /// A CSV file, to which rows are added as they come.
    pub table: Option<&'a Path>,
    /// Whether that file may hold the first rows already.
    pub resumes: bool,
    pub progress: Option<&'a Progress>,
}

struct Gathering<'a> {
    /// The next position to hand out, and the next to write.
    claimed: u64,
    written: u64,
    early: BTreeMap<u64, (SweepRow, Vec<u8>)>,
    estimates: Estimates,
    table: Option<Appender<'a>>,
    failure: Option<SweepError>,
}

impl Sweep {
    /// Blocks until its rows are done, or it is stopped. The estimates take in the rows of earlier
    /// attempts too.
    pub fn run(&self, how: &Sweeping<'_>) -> Result<Estimates, SweepError> {
        let (unwatched, mut estimates) =
            (Progress::default(), Estimates::new(self.columns.clone()));
        let progress = how.progress.unwrap_or(&unwatched);
        let table =
            how.table.map(|path| Appender::open(path, self, how, &mut estimates)).transpose()?;
        let done = estimates.runs();
        progress.advance(done);
        let gathering = Gathering {
            claimed: done,
            written: done,
            early: BTreeMap::new(),
            estimates,
            table,
            failure: None,
        };
        let (gathering, room) = (Mutex::new(gathering), Condvar::new());
        std::thread::scope(|scope| {
            for _ in 0..how.threads.max(1) {
                scope.spawn(|| {
                    if let Err(failure) = self.work(how.shard, &gathering, &room, progress) {
                        gathering.lock().failure.get_or_insert(failure);
                    }
                    room.notify_all();
                });
            }
        });
        let Gathering { estimates, table, failure, .. } = gathering.into_inner();
        let finished = table.map_or(Ok(()), Appender::finish);
        failure.map_or(Ok(finished.map(|()| estimates)?), Err)
    }

    fn work(
        &self,
        shard: Shard,
        gathering: &Mutex<Gathering<'_>>,
        room: &Condvar,
        progress: &Progress,
    ) -> Result<(), SweepError> {
        let (runtime, mut prepared) =
            (new_runtime().map_err(ScenarioError::from)?, None::<Prepared>);
        let is_over = |all: &Gathering<'_>| {
            all.claimed == shard.share_of(self.rows())
                || all.failure.is_some()
                || progress.is_stopped()
        };
        let (within_row, mut all) = (progress.part(), gathering.lock());
        loop {
            room.wait_while(&mut all, |all| !is_over(all) && all.claimed >= all.written + AHEAD);
            if is_over(&all) {
                return Ok(());
            }
            let position = all.claimed;
            all.claimed += 1;
            let has_table = all.table.is_some();
            drop(all);

            let (number, point) = (shard.row(position), self.point_of(shard.row(position)));
            prepared.take_if(|it| it.point != point);
            let row = self.run_row(
                prepared.get_or_insert_with(|| self.prepare(point)),
                number,
                &runtime,
                &within_row,
            );
            if progress.is_stopped() {
                // It may have been cut short.
                return Ok(());
            }
            let line = if has_table { line_of(row.cells()) } else { Vec::new() };

            all = gathering.lock();
            all.early.insert(position, (row, line));
            progress.advance(all.write_in_order()?);
            room.notify_all();
        }
    }
}

impl Gathering<'_> {
    /// Says how many it could.
    fn write_in_order(&mut self) -> Result<u64, TableError> {
        let before = self.written;
        while let Some((row, line)) = self.early.remove(&self.written) {
            self.table.as_mut().map_or(Ok(()), |table| table.append(&line))?;
            self.estimates.add(&row);
            self.written += 1;
        }
        Ok(self.written - before)
    }
}
