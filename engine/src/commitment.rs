//! What a protocol declares of a commitment, and the states that one passes through.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::bits::Bits;
use crate::ids::{Bit, CommitmentId, Roles};
use crate::per::Per;
use crate::source::Span;
use crate::term::FieldRef;
use crate::unknown::{Unknown, find};
use crate::value::{Duration, Period};

/// The number of state bits that code a commitment's state.
pub const CODE_BITS: usize = 4;

/// The discriminants are the codes in the state bits. The highest bit means active.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CommitmentState {
    /// Never created.
    Null = 0,
    Discharged = 1,
    Expired = 2,
    Violated = 3,
    Cancelled = 4,
    Released = 5,
    Transferred = 6,
    Conditional = 8,
    Detached = 9,
    /// Delegated, with responsibility retained.
    Pending = 10,
}

impl CommitmentState {
    pub const ALL: [Self; 10] = [
        Self::Null,
        Self::Conditional,
        Self::Detached,
        Self::Pending,
        Self::Discharged,
        Self::Expired,
        Self::Violated,
        Self::Cancelled,
        Self::Released,
        Self::Transferred,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Conditional => "conditional",
            Self::Detached => "detached",
            Self::Pending => "pending",
            Self::Discharged => "discharged",
            Self::Expired => "expired",
            Self::Violated => "violated",
            Self::Cancelled => "cancelled",
            Self::Released => "released",
            Self::Transferred => "transferred",
        }
    }

    #[inline]
    pub fn is_active(self) -> bool {
        self.code_bit(CODE_BITS - 1)
    }

    #[inline]
    /// One of the bits that code it.
    pub fn code_bit(self, position: usize) -> bool {
        self as u8 >> position & 1 == 1
    }

    #[inline]
    pub(crate) fn decode(state: &Bits, first: Bit) -> Self {
        const BY_CODE: [CommitmentState; 1 << CODE_BITS] = {
            let (mut by_code, mut position) = ([CommitmentState::Null; 1 << CODE_BITS], 0);
            while position < CommitmentState::ALL.len() {
                by_code[CommitmentState::ALL[position] as usize] = CommitmentState::ALL[position];
                position += 1;
            }
            by_code
        };
        BY_CODE[state.window(first.index()) as usize % BY_CODE.len()]
    }
}

impl fmt::Display for CommitmentState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for CommitmentState {
    type Err = Unknown;

    fn from_str(name: &str) -> Result<Self, Unknown> {
        Ok(Self::ALL[find("state", name, Self::ALL.into_iter().map(Self::name))?])
    }
}

/// What a condition such as `detached(c)` asks of a commitment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum States {
    Exactly(CommitmentState),
    Active,
    Created,
}

impl States {
    pub(crate) fn names() -> impl Iterator<Item = &'static str> + Clone {
        CommitmentState::ALL.into_iter().map(CommitmentState::name).chain(["active", "created"])
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "active" => Some(Self::Active),
            "created" => Some(Self::Created),
            _ => name.parse().ok().map(Self::Exactly),
        }
    }

    pub fn contains(self, state: CommitmentState) -> bool {
        match self {
            Self::Exactly(wanted) => state == wanted,
            Self::Active => state.is_active(),
            Self::Created => state != CommitmentState::Null,
        }
    }
}

/// Counts the instances of a commitment with `per`, from 1.
pub type Instance = std::num::NonZeroU32;

/// A violated commitment that is performed after all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Late {
    pub commitment: CommitmentId,
    pub instance: Option<Instance>,
}

/// One step in a commitment's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    pub commitment: CommitmentId,
    /// `None` unless it has `per`.
    pub instance: Option<Instance>,
    pub from: CommitmentState,
    pub to: CommitmentState,
}

impl Change {
    /// Whether this step begins a new instance.
    #[inline]
    pub fn is_creation(self) -> bool {
        self.to.is_active() && !self.from.is_active()
    }

    /// Whether this step is the event that `states` names in a rule.
    pub fn enters(self, states: States) -> bool {
        match states {
            States::Exactly(state) => self.to == state,
            States::Active | States::Created => self.is_creation(),
        }
    }
}

/// How long a commitment may stay conditional, or detached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deadline {
    Within(Duration),
    /// To the end of the period's last day.
    Calendar(Period),
    /// Within the latest value of a `duration` field.
    WithinField(FieldRef),
    /// By the latest value of a `time` field.
    By(FieldRef),
}

impl Deadline {
    pub fn field(self) -> Option<FieldRef> {
        if let Self::WithinField(field) | Self::By(field) = self { Some(field) } else { None }
    }
}

/// The ways in which a deadline passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lapse {
    Expiry,
    Violation,
    /// What was to be kept has been kept for long enough.
    Fulfilment,
}

impl Lapse {
    pub const ALL: [Self; 3] = [Self::Expiry, Self::Violation, Self::Fulfilment];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|lapse| lapse.leads_to().name() == name)
    }

    /// The state in which this deadline runs.
    pub fn runs_while(self) -> CommitmentState {
        match self {
            Self::Expiry => CommitmentState::Conditional,
            Self::Violation | Self::Fulfilment => CommitmentState::Detached,
        }
    }

    pub fn leads_to(self) -> CommitmentState {
        match self {
            Self::Expiry => CommitmentState::Expired,
            Self::Violation => CommitmentState::Violated,
            Self::Fulfilment => CommitmentState::Discharged,
        }
    }
}

/// The passing of a deadline. Timeouts order as their commitments are declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timeout {
    pub commitment: CommitmentId,
    pub lapse: Lapse,
}

#[derive(Clone, Debug)]
pub struct Commitment {
    pub name: SmolStr,
    pub debtors: Roles,
    pub creditors: Roles,
    pub per: Option<Per>,
    /// With `keep`, its condition.
    pub(crate) kept: Option<Span>,
    pub(crate) deadlines: [Option<Deadline>; Lapse::ALL.len()],
    pub(crate) first_bit: Bit,
    /// Its place among an enactment's clocks, if it has a deadline and no `per`.
    pub(crate) clock: Option<usize>,
    pub(crate) span: Span,
    pub(crate) terms: Span,
}

impl Commitment {
    pub fn deadline(&self, lapse: Lapse) -> Option<Deadline> {
        self.deadlines[lapse as usize]
    }

    /// The deadline that runs in a state.
    #[inline]
    pub fn deadline_while(&self, state: CommitmentState) -> Option<(Lapse, Deadline)> {
        let mut lapses = Lapse::ALL.into_iter().filter(|lapse| lapse.runs_while() == state);
        lapses.find_map(|lapse| Some((lapse, self.deadline(lapse)?)))
    }

    /// Whether it is to `keep` something so, not to bring it about.
    pub fn is_upkeep(&self) -> bool {
        self.kept.is_some()
    }
}
