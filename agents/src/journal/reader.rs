//! Opening a journal to read, whichever form it is in.

use std::fs::File;
use std::io::{BufReader, Seek, Write};
use std::path::Path;

use handsel_engine::{Module, Protocol};

use super::ahead::read_ahead;
use super::backend::{Backend, Visit};
use super::jsonl::{self, Cut};
use super::{JournalError, Kind, Plan, Selection};

/// A journal in SQLite or JSON Lines. A host may be writing to it meanwhile.
pub struct Reader {
    source: Source,
    /// Whether positions must have no gaps.
    pub(super) is_whole: bool,
}

enum Source {
    Backend(Box<dyn Backend>),
    Lines(BufReader<File>),
}

impl Reader {
    pub fn open(path: impl AsRef<Path>) -> Result<Self, JournalError> {
        if !std::fs::metadata(&path)?.is_file() {
            return Err(JournalError::Storage(
                "it is not a file; save a pipe's output to one first".into(),
            ));
        }
        #[cfg(feature = "sqlite")]
        match super::Sqlite::read(path.as_ref()) {
            Err(JournalError::Foreign) => {}
            opened => {
                return Ok(Self { source: Source::Backend(Box::new(opened?)), is_whole: true });
            }
        }
        let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
        let (header, _) = jsonl::read_header(&mut file)?;
        Ok(Self { source: Source::Lines(file), is_whole: header.whole })
    }

    /// The rows of these enactments, or of all, in order and unverified.
    pub(super) fn scan(
        &mut self,
        only: Option<&[u64]>,
        visit: Visit<'_>,
    ) -> Result<Option<Cut>, JournalError> {
        let scan = |visit: Visit<'_>| match &mut self.source {
            Source::Backend(backend) => backend.scan(only, visit).map(|()| None),
            Source::Lines(file) => {
                file.rewind()?;
                let is_wanted = |enactment| only.is_none_or(|only| only.contains(&enactment));
                jsonl::scan(file, &mut |row| {
                    if is_wanted(row.enactment) { visit(row) } else { Ok(true) }
                })
            }
        };
        read_ahead(scan, visit)
    }

    /// The number of the enactment that a record belongs to.
    pub fn enactment_at(&mut self, position: u64) -> Result<u64, JournalError> {
        let mut found = None;
        match &mut self.source {
            Source::Backend(backend) => found = backend.enactment_at(position)?,
            Source::Lines(_) => drop(self.scan(None, &mut |row| {
                found = Some(row.enactment).filter(|_| row.position == position);
                Ok(row.position < position)
            })?),
        }
        match found {
            None => Err(JournalError::Missing(format!("record {position}"))),
            Some(0) => Err(JournalError::Missing(format!(
                "enactment at record {position}, which is the host's own"
            ))),
            Some(number) => Ok(number),
        }
    }

    fn plans(&mut self) -> Result<Vec<Plan>, JournalError> {
        let mut plans = Vec::new();
        self.scan(Some(&[0]), &mut |row| {
            plans.extend((row.kind == Kind::Edition).then(|| row.parse(row.detail)).transpose()?);
            Ok(true)
        })?;
        Ok(plans)
    }

    /// The protocol of each edition, the oldest first.
    pub fn protocols(&mut self) -> Result<Vec<Protocol>, JournalError> {
        self.plans()?.iter().enumerate().map(|(index, plan)| plan.compile(index)).collect()
    }

    /// The files of the latest edition, from which another of their protocols can be compiled.
    pub fn module(&mut self) -> Result<Module, JournalError> {
        Ok(self.plans()?.last().ok_or_else(|| JournalError::Missing("protocol".into()))?.module())
    }

    /// Writes the selected records as JSON Lines, with the host's own, checking them on the way.
    pub fn write_lines(
        &mut self,
        selection: &Selection,
        out: &mut dyn Write,
    ) -> Result<Option<Cut>, JournalError> {
        jsonl::write_header(
            out,
            self.is_whole && selection.enactments.is_empty() && selection.until.is_none(),
        )?;
        Ok(self.rebuild(selection, |moment| jsonl::write_row(out, moment.row))?.cut)
    }
}
