//! Dates and times of day in the usual spellings, with an offset or without.

use handsel_engine::{Period, Time, Zone};
use jiff::civil::{self, Date, DateTime};
use jiff::fmt::strtime;
use jiff::tz::{AmbiguousOffset, Offset};

use super::Fault;
use super::convention::Convention;
use crate::error::quoted;
use crate::options::{DateOrder, Options};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub(crate) struct Stamp {
    pub time: Time,
    /// The later instant that it could be, where a clock change repeats or skips it.
    pub later: Option<Time>,
    /// Whether it has an offset other than that of UTC.
    pub is_abroad: bool,
}

pub(crate) struct Dates {
    zone: Option<Zone>,
    format: Option<String>,
    given: Option<DateOrder>,
    pub order: Convention,
}

impl Dates {
    pub fn new(options: &Options) -> Self {
        let question =
            "could have the day or the month first; say which with --date-order dmy or mdy";
        let given = options.date_order.filter(|order| *order != DateOrder::YearFirst);
        Self {
            zone: options.zone.clone(),
            format: options.time_format.clone(),
            given: options.date_order,
            order: Convention::new(
                given.map(|it| usize::from(it == DateOrder::MonthFirst)),
                question,
            ),
        }
    }

    #[inline]
    pub fn read(&mut self, text: &str, row: u32) -> Result<Stamp, Fault> {
        let malformed = || {
            Fault::Malformed(format!(
                "{} is not a time such as 2026-03-02 09:00; --time-format takes other spellings",
                quoted(text)
            ))
        };
        let (local, offset) = match &self.format {
            Some(format) => formatted(format, text).map_err(|why| {
                Fault::Malformed(format!("{} does not fit the time format: {why}", quoted(text)))
            })?,
            None => {
                let (parts, clock, offset) =
                    Scanner(text.as_bytes()).stamp().ok_or_else(malformed)?;
                (self.date(parts, (text, row))?.ok_or_else(malformed)?.to_datetime(clock), offset)
            }
        };
        let at = |offset: Offset| {
            offset
                .to_timestamp(local)
                .map(|it| Time::from_micros(it.as_microsecond()))
                .map_err(|_| malformed())
        };
        let (earlier, later) = match (offset, &self.zone) {
            (Some(offset), _) => (offset, None),
            (None, Some(zone)) => match zone.rules().to_ambiguous_timestamp(local).offset() {
                AmbiguousOffset::Unambiguous { offset } => (offset, None),
                AmbiguousOffset::Fold { before, after }
                | AmbiguousOffset::Gap { before, after } => {
                    (before.max(after), Some(before.min(after)))
                }
            },
            (None, None) => {
                let why = "has no offset; give the log's time zone, as in --zone Europe/Rome";
                return Err(Fault::Unsaid(format!("{} {why}", quoted(text))));
            }
        };
        let is_abroad = offset.is_some_and(|offset| offset != Offset::UTC);
        Ok(Stamp { time: at(earlier)?, later: later.map(at).transpose()?, is_abroad })
    }

    /// What is due by a date is due by the end of that day.
    pub fn read_deadline(&mut self, text: &str, row: u32) -> Result<Time, Fault> {
        let time = self.read(text, row)?.time;
        let mut scanner = Scanner(text.as_bytes());
        let is_date = scanner.date().is_some() && scanner.0.is_empty();
        Ok(self
            .zone
            .as_ref()
            .filter(|_| is_date)
            .map_or(time, |zone| Period::Days(0).end(time, zone)))
    }

    #[inline]
    fn date(&mut self, parts: [Part; 3], cell: (&str, u32)) -> Result<Option<Date>, Fault> {
        use Part::{Month, Short, Year};
        let date =
            |year: u32, month: u32, day: u32| Date::new(year as i16, month as i8, day as i8).ok();
        // As in POSIX.
        let full = |year: u32| year + if year < 69 { 2000 } else { 1900 };
        Ok(match (parts, self.given) {
            ([Year(y), Short(m) | Month(m), Short(d)], _)
            | ([Short(d), Month(m), Year(y)] | [Month(m), Short(d), Year(y)], _) => date(y, m, d),
            ([Short(y), Short(m) | Month(m), Short(d)], Some(DateOrder::YearFirst))
            | ([Short(d), Month(m), Short(y)] | [Month(m), Short(d), Short(y)], _)
            | ([Short(d), Short(m), Short(y)], Some(DateOrder::DayFirst))
            | ([Short(m), Short(d), Short(y)], Some(DateOrder::MonthFirst)) => date(full(y), m, d),
            ([Short(first), Short(second), Year(y)], _) => {
                self.order.pick([date(y, second, first), date(y, first, second)], cell, false)
            }
            ([Short(_), Short(_), Short(_)], None) => {
                let why = "does not show which part is the year; give --date-order dmy, mdy or ymd";
                return Err(Fault::Unsaid(format!("{} {why}", quoted(cell.0))));
            }
            _ => None,
        })
    }
}

fn formatted(format: &str, text: &str) -> Result<(DateTime, Option<Offset>), jiff::Error> {
    let parsed = strtime::parse(format, text)?;
    match parsed.timestamp() {
        Some(instant) => Ok((Offset::UTC.to_datetime(instant), Some(Offset::UTC))),
        None => Ok((parsed.to_datetime()?, parsed.offset())),
    }
}

