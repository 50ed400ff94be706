//! The markings that a net can reach, after Karp and Miller.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Net, Transition};
use crate::budget::{Budget, OverBudget};

/// As many tokens as one likes.
const COUNTLESS: u16 = u16::MAX;

pub(super) type Marking = Box<[u16]>;

pub(super) struct Markings {
    /// Nearest first, each with the marking and the transition that it was met from.
    pub all: IndexMap<Marking, Option<(usize, usize)>, FxBuildHasher>,
    pub has_fired: Vec<bool>,
    /// For each place that has no bound, a marking and a later one between which it can be filled.
    pub unbounded: IndexMap<usize, (usize, usize)>,
}

impl Transition {
    pub(super) fn is_enabled(&self, marking: &[u16]) -> bool {
        self.arcs
            .iter()
            .all(|(at, touch)| marking[at] >= touch.takes && !(touch.needs_none && marking[at] > 0))
    }

    fn fire(&self, marking: &[u16]) -> Marking {
        let mut next = Marking::from(marking);
        for (at, touch) in self.arcs.iter().filter(|(at, _)| marking[*at] != COUNTLESS) {
            next[at] = (next[at] - touch.takes).saturating_add(touch.gives);
        }
        next
    }
}

impl Markings {
    pub fn of(net: &Net, budget: Budget) -> Result<Self, OverBudget> {
        let first = net.places.values().map(|place| place.tokens).collect();
        let mut markings = Self {
            all: IndexMap::from_iter([(first, None)]),
            has_fired: vec![false; net.transitions.len()],
            unbounded: IndexMap::new(),
        };
        let (mut allowance, mut from) = (budget.allowance("markings"), 0);
        while let Some(marking) = markings.all.get_index(from).map(|(it, _)| it.clone()) {
            allowance.take(net.transitions.len())?;
            for (fired, transition) in
                net.transitions.iter().enumerate().filter(|it| it.1.is_enabled(&marking))
            {
                markings.has_fired[fired] = true;
                let mut next = transition.fire(&marking);
                if markings.all.contains_key(&next) {
                    continue;
                }
                let pumped = markings.pumped(net, &next, (from, fired));
                pumped.iter().for_each(|(place, _)| next[*place] = COUNTLESS);
                allowance.take_one(size_of_val(&*next))?;
                let entry = markings.all.entry(next);
                let position = entry.index();
                entry.or_insert(Some((from, fired)));
                for (place, since) in pumped {
                    markings.unbounded.entry(place).or_insert((since, position));
                }
            }
            from += 1;
        }
        Ok(markings)
    }

    /// The markings and transitions that lead to one, the latest first.
    pub fn way_back(&self, last: Option<(usize, usize)>) -> impl Iterator<Item = (usize, usize)> {
        std::iter::successors(last, |(from, _)| self.all[*from])
    }

    /// The places that have gained since an earlier marking, while none has lost and no transition
    /// in between needs them empty. Each comes with that marking.
    fn pumped(&self, net: &Net, next: &[u16], last: (usize, usize)) -> Vec<(usize, usize)> {
        let can_grow =
            |place: &usize| !net.places[*place].is_safe && (1..COUNTLESS).contains(&next[*place]);
        if !(0..next.len()).any(|place| can_grow(&place)) {
            return Vec::new();
        }
        let mut inhibiting = vec![false; next.len()];
        for (since, fired) in self.way_back(Some(last)) {
            net.transitions[fired]
                .arcs
                .iter()
                .for_each(|(at, touch)| inhibiting[at] |= touch.needs_none);
            let earlier = self.all.get_index(since).expect("it was met before").0;
            let mut changed = (0..next.len()).filter(|at| next[*at] != earlier[*at]);
            if changed
                .clone()
                .all(|at| next[at] > earlier[at] && !inhibiting[at] && !net.places[at].is_safe)
            {
                return changed.by_ref().filter(can_grow).map(|place| (place, since)).collect();
            }
        }
        Vec::new()
    }
}
