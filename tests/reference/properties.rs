//! Properties hold just where CTL's own definitions say so.

use std::fmt;

use handsel::analysis::{Budget, Kind, verify};
use handsel::engine::{Module, NoFiles, Source};
use proptest::prelude::*;

use crate::generate;
use crate::harness;
use crate::history::Status;
use crate::model::{Action, Effect, Fact, Model};
use crate::print::PROTOCOL;
use crate::system::{System, end};

#[derive(Clone, Debug)]
enum Formula {
    Sent(usize),
    Complete,
    MayEnd,
    Not(Box<Self>),
    Implies(Box<Self>, Box<Self>),
    And(Box<Self>, Box<Self>),
    Unary(&'static str, Box<Self>),
    Until(char, Box<Self>, Box<Self>),
}

fn formulas(messages: usize) -> impl Strategy<Value = Formula> {
    let atoms =
        prop_oneof![4 => (0..messages).prop_map(Formula::Sent), 1 => Just(Formula::Complete)];
    atoms.prop_recursive(3, 12, 2, |inner| {
        let (one, two) = (inner.prop_map(Box::new), |it: &BoxedStrategy<_>| (it.clone(), it.clone()));
        let (one, operators) = (one.boxed(), prop::sample::select(&["AG", "AF", "AX", "EG", "EF", "EX"][..]));
        prop_oneof![
            2 => one.clone().prop_map(Formula::Not),
            1 => two(&one).prop_map(|(a, b)| Formula::Implies(a, b)),
            1 => two(&one).prop_map(|(a, b)| Formula::And(a, b)),
            6 => (operators, one.clone()).prop_map(|(operator, a)| Formula::Unary(operator, a)),
            2 => (any::<bool>(), two(&one)).prop_map(|(all, (a, b))| Formula::Until(if all { 'A' } else { 'E' }, a, b)),
        ]
    })
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sent(message) => write!(f, "m{message}"),
            Self::Complete => write!(f, "complete"),
            Self::MayEnd => write!(f, "may_end"),
            Self::Not(a) => write!(f, "not {a}"),
            Self::Implies(a, b) => write!(f, "({a} -> {b})"),
            Self::And(a, b) => write!(f, "({a} and {b})"),
            Self::Unary(operator, a) => write!(f, "{operator} {a}"),
            Self::Until(paths, a, b) => write!(f, "{paths}U({a}, {b})"),
        }
    }
}

/// A truth value for each state.
type Truths = Vec<bool>;

fn not(truths: &Truths) -> Truths {
    truths.iter().map(|it| !it).collect()
}

fn and(left: &Truths, right: &Truths) -> Truths {
    left.iter().zip(right).map(|(a, b)| *a && *b).collect()
}

struct Judge<'a> {
    system: &'a System<'a>,
    is_fair: bool,
}

impl Judge<'_> {
    fn may_rest(&self, state: usize) -> bool {
        self.system.may_end[state] || self.system.steps[state].is_empty()
    }

    /// Whether it is fair to stay among these states for ever, and visit them all.
    fn is_fair_round(&self, round: &[usize]) -> bool {
        let mut commitments = 0..self.system.states[0].model.commitments.len();
        !self.is_fair
            || commitments.all(|c| {
                round.iter().any(|it| self.system.states[*it].status(c) != Status::Detached)
            })
    }

    fn eg(&self, within: &Truths) -> Truths {
        let ahead =
            Vec::from_iter(self.system.all().map(|it| self.system.ahead(it, |to| within[to])));
        let can_stay = Vec::from_iter(self.system.all().map(|state| {
            let round = Vec::from_iter(
                ahead[state].iter().copied().filter(|it| ahead[*it].contains(&state)),
            );
            self.may_rest(state) && self.is_fair_round(&[state])
                || !round.is_empty() && self.is_fair_round(&round)
        }));
        self.system
            .all()
            .map(|it| within[it] && (can_stay[it] || ahead[it].iter().any(|to| can_stay[*to])))
            .collect()
    }

    fn on_paths(&self, truths: &Truths) -> Truths {
        and(truths, &self.eg(&vec![true; truths.len()]))
    }

    fn ex(&self, then: &Truths) -> Truths {
        let (goal, steps) = (self.on_paths(then), &self.system.steps);
        self.system
            .all()
            .map(|it| self.may_rest(it) && goal[it] || steps[it].iter().any(|(_, to)| goal[*to]))
            .collect()
    }

    fn eu(&self, meanwhile: &Truths, then: &Truths) -> Truths {
        let goal = self.on_paths(then);
        let leads = |from| {
            self.system.ahead(from, |to| meanwhile[to] || goal[to]).iter().any(|to| goal[*to])
        };
        self.system.all().map(|it| goal[it] || meanwhile[it] && leads(it)).collect()
    }

    fn truths(&self, formula: &Formula) -> Truths {
        let (system, always) = (self.system, vec![true; self.system.states.len()]);
        match formula {
            Formula::Sent(m) => {
                system.states.iter().map(|it| it.facts.contains(&Fact::Message(*m))).collect()
            }
            Formula::Complete => system.all().map(|it| system.is_complete(it)).collect(),
            Formula::MayEnd => system.may_end.clone(),
            Formula::Not(a) => not(&self.truths(a)),
            Formula::Implies(a, b) => not(&and(&self.truths(a), &not(&self.truths(b)))),
            Formula::And(a, b) => and(&self.truths(a), &self.truths(b)),
            Formula::Unary("EX", a) => self.ex(&self.truths(a)),
            Formula::Unary("EF", a) => self.eu(&always, &self.truths(a)),
            Formula::Unary("EG", a) => self.eg(&self.truths(a)),
            Formula::Unary("AX", a) => not(&self.ex(&not(&self.truths(a)))),
            Formula::Unary("AF", a) => not(&self.eg(&not(&self.truths(a)))),
            Formula::Unary(_, a) => not(&self.eu(&always, &not(&self.truths(a)))),
            Formula::Until('E', a, b) => self.eu(&self.truths(a), &self.truths(b)),
            Formula::Until(_, a, b) => {
                let not_yet = not(&self.truths(b));
                and(
                    &not(&self.eu(&not_yet, &and(&not_yet, &not(&self.truths(a))))),
                    &not(&self.eg(&not_yet)),
                )
            }
        }
    }
}

