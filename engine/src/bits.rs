//! A fixed-width set of small numbers, held inline up to 128.

use smallvec::{SmallVec, smallvec};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Bits(SmallVec<[u64; 2]>);

// `SmallVec::clone` pushes the words one by one.
impl Clone for Bits {
    #[inline]
    fn clone(&self) -> Self {
        match *self.0 {
            [word] => Self(SmallVec::from_buf_and_len([word, 0], 1)),
            _ => Self(SmallVec::from_slice(&self.0)),
        }
    }
}

impl Bits {
    pub fn new(width: usize) -> Self {
        Self(smallvec![0; width.div_ceil(64)])
    }

    pub fn from_fn(width: usize, mut member: impl FnMut(usize) -> bool) -> Self {
        let mut bits = Self::new(width);
        (0..width).for_each(|index| bits.set(index, member(index)));
        bits
    }

    #[inline]
    pub fn get(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 == 1
    }

    #[inline]
    pub fn set(&mut self, index: usize, value: bool) {
        let word = &mut self.0[index / 64];
        *word = *word & !(1 << (index % 64)) | u64::from(value) << (index % 64);
    }

    /// The 64 bits from `index` on.
    #[inline]
    pub fn window(&self, index: usize) -> u64 {
        let (low, high) = (self.0[index / 64], self.0.get(index / 64 + 1).copied().unwrap_or(0));
        ((u128::from(high) << 64 | u128::from(low)) >> (index % 64)) as u64
    }

    /// Overwrites this set with another of the same width.
    #[inline(always)]
    pub fn assign(&mut self, other: &Self) {
        match (self.0.as_mut_slice(), other.0.as_slice()) {
            ([word], [other]) => *word = *other,
            (words, others) => words.copy_from_slice(others),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        self.0.iter().enumerate().flat_map(|(at, word)| ones(*word).map(move |bit| at * 64 + bit))
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(word, other)| word & !other == 0)
    }

    pub fn union_with(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(word, other)| word & other).collect())
    }

    pub fn heap_bytes(&self) -> usize {
        if self.0.spilled() { self.0.len() * 8 } else { 0 }
    }
}

/// The positions of a word's set bits, lowest first.
#[inline]
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(lowest)
    })
}