#[derive(Clone, Copy)]
enum Part {
    /// Of four digits.
    Year(u32),
    /// By name.
    Month(u32),
    /// Of one or two digits.
    Short(u32),
}

struct Scanner<'a>(&'a [u8]);

impl<'a> Scanner<'a> {
    #[inline]
    fn date(&mut self) -> Option<[Part; 3]> {
        let whole = self.0;
        if named(self.run(u8::is_ascii_alphabetic), &WEEKDAYS).is_none() {
            self.0 = whole;
        }
        let parts = [self.part()?, self.part()?, self.part()?];
        self.run(|byte| matches!(byte, b' ' | b',' | b'T' | b't'));
        Some(parts)
    }

    #[inline]
    fn stamp(mut self) -> Option<([Part; 3], civil::Time, Option<Offset>)> {
        let parts = self.date()?;
        if self.0.is_empty() {
            return Some((parts, civil::Time::midnight(), None));
        }
        let (clock, offset) = (self.clock()?, self.offset()?);
        // A zone's name may follow the offset, which already says all.
        let is_annotated = offset.is_some() && self.0.starts_with(b"[") && self.0.ends_with(b"]");
        (self.0.is_empty() || is_annotated).then_some((parts, clock, offset))
    }

    #[inline(always)]
    fn run(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
        let run;
        (run, self.0) = self.0.split_at(self.0.iter().take_while(|byte| belongs(byte)).count());
        run
    }

    #[inline(always)]
    fn eat(&mut self, bytes: &[u8]) -> bool {
        let is_there = self.0.first().is_some_and(|first| bytes.contains(first));
        self.0 = &self.0[usize::from(is_there)..];
        is_there
    }

    #[inline(always)]
    fn short(&mut self) -> Option<u32> {
        Some(self.run(u8::is_ascii_digit)).filter(|digits| matches!(digits.len(), 1 | 2)).map(whole)
    }

    #[inline(always)]
    fn part(&mut self) -> Option<Part> {
        self.run(|byte| matches!(byte, b'-' | b'/' | b'.' | b',' | b' '));
        let digits = self.run(u8::is_ascii_digit);
        if let [b's', b't', ..] | [b'n' | b'r', b'd', ..] | [b't', b'h', ..] = self.0 {
            self.0 = &self.0[2..];
        }
        match digits.len() {
            0 => named(self.run(u8::is_ascii_alphabetic), &MONTHS).map(Part::Month),
            1 | 2 => Some(Part::Short(whole(digits))),
            4 => Some(Part::Year(whole(digits))),
            _ => None,
        }
    }

    #[inline(always)]
    fn clock(&mut self) -> Option<civil::Time> {
        let (mut hour, mut rest, mut nanoseconds) = (self.short()?, [0; 2], 0);
        for part in &mut rest {
            *part = if self.eat(b":.") { self.short()? } else { 0 };
        }
        if self.eat(b".,") {
            let digits = self.run(u8::is_ascii_digit);
            let digits = &digits[..digits.len().min(9)];
            nanoseconds = whole(digits) * 10_u32.pow(9 - digits.len() as u32);
        }
        self.run(|byte| *byte == b' ' || !byte.is_ascii());
        if let [half @ (b'a' | b'A' | b'p' | b'P'), b'm' | b'M', rest @ ..] = self.0 {
            let is_afternoon = half.eq_ignore_ascii_case(&b'p');
            (hour, self.0) = (
                (1..=12).contains(&hour).then_some(hour % 12)? + 12 * u32::from(is_afternoon),
                rest,
            );
        }
        civil::Time::new(hour as i8, rest[0] as i8, rest[1] as i8, nanoseconds as i32).ok()
    }

    /// The outer `None` is for one that is malformed.
    #[inline(always)]
    fn offset(&mut self) -> Option<Option<Offset>> {
        self.run(|byte| *byte == b' ');
        let name = self.run(u8::is_ascii_alphabetic);
        let is_utc = !name.is_empty()
            && ["z", "utc", "gmt"].iter().any(|it| name.eq_ignore_ascii_case(it.as_bytes()));
        let sign = if self.0.starts_with(b"-") { -1 } else { 1 };
        if !self.eat(b"+-") {
            return (is_utc || name.is_empty()).then_some(is_utc.then_some(Offset::UTC));
        }
        let (hours, minutes) = match self.run(u8::is_ascii_digit) {
            digits @ [_, _, _, _] => (whole(&digits[..2]), whole(&digits[2..])),
            digits @ ([_] | [_, _]) => {
                (whole(digits), if self.eat(b":") { self.short()? } else { 0 })
            }
            _ => return None,
        };
        let offset = Offset::from_seconds(sign * (hours * 3_600 + minutes * 60) as i32).ok()?;
        (minutes < 60 && (is_utc || name.is_empty())).then_some(Some(offset))
    }
}

#[inline(always)]
fn whole(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
}

/// Counts from 1. Three letters are enough.
fn named(word: &[u8], names: &[&str]) -> Option<u32> {
    let begins = |name: &&str| {
        name.as_bytes().get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word))
    };
    Some(word)
        .filter(|word| word.len() >= 3)
        .and_then(|_| names.iter().position(begins))
        .map(|at| at as u32 + 1)
}