/// The first two messages clear each other.
fn with_a_loop(mut model: Model) -> Model {
    for (message, other) in model.messages.iter_mut().zip([1, 0]) {
        let action = Action::Clear(Fact::Message(other));
        message.body.effects.push(Effect { action, condition: None });
    }
    model
}

#[test]
fn verdicts_and_counterexamples_follow_the_definitions() {
    let with_formulas =
        |model: Model| (prop::collection::vec(formulas(model.messages.len()), 5), Just(model));
    let cases = generate::with_dependencies().prop_map(with_a_loop).prop_flat_map(with_formulas);
    let must_see = ["holds", "fails", "fairness decides", "a cycle", "a shortest trace"];
    harness::check(150, cases, &must_see, |(mut formulas, model), coverage| {
        let Some(system) = System::of(&model).filter(|it| it.states.len() < 60) else {
            return Ok(());
        };
        let sent = |m| Box::new(Formula::Sent(m));
        formulas.push(Formula::Unary("AF", Box::new(Formula::MayEnd)));
        formulas.extend((0..model.messages.len()).map(|m| Formula::Unary("AF", sent(m))));
        formulas.push(Formula::Unary("AG", Box::new(Formula::Not(sent(0)))));
        let lines = formulas
            .iter()
            .enumerate()
            .map(|(at, it)| format!("property p{at}: {it}\nfair property q{at}: {it}\n"));
        let text =
            format!("{model}protocol Checked = {PROTOCOL} {{\n{}}}", lines.collect::<String>());
        let protocol =
            Module::parse(Source::new("checked.hsl", text), &NoFiles).compile(Some("Checked"))?;
        let verified = verify(&protocol, Budget::default())?;
        for (formula, both) in formulas.iter().zip(verified.properties.chunks(2)) {
            coverage.saw_if(both[0].holds != both[1].holds, "fairness decides");
            for checked in both {
                let judge = Judge { system: &system, is_fair: checked.fair };
                prop_assert_eq!(
                    checked.holds,
                    judge.truths(formula)[0],
                    "{}: {}",
                    checked.name,
                    formula
                );
                coverage.saw(if checked.holds { "holds" } else { "fails" });
                let finding = verified
                    .findings
                    .iter()
                    .find(|it| it.kind == Kind::Property && it.subject == checked.name);
                prop_assert_eq!(finding.is_none(), checked.holds);
                let Some(trace) = finding.and_then(|it| it.trace.as_ref()) else { continue };
                let path = system.follow(trace);
                let states = Vec::from_iter([0].into_iter().chain(path.iter().map(|(_, to)| *to)));
                match formula {
                    Formula::Unary("AF", goal) => {
                        let (reached, round) = (judge.truths(goal), &states[trace.events.len()..]);
                        prop_assert!(
                            states.iter().all(|it| !reached[*it]) && judge.is_fair_round(round)
                        );
                        prop_assert!(round.len() > 1 || judge.may_rest(end(&path)));
                        prop_assert_eq!(system.look(round[0]), system.look(end(&path)));
                        coverage.saw_if(round.len() > 1, "a cycle");
                    }
                    Formula::Unary("AG", claim) if matches!(&**claim, Formula::Not(it) if matches!(**it, Formula::Sent(_))) =>
                    {
                        let fails = judge.on_paths(&not(&judge.truths(claim)));
                        prop_assert!(fails[end(&path)]);
                        prop_assert_eq!(
                            Some(path.len()),
                            system.all().find(|it| fails[*it]).map(|it| system.distances[it])
                        );
                        coverage.saw("a shortest trace");
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    });
}
