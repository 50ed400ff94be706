//! Distributions, drawn from dice so that a draw is the same on every platform.

use std::f64::consts::TAU;

use handsel_engine::Duration;
use handsel_policies::Dice;

/// A distribution of numbers. For durations they count microseconds.
#[derive(Clone, Debug, PartialEq)]
pub enum Spread {
    Fixed(f64),
    Uniform {
        low: f64,
        high: f64,
    },
    Exponential {
        mean: f64,
    },
    Normal {
        mean: f64,
        deviation: f64,
    },
    /// `sigma` is the standard deviation of the logarithm.
    LogNormal {
        median: f64,
        sigma: f64,
    },
    /// Each as likely.
    OneOf(Vec<f64>),
}

impl Spread {
    pub fn draw(&self, dice: Dice) -> f64 {
        // The platform's own logarithm and cosine may differ in their last bits.
        let exponential = || -libm::log(1.0 - dice.fraction());
        let normal = || (2.0 * exponential()).sqrt() * libm::cos(TAU * dice.with(0).fraction());
        match self {
            Self::Fixed(value) => *value,
            Self::Uniform { low, high } => low + (high - low) * dice.fraction(),
            Self::Exponential { mean } => mean * exponential(),
            Self::Normal { mean, deviation } => mean + deviation * normal(),
            Self::LogNormal { median, sigma } => median * libm::exp(sigma * normal()),
            Self::OneOf(values) => values.get(dice.below(values.len())).copied().unwrap_or(0.0),
        }
    }

    /// A draw below zero counts as zero.
    pub fn duration(&self, dice: Dice) -> Duration {
        Duration::from_micros(self.draw(dice).round().max(0.0) as i64)
    }
}

impl From<Duration> for Spread {
    fn from(duration: Duration) -> Self {
        Self::Fixed(duration.as_micros() as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spreads() -> [Spread; 5] {
        [
            Spread::Uniform { low: 2.0, high: 8.0 },
            Spread::Exponential { mean: 5.0 },
            Spread::Normal { mean: 5.0, deviation: 2.0 },
            Spread::LogNormal { median: 4.0, sigma: 0.5 },
            Spread::OneOf(vec![1.0, 9.0]),
        ]
    }

    #[test]
    fn draws_are_pinned() {
        let pinned =
            [6.629279337989402, 7.382114185144908, 7.9625383905537195, 8.389064049371637, 9.0];
        assert_eq!(spreads().map(|spread| spread.draw(Dice::new(7))), pinned);
    }

    #[test]
    fn each_has_its_mean_and_variance() {
        let (mean, variance) = (4.0 * 0.125_f64.exp(), 16.0 * 0.25_f64.exp() * 0.25_f64.exp_m1());
        let moments = [(5.0, 3.0), (5.0, 25.0), (5.0, 4.0), (mean, variance), (5.0, 16.0)];
        for (spread, (mean, variance)) in spreads().into_iter().zip(moments) {
            let draws: Vec<_> =
                (0..100_000).map(|key| spread.draw(Dice::new(1).with(key))).collect();
            let found = draws.iter().sum::<f64>() / 1e5;
            let scatter = draws.iter().map(|draw| (draw - found).powi(2)).sum::<f64>() / 1e5;
            assert!((found / mean - 1.0).abs() < 0.01, "{spread:?} has mean {found}");
            assert!((scatter / variance - 1.0).abs() < 0.04, "{spread:?} has variance {scatter}");
        }
    }
}
