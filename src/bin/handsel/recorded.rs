//! Naming a journal, the part of it to work on, and another protocol to hold it against.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, ensure};
use handsel::engine::Module;
use handsel::journal::{Cut, JournalError, Reader, Selection, number_of};
use handsel::{Protocol, Time, Uuid};

use crate::output::{NOTABLE, warn};
use crate::target::Target;

/// An enactment's number, or its id.
#[derive(Clone, Copy)]
pub enum Which {
    Number(u64),
    Id(Uuid),
}

impl FromStr for Which {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number =
            text.trim().parse().ok().filter(|number| (1..=i64::MAX as u64).contains(number));
        let id = || text.trim().parse().ok().map(Self::Id);
        number.map(Self::Number).or_else(id).ok_or("write an enactment's number, from 1, or its id")
    }
}

#[derive(clap::Args)]
pub struct Journal {
    /// A journal, in SQLite or JSON Lines
    #[arg(value_name = "JOURNAL")]
    pub path: PathBuf,
}

impl Journal {
    /// Any error is said to be this file's.
    pub fn read<T, E>(&self, read: impl FnOnce(&mut Reader) -> Result<T, E>) -> anyhow::Result<T>
    where
        E: From<JournalError> + Into<anyhow::Error>,
    {
        let done =
            Reader::open(&self.path).map_err(E::from).and_then(|mut reader| read(&mut reader));
        done.map_err(Into::into).with_context(|| self.path.display().to_string())
    }

    pub fn number(&self, which: Which) -> anyhow::Result<u64> {
        let id = match which {
            Which::Number(number) => return Ok(number),
            Which::Id(id) => id,
        };
        self.read(|reader| {
            let (selection, mut is_found) =
                (Selection { enactments: vec![number_of(id)], ..Selection::default() }, false);
            let walked = reader.walk(&selection, |moment| {
                is_found |= moment.standing.is_some_and(|standing| standing.id == id);
                Ok(())
            });
            match walked {
                Ok(_) if is_found => Ok(number_of(id)),
                Ok(_) | Err(JournalError::Missing(_)) => {
                    Err(JournalError::Missing(format!("enactment {id}")))
                }
                Err(error) => Err(error),
            }
        })
    }

    /// Refuses to write where this journal is.
    pub fn ensure_apart_from(&self, path: &Path) -> anyhow::Result<()> {
        let is_same =
            path.canonicalize().is_ok_and(|it| self.path.canonicalize().is_ok_and(|own| it == own));
        ensure!(!is_same, "{} is the input itself", path.display());
        Ok(())
    }

    pub fn warn_of(&self, cut: Option<Cut>) {
        cut.inspect(|cut| {
            warn(&format!("{NOTABLE}warning{NOTABLE:#}: {}: {cut}", self.path.display()))
        });
    }
}

#[derive(clap::Args)]
pub struct Selecting {
    /// Only these enactments, by number or id
    #[arg(short, long = "enactment", value_name = "N", value_delimiter = ',')]
    pub enactments: Vec<Which>,
    /// Stop after this record
    #[arg(long, value_name = "RECORD", value_parser = clap::value_parser!(u64).range(1..))]
    through: Option<u64>,
    /// Stop at this time, such as 2026-03-02T09:00:00Z
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,
}

impl Selecting {
    pub fn is_everything(&self) -> bool {
        self.enactments.is_empty() && self.through.is_none() && self.until.is_none()
    }

    pub fn of(&self, journal: &Journal) -> anyhow::Result<Selection> {
        let enactments =
            self.enactments.iter().map(|which| journal.number(*which)).collect::<Result<_, _>>()?;
        Ok(Selection { enactments, through: self.through, until: self.until })
    }
}

#[derive(clap::Args)]
pub struct Against {
    /// Another .hsl file or bundled protocol, in place of the journal's own
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// A protocol of that file, or else of the files in the journal
    #[arg(short, long, value_name = "NAME")]
    protocol: Option<String>,
}

impl Against {
    /// `None` if neither flag is given.
    pub fn compile(
        self,
        own_files: impl FnOnce() -> anyhow::Result<Module>,
    ) -> anyhow::Result<Option<Protocol>> {
        match (self.against, self.protocol) {
            (Some(file), protocol) => Target { file, protocol }.compile().map(Some),
            (None, Some(protocol)) => Ok(Some(own_files()?.compile(Some(&protocol))?)),
            (None, None) => Ok(None),
        }
    }
}
