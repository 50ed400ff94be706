//! `verify` counts what enumeration counts, and its traces are shortest.

use std::collections::HashSet;

use handsel::analysis::{Budget, Kind, Runs, verify};
use handsel::engine::{Graph, Source, Trail};
use proptest::prelude::*;

use crate::generate;
use crate::harness::{self, names};
use crate::history::Status;
use crate::system::{System, end};

#[test]
fn counts_and_faults_are_those_of_enumeration() {
    let must_see = [
        "endless runs",
        "several runs",
        "a dead end",
        "no run",
        "an empty outcome",
        "hidden memory",
        "an undischarged commitment",
    ];
    harness::check(200, generate::with_dependencies(), &must_see, |model, coverage| {
        let Some(system) = System::of(&model) else { return Ok(()) };
        let graph = Graph::new(harness::compile(&model)?);
        let verified = verify(graph.protocol(), Budget::default())?;

        let looks: HashSet<_> = system.all().map(|state| system.look(state)).collect();
        let steps =
            system.all().flat_map(|from| system.steps[from].iter().map(move |it| (from, it)));
        let steps = steps.map(|(from, (event, to))| (system.look(from), *event, system.look(*to)));
        let steps: HashSet<_> = steps.filter(|(from, _, to)| from != to).collect();
        prop_assert_eq!(verified.states.to_u64(), Some(looks.len() as u64));
        prop_assert_eq!(verified.transitions.to_u64(), Some(steps.len() as u64));
        prop_assert_eq!(verified.runs == Runs::Unbounded, system.has_endless_runs());
        if let (Runs::Exactly(count), Some(runs)) = (&verified.runs, system.runs()) {
            let events = |run| {
                Vec::from_iter(
                    system.visible(run).into_iter().map(|(event, to)| (event, system.look(to))),
                )
            };
            prop_assert_eq!(
                count.to_u64(),
                Some(runs.iter().map(events).collect::<HashSet<_>>().len() as u64)
            );
            coverage.saw_if(runs.len() > 2, "several runs");
        }

        let first_stuck = system.all().find(|state| !system.is_on_a_run(*state));
        prop_assert_eq!(verified.completable, first_stuck.is_none());
        let dead = (0..model.messages.len()).filter(|it| !system.search.sendable().contains(it));
        prop_assert_eq!(names(&verified.dead_messages), names(dead.map(|it| format!("m{it}"))));
        let empty = (0..model.outcomes.len())
            .filter(|it| !system.search.live(&system.states[0]).contains(it));
        prop_assert_eq!(names(&verified.empty_outcomes), names(empty.map(|it| format!("o{it}"))));
        let unkept = (0..model.commitments.len())
            .filter(|c| system.states.iter().all(|it| it.status(*c) != Status::Discharged));
        let found = verified.findings.iter().filter(|it| it.kind == Kind::NeverDischarged);
        prop_assert_eq!(
            names(found.map(|it| &it.subject)),
            names(unkept.map(|it| format!("c{it}")))
        );

        for (finding, trace) in
            verified.findings.iter().filter_map(|it| Some((it, it.trace.as_ref()?)))
        {
            let path = system.follow(trace);
            Trail::follow(&graph, Source::new("--after", trace.events.join(", ")))?;
            if finding.kind == Kind::DeadEnd {
                prop_assert!(!system.is_on_a_run(end(&path)));
                prop_assert_eq!(Some(path.len()), first_stuck.map(|it| system.distances[it]));
            }
        }
        for (kind, thing) in [
            (Kind::DeadEnd, "a dead end"),
            (Kind::NoRun, "no run"),
            (Kind::EmptyOutcome, "an empty outcome"),
            (Kind::NeverDischarged, "an undischarged commitment"),
        ] {
            coverage.saw_if(verified.findings.iter().any(|it| it.kind == kind), thing);
        }
        coverage.saw_if(verified.runs == Runs::Unbounded, "endless runs");
        coverage.saw_if(looks.len() < system.states.len(), "hidden memory");
        Ok(())
    });
}
