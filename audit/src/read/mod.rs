//! Opening a log, and telling its format from its first bytes.

mod delimited;
mod header;
mod jsonl;
mod keyed;
mod stream;
mod xes;
mod xlsx;

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;
use handsel_engine::Protocol;

pub(crate) use self::stream::decoded;
use self::stream::{Counted, read_ahead};
use crate::intake::Intake;
use crate::options::Options;
use crate::{AuditError, limits};

pub(crate) const GZIP: &[u8] = b"\x1f\x8b";
pub(crate) const ZIP: &[u8] = b"PK\x03\x04";
const OLD_OFFICE: &[u8] = b"\xd0\xcf\x11\xe0";

/// `progress` is told how many of the file's bytes have been read.
pub(crate) fn read(
    protocol: &Arc<Protocol>,
    path: &Path,
    options: Options,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Intake, AuditError> {
    let intake = RefCell::new(Intake::new(protocol.clone(), options.clone())?);
    let mut file = BufReader::new(Counted::new(File::open(path)?, progress));
    let mut bytes: Box<dyn BufRead + Send> = match file.fill_buf()?.starts_with(GZIP) {
        true => Box::new(BufReader::new(MultiGzDecoder::new(file))),
        false => Box::new(file),
    };
    match bytes.fill_buf()? {
        first if first.starts_with(ZIP) => xlsx::read(bytes, &mut intake.borrow_mut())?,
        first if first.starts_with(OLD_OFFICE) => {
            return Err(AuditError::Log(
                "it is an old or encrypted workbook; save it as xlsx or CSV".into(),
            ));
        }
        _ => read_ahead(decoded(bytes, &options)?, |mut text| {
            let mut head = Vec::new();
            (&mut text).take(limits::HEAD_BYTES).read_to_end(&mut head)?;
            read_text(&head, head.chain(text), &intake)
        })?,
    }
    let intake = intake.into_inner();
    match intake.settle()? {
        None => Ok(intake),
        Some(_) if !path.is_file() => Err(AuditError::Log(ASK_FOR_CONVENTIONS.into())),
        Some(settled) => read(protocol, path, settled, progress),
    }
}

pub(crate) const ASK_FOR_CONVENTIONS: &str = "it has the month first or decimal commas, and cannot be read twice; give --date-order mdy or --decimal comma";

/// `head` is how `text` begins. The intake is borrowed for no longer than a row.
pub(crate) fn read_text(
    head: &[u8],
    text: impl BufRead,
    intake: &RefCell<Intake>,
) -> Result<(), AuditError> {
    match head.trim_ascii_start() {
        [] => Err(AuditError::Log("it is empty".into())),
        [b'<', ..] => xes::read(text, intake),
        [b'{', ..] => jsonl::read(text, intake),
        [b'[', rest @ ..] if rest.trim_ascii_start().starts_with(b"{") => Err(AuditError::Log(
            "it is one JSON array; write an object on each line, as `jq -c '.[]'` does".into(),
        )),
        _ => delimited::read(head, text, intake),
    }
}
