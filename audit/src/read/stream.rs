//! What lies between a file and a parser.

use std::io::{self, BufRead, Cursor, Read};
use std::sync::mpsc::{self, Receiver};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::quoted;
use crate::options::Options;
use crate::{AuditError, limits};

const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 4;

pub(crate) fn decoded<R: Read>(
    bytes: R,
    options: &Options,
) -> Result<impl Read + use<R>, AuditError> {
    let encoding = options.encoding.as_deref().map(|label| {
        Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            AuditError::Log(format!("{} is not an encoding, such as windows-1252", quoted(label)))
        })
    });
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(encoding.transpose()?)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes))
}

pub(super) struct Counted<'a, R> {
    inner: R,
    bytes: u64,
    progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a, R> Counted<'a, R> {
    pub fn new(inner: R, progress: &'a (dyn Fn(u64) + Sync)) -> Self {
        Self { inner, bytes: 0, progress }
    }
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.bytes += length as u64;
        (self.progress)(self.bytes);
        Ok(length)
    }
}

pub(super) struct Ahead {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

/// Inflates on another thread while `parse` reads.
pub(super) fn read_ahead<T>(mut source: impl Read + Send, parse: impl FnOnce(Ahead) -> T) -> T {
    let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            loop {
                let mut chunk = Vec::with_capacity(CHUNK_BYTES);
                let read = (&mut source).take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
                let is_last = !matches!(read, Ok(1..));
                if sender.send(read.map(|_| chunk)).is_err() || is_last {
                    break;
                }
            }
        });
        parse(Ahead { chunks, chunk: Cursor::default() })
    })
}

impl BufRead for Ahead {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.chunk.fill_buf()?.is_empty() {
            self.chunk = Cursor::new(self.chunks.recv().unwrap_or(Ok(Vec::new()))?);
        }
        self.chunk.fill_buf()
    }

    #[inline]
    fn consume(&mut self, amount: usize) {
        self.chunk.consume(amount);
    }
}

impl Read for Ahead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.chunk.read(buffer)
    }
}

/// Fails when a row runs past the limit.
pub(super) struct Rationed<R> {
    inner: R,
    /// Set to 0 after each row.
    pub row_bytes: u64,
}

impl<R> Rationed<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, row_bytes: 0 }
    }
}

impl<R: Read> Read for Rationed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.row_bytes > limits::ROW_BYTES {
            let why =
                format!("it is over {} bytes long, or a quote is never closed", limits::ROW_BYTES);
            return Err(io::Error::other(why));
        }
        let length = self.inner.read(buffer)?;
        self.row_bytes += length as u64;
        Ok(length)
    }
}
