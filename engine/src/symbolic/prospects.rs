//! Which hopes still stand in a state, and which outcomes are live.

use super::diagram::Set;
use super::relation::{Direction, Relation};
use super::saturation::Saturation;
use super::space::{Exhausted, Space, Universe, Within};
use crate::bits::Bits;
use crate::ids::Bit;
use crate::machine::{Machine, Program, Variable};
use crate::protocol::Protocol;

/// A guard over no more inputs than this cannot make a large diagram, and needs no trial.
const FEW_INPUTS: usize = 16;

/// A test of one bit. The first two stand for false and true.
#[derive(Clone, Copy, Debug)]
struct Decision {
    bit: Bit,
    next: [u32; 2],
}

/// Exact on every state that guarded sends and timeouts can reach.
#[derive(Debug, Default)]
pub(crate) struct Prospects {
    decisions: Vec<Decision>,
    /// Empty if there is no constraint: deadlines can always pass, so no hope can be lost.
    hopes: Vec<u32>,
    live: Vec<u32>,
}

/// For each of `goals`, the states from which guarded steps lead to it.
fn leading_to(
    space: &Space,
    machine: &Machine,
    relations: &[Relation],
    goals: &[&Program],
) -> Vec<Set> {
    let start = space.only(&machine.opened().state);
    let universe = match space.universe {
        Universe::All => Set::FULL,
        Universe::Reachable => {
            Saturation::new(space, relations, Direction::Forward).close(start, Set::FULL)
        }
    };
    let mut backward = Saturation::new(space, relations, Direction::Backward);
    let goals: Vec<_> =
        goals.iter().flat_map(|goals| goals.run(&Within { space, universe })).collect();
    goals.into_iter().map(|goal| backward.close(goal, universe)).collect()
}

impl Space {
    /// Where each hope stands: to end, and then for each constraint. There are none if the protocol
    /// has no constraint.
    pub fn hopes(&self, protocol: &Protocol) -> Vec<Set> {
        let Prospects { decisions, hopes, .. } = &protocol.prospects;
        let mut sets = vec![Set::EMPTY, Set::FULL];
        for Decision { bit, next } in decisions.iter().skip(2).filter(|_| !hopes.is_empty()) {
            let [low, high] = next.map(|at| sets[at as usize]);
            sets.push(self.diagrams().join(self.level(Variable::State(*bit)), low, high));
        }
        hopes.iter().map(|root| sets[*root as usize]).collect()
    }
}

impl Prospects {
    pub fn solve(machine: &Machine) -> Result<Self, Exhausted> {
        let few_inputs =
            machine.transitions.iter().all(|(_, each)| each.inputs.len() <= FEW_INPUTS);
        // A path to a state where the enactment may end loses no hope on the way, so it is legal.
        let goals = match (machine.constraints.len(), machine.outcomes.len()) {
            (0, 0) if few_inputs => return Ok(Self::default()),
            (0, _) => &[&machine.earnings][..],
            _ => &[&machine.earnings, &machine.hopes],
        };
        Space::analyse(machine, |space| {
            let sets = leading_to(space, machine, &space.relations(machine), goals);
            let diagrams = space.diagrams();
            let nodes = diagrams.below(if diagrams.is_exhausted() { &[] } else { &sets });
            let position = |set: Set| nodes.binary_search(&set).map_or(set.0, |at| at as u32 + 2);
            let decisions = nodes.iter().map(|node| diagrams.top(*node)).map(|node| Decision {
                bit: space.order[node.level as usize / 2],
                next: [position(node.low), position(node.high)],
            });
            let constants = [0, 1].map(|value| Decision { bit: Bit::new(0), next: [value; 2] });
            let mut live: Vec<_> = sets.into_iter().map(position).collect();
            let hopes = live.split_off(machine.outcomes.len());
            Self { decisions: constants.into_iter().chain(decisions).collect(), hopes, live }
        })
    }

    /// The hope to end, then that of each constraint.
    pub fn hopes(&self, state: &Bits) -> Bits {
        self.decide(&self.hopes, state)
    }

    pub fn live(&self, state: &Bits) -> Bits {
        self.decide(&self.live, state)
    }

    fn decide(&self, roots: &[u32], state: &Bits) -> Bits {
        Bits::from_fn(roots.len(), |root| {
            let mut at = roots[root];
            while at > 1 {
                let Decision { bit, next } = self.decisions[at as usize];
                at = next[usize::from(state.get(bit.index()))];
            }
            at == 1
        })
    }
}
