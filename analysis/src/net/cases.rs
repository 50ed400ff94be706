//! Splitting a move into cases, each of which a plain transition can tell by its places.

use handsel_engine::compiled::{Logic, Meaning, Set, Variable, code_bits};
use handsel_engine::{Bit, CommitmentId, CommitmentState, States};

use crate::budget::{Allowance, OverBudget};
use crate::system::System;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Test {
    Bit(Bit, bool),
    State(CommitmentId, CommitmentState),
    /// A comparison over the message, or past those, whether a belief has a row.
    Input(usize, bool),
}

pub(super) struct Case {
    pub tests: Vec<Test>,
    /// The reachable states that pass them.
    pub states: Set,
}

/// Cases that cover the reachable part of `enabled`, in each of which every question has one answer.
pub(super) fn split(
    system: &System<'_>,
    enabled: Set,
    questions: &[Set],
    allowance: &mut Allowance,
) -> Result<Vec<Case>, OverBudget> {
    let space = system.space;
    let (mut cases, mut open) =
        (Vec::new(), vec![Case { tests: Vec::new(), states: system.reachable }]);
    while let Some(case) = open.pop() {
        if !space.meet(&[case.states, enabled]) {
            continue;
        }
        allowance.take_one(0)?;
        let Some(question) =
            [&enabled].into_iter().chain(questions).find(|it| is_open(system, case.states, **it))
        else {
            cases.push(case);
            continue;
        };
        let options = variables(system, *question, &case.tests).into_iter().map(|tests| {
            let parts = tests
                .into_iter()
                .map(|test| (test, space.and(&case.states, &passing(system, test))));
            parts.filter(|(_, states)| *states != Set::EMPTY).collect::<Vec<_>>()
        });
        let cost = |parts: &Vec<(Test, Set)>| {
            let needed = parts.iter().filter(|(_, states)| space.meet(&[*states, enabled]));
            (
                needed.clone().count(),
                needed.filter(|(_, it)| is_open(system, *it, *question)).count(),
            )
        };
        for (test, states) in
            options.filter(|parts| parts.len() > 1).min_by_key(cost).unwrap_or_default()
        {
            open.push(Case { tests: case.tests.iter().copied().chain([test]).collect(), states });
        }
    }
    Ok(cases)
}

fn is_open(system: &System<'_>, states: Set, question: Set) -> bool {
    ![Set::EMPTY, states].contains(&system.space.and(&states, &question))
}

fn passing(system: &System<'_>, test: Test) -> Set {
    let (variable, value) = match test {
        Test::State(commitment, state) => {
            return system.coded(system.space, commitment, States::Exactly(state));
        }
        Test::Bit(bit, value) => (Variable::State(bit), value),
        Test::Input(position, value) => (Variable::Input(position), value),
    };
    let holds = system.space.read(variable);
    if value { holds } else { system.space.not(&holds) }
}

/// For each variable that `question` still hangs on after `made`, the tests of its values.
fn variables(system: &System<'_>, question: Set, made: &[Test]) -> Vec<Vec<Test>> {
    let space = system.space;
    let fixed = made.iter().flat_map(|test| match *test {
        Test::Bit(bit, _) => vec![Variable::State(bit)],
        Test::Input(position, _) => vec![Variable::Input(position)],
        Test::State(commitment, _) => {
            code_bits(system.protocol.machine().life_cycles[commitment].first_bit)
                .map(Variable::State)
                .into()
        }
    });
    let fixed: Vec<_> = fixed.map(|variable| space.level(variable)).collect();
    let question = space.all(made.iter().map(|test| passing(system, *test)).chain([question]));
    let (first_input, mut diagrams) = (space.level(Variable::Input(0)), space.diagrams());
    let rest = diagrams.forget(question, |level| fixed.contains(&level));
    let mut variables = Vec::new();
    for level in diagrams.below(&[rest]).into_iter().map(|node| diagrams.top(node).level) {
        let tests = match level.checked_sub(first_input) {
            Some(position) => {
                [false, true].map(|value| Test::Input(position as usize, value)).into()
            }
            None => match system.protocol.meaning(system.bit_at(level)) {
                Meaning::Code(commitment, _) => {
                    CommitmentState::ALL.map(|it| Test::State(commitment, it)).into()
                }
                _ => Vec::from([false, true].map(|value| Test::Bit(system.bit_at(level), value))),
            },
        };
        if !variables.contains(&tests) {
            variables.push(tests);
        }
    }
    variables
}
