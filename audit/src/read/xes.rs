//! XES (IEEE 1849), streamed.

use std::io::{self, BufRead, Read};

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::feed::Feed;
use super::keyed::Keyed;
use crate::layout::Common;
use crate::{AuditError, limits};

/// Knows on which line it stands, and fails when an element runs past the limit.
struct Lined<R> {
    inner: R,
    buffer: Box<[u8]>,
    filled: usize,
    consumed: usize,
    /// The line at the offset `counted`.
    line: u64,
    counted: usize,
    element_bytes: u64,
}

impl<R: Read> Lined<R> {
    fn new(inner: R) -> Self {
        Self {
            inner,
            buffer: vec![0; 64 << 10].into(),
            filled: 0,
            consumed: 0,
            line: 1,
            counted: 0,
            element_bytes: 0,
        }
    }

    fn line(&mut self) -> u64 {
        self.line +=
            memchr::memchr_iter(b'\n', &self.buffer[self.counted..self.consumed]).count() as u64;
        self.counted = self.consumed;
        self.line
    }

    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        self.line();
        self.element_bytes += self.filled as u64;
        if self.element_bytes > limits::ROW_BYTES {
            return Err(io::Error::other(format!(
                "an element is over {} bytes long",
                limits::ROW_BYTES
            )));
        }
        (self.filled, self.consumed, self.counted) = (self.inner.read(&mut self.buffer)?, 0, 0);
        Ok(())
    }
}

impl<R: Read> BufRead for Lined<R> {
    #[inline(always)]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.consumed == self.filled {
            self.refill()?;
        }
        Ok(&self.buffer[self.consumed..self.filled])
    }

    #[inline(always)]
    fn consume(&mut self, amount: usize) {
        self.consumed += amount;
    }
}

impl<R: Read> Read for Lined<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

/// The open elements, of those that matter. Each has its depth and its line.
#[derive(Default)]
struct Place {
    depth: usize,
    trace: Option<(usize, u64)>,
    event: Option<(usize, u64)>,
    has_events: bool,
}

pub(super) fn read(text: impl BufRead, feed: &mut Feed<'_>) -> Result<(), AuditError> {
    let mut xml = Reader::from_reader(Lined::new(text));
    xml.config_mut().trim_text_start = true;
    let (mut buffer, mut cells, mut place) = (Vec::new(), Keyed::default(), Place::default());
    loop {
        buffer.clear();
        let read = xml.read_event_into(&mut buffer);
        let source = xml.get_mut();
        let (opens, closes) = match read.map_err(|why| AuditError::at(source.line(), why))? {
            Event::Start(element) => (Some(element), false),
            Event::Empty(element) => (Some(element), true),
            Event::End(_) => (None, true),
            Event::Eof if place.depth == 0 => return Ok(()),
            Event::Eof => {
                return Err(AuditError::at(source.line(), "the file ends before the log does"));
            }
            _ => continue,
        };
        if let Some(element) = opens {
            place
                .open(&element, source, &mut cells, feed)
                .map_err(|why| AuditError::at(source.line(), why))?;
        }
        if closes {
            place.close(&mut cells, feed)?;
        }
        if place.event.is_none() {
            source.element_bytes = 0;
        }
    }
}

impl Place {
    #[inline]
    fn open(
        &mut self,
        element: &BytesStart<'_>,
        source: &mut Lined<impl Read>,
        cells: &mut Keyed,
        feed: &mut Feed<'_>,
    ) -> Result<(), String> {
        let is_in =
            |parent: Option<(usize, u64)>| parent.is_some_and(|(depth, _)| depth == self.depth);
        let (is_in_event, is_in_trace) = (is_in(self.event), is_in(self.trace));
        self.depth += 1;
        if is_in_event {
            return attribute(element, false, cells, feed);
        }
        match (element.local_name().as_ref(), self.depth) {
            (b"log", 1) => {}
            (_, 1) => return Err("it is XML, but not an XES log".into()),
            (b"trace", 2) => {
                (self.trace, self.has_events) = (Some((2, source.line())), false);
                if !feed.blank.is_named(Common::Case) {
                    feed.begin_trace();
                }
            }
            (b"event", depth) if is_in_trace || depth == 2 => {
                (self.event, self.has_events) = (Some((depth, source.line())), true);
            }
            _ if is_in_trace => attribute(element, true, cells, feed)?,
            (_, depth) if depth > handsel_engine::limits::NESTING => {
                return Err("it is nested too deeply".into());
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn close(&mut self, cells: &mut Keyed, feed: &mut Feed<'_>) -> Result<(), AuditError> {
        let is_closed = |(depth, _): &mut (usize, u64)| *depth == self.depth;
        if let Some((_, row)) = self.event.take_if(is_closed) {
            feed.row(row, cells.cells())?;
            cells.clear(false);
        } else if let Some((_, row)) = self.trace.take_if(is_closed) {
            feed.end_trace((row, !self.has_events), cells.cells())?;
            cells.clear(true);
        }
        self.depth -= 1;
        Ok(())
    }
}

#[inline]
fn attribute(
    element: &BytesStart<'_>,
    is_of_case: bool,
    cells: &mut Keyed,
    feed: &mut Feed<'_>,
) -> Result<(), String> {
    let (mut column, mut value) = (None, None);
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute.map_err(|why| why.to_string())?;
        match attribute.key.as_ref() {
            b"key" => {
                let offer = |header: &str| feed.offer(&unescaped(header));
                column = cells.column(&attribute.value, is_of_case, offer);
                if column.is_none() {
                    break;
                }
            }
            b"value" => value = Some(attribute.value),
            _ => {}
        }
        if let (Some(column), Some(value)) = (column, &value) {
            match value.contains(&b'&').then(|| str::from_utf8(value)) {
                Some(Ok(escaped)) => cells.put(column, unescaped(escaped).as_bytes()),
                _ => cells.put(column, value),
            }
            break;
        }
    }
    Ok(())
}

/// Some exporters leave a bare `&`.
fn unescaped(text: &str) -> std::borrow::Cow<'_, str> {
    quick_xml::escape::unescape(text).unwrap_or(text.into())
}
