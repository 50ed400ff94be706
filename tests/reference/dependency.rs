//! When a run satisfies a dependency: rules M1 to M4 of Mallya and Singh (2006), with no
//! residuation.

use crate::model::{Dependency, Event, Model};

/// The run that dependencies speak of.
pub fn first_occurrences(events: impl IntoIterator<Item = Event>) -> Vec<Event> {
    let mut run = Vec::new();
    for event in events {
        if !run.contains(&event) {
            run.push(event);
        }
    }
    run
}

impl Dependency {
    /// Takes the run as ended, so the complement of whatever is missing from it holds.
    pub fn is_satisfied_by(&self, run: &[Event]) -> bool {
        match self {
            Self::Occurs(event) => run.contains(event),
            Self::Never(event) => !run.contains(event),
            Self::Or(left, right) => left.is_satisfied_by(run) || right.is_satisfied_by(run),
            Self::And(left, right) => left.is_satisfied_by(run) && right.is_satisfied_by(run),
            Self::Before(left, right) => (0..=run.len()).any(|split| {
                left.is_satisfied_by(&run[..split]) && right.is_satisfied_by(&run[split..])
            }),
        }
    }

    pub fn mentions(&self, event: Event) -> bool {
        match self {
            Self::Occurs(named) | Self::Never(named) => *named == event,
            Self::Or(left, right) | Self::And(left, right) | Self::Before(left, right) => {
                left.mentions(event) || right.mentions(event)
            }
        }
    }
}

/// The outcomes that an ended run satisfies, less those below another that it satisfies.
pub fn earned(model: &Model, run: &[Event]) -> Vec<usize> {
    let outcomes = 0..model.outcomes.len();
    let satisfied = Vec::from_iter(outcomes.filter(|&o| model.outcomes[o].is_satisfied_by(run)));
    let is_outranked = |o| satisfied.iter().any(|&other| model.prefers(other, o));
    satisfied.iter().copied().filter(|&o| !is_outranked(o)).collect()
}
