//! Instants and spans of time, in microseconds.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use jiff::Timestamp;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;
const UNITS: [(&str, i64); 7] = [
    ("w", 7 * DAY),
    ("d", DAY),
    ("h", 3_600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000),
    ("us", 1),
];

/// Why text is not a time or a duration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    #[error("`{0}` is not a time with an offset, such as 2026-03-02T09:00:00Z")]
    NotATime(String),
    #[error("`{0}` is not a duration, such as 3d or 1h30m (units: w, d, h, m, s, ms, us)")]
    NotADuration(String),
    #[error("`{0}` is longer than 10,000 years")]
    TooLong(String),
    #[error("`{0}` is not a time zone, such as Europe/Rome, UTC or +01:00")]
    NotAZone(String),
}

/// An instant. Adding to it saturates.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The start of 1970.
    pub const EPOCH: Self = Self(0);

    /// The last that can be written down, late in the year 9999. Nothing falls due after it.
    pub const LAST: Self = Self(253_402_207_200 * SECOND);

    pub const fn from_micros(since_epoch: i64) -> Self {
        Self(since_epoch)
    }

    pub const fn as_micros(self) -> i64 {
        self.0
    }

    pub(super) fn timestamp(self) -> Timestamp {
        let nearest_end = if self.0 < 0 { Timestamp::MIN } else { Timestamp::MAX };
        Timestamp::from_microsecond(self.0).unwrap_or(nearest_end)
    }

    pub(crate) fn on_calendar(since_epoch: i64) -> Option<Self> {
        Timestamp::from_microsecond(since_epoch).ok().map(|_| Self(since_epoch))
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.0))
    }
}

impl Sub for Time {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration(self.0.saturating_sub(earlier.0))
    }
}

impl FromStr for Time {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        let timestamp: Timestamp =
            text.trim().parse().map_err(|_| TimeError::NotATime(text.to_owned()))?;
        Ok(Self(timestamp.as_microsecond()))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

/// A signed span of time. A day is 24 hours.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(i64);

impl Duration {
    pub const ZERO: Self = Self(0);
    /// The smallest step of time.
    pub const TICK: Self = Self(1);
    const LONGEST: i64 = 3_652_500 * DAY;

    pub const fn from_micros(micros: i64) -> Self {
        Self(micros)
    }

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(SECOND))
    }

    pub const fn hours(hours: i64) -> Self {
        Self::seconds(hours.saturating_mul(3_600))
    }

    pub const fn days(days: i64) -> Self {
        Self(days.saturating_mul(DAY))
    }

    pub const fn as_micros(self) -> i64 {
        self.0
    }

    /// A negative span becomes zero.
    pub fn to_std(self) -> std::time::Duration {
        std::time::Duration::from_micros(self.0.try_into().unwrap_or(0))
    }

    pub(crate) fn bounded(micros: i64) -> Option<Self> {
        (-Self::LONGEST..=Self::LONGEST).contains(&micros).then_some(Self(micros))
    }
}

impl From<std::time::Duration> for Duration {
    fn from(duration: std::time::Duration) -> Self {
        Self(duration.as_micros().try_into().unwrap_or(i64::MAX))
    }
}

impl Sub for Duration {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl FromStr for Duration {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        let malformed = || TimeError::NotADuration(text.to_owned());
        let too_long = || TimeError::TooLong(text.to_owned());
        let (sign, mut rest) = match text.trim().strip_prefix('-') {
            Some(rest) => (-1, rest),
            None => (1, text.trim()),
        };
        let mut total = 0_i64;
        loop {
            let digits = rest.find(char::is_alphabetic).ok_or_else(malformed)?;
            let (count, tail) = rest.split_at(digits);
            let letters = tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len());
            let (unit, tail) = tail.split_at(letters);
            let (_, micros) = UNITS.iter().find(|(name, _)| *name == unit).ok_or_else(malformed)?;
            let count = Decimal::from_str_exact(count.trim()).map_err(|_| malformed())?;
            let part = count.checked_mul(Decimal::from(*micros)).ok_or_else(too_long)?;
            if !part.is_integer() || part.is_sign_negative() {
                return Err(malformed());
            }
            total = part.to_i64().and_then(|part| total.checked_add(part)).ok_or_else(too_long)?;
            rest = tail;
            if rest.is_empty() {
                return Self::bounded(sign * total).ok_or_else(too_long);
            }
        }
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 <= 0 {
            f.write_str(if self.0 == 0 { "0s" } else { "-" })?;
        }
        let mut rest = self.0.unsigned_abs();
        // People count long deadlines in days, not weeks.
        for (unit, micros) in &UNITS[1..] {
            let count = rest / micros.unsigned_abs();
            rest %= micros.unsigned_abs();
            if count > 0 {
                write!(f, "{count}{unit}")?;
            }
        }
        Ok(())
    }
}

macro_rules! shown_as_text {
    ($($type:ty),*) => {$(
        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

shown_as_text!(Time, Duration);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_and_print() {
        for (text, printed) in
            [("2w", "14d"), ("1.5h", "1h30m"), ("90s", "1m30s"), ("-1ms", "-1ms")]
        {
            assert_eq!(text.parse::<Duration>().unwrap().to_string(), printed);
        }
    }

    #[test]
    fn malformed_and_huge_durations_are_refused() {
        for text in ["", "3", "d", "3y", "1h30", "0.1us", "1h-5m"] {
            assert_eq!(text.parse::<Duration>(), Err(TimeError::NotADuration(text.into())));
        }
        for text in ["3652501d", "9223372036854775807d"] {
            assert_eq!(text.parse::<Duration>(), Err(TimeError::TooLong(text.into())));
        }
    }

    #[test]
    fn one_instant_has_many_spellings() {
        let noon: Time = "2026-03-05T12:00:00Z".parse().unwrap();
        assert_eq!("2026-03-05 13:00:00+01:00".parse(), Ok(noon));
        assert!("2026-03-05T12:00:00".parse::<Time>().is_err());
    }
}
