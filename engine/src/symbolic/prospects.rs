//! Which hopes still stand in a state, and which outcomes are live.

use biodivine_lib_bdd::Bdd;

use super::relation::Direction;
use super::space::{Exhausted, Space, Within};
use crate::bits::Bits;
use crate::ids::Bit;
use crate::machine::{Logic, Machine, Program};

/// Exact on every state that guarded sends and timeouts can reach.
#[derive(Debug, Default)]
pub(crate) struct Prospects {
    order: Vec<Bit>,
    /// Empty if there is no constraint: deadlines can always pass, so no hope can be lost.
    pub(super) hopes: Vec<Bdd>,
    live: Vec<Bdd>,
}

impl Prospects {
    pub fn solve(machine: &Machine) -> Result<Self, Exhausted> {
        if machine.constraints.is_empty() && machine.outcomes.is_empty() {
            return Ok(Self::default());
        }
        let space = Space::new(machine);
        let relations = space.relations(machine);
        let mut relations: Vec<_> = relations.iter().collect();
        let start = space.only(&machine.opened().state);
        let reachable = space.closure(start, &relations, Direction::Forward, &space.truth())?;
        relations.reverse();
        let leading_to = |goals: &Program| -> Result<Vec<_>, _> {
            let goals = goals.run(&Within { space: &space, universe: &reachable });
            goals
                .into_iter()
                .map(|goal| space.closure(goal, &relations, Direction::Backward, &reachable))
                .collect()
        };
        let hopes =
            if machine.constraints.is_empty() { Vec::new() } else { leading_to(&machine.hopes)? };
        // A path to a state where the enactment may end loses no hope on the way, so it is legal.
        let live = leading_to(&machine.earnings)?;
        space.within_budget()?;
        Ok(Self { order: space.order, hopes, live })
    }

    /// The hope to end, then that of each constraint.
    pub fn hopes(&self, state: &Bits) -> Bits {
        Bits::from_fn(self.hopes.len(), |hope| self.contains(&self.hopes[hope], state))
    }

    pub fn live(&self, state: &Bits) -> Bits {
        Bits::from_fn(self.live.len(), |outcome| self.contains(&self.live[outcome], state))
    }

    fn contains(&self, states: &Bdd, state: &Bits) -> bool {
        let mut node = states.root_pointer();
        while !node.is_terminal() {
            let bit = self.order[states.var_of(node).to_index() / 2];
            node = if state.get(bit.index()) {
                states.high_link_of(node)
            } else {
                states.low_link_of(node)
            };
        }
        node.is_one()
    }
}
