//! How much work an analysis may do.

use handsel_engine::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Of operations on decision diagrams. Each takes up to about 50 bytes.
    pub steps: usize,
    /// The states, or markings, that may be listed one by one. A large one counts for several.
    pub states: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { steps: limits::DIAGRAM_STEPS, states: 1_000_000 }
    }
}

impl Budget {
    /// This many times the default.
    pub fn times(factor: f64) -> Self {
        let (Self { steps, states }, scale) = (Self::default(), |it| (it as f64 * factor) as usize);
        // A diagram's nodes are numbered in 32 bits.
        Self { steps: scale(steps).min(1 << 31), states: scale(states).min(1 << 31) }
    }

    pub(crate) fn allowance(self, things: &'static str) -> Allowance {
        Allowance { left: self.states.saturating_mul(BYTES_PER_STATE), limit: self.states, things }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OverBudget {
    #[error("the analysis needs more than its budget of {0} steps")]
    Steps(usize),
    #[error("the analysis needs more than its budget of {limit} {things}")]
    Listed { limit: usize, things: &'static str },
    #[error("the drawing would have more than {0} boxes or arrows")]
    Drawing(usize),
}

const BYTES_PER_STATE: usize = 256;

/// What is left for listing.
pub(crate) struct Allowance {
    left: usize,
    limit: usize,
    things: &'static str,
}

impl Allowance {
    /// For one thing that takes this much memory, or as much work.
    pub fn take_one(&mut self, bytes: usize) -> Result<(), OverBudget> {
        self.take(bytes.max(BYTES_PER_STATE))
    }

    pub fn take(&mut self, bytes: usize) -> Result<(), OverBudget> {
        let over = OverBudget::Listed { limit: self.limit, things: self.things };
        self.left = self.left.checked_sub(bytes).ok_or(over)?;
        Ok(())
    }
}
