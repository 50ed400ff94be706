//! Opening a log, and telling its format from its first bytes.

mod delimited;
mod feed;
mod header;
mod jsonl;
mod keyed;
mod stream;
mod xes;
mod xlsx;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;
use handsel_engine::Protocol;

pub(crate) use self::feed::{Batch, Feed};
pub(crate) use self::stream::decoded;
use self::stream::{Counted, read_ahead};
use crate::intake::Intake;
use crate::options::Options;
use crate::{AuditError, limits};

pub(crate) const GZIP: &[u8] = b"\x1f\x8b";
pub(crate) const ZIP: &[u8] = b"PK\x03\x04";
const BUFFER_BYTES: usize = 64 << 10;
const OLD_OFFICE: &[u8] = b"\xd0\xcf\x11\xe0";

/// `progress` is told how many of the file's bytes have been read.
pub(crate) fn read(
    protocol: &Arc<Protocol>,
    path: &Path,
    options: Options,
    progress: &(dyn Fn(u64) + Sync),
) -> Result<Intake, AuditError> {
    let mut intake = Intake::new(protocol.clone(), options.clone())?;
    let mut file =
        BufReader::with_capacity(BUFFER_BYTES, Counted::new(File::open(path)?, progress));
    feed::pipe(&mut intake, |feed| match file.fill_buf()?.starts_with(GZIP) {
        true => read_ahead(MultiGzDecoder::new(file), |bytes| read_bytes(bytes, &options, feed)),
        false => read_bytes(file, &options, feed),
    })?;
    match intake.settle()? {
        None => Ok(intake),
        Some(_) if !path.is_file() => Err(AuditError::Log(ASK_FOR_CONVENTIONS.into())),
        Some(settled) => read(protocol, path, settled, progress),
    }
}

pub(crate) const ASK_FOR_CONVENTIONS: &str = "it has the month first or decimal commas, and cannot be read twice; give --date-order mdy or --decimal comma";

fn read_bytes(
    mut bytes: impl BufRead,
    options: &Options,
    feed: &mut Feed<'_>,
) -> Result<(), AuditError> {
    match bytes.fill_buf()? {
        first if first.starts_with(ZIP) => xlsx::read(bytes, options.sheet.as_deref(), feed),
        first if first.starts_with(OLD_OFFICE) => Err(AuditError::Log(
            "it is an old or encrypted workbook; save it as xlsx or CSV".into(),
        )),
        _ => {
            let (mut text, mut head) = (BufReader::new(decoded(bytes, options)?), Vec::new());
            (&mut text).take(limits::HEAD_BYTES).read_to_end(&mut head)?;
            read_text(&head, head.chain(text), feed)
        }
    }
}

/// `head` is how `text` begins.
pub(crate) fn read_text(
    head: &[u8],
    text: impl BufRead,
    feed: &mut Feed<'_>,
) -> Result<(), AuditError> {
    match head.trim_ascii_start() {
        [] => Err(AuditError::Log("it is empty".into())),
        [b'<', ..] => xes::read(text, feed),
        [b'{', ..] => jsonl::read(text, feed),
        [b'[', rest @ ..] if rest.trim_ascii_start().starts_with(b"{") => Err(AuditError::Log(
            "it is one JSON array; write an object on each line, as `jq -c '.[]'` does".into(),
        )),
        _ => delimited::read(head, text, feed),
    }
}
