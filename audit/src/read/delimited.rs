//! CSV, TSV and their kin.

use std::io::{self, BufRead, Read};

use csv::{ByteRecord, ReaderBuilder, Terminator};

use super::feed::Feed;
use super::header::Search;
use super::stream::Rationed;
use crate::{AuditError, limits};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// Put on a line of its own after the text. If a cell takes it in, a quote was left open.
const LAST_LINE: u8 = 0x1a;

struct Dialect {
    delimiter: u8,
    newline: u8,
    header: ByteRecord,
    /// The columns of use.
    wanted: Vec<usize>,
    /// The header's, from 1.
    line: u64,
    /// The bytes before the header.
    offset: usize,
}

fn reader<R: Read>(text: R, delimiter: u8, newline: u8) -> csv::Reader<R> {
    // The `\r` of a `\r\n` stays in the last cell, which is trimmed. So lines can be counted exactly.
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).buffer_capacity(64 << 10);
    builder.delimiter(delimiter).terminator(Terminator::Any(newline)).from_reader(text)
}

fn find_header(head: &[u8], feed: &mut Feed<'_>) -> Result<Dialect, AuditError> {
    let newline = if head.contains(&b'\n') || !head.contains(&b'\r') { b'\n' } else { b'\r' };
    let (blank, mut offset) = (feed.blank.clone(), 0);
    let mut search = Search::new(&blank);
    for (text, line) in
        head.split_inclusive(|byte| *byte == newline).take(limits::TITLE_LINES).zip(1..)
    {
        for delimiter in DELIMITERS.into_iter().filter(|_| !text.trim_ascii().is_empty()) {
            let header = reader(&head[offset..], delimiter, newline).into_byte_records().next();
            let header = header.and_then(Result::ok).unwrap_or_default();
            let cells = Vec::from_iter(
                header.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()),
            );
            if search.is_header(&cells) {
                let wanted = feed.header(&cells, delimiter != b';');
                return Ok(Dialect { delimiter, newline, header, wanted, line, offset });
            }
        }
        offset += text.len();
    }
    Err(search.failure())
}

pub(super) fn read(
    head: &[u8],
    mut text: impl BufRead,
    feed: &mut Feed<'_>,
) -> Result<(), AuditError> {
    let Dialect { delimiter, newline, header, wanted, line: first, offset } =
        find_header(head, feed)?;
    io::copy(&mut (&mut text).take(offset as u64), &mut io::sink())?;
    let ending = [newline, LAST_LINE, newline];
    let mut table = reader(Rationed::new(text.chain(&ending[..])), delimiter, newline);
    // The lines that the reader has consumed, those above the header included.
    let (mut record, mut consumed) = (ByteRecord::new(), first - 1);
    while table.read_byte_record(&mut record).map_err(|why| AuditError::at(consumed + 1, why))? {
        table.get_mut().row_bytes = 0;
        let is_header = consumed < first;
        let last =
            if newline == b'\n' { first + table.position().line() - 2 } else { consumed + 1 };
        let breaks = if last > consumed + 1 {
            memchr::memchr_iter(b'\n', record.as_slice()).count()
        } else {
            0
        };
        let row = (last - breaks as u64).max(consumed + 1);
        if record.as_slice() == [LAST_LINE] {
            continue;
        }
        if record.as_slice().ends_with(&ending) {
            return Err(AuditError::at(row, "a quote is never closed"));
        }
        feed.skip_blank(row - consumed - 1)?;
        consumed = last;
        let is_filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
        let is_misshapen = record.len() != header.len()
            && (breaks > 0 || record.iter().skip(header.len()).any(is_filled));
        if is_header {
            continue;
        } else if !is_filled(record.as_slice()) || record.as_slice() == header.as_slice() {
            feed.skip_blank(1)?;
        } else if is_misshapen {
            let (cells, headers) = (record.len(), header.len());
            feed.reject(row, format!("it has {cells} cells where the header has {headers}; look for a stray quote or separator"))?;
        } else {
            feed.row(row, wanted.iter().map(|at| record.get(*at).unwrap_or_default()))?;
        }
    }
    Ok(())
}
