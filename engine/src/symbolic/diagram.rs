//! Reduced ordered decision diagrams that share one table of nodes.
//!
//! Saturation has to work inside the table, which the diagram libraries keep to themselves.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// A Boolean function. Equal functions are the same `Set`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Set(pub u32);

impl Set {
    pub const EMPTY: Self = Self(0);
    pub const FULL: Self = Self(1);

    pub fn is_constant(self) -> bool {
        self <= Self::FULL
    }
}

/// A variable's place in the order.
pub type Level = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Branching {
    pub level: Level,
    pub low: Set,
    pub high: Set,
}

/// The operands of an operation. Choosing has three sets; others count down from `u32::MAX` as the
/// third.
pub type Key = [u32; 3];

pub struct Diagrams {
    nodes: Vec<Branching>,
    unique: HashTable<Set>,
    /// Results are overwritten on collision, which keeps memory in step with the nodes.
    results: Vec<(Key, Set)>,
    steps_left: usize,
}

impl Diagrams {
    pub fn new(budget: usize) -> Self {
        let constant = |set| Branching { level: Level::MAX, low: set, high: set };
        let nodes = vec![constant(Set::EMPTY), constant(Set::FULL)];
        Self {
            nodes,
            unique: HashTable::new(),
            results: vec![Default::default(); 16],
            steps_left: budget,
        }
    }

    /// Once true, every operation gives up at once, and results are meaningless.
    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.steps_left == 0
    }

    /// Counts work that is done outside these operations against the budget.
    pub fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    #[inline]
    pub fn top(&self, set: Set) -> Branching {
        self.nodes[set.0 as usize]
    }

    /// What is left of `set` when the variable at `level`, its first or above, is false and true.
    #[inline]
    pub fn split(&self, set: Set, level: Level) -> [Set; 2] {
        let top = self.top(set);
        if top.level == level { [top.low, top.high] } else { [set, set] }
    }

    pub fn join(&mut self, level: Level, low: Set, high: Set) -> Set {
        if low == high {
            return low;
        }
        let Self { nodes, unique, results, .. } = self;
        let node = Branching { level, low, high };
        let hash = FxBuildHasher.hash_one(node);
        if let Some(known) = unique.find(hash, |set| nodes[set.0 as usize] == node) {
            return *known;
        }
        let set = Set(nodes.len() as u32);
        nodes.push(node);
        unique.insert_unique(hash, set, |set| FxBuildHasher.hash_one(nodes[set.0 as usize]));
        if nodes.len() > results.len() {
            // Doubled like this, each result is still in the slot that its hash picks.
            results.extend_from_within(..);
        }
        set
    }

    /// The result for `key`, computed only if it is not remembered.
    #[inline]
    pub fn remembered(&mut self, key: Key, compute: impl FnOnce(&mut Self) -> Set) -> Set {
        let hash =
            FxBuildHasher.hash_one((u64::from(key[0]) << 32 | u64::from(key[1]), key[2])) as usize;
        match self.results[hash & (self.results.len() - 1)] {
            _ if self.is_exhausted() => Set::EMPTY,
            (known, result) if known == key => result,
            _ => {
                self.steps_left -= 1;
                let result = compute(self);
                let slot = hash & (self.results.len() - 1);
                self.results[slot] = (key, result);
                result
            }
        }
    }

    pub fn variable(&mut self, level: Level) -> Set {
        self.join(level, Set::EMPTY, Set::FULL)
    }

    pub fn choose(&mut self, test: Set, then: Set, otherwise: Set) -> Set {
        let then = if then == test { Set::FULL } else { then };
        let otherwise = if otherwise == test { Set::EMPTY } else { otherwise };
        match (test, then, otherwise) {
            (Set::FULL, ..) => return then,
            (Set::EMPTY, ..) => return otherwise,
            (_, Set::FULL, Set::EMPTY) => return test,
            _ if then == otherwise => return then,
            _ => {}
        }
        self.remembered([test.0, then.0, otherwise.0], |diagrams| {
            let level = diagrams
                .top(test)
                .level
                .min(diagrams.top(then).level)
                .min(diagrams.top(otherwise).level);
            let (test, then, otherwise) = (
                diagrams.split(test, level),
                diagrams.split(then, level),
                diagrams.split(otherwise, level),
            );
            let low = diagrams.choose(test[0], then[0], otherwise[0]);
            let high = diagrams.choose(test[1], then[1], otherwise[1]);
            diagrams.join(level, low, high)
        })
    }

    pub fn not(&mut self, set: Set) -> Set {
        self.choose(set, Set::EMPTY, Set::FULL)
    }

    pub fn and(&mut self, left: Set, right: Set) -> Set {
        self.choose(left.min(right), left.max(right), Set::EMPTY)
    }

    pub fn or(&mut self, left: Set, right: Set) -> Set {
        self.choose(left.min(right), Set::FULL, left.max(right))
    }

    /// `set` with each node rebuilt by `rebuild`, from the bottom up.
    pub fn map(&mut self, set: Set, mut rebuild: impl FnMut(&mut Self, Branching) -> Set) -> Set {
        let nodes = self.below(&[set]);
        self.spend(nodes.len());
        if self.is_exhausted() {
            return Set::EMPTY;
        }
        let mut rebuilt = Vec::with_capacity(nodes.len());
        let new =
            |rebuilt: &[Set], old: Set| nodes.binary_search(&old).map_or(old, |at| rebuilt[at]);
        for node in &nodes {
            let Branching { level, low, high } = self.top(*node);
            rebuilt.push(rebuild(
                self,
                Branching { level, low: new(&rebuilt, low), high: new(&rebuilt, high) },
            ));
        }
        new(&rebuilt, set)
    }

    /// Where `set` holds for some values of the variables at these levels.
    pub fn forget(&mut self, set: Set, is_forgotten: impl Fn(Level) -> bool) -> Set {
        self.map(set, |diagrams, Branching { level, low, high }| match is_forgotten(level) {
            true => diagrams.or(low, high),
            false => diagrams.join(level, low, high),
        })
    }

    /// The nodes of `sets` apart from the constants, each after those that it leads to.
    pub fn below(&self, sets: &[Set]) -> Vec<Set> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut unvisited = sets.to_vec();
        while let Some(set) = unvisited.pop() {
            if !set.is_constant() && seen.insert(set) {
                unvisited.extend([self.top(set).low, self.top(set).high]);
            }
        }
        let mut nodes: Vec<_> = seen.into_iter().collect();
        nodes.sort_unstable();
        nodes
    }
}
