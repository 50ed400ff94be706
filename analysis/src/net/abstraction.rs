//! What is left of a rule's condition and beliefs without their values.

use handsel_engine::compiled::{Logic, Set, Variable};
use handsel_engine::limits;
use handsel_engine::rules::{Action, BeliefId, Column, Condition, Local, Script, Term, Test};
use indexmap::IndexSet;

use crate::system::System;

impl System<'_> {
    /// Where a condition can come out as `wanted`. A belief is an input past the comparisons.
    pub(super) fn able(&self, condition: &Condition, wanted: bool) -> Set {
        let System { space, protocol, .. } = *self;
        let exactly = |holds: Set| if wanted { holds } else { space.not(&holds) };
        let each = |operands: &[Condition]| {
            Vec::from_iter(operands.iter().map(|it| self.able(it, wanted)))
        };
        match &condition.test {
            Test::Constant(value) => exactly(if *value { Set::FULL } else { Set::EMPTY }),
            Test::Fact(bit) => exactly(space.read(Variable::State(*bit))),
            Test::State(commitment, states) => exactly(self.coded(space, *commitment, *states)),
            Test::Not(operand) => self.able(operand, !wanted),
            Test::All(operands) if wanted => space.all(each(operands)),
            Test::Any(operands) if !wanted => space.all(each(operands)),
            Test::All(operands) | Test::Any(operands) => space.any(each(operands)),
            Test::Believes(pattern) if wanted || matches_all(&pattern.columns) => {
                exactly(space.read(Variable::Input(limits::COMPARISONS + pattern.belief.index())))
            }
            Test::Compare(asked) => {
                let tracked = protocol.machine().comparisons().find(|(_, it)| **it == **asked);
                tracked.map_or(Set::FULL, |(bit, _)| exactly(space.read(Variable::State(bit))))
            }
            Test::Believes(_) | Test::Chance(..) => Set::FULL,
        }
    }

    /// Whether a condition can hold only when a belief has no row.
    pub(super) fn needs_none(&self, condition: &Condition, belief: BeliefId) -> bool {
        let has_row = self.space.read(Variable::Input(limits::COMPARISONS + belief.index()));
        !self.space.meet(&[self.able(condition, true), has_row])
    }
}

fn matches_all(columns: &[Column]) -> bool {
    columns.iter().all(|column| !matches!(column, Column::Equal(_)))
}

/// Whether a belief's rules can only ever add one and the same row.
pub(super) fn is_flag(script: &Script, belief: BeliefId) -> bool {
    let added =
        script.rules.iter().flat_map(|rule| &rule.actions).filter_map(|action| match action {
            Action::Add(to, row) if *to == belief => Some(row),
            _ => None,
        });
    let first = script.initial_beliefs.iter().filter(|(it, _)| *it == belief).map(|(_, row)| row);
    let rows: IndexSet<_> = added.chain(first).collect();
    let varies = |leaf: &Term| {
        !matches!(leaf, Term::Literal(_) | Term::Local(Local::Parameter(_) | Local::Player(_)))
    };
    rows.len() == 1 && !rows[0].iter().any(|term| term.any_leaf(&mut |leaf| varies(leaf)))
}
