//! How one protocol differs from another, by subsumption.

mod compliance;
mod runs;
mod similarity;

use std::fmt;

use handsel_engine::Protocol;
use serde::Serialize;
use smol_str::SmolStr;

pub use self::compliance::{Compliance, Standing};
use self::runs::{Labels, Runs};
pub use self::similarity::{ByCommitments, ByFacts, Labeller, Similarity, State};
use crate::budget::{Budget, OverBudget};
use crate::finding::Trace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// The runs have the same events and labels.
    Null,
    /// Each subsumes the other.
    Preserving,
    /// Only the old subsumes the new.
    Contracting,
    /// Only the new subsumes the old.
    Expanding,
    Uncharacterized,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Old,
    New,
}

/// A shortest run that only one side has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub run_of: Side,
    /// Whether it subsumes some run of the other side all the same.
    pub complies: bool,
    pub run: Trace,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Comparison {
    pub kind: Change,
    pub old_subsumes_new: bool,
    pub new_subsumes_old: bool,
    pub differences: Vec<Difference>,
    /// The protocols whose start is complete. Nearly any run subsumes their empty one.
    pub complete_at_start: Vec<SmolStr>,
    /// Whether the new protocol can never be completed. Any protocol then subsumes it.
    pub new_has_no_run: bool,
}

pub fn compare(
    old: &Protocol,
    new: &Protocol,
    similarity: impl Similarity,
    budget: Budget,
) -> Result<Comparison, OverBudget> {
    let mut labels = Labels::new(similarity);
    let (old, new) = (Runs::of(old, &mut labels, budget)?, Runs::of(new, &mut labels, budget)?);
    let mut differences = Vec::new();
    for (run_of, own, other) in [(Side::New, &new, &old), (Side::Old, &old, &new)] {
        if let Some(run) = own.not_a_run_of(other, budget)? {
            let beyond = own.subsuming_none_of(other, budget)?;
            differences.push(Difference {
                run_of,
                complies: beyond.is_none(),
                run: beyond.unwrap_or(run),
            });
        }
    }
    let complies = |side| differences.iter().all(|it| it.run_of != side || it.complies);
    let (old_subsumes_new, new_subsumes_old) = (complies(Side::New), complies(Side::Old));
    let kind = match (old_subsumes_new, new_subsumes_old) {
        _ if differences.is_empty() => Change::Null,
        (true, true) => Change::Preserving,
        (true, false) => Change::Contracting,
        (false, true) => Change::Expanding,
        (false, false) => Change::Uncharacterized,
    };
    let trivial = [&old, &new].into_iter().filter(|runs| runs.listing.is_complete[0]);
    let mut complete_at_start: Vec<_> = trivial.map(|runs| runs.protocol.name().clone()).collect();
    complete_at_start.dedup();
    Ok(Comparison {
        kind,
        old_subsumes_new,
        new_subsumes_old,
        differences,
        complete_at_start,
        new_has_no_run: !new.listing.is_complete.contains(&true),
    })
}
