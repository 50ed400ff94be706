//! What can be wrong with a scenario, and where.

use std::fmt;

use handsel_agents::{BuildError, Refused};
use handsel_engine::Diagnostics;

use crate::files::LoadError;

#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ScenarioError {
    #[error(transparent)]
    Load(#[from] LoadError),
    /// `place` is the file and line, where there is one, and the key.
    #[error("{place}: {why}")]
    Invalid { place: String, why: String },
    /// A measure or an expectation does not compile.
    #[error(transparent)]
    Formula(#[from] Diagnostics),
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error(transparent)]
    Refused(#[from] Refused),
    #[error("the measure `{0}` is too large, or too fine, to compute exactly")]
    Inexact(String),
    #[error("cannot start a thread or its runtime: {0}")]
    Runtime(#[from] std::io::Error),
}

// `main` prints a returned error with `Debug`.
impl fmt::Debug for ScenarioError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

/// A path into a scenario. A position in a list is a number from 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Key(pub Vec<String>);

/// Something wrong at a key, whose line has yet to be looked up.
#[derive(Debug)]
pub(crate) struct Fault {
    pub key: Key,
    pub why: String,
}

impl Key {
    pub fn of(dotted: &str) -> Self {
        Self(dotted.split('.').map(|part| part.trim().to_owned()).collect())
    }

    #[must_use]
    pub fn at(&self, part: impl ToString) -> Self {
        Self(self.0.iter().cloned().chain([part.to_string()]).collect())
    }

    pub fn fault(&self, why: impl ToString) -> Fault {
        Fault { key: self.clone(), why: why.to_string() }
    }

    /// For `map_err`.
    pub fn blame<E: ToString>(&self) -> impl FnOnce(E) -> Fault {
        |why| self.fault(why)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("."))
    }
}
