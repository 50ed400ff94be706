//! Subsumption against every pair of runs, and the papers' theorems on changes and refinement.

use std::collections::HashSet;
use std::sync::Arc;

use handsel::analysis::{
    Budget, ByCommitments, ByFacts, Change, Side, compare, composes, is_as_strong, refine,
};
use handsel::engine::CommitmentId;
use handsel::engine::compiled::{Chain, Mapping};
use proptest::prelude::*;

use crate::generate;
use crate::harness;
use crate::model::{Action, Condition, Effect, Fact, Model};
use crate::system::{Path, System};

/// What to change, in which message, and after which other.
type Edit = (u8, usize, usize);

fn edits() -> impl Strategy<Value = Edit> {
    (0..6_u8, 0..60_usize, 0..60_usize)
}

const ADD_GUARD: u8 = 0;

fn edited(model: &Model, (how, message, other): Edit) -> Model {
    let (mut model, count) = (model.clone(), model.messages.len());
    let (fact, commitments) = (Fact::Message(other % count), model.commitments.len());
    let (body, sent) = (&mut model.messages[message % count].body, Condition::Fact(fact));
    match how {
        ADD_GUARD => body.guards.push(sent),
        1 => body.guards.push(Condition::Not(Box::new(sent))),
        2 => body.guards.clear(),
        3 => body.effects.push(Effect { action: Action::Set(fact), condition: None }),
        4 if commitments > 0 => {
            let consequent = &mut model.commitments[message % commitments].consequent;
            *consequent = Condition::And(Box::new(consequent.clone()), Box::new(sent));
        }
        _ => model.finals = vec![sent],
    }
    model
}

/// With repeats collapsed.
fn labels(system: &System<'_>, run: &Path, facts: &[usize]) -> Vec<Vec<bool>> {
    let states = [0].into_iter().chain(run.iter().map(|(_, to)| *to));
    let label = |state: usize| {
        facts.iter().map(|m| system.states[state].facts.contains(&Fact::Message(*m))).collect()
    };
    let mut labels: Vec<_> = states.map(label).collect();
    labels.dedup();
    labels
}

fn subsumes<T: PartialEq>(run: &[T], other: &[T]) -> bool {
    let mut rest = run.iter();
    other.iter().all(|label| rest.any(|it| it == label))
}

#[test]
fn subsumption_and_the_kinds_of_change_are_those_of_the_runs() {
    let must_see = ["Null", "Preserving", "Contracting", "Expanding", "Uncharacterized"];
    let cases = (generate::with_dependencies(), prop::collection::vec((edits(), edits()), 4));
    harness::check(160, cases, &must_see, |(base, pairs), coverage| {
        let base =
            Model { outcomes: Vec::new(), preferences: Vec::new(), ..edited(&base, (5, 0, 0)) };
        let facts = Vec::from_iter(0..base.messages.len().min(3));
        for models in
            pairs.into_iter().map(|(one, other)| [one, other].map(|edit| edited(&base, edit)))
        {
            let [Some(old), Some(new)] = models.each_ref().map(System::of) else { continue };
            let [Some(old_runs), Some(new_runs)] =
                [&old, &new].map(|it| (!it.has_endless_runs()).then(|| it.runs())?)
            else {
                continue;
            };
            let sides = [(&old, &old_runs), (&new, &new_runs)];
            let shown = sides.map(|(system, runs)| {
                HashSet::<_>::from_iter(runs.iter().map(|run| labels(system, run, &facts)))
            });
            let complies =
                |run: &[_], with: usize| shown[with].iter().any(|other| subsumes(run, other));
            let told = sides.map(|(system, runs)| {
                let step = |(event, to): (_, usize)| {
                    (event, labels(system, &vec![(event, to)], &facts).pop())
                };
                HashSet::<Vec<_>>::from_iter(
                    runs.iter().map(|run| system.visible(run).into_iter().map(step).collect()),
                )
            });

            let by_facts = ByFacts(facts.iter().map(|m| format!("m{m}").into()).collect());
            let found = compare(
                &harness::compile(&models[0])?,
                &harness::compile(&models[1])?,
                by_facts,
                Budget::default(),
            )?;
            prop_assert_eq!(found.old_subsumes_new, shown[1].iter().all(|run| complies(run, 0)));
            prop_assert_eq!(found.new_subsumes_old, shown[0].iter().all(|run| complies(run, 1)));
            prop_assert_eq!(found.kind == Change::Null, told[0] == told[1]);
            // Lemmas 2 and 3.
            match found.kind {
                Change::Expanding => {
                    prop_assert!(found.new_subsumes_old && !found.old_subsumes_new)
                }
                Change::Preserving => {
                    prop_assert!(found.new_subsumes_old && found.old_subsumes_new)
                }
                _ => {}
            }
            for difference in &found.differences {
                let own = usize::from(difference.run_of == Side::New);
                let (system, runs) = sides[own];
                let run = system.follow(&difference.run);
                prop_assert!(runs.contains(&run));
                prop_assert_eq!(
                    complies(&labels(system, &run, &facts), 1 - own),
                    difference.complies
                );
                let mut shorter = runs.iter().filter(|it| it.len() < run.len());
                prop_assert!(shorter.all(|it| complies(&labels(system, it, &facts), 1 - own)));
            }
            coverage.saw(must_see[found.kind as usize]);
        }
        Ok(())
    });
}

