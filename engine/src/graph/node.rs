//! A state of the evolution graph, and its ranked children.

use std::fmt;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use smol_str::SmolStr;

use super::NodeKey;
use crate::bits::Bits;
use crate::commitment::Timeout;
use crate::ids::{MessageId, OutcomeId, RoleId, Roles};
use crate::machine::Consequences;
use crate::protocol::{Event, Protocol};
use crate::symbolic::Way;

/// What leads from a state to one of its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Event(Event),
    End,
}

impl Step {
    pub fn name(self, protocol: &Protocol) -> SmolStr {
        match self {
            Self::Event(event) => protocol.event_name(event),
            Self::End => SmolStr::new_static("end"),
        }
    }
}

/// What the preferences leave for one role to decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Choice {
    /// It sends none of the best.
    Wait,
    /// There is one best child, and it is the role's.
    Clear,
    /// There are several, all the role's.
    UnclearLocal,
    /// There are several, and only some are the role's.
    UnclearNonlocal,
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Wait => "wait",
            Self::Clear => "clear",
            Self::UnclearLocal => "unclear-local",
            Self::UnclearNonlocal => "unclear-nonlocal",
        })
    }
}

/// One state that an event can lead to. There are several if comparisons over its fields decide.
#[derive(Debug)]
pub(crate) struct Branch {
    /// The values of the transition's branching inputs.
    pub inputs: u64,
    pub ways: SmallVec<[Way; 1]>,
    pub state: Bits,
    pub live: Bits,
    pub consequences: Consequences,
    pub changes_state: bool,
    pub target: OnceLock<u32>,
}

/// An enabled message, the timeout of a running deadline, or the end.
#[derive(Debug)]
pub struct Child {
    pub step: Step,
    pub sender: Option<RoleId>,
    /// No other child is preferred to it.
    pub is_best: bool,
    /// It is among the best, and stays so when each connected part of `prefer` is ranked alone.
    pub is_favoured: bool,
    /// The debtors of the commitments that it can perform, on time or late.
    pub performs_for: Roles,
    /// It can discharge a commitment.
    pub discharges: bool,
    /// It cannot avoid cancelling one, or violating one.
    pub cancels: bool,
    /// It can lead to another state.
    pub changes_state: bool,
    pub(crate) live: Bits,
    /// The most desirable first.
    pub(crate) branches: Vec<Branch>,
}

impl Child {
    /// The outcomes that are live after it; for the end, those earned.
    pub fn live(&self) -> impl Iterator<Item = OutcomeId> {
        self.live.iter().map(OutcomeId::new)
    }

    #[inline]
    pub fn message(&self) -> Option<MessageId> {
        match self.step {
            Step::Event(Event::Message(message)) => Some(message),
            _ => None,
        }
    }

    /// Algorithm 2: whether one of this child's outcomes is preferred to all of the other's.
    pub fn is_preferred_to(&self, other: &Child, protocol: &Protocol) -> bool {
        protocol.preferences.outranks(&self.live, &other.live)
    }
}

#[derive(Debug)]
pub struct Node {
    pub(super) key: NodeKey,
    /// Messages in declaration order, then timeouts, then the end.
    pub(super) children: Vec<Child>,
    pub(super) timeouts: Vec<Timeout>,
    pub(super) senders: Roles,
    pub(crate) state: Bits,
    pub(crate) hopes: Bits,
    pub(crate) live: Bits,
    pub(super) is_final: bool,
}

impl Node {
    #[inline]
    pub fn key(&self) -> NodeKey {
        self.key
    }

    #[inline]
    pub fn children(&self) -> &[Child] {
        &self.children
    }

    #[inline]
    pub fn child(&self, event: Event) -> Option<&Child> {
        match self.children.len() {
            ..8 => self.children.iter().find(|child| child.step == Step::Event(event)),
            _ => self
                .children
                .binary_search_by_key(&Step::Event(event), |child| child.step)
                .ok()
                .map(|at| &self.children[at]),
        }
    }

    /// The child `end`, which is there if the enactment may end.
    #[inline]
    pub fn end(&self) -> Option<&Child> {
        self.children.last().filter(|child| child.step == Step::End)
    }

    /// Whether the enactment may end, and every `final` line holds.
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.is_final && self.end().is_some()
    }

    /// The outcomes that ending here earns.
    #[inline]
    pub fn earned(&self) -> impl Iterator<Item = OutcomeId> {
        self.end().into_iter().flat_map(Child::live)
    }

    /// The deadlines that are running.
    #[inline]
    pub fn timeouts(&self) -> &[Timeout] {
        &self.timeouts
    }

    /// The roles that have an enabled message.
    #[inline]
    pub fn senders(&self) -> Roles {
        self.senders
    }

    /// Whether every `final` line holds.
    #[inline]
    pub fn is_final(&self) -> bool {
        self.is_final
    }

    pub fn live(&self) -> impl Iterator<Item = OutcomeId> {
        self.live.iter().map(OutcomeId::new)
    }

    pub fn best(&self) -> impl Iterator<Item = &Child> + Clone {
        self.children.iter().filter(|child| child.is_best)
    }

    pub fn choice(&self, role: RoleId) -> Choice {
        match (self.best().filter(|child| child.sender == Some(role)).count(), self.best().count())
        {
            (0, _) => Choice::Wait,
            (1, 1) => Choice::Clear,
            (own, all) if own == all => Choice::UnclearLocal,
            _ => Choice::UnclearNonlocal,
        }
    }

    /// About how much memory it takes in the cache.
    pub(super) fn bytes(&self) -> usize {
        let branches = self.children.iter().flat_map(|child| &child.branches);
        size_of::<(Self, Bits, u32)>()
            + 2 * self.state.heap_bytes()
            + self.children.capacity() * size_of::<Child>()
            + branches.map(Branch::bytes).sum::<usize>()
    }
}
