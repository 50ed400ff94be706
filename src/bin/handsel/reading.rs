//! The flags that say how to read a log.

use anyhow::Context;
use handsel::Zone;
use handsel::audit::{Columns, DateOrder, DecimalMark, Options};

#[derive(clap::Args)]
#[command(next_help_heading = "Reading the log")]
pub struct Reading {
    /// Of times with no offset and of calendar deadlines, such as Europe/Rome
    #[arg(long, allow_hyphen_values = true)]
    zone: Option<Zone>,
    /// Leave out later rows, and let deadlines pass up to this time [default: the log's latest]
    #[arg(long, value_name = "TIME")]
    as_of: Option<String>,
    /// The column of the case
    #[arg(long, value_name = "HEADER")]
    case: Option<String>,
    /// The column of the activity
    #[arg(long, value_name = "HEADER")]
    activity: Option<String>,
    /// The column of the time
    #[arg(long, value_name = "HEADER")]
    time: Option<String>,
    /// The column that says `start` or `complete`
    #[arg(long, value_name = "HEADER")]
    lifecycle: Option<String>,
    /// The column of a field, or of `message.field`
    #[arg(long = "field", value_name = "FIELD=HEADER", value_parser = pair)]
    fields: Vec<(String, String)>,
    /// The column that says who plays a role
    #[arg(long = "party", value_name = "ROLE=HEADER", value_parser = pair)]
    parties: Vec<(String, String)>,
    /// dmy, mdy or ymd, where the dates do not show it
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// As for strptime, such as %s or '%Y%m%d %H%M'
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// point or comma, where the numbers do not show it
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
    /// Such as windows-1252 [default: UTF-8, or as a byte order mark says]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// The sheet of a workbook, where several hold a log
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Count a row that cannot be read as rejected, and go on
    #[arg(long)]
    skip_bad_rows: bool,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, header) = text.split_once('=').ok_or("write a name, `=` and a column's header")?;
    Ok((name.trim().to_owned(), header.to_owned()))
}

impl Reading {
    pub fn options(&self) -> anyhow::Result<Options> {
        let columns = Columns {
            case: self.case.clone(),
            activity: self.activity.clone(),
            time: self.time.clone(),
            lifecycle: self.lifecycle.clone(),
            fields: self.fields.clone(),
            parties: self.parties.clone(),
        };
        let options = Options {
            zone: self.zone.clone(),
            columns,
            date_order: self.date_order,
            decimal_mark: self.decimal,
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
            skips_bad_rows: self.skip_bad_rows,
            ..Options::default()
        };
        let as_of =
            self.as_of.as_deref().map(|text| options.time(text)).transpose().context("--as-of")?;
        Ok(Options { as_of, time_format: self.time_format.clone(), ..options })
    }
}
