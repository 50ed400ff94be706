//! Rows whose cells come with their keys.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::feed::Feed;

/// Keys of no use are looked up afresh once this many are known.
const KEYS_KEPT: usize = 10_000;

/// A row under construction. It has a column for each key of use that has been met.
#[derive(Default)]
pub(super) struct Keyed {
    /// For the keys of rows, and for those of cases.
    columns: [FxHashMap<Box<[u8]>, Option<usize>>; 2],
    /// Each with whether it is the case's.
    spans: Vec<(Range<usize>, bool)>,
    text: Vec<u8>,
    /// How much of the text is the case's.
    lasting: usize,
}

impl Keyed {
    #[inline]
    pub fn column(
        &mut self,
        key: &[u8],
        is_of_case: bool,
        offer: impl FnOnce(&str) -> Option<usize>,
    ) -> Option<usize> {
        let columns = &mut self.columns[usize::from(is_of_case)];
        if let Some(known) = columns.get(key) {
            return *known;
        }
        let header =
            format!("{}{}", if is_of_case { "case:" } else { "" }, String::from_utf8_lossy(key));
        let column = offer(&header);
        self.spans.extend(column.map(|_| (0..0, is_of_case)));
        if column.is_some() || columns.len() < KEYS_KEPT {
            columns.insert(key.into(), column);
        }
        column
    }

    pub fn offer(&mut self, key: &str, value: &str, feed: &mut Feed<'_>) {
        if let Some(column) = self.column(key.as_bytes(), false, |header| feed.offer(header)) {
            self.put(column, value.as_bytes());
        }
    }

    #[inline]
    pub fn put(&mut self, column: usize, value: &[u8]) {
        let (span, is_of_case) = &mut self.spans[column];
        *span = self.text.len()..self.text.len() + value.len();
        self.text.extend_from_slice(value);
        if *is_of_case {
            self.lasting = span.end;
        }
    }

    #[inline]
    pub fn clear(&mut self, with_the_case: bool) {
        let cleared = self.spans.iter_mut().filter(|(_, is_of_case)| with_the_case || !is_of_case);
        cleared.for_each(|(span, _)| *span = 0..0);
        self.lasting = if with_the_case { 0 } else { self.lasting };
        self.text.truncate(self.lasting);
    }

    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.spans.iter().map(|(span, _)| &self.text[span.clone()])
    }
}
