//! What a policy says.

use handsel_engine::{Aim, Duration, Value};
use smallvec::SmallVec;
use smol_str::SmolStr;

/// A candidate that a policy is willing to take, made by
/// [`Candidate::admit`](crate::Candidate::admit).
#[derive(Clone, Debug)]
pub struct Admission {
    /// The candidate's [`index`](crate::Candidate::index).
    pub candidate: usize,
    /// Values for its parameters, by name.
    pub values: Vec<(SmolStr, Value)>,
    /// Whether the engine makes up the parameters that have no value.
    pub generate: Option<Aim>,
    /// The name and data of each side effect that goes with it.
    pub effects: Vec<(SmolStr, serde_json::Value)>,
}

impl Admission {
    #[inline]
    pub fn of(candidate: usize) -> Self {
        Self { candidate, values: Vec::new(), generate: None, effects: Vec::new() }
    }

    /// If the move is made, puts a side effect in the host's outbox with it.
    #[must_use]
    pub fn effect(mut self, name: &str, data: serde_json::Value) -> Self {
        self.effects.push((name.into(), data));
        self
    }

    /// Supplies a parameter. A JSON value is converted to the parameter's type.
    #[must_use]
    pub fn with(mut self, parameter: &str, value: impl Into<Value>) -> Self {
        self.values.push((parameter.into(), value.into()));
        self
    }

    /// Lets the engine make up the remaining parameters, so that they meet the guards.
    #[inline]
    #[must_use]
    pub fn generating(self, aim: Aim) -> Self {
        Self { generate: Some(aim), ..self }
    }
}

/// The candidates that a policy admits, best liked first. To admit none is a Noop.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub admitted: SmallVec<[Admission; 2]>,
    /// After a Noop, when to ask again if nothing has happened by then.
    pub retry_after: Option<Duration>,
    /// Shown where the Noop is explained.
    pub reason: Option<SmolStr>,
}

impl Answer {
    /// Waits until something happens.
    #[inline]
    pub fn noop() -> Self {
        Self::default()
    }

    /// Waits until something happens, or for this long.
    pub fn noop_for(duration: Duration) -> Self {
        Self { retry_after: Some(duration), ..Self::default() }
    }

    #[must_use]
    pub fn because(self, reason: impl Into<SmolStr>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }
}

impl From<Admission> for Answer {
    fn from(admission: Admission) -> Self {
        std::iter::once(admission).collect()
    }
}

impl FromIterator<Admission> for Answer {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Admission>>(admitted: I) -> Self {
        let mut answer = Self::default();
        admitted.into_iter().for_each(|admission| answer.admitted.push(admission));
        answer
    }
}
