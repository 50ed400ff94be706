//! Closing a set of states under relations, by saturation.
//!
//! Each relation is applied only to the parts of a diagram from its own first level down, and
//! each part is closed before the one above it. Independent messages then cost their sum, where
//! stepping the whole set would cost their product.

use rustc_hash::FxHashMap;

use super::diagram::{Diagrams, Level, Set};
use super::relation::{Direction, Relation};
use super::space::Space;

pub struct Saturation<'a> {
    space: &'a Space,
    /// By their first level.
    relations: Vec<(Level, &'a Relation)>,
    direction: Direction,
    closed: FxHashMap<(Set, Set, usize), Set>,
    stepped: FxHashMap<(Set, usize), Set>,
}

impl<'a> Saturation<'a> {
    pub fn new(
        space: &'a Space,
        relations: impl IntoIterator<Item = &'a Relation>,
        direction: Direction,
    ) -> Self {
        let placed = relations
            .into_iter()
            .filter_map(|relation| Some((relation.top(&space.diagrams())?, relation)));
        let mut relations: Vec<_> = placed.collect();
        relations.sort_by_key(|(top, _)| *top);
        let (closed, stepped) = Default::default();
        Self { space, relations, direction, closed, stepped }
    }

    /// `states`, and all that steps within `universe` lead to from them, or from which they lead
    /// there.
    pub fn close(&mut self, states: Set, universe: Set) -> Set {
        self.close_from(&mut self.space.diagrams(), states, universe, 0)
    }

    /// The states that one step leads to from `states`, or from which it leads there.
    pub fn step(&mut self, states: Set) -> Set {
        self.step_from(&mut self.space.diagrams(), states, 0)
    }

    fn step_from(&mut self, diagrams: &mut Diagrams, states: Set, first: usize) -> Set {
        let Some((top, relation)) = self.relations.get(first).copied() else { return Set::EMPTY };
        if states == Set::EMPTY || diagrams.is_exhausted() {
            return Set::EMPTY;
        }
        if let Some(stepped) = self.stepped.get(&(states, first)) {
            return *stepped;
        }
        let node = diagrams.top(states);
        diagrams.spend(1);
        let stepped = if node.level < top {
            let [low, high] =
                [node.low, node.high].map(|side| self.step_from(diagrams, side, first));
            diagrams.join(node.level, low, high)
        } else {
            let image = relation.image(diagrams, states, self.direction);
            let others = self.step_from(diagrams, states, first + 1);
            diagrams.or(image, others)
        };
        self.stepped.insert((states, first), stepped);
        stepped
    }

    /// The closure under the relations from `first` on.
    fn close_from(
        &mut self,
        diagrams: &mut Diagrams,
        states: Set,
        universe: Set,
        first: usize,
    ) -> Set {
        let Some((top, _)) = self.relations.get(first).copied() else { return states };
        if states == Set::EMPTY || states == universe || diagrams.is_exhausted() {
            return states;
        }
        if let Some(closed) = self.closed.get(&(states, universe, first)) {
            return *closed;
        }
        diagrams.spend(1);
        let level = diagrams.top(states).level.min(diagrams.top(universe).level);
        let closed = if level < top {
            let (states, universe) =
                (diagrams.split(states, level), diagrams.split(universe, level));
            let [low, high] =
                [0, 1].map(|side| self.close_from(diagrams, states[side], universe[side], first));
            diagrams.join(level, low, high)
        } else {
            let below = first + self.relations[first..].partition_point(|(other, _)| *other == top);
            let mut closed = states;
            loop {
                let before = self.close_from(diagrams, closed, universe, below);
                closed = before;
                for (_, relation) in &self.relations[first..below] {
                    let image = relation.image(diagrams, closed, self.direction);
                    let image = diagrams.and(image, universe);
                    closed = diagrams.or(closed, image);
                }
                if closed == before || diagrams.is_exhausted() {
                    break closed;
                }
            }
        };
        self.closed.insert((states, universe, first), closed);
        self.closed.insert((closed, universe, first), closed);
        closed
    }
}
