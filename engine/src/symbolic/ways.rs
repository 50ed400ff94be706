//! How the comparisons over a proposed message can turn out so that its guards hold.

use std::cell::RefCell;

use smallvec::SmallVec;

use super::diagram::{Diagrams, Level, Set};
use crate::bits::Bits;
use crate::machine::{Logic, Transition, Valuation, Variable};

/// More would rarely help to find fields, and the guards themselves judge a message in the end.
const WAYS_KEPT: usize = 16;

/// Truth values for some of a transition's inputs.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Way {
    pub fixed: u64,
    pub values: u64,
}

impl Way {
    /// The inputs that are not as this way has them.
    #[inline]
    pub fn missed_by(self, inputs: u64) -> u64 {
        (inputs ^ self.values) & self.fixed
    }
}

struct Undecided<'a> {
    diagrams: RefCell<Diagrams>,
    known: Valuation<&'a Bits>,
    fixed: u64,
}

impl Logic for Undecided<'_> {
    type Value = Set;

    fn truth(&self) -> Set {
        Set::FULL
    }

    fn read(&self, variable: Variable) -> Set {
        match variable {
            Variable::Input(position) if self.fixed >> position & 1 == 0 => {
                self.diagrams.borrow_mut().variable(position as Level)
            }
            _ if self.known.read(variable) => Set::FULL,
            _ => Set::EMPTY,
        }
    }

    fn not(&self, value: &Set) -> Set {
        self.diagrams.borrow_mut().not(*value)
    }

    fn and(&self, left: &Set, right: &Set) -> Set {
        self.diagrams.borrow_mut().and(*left, *right)
    }
}

/// Some extensions of `given` under which the guards hold in `state`; none only if there are none.
pub(crate) fn ways(transition: &Transition, state: &Bits, given: Way) -> SmallVec<[Way; 1]> {
    let known = Valuation { state, inputs: given.values };
    if given.fixed.count_ones() as usize == transition.inputs.len() {
        return transition.guard.run(&known)[0].then_some(given).into_iter().collect();
    }
    // A guard with many inputs was built within the budget when the protocol was loaded.
    let undecided =
        Undecided { diagrams: RefCell::new(Diagrams::new(usize::MAX)), known, fixed: given.fixed };
    let mut paths = vec![(transition.guard.run(&undecided)[0], given)];
    let mut ways = SmallVec::new();
    while let Some((rest, way)) = paths.pop().filter(|_| ways.len() < WAYS_KEPT) {
        if rest == Set::FULL {
            ways.push(way);
        } else if rest != Set::EMPTY {
            let node = undecided.diagrams.borrow().top(rest);
            let fixed = way.fixed | 1 << node.level;
            paths.push((node.low, Way { fixed, ..way }));
            paths.push((node.high, Way { fixed, values: way.values | 1 << node.level }));
        }
    }
    ways
}
