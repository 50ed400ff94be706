//! The order on outcomes, and the ranking that it gives to sets of them (Algorithm 2).

use smol_str::SmolStr;

use crate::bits::Bits;
use crate::ids::OutcomeId;

#[derive(Debug)]
pub(crate) struct Preferences {
    pub names: Vec<SmolStr>,
    /// For each outcome, all those that it is preferred to.
    below: Vec<Bits>,
    /// The connected parts of the order.
    parts: Vec<Bits>,
}

impl Preferences {
    /// Outcomes that are not ranked yet.
    pub fn new(names: Vec<SmolStr>) -> Self {
        let count = names.len();
        let parts = (0..count).map(|outcome| Bits::from_fn(count, |each| each == outcome));
        Self { below: vec![Bits::new(count); count], parts: parts.collect(), names }
    }

    /// Ranks `better` above `worse`, unless that would close a cycle.
    #[must_use]
    pub fn rank(&mut self, better: OutcomeId, worse: OutcomeId) -> bool {
        if better == worse || self.prefers(worse, better) {
            return false;
        }
        if self.prefers(better, worse) {
            return true;
        }
        let mut gained = self.below[worse].clone();
        gained.set(worse.index(), true);
        for (outcome, below) in self.below.iter_mut().enumerate() {
            if outcome == better.index() || below.get(better.index()) {
                below.union_with(&gained);
            }
        }
        let touched = |part: &mut Bits| part.get(better.index()) || part.get(worse.index());
        self.parts.extract_if(.., touched).for_each(|part| gained.union_with(&part));
        self.parts.push(gained);
        true
    }

    pub fn prefers(&self, better: OutcomeId, worse: OutcomeId) -> bool {
        self.below[better].get(worse.index())
    }

    /// Whether one outcome of `left` is preferred to all of `right`.
    pub fn outranks(&self, left: &Bits, right: &Bits) -> bool {
        left.iter().any(|outcome| right.is_subset(&self.below[outcome]))
    }

    /// Whether `left` outranks `right` within some connected part, and is outranked within none.
    pub fn outranks_in_parts(&self, left: &Bits, right: &Bits) -> bool {
        let wins = |left: &Bits, right: &Bits| {
            let mut parts = self.parts.iter();
            parts.any(|part| self.outranks(&left.intersection(part), &right.intersection(part)))
        };
        wins(left, right) && !wins(right, left)
    }

    /// The pairs of `outcomes` that are ranked with none of `outcomes` between them.
    pub fn covering_pairs(&self, outcomes: &Bits) -> Vec<(OutcomeId, OutcomeId)> {
        let mut pairs = Vec::new();
        for better in outcomes.iter() {
            let below = self.below[better].intersection(outcomes);
            let mut further = Bits::new(self.names.len());
            below.iter().for_each(|between| further.union_with(&self.below[between]));
            let next = below.iter().filter(|worse| !further.get(*worse));
            pairs.extend(next.map(|worse| (OutcomeId::new(better), OutcomeId::new(worse))));
        }
        pairs
    }
}
