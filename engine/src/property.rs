//! What a designer claims of a protocol, in CTL.

use smol_str::SmolStr;

use crate::ids::{MessageId, OutcomeId};
use crate::machine::Program;

#[derive(Debug)]
pub struct Property {
    pub name: SmolStr,
    /// Whether it speaks only of the paths on which no commitment stays detached for ever.
    pub is_fair: bool,
    pub formula: Temporal,
}

/// Each operator says whether it speaks of all paths, or of some.
#[derive(Debug)]
pub enum Temporal {
    /// A condition on one state.
    Holds(Program),
    Complete,
    MayEnd,
    Enabled(MessageId),
    Earns(OutcomeId),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
    Next {
        always: bool,
        then: Box<Self>,
    },
    Finally {
        always: bool,
        then: Box<Self>,
    },
    Globally {
        always: bool,
        then: Box<Self>,
    },
    Until {
        always: bool,
        meanwhile: Box<Self>,
        then: Box<Self>,
    },
}

impl Temporal {
    /// Whether it speaks of one state only.
    pub fn is_timeless(&self) -> bool {
        match self {
            Self::Not(operand) => operand.is_timeless(),
            Self::All(operands) | Self::Any(operands) => operands.iter().all(Self::is_timeless),
            Self::Next { .. }
            | Self::Finally { .. }
            | Self::Globally { .. }
            | Self::Until { .. } => false,
            _ => true,
        }
    }
}
