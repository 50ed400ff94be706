//! What a log does not say about itself.

use std::str::FromStr;

use handsel_engine::{Time, Unknown, Zone};

use crate::AuditError;
use crate::spelling::{Dates, Fault};

/// By default, everything is taken from the log, and what it leaves ambiguous is an error.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Of times with no offset, and of calendar deadlines.
    pub zone: Option<Zone>,
    /// Later rows are left out, and deadlines pass up to it. By default, the log's latest time.
    pub as_of: Option<Time>,
    pub columns: Columns,
    pub date_order: Option<DateOrder>,
    /// For times that are spelt in no usual way, as for `strptime`.
    pub time_format: Option<String>,
    pub decimal_mark: Option<DecimalMark>,
    /// A label such as `windows-1252`, for text that is not UTF-8 and has no byte order mark.
    pub encoding: Option<String>,
    /// Of a workbook. By default, the one that holds a log.
    pub sheet: Option<String>,
    /// Counts a row that cannot be read as rejected, where it would be an error.
    pub skips_bad_rows: bool,
}

impl Options {
    /// Reads a time as one in the log would be read.
    pub fn time(&self, text: &str) -> Result<Time, AuditError> {
        let mut dates = Dates::new(self);
        let time = dates.read(text.trim(), 0).map(|stamp| stamp.time);
        let time = time.and_then(|time| dates.order.settle().map(|_| time).map_err(Fault::Unsaid));
        time.map_err(|(Fault::Malformed(why) | Fault::Unsaid(why))| AuditError::Log(why))
    }
}

/// The headers, or the keys, of columns that have unusual ones.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    pub case: Option<String>,
    pub activity: Option<String>,
    pub time: Option<String>,
    pub lifecycle: Option<String>,
    /// Each after its `field` or `message.field`.
    pub fields: Vec<(String, String)>,
    /// Each after the role whose player it names.
    pub parties: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    YearFirst,
}

impl FromStr for DateOrder {
    type Err = Unknown;

    fn from_str(text: &str) -> Result<Self, Unknown> {
        match text.to_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            "ymd" => Ok(Self::YearFirst),
            _ => Err(Unknown::new("date order", text, ["dmy", "mdy", "ymd"])),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl FromStr for DecimalMark {
    type Err = Unknown;

    fn from_str(text: &str) -> Result<Self, Unknown> {
        match text.to_lowercase().as_str() {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err(Unknown::new("decimal mark", text, ["point", "comma"])),
        }
    }
}
