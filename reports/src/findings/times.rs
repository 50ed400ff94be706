//! A distribution of durations, in bounded memory.

use handsel_engine::Duration;
use hdrhistogram::Histogram;

const SIGNIFICANT_DIGITS: u8 = 3;

/// The least and the greatest are exact, and those between are within 0.1%.
#[derive(Clone, Debug)]
pub struct Times {
    micros: Histogram<u64>,
    range: Option<(Duration, Duration)>,
}

impl Default for Times {
    fn default() -> Self {
        let micros = Histogram::new(SIGNIFICANT_DIGITS).expect("up to five digits are allowed");
        Self { micros, range: None }
    }
}

impl Times {
    pub(super) fn add(&mut self, taken: Duration) {
        let taken = taken.max(Duration::ZERO);
        let micros = taken.as_micros().unsigned_abs();
        if self.micros.record(micros).is_err() {
            self.micros.saturating_record(micros);
        }
        let (least, most) = self.range.unwrap_or((taken, taken));
        self.range = Some((least.min(taken), most.max(taken)));
    }

    pub fn count(&self) -> u64 {
        self.micros.len()
    }

    /// The least and the greatest.
    pub fn range(&self) -> Option<(Duration, Duration)> {
        self.range
    }

    /// The least duration that this share of them do not exceed.
    pub fn quantile(&self, share: f64) -> Option<Duration> {
        self.within_range(self.micros.value_at_quantile(share))
    }

    /// Each duration with its count, the shortest first.
    pub fn counts(&self) -> impl Iterator<Item = (Duration, u64)> {
        self.micros.iter_recorded().filter_map(|it| {
            Some((self.within_range(it.value_iterated_to())?, it.count_at_value()))
        })
    }

    fn within_range(&self, micros: u64) -> Option<Duration> {
        let (least, most) = self.range?;
        let middle = self.micros.median_equivalent(micros);
        Some(Duration::from_micros(middle.try_into().unwrap_or(i64::MAX)).clamp(least, most))
    }
}