/// Lemma 4, also where runs have no bound.
#[test]
fn a_protocol_subsumes_itself_with_another_guard_under_any_similarity() {
    harness::check(
        60,
        (generate::with_fields(), edits()),
        &["a change"],
        |(model, (_, message, other)), coverage| {
            let (old, new) = (
                harness::compile(&model)?,
                harness::compile(&edited(&model, (ADD_GUARD, message, other)))?,
            );
            let budget = Budget { states: 600, ..Budget::default() };
            let by_commitments = compare(&old, &new, ByCommitments::default(), budget);
            let by_facts = compare(&old, &new, ByFacts(old.facts().to_vec()), budget);
            for found in [by_commitments, by_facts].into_iter().flatten() {
                prop_assert!(found.old_subsumes_new);
                coverage.saw_if(found.kind != Change::Null, "a change");
            }
            Ok(())
        },
    );
}

#[test]
fn refinement_is_reflexive_and_transitive() {
    let models = prop_oneof![generate::with_fields(), generate::with_dependencies()];
    let must_see = ["two refinements in a row", "a change that is none"];
    harness::check(150, (models, edits(), edits()), &must_see, |(top, first, second), coverage| {
        let middle = edited(&top, first);
        let [top, middle, bottom] =
            [&top, &middle, &edited(&middle, second)].map(|it| harness::compile(it).map(Arc::new));
        let (top, middle, bottom) = (top?, middle?, bottom?);
        let failures = |upper, lower| {
            Some(refine(&Mapping::by_name(upper, lower)?, Budget::default()).unwrap().failures)
        };
        let none = Some(Vec::new());
        prop_assert_eq!(&failures(&top, &top), &none);
        let steps = [failures(&top, &middle) == none, failures(&middle, &bottom) == none];
        if steps == [true; 2] {
            prop_assert_eq!(&failures(&top, &bottom), &none);
        }
        coverage.saw(must_see[usize::from(steps != [true; 2])]);
        Ok(())
    });
}

#[test]
fn strength_is_a_preorder_and_a_repeated_link_adds_none() {
    let chains = prop::collection::vec(prop::collection::vec(0..60_usize, 1..=3), 3);
    let must_see = ["a strictly stronger chain", "a long chain that composes"];
    harness::check(
        40,
        (generate::with_fields(), chains),
        &must_see,
        |(model, chains), coverage| {
            let (protocol, budget) = (harness::compile(&model)?, Budget::default());
            let link = |at: &usize| {
                Some(Chain::Link(CommitmentId::new(at.checked_rem(model.commitments.len())?)))
            };
            let chain = |links: &Vec<usize>| links.iter().filter_map(link).reduce(Chain::then);
            let mut chains: Vec<_> = chains.iter().filter_map(chain).collect();
            chains.extend(chains.first().map(|first| Chain::Link(first.links()[0])));
            let is_as_strong =
                |strong, weak| is_as_strong(&protocol, strong, weak, budget).unwrap();
            let order = Vec::from_iter(
                chains.iter().map(|a| Vec::from_iter(chains.iter().map(|b| is_as_strong(a, b)))),
            );
            for (a, chain) in chains.iter().enumerate() {
                // Theorem 1.
                prop_assert!(order[a][a]);
                for b in (0..chains.len()).filter(|b| order[a][*b]) {
                    prop_assert!((0..chains.len()).all(|c| !order[b][c] || order[a][c]));
                    coverage.saw_if(!order[b][a], "a strictly stronger chain");
                }
                // Theorem 3, for the links after the first, whose antecedents the chain takes in.
                for again in chain
                    .links()
                    .into_iter()
                    .skip(1)
                    .filter(|_| composes(&protocol, chain, budget).unwrap())
                {
                    let longer = chain.clone().then(Chain::Link(again));
                    let is_alike = |one, other| {
                        handsel::analysis::is_as_strong(&protocol, one, other, budget).unwrap()
                    };
                    prop_assert!(
                        composes(&protocol, &longer, budget)?
                            && is_alike(&longer, chain)
                            && is_alike(chain, &longer)
                    );
                    coverage.saw("a long chain that composes");
                }
            }
            Ok(())
        },
    );
}

/// Theorem 2.
#[test]
fn composition_is_neither_commutative_nor_associative() {
    let protocol: handsel::Protocol = "protocol Relay {
      roles x, y
      commitment first: x -> y if a then b
      commitment second: x -> y if b then c
      commitment third: x -> y if a and c then d
      message a: x -> y; message b: x -> y; message c: x -> y; message d: x -> y
    }"
    .parse()
    .unwrap();
    let [first, second, third] = [0, 1, 2].map(|at| move || Chain::Link(CommitmentId::new(at)));
    let is_defined = |chain| composes(&protocol, &chain, Budget::default()).unwrap();
    assert!(is_defined(first().then(second())) && !is_defined(second().then(first())));
    assert!(
        is_defined(first().then(second()).then(third()))
            && !is_defined(first().then(second().then(third())))
    );
}
