//! Along legal runs, the engine's advice is the reference's, and nothing else is legal.

use std::collections::{BTreeMap, BTreeSet};

use handsel_engine::{Advice, Choice, Graph, RoleId, Source, Trail};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestCaseResult;

use crate::generate;
use crate::harness::{self, Coverage, Snapshot, names};
use crate::history::{Entry, History, Status};
use crate::model::{Event, Model};
use crate::print::join;
use crate::search::{Child, Search};

#[test]
fn advice_agrees_along_legal_walks() {
    let walks = vec(vec(any::<Index>(), 0..=8), 3..=5);
    let must_see = [
        "wait",
        "clear",
        "unclear-local",
        "unclear-nonlocal",
        "a message that loses a hope",
        "a constraint in force after another is lost",
        "a child outranked by a better outcome",
        "an outcome that dies",
        "a timeout among the best",
        "end among the best",
        "a repeated message",
    ];
    let must_see = [&must_see[..], &Status::NAMES].concat();
    let cases = (generate::with_dependencies(), walks);
    harness::check(200, cases, &must_see, |(model, walks), coverage| {
        let graph = Graph::new(harness::compile(&model)?);
        let Some(search) = Search::of(&model) else {
            coverage.saw("a protocol too large to search");
            return Ok(());
        };
        walks.iter().try_for_each(|picks| walk(&model, &graph, &search, picks, coverage))
    });
}

fn walk(
    model: &Model,
    graph: &Graph,
    search: &Search,
    picks: &[Index],
    coverage: &Coverage,
) -> TestCaseResult {
    let (mut entries, mut picks) = (Vec::new(), picks.iter());
    loop {
        let history = History::replay(model, &entries);
        let children = search.children(&history);
        let legal = Vec::from_iter(children.iter().filter_map(|child| child.event));
        let events = join(history.events(), ",");
        let trail = Trail::follow(graph, Source::new("events", events.as_str()))?;
        for role in 0..model.roles {
            let actual = Summary::from(trail.enactment.advise(graph, RoleId::new(role)));
            let expected = Summary::expected(&history, search, role);
            prop_assert_eq!(&actual, &expected, "for r{} after `{}`", role, events);
            coverage.saw(expected.choice);
        }
        for event in model.events().filter(|event| !legal.contains(event)) {
            let events = join(history.events().chain([event]), ",");
            let followed = Trail::follow(graph, Source::new("events", events.as_str()));
            prop_assert!(followed.is_err(), "`{}` should be refused", events);
        }
        note_coverage(&history, search, &children, coverage);
        let Some(pick) = picks.next().filter(|_| !legal.is_empty()) else {
            return Ok(());
        };
        entries.push(Entry::bare(*pick.get(&legal), 0));
    }
}

/// Advice with its lists as sets, since their order has no meaning.
#[derive(Debug, PartialEq)]
struct Summary {
    state: Snapshot,
    enabled: BTreeSet<String>,
    live: BTreeSet<String>,
    children: BTreeMap<String, BTreeSet<String>>,
    edges: BTreeSet<String>,
    best: BTreeSet<String>,
    choice: &'static str,
}

impl From<Advice> for Summary {
    fn from(advice: Advice) -> Self {
        let states = advice.commitments.values().map(|state| state.name());
        let children = advice.children.iter();
        Self {
            state: (names(advice.facts), states.collect()),
            enabled: names(advice.enabled),
            live: names(advice.live),
            children: children.map(|child| (child.name.to_string(), names(&child.live))).collect(),
            edges: advice
                .edges
                .iter()
                .map(|(better, worse)| format!("{better} > {worse}"))
                .collect(),
            best: names(advice.best),
            choice: match advice.choice {
                Choice::Wait => "wait",
                Choice::Clear => "clear",
                Choice::UnclearLocal => "unclear-local",
                Choice::UnclearNonlocal => "unclear-nonlocal",
            },
        }
    }
}

impl Summary {
    fn expected(history: &History, search: &Search, role: usize) -> Self {
        let (model, children) = (history.model, search.children(history));
        let name = |child: &Child| child.event.map_or("end".to_owned(), |event| event.to_string());
        let outcomes = |live: &BTreeSet<usize>| names(live.iter().map(|at| format!("o{at}")));
        let sender = |child: &Child| match child.event {
            Some(Event::Send(message)) => Some(model.messages[message].sender),
            _ => None,
        };
        let edges = children.iter().flat_map(|better| {
            let worse = children.iter().filter(|worse| better.is_preferred_to(worse, model));
            worse.map(|worse| format!("{} > {}", name(better), name(worse)))
        });
        let best = best(model, &children);
        let own = best.iter().filter(|child| sender(child) == Some(role)).count();
        Self {
            state: harness::expected_snapshot(history),
            enabled: children.iter().filter(|child| sender(child).is_some()).map(name).collect(),
            live: outcomes(search.live(history)),
            children: children.iter().map(|child| (name(child), outcomes(&child.live))).collect(),
            edges: edges.collect(),
            best: best.iter().copied().map(name).collect(),
            choice: match (own, best.len()) {
                (0, _) => "wait",
                (1, 1) => "clear",
                _ if own == best.len() => "unclear-local",
                _ => "unclear-nonlocal",
            },
        }
    }
}

fn best<'c>(model: &Model, children: &'c [Child]) -> Vec<&'c Child> {
    let is_best =
        |child: &&Child| !children.iter().any(|other| other.is_preferred_to(child, model));
    children.iter().filter(is_best).collect()
}

fn note_coverage(history: &History, search: &Search, children: &[Child], coverage: &Coverage) {
    let model = history.model;
    for status in history.statuses() {
        coverage.saw(status.name());
    }
    let loses_hope = model.events().any(|event| {
        history.permits(Entry::bare(event, 0)) && children.iter().all(|c| c.event != Some(event))
    });
    coverage.saw_if(loses_hope, "a message that loses a hope");
    let is_doomed = !search.can_come_to_an_end(history);
    coverage.saw_if(loses_hope && is_doomed, "a constraint in force after another is lost");
    let best = best(model, children);
    let hopeful = children.iter().filter(|child| !child.live.is_empty()).count();
    coverage.saw_if(hopeful > best.len(), "a child outranked by a better outcome");
    let live = search.live(history);
    let dies = children.iter().any(|child| child.event.is_some() && child.live != *live);
    coverage.saw_if(dies, "an outcome that dies");
    for child in best {
        match child.event {
            None => coverage.saw("end among the best"),
            Some(Event::Send(m)) => {
                coverage.saw_if(history.sendings(m).count() > 0, "a repeated message")
            }
            Some(_) => coverage.saw("a timeout among the best"),
        }
    }
}
