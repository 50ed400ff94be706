//! Hosts, driven as a program that embeds them would drive them.

#![expect(clippy::duplicate_mod, reason = "one suite runs against each store")]

mod journal;
mod recovery;
mod rig;

#[path = "suite"]
mod memory {
    use crate::rig::in_memory as builder;

    mod deadlines;
    mod embedding;
    mod faults;
    mod policies;
    mod retries;
    mod rules;
}

#[path = "suite"]
mod sqlite {
    use crate::rig::journaled as builder;

    mod deadlines;
    mod embedding;
    mod faults;
    mod policies;
    mod retries;
    mod rules;
}
