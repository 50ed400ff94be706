//! Shortest paths.

use handsel_engine::compiled::{Bits, Direction, Logic, Saturation, Set};
use handsel_engine::{Event, Protocol};

use super::System;
use crate::finding::Trace;

#[derive(Clone)]
pub(crate) struct Path {
    /// One more than the events.
    pub states: Vec<Bits>,
    pub events: Vec<Event>,
}

impl Path {
    pub fn at(state: &Bits) -> Self {
        Self { states: vec![state.clone()], events: Vec::new() }
    }

    pub fn end(&self) -> &Bits {
        &self.states[self.events.len()]
    }

    pub fn trace(&self, protocol: &Protocol) -> Trace {
        Trace::of(protocol, self.events.iter().copied()).ending_in(protocol, self.end())
    }

    /// `rest` begins where this one ends.
    pub fn extend(&mut self, rest: Self) {
        self.states.extend(rest.states.into_iter().skip(1));
        self.events.extend(rest.events);
    }
}

/// The states at each distance from one, as far as they have been needed.
pub(super) struct Rings {
    rings: Vec<Set>,
    unseen: Set,
}

impl Rings {
    pub fn around(centre: Set, within: Set) -> Self {
        Self { rings: vec![centre], unseen: within }
    }

    fn path_to(&mut self, system: &System<'_>, goal: Set) -> Option<Path> {
        let space = system.space;
        let mut forward = Saturation::new(space, &system.moves, Direction::Forward);
        let mut distance = 0;
        while !space.meet(&[self.rings[distance], goal]) {
            if distance + 1 == self.rings.len() {
                self.unseen = space.without(self.unseen, self.rings[distance]);
                self.rings.push(space.and(&forward.step(self.rings[distance]), &self.unseen));
            }
            distance += 1;
            if self.rings[distance] == Set::EMPTY {
                return None;
            }
        }
        let mut path = Path::at(&space.pick(space.and(&self.rings[distance], &goal))?);
        let moves: Vec<_> = system.events().zip(&system.moves).collect();
        for ring in self.rings[..distance].iter().rev() {
            let here = space.only(path.end());
            // The last declared comes last, which reads most naturally.
            let (event, state) = moves.iter().rev().find_map(|(event, relation)| {
                let sources = relation.image(&mut space.diagrams(), here, Direction::Backward);
                Some((*event, space.pick(space.and(&sources, ring))?))
            })?;
            path.states.push(state);
            path.events.push(event);
        }
        path.states.reverse();
        path.events.reverse();
        Some(path)
    }
}

impl System<'_> {
    pub fn path_to(&self, goal: Set) -> Option<Path> {
        let goal = Some(goal).filter(|goal| self.space.meet(&[*goal, self.reachable]))?;
        self.from_start.borrow_mut().path_to(self, goal)
    }

    pub fn trace_to(&self, goal: Set) -> Option<Trace> {
        self.path_to(goal).map(|path| path.trace(self.protocol))
    }

    /// Every state on it but the last lies in `within`.
    pub fn path_from(&self, from: &Bits, within: Set, goal: Set) -> Option<Path> {
        Rings::around(self.space.only(from), self.space.any([within, goal])).path_to(self, goal)
    }

    /// One move to another state.
    pub fn step_from(&self, from: &Bits, goal: Set) -> Option<Path> {
        let mut steps = self.protocol.successors(from);
        let (event, to) = steps.find(|(_, to)| to != from && self.space.contains(goal, to))?;
        Some(Path { states: vec![from.clone(), to], events: vec![event] })
    }
}
