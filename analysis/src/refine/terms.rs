//! Serial composition, and the strength of commitments.

use handsel_engine::compiled::{Chain, Logic, Set};
use handsel_engine::{Protocol, Roles};

use crate::budget::{Budget, OverBudget};
use crate::system::System;

/// A chain as one commitment.
pub(super) struct Terms<'c> {
    pub debtors: Roles,
    pub creditors: Roles,
    pub antecedent: Set,
    pub consequent: Set,
    /// For each `+`, its two sides, and where the first is met and the second is not called for.
    pub gaps: Vec<(&'c Chain, &'c Chain, Set)>,
}

impl<'c> Terms<'c> {
    pub fn of(system: &System<'_>, chain: &'c Chain) -> Self {
        let System { protocol, space, .. } = *system;
        match chain {
            Chain::Link(link) => {
                let (declared, cycle) =
                    (&protocol.commitments()[*link], &protocol.machine().life_cycles[*link]);
                Self {
                    debtors: declared.debtors,
                    creditors: declared.creditors,
                    antecedent: cycle.antecedent.program.run(space)[0],
                    consequent: cycle.consequent.program.run(space)[0],
                    gaps: Vec::new(),
                }
            }
            Chain::Then(left, right) => {
                let (first, next) = (Self::of(system, left), Self::of(system, right));
                let gap =
                    space.without(space.and(&first.antecedent, &first.consequent), next.antecedent);
                Self {
                    debtors: first.debtors.iter().chain(next.debtors.iter()).collect(),
                    creditors: first.creditors.iter().chain(next.creditors.iter()).collect(),
                    antecedent: first.antecedent,
                    consequent: space.all([first.consequent, next.antecedent, next.consequent]),
                    gaps: [first.gaps, next.gaps, vec![(&**left, &**right, gap)]].concat(),
                }
            }
        }
    }
}

/// Whether each `+` of a chain is well defined, in every reachable state.
pub fn composes(protocol: &Protocol, chain: &Chain, budget: Budget) -> Result<bool, OverBudget> {
    System::explore(protocol, budget, |system| {
        Terms::of(system, chain)
            .gaps
            .iter()
            .all(|(.., gap)| !system.space.meet(&[*gap, system.reachable]))
    })
}

/// Whether `strong` has all the parties of `weak`, is called for wherever that is, and meets it
/// wherever it is met itself.
pub fn is_as_strong(
    protocol: &Protocol,
    strong: &Chain,
    weak: &Chain,
    budget: Budget,
) -> Result<bool, OverBudget> {
    System::explore(protocol, budget, |system| {
        let (strong, weak) = (Terms::of(system, strong), Terms::of(system, weak));
        weak.debtors.shared_with(strong.debtors) == weak.debtors
            && weak.creditors.shared_with(strong.creditors) == weak.creditors
            && system.implies(weak.antecedent, strong.antecedent)
            && system.implies(strong.consequent, weak.consequent)
    })
}

impl System<'_> {
    pub(super) fn implies(&self, premise: Set, conclusion: Set) -> bool {
        !self.space.meet(&[self.space.without(premise, conclusion), self.reachable])
    }
}
