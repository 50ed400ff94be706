//! Randomness that is a function of a seed and an occasion, not of the order of events.

/// A draw from SplitMix64, whose stream is the same on every platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dice(u64);

impl Dice {
    #[inline]
    pub fn new(seed: u64) -> Self {
        Self(0).with(seed)
    }

    /// An independent draw for each `key`. The same key gives the same draw.
    #[inline]
    #[must_use]
    pub fn with(self, key: u64) -> Self {
        let mut mixed =
            self.0.wrapping_add(key.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(mixed ^ mixed >> 31)
    }

    #[inline]
    pub fn bits(self) -> u64 {
        self.0
    }

    /// A number in `0..count`.
    pub fn below(self, count: usize) -> usize {
        ((u128::from(self.0) * count as u128) >> 64) as usize
    }

    /// A number from 0 up to 1, but never 1.
    pub fn fraction(self) -> f64 {
        (self.0 >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// True with the given probability.
    pub fn chance(self, probability: f64) -> bool {
        self.fraction() < probability
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stream_is_pinned() {
        let first = [0, 1].map(|key| Dice(0).with(key).bits());
        assert_eq!(first, [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4]);
    }

    #[test]
    fn chance_keeps_its_rate() {
        let hits = |probability| {
            (0..10_000).filter(|key| Dice::new(7).with(*key).chance(probability)).count()
        };
        assert_eq!((hits(0.0), hits(1.0)), (0, 10_000));
        assert!((1_850..2_150).contains(&hits(0.2)));
    }
}
