//! A journal as JSON Lines: a header, and then a row to a line.

use std::borrow::Cow;
use std::fmt;
use std::io::{BufRead, Read, Write};

use handsel_engine::Time;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::backend::Visit;
use super::chain::Hash;
use super::{FORMAT, JournalError, Row};

const HEADER_BYTES: u64 = 4_096;
/// The most that SQLite stores in a row.
const LINE_BYTES: u64 = 1_000_000_000;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    handsel_journal: u32,
    /// Whether it has every enactment's records, so that positions have no gaps.
    pub whole: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Text<'a> {
    position: u64,
    enactment: u64,
    sequence: u64,
    time: Time,
    kind: &'a str,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    role: Cow<'a, str>,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    name: Cow<'a, str>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    fields: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    detail: Option<&'a RawValue>,
    hash: &'a str,
}

/// The file stops in the middle of a record. Those before it were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Cut {
    pub line: u64,
    /// The position of the last whole record.
    pub after: u64,
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the file is cut short on line {}, after record {}", self.line, self.after)
    }
}

pub(super) fn write_header(out: &mut dyn Write, whole: bool) -> std::io::Result<()> {
    serde_json::to_writer(&mut *out, &Header { handsel_journal: FORMAT, whole })?;
    out.write_all(b"\n")
}

pub(super) fn write_row(out: &mut dyn Write, row: &Row<'_>) -> Result<(), JournalError> {
    let Row { position, enactment, sequence, time, .. } = *row;
    let raw = |json| {
        Some(json).filter(|json: &&str| !json.is_empty()).map(serde_json::from_str).transpose()
    };
    let (fields, detail) = (raw(row.fields), raw(row.detail));
    let (fields, detail) =
        (fields.map_err(|why| row.damaged(why))?, detail.map_err(|why| row.damaged(why))?);
    let (kind, role, name, hash) =
        (row.kind.name(), row.role.into(), row.name.into(), &hex::encode(row.hash));
    let text = Text { position, enactment, sequence, time, kind, role, name, fields, detail, hash };
    serde_json::to_writer(&mut *out, &text).map_err(std::io::Error::from)?;
    Ok(out.write_all(b"\n")?)
}

/// Gives it with the number of its line.
pub(super) fn read_header(input: &mut impl BufRead) -> Result<(Header, u64), JournalError> {
    for (line, number) in input.take(HEADER_BYTES).split(b'\n').zip(1..) {
        let line = line?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if line.is_empty() {
            continue;
        }
        let format = serde_json::from_slice::<serde_json::Value>(line)
            .ok()
            .and_then(|it| it["handsel_journal"].as_u64());
        return match format.and_then(|format| u32::try_from(format).ok()) {
            Some(format) if format > FORMAT => Err(JournalError::Newer(format)),
            Some(FORMAT) => {
                Ok((serde_json::from_slice(line).map_err(|_| JournalError::Foreign)?, number))
            }
            _ => break,
        };
    }
    Err(JournalError::Foreign)
}

pub(super) fn scan(
    input: &mut impl BufRead,
    visit: Visit<'_>,
) -> Result<Option<Cut>, JournalError> {
    let ((_, mut line), mut bytes, mut after) = (read_header(input)?, Vec::new(), 0);
    loop {
        bytes.clear();
        line += 1;
        if input.take(LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(None);
        }
        if bytes.trim_ascii().is_empty() {
            continue;
        }
        let damaged = |why: &dyn fmt::Display| {
            JournalError::damaged(after + 1, format!("on line {line}, {why}"))
        };
        let text: Text<'_> = match serde_json::from_slice(&bytes) {
            Ok(text) => text,
            Err(why) if why.is_eof() && !bytes.ends_with(b"\n") && input.fill_buf()?.is_empty() => {
                return Ok(Some(Cut { line, after }));
            }
            Err(why) => return Err(damaged(&why.to_string().replace(" line 1 ", " "))),
        };
        let Text { position, enactment, sequence, time, ref role, ref name, .. } = text;
        let mut hash = Hash::default();
        hex::decode_to_slice(text.hash, &mut hash)
            .map_err(|_| damaged(&"its hash is not 32 hex digits"))?;
        let [fields, detail] =
            [text.fields, text.detail].map(|json| json.map_or("", RawValue::get));
        let kind = text.kind.parse().map_err(|why| damaged(&why))?;
        if !visit(&Row {
            position,
            enactment,
            sequence,
            time,
            kind,
            role,
            name,
            fields,
            detail,
            hash: &hash,
        })? {
            return Ok(None);
        }
        after = position;
    }
}
