//! A transition as a relation between states, and closures under such relations.

use std::collections::BTreeMap;

use biodivine_lib_bdd::{Bdd, BddVariable, op_function};

use super::space::{Exhausted, Space};
use crate::commitment::CODE_BITS;
use crate::ids::{Bit, CommitmentId};
use crate::machine::{Frame, Logic, Machine, Transition, Variable, code_bits};

/// Every state at once, part of the way through a move.
pub(super) struct Moving<'a> {
    space: &'a Space,
    /// The new values, as functions of the state before the move and of the inputs.
    written: BTreeMap<Bit, Bdd>,
    /// Where the move creates an instance of each commitment.
    pub births: BTreeMap<CommitmentId, Bdd>,
}

impl<'a> Moving<'a> {
    pub fn through(space: &'a Space, machine: &Machine, transition: &Transition) -> Self {
        let mut moving = Self { space, written: BTreeMap::new(), births: BTreeMap::new() };
        machine.apply(transition, &mut moving);
        moving
    }
}

impl Logic for Moving<'_> {
    type Value = Bdd;

    fn truth(&self) -> Bdd {
        self.space.truth()
    }

    fn read(&self, variable: Variable) -> Bdd {
        match variable {
            Variable::State(bit) if let Some(value) = self.written.get(&bit) => value.clone(),
            _ => self.space.read(variable),
        }
    }

    fn not(&self, value: &Bdd) -> Bdd {
        self.space.not(value)
    }

    fn and(&self, left: &Bdd, right: &Bdd) -> Bdd {
        self.space.and(left, right)
    }
}

impl Frame for Moving<'_> {
    fn write(&mut self, bit: Bit, value: Bdd) {
        self.written.insert(bit, value);
    }

    fn recoded(&mut self, commitment: CommitmentId, first_bit: Bit, old: &[Bdd]) {
        let active = self.read(Variable::State(code_bits(first_bit)[CODE_BITS - 1]));
        let born = self.space.combine(&active, op_function::and_not, &old[CODE_BITS - 1]);
        let births = self.births.entry(commitment).or_insert_with(|| self.space.nothing());
        *births = self.space.or(births, &born);
    }
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Forward,
    Backward,
}

/// The pairs of states that a transition joins. Bits that it leaves alone are not mentioned.
#[derive(Clone)]
pub(super) struct Relation {
    pub pairs: Bdd,
    /// Sorted. The variable after each stands for its bit after the move.
    written: Vec<BddVariable>,
}

impl Relation {
    pub fn new(space: &Space, machine: &Machine, transition: &Transition) -> Self {
        let mut pairs = transition.guard.run(space).swap_remove(0);
        let mut written = Vec::new();
        for (bit, value) in Moving::through(space, machine, transition).written {
            let before = space.variable(Variable::State(bit));
            if value != space.literal(before) {
                let after = space.literal(BddVariable::from_index(before.to_index() + 1));
                pairs = space.and(&pairs, &space.combine(&after, op_function::iff, &value));
                written.push(before);
            }
        }
        written.sort_unstable();
        Self {
            pairs: space
                .charged(|| Some(pairs.exists_trigger(|variable| space.is_input(variable)))),
            written,
        }
    }

    fn writes(&self, variable: BddVariable) -> bool {
        self.written.binary_search(&BddVariable::from_index(variable.to_index() & !1)).is_ok()
    }

    /// `states`, read after the move if `after`, and before it if not.
    pub fn shifted(&self, states: Bdd, after: bool) -> Bdd {
        let mut nodes = states.to_nodes();
        for node in nodes.iter_mut().filter(|node| !node.is_terminal() && self.writes(node.var)) {
            node.var = BddVariable::from_index(node.var.to_index() & !1 | usize::from(after));
        }
        Bdd::from_nodes(&nodes).expect("a bit's two variables are adjacent, so the order is kept")
    }

    fn image(&self, space: &Space, states: &Bdd, direction: Direction) -> Bdd {
        let join = |states: &Bdd, hidden: usize| {
            let is_hidden =
                |variable: BddVariable| variable.to_index() & 1 == hidden && self.writes(variable);
            space.charged(|| {
                Some(Bdd::binary_op_with_exists_trigger(
                    states,
                    &self.pairs,
                    is_hidden,
                    op_function::and,
                ))
            })
        };
        match direction {
            Direction::Forward => self.shifted(join(states, 0), false),
            Direction::Backward => join(&self.shifted(states.clone(), true), 1),
        }
    }
}

impl Space {
    pub fn relations(&self, machine: &Machine) -> Vec<Relation> {
        machine
            .transitions
            .iter()
            .map(|(_, transition)| Relation::new(self, machine, transition))
            .collect()
    }

    /// `states` and all of `universe` that `relations` lead to from them, or from which they lead there.
    pub fn closure(
        &self,
        mut states: Bdd,
        relations: &[&Relation],
        direction: Direction,
        universe: &Bdd,
    ) -> Result<Bdd, Exhausted> {
        let mut fruitless = 0;
        for relation in relations.iter().cycle() {
            loop {
                let image = self.and(&relation.image(self, &states, direction), universe);
                let grown = self.or(&states, &image);
                self.within_budget()?;
                if grown == states {
                    break;
                }
                (states, fruitless) = (grown, 0);
            }
            fruitless += 1;
            if fruitless == relations.len() || states == *universe {
                break;
            }
        }
        Ok(states)
    }
}
