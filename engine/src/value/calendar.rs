//! Time zones, and periods that are counted on a calendar.

use std::fmt;
use std::str::FromStr;

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use jiff::{Span, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

use super::{Duration, Time, TimeError};

/// Where days begin and end. Its rules are compiled in, so that every machine agrees on them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone {
    name: SmolStr,
    rules: TimeZone,
}

impl Zone {
    pub const UTC: Self = Self { name: SmolStr::new_static("UTC"), rules: TimeZone::UTC };

    pub fn rules(&self) -> &TimeZone {
        &self.rules
    }

    /// What its clocks show at an instant.
    pub fn local(&self, time: Time) -> jiff::civil::DateTime {
        self.rules.to_datetime(time.timestamp())
    }
}

impl Default for Zone {
    fn default() -> Self {
        Self::UTC
    }
}

/// A name such as `Europe/Rome`, or an offset such as `+01:00`.
impl FromStr for Zone {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        let parsed =
            DateTimeParser::new().parse_time_zone_with(&TimeZoneDatabase::bundled(), text.trim());
        let rules = parsed.ok().filter(|rules| !rules.is_unknown());
        let rules = rules.ok_or_else(|| TimeError::NotAZone(text.to_owned()))?;
        Ok(Self { name: rules.iana_name().unwrap_or(text.trim()).into(), rules })
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

impl Serialize for Zone {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Zone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Whole days or months. The day on which it starts is not counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Days(u32),
    Months(u32),
}

impl Period {
    /// `None` for an unknown unit, or more than 10,000 years.
    pub(crate) fn of(count: i64, unit: &str) -> Option<Self> {
        let up_to = |factor: i64, most: u32| {
            u32::try_from(count.checked_mul(factor)?).ok().filter(|total| *total <= most)
        };
        match unit.strip_suffix('s').unwrap_or(unit) {
            "day" => up_to(1, 3_652_500).map(Self::Days),
            "week" => up_to(7, 3_652_500).map(Self::Days),
            "month" => up_to(1, 120_000).map(Self::Months),
            "year" => up_to(12, 120_000).map(Self::Months),
            _ => None,
        }
    }

    /// The last instant of its last day. A month that is too short ends on its own last day.
    pub fn end(self, start: Time, zone: &Zone) -> Time {
        let span = match self {
            Self::Days(days) => Span::new().try_days(days),
            Self::Months(months) => Span::new().try_months(months),
        };
        let midnight = || -> Result<Timestamp, jiff::Error> {
            let day_after = zone.local(start).date().checked_add(span?)?.tomorrow()?;
            zone.rules.to_timestamp(day_after.into())
        };
        midnight().map_or(Time::LAST, |next| {
            Time::from_micros(next.as_microsecond() - Duration::TICK.as_micros())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn end(period: Period, start: &str, zone: &str) -> String {
        period.end(start.parse().unwrap(), &zone.parse().unwrap()).to_string()
    }

    #[test]
    fn days_are_counted_across_a_clock_change() {
        let end = end(Period::Days(60), "2009-10-01T00:00:00+02:00", "europe/rome");
        assert_eq!(end, "2009-11-30T22:59:59.999999Z");
    }

    #[test]
    fn a_short_month_ends_on_its_last_day() {
        let end = end(Period::Months(1), "2028-01-31T09:00:00Z", "+01:00");
        assert_eq!(end, "2028-02-29T22:59:59.999999Z");
    }

    #[test]
    fn a_day_ends_where_midnight_is_skipped() {
        let end = end(Period::Days(0), "2018-11-03T12:00:00Z", "America/Sao_Paulo");
        assert_eq!(end, "2018-11-04T02:59:59.999999Z");
    }

    #[test]
    fn a_period_past_the_calendar_never_ends() {
        assert_eq!(Period::Months(120_000).end(Time::EPOCH, &Zone::UTC), Time::LAST);
    }
}
