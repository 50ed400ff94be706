//! Reading a sweep's table, as it was written or as a spreadsheet has saved it since.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use csv::{ReaderBuilder, StringRecord, Trim};
use encoding_rs_io::DecodeReaderBytesBuilder;
use handsel_engine::Decimal;

use super::row::{Columns, FIRST_COLUMNS, LAST_COLUMNS, Mark, STATUS_COLUMN, SweepRow};

const LINES_ABOVE_HEADER: u64 = 100;
const HEADER_BYTES: u64 = 1 << 20;

/// Why a sweep's table cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    #[error(
        "{} is not a sweep's table: no header has the columns row, replication, seed, status, digest, why and sweep, in that order",
        path.display()
    )]
    Foreign { path: PathBuf },
    #[error("{}, line {line}: {why}", path.display())]
    Row { path: PathBuf, line: u64, why: String },
    #[error("{}: {why}", path.display())]
    Unfit { path: PathBuf, why: String },
    #[error("{} exists; resume it, or name another file", path.display())]
    Exists { path: PathBuf },
    #[error(
        "row {first} is in no shard, and {missing} in all are missing; finish each shard first"
    )]
    Incomplete { first: u64, missing: u64 },
}

impl TableError {
    pub(super) fn io(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |error| Self::Io { path: path.to_owned(), error }
    }
}

/// The rows of one file, in its order. A last row that is cut short is left out.
pub struct SweepTable {
    path: PathBuf,
    columns: Columns,
    /// Where the first columns, the status and the last columns stand.
    places: [usize; 3],
    has_decimal_commas: bool,
    may_be_cut: bool,
    lines_above: u64,
    reader: csv::Reader<BufReader<Box<dyn Read>>>,
    record: StringRecord,
}

impl SweepTable {
    pub fn open(path: impl AsRef<Path>) -> Result<Self, TableError> {
        Self::of(path.as_ref(), File::open(&path).map_err(TableError::io(path.as_ref()))?)
    }

    pub(super) fn of(path: &Path, bytes: impl Read + 'static) -> Result<Self, TableError> {
        let failed = TableError::io(path);
        let mut decoder = DecodeReaderBytesBuilder::new();
        let decoder = decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true);
        let (mut rest, mut start) = (decoder.build(bytes), Vec::new());
        rest.by_ref().take(HEADER_BYTES).read_to_end(&mut start).map_err(failed)?;
        let line_end = if start.contains(&b'\n') { b'\n' } else { b'\r' };
        let text: Box<dyn Read> = Box::new(io::Cursor::new(start).chain(rest));
        let (mut text, mut line) = (BufReader::new(text), Vec::new());
        for lines_above in 1..=LINES_ABOVE_HEADER {
            line.clear();
            text.by_ref().take(HEADER_BYTES).read_until(line_end, &mut line).map_err(failed)?;
            for delimiter in *b",;\t|" {
                let mut dialect = ReaderBuilder::new();
                dialect.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
                let header = dialect.from_reader(&line[..]).records().next().and_then(Result::ok);
                if let Some((columns, places)) = header.as_ref().and_then(layout) {
                    return Ok(Self {
                        path: path.to_owned(),
                        columns,
                        places,
                        has_decimal_commas: delimiter == b';',
                        may_be_cut: true,
                        lines_above,
                        reader: dialect.from_reader(text),
                        record: StringRecord::new(),
                    });
                }
            }
        }
        Err(TableError::Foreign { path: path.to_owned() })
    }

    pub(super) fn with_every_row_whole(self) -> Self {
        Self { may_be_cut: false, ..self }
    }

    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// Blames the row that was read last.
    pub(super) fn fault(&self, why: impl ToString) -> TableError {
        let line = self.lines_above + self.record.position().map_or(0, csv::Position::line);
        TableError::Row { path: self.path.clone(), line, why: why.to_string() }
    }

    fn advance(&mut self) -> Result<bool, TableError> {
        loop {
            match self.reader.read_record(&mut self.record) {
                Ok(true) if self.record.iter().all(str::is_empty) => {}
                read => return read.map_err(|why| self.fault(why)),
            }
        }
    }

    fn cell<T: FromStr>(&self, place: usize, column: &str) -> Result<T, TableError> {
        let text = self.record.get(place).unwrap_or_default();
        text.parse().map_err(|_| self.fault(format!("`{text}` is no value for `{column}`")))
    }

    fn number(&self, text: &str) -> Option<Decimal> {
        let text = if self.has_decimal_commas { text.replace(',', ".") } else { text.to_owned() };
        Decimal::from_str(&text).or_else(|_| Decimal::from_scientific(&text)).ok()
    }

    fn parse(&self) -> Result<SweepRow, TableError> {
        let [first, status, last] = self.places;
        let mark: Mark = self.cell(last + 2, LAST_COLUMNS[2])?;
        let (row, replication) = (self.cell(first, "row")?, self.cell(first + 1, "replication")?);
        if !(1..=mark.rows).contains(&row) || !(1..=row).contains(&replication) {
            return Err(
                self.fault(format!("the sweep has no row {row}, replication {replication}"))
            );
        }
        let value = |text: &str| match self.number(text) {
            Some(_) if self.has_decimal_commas => text.replace(',', "."),
            _ => unguarded(text),
        };
        let figures = self.record.iter().skip(status + 1).zip(&self.columns.figures);
        let figures = figures.map(|(text, column)| match self.number(text) {
            None if !text.is_empty() => {
                Err(self.fault(format!("`{column}` is `{text}`, which is not a plain number")))
            }
            number => Ok(number),
        });
        Ok(SweepRow {
            row,
            replication,
            seed: self.cell(first + 2, "seed")?,
            values: (first + FIRST_COLUMNS.len()..status)
                .map(|at| value(&self.record[at]))
                .collect(),
            status: self.cell(status, STATUS_COLUMN)?,
            figures: figures.collect::<Result<_, _>>()?,
            digest: self.record[last].to_owned(),
            why: unguarded(&self.record[last + 1]),
            mark,
        })
    }

    fn read(&mut self) -> Result<Option<SweepRow>, TableError> {
        if !self.advance()? {
            return Ok(None);
        }
        let is_whole = self.cell::<Mark>(self.places[2] + 2, "").is_ok();
        match self.parse() {
            Err(fault) if is_whole || !self.may_be_cut || self.advance()? => Err(fault),
            parsed => Ok(parsed.ok()),
        }
    }
}

