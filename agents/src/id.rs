//! An enactment's id: a version 8 UUID that holds a seeded draw and, masked, its number.
//!
//! So a journal finds an enactment by id without an index of random keys, which would cost a page
//! of writing for each start.

use handsel_policies::Dice;
use uuid::Uuid;

const VERSION_MASK: u64 = 0xf000;
const VERSION: u64 = 0x8000;
const NUMBER_MASK: u64 = u64::MAX >> 2;
const VARIANT: u64 = 1 << 63;

#[inline(always)]
pub(crate) fn new(draw: u64, number: u64) -> Uuid {
    let high = draw & !VERSION_MASK | VERSION;
    Uuid::from_u64_pair(high, (number ^ Dice::new(high).bits()) & NUMBER_MASK | VARIANT)
}

/// What the enactment's chances are drawn from. It does not depend on the number.
#[inline(always)]
pub(crate) fn dice(id: Uuid) -> Dice {
    Dice::new(id.as_u64_pair().0)
}

/// The number of the enactment that has this id, if any has.
pub fn number_of(id: Uuid) -> u64 {
    (id.as_u64_pair().1 ^ dice(id).bits()) & NUMBER_MASK
}
