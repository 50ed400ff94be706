//! What a transition needs of its places, and does to them.

use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Touch {
    /// A token that is taken and given back is only read.
    pub takes: u16,
    pub gives: u16,
    pub needs_none: bool,
}

/// By the place's position.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Arcs(BTreeMap<usize, Touch>);

impl Arcs {
    pub fn iter(&self) -> impl Iterator<Item = (usize, Touch)> + Clone {
        self.0.iter().map(|(place, touch)| (*place, *touch))
    }

    fn at(&mut self, place: usize) -> &mut Touch {
        self.0.entry(place).or_default()
    }

    /// Tests the marking before the firing.
    pub fn test(&mut self, place: usize, is_marked: bool) {
        match self.at(place) {
            touch if !is_marked => touch.needs_none = true,
            touch if touch.takes == 0 => (touch.takes, touch.gives) = (1, touch.gives + 1),
            _ => {}
        }
    }

    pub fn take(&mut self, place: usize) {
        self.test(place, true);
        self.at(place).gives -= 1;
    }

    pub fn give(&mut self, place: usize) {
        self.at(place).gives += 1;
    }

    /// The ways to leave a token in a safe place, or to take one from any place that has one.
    pub fn make(mut self, place: usize, is_marked: bool) -> Vec<Self> {
        let touch = self.at(place);
        if touch.takes == 0 && touch.gives == 0 && !touch.needs_none {
            let tested = [true, false].map(|was_marked| {
                let mut arcs = self.clone();
                arcs.test(place, was_marked);
                arcs
            });
            return tested.into_iter().flat_map(|arcs| arcs.make(place, is_marked)).collect();
        }
        touch.gives = if is_marked { 1 } else { touch.gives.saturating_sub(1) };
        vec![self]
    }
}
