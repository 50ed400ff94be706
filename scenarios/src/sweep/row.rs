//! One run of a sweep, as a row of its table.

use std::fmt;
use std::str::FromStr;

use handsel_engine::Decimal;
use serde::Serialize;

use crate::export::inert;

/// The most rows that a sweep can have.
pub const MOST_ROWS: u64 = 100_000_000;

pub(super) const FIRST_COLUMNS: [&str; 3] = ["row", "replication", "seed"];
pub(super) const STATUS_COLUMN: &str = "status";
pub(super) const LAST_COLUMNS: [&str; 3] = ["digest", "why", "sweep"];

/// Whether a figure of this name would be taken for one of the columns that every table has.
pub(crate) fn is_fixed_column(name: &str) -> bool {
    let mut fixed = FIRST_COLUMNS.iter().chain(&LAST_COLUMNS).chain([&STATUS_COLUMN]);
    fixed.any(|column| column.eq_ignore_ascii_case(name))
}

/// The columns that differ from one sweep to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Columns {
    /// The keys that are swept, such as `network.drop`. The last varies fastest.
    pub parameters: Vec<String>,
    /// What each run gives: the scenario's measures, and then counts such as `messages`,
    /// `outcome.served` and `deliver.violated`.
    pub figures: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// It ran, and an expectation does not hold.
    Unmet,
    /// It has no figures.
    Failed,
}

/// Tells one sweep's rows from another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// How many the whole sweep has.
    pub rows: u64,
    /// Of the scenario, its grid and its protocols.
    pub fingerprint: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SweepRow {
    /// Counts the sweep's runs from 1. The replications of one point stand together.
    pub row: u64,
    /// Counts the runs at one point of the grid from 1.
    pub replication: u64,
    pub seed: u64,
    /// For each of [`Columns::parameters`].
    pub values: Vec<String>,
    pub status: Status,
    /// For each of [`Columns::figures`]. A mean of nothing has no value.
    pub figures: Vec<Option<Decimal>>,
    pub digest: String,
    /// The error, or the expectations that do not hold, on one line.
    pub why: String,
    pub mark: Mark,
}

impl Columns {
    pub(super) fn header(&self) -> Vec<String> {
        let own = |names: &[&str]| names.iter().map(ToString::to_string).collect::<Vec<_>>();
        let users = |names: &[String]| names.iter().map(|name| inert(name)).collect::<Vec<_>>();
        let status = own(&[STATUS_COLUMN]);
        let (first, last) = (own(&FIRST_COLUMNS), own(&LAST_COLUMNS));
        [first, users(&self.parameters), status, users(&self.figures), last].concat()
    }
}

impl SweepRow {
    pub(super) fn cells(&self) -> impl Iterator<Item = String> {
        let value = |text: &String| match text.parse::<Decimal>() {
            Ok(_) => text.clone(),
            Err(_) => inert(text),
        };
        let figure = |figure: &Option<Decimal>| figure.map(|it| it.to_string()).unwrap_or_default();
        ([self.row, self.replication, self.seed].into_iter().map(|number| number.to_string()))
            .chain(self.values.iter().map(value))
            .chain([self.status.name().to_owned()])
            .chain(self.figures.iter().map(figure))
            .chain([self.digest.clone(), inert(&self.why), self.mark.to_string()])
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Unmet => "unmet",
            Self::Failed => "failed",
        }
    }
}

impl FromStr for Status {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let mut all = [Self::Ok, Self::Unmet, Self::Failed].into_iter();
        all.find(|status| status.name().eq_ignore_ascii_case(text)).ok_or(())
    }
}

/// The fingerprint comes last and has a fixed width, so that a row that is cut short shows it.
impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_rows_{:016x}", self.rows, self.fingerprint)
    }
}

impl FromStr for Mark {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let text = text.to_ascii_lowercase();
        let (rows, hex) = text.split_once("_rows_").filter(|(_, hex)| hex.len() == 16).ok_or(())?;
        Ok(Self {
            rows: rows.parse().ok().filter(|rows| *rows <= MOST_ROWS).ok_or(())?,
            fingerprint: u64::from_str_radix(hex, 16).map_err(drop)?,
        })
    }
}
