//! Whether one protocol refines another under a map.

mod guards;
mod hierarchy;
mod terms;
mod view;

use std::fmt;

use handsel_engine::compiled::{Chain, Logic, Mapping, Set};
use handsel_engine::{CommitmentId, CommitmentState, Roles, States};
use serde::Serialize;
use smol_str::SmolStr;

pub use self::hierarchy::{Hierarchy, Refines, hierarchy};
use self::terms::Terms;
pub use self::terms::{composes, is_as_strong};
use self::view::{Lens, View};
use crate::budget::{Budget, OverBudget};
use crate::finding::Trace;
use crate::system::{Path, System, commitments};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Check {
    Guard,
    Composition,
    Covering,
    Resolution,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Failure {
    pub check: Check,
    pub message: String,
    /// A shortest one, of the subprotocol. A fault in the parties needs none.
    pub trace: Option<Trace>,
    /// What the start, and then each event, changes in the superprotocol.
    pub meanings: Vec<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Refinement {
    pub map: SmolStr,
    pub superprotocol: SmolStr,
    pub subprotocol: SmolStr,
    pub refines: bool,
    pub failed: Vec<Check>,
    pub failures: Vec<Failure>,
    /// The superprotocol's comparisons over a message's own fields that the subprotocol does not
    /// have. They are taken as able to hold.
    pub assumed: Vec<String>,
}

pub fn refine(mapping: &Mapping, budget: Budget) -> Result<Refinement, OverBudget> {
    let mut failures = System::explore(&mapping.lower, budget, |system| {
        let lens = Lens::new(system, mapping);
        let refiner = Refiner { system, mapping, view: lens.view(system.space), lens };
        let mut failures = Vec::from_iter(refiner.guard_failure());
        commitments(&mapping.upper).for_each(|it| refiner.check_commitment(it, &mut failures));
        failures
    })?;
    failures.sort_by_key(|failure| failure.check);
    let mut failed: Vec<_> = failures.iter().map(|failure| failure.check).collect();
    failed.dedup();
    Ok(Refinement {
        map: mapping.name.clone(),
        superprotocol: mapping.upper.name().clone(),
        subprotocol: mapping.lower.name().clone(),
        refines: failed.is_empty(),
        failed,
        failures,
        assumed: guards::assumed(mapping),
    })
}

struct Refiner<'a> {
    system: &'a System<'a>,
    mapping: &'a Mapping,
    lens: Lens<'a>,
    /// Of each state of the subprotocol.
    view: View<'a>,
}

impl Refiner<'_> {
    fn check_commitment(&self, id: CommitmentId, failures: &mut Vec<Failure>) {
        let (Mapping { upper, lower, roles, chains, .. }, space) =
            (self.mapping, self.system.space);
        let (commitment, chain) = (&upper.commitments()[id], self.spell(&chains[id]));
        let name = format!("`{}` of {}", commitment.name, upper.name());
        let (terms, [antecedent, consequent]) =
            (Terms::of(self.system, &chains[id]), self.lens.terms[id]);
        let mut fail_in = |states: Set, check, message: String| {
            failures.extend(
                self.system.path_to(states).map(|path| self.failure(check, message, &path)),
            );
        };
        for (first, next, gap) in &terms.gaps {
            let (first, next) = (self.spell(first), self.spell(next));
            fail_in(
                *gap,
                Check::Composition,
                format!("`{first}` is met, and the antecedent of `{next}` does not hold"),
            );
        }
        let message = format!("the antecedent of {name} holds, and that of `{chain}` does not");
        fail_in(space.without(antecedent, terms.antecedent), Check::Covering, message);
        let message = format!("the consequent of `{chain}` holds, and that of {name} does not");
        fail_in(space.without(terms.consequent, consequent), Check::Covering, message);

        let detached = States::Exactly(CommitmentState::Detached);
        let owed = space.any(commitments(lower).map(|it| self.system.coded(space, it, detached)));
        let message = format!("{name} is detached, and no commitment of {} is", lower.name());
        fail_in(
            space.and(&self.view.has(id, detached), &space.not(&owed)),
            Check::Resolution,
            message,
        );

        let parties = [
            ("debtor", commitment.debtors, terms.debtors),
            ("creditor", commitment.creditors, terms.creditors),
        ];
        for (party, own, chains) in parties {
            for role in
                own.iter().filter(|role| roles[*role].shared_with(chains) == Roles::default())
            {
                let (role, mapped) =
                    (&upper.roles()[role], lower.role_names(roles[role]).join(", "));
                let message = format!(
                    "{role} is a {party} of {name}, and stands for {mapped}, who is none of `{chain}`"
                );
                failures.push(Failure {
                    check: Check::Covering,
                    message,
                    trace: None,
                    meanings: Vec::new(),
                });
            }
        }
    }

    fn spell(&self, chain: &Chain) -> String {
        let names =
            chain.links().into_iter().map(|it| self.mapping.lower.commitments()[it].name.as_str());
        names.collect::<Vec<_>>().join(" + ")
    }

    fn failure(&self, check: Check, message: String, path: &Path) -> Failure {
        let upper = &self.mapping.upper;
        let seen = path.states.iter().map(|state| self.view.at(state));
        let seen: Vec<_> = [upper.machine().blank.clone()].into_iter().chain(seen).collect();
        let meanings = seen.array_windows().map(|[before, after]| {
            let facts = upper
                .facts()
                .iter()
                .enumerate()
                .filter(|(bit, _)| before.get(*bit) != after.get(*bit));
            let facts = facts
                .map(|(bit, name)| format!("{}{name}", if after.get(bit) { "" } else { "not " }));
            let moved = commitments(upper)
                .filter(|it| upper.state_in(before, *it) != upper.state_in(after, *it));
            let moved = moved.map(|it| {
                format!("{}({})", upper.state_in(after, it), upper.commitments()[it].name)
            });
            facts.chain(moved).collect()
        });
        let trace = path.trace(&self.mapping.lower);
        Failure { check, message, trace: Some(trace), meanings: meanings.collect() }
    }
}
