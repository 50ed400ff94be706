//! Making a node: finding the children of a state.

use std::cmp::Reverse;
use std::sync::OnceLock;

use super::node::{Branch, Child, Node, Step};
use super::ranking::rank;
use crate::bits::Bits;
use crate::commitment::CommitmentState;
use crate::machine::{Transition, Valuation};
use crate::protocol::{Event, Protocol};
use crate::symbolic::{Way, ways};

impl Node {
    pub(super) fn expand(protocol: &Protocol, state: &Bits) -> Self {
        let Protocol { machine, prospects, .. } = protocol;
        let hopes = prospects.hopes(state);
        let child = |(event, branches)| Child::new(protocol, Step::Event(event), branches);
        let mut children: Vec<_> = moves(protocol, state).map(child).collect();
        let here = Valuation::of(state);
        if machine.hopes.run(&here)[0] {
            let earned = machine.earnings.run(&here);
            let live = Bits::from_fn(earned.len(), |outcome| earned[outcome]);
            children.push(Child { live, ..Child::new(protocol, Step::End, Vec::new()) });
        }
        rank(&protocol.preferences, &mut children);
        let timeouts = children.iter().filter_map(|child| match child.step {
            Step::Event(Event::Timeout(timeout)) => Some(timeout),
            _ => None,
        });
        Self {
            key: super::NodeKey::default(),
            timeouts: timeouts.collect(),
            senders: children.iter().filter_map(|child| child.sender).collect(),
            is_final: machine.is_final.run(&here)[0],
            live: prospects.live(state),
            state: state.clone(),
            hopes,
            children,
        }
    }
}

/// The enabled messages and the timeouts.
pub(crate) fn moves(
    protocol: &Protocol,
    state: &Bits,
) -> impl Iterator<Item = (Event, Vec<Branch>)> {
    let hopes = protocol.prospects.hopes(state);
    protocol.machine.transitions.iter().filter_map(move |(event, transition)| {
        let mut branches = branches(protocol, transition, state);
        // Time does not ask whether it may pass.
        if let Event::Message(_) = event {
            branches.retain(|branch| hopes.is_subset(&protocol.prospects.hopes(&branch.state)));
        }
        (!branches.is_empty()).then_some((*event, branches))
    })
}

/// A branch for each value of the branching inputs under which the guards can hold.
fn branches(protocol: &Protocol, transition: &Transition, state: &Bits) -> Vec<Branch> {
    let fixed = transition.branching;
    let subsets = std::iter::successors(Some(0), |values: &u64| {
        Some(values.wrapping_sub(fixed) & fixed).filter(|next| *next != 0)
    });
    let mut branches: Vec<_> = Vec::new();
    for values in subsets {
        let ways = ways(transition, state, Way { fixed, values });
        if !ways.is_empty() {
            branches.reserve_exact(usize::from(branches.is_empty()));
            branches.push(Branch { ways, ..Branch::new(protocol, transition, state, values) });
        }
    }
    branches
}

impl Branch {
    /// Where a transition leads with these inputs, whether or not its guards hold.
    pub fn new(protocol: &Protocol, transition: &Transition, state: &Bits, inputs: u64) -> Self {
        let next = protocol.machine.successor(transition, state, inputs);
        Self {
            inputs,
            ways: Default::default(),
            live: protocol.prospects.live(&next.state),
            changes_state: next.state != *state || !next.consequences.changes.is_empty(),
            state: next.state,
            consequences: next.consequences,
            target: OnceLock::new(),
        }
    }

    /// About how much memory it takes in the cache.
    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.state.heap_bytes()
            + size_of_val(self.consequences.changes.as_slice())
    }

    fn reneges(&self) -> bool {
        self.leaves(CommitmentState::Cancelled) || self.leaves(CommitmentState::Violated)
    }

    fn leaves(&self, state: CommitmentState) -> bool {
        self.consequences.changes.iter().any(|change| change.to == state)
    }
}

impl Child {
    fn new(protocol: &Protocol, step: Step, mut branches: Vec<Branch>) -> Self {
        use CommitmentState::{Detached, Discharged};
        let mut live = Bits::new(protocol.outcomes().len());
        branches.iter().for_each(|branch| live.union_with(&branch.live));
        if branches.len() > 1 {
            branches.sort_by_cached_key(|branch| {
                let outranked = protocol.preferences.outranks_in_parts(&live, &branch.live);
                (
                    outranked,
                    Reverse((branch.leaves(Discharged), branch.leaves(Detached))),
                    branch.reneges(),
                )
            });
        }
        let changes = branches.iter().flat_map(|branch| &branch.consequences.changes);
        let discharged = changes.filter(|change| change.to == Discharged);
        let late =
            branches.iter().flat_map(|branch| &branch.consequences.late).map(|it| it.commitment);
        let performed = discharged.map(|change| change.commitment).chain(late);
        Self {
            step,
            sender: match step {
                Step::Event(Event::Message(message)) => Some(protocol.messages()[message].sender),
                _ => None,
            },
            is_best: true,
            is_favoured: true,
            performs_for: performed
                .flat_map(|commitment| protocol.commitments()[commitment].debtors.iter())
                .collect(),
            discharges: branches.iter().any(|branch| branch.leaves(Discharged)),
            cancels: !branches.is_empty() && branches.iter().all(Branch::reneges),
            changes_state: branches.iter().any(|branch| branch.changes_state),
            live,
            branches,
        }
    }
}
