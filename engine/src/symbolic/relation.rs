//! A transition as a relation between states, and the image of a set under it.

use std::collections::BTreeMap;

use super::diagram::{Diagrams, Level, Set};
use super::space::Space;
use crate::commitment::CODE_BITS;
use crate::ids::{Bit, CommitmentId};
use crate::machine::{Frame, Logic, Machine, Transition, Variable, code_bits};

/// Every state at once, part of the way through a move.
pub(super) struct Moving<'a> {
    space: &'a Space,
    /// The new values, as functions of the state before the move and of the inputs.
    written: BTreeMap<Bit, Set>,
    /// Where the move creates an instance of each commitment.
    pub births: BTreeMap<CommitmentId, Set>,
}

impl<'a> Moving<'a> {
    pub fn through(space: &'a Space, machine: &Machine, transition: &Transition) -> Self {
        let mut moving = Self { space, written: BTreeMap::new(), births: BTreeMap::new() };
        machine.apply(transition, &mut moving);
        moving
    }
}

impl Logic for Moving<'_> {
    type Value = Set;

    fn truth(&self) -> Set {
        Set::FULL
    }

    fn read(&self, variable: Variable) -> Set {
        match variable {
            Variable::State(bit) if let Some(value) = self.written.get(&bit) => *value,
            _ => self.space.read(variable),
        }
    }

    fn not(&self, value: &Set) -> Set {
        self.space.not(value)
    }

    fn and(&self, left: &Set, right: &Set) -> Set {
        self.space.and(left, right)
    }
}

impl Frame for Moving<'_> {
    fn write(&mut self, bit: Bit, value: Set) {
        self.written.insert(bit, value);
    }

    fn recoded(&mut self, commitment: CommitmentId, first_bit: Bit, old: &[Set]) {
        let active = self.read(Variable::State(code_bits(first_bit)[CODE_BITS - 1]));
        let mut diagrams = self.space.diagrams();
        let born = diagrams.choose(old[CODE_BITS - 1], Set::EMPTY, active);
        let births = self.births.entry(commitment).or_default();
        *births = diagrams.or(*births, born);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

/// The pairs of states that a transition joins. It does not mention the bits that it leaves alone.
pub(super) struct Relation {
    pub pairs: Set,
    /// Sorted. The level after each stands for its bit after the move.
    written: Vec<Level>,
    number: u32,
}

impl Space {
    pub fn relations(&self, machine: &Machine) -> Vec<Relation> {
        machine
            .transitions
            .iter()
            .map(|(_, transition)| self.relation(machine, transition))
            .collect()
    }

    fn relation(&self, machine: &Machine, transition: &Transition) -> Relation {
        let mut pairs = transition.guard.run(self)[0];
        let moved = Moving::through(self, machine, transition);
        let (mut diagrams, mut written) = (self.diagrams(), Vec::new());
        for (bit, value) in moved.written {
            let level = self.level(Variable::State(bit));
            if value != diagrams.variable(level) {
                let (after, negated) = (diagrams.variable(level + 1), diagrams.not(value));
                let agrees = diagrams.choose(after, value, negated);
                pairs = diagrams.and(pairs, agrees);
                written.push(level);
            }
        }
        written.sort_unstable();
        // Any node among the inputs can be satisfied, and they are free to turn out either way.
        let inputs = self.level(Variable::Input(0));
        let pairs = diagrams.map(pairs, |diagrams, node| match node.level >= inputs {
            true => Set::FULL,
            false => diagrams.join(node.level, node.low, node.high),
        });
        Relation {
            pairs,
            written,
            number: self.relations_made.replace(self.relations_made.get() + 1),
        }
    }
}

impl Relation {
    fn writes(&self, level: Level) -> bool {
        self.written.binary_search(&level).is_ok()
    }

    /// The first level that it reads or writes, unless it never changes a state.
    pub fn top(&self, diagrams: &Diagrams) -> Option<Level> {
        let first_written = self.written.first().filter(|_| self.pairs != Set::EMPTY)?;
        Some(*first_written.min(&(diagrams.top(self.pairs).level & !1)))
    }

    /// Drops the pairs that begin in `states` and end outside.
    pub fn never_leave(&mut self, diagrams: &mut Diagrams, states: Set) {
        let after = diagrams.map(states, |diagrams, node| {
            diagrams.join(node.level + Level::from(self.writes(node.level)), node.low, node.high)
        });
        let stays = diagrams.choose(states, after, Set::FULL);
        self.pairs = diagrams.and(self.pairs, stays);
    }

    /// The states that one step leads to from `states`, or from which it leads there.
    pub fn image(&self, diagrams: &mut Diagrams, states: Set, direction: Direction) -> Set {
        self.image_under(diagrams, states, self.pairs, direction)
    }

    fn image_under(
        &self,
        diagrams: &mut Diagrams,
        states: Set,
        pairs: Set,
        direction: Direction,
    ) -> Set {
        if states == Set::EMPTY || pairs == Set::EMPTY {
            return Set::EMPTY;
        }
        let level = diagrams.top(states).level.min(diagrams.top(pairs).level) & !1;
        if pairs == Set::FULL && self.written.last().is_none_or(|last| *last < level) {
            return states;
        }
        let operation = u32::MAX - 2 * self.number - direction as u32;
        diagrams.remembered([states.0, pairs.0, operation], |diagrams| {
            let (states, pairs) = (diagrams.split(states, level), diagrams.split(pairs, level));
            let [low, high] = [0, 1].map(|to| {
                if !self.writes(level) {
                    return self.image_under(diagrams, states[to], pairs[to], direction);
                }
                let [first, second] = [0, 1].map(|from| {
                    let (before, after) =
                        if direction == Direction::Forward { (from, to) } else { (to, from) };
                    let rest = diagrams.split(pairs[before], level + 1)[after];
                    self.image_under(diagrams, states[from], rest, direction)
                });
                diagrams.or(first, second)
            });
            diagrams.join(level, low, high)
        })
    }
}
