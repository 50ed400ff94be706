//! Judging recorded enactments by another protocol.

use std::collections::HashMap;

use handsel_agents::journal::{Cut, JournalError, Kind, Reader, Selection};
use handsel_analysis::{Budget, Compliance, OverBudget, Similarity, Standing};
use handsel_engine::Protocol;
use serde::Serialize;

#[derive(Debug, thiserror::Error)]
pub enum JudgeError {
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Judged {
    /// Those that are over.
    pub enactments: u64,
    pub compliant: u64,
    /// They are not judged.
    pub open: u64,
    /// Whether the protocol's start is complete, so that nearly any run complies.
    pub complete_at_start: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
}

/// An enactment complies if it subsumes a run of `protocol`. `note` is given the number of each that
/// does not.
pub fn judge_compliance(
    reader: &mut Reader,
    selection: &Selection,
    (protocol, similarity): (&Protocol, impl Similarity),
    budget: Budget,
    mut note: impl FnMut(u64),
) -> Result<Judged, JudgeError> {
    let mut compliance = Compliance::with(protocol, similarity, budget)?;
    let mut judged =
        Judged { complete_at_start: compliance.is_complete_at_start(), ..Judged::default() };
    let (mut open, mut failure) = (HashMap::<_, Standing>::new(), None);
    judged.cut = reader.walk(selection, |moment| {
        let Some(now) = moment.standing.filter(|_| failure.is_none()) else { return Ok(()) };
        let so_far = open.entry(now.id).or_default();
        if now.step.is_some() || moment.row.kind == Kind::Started {
            match compliance.observe(*so_far, now.graph.protocol(), now.enactment) {
                Ok(next) => *so_far = next,
                Err(over) => failure = Some(over),
            }
        }
        if now.closes
            && let Some(end) = open.remove(&now.id)
        {
            judged.enactments += 1;
            match compliance.complies(end) {
                true => judged.compliant += 1,
                false => note(handsel_agents::journal::number_of(now.id)),
            }
        }
        Ok(())
    })?;
    failure.map_or(Ok(Judged { open: open.len() as u64, ..judged }), |over| Err(over.into()))
}
