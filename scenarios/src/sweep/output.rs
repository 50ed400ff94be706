//! Writing a sweep's table: row by row with a way to resume, or by merging shards.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::estimates::Estimates;
use super::plan::Sweep;
use super::run::Sweeping;
use super::table::{SweepTable, TableError, each_row};

/// Rows that come faster than this are written together.
const FLUSH_EVERY: Duration = Duration::from_millis(100);

pub(super) fn line_of(cells: impl IntoIterator<Item = String>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(512).from_writer(Vec::new());
    writer.write_record(cells).expect("it writes to memory");
    writer.into_inner().expect("it writes to memory")
}

pub(super) struct Appender<'a> {
    path: &'a Path,
    file: BufWriter<File>,
    flushed: Instant,
}

impl<'a> Appender<'a> {
    /// Adds the rows that are there to `estimates`. Nothing is changed unless they are this
    /// shard's first, and then only a last line that was cut short.
    pub fn open(
        path: &'a Path,
        sweep: &Sweep,
        how: &Sweeping<'_>,
        estimates: &mut Estimates,
    ) -> Result<Self, TableError> {
        let failed = TableError::io(path);
        let unfit = |why: &str| TableError::Unfit { path: path.to_owned(), why: why.to_owned() };
        let opened = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .create_new(!how.resumes)
            .open(path);
        let mut file = opened.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => TableError::Exists { path: path.to_owned() },
            _ => failed(error),
        })?;
        // Some network file systems have no locks.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(unfit("another sweep is writing to it"));
        }
        let (header, mut start) = (line_of(sweep.columns.header()), Vec::new());
        (&file).take(header.len() as u64).read_to_end(&mut start).map_err(failed)?;
        if !header.starts_with(&start) {
            return Err(unfit("its header is not this sweep's, as it was written"));
        }
        let whole = whole_lines(&mut file).map_err(failed)?;
        if whole > 0 {
            let text = File::open(path).map_err(failed)?.take(whole);
            let mut table = SweepTable::of(path, text)?.with_every_row_whole();
            for position in 0.. {
                match table.next().transpose()? {
                    None => break,
                    Some(row) if row.mark != sweep.mark => {
                        return Err(table.fault("it is of another sweep; the scenario, its protocol or a setting has changed"));
                    }
                    Some(row) if row.row != how.shard.row(position) => {
                        let expected = how.shard.row(position);
                        return Err(table.fault(format!(
                            "it is row {}, where this shard has row {expected}",
                            row.row
                        )));
                    }
                    Some(row) => estimates.add(&row),
                }
            }
        }
        file.set_len(whole).map_err(failed)?;
        if whole == 0 {
            file.write_all(&header).map_err(failed)?;
        }
        Ok(Self { path, file: BufWriter::with_capacity(1 << 16, file), flushed: Instant::now() })
    }

    pub fn append(&mut self, line: &[u8]) -> Result<(), TableError> {
        self.file.write_all(line).map_err(TableError::io(self.path))?;
        if self.flushed.elapsed() >= FLUSH_EVERY {
            self.file.flush().map_err(TableError::io(self.path))?;
            self.flushed = Instant::now();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(), TableError> {
        self.file
            .flush()
            .and_then(|()| self.file.get_ref().sync_data())
            .map_err(TableError::io(self.path))
    }
}

/// The bytes up to the last line break.
fn whole_lines(file: &mut File) -> io::Result<u64> {
    file.rewind()?;
    let (mut reader, mut read, mut whole) = (BufReader::new(file), 0, 0);
    loop {
        let bytes = reader.fill_buf()?;
        whole =
            bytes.iter().rposition(|byte| *byte == b'\n').map_or(whole, |at| read + at as u64 + 1);
        match bytes.len() {
            0 => return Ok(whole),
            length => {
                reader.consume(length);
                read += length as u64;
            }
        }
    }
}

/// Writes the table that the unsplit sweep would have. Every row must be in one of the shards.
/// `name` is what errors call `out`. Gives the number of rows.
pub fn merge(
    shards: &[impl AsRef<Path>],
    out: &mut dyn Write,
    name: &Path,
) -> Result<u64, TableError> {
    let failed = TableError::io(name);
    // The lines wait on disk, and only their places in memory.
    let mut lines = BufWriter::new(tempfile::tempfile().map_err(failed)?);
    let (mut places, mut length) = (Vec::new(), 0);
    let columns = each_row(shards, |row| {
        let line = line_of(row.cells());
        places.resize(row.mark.rows as usize, (0, 0));
        places[row.row as usize - 1] = (length, line.len());
        length += line.len() as u64;
        lines.write_all(&line).map_err(failed)
    })?;
    let mut missing =
        (1..).zip(&places).filter(|(_, (_, length))| *length == 0).map(|(row, _)| row);
    if let Some(first) = missing.next().or(places.is_empty().then_some(1)) {
        return Err(TableError::Incomplete { first, missing: 1 + missing.count() as u64 });
    }
    let (mut lines, mut line) =
        (lines.into_inner().map_err(|it| failed(it.into_error()))?, Vec::new());
    out.write_all(&line_of(columns.header())).map_err(failed)?;
    for (start, length) in &places {
        line.resize(*length, 0);
        lines
            .seek(SeekFrom::Start(*start))
            .and_then(|_| lines.read_exact(&mut line))
            .map_err(failed)?;
        out.write_all(&line).map_err(failed)?;
    }
    Ok(places.len() as u64)
}
