//! What a move does, as sets of the states before it.

use handsel_engine::Bit;
use handsel_engine::compiled::{Logic, Set};

use crate::system::System;

#[derive(Default)]
pub(super) struct Effect {
    pub writes: Vec<Write>,
    /// Each rule's place, and where it is armed.
    pub arms: Vec<(usize, Set)>,
}

/// One bit, or the bits of one commitment.
pub(super) struct Write {
    pub first_bit: Bit,
    /// For each bit, before and after.
    pub values: Vec<[Set; 2]>,
    pub changes: Set,
}

impl Effect {
    pub fn questions(&self, System { space, .. }: &System<'_>) -> Vec<Set> {
        let writes = self.writes.iter().flat_map(|Write { values, changes, .. }| {
            [*changes]
                .into_iter()
                .chain(values.iter().flatten().map(|value| space.and(changes, value)))
        });
        writes.chain(self.arms.iter().map(|(_, arms)| *arms)).collect()
    }
}
