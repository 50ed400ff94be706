//! Commitments with an instance for each sending of a message.
//!
//! Each instance is an enactment of a small protocol of its own, which hears some of the messages.
//! The machine of the whole keeps only gauges of them, and takes their new readings as inputs.

use std::sync::Arc;

use crate::commitment::{CommitmentState, States};
use crate::ids::{Bit, CommitmentId, MessageId};
use crate::machine::Program;
use crate::protocol::Protocol;
use crate::term::{Comparison, FieldRef};

/// Analysis tells apart the active instances of a commitment up to this number, which stands for
/// any more.
pub const INSTANCES_COUNTED: u32 = 3;

/// One thing that the machine knows of a commitment's instances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gauge {
    /// A binary digit of how many are active.
    Digit(u32),
    /// One is in this active state.
    Any(CommitmentState),
    /// One has ended in this state: as an input, in this move; as a state bit, ever.
    Ended(CommitmentState),
}

impl Gauge {
    /// Those that have a state bit, in order. The commitment's code says whether any is detached.
    pub(crate) const KEPT: [Self; 5] = [
        Self::Digit(0),
        Self::Digit(1),
        Self::Any(CommitmentState::Conditional),
        Self::Ended(CommitmentState::Violated),
        Self::Ended(CommitmentState::Expired),
    ];

    pub fn describe(self, commitment: &str) -> String {
        match self {
            Self::Digit(digit) => format!("digit {digit} of the active instances of {commitment}"),
            Self::Any(state) | Self::Ended(state) => format!("some {commitment} is {state}"),
        }
    }
}

/// What `per` declares.
#[derive(Clone, Copy, Debug)]
pub struct Per {
    pub message: MessageId,
    /// The field of that message by which others find their instance.
    pub key: Option<usize>,
    /// Its place among the protocol's templates.
    pub(crate) position: usize,
    pub(crate) first_bit: Bit,
}

impl Per {
    pub(crate) fn bit(self, gauge: Gauge) -> Option<Bit> {
        let offset = Gauge::KEPT.iter().position(|kept| *kept == gauge)?;
        Some(Bit::new(self.first_bit.index() + offset))
    }

    /// The bit that says whether some instance is in these states, where the code does not.
    pub(crate) fn flag(self, states: States) -> Option<Bit> {
        let States::Exactly(state) = states else { return None };
        self.bit(if state.is_active() { Gauge::Any(state) } else { Gauge::Ended(state) })
    }
}

/// Which instances hear a message. A `key` is the position of its field that is matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// A new one.
    Birth { key: Option<usize> },
    /// All of them, and those to come.
    All,
    /// The oldest that wants it, or else one to come if it is in the consequent or the antecedent.
    One { key: Option<usize>, is_performance: bool, is_premise: bool },
}

/// What every instance of a commitment follows.
#[derive(Debug)]
pub(crate) struct Template {
    pub commitment: CommitmentId,
    /// It has the same messages, without guards, and this one commitment.
    pub protocol: Arc<Protocol>,
    /// Sorted.
    pub routes: Vec<(MessageId, Route)>,
    /// For each route, whether an instance in some state has a use for the message.
    pub wants: Program,
    /// The parts of the consequent of the form `sum(m.f) >= x`. What exceeds one goes on to the next
    /// instance.
    pub debts: Vec<(FieldRef, Comparison)>,
}

impl Template {
    pub fn route(&self, message: MessageId) -> Option<Route> {
        let found = self.routes.binary_search_by_key(&message, |(heard, _)| *heard);
        found.ok().map(|at| self.routes[at].1)
    }
}
