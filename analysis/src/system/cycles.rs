//! Where an enactment can go on for ever.

use std::collections::BTreeMap;

use handsel_engine::compiled::{Direction, Logic, Relation, Saturation, Set};

use super::{System, flipping};

impl System<'_> {
    /// The moves without those that change a bit which nothing changes back. Every cycle is made of
    /// them, and in most protocols none is left, so that no fixed point has to be sought.
    pub fn reversible_moves(&self) -> Vec<Relation> {
        let (space, mut moves) = (self.space, self.moves.clone());
        // By bit, so that the messages' own facts, which rule out most, come first.
        let mut writers = BTreeMap::<_, Vec<_>>::new();
        for (position, relation) in moves.iter().enumerate() {
            for level in &relation.written {
                writers.entry((self.bit_at(*level), *level)).or_default().push(position);
            }
        }
        let mut has_shrunk = true;
        while std::mem::take(&mut has_shrunk) && !space.is_exhausted() {
            for (((_, level), writers), from) in
                writers.iter().flat_map(|it| [(it, true), (it, false)])
            {
                let (back, forth) = (flipping(space, *level, from), flipping(space, *level, !from));
                if writers.iter().any(|at| space.meet(&[moves[*at].pairs, back, self.reachable])) {
                    continue;
                }
                for at in writers {
                    let kept = space.without(moves[*at].pairs, forth);
                    has_shrunk |= std::mem::replace(&mut moves[*at].pairs, kept) != kept;
                }
            }
        }
        moves
    }

    /// The states from which `moves` can go round within `within` for ever, again and again taking
    /// one of `steps`, and passing through each of `stations`.
    pub fn circling(
        &self,
        within: Set,
        moves: &[Relation],
        steps: &[Relation],
        stations: &[Set],
    ) -> Set {
        let mut back = Saturation::new(self.space, moves, Direction::Backward);
        let mut step_back = Saturation::new(self.space, steps, Direction::Backward);
        let mut circling = within;
        loop {
            let before = circling;
            circling = back.close(self.space.and(&step_back.step(circling), &circling), circling);
            for station in stations {
                circling = back.close(self.space.and(station, &circling), circling);
            }
            if circling == before || self.space.is_exhausted() {
                return circling;
            }
        }
    }
}
