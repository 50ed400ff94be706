//! A transition as a relation between states, and the image of a set under it.

use std::collections::BTreeMap;

use super::diagram::{Diagrams, Level, Set};
use super::space::Space;
use crate::commitment::{CODE_BITS, CommitmentState, States};
use crate::ids::{Bit, CommitmentId};
use crate::machine::{Frame, Logic, Machine, Transition, Variable, code_bits};
use crate::protocol::Event;

/// Every state at once, part of the way through a move.
pub struct Moving<'a> {
    space: &'a Space,
    /// The new values, as functions of the state before the move and of the inputs.
    written: BTreeMap<Bit, Set>,
    /// In order.
    pub recodings: Vec<Recoding>,
}

/// A commitment's code before and after one step of a move.
pub struct Recoding {
    pub commitment: CommitmentId,
    pub old: [Set; CODE_BITS],
    pub new: [Set; CODE_BITS],
}

impl<'a> Moving<'a> {
    pub fn through(space: &'a Space, machine: &Machine, transition: &Transition) -> Self {
        let mut moving = Self { space, written: BTreeMap::new(), recodings: Vec::new() };
        machine.apply(transition, &mut moving);
        moving
    }

    /// The bits that the move can change, with their new values.
    pub fn changes(&self) -> impl Iterator<Item = (Bit, Set)> {
        let written = self.written.iter().map(|(bit, value)| (*bit, *value));
        written.filter(|(bit, value)| *value != self.space.read(Variable::State(*bit)))
    }

    /// Where the move takes a commitment into `states`, if only for a round.
    pub fn enters(&self, commitment: CommitmentId, states: States) -> Set {
        let steps = self.recodings.iter().filter(|step| step.commitment == commitment);
        let states = if states == States::Created { States::Active } else { states };
        let is_in = |code| self.space.coded(code, states);
        self.space.any(steps.map(|step| self.space.without(is_in(&step.new), is_in(&step.old))))
    }

    /// Where the state after the move is one of `states`.
    pub fn leads_into(&self, states: Set) -> Set {
        let Space { order, .. } = self.space;
        self.space.diagrams().map(states, |diagrams, node| {
            let written = self.written.get(&order[node.level as usize / 2]).copied();
            let test = written.unwrap_or_else(|| diagrams.variable(node.level));
            diagrams.choose(test, node.high, node.low)
        })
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
        let new = code_bits(first_bit).map(|bit| self.read(Variable::State(bit)));
        self.recodings.push(Recoding { commitment, old: std::array::from_fn(|at| old[at]), new });
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// The pairs of states that a transition joins. It does not mention the bits that it leaves alone.
#[derive(Clone)]
pub struct Relation {
    pub pairs: Set,
    /// Sorted. The level after each stands for its bit after the move.
    pub written: Vec<Level>,
    number: u32,
}

impl Space {
    /// Where four bits code one of `states`.
    pub fn coded(&self, code: &[Set; CODE_BITS], states: States) -> Set {
        match states {
            States::Active => code[CODE_BITS - 1],
            States::Created => self.not(&self.coded(code, States::Exactly(CommitmentState::Null))),
            States::Exactly(state) => self.all(
                (0..CODE_BITS)
                    .map(|at| if state.code_bit(at) { code[at] } else { self.not(&code[at]) }),
            ),
        }
    }

    /// For each transition, its steps that are enabled: a message loses none of `hopes`.
    pub fn legal_relations(&self, machine: &Machine, hopes: &[Set]) -> Vec<Relation> {
        let mut legal = self.relations(machine);
        for (relation, (event, _)) in legal.iter_mut().zip(&machine.transitions) {
            for hope in hopes.iter().filter(|_| matches!(event, Event::Message(_))) {
                relation.never_leave(&mut self.diagrams(), *hope);
            }
        }
        legal
    }

    pub(super) fn relations(&self, machine: &Machine) -> Vec<Relation> {
        machine
            .transitions
            .iter()
            .map(|(_, transition)| self.relation(machine, transition))
            .collect()
    }

    fn relation(&self, machine: &Machine, transition: &Transition) -> Relation {
        let mut pairs = transition.guard.run(self)[0];
        let mut written = Vec::new();
        for (bit, value) in Moving::through(self, machine, transition).changes() {
            let (level, mut diagrams) = (self.level(Variable::State(bit)), self.diagrams());
            let (after, negated) = (diagrams.variable(level + 1), diagrams.not(value));
            let agrees = diagrams.choose(after, value, negated);
            pairs = diagrams.and(pairs, agrees);
            written.push(level);
        }
        written.sort_unstable();
        let pairs = self.for_some_inputs(pairs);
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
    fn never_leave(&mut self, diagrams: &mut Diagrams, states: Set) {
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