impl Iterator for SweepTable {
    type Item = Result<SweepRow, TableError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// Shows `visit` each row of a sweep's table, or of its shards', in the files' order. A row of
/// another sweep, or one that comes twice, is an error.
pub(super) fn each_row(
    paths: &[impl AsRef<Path>],
    mut visit: impl FnMut(&SweepRow) -> Result<(), TableError>,
) -> Result<Columns, TableError> {
    let (mut first, mut mark, mut seen) = (None, None, Vec::new());
    for path in paths {
        let mut table = SweepTable::open(path)?;
        let columns = &*first.get_or_insert_with(|| table.columns.clone());
        let is_alike = columns.header().iter().map(|it| it.to_lowercase()).eq(table
            .columns
            .header()
            .iter()
            .map(|it| it.to_lowercase()));
        while let Some(row) = table.next().transpose()? {
            if *mark.get_or_insert(row.mark) != row.mark || !is_alike {
                return Err(table.fault("it is of another sweep than the rows before it"));
            }
            seen.resize(row.mark.rows as usize + 1, false);
            if std::mem::replace(&mut seen[row.row as usize], true) {
                return Err(table.fault(format!("row {} comes twice", row.row)));
            }
            visit(&row)?;
        }
    }
    Ok(first.unwrap_or_default())
}

fn unguarded(text: &str) -> String {
    text.strip_prefix('\'').unwrap_or(text).to_owned()
}

fn layout(header: &StringRecord) -> Option<(Columns, [usize; 3])> {
    let names: Vec<_> = header.iter().map(unguarded).collect();
    let find = |wanted: &[&str]| {
        let fits =
            |found: &[String]| found.iter().zip(wanted).all(|(a, b)| a.eq_ignore_ascii_case(b));
        names.windows(wanted.len()).position(fits)
    };
    let (first, status, last) =
        (find(&FIRST_COLUMNS)?, find(&[STATUS_COLUMN])?, find(&LAST_COLUMNS)?);
    let parameters = names.get(first + FIRST_COLUMNS.len()..status)?.to_vec();
    let figures = names.get(status + 1..last)?.to_vec();
    Some((Columns { parameters, figures }, [first, status, last]))
}
