//! Excel workbooks, a cell at a time.

use std::io::{Cursor, Read};

use calamine::{DataRef, Reader, Xlsx, XlsxError};
use handsel_engine::{Duration, Unknown};

use super::feed::Feed;
use super::header::Search;
use crate::error::quoted;
use crate::{AuditError, limits};

/// As in Excel.
const MOST_COLUMNS: usize = 16_384;

type Workbook = Xlsx<Cursor<Vec<u8>>>;

fn unreadable(why: XlsxError) -> AuditError {
    AuditError::Log(format!("it is not a readable xlsx workbook: {why}"))
}

pub(super) fn read(
    mut bytes: impl Read,
    sheet: Option<&str>,
    feed: &mut Feed<'_>,
) -> Result<(), AuditError> {
    let mut file = Vec::new();
    bytes.read_to_end(&mut file)?;
    let mut workbook = Xlsx::new(Cursor::new(file)).map_err(unreadable)?;
    let mut sheets = workbook.sheet_names();
    if let Some(wanted) = sheet {
        let unknown = Unknown::new("sheet", wanted, sheets.iter().map(String::as_str));
        sheets =
            vec![sheets.into_iter().find(|it| it.eq_ignore_ascii_case(wanted)).ok_or(unknown)?];
    }
    let (blank, mut found) = (feed.blank.clone(), Vec::new());
    let mut search = Search::new(&blank);
    for sheet in &sheets {
        each_row(&mut workbook, sheet, |row, cells| {
            let is_header = search.is_header(cells);
            found.extend(is_header.then(|| (sheet, row, cells.to_vec())));
            Ok(!is_header && row < limits::TITLE_LINES as u64)
        })?;
    }
    if let [(first, ..), (second, ..), ..] = &found[..] {
        return Err(AuditError::Log(format!(
            "both {} and {} hold a log; choose one with --sheet",
            quoted(first),
            quoted(second)
        )));
    }
    let (sheet, mut consumed, header) = found.pop().ok_or_else(|| search.failure())?;
    let wanted = feed.header(&header, true);
    each_row(&mut workbook, sheet, |row, cells| {
        if row > consumed {
            feed.skip_blank(row - consumed - 1)?;
            consumed = row;
            match *cells == header || cells.iter().all(|cell| cell.trim().is_empty()) {
                true => feed.skip_blank(1)?,
                false => feed.row(
                    row,
                    wanted.iter().map(|at| cells.get(*at).map_or(&[][..], String::as_bytes)),
                )?,
            }
        }
        Ok(true)
    })
}

/// `visit` is given each row's number, from 1, and says whether to go on.
fn each_row(
    workbook: &mut Workbook,
    sheet: &str,
    mut visit: impl FnMut(u64, &[String]) -> Result<bool, AuditError>,
) -> Result<(), AuditError> {
    let mut reader = match workbook.worksheet_cells_reader(sheet) {
        Err(XlsxError::NotAWorksheet(_)) => return Ok(()),
        reader => reader.map_err(unreadable)?,
    };
    let (mut row, mut cells) = (0, Vec::new());
    loop {
        let cell = reader.next_cell().map_err(unreadable)?;
        let place = cell.as_ref().map(|cell| cell.get_position());
        if place.is_none_or(|(at, _)| at != row) && !cells.is_empty() {
            if !visit(u64::from(row) + 1, &cells)? {
                return Ok(());
            }
            cells.clear();
        }
        let Some((cell, (at, column))) = cell.zip(place) else { return Ok(()) };
        row = at;
        if (cells.len()..MOST_COLUMNS).contains(&(column as usize))
            && *cell.get_value() != DataRef::Empty
        {
            cells.resize(column as usize, String::new());
            cells.push(spelt(cell.get_value()));
        }
    }
}

fn spelt(cell: &DataRef<'_>) -> String {
    match cell {
        DataRef::Empty => String::new(),
        DataRef::Int(int) => int.to_string(),
        // Excel shows 15 digits. Any after them are the noise of binary arithmetic.
        DataRef::Float(float) => format!("{float:.14e}").parse().unwrap_or(*float).to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(days) if days.is_duration() => {
            Duration::seconds((days.as_f64() * 86_400.0).round() as i64).to_string()
        }
        DataRef::DateTime(days) => {
            let (year, month, day, hour, minute, second, milli) = days.to_ymd_hms_milli();
            let (date, clock) = (
                format!("{year:04}-{month:02}-{day:02}"),
                format!("{hour:02}:{minute:02}:{second:02}.{milli:03}"),
            );
            match days.as_f64() {
                ..1.0 => clock,
                whole if whole.fract() == 0.0 => date,
                _ => format!("{date} {clock}"),
            }
        }
    }
}
