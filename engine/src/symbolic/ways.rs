//! How the comparisons over a proposed message can turn out so that its guards hold.

use std::sync::LazyLock;

use biodivine_lib_bdd::{Bdd, BddVariable, BddVariableSet};
use smallvec::SmallVec;

use crate::bits::Bits;
use crate::limits;
use crate::machine::{Logic, Transition, Valuation, Variable};

/// More would rarely help to find fields, and the guards themselves judge a message in the end.
const WAYS_KEPT: usize = 16;

static INPUTS: LazyLock<BddVariableSet> =
    LazyLock::new(|| BddVariableSet::new_anonymous(limits::COMPARISONS as u16));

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
    known: Valuation<&'a Bits>,
    fixed: u64,
}

impl Logic for Undecided<'_> {
    type Value = Bdd;

    fn truth(&self) -> Bdd {
        INPUTS.mk_true()
    }

    fn read(&self, variable: Variable) -> Bdd {
        match variable {
            Variable::Input(position) if self.fixed >> position & 1 == 0 => {
                INPUTS.mk_var(BddVariable::from_index(position))
            }
            _ if self.known.read(variable) => INPUTS.mk_true(),
            _ => INPUTS.mk_false(),
        }
    }

    fn not(&self, value: &Bdd) -> Bdd {
        value.not()
    }

    fn and(&self, left: &Bdd, right: &Bdd) -> Bdd {
        left.and(right)
    }
}

/// Some extensions of `given` under which the guards hold in `state`; none only if there are none.
pub(crate) fn ways(transition: &Transition, state: &Bits, given: Way) -> SmallVec<[Way; 1]> {
    let known = Valuation { state, inputs: given.values };
    if given.fixed.count_ones() as usize == transition.inputs.len() {
        return transition.guard.run(&known)[0].then_some(given).into_iter().collect();
    }
    let guard = transition.guard.run(&Undecided { known, fixed: given.fixed }).swap_remove(0);
    let extended = guard.sat_clauses().take(WAYS_KEPT).map(|clause| {
        clause.to_values().into_iter().fold(given, |way, (input, value)| Way {
            fixed: way.fixed | 1 << input.to_index(),
            values: way.values | u64::from(value) << input.to_index(),
        })
    });
    extended.collect()
}
