//! What became of a commitment's instances.

use std::ops::{Index, IndexMut};

use handsel_engine::{Change, CommitmentState};

/// Every instance has exactly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Discharged,
    /// Violated, and then performed after all.
    Late,
    Violated,
    /// Cancelled while it was owed.
    Cancelled,
    /// Still detached when its enactment ended.
    LeftDetached,
    /// Cancelled while it was conditional.
    Withdrawn,
    Expired,
    Released,
    Transferred,
    LeftConditional,
    LeftPending,
    /// Active in an enactment that is not over.
    Open,
}

/// What a fate says of the debtor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Kept,
    Late,
    Broken,
    Neither,
}

impl Fate {
    pub const ALL: [Self; 12] = [
        Self::Discharged,
        Self::Late,
        Self::Violated,
        Self::Cancelled,
        Self::LeftDetached,
        Self::Withdrawn,
        Self::Expired,
        Self::Released,
        Self::Transferred,
        Self::LeftConditional,
        Self::LeftPending,
        Self::Open,
    ];

    /// `None` if the change leaves the instance active.
    pub(super) fn of(change: Change) -> Option<Self> {
        match (change.from, change.to) {
            (CommitmentState::Conditional, CommitmentState::Cancelled) => Some(Self::Withdrawn),
            (_, to) if to.is_active() => None,
            (_, to) => Self::at_the_end(to),
        }
    }

    pub(super) fn at_the_end(state: CommitmentState) -> Option<Self> {
        Some(match state {
            CommitmentState::Null => return None,
            CommitmentState::Conditional => Self::LeftConditional,
            CommitmentState::Detached => Self::LeftDetached,
            CommitmentState::Pending => Self::LeftPending,
            CommitmentState::Discharged => Self::Discharged,
            CommitmentState::Expired => Self::Expired,
            CommitmentState::Violated => Self::Violated,
            CommitmentState::Cancelled => Self::Cancelled,
            CommitmentState::Released => Self::Released,
            CommitmentState::Transferred => Self::Transferred,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Discharged => "discharged",
            Self::Late => "performed late",
            Self::Violated => "violated",
            Self::Cancelled => "cancelled",
            Self::LeftDetached => "left detached",
            Self::Withdrawn => "withdrawn",
            Self::Expired => "expired",
            Self::Released => "released",
            Self::Transferred => "transferred",
            Self::LeftConditional => "left conditional",
            Self::LeftPending => "left pending",
            Self::Open => "still open",
        }
    }

    pub fn verdict(self) -> Verdict {
        match self {
            Self::Discharged => Verdict::Kept,
            Self::Late => Verdict::Late,
            Self::Violated | Self::Cancelled | Self::LeftDetached => Verdict::Broken,
            _ => Verdict::Neither,
        }
    }
}

/// A count of instances for each fate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fates([u64; Fate::ALL.len()]);

impl Fates {
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

impl Index<Fate> for Fates {
    type Output = u64;

    fn index(&self, fate: Fate) -> &u64 {
        &self.0[fate as usize]
    }
}

impl IndexMut<Fate> for Fates {
    fn index_mut(&mut self, fate: Fate) -> &mut u64 {
        &mut self.0[fate as usize]
    }
}
